# SPDX-License-Identifier: GPL-2.0
"""Direct I/O from the test's own threads, and what the module makes of it."""

import mmap
import os
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple, Self

from guest import GPU0, MIB, PATIENCE_S, Json, Memory
from netlink import Family, total

DIRECTIONS = ("read", "write")


class Counts(NamedTuple):
    ops: int = 0
    bytes: int = 0
    errors: int = 0

    @classmethod
    def of(cls, record: Json, **match: object) -> Self:
        return cls(*(total(record["stats"], name, **match) for name in cls._fields))

    @classmethod
    def by_fio(cls, direction: str, *reports: Json) -> Self:
        return cls(sum(report[direction]["total_ios"] for report in reports),
                   sum(report[direction]["io_bytes"] for report in reports))


class Meter(Family):
    """A connection that tells what the system has counted since it was opened."""

    def __init__(self) -> None:
        super().__init__()
        self.start = self.do("system-get")

    def counted(self, **match: object) -> Counts:
        now, start = Counts.of(self.do("system-get"), **match), Counts.of(self.start, **match)
        return Counts(*(after - before for after, before in zip(now, start)))

    def in_flight(self) -> int:
        return total(self.do("system-get")["stats"], "in-flight")

    def losses(self) -> dict[str, int]:
        return {loss["kind"]: loss["count"] for loss in self.do("status-get")["loss"]
                if loss.get("count")}


class Worker:
    """A new thread with a buffer and an open file. Without memory, the buffer is the host's."""

    def __init__(self, path: str | Path, memory: Memory | None = GPU0, size: int = MIB,
                 flags: int = os.O_DIRECT) -> None:
        self.fd = os.open(path, os.O_RDWR | flags)
        self.buffer = memory.map(size) if memory else mmap.mmap(-1, size)
        self.pool = ThreadPoolExecutor(1)
        self.tid = self.pool.submit(threading.get_native_id).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.pool.shutdown()
        self.buffer.close()
        os.close(self.fd)

    def start(self, direction: str, size: int, offset: int = 0, flags: int = 0) -> Future[int]:
        """Begin one system call. Its result is the bytes moved, or a negative errno."""
        def transfer() -> int:
            call = os.preadv if direction == "read" else os.pwritev
            with memoryview(self.buffer)[:size] as view:
                try:
                    return call(self.fd, [view], offset, flags)
                except OSError as error:
                    assert error.errno
                    return -error.errno

        return self.pool.submit(transfer)

    def __call__(self, direction: str, size: int, offset: int = 0, flags: int = 0) -> int:
        return self.start(direction, size, offset, flags).result(PATIENCE_S)


class DiskStats(NamedTuple):
    """The block layer's own count of a disk's reads. It adds a request after waking its reader."""

    requests: int
    merges: int
    sectors: int

    @classmethod
    def of(cls, disk: str | Path) -> Self:
        return cls(*map(int, Path("/sys/block", Path(disk).name, "stat").read_text().split()[:3]))
