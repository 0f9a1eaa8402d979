# SPDX-License-Identifier: MIT
"""What may be said of a share. It follows gpuio-getstats, which a saved run's reader may lack."""

from __future__ import annotations

import math
from dataclasses import dataclass
from decimal import Decimal

from . import units
from .fields import Fields
from .figures import Coverage, Usage

# With no number, and then no fallback either. Any program reads some settings and writes a log.
DEFAULT_PERCENT = 99


@dataclass(frozen=True)
class Verdict:
    """result is met, too-low, no-io or unknown. Only the first makes it true."""

    result: str
    required_percent: float
    detail: str
    no_fallback: bool = False

    @classmethod
    def saved(cls, report: Fields) -> Verdict | None:
        if not report.has("verdict") or not (json := report.part("verdict")).has("result"):
            return None
        return cls(json.text("result"), json.percent("required_percent"), json.text("detail"),
                   json.json.get("no_fallback") is True)

    def __bool__(self) -> bool:
        return self.result == "met"


@dataclass(frozen=True)
class Evidence:
    """All that bears on a verdict. A run from before bypass was counted has no coverage of it."""

    usage: Usage
    coverage: dict[str, Coverage]
    refused_files: int
    failed_starts: int
    unplaced: dict[str, int]
    library: str
    left_out: str | None = None

    def _bytes(self, path: str) -> int:
        part = self.usage.bypass if path == "bypass" else self.usage.paths[path]
        return part.bytes if part else 0

    def _missed(self, path: str) -> float:
        """The most that a path may lack."""
        coverage, unplaced = self.coverage.get(path), self.unplaced.get(path, 0)
        if not coverage or not coverage.misses_bytes:
            return unplaced
        limit = coverage.missed_bytes_max if coverage.state != "none" else None
        return math.inf if limit is None else limit + unplaced

    def _late(self, path: str) -> bool:
        return path in self.coverage and self.coverage[path].cause == "late-start"

    @property
    def _unseen(self) -> float:
        """What came before a late start was one or the other, and both limits are on all of it."""
        missed = self._missed("fallback"), self._missed("bypass")
        return max(missed) if self._late("fallback") and self._late("bypass") else sum(missed)

    def _gap(self, path: str) -> str | None:
        if not (missed := self._missed(path)):
            return None
        coverage = self.coverage.get(path)
        if not coverage or not coverage.misses_bytes:
            return "some bytes are on storage that is not known"
        degree = "not" if coverage.state == "none" else "only partly"
        most = f"; up to {units.size(missed)} is missing" if missed < math.inf else ""
        return f"the {path} is {degree} measured ({coverage.cause}){most}"

    def _unmeasured(self) -> str | None:
        return next((self._gap(path) for path in ("fastpath", "fallback")
                     if self.coverage[path].state == "none"), None)

    def _unclassified(self) -> str | None:
        return "some bytes are unclassified" if self._bytes("unclassified") else None

    def _may_be_higher(self) -> str | None:
        return self._gap("fastpath") or self._unclassified()

    def _refusal(self) -> str | None:
        if self.refused_files:
            return f"the library refused {units.plural(self.refused_files, 'file')}"
        return "the library did not start" if self.failed_starts else None

    def _share(self) -> str:
        total = self.usage.total_bytes
        return f"{units.percent(self._bytes('fastpath'), total)} of {units.size(total)}"

    @property
    def is_whole(self) -> bool:
        """Whether the share is of all the bytes."""
        return not (self._unmeasured() or self._unseen or self._may_be_higher() or self.left_out)

    def _remark(self) -> str | None:
        """The one thing that a reader of the share most needs to know beside it."""
        bypass, total = self._bytes("bypass"), self.usage.total_bytes
        if remark := self.left_out or self._refusal():
            return remark
        if self._unmeasured():
            return None
        if "bypass" in self.coverage and not self.usage.bypass:
            return f"I/O outside {self.library} was not"
        if 0 < self._unseen < math.inf and self._late(max("fallback", "bypass", key=self._missed)):
            return f"up to {units.size(self._unseen)} came before"
        if 100 * (total - bypass) >= DEFAULT_PERCENT * total:
            return None
        if bypass == total:
            return f"none of it used {self.library}"
        return f"{units.size(bypass)} did not use {self.library}"

    def headline(self) -> str:
        lower, higher, total = self._unseen, self._may_be_higher(), self.usage.total_bytes
        if unmeasured := self._unmeasured():
            share = f"unknown, as {unmeasured}"
        elif not total and self.left_out:
            share = "unknown"
        elif not total:
            tried = any(each.ops or each.errors for each in self.usage.counters())
            share = "no bytes moved" if tried else "no GPU I/O"
            share += " while it was measured" if lower or higher else ""
        elif lower or higher:
            bound = "at least " if not lower and self._bytes("fastpath") < total else ""
            share = f"{bound}{self._share()} that was measured"
        else:
            share = self._share()
        return "; ".join(filter(None, (share, self._remark())))

    def _doubt(self, millionths: int, no_fallback: bool) -> str | None:
        fast, total = self._bytes("fastpath"), self.usage.total_bytes
        gap = self._gap("fallback") or self._gap("bypass")
        if unmeasured := self._unmeasured():
            return unmeasured
        if not total:
            return gap or self._may_be_higher()
        if fast * 1_000_000 < total * millionths:
            return self._may_be_higher()
        if self._unseen == math.inf or fast * 1_000_000 < (total + self._unseen) * millionths:
            return gap
        return (self._gap("fallback") or self._unclassified()) if no_fallback else None

    def judge(self, percent: float, no_fallback: bool) -> Verdict:
        if not 0 <= percent <= 100:
            raise ValueError(f"{percent!r} is not a percentage from 0 to 100")
        total, millionths = self.usage.total_bytes, int(Decimal(str(percent)) * 10_000)
        fell_back = no_fallback and self._bytes("fallback")
        if not fell_back and (doubt := self._doubt(millionths, no_fallback)):
            return Verdict("unknown", percent, f"the share cannot be known: {doubt}", no_fallback)
        if not total:
            return Verdict("no-io", percent, "there was no GPU I/O that moved any bytes",
                           no_fallback)
        met = not fell_back and self._bytes("fastpath") * 1_000_000 >= total * millionths
        detail = (f"{self._share()} took the fastpath, and {percent:g}% is required"
                  + " with no fallback" * no_fallback)
        if not met and self._bytes("bypass"):
            detail += f"; {units.size(self._bytes('bypass'))} did not use the library"
        return Verdict("met" if met else "too-low", percent, detail, no_fallback)
