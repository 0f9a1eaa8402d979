# SPDX-License-Identifier: MIT
"""Counter tracks in the Chrome trace format, on the clock of a PyTorch profile."""

from __future__ import annotations

import gzip
import json
import warnings
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from .errors import FormatError, GpuioWarning
from .fields import Json, count, entries
from .figures import ALL_PATHS
from .report import Report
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
        counters = [{**event, "pid": pid, "tid": pid} for event in _counters(run, base_ns)]
        ours = _span(counters)
        if theirs and ours and (ours[1] < theirs[0] or theirs[1] < ours[0]):
            warnings.warn(f"{name} and the profile have no time in common", GpuioWarning,
                          stacklevel=2)
        events += [{"ph": "M", "name": f"{part}_name", "pid": pid, "tid": pid,
                    "args": {"name": text}}
                   for part, text in (("process", f"GPU I/O: {name}"), ("thread", "summary"))]
        events += counters
        if ours:
            events.append({**_summary(run.report, *ours), "pid": pid, "tid": pid})
    return {**trace, "traceEvents": events}


def _span(events: Sequence[Json]) -> tuple[float, float] | None:
    times = [event["ts"] for event in events if isinstance(event.get("ts"), (int, float))]
    return (min(times), max(times)) if times else None


def _counters(run: Run, base_ns: int) -> Iterator[Json]:
    # The wall clock is rounded down to a millisecond, so one offset serves for the whole run.
    offset = run.report.unix_time_ms * 1_000_000 - run.report.time_ns - base_ns

    def track(name: str, unit: str, values: Iterable[float | None], scale: int) -> Iterator[Json]:
        known = [(step, value / scale) for step, value in zip(run.steps, values)
                 if value is not None]
        for time_ns, value in _track(known):
            yield {"ph": "C", "name": name, "ts": (time_ns + offset) / 1000, "args": {unit: value}}

    yield from track("waiting for I/O", "%", (step.waiting_percent for step in run.steps), 1)
    for path in ALL_PATHS:
        if path != "unclassified" or any(step.rate(path) for step in run.steps):
            yield from track(path, "MiB/s", (step.rate(path) for step in run.steps), MIB)


def _summary(report: Report, start: float, end: float) -> Json:
    """A slice as long as the run. A viewer shows its arguments on a click."""
    advice = {each.kind: f"{each.title}. {each.evidence} Try: {each.remedy}"
              for each in report.advice or ()}
    return {"ph": "X", "name": report.time_line or f"Fastpath share: {report.headline}",
            "ts": start, "dur": end - start,
            "args": {"of": report.subject, "fastpath share": report.headline, **advice}}


def _track(values: Sequence[tuple[Step, float]]) -> Iterator[tuple[int, float]]:
    """A viewer holds a counter's value until the next."""
    for after, (step, value) in enumerate(values, 1):
        yield step.start_ns, value
        if after == len(values) or not step.adjoins(values[after][0]):
            yield step.end_ns, 0
