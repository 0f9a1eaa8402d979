# SPDX-License-Identifier: MIT
"""with gpuio.measure() as io: the I/O of a block of code, which gpuio-getstats --block counts."""

from __future__ import annotations

import os
import threading
from contextlib import ExitStack
from typing import TYPE_CHECKING, NoReturn

from .errors import Error
from .fields import Json
from .getstats import TOOL, reports_in, start
from .report import Report

COUNTING = f"{TOOL}: counting".encode()


def measure(*, pid: int | None = None, children: bool = True,
            interval: float | None = None) -> Measurement:
    """Count the I/O that completes during a with block, in all threads of this process or of pid.

    children adds its descendants, whether they run already or start in the block. All their file
    I/O counts, with or without a GPU. With interval, in seconds, rates are recorded too.
    """
    if interval is not None and not 0.01 <= interval <= 86400:
        raise ValueError(f"{interval!r} is not a number of seconds from 0.01 to 86400")
    return Measurement(pid, children, interval)


class _Counter:
    """The tool, while it counts. We talk to it through pipes alone, which are not file I/O."""

    def __init__(self, pid: int, children: bool, interval: float | None) -> None:
        self._output = b""
        self._drain = threading.Thread(target=self._read, name="gpuio", daemon=True)
        with ExitStack() as cleanup:
            # We keep the tool's end too, so that a write after its exit raises no SIGPIPE.
            theirs, self._ours = os.pipe()
            cleanup.callback(os.close, theirs)
            cleanup.callback(os.close, self._ours)
            self._tool = cleanup.enter_context(start(
                theirs, "--block", "--files", *["--children"] * children, pid=pid,
                interval=interval and f"{interval:.6f}"))
            cleanup.callback(self._end)
            self._await_start()
            if interval:
                self._drain.start()
            self._cleanup = cleanup.pop_all()

    def _await_start(self) -> None:
        assert self._tool.stdout
        said = b""
        for line in self._tool.stdout:
            if line.startswith(COUNTING):
                return
            said += line
        reports_in(said, self._tool.wait())

    def _read(self) -> None:
        assert self._tool.stdout
        self._output = self._tool.stdout.read()

    def _end(self) -> None:
        self._tool.kill()
        if self._drain.ident:
            self._drain.join()

    def finish(self) -> list[Json]:
        """The intervals, and then the totals."""
        with self._cleanup:
            # Closing the pipe would not do, since the child of a fork has it too.
            os.write(self._ours, b"\n")
            if not self._drain.ident:
                self._read()
            status = self._tool.wait()
        return reports_in(self._output, status)


class Measurement(Report):
    """It becomes a Report when its block ends."""

    def __init__(self, pid: int | None, children: bool, interval: float | None) -> None:
        self._target, self._children, self._interval = pid, children, interval
        self._owner: int | None = None

    def __enter__(self) -> Measurement:
        if self._owner is not None:
            raise Error("a measurement is used once; call gpuio.measure() again")
        self._owner = os.getpid()
        self._counter = _Counter(self._owner if self._target is None else self._target,
                                 self._children, self._interval)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        # The child of a fork must not end its parent's block.
        if os.getpid() != self._owner:
            return
        try:
            *intervals, totals = self._counter.finish()
            super().__init__(totals, [Report(each, judged=True) for each in intervals], judged=True)
        except Error:
            if kind is None:
                raise
        finally:
            del self._counter

    def __repr__(self) -> str:
        return super().__repr__() if "document" in vars(self) else "<gpuio.Measurement, unfinished>"

    if not TYPE_CHECKING:
        def __getattr__(self, name: str) -> NoReturn:
            if "document" in vars(self) or name.startswith("__"):
                raise AttributeError(f"a report has no attribute {name!r}")
            raise Error("a measurement has figures only after its with block has ended")
