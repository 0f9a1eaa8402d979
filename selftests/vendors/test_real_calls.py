# SPDX-License-Identifier: GPL-2.0
"""What real programs do with NVIDIA's own libcufile and nvidia-fs: threads, streams, wrappers."""

import re
import signal

import pytest
from guest import KIB, MIB, drive, getstats, run, wait_for
from meter import Meter, coverage, losses, name_device, whole
from netlink import Family, total
from setups import configuration, nvfs_reads, volume
from vendors import (CUFILE, CUFILE_NEW, DALI, WHOLE_GPU, Library, attach, gds_stats, nvidia,
                     nvidia_fs, setting, wait_until_held)

pytestmark = pytest.mark.stock

FAST_SIZE = 17 * MIB
SLOW_SIZE = 3 * MIB + 5000
FASTPATH = "fastpath nvfs read gpu0"


@pytest.fixture(scope="module")
def files(shared_module):
    """One file that can take the fastpath, and one whose mount options keep it from it."""
    with (nvidia(), nvidia_fs(), volume(size=FAST_SIZE) as fast,
          volume(drive("near"), options="", size=SLOW_SIZE) as slow):
        attach(DALI, *filter(lambda library: library.exists(), (CUFILE, CUFILE_NEW)))
        yield fast, slow


@pytest.fixture(scope="module", params=[CUFILE, pytest.param(CUFILE_NEW, marks=pytest.mark.conda)],
                ids=["debian", "conda"])
def library(request):
    return request.param


class Job:
    """A program with a handle on each file, and its meter."""

    def __init__(self, program, files):
        self.program = program
        self.fast, self.slow = map(program.open, files)
        self.meter = Meter(program.pid)

    def registered(self, gpu, size):
        buffer = self.program.alloc(gpu, size)
        assert self.program("register", buffer, size) == [0]
        return buffer


@pytest.fixture(scope="class")
def job(files, library):
    with (configuration({"profile.cufile_stats": 3}) as env,
          Library(library, env=env | WHOLE_GPU) as program):
        yield Job(program, files)


def sizes(gain):
    return {name: counts[2] for name, counts in gain.paths.items()}


@pytest.mark.two_cpus
class TestOverlap:
    @pytest.fixture(scope="class")
    def buffers(self, job):
        return [job.registered(0, FAST_SIZE) for _ in range(4)]

    def test_each_gpu_keeps_its_own_path(self, job, library, buffers):
        others = [job.program.alloc(1, MIB) for _ in buffers]
        with nvfs_reads() as slices:
            for buffer, other in zip(buffers, others):
                job.program("spawn", 1, "repeat", 3, "read", job.fast, buffer, 16 * MIB)
                job.program("spawn", 1, "repeat", 12, "read", job.slow, other, MIB)
            assert sum(job.program("join")) == (192 + 48) * MIB
        paths = job.meter.take().paths
        assert paths == {FASTPATH: (slices[0], 0, 192 * MIB),
                         "fallback read gpu1": (48, 0, 48 * MIB)}
        assert job.meter.coverage() == "complete"
        if library == CUFILE_NEW:
            assert gds_stats(job.program.pid) == {name: ops for name, (ops, _, _) in paths.items()}

    def test_calls_that_read_the_same_bytes_in_different_ways(self, job, buffers):
        host = job.program.alloc("host", 16 * MIB)
        job.meter.take()
        for buffer in *buffers[:2], host:
            job.program("spawn", 1, "repeat", 3, "read", job.fast, buffer, 16 * MIB)
        assert job.program("join") == [16 * MIB] * 9
        assert sizes(job.meter.take()) == {FASTPATH: 96 * MIB, "fallback read unknown": 48 * MIB}
        assert job.meter.coverage() == "complete"


