# SPDX-License-Identifier: MIT
"""Counter tracks in the Chrome trace format, on the clock of a PyTorch profile."""

from __future__ import annotations

import gzip
import json
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from .errors import FormatError, GpuioWarning
from .fields import Json, count, entries
from .figures import ALL_PATHS
from .timeline import Run, Step

# Above every PID of Linux, so that a run's tracks join no process of the profile.
FIRST_PID = 1 << 23
MIB = 1 << 20


def read_profile(path: Path) -> Json:
    data = path.read_bytes()
    try:
        profile = json.loads(gzip.decompress(data) if path.suffix == ".gz" else data)
        if not isinstance(profile, dict) or not entries(profile, "traceEvents"):
            raise ValueError("it has no traceEvents")
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise FormatError(f"{path}: not a trace from export_chrome_trace(): {error}") from None
    return profile


def build(runs: Sequence[Run], profile: Json | None = None) -> Json:
    """Times are microseconds since 1970, less the profile's base if it has one."""
    trace = profile or {"displayTimeUnit": "ms", "traceEvents": []}
    base_ns = count(trace, "baseTimeNanoseconds")
    theirs, events = _span(entries(trace, "traceEvents")), list(trace["traceEvents"])
    for pid, run in enumerate(runs, FIRST_PID):
        name = run.name
        if not run.steps:
            raise FormatError(f"{name} has totals alone, and a trace needs rates over time; save "
                              "it with gpuio-getstats --interval, or gpuio.measure(interval=...)")
        counters = [{**event, "pid": pid, "tid": 0} for event in _counters(run, base_ns)]
        ours = _span(counters)
        if theirs and ours and (ours[1] < theirs[0] or theirs[1] < ours[0]):
            warnings.warn(f"{name} and the profile have no time in common", GpuioWarning,
                          stacklevel=2)
        events += [{"ph": "M", "name": "process_name", "pid": pid, "tid": 0,
                    "args": {"name": f"GPU I/O of {run.report.subject} ({name})"}}, *counters]
    return {**trace, "traceEvents": events}


def _span(events: Sequence[Json]) -> tuple[float, float] | None:
    times = [event["ts"] for event in events if isinstance(event.get("ts"), (int, float))]
    return (min(times), max(times)) if times else None


def _counters(run: Run, base_ns: int) -> Iterator[Json]:
    # The wall clock is rounded down to a millisecond, so one offset serves for the whole run.
    offset = run.report.unix_time_ms * 1_000_000 - run.report.time_ns - base_ns
    for path in ALL_PATHS:
        rates = [(step, rate / MIB) for step in run.steps if (rate := step.rate(path)) is not None]
        if path != "unclassified" or any(rate for _, rate in rates):
            for time_ns, value in _track(rates):
                yield {"ph": "C", "name": path, "ts": (time_ns + offset) / 1000,
                       "args": {"MiB/s": value}}


def _track(values: Sequence[tuple[Step, float]]) -> Iterator[tuple[int, float]]:
    """A viewer holds a counter's value until the next."""
    for after, (step, value) in enumerate(values, 1):
        yield step.start_ns, value
        if after == len(values) or not step.adjoins(values[after][0]):
            yield step.end_ns, 0
