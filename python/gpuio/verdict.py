# SPDX-License-Identifier: MIT
"""What may be said of a share. It follows gpuio-getstats, which a saved run's reader may lack."""

from __future__ import annotations

from dataclasses import dataclass
from decimal import Decimal

from . import units
from .fields import Fields
from .figures import Bypass, Coverage, Usage

# Any program reads some settings and writes a log.
ODDS_AND_ENDS = 256 << 10


@dataclass(frozen=True)
class Verdict:
    """result is met, too-low, no-io or unknown. Only the first makes it true."""

    result: str
    required_percent: float
    detail: str

    @classmethod
    def saved(cls, report: Fields) -> Verdict | None:
        if not report.has("verdict") or not (json := report.part("verdict")).has("result"):
            return None
        return cls(json.text("result"), json.percent("required_percent"), json.text("detail"))

    def __bool__(self) -> bool:
        return self.result == "met"


@dataclass(frozen=True)
class Evidence:
    """All that bears on a verdict."""

    usage: Usage
    coverage: dict[str, Coverage]
    refused_files: int
    failed_starts: int
    bypass: Bypass | None
    on_storage: bool
    left_out: str | None = None

    @property
    def _fast(self) -> int:
        return self.usage.fastpath.bytes if self.usage.fastpath else 0

    def _gap(self, path: str) -> str:
        coverage = self.coverage[path]
        degree = "not" if coverage.state == "none" else "only partly"
        return f"the {path} is {degree} measured ({coverage.cause})"

    def _unmeasured(self) -> str | None:
        return next((self._gap(path) for path, each in self.coverage.items()
                     if each.state == "none"), None)

    def _may_be_lower(self) -> str | None:
        return self._gap("fallback") if self.coverage["fallback"].misses_bytes else None

    def _may_be_higher(self) -> str | None:
        if self.coverage["fastpath"].misses_bytes:
            return self._gap("fastpath")
        unclassified = self.usage.unclassified
        return "some bytes are unclassified" if unclassified and unclassified.bytes else None

    def refusal(self) -> str | None:
        if self.refused_files:
            return f"the library refused {units.plural(self.refused_files, 'file')}"
        return "the library did not start" if self.failed_starts else None

    def bypassed(self) -> str | None:
        tolerated = 0 if self.on_storage else max(self.usage.bytes, ODDS_AND_ENDS - 1)
        if not self.bypass or self.bypass.bytes <= tolerated:
            return None
        return f"{units.size(self.bypass.bytes)} went past the library"

    def _share(self) -> str:
        total = self.usage.bytes
        return f"{units.percent(self._fast, total)} of {units.size(total)}"

    @property
    def is_whole(self) -> bool:
        """Whether the share may be shown with nothing beside it."""
        return not (self._unmeasured() or self._may_be_lower() or self._may_be_higher()
                    or self.refusal() or self.bypassed() or self.left_out)

    def headline(self) -> str:
        lower, higher = self._may_be_lower(), self._may_be_higher()
        if unmeasured := self._unmeasured():
            share = f"unknown, as {unmeasured}"
        elif not self.usage.bytes and self.left_out:
            share = "unknown"
        elif not self.usage.bytes:
            share = "no GPU I/O" + (" while it was measured" if lower or higher else "")
        elif lower or higher:
            bound = "at least " if not lower and self._fast < self.usage.bytes else ""
            share = f"{bound}{self._share()} that was measured"
        else:
            share = self._share()
        return "; ".join(filter(None, (share, self.left_out, self.refusal(), self.bypassed())))

    def judge(self, percent: float) -> Verdict:
        if not 0 <= percent <= 100:
            raise ValueError(f"{percent!r} is not a percentage from 0 to 100")
        total, required = self.usage.bytes, int(Decimal(str(percent)) * 10_000)
        reached = total > 0 and self._fast * 1_000_000 // total >= required
        if self.on_storage:
            return Verdict("unknown", percent, "only --require-fastpath can judge one storage")
        # A program that is refused reads in some other way, which the share leaves out.
        doubt = (self._unmeasured() or self._may_be_lower()
                 or (self.refusal() if reached else self._may_be_higher()))
        if doubt:
            return Verdict("unknown", percent, f"the share cannot be known: {doubt}")
        detail = (f"{self._share()} took the fastpath, and {percent:g}% is required" if total
                  else "there was no GPU I/O that moved any bytes")
        return Verdict("met" if reached else "too-low" if total else "no-io", percent,
                       "; ".join(filter(None, (detail, self.refusal(), self.bypassed()))))
