# SPDX-License-Identifier: MIT
"""The parts of a report. Their names are the JSON keys of Documentation/usage.md."""

from __future__ import annotations

from dataclasses import dataclass, field, replace

from .errors import FormatError
from .fields import Fields

PATHS = ("fastpath", "fallback", "unclassified")
ALL_PATHS = (*PATHS, "bypass")
DIRECTIONS = ("read", "write")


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
    def parse(cls, json: Fields) -> Counters:
        return cls(json.count("ops"), json.count("errors"), json.count("bytes"),
                   json.maybe_count("unaligned"), json.maybe_count("bytes_per_sec"),
                   json.maybe_count("latency_ns"), json.maybe_count("latency_max_ns") or None,
                   json.maybe_count("first_time_ns") or None,
                   json.maybe_count("last_time_ns") or None,
                   json.counts("size_hist"), json.counts("latency_hist"))


@dataclass(frozen=True)
class Transfers:
    """One path."""

    read: Counters
    write: Counters

    @classmethod
    def parse(cls, json: Fields, path: str) -> Transfers | None:
        if not json.has(path):
            return None
        return cls(*(Counters.parse(json.part(path).part(each)) for each in DIRECTIONS))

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
    def parse(cls, json: Fields) -> Bypass | None:
        if not json.has("bypass"):
            return None
        read, write = (json.part("bypass").part(each) for each in DIRECTIONS)
        cached, transfers = read.maybe_count("cached_bytes"), None
        if read.has("errors"):
            whole = replace(Counters.parse(read), bytes=read.count("bytes") + (cached or 0))
            transfers = Transfers(whole, Counters.parse(write))
        return cls(read.count("bytes"), write.count("bytes"), cached, transfers)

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
    def parse(cls, json: Fields) -> Coverage:
        state = json.text("state")
        if state not in ("complete", "partial", "none"):
            raise FormatError(f"{state!r} is not a state of coverage")
        return cls(state, json.maybe_text("cause"), json.maybe_text("remedy"),
                   json.maybe_count("missed_bytes_max"))

    @property
    def misses_bytes(self) -> bool:
        """Saved runs may have overlap, which blurs ops but leaves every byte on its path."""
        return self.state != "complete" and self.cause != "overlap"


@dataclass(frozen=True)
class Reason:
    """Why some I/O fell back."""

    reason: str
    ops: int
    bytes: int
    cause: str | None
    remedy: str | None

    @classmethod
    def parse(cls, json: Fields) -> Reason:
        return cls(json.text("reason"), json.count("ops"), json.count("bytes"),
                   json.maybe_text("cause"), json.maybe_text("remedy"))


@dataclass(frozen=True)
class Finding:
    """One result of the diagnosis."""

    name: str
    reason: str | None
    basis: str | None
    explains: str | None
    finding: str
    remedy: str | None
    deciding: bool
    log: str | None
    log_lines: tuple[str, ...]

    @classmethod
    def parse(cls, json: Fields) -> Finding:
        return cls(json.text("name"), json.maybe_text("reason"), json.maybe_text("basis"),
                   json.maybe_text("explains"), json.text("finding"), json.maybe_text("remedy"),
                   json.json.get("deciding") is True, json.maybe_text("log"),
                   json.texts("log_lines"))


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
    def parse(cls, json: Fields) -> Refusal:
        return cls(json.text("event"), json.maybe_text("path"), json.count("count"),
                   json.count("code"), json.maybe_text("meaning"), json.maybe_text("cause"),
                   json.maybe_text("remedy"))


class Usage:
    """I/O by path, of a scope, a GPU or a file. A path that was not measured is None."""

    def __init__(self, json: Fields) -> None:
        self.fastpath = Transfers.parse(json, "fastpath")
        self.fallback = Transfers.parse(json, "fallback")
        self.unclassified = Transfers.parse(json, "unclassified")
        self.bypass = Bypass.parse(json)
        self.reasons = {each.reason: each for each in map(Reason.parse, json.parts("reasons"))}

    @property
    def paths(self) -> dict[str, Transfers | None]:
        return dict(zip(PATHS, (self.fastpath, self.fallback, self.unclassified)))

    def counters(self, path: str | None = None) -> list[Counters]:
        """The reads and writes of one path, or of all but bypass."""
        if path not in (None, *ALL_PATHS):
            raise ValueError(f"{path!r} is not a path; use one of {', '.join(ALL_PATHS)}")
        if path == "bypass":
            past = self.bypass.transfers if self.bypass else None
            return [past.read, past.write] if past else []
        return [counters for name, each in self.paths.items() if each and path in (None, name)
                for counters in (each.read, each.write)]

    @property
    def bytes(self) -> int:
        """On all paths that were measured, without bypass."""
        return sum(path.bytes for path in self.paths.values() if path)

    @property
    def total_bytes(self) -> int:
        """With bypass."""
        return self.bytes + (self.bypass.bytes if self.bypass else 0)

    @property
    def share_percent(self) -> float | None:
        """Of total_bytes, rounded down. None without bytes, or if a path is not measured."""
        if not (self.fastpath and self.fallback and self.bypass and self.total_bytes):
            return None
        return self.fastpath.bytes * 1_000_000 // self.total_bytes / 10_000

    @property
    def fastpath_percent(self) -> float | None:
        """Of bytes, so without bypass; rounded down. None as for share_percent."""
        if not (self.fastpath and self.fallback and self.bytes):
            return None
        return self.fastpath.bytes * 1_000_000 // self.bytes / 10_000


class File(Usage):
    """A file that was read or written, or the rest. path is None if it is hidden."""

    def __init__(self, json: Fields) -> None:
        super().__init__(json)
        self.path = json.maybe_text("path")
        self.rest = json.json.get("rest") is True
        self.filesystem = json.maybe_text("filesystem")
        self.errors = json.count("errors")
        self.refusals = json.count("refusals")

    @property
    def slow_bytes(self) -> int:
        """Those that went through host memory."""
        return sum(each.bytes for each in (self.fallback, self.bypass) if each)

    def __repr__(self) -> str:
        return f"<gpuio.File {self.path!r}: {self.total_bytes} bytes, {self.slow_bytes} slow>"
