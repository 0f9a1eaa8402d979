# SPDX-License-Identifier: GPL-2.0
"""Common jobs on NVIDIA's own libcufile and nvidia-fs. Their bytes do not depend on probes.

The library makes a context on each GPU that it sees, but the programs have memory only on gpu0.
"""

import os
import shutil
from pathlib import Path

import nfs
import pytest
from guest import KIB, MIB, NOBODY, SEES_URING, drive
from meter import Meter, files, name_device, whole
from setups import configuration, volume
from vendors import CUFILE, CUFILE_NEW, WHOLE_GPU, Library, attach, gds_stats, nvidia, nvidia_fs

pytestmark = pytest.mark.stock

FASTPATH, FALLBACK, BYPASS = "fastpath nvfs read gpu0", "fallback read gpu0", "read gpu0"
DEPTHS = 512


@pytest.fixture(scope="module")
def paths(shared_module):
    """One file that can take the fastpath, and one whose mount options keep it from it."""
    with (nvidia(), nvidia_fs(), volume(size=32 * MIB) as fast,
          volume(drive("near"), options="", size=30 * MIB) as slow):
        slow.chmod(0o666)
        yield fast, slow


class Job:
    def __init__(self, program, paths):
        self.program, self.meter = program, Meter(program.pid)
        self.fast, self.slow = map(program.open, paths)
        self.fd = program.fd(paths[1])
        self.buffer = program.alloc(0, 32 * MIB)
        assert program("register", self.buffer, 32 * MIB) == [0]


def sizes(gain):
    return {name: counts[2] for name, counts in (gain.paths | gain.bypass).items()}


class TestJobs:
    @pytest.fixture(scope="class", ids=["debian", "conda", "conda-probed"], params=[
        (CUFILE, False), pytest.param((CUFILE_NEW, False), marks=pytest.mark.conda),
        pytest.param((CUFILE_NEW, True), marks=pytest.mark.conda)])
    def started(self, request, paths):
        library, probed = request.param
        if probed:
            attach(library)
        with (configuration({"profile.cufile_stats": 3}) as env,
              Library(library, env=env | WHOLE_GPU) as program):
            job = Job(program, paths)
            job.library = library
            assert sum(sizes(whole(job.meter.record())).values()) < 16 * KIB
            yield job

    @pytest.fixture
    def job(self, started):
        started.meter.take()
        yield started
        assert {started.meter.coverage(path) for path in ("fastpath", "fallback", "bypass")} == \
            {"complete"}

    @pytest.mark.parametrize("size, form", [(MIB, "pread"), (32 * MIB, "plain")])
    def test_a_read_by_cufile_and_one_from_a_warm_cache(self, job, paths, size, form):
        paths[1].read_bytes()
        assert job.program("read", job.fast, job.buffer, size) == [size]
        assert job.program("host", form, "read", job.fd, 30 * MIB, 0) == [30 * MIB]
        gain = job.meter.take()
        assert (sizes(gain), gain.cached) == ({FASTPATH: size, BYPASS: 30 * MIB}, 30 * MIB)

    def test_the_files_say_which_skipped_cufile(self, job, paths):
        assert job.program("read", job.fast, job.buffer, MIB) == [MIB]
        assert job.program("host pread read", job.fd, KIB, 0) == [KIB]
        job.meter.take()
        known, own = files(job.program.pid), whole(job.meter.last)
        assert known[str(paths[0])].bypass == {}
        assert known[str(paths[0])].paths == {FASTPATH: own.paths[FASTPATH]}
        assert known[str(paths[1])].bypass[BYPASS] == \
            own.bypass_routes[f"read {name_device(paths[1])}"]

    def test_ops_are_those_of_gds_stats(self, job):
        """It counts a fallback above 1 MiB once, however many reads that takes. 1.9.1 has none."""
        before = gds_stats(job.program.pid) if job.library == CUFILE_NEW else None
        buffer = job.program.alloc(0, MIB)
        for size in MIB, 64 * KIB, 1000:
            assert job.program("read", job.slow, buffer, size) == [size]
        for size in 4 * KIB, 3 * MIB, 30 * MIB:
            assert job.program("read", job.fast, job.buffer, size) == [size]
        assert job.program("write", job.fast, job.buffer, 10000, 100) == [10000]
        gain = job.meter.take()
        assert sizes(gain) == {FASTPATH: 33 * MIB + 4 * KIB, FALLBACK: MIB + 64 * KIB + 1000,
                               "fastpath nvfs write gpu0": 4 * KIB,
                               "fallback write gpu0": 10000 - 4 * KIB}
        if before is not None:
            assert gds_stats(job.program.pid) - before == \
                {name: counts[0] for name, counts in gain.paths.items()}

    def test_many_small_calls_and_then_stream_ordered_ones(self, job):
        assert job.program("repeat 1100 read", job.slow, job.buffer, 1000) == [1000] * 1100
        assert job.program("repeat 2 read-async", job.slow, job.buffer, MIB) == [0, MIB] * 2
        assert sizes(job.meter.take()) == {FALLBACK: 1100 * 1000 + 2 * MIB}

    def test_the_programs_read_right_after_the_librarys_at_any_depth(self, job):
        assert job.program("depths", DEPTHS, job.fd, job.slow, job.buffer, 100) == \
            [DEPTHS * 100] * 2
        gain, counts = job.meter.take(), (DEPTHS, 0, DEPTHS * 100)
        assert (gain.paths, gain.bypass) == ({FALLBACK: counts}, {BYPASS: counts})

    def test_a_batch(self, job):
        assert job.program.batch(("read", 1, job.slow, job.program.alloc(0, MIB), MIB)) == {1: MIB}
        assert sizes(job.meter.take()) == {FALLBACK: MIB}

    def test_large_calls_that_the_librarys_threads_serve(self, job):
        buffer = job.program.alloc(0, 30 * MIB)
        assert job.program("register", buffer, 30 * MIB) == [0]
        assert job.program("read", job.slow, buffer, 30 * MIB) == [30 * MIB]
        assert job.program("write", job.slow, buffer, 17 * MIB) == [17 * MIB]
        assert sizes(job.meter.take()) == {FALLBACK: 30 * MIB, "fallback write gpu0": 17 * MIB}


