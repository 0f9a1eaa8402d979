# SPDX-License-Identifier: MIT
"""Runs that were saved with gpuio-getstats --json or Report.save()."""

from __future__ import annotations

import os
import warnings
from collections import defaultdict
from collections.abc import Callable
from typing import TypeVar

from . import binding
from .errors import FormatError, GpuioWarning
from .fields import Json, count
from .report import Report

Kept = TypeVar("Kept")


def load(path: str | os.PathLike[str]) -> Report:
    """The one run in a file: a report, a log of intervals, or a log and then its totals."""
    runs = _with_intervals(read(path, _interval))
    if len(runs) > 1:
        raise FormatError(f"{path} holds {len(runs)} runs; use gpuio.load_all()")
    return runs[0]


def load_all(path: str | os.PathLike[str]) -> list[Report]:
    """Each run in a file, such as one of --listen, or one to which jobs append."""
    return _with_intervals(read(path, _interval))


def _interval(document: Json) -> Report:
    return Report(document, judged=True)


def _with_intervals(runs: list[tuple[Report, list[Report]]]) -> list[Report]:
    for run, intervals in runs:
        run.intervals = tuple(intervals)
    return [run for run, _ in runs]


def read(path: str | os.PathLike[str], keep: Callable[[Json], Kept],
         steps: bool = False) -> list[tuple[Report, list[Kept]]]:
    """Each run, and apart from it what keep makes of each of its intervals, or of its steps."""
    kept: dict[int, list[Kept]] = defaultdict(list)
    ended, notes, lost = {}, [], 0
    with open(path, "rb", buffering=0) as file:
        for event in binding.events(file.fileno(), steps):
            if "fault" in event:
                line = f"line {event['line']}: " if event["line"] else ""
                raise FormatError(f"{path}: {line}{event['fault']}")
            if "interval" in event:
                kept[event["run"]].append(keep(event["interval"]))
            elif "report" in event:
                ended[event["run"]] = event
            elif "cut_off" in event:
                notes.append(f"The report on line {event['cut_off']} is cut off, and is left out.")
            lost = max(lost, count(event.get("report", event), "lost"))
    if lost:
        notes.append(f"The listener missed {lost} record{'s' * (lost > 1)}.")
    if not ended:
        raise FormatError(" ".join([f"{path}: it has no report.", *notes]))
    runs = [(Report(event["report"], notes=notes + _notes(event), judged=True), kept[number])
            for number, event in sorted(ended.items())]
    for note in dict.fromkeys(note for run, _ in runs for note in run.notes):
        warnings.warn(f"{path}: {note}", GpuioWarning, stacklevel=3)
    return runs


def _notes(event: Json) -> list[str]:
    report, notes = event["report"], []
    if event["missing_ns"]:
        notes.append(f"{binding.duration(event['missing_ns'])} are missing between the intervals.")
    if count(report, "interval_ns") and report["scope"] in ("command", "block"):
        notes.append("The log ends without its totals.")
    return notes
