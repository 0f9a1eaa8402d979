# SPDX-License-Identifier: MIT
"""The module's rows of counters, and what they gain between two readings."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from .fields import Json


class Key(NamedTuple):
    path: str = "unknown"
    direction: str = "unknown"
    gpu: int = -1
    reason: str = "unknown"
    event: str = "unknown"
    error: int = 0


class Tally(NamedTuple):
    ops: int = 0
    errors: int = 0
    bytes: int = 0
    unaligned: int = 0
    latency_ns: int = 0
    size_hist: tuple[int, ...] = ()
    latency_hist: tuple[int, ...] = ()

    def plus(self, other: Tally, sign: int = 1) -> Tally:
        """Nothing falls below zero."""
        def add(ours: int, theirs: int) -> int:
            return max(0, ours + sign * theirs)

        def add_all(ours: tuple[int, ...], theirs: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(add(*pair) for pair in zip_longest(ours, theirs, fillvalue=0))

        return Tally(add(self.ops, other.ops), add(self.errors, other.errors),
                     add(self.bytes, other.bytes), add(self.unaligned, other.unaligned),
                     add(self.latency_ns, other.latency_ns),
                     add_all(self.size_hist, other.size_hist),
                     add_all(self.latency_hist, other.latency_hist))


class Rows(dict[Key, Tally]):
    """Rows that count nothing are left out."""

    def add(self, rows: Iterable[tuple[Key, Tally]]) -> Rows:
        for key, tally in rows:
            if tally.ops or tally.errors or tally.bytes:
                self[key] = self.get(key, Tally()).plus(tally)
        return self

    def minus(self, earlier: Rows) -> Rows:
        return Rows().add((key, tally.plus(earlier.get(key, Tally()), -1))
                          for key, tally in self.items())

    def where(self, **match: object) -> Rows:
        return Rows({key: tally for key, tally in self.items()
                     if all(getattr(key, name) == value for name, value in match.items())})

    def total(self) -> Tally:
        total = Tally()
        for tally in self.values():
            total = total.plus(tally)
        return total


class FileName(NamedTuple):
    path: str | None
    mount: str | None = None
    device: int = 0
    filesystem: str | None = None
    rest: bool = False


REST = FileName("(other files)", rest=True)


@dataclass
class Reading:
    """Of a watch at one time. A file's rows are its routes, bypass and refusals."""

    time_ns: int = 0
    stats: Rows = field(default_factory=Rows)
    routes: Rows = field(default_factory=Rows)
    events: Rows = field(default_factory=Rows)
    bypass: Rows = field(default_factory=Rows)
    bypass_stats: Rows = field(default_factory=Rows)
    files: dict[FileName, Rows] = field(default_factory=dict)
    first_used: dict[FileName, int] = field(default_factory=dict)
    coverage: dict[str, Json] = field(default_factory=dict)

    def since(self, earlier: Reading) -> Reading:
        change = Reading(self.time_ns, self.stats.minus(earlier.stats),
                         self.routes.minus(earlier.routes), self.events.minus(earlier.events),
                         self.bypass.minus(earlier.bypass),
                         self.bypass_stats.minus(earlier.bypass_stats), coverage=self.coverage)
        for name, rows in self.files.items():
            # A file that made room for others and came back has started anew.
            if self.first_used.get(name, 0) <= earlier.time_ns:
                rows = rows.minus(earlier.files.get(name, Rows()))
            if rows and name != REST:
                change.files[name] = rows
        if self.files and (rest := self._rest(earlier, change)):
            change.files[REST] = rest
        return change

    def _rest(self, earlier: Reading, change: Reading) -> Rows:
        """What no file accounts for. The module's rest also gains the past of evicted files."""
        named = Rows().add(row for rows in change.files.values() for row in rows.items())
        rest = _coarse(Rows({**change.routes, **change.bypass})).minus(_coarse(named))
        failed = self._refusals().minus(earlier._refusals()).minus(named)
        return rest.add(failed.items())

    def _refusals(self) -> Rows:
        return Rows().add(row for rows in self.files.values() for row in rows.items()
                          if row[0].event != "unknown")


def _coarse(routes: Rows) -> Rows:
    return Rows().add((Key(key.path, key.direction, reason=key.reason), tally)
                      for key, tally in routes.items() if key.event == "unknown")
