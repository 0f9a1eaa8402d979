# SPDX-License-Identifier: GPL-2.0
"""What doubles/observer/observe.c has written down of a program."""

import struct
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

UVM_CONTEXT, UVM_MAP, UVM_FREE, UVM_RANGE = 25, 33, 34, 73
TRANSFERS = ("read", "readv", "pread", "preadv", "write", "writev", "pwrite", "pwritev")


@dataclass
class Call:
    process: int
    thread: int
    name: str
    argument: int
    result: int
    file: str
    detail: str

    @property
    def by_library(self) -> bool:
        return any(caller.startswith("libcufile.") for caller in self.detail.split())


def observed(log: Path) -> list[Call]:
    rows = (line.split("\t") for line in log.read_text(errors="replace").splitlines())
    return [Call(int(process), int(thread), name, int(argument), int(result), file, detail)
            for process, thread, name, argument, result, file, detail in rows]


def uvm_requests(calls: list[Call], number: int) -> list[bytes]:
    """The start of the parameters of each."""
    return [bytes.fromhex(call.detail) for call in calls
            if (call.name, call.file, call.argument) == ("ioctl", "/dev/nvidia-uvm", number)]


def uvm_covers(calls: list[Call], number: int, address: int) -> bool:
    ranges = (struct.unpack("QQ", request) for request in uvm_requests(calls, number))
    return any(base <= address < base + length for base, length in ranges)


def has_context(calls: list[Call]) -> tuple[bool, bool]:
    """By both signs that the module goes by: the request, and the mapping that it leaves."""
    return (bool(uvm_requests(calls, UVM_CONTEXT)),
            any((call.name, call.file) == ("mmap", "/dev/nvidia-uvm") for call in calls))


def moved(calls: list[Call], folder: Path) -> dict[str, int]:
    """The bytes of the folder's files, as "fallback NAME" and "bypass NAME"."""
    sums: Counter[str] = Counter()
    for call in calls:
        if call.name in TRANSFERS and Path(call.file).parent == folder:
            path = "fallback" if call.by_library else "bypass"
            sums[f"{path} {Path(call.file).name}"] += call.result
    return dict(sums)
