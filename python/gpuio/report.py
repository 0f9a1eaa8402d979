# SPDX-License-Identifier: MIT
"""The I/O of one scope, whether it was read now, measured or saved."""

from __future__ import annotations

import json
import os
import warnings
from collections import Counter
from collections.abc import Sequence

from . import histogram, units
from .errors import FormatError, GpuioWarning
from .fields import Fields, Json
from .figures import ALL_PATHS, Coverage, File, Finding, Refusal, Usage
from .verdict import DEFAULT_PERCENT, Evidence, Verdict

SCHEMA = 1
FILES_IN_SUMMARY = 3
YEAR_10000_MS = 253_402_300_800_000


class Report(Usage):
    """A report of gpuio-getstats --json. Keys without an attribute are in document."""

    def __init__(self, document: Json, intervals: Sequence[Report] = (),
                 notes: Sequence[str] = ()) -> None:
        fields = Fields(document)
        super().__init__(fields)
        self.document = document
        self.intervals = tuple(intervals)
        self.notes = tuple(notes)
        self.scope = fields.text("scope")
        self.subject = _subject(fields)
        self.pid = fields.maybe_count("pid")
        self.time_ns = fields.count("time_ns")
        self.unix_time_ms = fields.count("unix_time_ms")
        if self.unix_time_ms >= YEAR_10000_MS:
            raise FormatError(f"unix_time_ms is {self.unix_time_ms}, where a date is expected")
        self.interval_ns = fields.maybe_count("interval_ns") or None
        self.duration_ns = self.interval_ns or max(
            0, (fields.maybe_count("end_time_ns") or self.time_ns) - fields.count("start_time_ns"))
        self.coverage = _coverage(fields)
        self.diagnosis = tuple(map(Finding.parse, fields.parts("diagnosis")))
        self.refusals = tuple(map(Refusal.parse, fields.parts("refusals")))
        self.has_all_files = fields.has("files")
        self.files = tuple(map(File, fields.parts("files") or fields.parts("worst_files")))
        self.gpus = {gpu.text("name"): Usage(gpu) for gpu in fields.parts("gpus")}
        self.storage = fields.part("storage").text("path") if fields.has("storage") else None
        self.size_edges = () if self.storage else fields.counts("size_edges")
        self.latency_edges_ns = () if self.storage else fields.counts("latency_edges_ns")
        self.unwatched_library = fields.maybe_text("unwatched_library")
        self.needs_probes = _advice(fields)
        self.required_percent = (fields.part("verdict").percent("required_percent")
                                 if fields.has("verdict") else None)
        self._no_fallback = (fields.has("verdict")
                             and fields.part("verdict").json.get("no_fallback") is True)
        self._saved_verdict = Verdict.saved(fields)
        self._check()
        self._evidence = Evidence(self, self.coverage, self._failures(fields, "handle-register"),
                                  self._failures(fields, "driver-open"), _unplaced(fields),
                                  fields.maybe_text("library") or "the library", _left_out(fields))

    def _check(self) -> None:
        buckets = len(self.size_edges), len(self.latency_edges_ns)
        for name, path in self.paths.items():
            state = self.coverage.get(name, self.coverage["fallback"]).state
            if (path is None) != (state == "none"):
                raise FormatError(f"{name} is {'there' if path else 'missing'}, "
                                  f"although its coverage is {state}")
        for name in ALL_PATHS:
            for counters in self.counters(name):
                if (len(counters.size_hist), len(counters.latency_hist)) != buckets:
                    raise FormatError(f"the histograms of {name} do not fit the buckets' edges")

    def _failures(self, fields: Fields, event: str) -> int:
        """A report on one GPU has the refusals, but not their events."""
        counted = fields.members("events").get(event)
        return max(counted.count("errors") if counted else 0,
                   sum(each.count for each in self.refusals if each.event == event))

    def bytes_per_sec(self, path: str | None = None) -> float | None:
        """Of one path or all but bypass, from the first transfer to the last. None if idle.

        An interval and a block do not know those times, and take their whole length.
        """
        busy = [each for each in self.counters(path) if each.bytes]
        span = (max((each.last_time_ns or 0 for each in busy), default=0)
                - min((each.first_time_ns or 0 for each in busy), default=0))
        span = span if span > 0 else self.duration_ns
        return sum(each.bytes for each in busy) * 1e9 / span if busy and span else None

    def latency_ns(self, percent: float, path: str | None = None) -> int | None:
        """A percentile of one path's transfers, or of all but bypass. None without a histogram."""
        busy = [each for each in self.counters(path) if each.ops]
        estimate = histogram.percentile(
            self.latency_edges_ns, histogram.total(each.latency_hist for each in busy), percent)
        slowest = max((each.latency_max_ns or 0 for each in busy), default=0)
        return min(estimate, slowest) if estimate and slowest else estimate

    @property
    def headline(self) -> str:
        """The fastpath's share of all bytes, with the main thing to know beside it."""
        return self._evidence.headline()

    @property
    def share_is_whole(self) -> bool:
        """No bytes are missing or unclassified."""
        return self._evidence.is_whole

    def verdict(self, percent: float | None = None) -> Verdict:
        """As --require-fastpath: is this share of all bytes known to have taken the fastpath?

        Without a percentage, 1% may be bypass and nothing may be fallback.
        """
        asked = (DEFAULT_PERCENT, True) if percent is None else (percent, False)
        saved = self._saved_verdict
        if saved is not None and (saved.required_percent, saved.no_fallback) == asked:
            return saved
        return self._evidence.judge(*asked)

    @property
    def required_verdict(self) -> Verdict | None:
        """On what --require-fastpath asked of this run, if it was given."""
        if self.required_percent is None:
            return None
        return self.verdict(None if self._no_fallback else self.required_percent)

    def assert_fastpath(self, percent: float | None = None) -> None:
        """Raise AssertionError, with the reasons and the slowest files, if verdict() fails."""
        __tracebackhide__ = True  # pytest then points at the caller.
        if percent is not None and 0 < percent < 1:
            warnings.warn(f"{percent:g} means {percent:g}%; for {100 * percent:g}%, pass "
                          f"{100 * percent:g}", GpuioWarning, stacklevel=2)
        if not (verdict := self.verdict(percent)):
            raise AssertionError("\n".join([verdict.detail, *self._explanation()]))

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
        lines += [(f"{units.size(each.bytes)} fell back: {each.reason}.", each.cause, each.remedy)
                  for each in self.reasons.values()]
        lines += [(f"{each.event} failed with {each.code}", each.path and f"for {each.path}",
                   each.meaning and f"({each.meaning})", each.cause, each.remedy)
                  for each in self.refusals[:FILES_IN_SUMMARY]]
        told = {word for line in lines for word in line}
        lines += [(each.finding, each.remedy) for each in self.diagnosis
                  if each.deciding and each.finding not in told]
        for file in sorted(self.files, key=lambda file: -file.slow_bytes)[:FILES_IN_SUMMARY]:
            lines += [(f"{units.size(part.bytes)} of {file.path or '(hidden)'} {fate}",)
                      for part, fate in ((file.fallback, "fell back"),
                                         (file.bypass, "did not use the library"))
                      if part and part.bytes]
        hedged = {each.finding: f"Possibly: {each.finding}" for each in self.diagnosis
                  if each.basis == "possible"}
        return ["  " + " ".join(hedged.get(part, part) for part in line if part) for line in lines]

    def __str__(self) -> str:
        return "\n".join([f"Fastpath share: {self.headline}", *self._explanation()])

    def __repr__(self) -> str:
        return f"<gpuio.Report on {self.subject}: {self.headline}>"


