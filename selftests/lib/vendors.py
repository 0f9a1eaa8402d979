# SPDX-License-Identifier: GPL-2.0
"""The vendors' drivers and libraries in the test machine, and programs that use them.

    with nvidia(), Library(CUFILE) as program:
        handle, buffer = program.open(path), program.alloc(0, MIB)
        assert program("read", handle, buffer, MIB) == [MIB]

A program lives, and can be asked about by its pid, until it is closed. Its commands are listed at
the top of script.h, memory.h, files.h and its own source in doubles/workload.
"""

import mmap
import os
import re
import select
import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

from guest import MIB, PATIENCE_S, as_user, drive, name_gpus, run, wait_for

DOUBLES = Path("/opt/doubles")
# NVIDIA's own. It takes its fallback, but for ext4 (data=ordered) on NVFS_DISK in nvidia_fs().
CUFILE = Path(f"/usr/lib/{os.uname().machine}-linux-gnu/libcufile.so.0")
# NVIDIA's own too, 1.17 or later, for tests marked conda. The loader does not know of it: a linked
# program such as cufile-read takes it with LD_LIBRARY_PATH set to CUFILE_NEW.parent.
CONDA = Path("/opt/cufile")
CUFILE_NEW = CONDA / "targets/x86_64-linux/lib/libcufile.so.0"
CUFILE_HEADER = CONDA / "targets/x86_64-linux/include/cufile.h"
GDSCHECK = CONDA / "gds/tools/gdscheck"
GDS_STATS = CONDA / "gds/tools/gds_stats"
# Doubles. The first does peer-to-peer DMA, on several threads for a large call.
CUFILE_P2PDMA = DOUBLES / "libcufile.so.0"
HIPFILE = DOUBLES / "libhipfile.so.0"
HIPFILE_ON_CUFILE = DOUBLES / "libhipfile-nvidia.so"
DALI = DOUBLES / "libdali.so"
# In this environment NVIDIA's own can make stream-ordered calls, and 1.17 registers large buffers.
WHOLE_GPU = {"LD_PRELOAD": f"{DOUBLES}/libgpu-kernels.so {DOUBLES}/libnvidia-ml.so.1"}
NVFS_DISK = "/dev/nvme99n1"


def shape(name: str) -> Path:
    """A library of doubles/returns/shapes.cc, which needs no driver."""
    return DOUBLES / f"returns/libhipfile-{name}.so"


def insert(module: Path, without: str) -> None:
    """Load a module. The function named by without gets another name, as if it were inlined."""
    if without:
        name, image = without.encode() + b"\0", module.read_bytes()
        assert name in image
        module = Path("/tmp", module.name)
        module.write_bytes(image.replace(name, name.upper()))
    run("insmod", module)


@contextmanager
def nvidia() -> Iterator[None]:
    """The doubles of nvidia.ko and nvidia-uvm.ko, which the double of libcuda needs."""
    run("modprobe", "nvidia-uvm")
    try:
        name_gpus()
        yield
    finally:
        run("rmmod", "nvidia-uvm", "nvidia")


@contextmanager
def nvidia_fs(without: str = "") -> Iterator[None]:
    """NVIDIA's own nvidia-fs.ko, and NVFS_DISK, the one drive that works with it. In nvidia()."""
    wwid = Path("/sys/block", Path(drive("near")).name, "wwid").read_text().strip()
    run("modprobe", "nvfs-disk", f"wwid={wwid}")
    insert(Path("/lib/modules", os.uname().release, "extra/nvidia-fs.ko"), without)
    try:
        os.chmod(NVFS_DISK, 0o666)
        yield
    finally:
        run("rmmod", "nvidia-fs", "nvfs-disk")


@contextmanager
def amdgpu(variant: str = "current", without: str = "") -> Iterator[None]:
    """The double of amdgpu.ko: current, early (kfd_ais_rw_file has 4 arguments) or mainline."""
    insert(DOUBLES / f"amdgpu-{variant}.ko", without)
    try:
        name_gpus()
        yield
    finally:
        run("rmmod", "amdgpu")


def parameter(module: str, name: str) -> Path:
    return Path("/sys/module", module, "parameters", name)


@contextmanager
def setting(module: str, **values: object) -> Iterator[None]:
    """Change a module's parameters for a while."""
    before = {name: parameter(module, name).read_text() for name in values}
    try:
        for name, value in values.items():
            parameter(module, name).write_text(str(value))
        yield
    finally:
        for name, text in before.items():
            parameter(module, name).write_text(text)


def wait_until_held(module: str, count: int = 1) -> None:
    """Wait until amdgpu or nvfs_disk, with hold=1, keeps this many transfers from ending."""
    wait_for(lambda: int(parameter(module, "held").read_text()) == count, f"{count} held")


