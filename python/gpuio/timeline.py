# SPDX-License-Identifier: MIT
"""A run's throughput over time, for the chart and the trace."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from .report import Report
from .saved import ROUNDING_NS


class Step(NamedTuple):
    """The rates, by path, in bytes a second. One that was not measured is left out."""

    start_ns: int
    end_ns: int
    rates: dict[str, float]


def steps(run: Report, most: int | None = None) -> list[Step]:
    """A step for each interval or, if there are more than most, for several that adjoin."""
    size = -(-len(run.intervals) // most) if most else 1
    return [_step(group) for group in _groups(run.intervals, size)]


def _groups(intervals: Sequence[Report], size: int) -> Iterator[list[Report]]:
    group: list[Report] = []
    for each in intervals:
        if group and (len(group) == size or _moved(each).keys() != _moved(group[-1]).keys()
                      or each.time_ns - each.duration_ns - group[-1].time_ns > ROUNDING_NS):
            yield group
            group = []
        group.append(each)
    if group:
        yield group


def _moved(interval: Report) -> dict[str, int]:
    moved = {name: path.bytes for name, path in interval.paths.items() if path}
    return {**moved, "bypass": interval.bypass.bytes} if interval.bypass else moved


def _step(group: list[Report]) -> Step:
    span, moved = sum(each.duration_ns for each in group), list(map(_moved, group))
    return Step(group[0].time_ns - group[0].duration_ns, group[-1].time_ns,
                {path: sum(each[path] for each in moved) * 1e9 / span for path in moved[0]})
