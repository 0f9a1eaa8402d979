# SPDX-License-Identifier: MIT
"""Counter tracks in the Chrome trace format, on the clock of a PyTorch profile."""

from __future__ import annotations

import gzip
import json
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from . import timeline
from .errors import FormatError, GpuioWarning
from .fields import Fields, Json
from .report import Report
from .saved import ROUNDING_NS

# Above every PID of Linux, so that a run's tracks join no process of the profile.
FIRST_PID = 1 << 23
MIB = 1 << 20


def read_profile(path: Path) -> Json:
    data = path.read_bytes()
    try:
        profile = Fields(json.loads(gzip.decompress(data) if path.suffix == ".gz" else data))
        if not profile.parts("traceEvents"):
            raise FormatError("it has no traceEvents")
        profile.maybe_count("baseTimeNanoseconds")
    except (FormatError, ValueError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FormatError(f"{path}: not a trace from export_chrome_trace(): {error}") from None
    return profile.json


def build(runs: Sequence[tuple[str, Report]], profile: Json | None = None) -> Json:
    """Times are microseconds since 1970, less the profile's base if it has one."""
    trace = profile or {"displayTimeUnit": "ms", "traceEvents": []}
    base_ns = int(trace.get("baseTimeNanoseconds") or 0)
    theirs, events = _span(trace["traceEvents"]), list(trace["traceEvents"])
    for pid, (name, run) in enumerate(runs, FIRST_PID):
        if not run.intervals:
            raise FormatError(f"{name} has totals alone, and a trace needs rates over time; save "
                              "it with gpuio-getstats --interval, or gpuio.measure(interval=...)")
        counters = [{**event, "pid": pid, "tid": 0} for event in _counters(run, base_ns)]
        ours = _span(counters)
        if theirs and ours and (ours[1] < theirs[0] or theirs[1] < ours[0]):
            warnings.warn(f"{name} and the profile have no time in common", GpuioWarning,
                          stacklevel=2)
        events += [{"ph": "M", "name": "process_name", "pid": pid, "tid": 0,
                    "args": {"name": f"GPU I/O of {run.subject} ({name})"}}, *counters]
    return {**trace, "traceEvents": events}


def _span(events: Sequence[Json]) -> tuple[float, float] | None:
    times = [event["ts"] for event in events if isinstance(event.get("ts"), (int, float))]
    return (min(times), max(times)) if times else None


def _counters(run: Report, base_ns: int) -> Iterator[Json]:
    # The wall clock is rounded down to a millisecond, so one offset serves for the whole run.
    offset = run.unix_time_ms * 1_000_000 - run.time_ns - base_ns
    steps = timeline.steps(run)
    for path in "fastpath", "fallback", "unclassified", "bypass":
        measured = [step for step in steps if path in step.rates]
        if path == "unclassified" and not any(step.rates[path] for step in measured):
            continue
        for step, after in zip(measured, [*measured[1:], None]):
            values = [(step.start_ns, step.rates[path] / MIB)]
            # A viewer holds a counter's value until the next.
            if not after or after.start_ns - step.end_ns > ROUNDING_NS:
                values.append((step.end_ns, 0))
            for time_ns, value in values:
                yield {"ph": "C", "name": path, "ts": (time_ns + offset) / 1000,
                       "args": {"MiB/s": value}}
