# SPDX-License-Identifier: GPL-2.0
"""Costs that must not grow with what a user can have many of. To pass a bound is a failure."""

import resource
import shutil
import time
from pathlib import Path

import guest
import vendors
from common import reader, row
from guest import KIB, MIB, run
from vendors import Library, Workload

SIZES = 1000, 10_000
# What a hold of the global lock, and a task switch to either side of it, may take.
LONGEST_WAIT = 1_000_000

broken: list[str] = []


def bounded(case: str, ours: float, limit: float, beside: str = "") -> None:
    if not row(case, ours, limit, beside):
        broken.append(case)


def query(*words: object) -> list[int]:
    return [int(word) for word in run("bench-query", *words, timeout=None).stdout.split()]


def timed(*command: object) -> int:
    """By CPU time, since the clock leaps whenever the guest waits for a file."""
    def used() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    start = used()
    run(*command, timeout=None)
    return round((used() - start) * 1e9)


def cost_of(program: Workload, *command: object) -> int:
    return program("timed", *command)[-1]


def with_descriptors(count: int) -> tuple[float, float]:
    """An empty read and a batch of 128, on a buffer that only the open GPU tells about."""
    with Library("later", env={"CUDA_VISIBLE_DEVICES": "0"}) as program:
        program("descriptors", count)
        buffer = program.alloc(0, MIB)
        guest.load_module()
        vendors.attach(vendors.shape("liar"))
        program("dlopen", vendors.shape("liar"))
        times = []
        for _ in range(3):
            for entry in range(128):
                program("queue read", entry, 0, buffer + entry * 4 * KIB, 0)
            times.append(cost_of(program, "submit", 1))
            program("reap", 1, 128)
        reads = [cost_of(program, "read", 0, buffer + page * 4 * KIB, 0) for page in range(9)]
        return min(reads), min(times)


def after_depth(batches: int) -> int:
    """The totals of a process whose one thread has had so many batches of 256 in flight."""
    with Library(vendors.shape("liar")) as program:
        for batch in range(batches):
            program("repeat 256 queue read 0 0 0 0")
            program("submit", batch)
        for batch in range(batches):
            program("destroy", batch)
        return query("process", program.pid)[1]


def hooks() -> None:
    with vendors.nvidia():
        few, many = with_descriptors(0), with_descriptors(10_000)
    for case, ours, base in zip(("empty call", "batch of 128"), many, few):
        bounded(f"{case}, 10,000 descriptors", ours, base * 1.1, f"with few {base:,.0f}")
    shallow = after_depth(1)
    bounded("a process that had 25,600 in flight", after_depth(100), shallow * 1.1,
            f"one that had 256: {shallow:,}")
    guest.unload_module()


def attach_cost(library: Path) -> int:
    cost = timed("gpuio-getstats", "--attach", library)
    timed("gpuio-getstats", "--detach", library)
    return cost


def longest_fork(library: Path) -> int:
    with Workload("bench-query", "fork") as forks:
        attach_cost(library)
        forks.commands.close()
        return forks.receive()[0]


def crowds() -> None:
    """Each process has read once, maps a library, and is idle."""
    library = Path(shutil.copy(vendors.shape("plain"), "/tmp"))
    opted_out = Path("/sys/fs/cgroup/opted-out")
    opted_out.mkdir()
    guest.load_module()
    run("gpuio-getstats", "--opt-out", opted_out)
    # The first run of a tool also reads it from the drive.
    timed("gpuio-exporter", "--once")
    idle = min(attach_cost(library) for _ in range(2))
    started, each, names = 0, [], []
    totals: dict[str, int] = {}
    with reader() as program:
        program("map", library)
        for count in SIZES:
            program("processes", count - started)
            started = count
            time.sleep(10)
            for what, title in ("system", "the system's totals"), ("gpus", "the GPUs' totals"):
                cost = max(query(what))
                # These are single samples, which may hold a timer's interrupt.
                bounded(f"{title}, {count:,} processes", cost, totals.setdefault(what, cost) * 1.25)
            names.append(query("names")[1])
            bounded("  the GPUs' names", names[-1], names[0] * 1.1)
            for scope in "system", "cgroup":
                [wait] = query("wait", scope, Path("/sys/fs/cgroup").stat().st_ino)
                bounded(f"  longest wait for a {scope} query", wait, LONGEST_WAIT)
            row("  a scrape of the exporter", timed("gpuio-exporter", "--once"))
            each.append((attach_cost(library) - idle) / count)
            bounded("  attach, for each process", each[-1], each[0] * 1.25,
                    f"and {idle:,} with none")
            row("  longest fork meanwhile", longest_fork(library))
    guest.unload_module()