def _coverage(fields: Fields) -> dict[str, Coverage]:
    """Of the paths that hold bytes. Calls only describe those, and need probes."""
    saved = fields.part("coverage")
    coverage = {path: Coverage.parse(saved.part(path)) for path in ("fastpath", "fallback")}
    if saved.has("bypass"):
        coverage["bypass"] = Coverage.parse(saved.part("bypass"))
    elif fields.has("bypass"):
        # Version 0.2.0 kept it with the figures, apart for reads from the page cache.
        bypass = fields.part("bypass")
        whole = all(bypass.has(key) and bypass.part(key).text("state") == "complete"
                    for key in ("coverage", "cache_coverage"))
        coverage["bypass"] = (Coverage("complete", None, None) if whole else
                              Coverage("partial", "cache-uncounted", "Measure the job again."))
    elif "bypass" in fields.json:
        coverage["bypass"] = Coverage("none", "source-off", None)
    return coverage


def _unplaced(fields: Fields) -> dict[str, int]:
    """In a report on one storage, the bytes of each path whose storage is not known."""
    unplaced: Counter[str] = Counter()
    for route in fields.part("storage").parts("unplaced") if fields.has("storage") else []:
        unplaced[route.text("path").replace("cache", "bypass")] += route.count("bytes")
    return unplaced


def _advice(fields: Fields) -> str | None:
    if not fields.has("needs_probes"):
        return None
    need = fields.part("needs_probes")
    return f"{need.text('detail')} To count the calls from now on, run: {need.text('command')}"


def _left_out(fields: Fields) -> str | None:
    if program := fields.maybe_text("ran_elsewhere"):
        return f"{program} ran work elsewhere"
    if fields.has("needs_probes") and fields.part("needs_probes").text("for") == "rdma":
        return "any RDMA is missing, as that needs probes"
    moved = fields.maybe_count("children_bytes")
    return f"its children moved {units.size(moved)}" if moved else None


def _subject(fields: Fields) -> str:
    scope = fields.text("scope")
    task = f"{fields.maybe_count('pid')} ({fields.maybe_text('comm')})"
    subject = {
        "system": "all processes", "gpu": "all processes", "process": f"process {task}",
        "thread": f"thread {fields.maybe_count('tid')} of process {task}",
        "block": f"a block of process {task}", "cgroup": f"cgroup {fields.maybe_text('cgroup')}",
        "command": " ".join(fields.texts("command")),
    }.get(scope, scope)
    places = [fields.part(key).text(name) for key, name in (("gpu", "name"), ("storage", "path"))
              if fields.has(key)]
    return " on ".join([subject, *places])
