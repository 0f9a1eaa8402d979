# SPDX-License-Identifier: MIT
"""with gpuio.measure() as io: the I/O of a block of code."""

from __future__ import annotations

import os
import threading
from typing import TYPE_CHECKING, NoReturn

from .block import Block
from .errors import Error
from .getstats import ask
from .report import Report
from .rows import Reading
from .watch import Watch, descendants
from .inquiry import Inquiry, look_at


def measure(*, pid: int | None = None, children: bool = True,
            interval: float | None = None) -> Measurement:
    """Count the I/O that completes during a with block, in all threads of this process or of pid.

    children adds its descendants, whether they run already or start in the block. All their file
    I/O counts, with or without a GPU. With interval, in seconds, a thread also records rates.
    """
    if interval is not None and not 0.01 <= interval <= 86400:
        raise ValueError(f"{interval!r} is not a number of seconds from 0.01 to 86400")
    return Measurement(pid, children, interval)


class _Sampler(threading.Thread):
    def __init__(self, watch: Watch, first: Reading, interval: float) -> None:
        super().__init__(name="gpuio", daemon=True)
        self._watch, self._last, self._interval = watch, first, interval
        self._done = threading.Event()
        self._changes: list[tuple[Reading, int]] = []

    def run(self) -> None:
        try:
            while not self._done.wait(self._interval):
                self._take(self._watch.read(whole=False))
        except Error:
            pass  # The last interval takes in the rest, or its reading meets the same error.

    def _take(self, reading: Reading) -> None:
        self._changes.append((reading.since(self._last), self._last.time_ns))
        self._last = reading

    def stop(self) -> None:
        self._done.set()
        self.join()

    def changes(self, last: Reading) -> list[tuple[Reading, int]]:
        """Each with the time at which it began."""
        self._take(last)
        return self._changes


class Measurement(Report):
    """It becomes a Report when its block ends."""

    def __init__(self, pid: int | None, children: bool, interval: float | None) -> None:
        self._target, self._children, self._interval = pid, children, interval
        self._owner: int | None = None

    def __enter__(self) -> Measurement:
        if self._owner is not None:
            raise Error("a measurement is used once; call gpuio.measure() again")
        self._owner = os.getpid()
        self._process = ask(f"--pid={self._owner if self._target is None else self._target}",
                            "--level=2")
        self._before = [self._process, *look_at(self._descendants())]
        self._watch = Watch(self._process["pid"], self._children)
        try:
            self._first = self._watch.read(whole=True)
            self._sampler = None
            if self._interval:
                self._sampler = _Sampler(self._watch, self._first, self._interval)
                self._sampler.start()
        except BaseException:
            self._watch.close()
            raise
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # The child of a fork shares our sockets, and must not take our replies.
        if os.getpid() != self._owner:
            return
        try:
            self._finish()
        except Error:
            if kind is None:
                raise

    def _descendants(self) -> set[int]:
        return descendants(self._process["pid"]) if self._children else set()

    def _finish(self) -> None:
        if self._sampler:
            self._sampler.stop()
        try:
            last = self._watch.read(whole=True)
        finally:
            self._watch.close()
        inquiry = Inquiry(self._before, look_at([self._process["pid"], *self._descendants()]))
        block = Block(self._process, self._first, last, inquiry)
        changes = self._sampler.changes(last) if self._sampler else []
        super().__init__(block.totals(), [Report(block.interval(*each)) for each in changes])

    def __repr__(self) -> str:
        return super().__repr__() if "document" in vars(self) else "<gpuio.Measurement, unfinished>"

    if not TYPE_CHECKING:
        def __getattr__(self, name: str) -> NoReturn:
            if "document" in vars(self) or name.startswith("__"):
                raise AttributeError(f"a report has no attribute {name!r}")
            raise Error("a measurement has figures only after its with block has ended")
