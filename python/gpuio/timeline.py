# SPDX-License-Identifier: MIT
"""A run's course over time, for the chart and the trace. A long log must fit in memory."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Optional

from . import saved
from .fields import Json, count, maybe_count
from .figures import ALL_PATHS
from .report import Report

# jq 1.6 rounds the times of a machine that has run for more than 104 days.
ROUNDING_NS = 1000


class Step(NamedTuple):
    """An interval, or several. moved has the bytes of ALL_PATHS, or None if not measured."""

    start_ns: int
    end_ns: int
    moved: tuple[Optional[int], ...]
    io_time_ns: Optional[int]

    @classmethod
    def parse(cls, step: Json) -> Step:
        end = count(step, "time_ns")
        return cls(end - count(step, "interval_ns"), end, tuple(step["moved"]),
                   maybe_count(step, "io_time_ns"))

    def rate(self, path: str) -> float | None:
        """In bytes a second."""
        moved = self.moved[ALL_PATHS.index(path)]
        return None if moved is None else moved * 1e9 / (self.end_ns - self.start_ns)

    @property
    def waiting_percent(self) -> float | None:
        if self.io_time_ns is None:
            return None
        return min(100, 100 * self.io_time_ns / (self.end_ns - self.start_ns))

    def adjoins(self, later: Step) -> bool:
        return later.start_ns - self.end_ns <= ROUNDING_NS


class Run(NamedTuple):
    """The report has no intervals; steps stands for them."""

    name: str
    report: Report
    steps: Sequence[Step] = ()


def read(paths: Sequence[Path]) -> Iterator[Run]:
    short = len({path.name for path in paths}) == len(paths)
    for path in paths:
        name, runs = path.name if short else str(path), saved.read(path, Step.parse, True)
        for number, (report, steps) in enumerate(runs, 1):
            yield Run(name if len(runs) == 1 else f"{name} #{number}", report, steps)


def thinned(steps: Sequence[Step], most: int) -> Iterator[Step]:
    """Those that adjoin are joined, until there are about that many."""
    size, first = -(-len(steps) // most), 0
    for end in range(1, len(steps) + 1):
        if end == len(steps) or end - first == size or not steps[end - 1].adjoins(steps[end]):
            group, first = steps[first:end], end
            moved = map(_total, zip(*(step.moved for step in group)))
            yield Step(group[0].start_ns, max(step.end_ns for step in group), tuple(moved),
                       _total([step.io_time_ns for step in group]))


def _total(amounts: Sequence[int | None]) -> int | None:
    known = [amount for amount in amounts if amount is not None]
    return sum(known) if known else None
