# SPDX-License-Identifier: MIT
"""Runs that were saved with gpuio-getstats --json or Report.save()."""

from __future__ import annotations

import codecs
import json
import os
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

from . import intervals, units
from .errors import FormatError, GpuioWarning
from .fields import Fields
from .report import SCHEMA, Report

# Files that were joined by cat have a byte order mark each.
SPACE = re.compile(r"[\s\ufeff]*")
# What is left of a number, a word or an escape that the end of the file cut in two.
STUB = re.compile(r"[\w.+\\-]*")
# jq 1.6 rounds the times of a machine that has run for more than 104 days.
ROUNDING_NS = 1000
HINT = "save a run with: gpuio-getstats --json -o FILE"


def load(path: str | os.PathLike[str]) -> Report:
    """The one run in a file: a report, a log of intervals, or a log and then its totals."""
    runs = _load(path)
    if len(runs) > 1:
        raise FormatError(f"{path} holds {len(runs)} runs; use gpuio.load_all()")
    return runs[0]


def load_all(path: str | os.PathLike[str]) -> list[Report]:
    """Each run in a file, such as one of --listen, or one to which jobs append."""
    return _load(path)


def _load(path: str | os.PathLike[str]) -> list[Report]:
    notes: list[str] = []
    try:
        runs = _runs(_reports(_decode(Path(path).read_bytes()), notes), notes)
    except FormatError as error:
        raise FormatError(f"{path}: {error}") from None
    if not runs:
        raise FormatError(f"{path}: {' '.join(notes) or 'no report in it;'} {HINT}")
    for note in dict.fromkeys(note for run in runs for note in run.notes):
        warnings.warn(f"{path}: {note}", GpuioWarning, stacklevel=3)
    return runs


def _decode(data: bytes) -> str:
    try:
        # This leaves out a character that is cut off.
        return codecs.getincrementaldecoder(json.detect_encoding(data))().decode(data)
    except UnicodeError as error:
        raise FormatError(f"not text in UTF-8 ({error}); {HINT}") from None


def _values(text: str, notes: list[str]) -> Iterator[tuple[int, object]]:
    """Each JSON value with its first line. The members of an array count as values."""
    text = text.rstrip()
    decoder, line, start, end = json.JSONDecoder(), 1, 0, 0
    while True:
        space = SPACE.match(text, end)
        assert space
        line, start = line + text.count("\n", start, space.end()), space.end()
        if start == len(text):
            return
        try:
            value, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            at_end = error.msg.startswith("Unterminated") or STUB.fullmatch(text, error.pos)
            if text[start] != "{" or not at_end:
                raise FormatError(f"line {error.lineno}, column {error.colno} is not JSON "
                                  f"({error.msg}); {HINT}") from None
            notes.append(f"The report on line {line} is cut off, and is left out.")
            return
        except (RecursionError, ValueError) as error:
            raise FormatError(f"line {line}: {error}") from None
        for member in value if isinstance(value, list) else [value]:
            yield line, member


def _reports(text: str, notes: list[str]) -> Iterator[tuple[int, Report]]:
    lost = 0
    for line, value in _values(text, notes):
        try:
            fields = Fields(value)
            if not fields.has("schema") or not fields.has("scope"):
                raise FormatError(f"not a report on I/O; {HINT}")
            if fields.count("schema") != SCHEMA:
                raise FormatError(f"schema {fields.count('schema')} needs a newer gpuio package")
            lost = max(lost, fields.maybe_count("lost") or 0)
            if fields.text("scope") != "lost":
                yield line, Report(fields.json)
        except FormatError as error:
            raise FormatError(f"line {line}: {error}") from None
    if lost:
        notes.append(f"The listener missed {units.plural(lost, 'record')}.")


def _identity(report: Report) -> str:
    keys = ["load_id", "scope", "pid", "tid", "start_time_ns", "gpu", "storage"]
    if report.scope == "cgroup":
        keys.append("cgroup_id")
    return repr([report.document.get(key) for key in keys])


def _runs(reports: Iterator[tuple[int, Report]], notes: list[str]) -> list[Report]:
    logs: dict[str, list[Report]] = {}
    ended: list[tuple[Report, list[Report]]] = []
    for line, report in reports:
        key = _identity(report)
        if not report.interval_ns:
            ended.append((report, logs.pop(key, [])))
            continue
        log = logs.setdefault(key, [])
        if log and _pause(log[-1], report) < -ROUNDING_NS:
            raise FormatError(f"line {line}: this interval begins before the last one ends; "
                              "give each log a file of its own, in its order")
        log.append(report)
    runs = [Report(totals.document, log, notes + _gaps(log)) for totals, log in ended]
    for log in logs.values():
        early = ["The log ends without its totals."] * (log[0].scope in ("command", "block"))
        runs.append(intervals.total(log, notes + _gaps(log) + early))
    return runs


def _pause(earlier: Report, later: Report) -> int:
    return later.time_ns - later.duration_ns - earlier.time_ns


def _gaps(log: list[Report]) -> list[str]:
    missing = sum(pause for pause in map(_pause, log, log[1:]) if pause > ROUNDING_NS)
    return [f"{units.duration(missing)} are missing between the intervals."] if missing else []
