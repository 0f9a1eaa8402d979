# SPDX-License-Identifier: MIT
"""The parts of a report. Their names are the keys of the JSON."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field, replace

from .fields import Json, count, counts, entries, maybe_count, number, part, text

PATHS = ("fastpath", "fallback", "unclassified")
ALL_PATHS = (*PATHS, "bypass")


@dataclass(frozen=True)
class Counters:
    """One direction of one path. What the report lacks is None, or an empty histogram."""

    ops: int
    errors: int
    bytes: int
    unaligned: int | None
    bytes_per_sec: int | None
    latency_ns: int | None
    latency_max_ns: int | None
    first_time_ns: int | None = field(repr=False)
    last_time_ns: int | None = field(repr=False)
    size_hist: tuple[int, ...] = field(repr=False)
    latency_hist: tuple[int, ...] = field(repr=False)

    @classmethod
    def parse(cls, json: Json) -> Counters:
        return cls(count(json, "ops"), count(json, "errors"), count(json, "bytes"),
                   maybe_count(json, "unaligned"), maybe_count(json, "bytes_per_sec"),
                   maybe_count(json, "latency_ns"), count(json, "latency_max_ns") or None,
                   count(json, "first_time_ns") or None, count(json, "last_time_ns") or None,
                   counts(json, "size_hist"), counts(json, "latency_hist"))


@dataclass(frozen=True)
class Transfers:
    """One path."""

    read: Counters
    write: Counters

    @classmethod
    def parse(cls, json: Json) -> Transfers | None:
        return cls(Counters.parse(json["read"]), Counters.parse(json["write"])) if json else None

    @property
    def bytes(self) -> int:
        return self.read.bytes + self.write.bytes

    @property
    def ops(self) -> int:
        return self.read.ops + self.write.ops

    @property
    def errors(self) -> int:
        return self.read.errors + self.write.errors


@dataclass(frozen=True)
class Bypass:
    """File I/O outside the libraries. It may never have reached a GPU.

    read_bytes came from storage, and cached_bytes from the page cache. In a run that an older
    version saved, cached_bytes is None if it was not counted, and transfers is None.
    """

    read_bytes: int
    write_bytes: int
    cached_bytes: int | None
    transfers: Transfers | None = field(default=None, repr=False)

    @classmethod
    def parse(cls, json: Json) -> Bypass | None:
        if not json:
            return None
        read, write = Counters.parse(json["read"]), Counters.parse(json["write"])
        cached = maybe_count(json["read"], "cached_bytes")
        whole = Transfers(replace(read, bytes=read.bytes + (cached or 0)), write)
        return cls(read.bytes, write.bytes, cached, whole if "errors" in json["read"] else None)

    @property
    def errors(self) -> int | None:
        return self.transfers.errors if self.transfers else None

    @property
    def bytes(self) -> int:
        return self.read_bytes + (self.cached_bytes or 0) + self.write_bytes


@dataclass(frozen=True)
class Coverage:
    """How much of a path was measured: complete, partial or none."""

    state: str
    cause: str | None
    remedy: str | None
    missed_bytes_max: int | None = None

    @classmethod
    def parse(cls, json: Json) -> Coverage:
        return cls(json["state"], text(json, "cause"), text(json, "remedy"),
                   maybe_count(json, "missed_bytes_max"))


@dataclass(frozen=True)
class Reason:
    """Why some I/O fell back."""

    reason: str
    ops: int
    bytes: int
    cause: str | None
    remedy: str | None

    @classmethod
    def parse(cls, json: Json) -> Reason:
        return cls(json["reason"], count(json, "ops"), count(json, "bytes"), text(json, "cause"),
                   text(json, "remedy"))


@dataclass(frozen=True)
class Finding:
    """One result of the diagnosis."""

    name: str | None
    reason: str | None
    basis: str | None
    explains: str | None
    finding: str
    remedy: str | None
    deciding: bool
    log: str | None
    log_lines: tuple[str, ...]

    @classmethod
    def parse(cls, json: Json) -> Finding:
        return cls(text(json, "name"), text(json, "reason"), text(json, "basis"),
                   text(json, "explains"), json["finding"], text(json, "remedy"),
                   json.get("deciding") is True, text(json, "log"), entries(json, "log_lines", str))


@dataclass(frozen=True)
class Refusal:
    """A call that the library refused."""

    event: str
    path: str | None
    count: int
    code: int
    meaning: str | None
    cause: str | None
    remedy: str | None

    @classmethod
    def parse(cls, json: Json) -> Refusal:
        return cls(json["event"], text(json, "path"), count(json, "count"), count(json, "code"),
                   text(json, "meaning"), text(json, "cause"), text(json, "remedy"))


@dataclass(frozen=True)
class Verdict:
    """result is met, too-low, io-failed, no-io or unknown. Only the first makes it true."""

    result: str
    required_percent: float
    detail: str
    no_fallback: bool = False

    @classmethod
    def parse(cls, json: Json) -> Verdict:
        return cls(json["result"], json["required_percent"], json["detail"],
                   json.get("no_fallback") is True)

    def __bool__(self) -> bool:
        return self.result == "met"


@dataclass(frozen=True)
class Advice:
    """time_ns is the time that it concerns, and no promise of a gain."""

    kind: str
    time_ns: int
    title: str
    evidence: str
    remedy: str

    @classmethod
    def parse(cls, json: Json) -> Advice:
        return cls(json["kind"], json["time_ns"], json["title"], json["evidence"], json["remedy"])


@dataclass(frozen=True)
class Wait:
    """The I/O of one path, storage, file, GPU, rank or node. bytes includes the page cache's."""

    name: str
    host: str | None
    io_time_ns: int | None
    io_time_percent: float | None
    io_bytes_per_sec: int | None
    mean_in_flight: float | None
    ops: int
    bytes: int

    @classmethod
    def parse(cls, by: str, json: Json) -> Wait:
        task = "process {pid}" if json.get("rank") is None else "rank {rank}"
        form = {"path": "{path} {direction}" + " by {via}" * bool(json.get("via")),
                "storage": "{storage}", "file": "{path}", "gpu": "{name}",
                "rank": task + " ({comm})", "node": "{host}"}[by]
        known = defaultdict(lambda: "?", {key: value for key, value in json.items()
                                          if value is not None})
        return cls(form.format_map(known), text(json, "host"), maybe_count(json, "io_time_ns"),
                   number(json, "io_time_percent"), maybe_count(json, "io_bytes_per_sec"),
                   number(json, "mean_in_flight"), count(json, "ops"),
                   count(json, "bytes") + count(json, "cached_bytes"))


