# SPDX-License-Identifier: GPL-2.0
"""The Python package on real I/O. The library is the double of hipFile."""

import os
import random
import shutil
import threading
from collections import Counter
from pathlib import Path

import gpuio
import pytest
from client import NEAR, TOOL, amd_server, read
from direct_io import Worker
from guest import GPU1, KIB, MIB, fio, getstats, load_module, mounted, run, wait_for
from vendors import HIPFILE, Library, attach, data_file

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


@pytest.fixture(scope="module")
def shards():
    with mounted(device="/dev/drive/md0") as directory:
        first = data_file(directory, MIB)
        paths = [shutil.copy(first, str(directory / f"shard{n}")) for n in range(4)]
        os.sync()
        yield paths


def moved(usage):
    return usage.fastpath.bytes, usage.fallback.bytes


def test_a_block_has_the_bytes_reasons_and_files_of_its_own_time(shards):
    chance, fast, slow = random.Random(14), Counter(), Counter()
    with Library(HIPFILE) as program:
        read(program, 999, path=shards[0])
        read(program, 4 * KIB, path=shards[3])
        with gpuio.measure() as io:
            for _ in range(20):
                path, size = chance.choice(shards[:3]), chance.choice([4 * KIB, 64 * KIB, 7777])
                read(program, size, path=path)
                (slow if size % KIB else fast)[path] += size
        read(program, 1000, path=shards[0])
    assert moved(io) == moved(io.gpus["gpu0"]) == (fast.total(), slow.total())
    assert {name: each.bytes for name, each in io.reasons.items()} == \
        {"unaligned-size": slow.total()}
    assert {file.path: moved(file) for file in io.files} == \
        {path: (fast[path], slow[path]) for path in shards[:3]}
    assert [file.fallback.bytes for file in io.files] == sorted(slow.values(), reverse=True)
    assert sum(io.fallback.read.size_hist) == io.fallback.read.ops == slow.total() // 7777
    assert io.share_is_exact
    io.assert_fastpath(100 * fast.total() // (fast + slow).total())
    with pytest.raises(AssertionError, match=f"(?s)99% is required.*4 KiB.*{io.files[0].path}"):
        io.assert_fastpath()


def test_blocks_nest_survive_an_exception_and_leave_nothing_open():
    with Worker(NEAR) as worker:
        before = os.listdir("/proc/self/fd"), threading.active_count()
        with gpuio.measure(interval=0.05) as outer:
            first = worker("read", 8 * KIB)
            with pytest.raises(KeyError), gpuio.measure() as inner:
                second = worker("write", 64 * KIB)
                raise KeyError
            with pytest.raises(gpuio.Error, match="after its with block"):
                outer.assert_fastpath()
        assert (os.listdir("/proc/self/fd"), threading.active_count()) == before
    assert (inner.fastpath.read.bytes, inner.fastpath.write.bytes) == (0, second)
    assert (outer.fastpath.read.bytes, outer.fastpath.write.bytes) == (first, second)
    outer.assert_fastpath()


def test_children_that_have_ended_count_as_fio_says_and_the_run_can_be_saved(tmp_path):
    job = {"filename": NEAR, "rw": "randread", "bs": "16k", "size": "2m", "memory": GPU1}
    with gpuio.measure(children=False) as alone, gpuio.measure(interval=0.05) as io:
        reports = [each["read"] for each in fio(job, job)]
    io.save(tmp_path / "run")
    for each in io, gpuio.load(tmp_path / "run"):
        assert each.fastpath.read.ops == sum(report["total_ios"] for report in reports)
        assert each.gpus["gpu1"].bytes == sum(report["io_bytes"] for report in reports)
        assert len(each.intervals) > 1 and sum(part.bytes for part in each.intervals) == each.bytes
    assert alone.verdict().result == "no-io"


def test_a_refused_file_is_told_of_in_its_block_alone():
    with Library(HIPFILE) as program:
        with gpuio.measure(pid=program.pid) as io:
            read(program, 4 * KIB)
            code, _ = program("open", "/absent")
        with gpuio.measure(pid=program.pid) as later:
            read(program, 4 * KIB)
    assert code and [(each.code, each.count) for each in io.refusals] == [(code, 1)]
    assert (io.headline, later.headline) == ("100% of 4.00 KiB; the library refused a file",
                                             "100% of 4.00 KiB")


def test_a_worker_without_a_gpu_counts_from_the_start_of_the_block(shards):
    with Library(HIPFILE) as program, Worker(shards[0], None) as worker:
        worker("read", 8 * KIB)
        with gpuio.measure(interval=0.05) as io:
            read(program, 4 * KIB)
            size = worker("read", MIB)
    assert 0 < io.io_time_ns == sum(each.io_time_ns for each in io.intervals) < io.duration_ns
    assert shards[0] in [each.name for each in io.time_by["file"]] and io.advice is not None
    assert io.bypass.bytes == sum(each.bypass.bytes for each in io.intervals) == size
    with pytest.raises(AssertionError, match=f"(?s)0.4% of 1.00 MiB.*{shards[0]} did not use"):
        io.assert_fastpath()


def test_each_scope_can_be_read():
    group = Path("/sys/fs/cgroup/python")
    group.mkdir()
    system = gpuio.read()
    with Library(HIPFILE) as program:
        (group / "cgroup.procs").write_text(str(program.pid))
        read(program, 8 * KIB)
        read(program, 1000, gpu=1)
        [listed] = [each for each in gpuio.processes() if each.pid == program.pid]
        for report in (listed, gpuio.read(pid=program.pid), gpuio.read(tid=program.pid),
                       gpuio.read(cgroup=group)):
            assert moved(report) == (8 * KIB, 1000)
        assert moved(gpuio.read(pid=program.pid, gpu=1)) == (0, 1000)
    group.rmdir()
    assert gpuio.read().bytes - system.bytes == 8 * KIB + 1000
    with pytest.raises(gpuio.NotFound, match=f"no process {program.pid}"):
        gpuio.read(pid=program.pid)
    with pytest.raises(ValueError, match="'fast' is not a GPU"):
        gpuio.read(gpu="fast")


def test_rates_and_percentiles_are_those_in_the_tools_json(shards):
    with Library(HIPFILE) as program:
        read(program, 12 * KIB, times=5)
        read(program, 4095, times=5)
        program("pread", program.alloc(0, MIB), 20 * KIB, shards[0])
        said = getstats("-l", 2, "-p", program.pid)
    report = gpuio.Report(said)
    for path in "fastpath", "fallback", "bypass":
        reads = said[path]["read"]
        assert report.bytes_per_sec(path) == pytest.approx(reads["bytes_per_sec"], abs=1)
        for percent in 50, 99:
            assert report.latency_ns(percent, path) == \
                pytest.approx(reads[f"latency_p{percent}_ns"], abs=1)


def test_a_log_of_the_tool_opens_with_its_totals_and_without(tmp_path):
    log = tmp_path / "log"
    launch = [TOOL, "--json", "--files", "-l", 3, "--interval", 0.05, "-o", log, "--"]
    with Library(HIPFILE, prefix=launch) as program:
        read(program, 8 * KIB, times=3)
        wait_for(lambda: log.read_text().count("\n") > 1)
        read(program, 1000)
        assert program.finish() == 0
    whole = gpuio.load(log)
    log.write_bytes(log.read_bytes()[:-100])
    with pytest.warns(gpuio.GpuioWarning, match="cut off|without its totals"):
        summed = gpuio.load(log)
    assert moved(whole) == moved(summed) == moved(summed.gpus["gpu0"]) == (24 * KIB, 1000)
    assert summed.fastpath.read.latency_hist == whole.fastpath.read.latency_hist


def test_what_is_not_measured_is_none_and_never_passes():
    try:
        load_module("file_io=N")
        with Worker(NEAR) as worker, gpuio.measure() as io:
            size = worker("read", MIB)
        assert (io.fastpath.bytes, io.fallback, io.fastpath_percent) == (size, None, None)
        assert gpuio.read().fallback is getstats()["fallback"] is None
        with pytest.raises(AssertionError, match="(?s)cannot be known.*source-off"):
            io.assert_fastpath(0)
        with pytest.raises(gpuio.NotLoaded), gpuio.measure():
            run("rmmod", "gpuio_acct")
        with pytest.raises(gpuio.NotLoaded, match="modprobe"), gpuio.measure():
            pass
    finally:
        load_module()
        attach(HIPFILE)
