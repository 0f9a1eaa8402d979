# SPDX-License-Identifier: MIT
"""What gpuio-getstats knows of a block's processes and the module does not."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property

from .errors import NotFound, NotPermitted
from .fields import Json
from .getstats import ask

AMOUNTS = ("ops", "errors", "bytes")


def look_at(pids: Iterable[int]) -> list[Json]:
    """A report on each that is still there."""
    reports = []
    for pid in pids:
        with suppress(NotFound, NotPermitted):
            reports.append(ask(f"--pid={pid}"))
    return reports


class Inquiry:
    """From the reports on the processes before a block and after it."""

    def __init__(self, before: list[Json], after: list[Json]) -> None:
        self._reports = after + before
        earlier = {(each["pid"], each["start_time_ns"]): each for each in before}
        self._pairs = [(earlier.get((each["pid"], each["start_time_ns"]), {}), each)
                       for each in after]
        self.needs_probes = [each["needs_probes"] for each in after if "needs_probes" in each]

    @cached_property
    def diagnosis(self) -> list[Json]:
        """The findings that held for more I/O after the block than before it."""
        gained: dict[tuple[str, str], Json] = {}
        for earlier, later in self._pairs:
            for sign, report in (1, later), (-1, earlier):
                for finding in report.get("diagnosis", []):
                    total = gained.setdefault((finding["explains"], finding["finding"]),
                                              {**finding, **dict.fromkeys(AMOUNTS, 0)})
                    total.update({key: total[key] + sign * finding[key] for key in AMOUNTS})
        return [each for each in gained.values()
                if min(each[key] for key in AMOUNTS) >= 0 and any(each[key] for key in AMOUNTS)]

    @cached_property
    def _system(self) -> Json:
        return ask()

    def with_remedy(self, path: str, coverage: Json) -> Json:
        """A watch's gap that no process tells of is also the system's."""
        if "cause" not in coverage:
            return coverage
        told = (each["coverage"][path] for each in [*self._reports, self._system])
        remedy = next((each["remedy"] for each in told if each.get("cause") == coverage["cause"]),
                      "Run gpuio-getstats --check.")
        return {**coverage, "remedy": remedy}

    def on_reason(self, reason: str) -> Json:
        """The remedy, and the cause if one is known."""
        held = {each["finding"] for each in self.diagnosis}
        for each in _reasons(self._reports, reason):
            if "cause" not in each or each["cause"] in held:
                return {key: each[key] for key in ("cause", "remedy") if key in each}
        # The system's report has the reasons of processes that are gone, among everyone else's.
        for each in _reasons([self._system], reason):
            cause = {"cause": f"Possibly: {each['cause']}"} if "cause" in each else {}
            return {**cause, "remedy": each["remedy"]}
        return {}

    def on_refusal(self, event: str, code: int, path: str | None) -> Json:
        return next(({key: each[key] for key in ("meaning", "cause", "remedy") if key in each}
                     for report in self._reports for each in report.get("refusals", [])
                     if (each["event"], each["code"], each.get("path")) == (event, code, path)), {})


def _reasons(reports: list[Json], reason: str) -> list[Json]:
    """Those with a cause come first."""
    return sorted((each for report in reports for each in report["reasons"] or []
                   if each["reason"] == reason), key=lambda each: "cause" not in each)
