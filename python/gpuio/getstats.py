# SPDX-License-Identifier: MIT
"""Runs gpuio-getstats, which collects every live report."""

from __future__ import annotations

import json
import os
import subprocess

from .errors import Error, NotFound, NotLoaded, NotPermitted
from .fields import Json
from .report import Report

TOOL = "gpuio-getstats"
FAILURES: dict[int, type[Exception]] = {2: ValueError, 3: NotLoaded, 4: NotFound, 5: NotPermitted}
# What the processes of a list have in common with it.
SHARED = ("schema", "load_id", "load_time_ns", "level", "time_ns", "unix_time_ms", "utc_offset_s",
          "host", "library", "size_edges", "latency_edges_ns")


def start(stdin: int, *flags: str, **options: object) -> subprocess.Popen[bytes]:
    """Reports and messages share a pipe. In a session of its own, it does not get a Ctrl-C.

    Without a buffer there is no lock that the child of a fork could find held.
    """
    values = [f"--{name}={value}" for name, value in options.items() if value is not None]
    try:
        return subprocess.Popen([TOOL, "--json", "--level=3", *flags, *values], bufsize=0,
                                stdin=stdin, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                                start_new_session=True)
    except FileNotFoundError:
        raise Error(f"{TOOL} is not in PATH; install gpuio-tools") from None


def reports_in(output: bytes, status: int) -> list[Json]:
    """Those that it printed, of which the last is the totals; or else its failure."""
    lines = output.decode(errors="replace").split("\n")
    reports = [] if status else [json.loads(line) for line in lines if line.startswith("{")]
    if reports and not reports[-1].get("interval_ns"):
        return reports
    message = " ".join(line.removeprefix(f"{TOOL}: ") for line in lines if not line.startswith("{"))
    raise FAILURES.get(status, Error)(message.strip() or f"{TOOL} ended with status {status}")


def _ask(*flags: str, **options: object) -> Json:
    with start(subprocess.DEVNULL, *flags, **options) as tool:
        return reports_in(tool.communicate()[0], tool.returncode)[-1]


def read(*, pid: int | None = None, tid: int | None = None,
         cgroup: str | os.PathLike[str] | None = None, gpu: int | str | None = None) -> Report:
    """The totals of a process, a thread, a cgroup or else the system. gpu narrows any of them."""
    return Report(_ask(*["--files"] * (pid is not None), pid=pid, tid=tid, gpu=gpu,
                       cgroup=cgroup and os.fspath(cgroup)))


def processes(*, gpu: int | str | None = None) -> list[Report]:
    """The totals of each process that has done GPU I/O and that the caller may see."""
    whole = _ask("--all", gpu=gpu)
    shared = {key: whole[key] for key in SHARED if key in whole}
    return [Report({**shared, **process}) for process in whole["processes"]]
