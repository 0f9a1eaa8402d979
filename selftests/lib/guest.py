# SPDX-License-Identifier: GPL-2.0
"""What tests and benchmarks can do in the test machine."""

import json
import mmap
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Json = dict[str, Any]

TOP = Path(__file__).resolve().parents[2]
KERNEL = os.environ.get("GPUIO_KERNEL")
KIB = 1 << 10
MIB = 1 << 20
NOBODY = 65534
PATIENCE_S = 600 if KERNEL == "debug" else 120
# Before Linux 6.0 nothing tells which request of io_uring a result is for.
SEES_URING = KERNEL != "5.10"


@dataclass(frozen=True)
class Memory:
    """A PCI device whose memory can take peer-to-peer DMA."""

    name: str
    pci: str

    @property
    def allocate(self) -> str:
        """The file whose shared mappings are this device's memory."""
        return f"/sys/bus/pci/devices/{self.pci}/p2pmem/allocate"

    def map(self, size: int) -> mmap.mmap:
        """A buffer for os.preadv() and os.pwritev(). A child of fork() cannot use it."""
        with open(self.allocate, "r+b", buffering=0) as file:
            return mmap.mmap(file.fileno(), size)


GPU0 = Memory("gpu0", "0000:03:00.0")
GPU1 = Memory("gpu1", "0000:04:00.0")
GPUS = (GPU0, GPU1)
CONTROLLER_BUFFER = Memory("cmb", "0000:08:00.0")


def drive(serial: str) -> str:
    """The block device of the NVMe drive near, far, multi, md0, md1 or cmb."""
    for disk in Path("/sys/block").glob("nvme*"):
        device = Path("/dev", disk.name)
        if device.exists() and (disk / "device/serial").read_text().strip() == serial:
            return str(device)
    raise LookupError(f"no drive has the serial {serial}")


def configured(option: str) -> bool:
    """Whether the running kernel has CONFIG_option built in."""
    return f"\nCONFIG_{option}=y\n" in Path(f"/boot/config-{os.uname().release}").read_text()


def as_user(uid: int | None) -> dict[str, Any]:
    """Arguments for subprocess that run a program as this user and group, or unchanged."""
    return {} if uid is None else {"user": uid, "group": uid, "extra_groups": []}


def run(*command: object, check: bool = True, user: int | None = None,
        **options: Any) -> subprocess.CompletedProcess[str]:
    """Run a command to its end and capture its output. With check, it must succeed."""
    options = {"timeout": PATIENCE_S, **as_user(user), **options}
    done = subprocess.run([str(word) for word in command], capture_output=True, text=True,
                          **options)
    if check and done.returncode:
        raise AssertionError(f"{done.args} gave {done.returncode}:\n{done.stdout}{done.stderr}")
    return done


def wait_for[T](condition: Callable[[], T], what: str = "the condition") -> T:
    """Poll until condition() is true, and return its value."""
    deadline = time.monotonic() + PATIENCE_S
    while not (value := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {PATIENCE_S} s for {what}")
        time.sleep(0.02)
    return value


def make_filesystem(kind: str, device: str | Path) -> None:
    quick = {"ext4": ["-F", "-b4096", "-Enodiscard", "-Jsize=4"], "xfs": ["-f", "-K"]}
    run(f"mkfs.{kind}", "-q", *quick[kind], device)


@contextmanager
def mounted(kind: str = "ext4", device: str | Path | None = None) -> Iterator[Path]:
    """A new file system, by default on the near drive, in which anyone may write."""
    device = device or drive("near")
    make_filesystem(kind, device)
    directory = Path(tempfile.mkdtemp(prefix=kind))
    run("mount", "-t", kind, device, directory)
    try:
        directory.chmod(0o1777)
        yield directory
    finally:
        run("umount", directory)
        directory.rmdir()


@contextmanager
def calls_of(function: str) -> Iterator[Callable[[], int]]:
    """Yields how often a function of the kernel has been entered so far."""
    tracing = Path("/sys/kernel/tracing")
    (tracing / "kprobe_events").write_text(f"p:counted {function}")
    (tracing / "events/kprobes/enable").write_text("1")
    try:
        yield lambda: int((tracing / "kprobe_profile").read_text().split()[1])
    finally:
        (tracing / "events/kprobes/enable").write_text("0")
        (tracing / "kprobe_events").write_text("")


def evict(path: Path) -> None:
    """Take a file out of the page cache."""
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def load_module(*parameters: str) -> None:
    """Load gpuio_acct afresh, so that every counter is zero and no library is attached."""
    unload_module()
    run("modprobe", "--ignore-install", "gpuio_acct", *parameters)
    name_gpus()


def name_gpus() -> None:
    """Do what the modprobe hook and the udev rule do once the module and a driver are loaded."""
    modules = set(os.listdir("/sys/module"))
    if "gpuio_acct" in modules and modules & {"nvidia", "amdgpu"}:
        run("gpuio-getstats", "--name-gpus")


def unload_module() -> None:
    if Path("/sys/module/gpuio_acct").exists():
        run("rmmod", "gpuio_acct")


def unload_beside_readers() -> None:
    """The kernel refuses rmmod while a reader is in a dump, so do as install.md says."""
    run("modprobe", "-r", "--wait", 5000, "gpuio_acct")


def getstats(*arguments: object, user: int | None = None) -> Json:
    """The parsed report of gpuio-getstats --json."""
    report: Json = json.loads(run("gpuio-getstats", "--json", *arguments, user=user).stdout)
    return report


def fio_command(*jobs: Json) -> list[str]:
    """The command line for direct I/O by these jobs at once, each in a process of its own.

    A job is a dict of fio's options. Its "memory", if any, is the Memory that holds its buffers.
    """
    command = ["fio", "--output-format=json", "--direct=1", "--disk_util=0", "--eta=never",
               "--clocksource=clock_gettime"]
    for number, job in enumerate(jobs):
        options = {"name": f"job{number}", **job}
        if memory := options.pop("memory", None):
            options["iomem"] = "mmapshared:" + memory.allocate
        command += [f"--{key}={value}" for key, value in options.items()]
    return command


def fio(*jobs: Json, check: bool = True, user: int | None = None) -> list[Json]:
    """Run fio_command(*jobs) and return fio's own report on each job."""
    return fio_reports(run(*fio_command(*jobs), check=check, user=user).stdout)


def fio_reports(output: str) -> list[Json]:
    """The report on each job, from what fio_command() printed."""
    reports: list[Json] = json.loads(output[output.index("{"):])["jobs"]
    return reports