class Usage:
    """I/O by path, of a scope, a GPU or a file. A path that was not measured is None.

    share_percent is of total_bytes and fastpath_percent of bytes, both rounded down. They are None
    without bytes, or if a path is not measured. io_time_ns is the wall-clock time in which any
    I/O was under way; it and what follows from it are None where the module keeps none.
    """

    def __init__(self, json: Json) -> None:
        self.fastpath = Transfers.parse(part(json, "fastpath"))
        self.fallback = Transfers.parse(part(json, "fallback"))
        self.unclassified = Transfers.parse(part(json, "unclassified"))
        self.bypass = Bypass.parse(part(json, "bypass"))
        self.reasons = {each.reason: each for each in map(Reason.parse, entries(json, "reasons"))}
        self.share_percent = number(json, "share_percent")
        self.fastpath_percent = number(json, "fastpath_percent")
        self.share_is_exact = json.get("share_is_exact") is True
        self.io_time_ns = maybe_count(json, "io_time_ns")
        self.io_time_percent = number(json, "io_time_percent")
        self.io_bytes_per_sec = maybe_count(json, "io_bytes_per_sec")
        self.mean_in_flight = number(json, "mean_in_flight")

    @property
    def paths(self) -> dict[str, Transfers | None]:
        return dict(zip(PATHS, (self.fastpath, self.fallback, self.unclassified)))

    def transfers(self, path: str) -> Transfers | None:
        if path == "bypass":
            return self.bypass.transfers if self.bypass else None
        return self.paths[path]

    @property
    def bytes_by_path(self) -> dict[str, int]:
        """Of the paths that were measured."""
        parts = zip(ALL_PATHS, (self.fastpath, self.fallback, self.unclassified, self.bypass))
        return {name: each.bytes for name, each in parts if each}

    @property
    def bytes(self) -> int:
        """On all paths that were measured, without bypass."""
        return sum(path.bytes for path in self.paths.values() if path)

    @property
    def total_bytes(self) -> int:
        """With bypass."""
        return sum(self.bytes_by_path.values())


class File(Usage):
    """A file that was read or written, or the rest. path is None if it is hidden."""

    def __init__(self, json: Json) -> None:
        super().__init__(json)
        self.path = text(json, "path")
        self.rest = json.get("rest") is True
        self.filesystem = text(json, "filesystem")
        self.errors = count(json, "errors")
        self.refusals = count(json, "refusals")

    @property
    def slow_bytes(self) -> int:
        """Those that went through host memory."""
        return sum(each.bytes for each in (self.fallback, self.bypass) if each)

    def __repr__(self) -> str:
        return f"<gpuio.File {self.path!r}: {self.total_bytes} bytes, {self.slow_bytes} slow>"
