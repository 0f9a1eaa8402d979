# SPDX-License-Identifier: GPL-2.0
"""What a process's counters gained, in a form that a test can compare as a whole.

    meter = Meter(program.pid)
    program("read", handle, buffer, MIB)
    assert meter.take().paths == {"fastpath ais read gpu0": (1, 0, MIB)}

Values are (ops, errors, bytes). Rows that gained nothing are left out, so a comparison also shows
that nothing was counted twice.
"""

import errno
import os
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from guest import Json
from netlink import Family, total

Counts = dict[str, tuple[int, ...]]

COUNTERS = ("ops", "errors", "bytes")
TRANSFER_PATHS = ("fastpath", "fallback", "unclassified")


def name_gpu(row: Json) -> str:
    return f"gpu{row['gpu']}" if "gpu" in row else "unknown"


def name_transfer(row: Json) -> str | None:
    if row["path"] not in TRANSFER_PATHS:
        return None
    source = f" {row['source']}" if row["path"] == "fastpath" else ""
    return f"{row['path']}{source} {row['direction']} {name_gpu(row)}"


def name_bypass(row: Json) -> str:
    return f"{row['direction']} {name_gpu(row)}"


def name_errno(row: Json) -> str:
    return f" {errno.errorcode.get(row['errno'], row['errno'])}" if row.get("errno") else ""


def name_device(path: os.PathLike[str] | str) -> str:
    """How Gain.routes names a block device, or the filesystem that holds a file."""
    status = os.stat(path)
    return name_number(status.st_rdev or status.st_dev)


def name_number(device: int | None) -> str:
    return f"{os.major(device)}:{os.minor(device)}" if device else "unknown"


@dataclass
class Gain:
    """The difference between two records of one process."""

    before: Json
    after: Json

    def sum_by(self, rows: str, name: Callable[[Json], str | None]) -> Counts:
        sums: Counts = {}
        for sign, record in (-1, self.before), (1, self.after):
            for row in record.get(rows, []):
                if key := name(row):
                    sums[key] = tuple(old + sign * row.get(counter, 0)
                                      for old, counter in zip(sums.get(key, (0, 0, 0)), COUNTERS))
        return {key: counts for key, counts in sums.items() if any(counts)}

    @property
    def paths(self) -> Counts:
        """Transfers, as "fastpath nvfs read gpu0" or "fallback write unknown"."""
        return self.sum_by("stats", name_transfer)

    @property
    def calls(self) -> Counts:
        """The library's own operations, as "call read" or "batch write"."""
        return self.sum_by("stats", lambda row: None if row["path"] in TRANSFER_PATHS
                           else f"{row['path']} {row['direction']}")

    @property
    def reasons(self) -> Counts:
        """Fallback transfers, as "unaligned-size" or "refused ENODEV"."""
        return self.sum_by("route", lambda row: row["reason"] + name_errno(row)
                           if row["path"] == "fallback" else None)

    @property
    def routes(self) -> Counts:
        """Transfers by storage, as "fastpath gpu0 259:1" or "fallback gpu0 259:2 ENODEV"."""
        return self.sum_by("route", lambda row: f"{row['path']} {name_gpu(row)} "
                           + name_number(row.get("device")) + name_errno(row)
                           if row["path"] in TRANSFER_PATHS else None)

    @property
    def vias(self) -> Counts:
        """Transfers by how they were made, as "plain" or "bounce-buffer"."""
        return self.sum_by("route", lambda row: row.get("via", "plain")
                           if row["path"] in TRANSFER_PATHS else None)

    @property
    def events(self) -> Counts:
        """Other operations, by name. Gauges can fall."""
        return self.sum_by("event", lambda row: row["event"])

    @property
    def bypass(self) -> Counts:
        """The program's own I/O, from storage or from the cache, as "read gpu0"."""
        return self.sum_by("bypass", name_bypass)

    @property
    def bypass_routes(self) -> Counts:
        """The same by storage, as "read 259:1" or "write 259:1 EIO"."""
        return self.sum_by("bypass", lambda row: f"{row['direction']} "
                           + name_number(row.get("device")) + name_errno(row))

    @property
    def cached(self) -> int:
        """The bytes of bypass that were in the page cache."""
        return self.sum_by("bypass", lambda row: row["path"]).get("cache", (0, 0, 0))[2]

    def bytes_on(self, path: str) -> int:
        return sum(counts[2] for key, counts in self.paths.items() if key.startswith(path))


def coverage(record: Json, path: str) -> str:
    """As "complete" or "partial late-start"."""
    [entry] = [entry for entry in record["coverage"] if entry["path"] == path]
    return " ".join(entry[name] for name in ("state", "cause") if name in entry)


def gaps(record: Json, path: str) -> dict[str, Json]:
    """By cause."""
    return {gap["cause"]: gap for gap in record["gap"] if gap["path"] == path}


def whole(record: Json) -> Gain:
    return Gain({}, record)


def files(pid: int) -> dict[str, Gain]:
    """A process's files by name, worst first."""
    with Family() as family:
        return {record["file"]["path"]: whole(record)
                for record in family.dump("file-get", pid=pid, want=["details", "bypass"])
                if "path" in record["file"]}


def probed_bytes(pid: int) -> tuple[int, str]:
    """What probes saw a process's calls return, and their coverage."""
    with Family() as family:
        record = family.do("task-get", pid=pid)
    return total(record["stats"], "bytes", path="call"), coverage(record, "call")


def status() -> Json:
    with Family() as family:
        return family.do("status-get")


def source(name: str) -> Json:
    entry: Json
    [entry] = [entry for entry in status()["source"] if entry["name"] == name]
    return entry


def losses() -> Counter[str]:
    return Counter({entry["kind"]: entry.get("count", 0) for entry in status()["loss"]})


class Meter:
    def __init__(self, pid: int) -> None:
        self.pid = pid
        self.lost = losses()
        self.last = self.record()

    def record(self) -> Json:
        with Family() as family:
            return family.do("task-get", pid=self.pid, want=["details", "bypass"])

    def take(self, **lost: int) -> Gain:
        """The gain since the last call. Routes must add up, and loss counters gain only lost."""
        gain = Gain(self.last, self.record())
        self.last = gain.after
        assert gain.sum_by("route", name_transfer) == gain.paths
        assert gain.sum_by("bypass-stats", name_bypass) == gain.bypass
        before, self.lost = self.lost, losses()
        assert self.lost - before == lost, self.lost - before
        return gain

    def in_flight(self, **match: object) -> int:
        return total(self.record()["stats"], "in-flight", **match)

    def coverage(self, path: str = "fallback") -> str:
        return coverage(self.record(), path)
