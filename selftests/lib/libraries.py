# SPDX-License-Identifier: GPL-2.0
"""Copies of libraries, processes that map them, and what the module says of both."""

import operator
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from guest import Json, load_module, unload_module
from netlink import Family, total
from vendors import DOUBLES, HIPFILE, Library, Workload, amdgpu

TINY = DOUBLES / "attach/libtiny.so"
STATIC = DOUBLES / "attach/static-reader"
CALLER = DOUBLES / "attach/caller"
DRIVE = "/dev/drive/near"
UNALIGNED = 1000


@contextmanager
def modules() -> Iterator[None]:
    """gpuio_acct and the double of amdgpu, for a whole file of tests."""
    with amdgpu():
        load_module()
        try:
            yield
        finally:
            unload_module()


@contextmanager
def playground() -> Iterator[Path]:
    """A local directory that anyone may read. Afterwards no library is watched."""
    with tempfile.TemporaryDirectory() as name:
        os.chmod(name, 0o755)
        yield Path(name)
        with Family() as family:
            for library in family.dump("library-get"):
                family.do("library-del", id=library["id"])


def copy(source: Path, target: Path, owner: int = 0) -> Path:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(source, target)
    os.chown(target, owner, owner)
    return target


def watched() -> dict[str, Json]:
    """The module's entries, by label."""
    with Family() as family:
        return {library["path"]: library for library in family.dump("library-get")}


def mapper(*libraries: Path, **options: Any) -> Workload:
    """A process that maps these files and does nothing."""
    return Workload("sh", "-c", "echo; read line",
                    env={"LD_PRELOAD": ":".join(map(str, libraries))}, **options)


def container(directory: Path) -> Library:
    """A program whose hipFile is at directory/root/libhipfile.so, on an overlayfs of its own."""
    copy(HIPFILE, directory / "image/libhipfile.so")
    for name in ("empty", "root"):
        (directory / name).mkdir()
    mount = 'mount -t overlay -o lowerdir=image:empty overlay root && exec "$@"'
    return Library(directory / "root/libhipfile.so", cwd=directory,
                   prefix=["unshare", "--mount", "sh", "-c", mount, "-"])


def fall_back(program: Library) -> None:
    """Make one call that moves UNALIGNED bytes through host memory."""
    assert program("read", program.open(DRIVE), program.alloc(0, 4096), UNALIGNED) == [UNALIGNED]


def counted(pid: int, path: str, what: str = "bytes") -> tuple[int, str]:
    """A process's total on a path, and the cause or else the state of its coverage."""
    with Family() as family:
        record = family.do("task-get", pid=pid)
    [coverage] = [entry for entry in record["coverage"] if entry["path"] == path]
    return total(record.get("stats", []), what, path=path), coverage.get("cause", coverage["state"])


def fallback(pid: int) -> tuple[int, str]:
    return counted(pid, "fallback")


def calls(pid: int) -> tuple[int, str]:
    """Only probes count these."""
    return counted(pid, "call", "ops")


def breakpoints(pid: int, library: Path) -> int:
    """How many bytes of the library's code in this process are not the file's."""
    image, changed = library.read_bytes(), []
    with open(f"/proc/{pid}/mem", "rb") as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, access, offset, *_, name = line.split()
            if "x" in access and name == str(library.resolve()):
                start, end = (int(address, 16) for address in span.split("-"))
                code = image[int(offset, 16):][:end - start]
                seen = os.pread(memory.fileno(), len(code), start)
                changed.append(0 if seen == code else sum(map(operator.ne, seen, code)))
    assert changed, f"{pid} does not map {library}"
    return sum(changed)
