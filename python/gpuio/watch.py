# SPDX-License-Identifier: MIT
"""A watch of the module on a process and its descendants, through libgpuio."""

from __future__ import annotations

import errno
import os
from collections.abc import Iterator
from contextlib import suppress
from ctypes import POINTER, byref, c_void_p
from pathlib import Path
from typing import Any

from . import abi
from .errors import Error, NotFound, NotLoaded, NotPermitted
from .fields import Json
from .rows import REST, FileName, Key, Reading, Rows, Tally

FAILURES = {errno.ENOPKG: NotLoaded, errno.ESRCH: NotFound, errno.EPERM: NotPermitted}
COVERED = {"fastpath": abi.GPUIO_ACCT_PATH_FASTPATH, "fallback": abi.GPUIO_ACCT_PATH_FALLBACK,
           "bypass": abi.GPUIO_ACCT_PATH_BYPASS}
WANT = abi.GPUIO_ACCT_WANT_DETAILS | abi.GPUIO_ACCT_WANT_BYPASS


def descendants(pid: int) -> set[int]:
    found: set[int] = set()
    parents = [pid]
    while parents:
        tasks = Path(f"/proc/{parents.pop()}/task")
        with suppress(FileNotFoundError, ProcessLookupError):
            for task in os.listdir(tasks):
                with suppress(FileNotFoundError, ProcessLookupError):
                    children = set(map(int, (tasks / task / "children").read_bytes().split()))
                    parents += children - found
                    found |= children
    return found


class Watch:
    """A connection with a watch. It keeps the totals of processes that have exited."""

    def __init__(self, pid: int, children: bool) -> None:
        self._library, self._conn = abi.library(), c_void_p()
        self._first_ns = 0
        self._check(self._library.gpuio_open(byref(self._conn)))
        try:
            self._check(self._library.gpuio_watch_descendants(self._conn, pid) if children
                        else self._library.gpuio_watch(self._conn, pid, False))
        except Error:
            self.close()
            raise

    def close(self) -> None:
        self._library.gpuio_close(self._conn)
        self._conn = c_void_p()

    def _check(self, result: int) -> None:
        if result < 0:
            text = (self._library.gpuio_error(self._conn) if self._conn
                    else self._library.gpuio_strerror(result))
            raise FAILURES.get(-result, Error)(text.decode(errors="replace"))

    def read(self, whole: bool) -> Reading:
        """whole adds histograms and files. Coverage is of the time since the first reading."""
        pointer = POINTER(abi.gpuio_record)()
        self._check(self._library.gpuio_get(self._conn, abi.GPUIO_WATCH, 0,
                                            WANT | abi.GPUIO_ACCT_WANT_HISTOGRAMS * whole,
                                            byref(pointer)))
        try:
            record = pointer.contents
            self._first_ns = self._first_ns or record.time
            reading = Reading(record.time)
            for name in "stats", "routes", "events", "bypass", "bypass_stats":
                getattr(reading, name).add(map(_convert, _each(getattr(record, name))))
            reading.coverage = {
                name: _coverage(self._library.gpuio_coverage_since(pointer, path, self._first_ns))
                for name, path in COVERED.items()}
        finally:
            self._library.gpuio_record_free(pointer)
        if whole:
            self._add_files(reading)
        return reading

    def _add_files(self, reading: Reading) -> None:
        kept: list[Any] = []

        # ctypes would swallow an exception in here, so the work is done afterwards.
        def keep(pointer: object, _: object) -> int:
            kept.append(self._library.gpuio_record_keep(pointer))
            return 0

        try:
            self._check(self._library.gpuio_dump(self._conn, abi.GPUIO_FILE, 0, WANT,
                                                 abi.gpuio_record_fn(keep), None))
            reading.files.setdefault(REST, Rows())
            for pointer in kept:
                if pointer.contents.file:
                    _add_file(reading, pointer.contents)
        finally:
            for pointer in kept:
                self._library.gpuio_record_free(pointer)


def _each(pointer: Any) -> Iterator[abi.gpuio_row]:
    while pointer:
        yield pointer.contents
        pointer = pointer.contents.next


def _convert(row: abi.gpuio_row) -> tuple[Key, Tally]:
    counters = row.counters
    sizes, latencies = (tuple(hist.value[:hist.count]) if hist.count else () for hist in row.hist)
    return (Key(abi.name(abi.GPUIO_NAMES_PATH, row.path),
                abi.name(abi.GPUIO_NAMES_DIRECTION, row.direction), row.gpu,
                abi.name(abi.GPUIO_NAMES_REASON, row.reason),
                abi.name(abi.GPUIO_NAMES_EVENT, row.event), row.error),
            Tally(counters.ops, counters.errors, counters.bytes, counters.unaligned,
                  counters.latency_sum, sizes, latencies))


def _coverage(coverage: abi.gpuio_coverage) -> Json:
    json: Json = {"state": abi.name(abi.GPUIO_NAMES_COVERAGE_STATE, coverage.state),
                  "since_ns": coverage.since}
    if json["state"] != "complete":
        json["cause"] = abi.name(abi.GPUIO_NAMES_CAUSE, coverage.cause)
    return json


def _add_file(reading: Reading, record: abi.gpuio_record) -> None:
    file = record.file.contents
    name = REST if file.flags & abi.GPUIO_ACCT_FILE_FLAGS_REST else FileName(
        abi.escape(file.path), abi.escape(file.mount) if file.filesystem else None, file.device,
        abi.escape(file.filesystem))
    rows = [*_each(record.routes), *_each(record.bypass), *_each(record.events)]
    reading.files.setdefault(name, Rows()).add(map(_convert, rows))
    for first in (row.counters.first_time for row in rows if row.counters.first_time):
        reading.first_used[name] = min(reading.first_used.get(name, first), first)