@pytest.mark.conda
@pytest.mark.smoke
def test_a_batch_by_io_uring_is_fallback_or_a_gap_in_it(paths):
    with (configuration({"properties.prefer_iouring": True}) as env,
          Library(CUFILE_NEW, env=env | WHOLE_GPU) as program):
        job = Job(program, paths)
        batch = program.checked("setup", 1)
        descriptors = Path(f"/proc/{program.pid}/fd").iterdir()
        assert "anon_inode:[io_uring]" in map(os.readlink, descriptors)
        job.meter.take()
        program.submit(batch, ("read", 1, job.slow, program.alloc(0, MIB), MIB))
        assert program("reap", batch, 1)[2] == MIB
        assert (sizes(job.meter.take()), job.meter.coverage("fallback")) == \
            (({FALLBACK: MIB}, "complete") if SEES_URING else ({}, "partial unobservable"))
        assert job.meter.coverage("bypass") == "complete"


def test_a_users_own_copy_on_nfs_falls_back_on_a_file_there(paths):
    """As pip leaves it in a home directory. Nobody attaches it."""
    with nfs.mounted(paths[1].parent) as home, configuration() as env:
        directory = home / "venv/lib/python3.13/site-packages/nvidia/cufile/lib"
        directory.mkdir(parents=True)
        library, data = shutil.copy(CUFILE, directory), home / paths[1].name
        with Library(library, user=NOBODY, env=env) as program:
            target, meter = (program.open(data), program.alloc(0, MIB)), Meter(program.pid)
            assert program("read", *target, MIB) == [MIB]
            assert program("write", *target, 1000) == [1000]
            gain = meter.take()
            assert (gain.routes, gain.bypass) == (
                {f"fallback gpu0 {name_device(data)}": (2, 0, MIB + 1000)}, {})
            assert meter.coverage() == "complete"
