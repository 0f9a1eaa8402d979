# SPDX-License-Identifier: GPL-2.0
"""Builds for the tests of packages.

As a program, it prepares the guest of test_install.py (argument deb) or of test_rpm.py (rpm).
"""

import os
import re
import shutil
import sys
from pathlib import Path

from guest import TOP, run

VERSION = re.findall(r'^PACKAGE_VERSION="(.*)"', (TOP / "dkms.conf").read_text(), re.MULTILINE)[0]
NEXT_VERSION = VERSION + ".1"
RELEASES = Path("/opt/releases")
SECOND_KERNEL = Path("/opt/debs")
# Every compiler runs through ccache.
ENVIRONMENT = os.environ | {
    "PATH": "/usr/lib/ccache:" + os.environ["PATH"],
    "CCACHE_DIR": "/cache/ccache",
    "CCACHE_MAXSIZE": "2G",
    "CCACHE_NOHASHDIR": "1",
    "CCACHE_SLOPPINESS": "include_file_ctime,include_file_mtime",
    # The second kernel is never booted.
    "INITRD": "No",
}


def slow(*command: object, cwd: Path | None = None) -> str:
    """Run a command that may compile, and return its output."""
    return run(*command, cwd=cwd, env=ENVIRONMENT, timeout=3600).stdout


def make(tree: Path, *arguments: str) -> None:
    slow("make", "-s", f"-j{os.cpu_count()}", *arguments, cwd=tree)


def clone(target: Path) -> Path:
    """A clone of the working tree as it is now, whether or not that is committed."""
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org",
           f"--git-dir={target}.git", f"--work-tree={TOP}"]
    target.parent.mkdir(parents=True, exist_ok=True)
    for arguments in ["init"], ["add", "--all"], ["commit", "--message=test"]:
        run(*git, *arguments)
    run("git", "clone", f"{target}.git", target)
    return target


def debs(version: str) -> list[Path]:
    return sorted(deb for deb in (RELEASES / version).glob("*.deb") if "dbgsym" not in deb.name)


def rpms(version: str) -> list[Path]:
    return sorted(path for path in (RELEASES / version).glob("*/*.rpm") if "debug" not in path.name)


def rpm(*arguments: object) -> str:
    """Change what is installed. RPM's database knows nothing of what Debian has installed."""
    done = run("rpm", "--nodeps", f"--define=_install_script_path {ENVIRONMENT['PATH']}",
               *arguments, env=ENVIRONMENT, timeout=3600)
    # rpm only warns of most scriptlets that fail.
    assert "scriptlet failed" not in done.stderr and "Error!" not in done.stderr, done.stderr
    return done.stderr


def kernel_debs(*parts: str) -> list[Path]:
    return [deb for part in parts for deb in SECOND_KERNEL.glob(f"linux-{part}_*.deb")]


def install_second_kernel() -> str:
    """Install its image, without the drivers, and its headers. Return its release."""
    [image] = kernel_debs("image-*")
    slow("dpkg", "--path-exclude=*/lib/modules/*/kernel/*", "--install", image,
         *kernel_debs("headers-*-amd64"))
    return image.name.split("_")[0].removeprefix("linux-image-")


def purge(*packages: Path) -> None:
    slow("dpkg", "--purge", *(deb.name.split("_")[0] for deb in packages))


def build_two_releases(*target: str) -> None:
    tree = clone(Path("/tmp/release"))
    for version in VERSION, NEXT_VERSION:
        for name in "dkms.conf", "debian/changelog", "packaging/gpuio-acct.spec", "pyproject.toml":
            path = tree / name
            path.write_text(path.read_text().replace(VERSION, version, 1))
        make(tree, *target)
        shutil.move(tree / "build/packages", RELEASES / version)


def prepare_debs() -> None:
    """Build two releases, and rehearse the guest's DKMS builds."""
    # Indexing manual pages would take the guest half a minute at each step.
    Path("/var/lib/man-db/auto-update").unlink(missing_ok=True)
    build_two_releases("deb")
    slow("dpkg", "--install", *kernel_debs("kbuild-*", "headers-*-common"))
    sources = [deb for version in (VERSION, NEXT_VERSION) for deb in debs(version)
               if "dkms" in deb.name]
    slow("dpkg", "--install", sources[0])
    install_second_kernel()
    purge(*kernel_debs("image-*", "headers-*-amd64"))
    slow("dpkg", "--install", sources[1])
    purge(sources[1])


def prepare_rpms() -> None:
    """The same for RPMs, with libgpuio where Debian's loader looks."""
    build_two_releases("rpm", "RPMFLAGS=--nodeps --define='_libdir /usr/lib/x86_64-linux-gnu'")
    for version in VERSION, NEXT_VERSION:
        rpm("--upgrade", *(path for path in rpms(version) if "dkms" in path.name))
    rpm("--erase", "gpuio-acct-dkms")


if __name__ == "__main__":
    # DKMS searches this tree dozens of times, and each directory costs a request to the host.
    run("find", "/usr/lib/modules", "-type", "d", "-empty", "-delete")
    Path("/usr/local/bin/make").symlink_to(TOP / "selftests/packaging/rehearsed-make")
    {"deb": prepare_debs, "rpm": prepare_rpms}[sys.argv[1]]()
    assert list(Path("/opt/objects").glob("*.tar")), "rehearsed-make did not know DKMS's command"
