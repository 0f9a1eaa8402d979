# SPDX-License-Identifier: MIT
"""The sum of a log's intervals, as one report."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict

from . import histogram
from .errors import FormatError
from .fields import Fields, Json
from .figures import DIRECTIONS, PATHS, Usage
from .report import Report

IDENTITY = ("schema", "load_id", "level", "time_ns", "unix_time_ms", "scope", "pid", "tid", "comm",
            "uid", "cgroup_id", "cgroup", "command", "gpu", "start_time_ns", "end_time_ns",
            "size_edges", "latency_edges_ns", "storage", "unwatched_library", "library")
# A report on one storage has no such counters.
DETAILS = ("unaligned", "latency_ns")
GAUGES = ("buf-registered", "nvfs-mapped")


def total(intervals: Sequence[Report], notes: Sequence[str]) -> Report:
    last = intervals[-1].document
    parts = [Fields(each.document) for each in intervals]
    span = sum(each.interval_ns or 0 for each in intervals)
    document = {key: last[key] for key in IDENTITY if key in last}
    if intervals[-1].required_percent is not None:
        document["verdict"] = {key: last["verdict"].get(key)
                               for key in ("required_percent", "no_fallback")}
    document["interval_ns"] = span
    document["coverage"] = {path: _coverage(intervals, path) for path in intervals[-1].coverage
                            if all(path in each.coverage for each in intervals)}
    document.update(_usage(parts, span))
    document["events"] = {name: _add(each[-1:] if name in GAUGES else each,
                                     "ops", "errors", "bytes", "latency_ns")
                          for name, each in _group([part.members("events") for part in parts])}
    if any(each.gpus for each in intervals):
        document["gpus"] = [{"name": name, **_usage(each, span)}
                            for name, each in _by(parts, "gpus", "name")]
    return Report(document, intervals, notes)


def _coverage(intervals: Sequence[Report], path: str) -> Json:
    """That of the last interval with a gap, and a limit only if each gap has one."""
    every = [each.coverage[path] for each in intervals]
    gaps = [each for each in every if each.misses_bytes]
    limits = [each.missed_bytes_max for each in gaps if each.missed_bytes_max is not None]
    coverage = asdict((gaps or every)[-1])
    coverage["missed_bytes_max"] = sum(limits) if gaps and len(limits) == len(gaps) else None
    if coverage["state"] == "none" and every[-1].state != "none":
        coverage["state"] = "partial"
    return {key: value for key, value in coverage.items() if value is not None}


def _add(parts: Sequence[Fields], *keys: str) -> Json:
    return {key: sum(part.count(key) for part in parts) for key in keys}


def _group(mappings: Sequence[dict[str, Fields]]) -> list[tuple[str, list[Fields]]]:
    groups: dict[str, list[Fields]] = {}
    for mapping in mappings:
        for name, value in mapping.items():
            groups.setdefault(name, []).append(value)
    return list(groups.items())


def _by(parts: Sequence[Fields], key: str, name: str) -> list[tuple[str, list[Fields]]]:
    return _group([{each.text(name): each for each in part.parts(key)} for part in parts])


def _counters(parts: Sequence[Fields], span: int) -> Json:
    counters = _add(parts, "ops", "errors", "bytes", *filter(parts[0].has, DETAILS))
    counters["bytes_per_sec"] = round(counters["bytes"] * 1e9 / span)
    for key in "size_hist", "latency_hist":
        histograms = [part.counts(key) for part in parts]
        if len(set(map(len, histograms))) > 1:
            raise FormatError("the intervals differ in their histograms")
        if histograms[0]:
            counters[key] = histogram.total(histograms)
    return counters


def _usage(parts: Sequence[Fields], span: int) -> Json:
    usage: Json = dict.fromkeys(PATHS)
    for path in filter(parts[-1].has, PATHS):
        measured = [part.part(path) for part in parts if part.has(path)]
        usage[path] = {direction: _counters([each.part(direction) for each in measured], span)
                       for direction in DIRECTIONS}
    reasons = [{**each[-1].json, **_add(each, "ops", "bytes")}
               for _, each in _by(parts, "reasons", "reason")]
    reasons.sort(key=lambda reason: -reason["bytes"])
    usage["reasons"] = reasons if usage["fallback"] else None
    if bypass := [part.part("bypass") for part in parts if part.has("bypass")]:
        usage["bypass"] = _bypass(bypass, span)
    figures = Usage(Fields(usage))
    return {**usage, "fastpath_percent": figures.fastpath_percent,
            "share_percent": figures.share_percent}


def _bypass(parts: Sequence[Fields], span: int) -> Json:
    """Version 0.2.0 had only the amounts."""
    whole = parts[0].part("read").has("errors")
    bypass = {}
    for direction in DIRECTIONS:
        each = [part.part(direction) for part in parts]
        bypass[direction] = _counters(each, span) if whole else _add(each, "bytes", "ops")
    cached = [part.part("read").maybe_count("cached_bytes") for part in parts]
    known = [count for count in cached if count is not None]
    bypass["read"]["cached_bytes"] = sum(known) if known else None
    if whole:
        bypass["read"]["bytes_per_sec"] += round(sum(known) * 1e9 / span)
    return bypass
