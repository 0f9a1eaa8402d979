# SPDX-License-Identifier: GPL-2.0
"""Set-ups that keep a job from the fastpath, and the sound one from which each differs.

    with nvidia(), nvidia_fs(), volume(options="") as path, configuration() as env:
        Library(CUFILE_NEW, env=env, prefix=container(without="/run/udev"))
"""

import hashlib
import json
import os
import shlex
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from guest import MIB, drive, make_filesystem, run
from vendors import NVFS_DISK, data_file, describe_to_udev, insert, setting

UDEV = Path("/run/udev/data")


@contextmanager
def scratch() -> Iterator[Path]:
    """A directory in which anyone may write."""
    directory = Path(tempfile.mkdtemp())
    directory.chmod(0o1777)
    try:
        yield directory
    finally:
        shutil.rmtree(directory)


@contextmanager
def volume(device: str = NVFS_DISK, kind: str = "ext4", options: str = "data=ordered",
           size: int = 2 * MIB, udev: str | None = "", features: str = "") -> Iterator[Path]:
    """A file on a new filesystem. udev is more lines for its record there, or None for none."""
    if kind != "tmpfs":
        make_filesystem(kind, device)
    if features:
        run("tune2fs", "-O", features, device)
    with scratch() as directory:
        run("mount", "-t", kind, "-o", options if kind == "ext4" and options else "rw", device,
            directory)
        number = directory.stat().st_dev
        record = UDEV / f"b{os.major(number)}:{os.minor(number)}"
        try:
            directory.chmod(0o1777)
            record.unlink(missing_ok=True)
            if udev is not None:
                describe_to_udev(directory)
                record.write_text(record.read_text() + udev)
            yield data_file(directory, size)
        finally:
            record.unlink(missing_ok=True)
            run("umount", directory)


@contextmanager
def configuration(settings: dict[str, object] | None = None) -> Iterator[dict[str, str]]:
    """The environment for a cufile.json with comments and its own directory for logs.

    settings has keys such as "properties.force_compat_mode".
    """
    with scratch() as directory:
        tree = json.loads(Path("/etc/cufile.json").read_text())
        for key, value in {"logging.dir": str(directory), **(settings or {})}.items():
            *parents, name = key.split(".")
            node = tree
            for parent in parents:
                node = node.setdefault(parent, {})
            node[name] = value
        path = directory / "cufile.json"
        path.write_text("{\n // As NVIDIA ships it.\n" + json.dumps(tree, indent=1)[1:])
        yield {"CUFILE_ENV_PATH_JSON": str(path)}


def container(without: str = "", then: str = "true") -> list[str]:
    """The prefix for a command in a mount namespace of its own, in which then has been run.

    without is a directory, which is then empty, or a pattern such as "/dev/nvidia-fs*".
    """
    if without.startswith("/dev/"):
        hide = ("mount -t tmpfs -o mode=755 dev /mnt; "
                "cp -a /dev/null /dev/zero /dev/urandom /dev/[kn][fv]* /mnt; "
                f"mkdir -m1777 /mnt/shm; mount --move /mnt /dev; rm {without}")
    else:
        hide = f"mount -t tmpfs -o mode=755 empty {shlex.quote(without)}" if without else "true"
    return ["unshare", "--mount", "sh", "-ec", f'{hide}; {then}; exec "$@"', "sh"]


def saved_symbols() -> list[str]:
    """The prefix for a --check that gets /proc/kallsyms as it was with the same modules before.

    An emulated kernel takes seconds to print it.
    """
    builds = sorted(note.read_bytes()
                    for note in Path("/sys/module").glob("*/notes/.note.gnu.build-id"))
    assert builds
    copy = Path(f"/tmp/symbols-{hashlib.sha1(b''.join(builds)).hexdigest()}")
    if not copy.exists():
        copy.write_bytes(Path("/proc/kallsyms").read_bytes())
    return container(then=f"mount --bind {copy} /proc/kallsyms")


@contextmanager
def unhooked_nvidia_fs() -> Iterator[None]:
    """NVIDIA's nvidia-fs.ko beside the stock NVMe driver alone. In nvidia()."""
    insert(Path("/lib/modules", os.uname().release, "extra/nvidia-fs.ko"), "")
    try:
        yield
    finally:
        run("rmmod", "nvidia-fs")


@contextmanager
def nvfs_reads() -> Iterator[list[int]]:
    """Yields a list, which at the end gets the number of reads that nvidia-fs itself counted."""
    def count() -> int:
        lines = Path("/proc/driver/nvidia-fs/stats").read_text().splitlines()
        return next(int(line.split("n=")[1].split()[0]) for line in lines
                    if line.startswith("Reads") and "n=" in line)

    gain: list[int] = []
    if not Path("/sys/module/nvidia_fs").exists():
        yield [0]
        return
    with setting("nvidia_fs", rw_stats_enabled=1):
        before = count()
        yield gain
        gain.append(count() - before)


@contextmanager
def device_mapper(device: str = NVFS_DISK, uuid: str = "LVM-test") -> Iterator[str]:
    """A linear volume on the first 32 MiB of a device. The UUID tells what made it."""
    run("dmsetup", "create", "--noudevsync", "setup", "--uuid", uuid, "--table",
        f"0 65536 linear {device} 0")
    try:
        yield "/dev/" + run("dmsetup", "info", "-co", "blkdevname", "--noheadings",
                            "setup").stdout.strip()
    finally:
        run("dmsetup", "remove", "--noudevsync", "--retry", "setup")


@contextmanager
def raid(level: int, *members: str) -> Iterator[str]:
    """An md array, by default of the drives md0 and md1."""
    members = members or (drive("md0"), drive("md1"))
    run("mdadm", "--build", "/dev/md0", f"--level={level}", *["--chunk=64"] * (level == 0),
        "--force", f"--raid-devices={len(members)}", "--assume-clean", *members)
    try:
        yield "/dev/md0"
    finally:
        run("mdadm", "--stop", "/dev/md0")


@contextmanager
def loop_device() -> Iterator[str]:
    run("modprobe", "loop")
    with scratch() as directory:
        (directory / "image").touch()
        os.truncate(directory / "image", 32 * MIB)
        device = run("losetup", "--find", "--show", directory / "image").stdout.strip()
        try:
            yield device
        finally:
            run("losetup", "--detach", device)
