# SPDX-License-Identifier: MIT
"""Totals of any scope. gpuio-getstats reads them, as it has the diagnosis and the remedies."""

from __future__ import annotations

import json
import os
import subprocess

from .errors import Error, NotFound, NotLoaded, NotPermitted
from .fields import Fields, Json
from .report import Report

TOOL = "gpuio-getstats"
FAILURES: dict[int, type[Exception]] = {2: ValueError, 3: NotLoaded, 4: NotFound, 5: NotPermitted}


def ask(*arguments: str) -> Json:
    try:
        done = subprocess.run([TOOL, "--json", *arguments], stdin=subprocess.DEVNULL,
                              capture_output=True, check=False)
    except FileNotFoundError:
        raise Error(f"{TOOL} is not in PATH; install gpuio-tools") from None
    if done.returncode or not done.stdout:
        message = done.stderr.decode(errors="replace").strip().removeprefix(f"{TOOL}: ")
        raise FAILURES.get(done.returncode, Error)(
            message or f"{TOOL} ended with status {done.returncode}")
    return Fields(json.loads(done.stdout)).json


def _options(**values: object) -> list[str]:
    return [f"--{name}={value}" for name, value in values.items() if value is not None]


def read(*, pid: int | None = None, tid: int | None = None,
         cgroup: str | os.PathLike[str] | None = None, gpu: int | str | None = None) -> Report:
    """The totals of a process, a thread, a cgroup or else the system. gpu narrows any of them."""
    options = _options(pid=pid, tid=tid, cgroup=cgroup and os.fspath(cgroup), gpu=gpu, level=3)
    return Report(ask(*options, *["--files"] * (pid is not None)))


def processes(*, gpu: int | str | None = None) -> list[Report]:
    """The totals of each process that has done GPU I/O and that the caller may see."""
    whole = ask("--all", *_options(gpu=gpu, level=3))
    shared = {key: whole[key] for key in ("schema", "load_id", "level", "time_ns", "unix_time_ms",
                                          "size_edges", "latency_edges_ns")}
    return [Report({**shared, **process}) for process in whole["processes"]]
