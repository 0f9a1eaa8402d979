# SPDX-License-Identifier: GPL-2.0
"""Times and advice in the Python package, its page and its trace."""

import json

import gpuio
import pytest
from documents import SECOND, log
from guest import MIB
from saved_runs import AFTER, Page, command, write
from timed_documents import GIB, job, spent, way

SERIAL = way("bypass", depth=1)


def test_a_report_has_its_time_and_advice():
    io = gpuio.Report(job(SERIAL))
    assert (io.io_time_ns, io.duration_ns, io.io_time_percent) == (8 * SECOND, 10 * SECOND, 80)
    assert (io.io_bytes_per_sec, io.mean_in_flight) == (512 * MIB, 1)
    assert [(each.name, each.bytes) for each in io.time_by["path"]] == [("bypass read", 4 * GIB)]
    assert (io.advice[0].kind, io.advice[0].time_ns) == ("one-at-a-time", 8 * SECOND)
    assert str(io).split("\n")[1] == \
        "Waited for I/O 8.00 s of 10.0 s, at 512 MiB/s, one read at a time"
    assert io.advice[0].remedy in str(io)
    assert gpuio.Report(job()).advice == ()
    assert gpuio.load(AFTER).advice is gpuio.load(AFTER).io_time_ns is None


def test_the_page_tells_a_cold_run_in_bypass_from_a_warm_one(tmp_path):
    def run(name, seconds, **more):
        document = job(way("bypass", seconds, depth=1, **more))
        file = {key: document[key] for key in ("fastpath", "fallback", "bypass", "io_time_ns")}
        return write(tmp_path / name, document | {"files": [file | {"path": f"/{name}"}]})

    shown = Page(command("report", run("cold", 8), run("warm", 2, size=0, cached=4 * GIB)).stdout)
    assert shown.row("Change", 5) == ["+0.0 points", "× 1", "× 4", "× 0.25", "× 1"]
    assert shown.row("/warm", 6) == ["0%", "0 B", "0 B", "4.00 GiB", "2.00 s", "bypass"]
    assert gpuio.load(tmp_path / "cold").advice[0].evidence in shown.texts
    assert [each["title"] for _, each in shown.tags if each.get("class") == "bypass"] == \
        ["bypass: 4.00 GiB"] * 2


def test_ranks_are_combined_and_each_has_a_row(tmp_path):
    files = [write(tmp_path / str(rank), job(way(seconds=seconds), host=host, rank=rank, pid=rank))
             for rank, (host, seconds) in enumerate([("a", 2), ("a", 4), ("b", 8)])]
    io = gpuio.combine(map(gpuio.load, files))
    io.save(tmp_path / "sum")
    for each in io, gpuio.load(tmp_path / "sum"):
        assert (each.bytes, each.time_by["node"][0].name) == (12 * GIB, "b")
    shown = Page(command("report", "--combine", *files).stdout)
    assert shown.row("b: rank 2 (python3)", 4) == ["8.00 s", "4.00 GiB", "512 MiB/s", "8.0"]
    assert shown.row("a: rank 0 (python3)", 1) == ["2.00 s"]
    for parts in [], [gpuio.load(files[0])] * 2:
        with pytest.raises(gpuio.FormatError):
            gpuio.combine(parts)


def test_the_processes_of_one_launch_have_rows_too(tmp_path):
    ranks = [spent(8 - number, pid=100 + number, comm="{pid}") for number in range(3)]
    shown = Page(command("report", write(tmp_path / "run", job(time_by_rank=ranks))).stdout)
    assert shown.row("process 102 ({pid})", 1) == ["6.00 s"]


def test_the_trace_and_the_page_have_the_wait_over_time(tmp_path):
    steps = [job(way("bypass", seconds, depth=1)) for seconds in (1, 0.25, 0.5)]
    path = write(tmp_path / "log", *log(*steps))
    events = json.loads(command("trace", path).stdout)["traceEvents"]
    assert [each["args"]["%"] for each in events if each["name"] == "waiting for I/O"] == \
        [100, 25, 50, 0]
    [summary] = [each for each in events if each["ph"] == "X"]
    assert summary["name"].startswith("Waited for I/O 1.75 s of 3.00 s")
    assert summary["dur"] == 3_000_000 and "one-at-a-time" in summary["args"]
    assert [each["alt"] for name, each in Page(command("report", path).stdout).tags
            if name == "img"] == ["Chart: Throughput by path", "Chart: Waiting for I/O"]
