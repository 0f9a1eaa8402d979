# SPDX-License-Identifier: MIT
"""The I/O of one scope, whether it was read now, measured or saved."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterable, Sequence

from . import binding
from .errors import GpuioWarning
from .fields import Json, count, counts, entries, maybe_count, part, text
from .figures import ALL_PATHS, Advice, Coverage, File, Finding, Refusal, Usage, Verdict, Wait

FILES_IN_SUMMARY = 3
ADVICE_IN_SUMMARY = 3


class Report(Usage):
    """A report of gpuio-getstats --json. Keys without an attribute are in document.

    judged says that the document comes from the binding or the tool, and so needs no checking.
    """

    def __init__(self, document: Json, intervals: Sequence[Report] = (), notes: Sequence[str] = (),
                 *, judged: bool = False) -> None:
        self.document = document = document if judged else binding.adopt(document)
        super().__init__(document)
        self.intervals = tuple(intervals)
        self.notes = tuple(notes)
        self.headline: str = document["headline"]
        self.failed_ops = count(document, "failed_ops")
        self.scope: str = document["scope"]
        self.subject = _subject(document)
        self.pid = maybe_count(document, "pid")
        self.time_ns = count(document, "time_ns")
        self.unix_time_ms = count(document, "unix_time_ms")
        self.interval_ns = count(document, "interval_ns") or None
        self.duration_ns = count(document, "elapsed_ns")
        self.setup_time_ns = maybe_count(document, "setup_time_ns")
        self.time_line = text(document, "time_line")
        self.advice = None if document["advice"] is None else tuple(
            map(Advice.parse, document["advice"]))
        self.time_by = {
            by: tuple(Wait.parse(by, each) for each in entries(document, f"time_by_{by}"))
            for by in ("path", "storage", "file", "gpu", "rank", "node")}
        self.coverage = {path: Coverage.parse(each) for path in ("fastpath", "fallback", "bypass")
                         if (each := part(document["coverage"], path))}
        self.diagnosis = tuple(map(Finding.parse, entries(document, "diagnosis")))
        self.refusals = tuple(map(Refusal.parse, entries(document, "refusals")))
        self.has_all_files = document.get("files") is not None
        self.files = tuple(map(File, entries(document, "files")
                               or entries(document, "worst_files")))
        self.gpus: dict[str, Usage] = {gpu["name"]: Usage(gpu) for gpu in entries(document, "gpus")}
        self.storage = text(part(document, "storage"), "path")
        self.size_edges = () if self.storage else counts(document, "size_edges")
        self.latency_edges_ns = () if self.storage else counts(document, "latency_edges_ns")
        self.unwatched_library = text(document, "unwatched_library")
        need, verdict = part(document, "needs_probes"), part(document, "verdict")
        self.needs_probes = (f"{need['detail']} To count the calls from now on, run: "
                             f"{need['command']}" if need else None)
        self.required_verdict = Verdict.parse(verdict) if verdict else None

    def _speed(self, path: str | None, percent: float = 0) -> Json:
        if path not in (None, *ALL_PATHS):
            raise ValueError(f"{path!r} is not a path; use one of {', '.join(ALL_PATHS)}")
        if not 0 <= percent <= 100:
            raise ValueError(f"{percent!r} is not a percentage from 0 to 100")
        return binding.speed(self.document, path, percent)

    def bytes_per_sec(self, path: str | None = None) -> float | None:
        """Of one path or all but bypass, from the first transfer to the last. None if idle.

        An interval and a block do not know those times, and take their whole length.
        """
        rate: float | None = self._speed(path)["bytes_per_sec"]
        return rate

    def latency_ns(self, percent: float, path: str | None = None) -> int | None:
        """A percentile of one path's transfers, or of all but bypass. None without a histogram."""
        return maybe_count(self._speed(path, percent), "latency_ns")

    def verdict(self, percent: float | str | None = None) -> Verdict:
        """As --require-fastpath: is this share of all bytes known to have taken the fastpath?

        Without a percentage, 1% may be bypass and nothing may be fallback. One up to 1 could be
        meant as a fraction, so it must be text such as "0.5%".
        """
        return Verdict.parse(binding.verdict(self.document,
                                             None if percent is None else str(percent)))

    def assert_fastpath(self, percent: float | str | None = None) -> None:
        """Raise AssertionError, with the reasons and the slowest files, if verdict() fails."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if not (verdict := self.verdict(percent)):
            raise AssertionError("\n".join([verdict.detail, *self._explanation()]))
        if self.bypass and self.bypass.bytes > self.bytes:
            warnings.warn(f"the fastpath's share is {self.headline}", GpuioWarning, stacklevel=2)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write JSON Lines for load() and python3 -m gpuio."""
        is_sum = self.intervals and self.interval_ns
        with open(path, "w", encoding="utf-8") as file:
            for report in self.intervals + (() if is_sum else (self,)):
                print(json.dumps(report.document, separators=(",", ":")), file=file)

    def _explanation(self) -> list[str]:
        lines: list[tuple[str | None, ...]] = [(note,) for note in self.notes]
        lines += [(f"The {path}'s coverage is {each.state}: {each.cause}.", each.remedy)
                  for path, each in self.coverage.items() if each.state != "complete"]
        if self.needs_probes:
            lines.append((self.needs_probes,))
        if self.unwatched_library:
            lines.append((f"Mapped but not watched: {self.unwatched_library}",))
        lines += [(f"{binding.size(each.bytes)} fell back: {each.reason}.", each.cause, each.remedy)
                  for each in self.reasons.values()]
        lines += [(f"{each.event} failed with {each.code}", each.path and f"for {each.path}",
                   each.meaning and f"({each.meaning})", each.cause, each.remedy)
                  for each in self.refusals[:FILES_IN_SUMMARY]]
        told = {word for line in lines for word in line}
        lines += [(each.finding, each.remedy) for each in self.diagnosis
                  if each.deciding and each.finding not in told]
        for file in sorted(self.files, key=lambda file: -file.slow_bytes)[:FILES_IN_SUMMARY]:
            lines += [(f"{binding.size(part.bytes)} of {file.path or '(hidden)'} {fate}",)
                      for part, fate in ((file.fallback, "fell back"),
                                         (file.bypass, "did not use the library"))
                      if part and part.bytes]
        hedged = {each.finding: f"Possibly: {each.finding}" for each in self.diagnosis
                  if each.basis == "possible"}
        return ["  " + " ".join(hedged.get(part, part) for part in line if part) for line in lines]

    def __str__(self) -> str:
        advice = [f"{each.title}: {binding.duration(each.time_ns)} ({each.kind})\n"
                  f"  {each.evidence}\n  Try: {each.remedy}"
                  for each in (self.advice or ())[:ADVICE_IN_SUMMARY]]
        return "\n".join(filter(None, [f"Fastpath share: {self.headline}", self.time_line,
                                       *self._explanation(), *advice]))

    def __repr__(self) -> str:
        return f"<gpuio.Report on {self.subject}: {self.headline}>"


def combine(reports: Iterable[Report]) -> Report:
    """One report on a job, from those of its nodes or ranks, as gpuio-getstats --from A B gives."""
    parts = list(reports)
    notes = dict.fromkeys(note for each in parts for note in each.notes)
    return Report(binding.combine([each.document for each in parts]), notes=list(notes),
                  judged=True)


def _subject(json: Json) -> str:
    task = f"{json.get('pid')} ({json.get('comm')})"
    subject = {
        "process": f"process {task}", "thread": f"thread {json.get('tid')} of process {task}",
        "block": f"a block of process {task}", "cgroup": f"cgroup {json.get('cgroup')}",
        "command": " ".join(entries(json, "command", str)),
        "job": f"a job whose slowest node is {json.get('slowest_node')}",
    }.get(json["scope"], "all processes")
    places = text(part(json, "gpu"), "name"), text(part(json, "storage"), "path")
    return " on ".join([subject, *filter(None, places)])
