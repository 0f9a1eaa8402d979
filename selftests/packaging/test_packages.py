# SPDX-License-Identifier: GPL-2.0
"""The tarball and the packages, in the test machine's root without a boot."""

import os
import re
from pathlib import Path

import pytest
from builds import VERSION, clone, install_second_kernel, kernel_debs, make, rpm, slow
from guest import run
from saved_runs import AFTER

KERNEL = os.environ["KVER"]
# The same in every run, so that ccache knows the builds again.
WORK = Path("/tmp/packages")
RESULTS = "build/packages"


@pytest.fixture(scope="module")
def checkout():
    return clone(WORK / "clone")


@pytest.fixture(scope="module")
def unpacked(checkout):
    (checkout / "stray").touch()
    make(checkout, "dist")
    run("tar", "-C", WORK, "-xf", checkout / RESULTS / f"gpuio-acct-{VERSION}.tar.gz")
    return WORK / f"gpuio-acct-{VERSION}"


@pytest.fixture(scope="module")
def debs(unpacked):
    make(unpacked, "deb")
    return {path.name.split("_")[0]: path for path in (unpacked / RESULTS).glob("*.deb")}


@pytest.fixture(scope="module")
def rpms(checkout):
    # RPM's database knows nothing of what Debian has installed.
    make(checkout, "rpm", "RPMFLAGS=--nodeps")
    return {run("rpm", "-qp", "--queryformat=%{NAME}", path).stdout: path
            for path in (checkout / RESULTS).glob("*/*.rpm")}


def files(directory):
    return {str(path.relative_to(directory)) for path in directory.rglob("*") if not path.is_dir()}


def dkms_module(tree):
    """The code of the module that `dkms install .` installs from this tree."""
    slow("dkms", "install", ".", "-k", KERNEL, cwd=tree)
    try:
        assert run("modinfo", "-k", KERNEL, "-Fversion", "gpuio_acct").stdout.strip() == VERSION
        installed = run("modinfo", "-k", KERNEL, "-n", "gpuio_acct").stdout.strip()
        slow("sh", "-c", 'xz -dcf "$0" >module.ko && objcopy -Obinary -j.text module.ko code',
             installed, cwd=WORK)
        return (WORK / "code").read_bytes()
    finally:
        slow("dkms", "remove", f"gpuio_acct/{VERSION}", "--all")
        run("rm", "-r", f"/usr/src/gpuio_acct-{VERSION}")


def test_the_tarball_holds_what_git_tracks(checkout, unpacked):
    assert files(unpacked) == {*run("git", "ls-files", cwd=checkout).stdout.split(), "MANIFEST"}


def test_clone_tarball_and_package_give_one_module(checkout, unpacked, debs):
    run("dpkg-deb", "--extract", debs["gpuio-acct-dkms"], WORK / "deb")
    code = dkms_module(checkout)
    assert code
    assert dkms_module(unpacked) == code
    assert dkms_module(WORK / f"deb/usr/src/gpuio_acct-{VERSION}") == code


def test_clone_and_tarball_install_the_same_tools(checkout, unpacked, tmp_path):
    for tree in checkout, unpacked:
        make(tree, "install", f"DESTDIR={tmp_path / tree.name}")
        for tool in "gpuio-getstats", "gpuio-exporter":
            assert VERSION in run(tmp_path / tree.name / "usr/local/bin" / tool, "--version").stdout
    assert files(tmp_path / checkout.name) == files(tmp_path / unpacked.name)


def test_the_debs_are_lintian_clean(unpacked, debs):
    assert debs.keys() >= {"gpuio-acct-dkms", "gpuio-tools", "gpuio-exporter", "libgpuio0",
                           "libgpuio-dev", "python3-gpuio"}
    [changes] = (unpacked / RESULTS).glob("*.changes")
    assert slow("lintian", "--allow-root", "--fail-on=error,warning", changes) == ""


def test_the_python_deb_writes_a_page_by_itself_and_is_purged(debs, tmp_path):
    assert "python3-matplotlib" in run("dpkg-deb", "-f", debs["python3-gpuio"], "Depends").stdout
    slow("dpkg", "--install", debs["python3-gpuio"])
    assert "100% of 24.0 MiB" in slow("python3", "-m", "gpuio", "report", AFTER, cwd=tmp_path)
    slow("dpkg", "--purge", "python3-gpuio")
    assert not list(Path("/usr/lib/python3/dist-packages").glob("gpuio*"))


def test_the_tools_depend_on_the_capstone_that_they_load(debs, rpms, tmp_path):
    run("dpkg-deb", "-x", debs["gpuio-tools"], tmp_path)
    [soname] = re.findall(r"libcapstone\.so\.\d+",
                          run("strings", tmp_path / "usr/bin/gpuio-getstats").stdout)
    owner = run("dpkg-query", "--search", f"*/{soname}").stdout.split(":")[0]
    assert owner in run("dpkg-deb", "-f", debs["gpuio-tools"], "Depends").stdout.strip().split(", ")
    assert f"{soname}()(64bit)" in run("rpm", "-qRp", rpms["gpuio-tools"]).stdout.split()


def test_rpmbuild_builds_the_spec(rpms):
    contents = {name: run("rpm", "-qlp", path).stdout.split() for name, path in rpms.items()}
    assert f"/usr/src/gpuio_acct-{VERSION}/dkms.conf" in contents["gpuio-acct-dkms"]
    assert "/usr/bin/gpuio-getstats" in contents["gpuio-tools"]
    assert "/usr/bin/gpuio-exporter" in contents["gpuio-exporter"]
    assert "/usr/lib64/libgpuio.so.0" in contents["libgpuio"]
    assert "/usr/include/gpuio.h" in contents["libgpuio-devel"]
    assert any(path.endswith("/gpuio/page.css") for path in contents["python3-gpuio"])


def test_the_rpm_builds_for_each_kernel_and_anew_for_another_release_of_a_version(checkout, rpms):
    slow("dpkg", "--install", *kernel_debs("kbuild-*", "headers-*-common"))
    kernels = KERNEL, install_second_kernel()

    def field(name):
        # By path, since DKMS drops the index of a kernel that has no other module.
        return [run("modinfo", "-F", name, path).stdout.strip() for kernel in kernels
                for path in Path("/usr/lib/modules", kernel).glob("updates/dkms/gpuio_acct.ko*")]

    # This root has no headers for the kernel that runs it.
    assert f"not built for {os.uname().release}" in rpm("--install", rpms["gpuio-acct-dkms"])
    assert field("version") == [VERSION, VERSION]

    with open(checkout / "kmod/main.c", "a") as source:
        source.write('MODULE_INFO(patched, "yes");\n')
    make(checkout, "rpm", "RPMFLAGS=--nodeps --define='dist .1'")
    rpm("--upgrade", *(checkout / RESULTS).glob(f"*/gpuio-acct-dkms-{VERSION}-1.1.*"))
    assert field("patched") == ["yes", "yes"]

    rpm("--erase", "gpuio-acct-dkms")
    assert not [*Path("/usr/lib/modules").rglob("gpuio*"), *Path("/var/lib/dkms").glob("gpuio*"),
                *Path("/tmp").glob("dkms*")]