class TestStreams:
    @pytest.fixture(scope="class")
    def buffer(self, job):
        return job.registered(0, 4 * MIB)

    @pytest.fixture(autouse=True)
    def nothing_is_missing(self, job, buffer):
        job.meter.take()
        yield
        assert job.meter.coverage() == job.meter.coverage("fastpath") == "complete"

    @pytest.mark.parametrize("size, offset, result", [
        (1000, 0, 1000), (2 * MIB + 1, 7, 2 * MIB + 1), (MIB, 3 * MIB, 5000)])
    def test_a_read_on_the_fallback(self, job, files, buffer, tmp_path, size, offset, result):
        assert job.program("read-async", job.slow, buffer, size, offset) == [0, result]
        gain = job.meter.take()
        assert {name: counts[1:] for name, counts in gain.routes.items()} == {
            f"fallback gpu0 {name_device(files[1])}": (0, result)}
        assert list(gain.reasons) == ["mount-options"]
        assert gain.events["read-async"][0] == 1
        job.program("dump", buffer, result, tmp_path / "copy")
        assert (tmp_path / "copy").read_bytes() == files[1].read_bytes()[offset:offset + result]

    def test_a_read_beyond_the_end(self, job, buffer):
        assert job.program("read-async", job.slow, buffer, MIB, 4 * MIB) == [0, 0]
        assert job.meter.take().paths == {}

    def test_a_write_on_the_fallback(self, job, buffer):
        assert job.program("write-async", job.slow, buffer, 10000, 100) == [0, 10000]
        assert sizes(job.meter.take()) == {"fallback write gpu0": 10000}

    def test_a_read_on_the_fastpath(self, job, buffer):
        with nvfs_reads() as slices:
            assert job.program("read-async", job.fast, buffer, 3 * MIB) == [0, 3 * MIB]
        assert job.meter.take().paths == {FASTPATH: (slices[0], 0, 3 * MIB)}

    def test_a_write_on_both_paths(self, job, buffer):
        assert job.program("write-async", job.fast, buffer, MIB, 100) == [0, MIB]
        # The whole pages in the middle take the fastpath.
        assert sizes(job.meter.take()) == {"fastpath nvfs write gpu0": MIB - 4 * KIB,
                                           "fallback write gpu0": 4 * KIB}

    def test_streams_on_two_gpus_beside_synchronous_calls(self, job, buffer):
        other, third = job.program.alloc(1, 2 * MIB), job.program.alloc(0, MIB)
        job.program("spawn", 1, "repeat", 5, "read-async", job.slow, other, 2 * MIB)
        job.program("spawn", 1, "repeat", 5, "read-async", job.fast, buffer, 2 * MIB)
        job.program("spawn", 1, "repeat", 5, "read", job.slow, third, 64 * KIB)
        assert sum(job.program("join")) == 20 * MIB + 320 * KIB
        assert sizes(job.meter.take()) == {
            FASTPATH: 10 * MIB, "fallback read gpu1": 10 * MIB, "fallback read gpu0": 320 * KIB}

    def test_an_offset_that_is_set_after_the_call(self, job, buffer):
        assert job.program("read-later", job.slow, buffer, 1000, 2 * MIB) == [0, 1000]
        assert job.meter.take().paths == {"fallback read gpu0": (1, 0, 1000)}

    def test_a_refused_call(self, job, buffer):
        assert job.program("read-async", 0, buffer, 1000)[0]
        gain = job.meter.take()
        assert (gain.paths, gain.events["read-async"][:2]) == ({}, (0, 1))

    @pytest.mark.sample("conda")
    def test_the_files_have_the_bytes(self, files, library):
        with Family() as family, Library(library, env=WHOLE_GPU) as own:
            job = Job(own, files)
            family.do("watch-add", pid=own.pid)
            buffer = job.registered(0, 2 * MIB)
            for handle, size in (job.fast, 2 * MIB), (job.slow, MIB + 1), (job.fast, 10000):
                assert own("read-async", handle, buffer, size) == [0, size]
            report = getstats("-p", own.pid, "--files")
            assert getstats("-p", own.pid, "--storage", files[1])["bypass"]["storage"] == []
            own.kill()
            wait_for(lambda: "end-time" in family.do("watch-get"))
            assert coverage(family.do("watch-get"), "fallback") == "complete"
        moved = {file["path"]: [file[path]["read"]["bytes"] for path in ("fastpath", "fallback")]
                 for file in report["files"] if file.get("path")}
        assert moved[str(files[1])] == [0, MIB + 1]
        assert moved[str(files[0])][0] >= 2 * MIB


def test_a_job_that_is_terminated_in_a_read_loses_nothing(files, library):
    with Library(library, env=WHOLE_GPU) as program, Family() as family:
        job = Job(program, files)
        buffer = job.registered(0, MIB)
        family.do("watch-add", pid=program.pid)
        before = losses(), coverage(family.do("system-get"), "call")
        with setting("nvfs_disk", hold=1):
            program.send("read", job.fast, buffer, 64 * KIB)
            wait_until_held("nvfs_disk")
            program.process.terminate()
        assert program.process.wait() == -signal.SIGTERM
        wait_for(lambda: "end-time" in family.do("watch-get"))
        system = family.do("system-get")
        assert (losses(), coverage(system, "call")) == before
        assert not total(system["stats"], "in-flight")
        assert whole(family.do("watch-get")).paths == {FASTPATH: (1, 0, 64 * KIB)}


def test_a_call_through_dali_counts_once(files, library):
    assert re.search(r"jmp +\*|\tbr\t", run("objdump", "--disassemble=cuFileRead", DALI).stdout)
    with Library(DALI, env={"DOUBLE_CUFILE": str(library)}) as program:
        job = Job(program, files)
        buffer = program.alloc(0, MIB)
        assert program("repeat", 3, "read", job.slow, buffer, 1000) == [1000] * 3
        assert program("read", job.fast, buffer, MIB) == [MIB]
        gain = job.meter.take()
        assert gain.paths == {"fallback read gpu0": (3, 0, 3000), FASTPATH: (1, 0, MIB)}
        assert gain.calls == {"call read": (4, 0, MIB + 3000)}
        assert total(gain.after["event"], "ops", event="handle-register") == 2
        assert (job.meter.coverage("call"), job.meter.in_flight()) == ("complete", 0)