class Workload:
    """A running program of doubles/workload. env adds to the environment; options are Popen's."""

    def __init__(self, *command: object, prefix: Sequence[object] = (), user: int | None = None,
                 env: dict[str, str] | None = None, **options: Any) -> None:
        self.process = subprocess.Popen([str(word) for word in (*prefix, *command)], text=True,
                                        stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                        env=os.environ | (env or {}), **as_user(user), **options)
        assert self.process.stdin and self.process.stdout
        self.commands, self.answers = self.process.stdin, self.process.stdout
        self.pid = self.process.pid
        try:
            self.receive()
        except BaseException:
            self.kill()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def __call__(self, *words: object) -> list[int]:
        """Run a command and return its answer."""
        self.send(*words)
        return self.receive()

    def send(self, *words: object) -> None:
        """Start a command. Receive its answer before sending another."""
        print(*words, file=self.commands, flush=True)

    def receive(self) -> list[int]:
        answers = select.poll()
        answers.register(self.answers)
        if not answers.poll(PATIENCE_S * 1000):
            raise TimeoutError(f"{self.process.args!r} gave no answer in {PATIENCE_S} s")
        line = self.answers.readline()
        assert line.endswith("\n"), f"{self.process.args!r} ended with {self.process.wait()}"
        return [int(word) for word in line.split()]

    def checked(self, *words: object) -> int:
        """Run a command that answers an error code and a value, and return the value."""
        error, value = self(*words)
        assert not error, f"{words} gave {error}"
        return value

    def alloc(self, where: int | str, size: int) -> int:
        """The address of a new buffer. where is a GPU's number, "host" or "pinned"."""
        return self("alloc", where, size)[0]

    def fd(self, path: Path | str, *how: str) -> int:
        """A descriptor for the program's own I/O."""
        return self("fd", path, *how)[0]

    def finish(self) -> int:
        """Let the program exit by itself, and return its status."""
        self.commands.close()
        return self.process.wait(PATIENCE_S)

    def kill(self) -> None:
        self.process.kill()
        self.finish()
        self.answers.close()


class Plain(Workload):
    """A program that has no library. With gpu, it opens that one's device file, in nvidia()."""

    def __init__(self, gpu: int | None = None, **options: Any) -> None:
        super().__init__("file-workload", **options)
        if gpu is not None:
            self.fd(f"/dev/nvidia{gpu}")


class Library(Workload):
    """A program that loads one of the CUFILEs (in nvidia()) or HIPFILE (in amdgpu())."""

    def __init__(self, library: Path | str, **options: Any) -> None:
        super().__init__("library-workload", library, **options)

    def open(self, path: Path | str, *how: str) -> int:
        """A handle, with O_DIRECT unless how is "buffered". For CUFILE, see describe_to_udev()."""
        return self.checked("open", path, *how)

    def batch(self, *entries: Sequence[object]) -> dict[int, int]:
        """Run entries, each the words of a "queue", as one batch. Returns results by cookie."""
        batch = self.checked("setup", len(entries))
        self.submit(batch, *entries)
        events = self("reap", batch, len(entries))
        self("destroy", batch)
        return dict(zip(events[::3], events[2::3]))

    def submit(self, batch: int, *entries: Sequence[object]) -> None:
        for entry in entries:
            self("queue", *entry)
        assert self("submit", batch) == [0]


class Unwinding(Workload):
    """A program that leaves calls in unusual ways. Each read is of size bytes, to a GPU or host."""

    def __init__(self, library: Path, path: Path | str, size: int, where: int | str = "host",
                 **options: Any) -> None:
        super().__init__("unwinding-workload", library, **options)
        assert self("open", path, self.alloc(where, size), size) == [0]


class NvidiaFs(Workload):
    """A program that makes nvidia-fs's ioctls itself, in nvidia_fs()."""

    def __init__(self, **options: Any) -> None:
        super().__init__("nvfs-workload", **options)

    def open(self, path: Path | str = NVFS_DISK, *how: str) -> int:
        return self("open", path, *how)[0]

    def buffer(self, gpu: int, size: int) -> int:
        """Allocate and register GPU memory, and return its shadow buffer."""
        return self.checked("map", self.alloc(gpu, size), size, 3 + gpu)


def describe_to_udev(mount_point: Path | str) -> None:
    """The real libcufile takes no file from a filesystem until this is done."""
    run("describe-to-udev", mount_point)


def attach(*libraries: Path) -> None:
    """Place probes in these libraries."""
    run("gpuio-getstats", "--attach", *libraries)


def gds_stats(pid: int) -> Counter[str]:
    """The ops of CUFILE_NEW with profile.cufile_stats at 3, under the names of Gain.paths."""
    paths = {"nvfs": "fastpath nvfs", "p2pdma": "fastpath p2pdma", "posix": "fallback"}
    text, ops = run(GDS_STATS, "-p", pid, "-l", 3).stdout, Counter[str]()
    for gpu, *parts in re.findall(r"^GPU (\d+)\(.*\) Read: (.*) Write: (.*)", text, re.MULTILINE):
        for direction, part in zip(("read", "write"), parts):
            for name, count in re.findall(rf"\b({'|'.join(paths)})=(\d+)", part):
                ops[f"{paths[name]} {direction} gpu{gpu}"] = int(count)
    return +ops


def data_file(directory: Path, size: int) -> Path:
    """A file without holes, on the drive and not in the page cache."""
    path = directory / f"data-{size}"
    fd = os.open(path, os.O_CREAT | os.O_WRONLY | os.O_DIRECT, 0o666)
    with open(fd, "wb", buffering=0) as file, mmap.mmap(-1, MIB) as block:
        block.write(os.urandom(MIB))
        for _ in range(0, size, MIB):
            file.write(block)
        file.truncate(size)
    return path
