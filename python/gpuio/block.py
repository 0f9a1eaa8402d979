# SPDX-License-Identifier: MIT
"""What a block's counters gained, in the JSON of gpuio-getstats."""

from __future__ import annotations

import os

from .fields import Fields, Json
from .figures import ALL_PATHS, DIRECTIONS, Usage
from .intervals import GAUGES
from .rows import FileName, Reading, Rows, Tally
from .inquiry import Inquiry

IDENTITY = ("schema", "load_id", "pid", "comm", "uid", "library")
EDGES = {"size_hist": "size_edges", "latency_hist": "latency_edges_ns"}


class Block:
    """process is a report of level 2 on the block's process, from before it."""

    def __init__(self, process: Json, first: Reading, last: Reading, inquiry: Inquiry) -> None:
        self._process, self._inquiry, self._start = process, inquiry, first.time_ns
        self._change = last.since(first)
        self._coverage = {path: inquiry.with_remedy(path, each)
                          for path, each in last.coverage.items()}

    def totals(self) -> Json:
        change, span = self._change, self._change.time_ns - self._start
        files = sorted(change.files.items(), key=_badness)
        document = {
            **self._heading(change), "level": 3, "end_time_ns": change.time_ns,
            **self._usage(change, span, histograms=True),
            **{edges: self._process[edges] for edges in EDGES.values()},
            "diagnosis": self._inquiry.diagnosis,
            "refusals": [each for file in files for each in self._refusals(*file)],
            "files": [self._file(name, rows, span) for name, rows in files
                      if not name.rest or rows.where(event="unknown")
                      or rows.where(event="handle-register")],
            "gpus": [self._gpu(gpu, span)
                     for gpu in sorted({key.gpu for key in [*change.stats, *change.bypass]})],
        }
        # A process's need may come from before the block, or another's I/O may have met it.
        due = {"rdma": True, "calls": not change.stats,
               "gpu": bool(change.stats.where(path="fallback", gpu=-1))}
        if need := next((each for each in self._inquiry.needs_probes if due[each["for"]]), None):
            document["needs_probes"] = need
        return document

    def interval(self, change: Reading, start_ns: int) -> Json:
        span = change.time_ns - start_ns
        return {**self._heading(change), "level": 1, "interval_ns": span,
                **self._usage(change, span)}

    def _heading(self, change: Reading) -> Json:
        passed_ms = round((change.time_ns - self._process["time_ns"]) / 1e6)
        events = {event: change.events.where(event=event).total()
                  for event in sorted({key.event for key in change.events} - set(GAUGES))}
        return {**{key: self._process[key] for key in IDENTITY}, "scope": "block",
                "time_ns": change.time_ns, "start_time_ns": self._start,
                "unix_time_ms": self._process["unix_time_ms"] + passed_ms,
                "coverage": self._coverage,
                "events": {event: {"ops": each.ops, "errors": each.errors, "bytes": each.bytes,
                                   "latency_ns": each.latency_ns}
                           for event, each in events.items()}}

    def _counters(self, tally: Tally, span: int, histograms: bool) -> Json:
        counters = {key: value for key, value in tally._asdict().items() if key not in EDGES}
        counters["bytes_per_sec"] = round(tally.bytes * 1e9 / span)
        if histograms:
            for key, edges in EDGES.items():
                counts = getattr(tally, key)
                counters[key] = [*counts, *[0] * (len(self._process[edges]) - len(counts))]
        return counters

    def _usage(self, change: Reading, span: int, histograms: bool = False) -> Json:
        usage: Json = dict.fromkeys([*ALL_PATHS, "reasons"])
        for path in ALL_PATHS:
            stats = change.bypass_stats if path == "bypass" else change.stats
            if self._coverage.get(path, self._coverage["fallback"])["state"] != "none":
                usage[path] = {each: self._counters(stats.where(path=path, direction=each).total(),
                                                    span, histograms) for each in DIRECTIONS}
        if usage["bypass"]:
            reads = change.bypass.where(direction="read")
            usage["bypass"]["read"].update(bytes=reads.where(path="bypass").total().bytes,
                                           cached_bytes=reads.where(path="cache").total().bytes)
        if usage["fallback"]:
            slow = change.routes.where(path="fallback")
            reasons = {key.reason: slow.where(reason=key.reason).total() for key in slow}
            usage["reasons"] = [
                {"reason": name, "ops": each.ops, "bytes": each.bytes,
                 **self._inquiry.on_reason(name)}
                for name, each in sorted(reasons.items(), key=lambda item: -item[1].bytes)]
        figures = Usage(Fields(usage))
        return {"share_percent": figures.share_percent,
                "fastpath_percent": figures.fastpath_percent, **usage}

    def _gpu(self, gpu: int, span: int) -> Json:
        whole = self._change
        part = Reading(stats=whole.stats.where(gpu=gpu), routes=whole.routes.where(gpu=gpu),
                       bypass=whole.bypass.where(gpu=gpu),
                       bypass_stats=whole.bypass_stats.where(gpu=gpu))
        return {"name": f"gpu{gpu}" if gpu >= 0 else "unknown", **self._usage(part, span)}

    def _file(self, name: FileName, rows: Rows, span: int) -> Json:
        device = f"{os.major(name.device)}:{os.minor(name.device)}" if name.device else None
        cached = ((key._replace(path="bypass"), tally)
                  for key, tally in rows.where(path="cache").items())
        part = Reading(stats=rows, routes=rows, bypass=rows,
                       bypass_stats=rows.where(path="bypass").add(cached))
        return {**name._asdict(), "device": device, **self._usage(part, span),
                "errors": rows.where(event="unknown").total().errors,
                "refusals": rows.where(event="handle-register").total().errors}

    def _refusals(self, name: FileName, rows: Rows) -> list[Json]:
        refusals = []
        for key, tally in rows.items():
            if key.event != "unknown" and tally.errors:
                path = name.path if key.event == "handle-register" else None
                refusals.append({"event": key.event, "path": path, "count": tally.errors,
                                 "code": key.error,
                                 **self._inquiry.on_refusal(key.event, key.error, path)})
        return refusals


def _badness(file: tuple[FileName, Rows]) -> tuple[bool, bool, int, int, int, str]:
    name, rows = file
    routes = rows.where(event="unknown").total()
    fast = rows.where(path="fastpath").total().bytes
    return (name.rest, not rows.where(event="handle-register"), fast - routes.bytes,
            -routes.errors, -fast, name.path or "")
