# SPDX-License-Identifier: GPL-2.0
"""What probes add to the bytes that the kernel sees, on doubles that can be held and failed."""

import signal
import tempfile
from errno import EIO
from pathlib import Path

import pytest
from guest import KIB, MIB, drive, name_gpus, wait_for
from meter import Meter, coverage, losses, whole
from netlink import Family, total
from vendors import (CUFILE_P2PDMA, HIPFILE, HIPFILE_ON_CUFILE, Library, amdgpu, attach, nvidia,
                     setting, wait_until_held)

AIS = "fastpath ais read gpu0"
FALLBACK = "fallback read gpu0"
p2pdma = pytest.mark.p2pdma


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with amdgpu(), nvidia():
        attach(HIPFILE, CUFILE_P2PDMA, HIPFILE_ON_CUFILE)
        yield


class Job:
    """A program with a handle on the near drive and a buffer on gpu0, and its meter."""

    def __init__(self, program):
        self.program = program
        self.handle = program.open(drive("near"))
        self.buffer = program.alloc(0, 8 * MIB)
        self.target = self.handle, self.buffer
        self.meter = Meter(program.pid)

    def read(self, size, buffer=None):
        """The paths that one call gained."""
        assert self.program("read", self.handle, buffer or self.buffer, size) == [size]
        return self.meter.take().paths


@pytest.fixture
def start():
    programs = []

    def start(library=HIPFILE, **env):
        programs.append(Library(library, env=env))
        return Job(programs[-1])

    yield start
    for program in programs:
        program.kill()


@pytest.mark.smoke
@p2pdma
class TestPaths:
    def test_a_fast_call_adds_no_fallback(self, start):
        job = start()
        assert job.read(MIB) == {AIS: (1, 0, MIB)}
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}
        assert {job.meter.coverage(path) for path in ("fastpath", "fallback", "call")} == \
            {"complete"}

    def test_a_failure_that_the_program_sees_is_no_fallback(self, start):
        job = start()
        with setting("amdgpu", fail_errno=EIO):
            assert job.program("read", *job.target, MIB) == [-1, EIO]
        gain = job.meter.take()
        assert (gain.paths, gain.calls) == ({AIS: (0, 1, 0)}, {"call read": (0, 1, 0)})

    def test_while_a_fast_source_is_off_nothing_passes_for_fallback(self, start):
        job = start()
        with setting("gpuio_acct", ais="N"):
            assert job.read(MIB) == {"unclassified read gpu0": (1, 0, MIB)}
        assert job.read(MIB) == {AIS: (1, 0, MIB)}

    def test_pool_threads(self, start):
        job = start(CUFILE_P2PDMA)
        assert job.program("read", *job.target, 8 * MIB) == [8 * MIB]
        gain = job.meter.take()
        assert list(gain.paths) == ["fastpath p2pdma read gpu0"]
        assert gain.bytes_on("fastpath") == 8 * MIB
        assert job.meter.coverage("call") == "complete"

    def test_pool_threads_of_which_one_falls_back(self, start):
        job = start(CUFILE_P2PDMA)
        assert job.program("read", *job.target, 3 * MIB + 1000) == [3 * MIB + 1000]
        gain = job.meter.take()
        assert (gain.bytes_on("fastpath"), gain.paths[FALLBACK]) == (3 * MIB, (1, 0, 1000))


def test_pool_threads_of_overlapping_calls_keep_their_calls_gpus(standin_disk, start):
    """An odd offset sends a call by the fallback."""
    job = start(CUFILE_P2PDMA)
    slow, buffers = job.program.open(standin_disk()), [job.buffer, job.program.alloc(1, 4 * MIB)]
    standin_disk(hang=1)
    for number in range(4):
        job.program("spawn", 1, "read", slow, buffers[number % 2], (2 + number % 2) * MIB,
                    3 * number * MIB + 1)
        wait_for(lambda: job.meter.in_flight(path="call") == number + 1)
    standin_disk(hang=0)
    assert sum(job.program("join")) == 10 * MIB
    assert job.meter.take().paths == {FALLBACK: (4, 0, 4 * MIB),
                                      "fallback read gpu1": (6, 0, 6 * MIB)}


@pytest.mark.smoke
@p2pdma
class TestInterruptedCalls:
    def test_a_thread_that_ends_in_a_call(self, start):
        job = start()
        with setting("amdgpu", hold=1):
            [thread] = job.program("spawn", 1, "read", *job.target, MIB)
            wait_until_held("amdgpu")
            job.program("abandon")
        wait_for(lambda: not Path(f"/proc/{job.program.pid}/task/{thread}").exists())
        wait_for(lambda: not job.meter.in_flight())
        assert job.meter.take(completions=1).paths == {AIS: (1, 0, MIB)}
        assert job.meter.coverage("call") == "partial interrupted"
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}

    def test_a_process_that_is_killed_in_a_call(self, start):
        job = start()
        with Family() as family, setting("amdgpu", hold=1):
            family.do("watch-add", pid=job.program.pid)
            job.read(1000)
            job.program("spawn", 3, "read", *job.target, MIB)
            wait_until_held("amdgpu", 3)
            job.program.kill()
            wait_for(lambda: "end-time" in family.do("watch-get"))
            record = family.do("watch-get")
            assert not total(family.do("system-get")["stats"], "in-flight")
        assert record["exit-code"] == signal.SIGKILL
        assert whole(record).paths == {FALLBACK: (1, 0, 1000), AIS: (0, 3, 0)}
        assert coverage(record, "call") == "partial interrupted"
        assert losses() == job.meter.lost


class TestBatches:
    @p2pdma
    @pytest.mark.parametrize("env", [{}, {"DOUBLE_BATCH_REENTERS": "1"}],
                             ids=["plain", "through-the-public-calls"])
    def test_entries_on_both_paths(self, start, env):
        job = start(**env)
        other = job.program.alloc(1, MIB)
        assert job.program.batch(("read", 1, *job.target, MIB), ("read", 2, *job.target, 1000),
                                 ("write", 3, job.handle, other, 8 * KIB, 2 * MIB),
                                 ("write", 4, job.handle, other, 300, 3 * MIB),
                                 ("read", 5, 0, job.buffer, MIB)
                                 ) == {1: MIB, 2: 1000, 3: 8 * KIB, 4: 300, 5: -5027}
        gain = job.meter.take()
        assert gain.paths == {AIS: (1, 0, MIB), FALLBACK: (1, 0, 1000),
                              "fastpath ais write gpu1": (1, 0, 8 * KIB),
                              "fallback write gpu1": (1, 0, 300)}
        assert gain.calls["batch read"] == (2, 1, MIB + 1000)
        assert gain.calls["batch write"] == (2, 0, 8 * KIB + 300)

    def test_cookies_may_be_null_or_repeat(self, start):
        job = start()
        job.program.batch(*[("read", cookie, *job.target, size)
                            for cookie, size in [(0, 100), (0, 3000), (7, 50001), (7, 1)]])
        gain = job.meter.take()
        assert gain.paths == {FALLBACK: (4, 0, 53102)}
        assert gain.calls == {"batch read": (4, 0, 53102)}

    def test_a_refused_submission_enqueues_nothing(self, start):
        job = start()
        batch = job.program.checked("setup", 1)
        job.program("repeat", 2, "queue", "read", 1, *job.target, 1000)
        assert job.program("submit", batch) != [0]
        assert job.program("cancel", batch) == [0]
        job.program("destroy", batch)
        assert job.meter.take().events == {"batch-setup": (1, 0, 0), "batch-submit": (0, 1, 0),
                                           "batch-cancel": (1, 0, 0), "batch-destroy": (1, 0, 0)}
        assert not job.meter.in_flight()
        assert job.meter.coverage("call") == "complete"

    def test_results_that_are_never_collected(self, start):
        job = start()
        batch = job.program.checked("setup", 4)
        job.program.submit(batch, ("read", 1, *job.target, 1000))
        job.program("destroy", batch)
        assert job.meter.take(completions=1).paths == {FALLBACK: (1, 0, 1000)}
        assert not job.meter.in_flight()
        assert job.meter.coverage("call") == "partial interrupted"


def test_memory_from_hipmemcreate_is_known_by_the_node_that_maps_it(start):
    """The double maps all memory through /dev/kfd, which stands for gpu1's render node here."""
    job = start(DOUBLE_MEM_CREATE="1")
    with Family() as family:
        family.do("gpu-set", gpu=1, node=[Path("/dev/kfd").stat().st_rdev])
    try:
        assert job.read(1000, job.program.alloc(1, MIB)) == {"fallback read gpu1": (1, 0, 1000)}
    finally:
        name_gpus()


class TestStreams:
    @p2pdma
    def test_hipfile_chooses_their_paths_as_for_other_calls(self, start):
        job = start()
        other = job.program.alloc(1, MIB)
        assert job.program("read-async", *job.target, MIB) == [0, MIB]
        assert job.program("write-async", job.handle, other, 1000) == [0, 1000]
        gain = job.meter.take()
        assert gain.events["read-async"][0] == gain.events["write-async"][0] == 1
        assert gain.paths == {AIS: (1, 0, MIB), "fallback write gpu1": (1, 0, 1000)}

    @p2pdma
    def test_p2pdma_is_no_fallback_and_hides_none(self, start):
        job = start(CUFILE_P2PDMA)
        assert job.program("read-async", *job.target, 3 * MIB + 1000) == [0, 3 * MIB + 1000]
        gain = job.meter.take()
        assert (gain.bytes_on("fastpath"), gain.bytes_on("fallback")) == (3 * MIB, 1000)
        assert job.read(2 * MIB + 1000).keys() == {"fastpath p2pdma read gpu0", FALLBACK}

    def test_a_failure(self, standin_disk, start):
        job = start()
        handle = job.program.open(standin_disk(bad_sector=0))
        assert job.program("read-async", handle, job.buffer, 1000) == [0, -EIO]
        assert job.meter.take().paths == {FALLBACK: (0, 1, 0)}


class TestVectors:
    @p2pdma
    @pytest.mark.parametrize("env", [{}, {"DOUBLE_VECTOR_REENTERS": "1"}],
                             ids=["plain", "through-the-public-calls"])
    def test_a_call_counts_once_with_all_its_parts(self, start, env):
        job = start(CUFILE_P2PDMA, **env)
        assert job.program("readv", *job.target, 1001) == [1001]
        assert job.program("writev", *job.target, 300) == [300]
        assert job.program("readv", *job.target, 4 * MIB, 4 * MIB) == [4 * MIB]
        gain = job.meter.take()
        assert gain.calls == {"call read": (2, 0, 4 * MIB + 1001), "call write": (1, 0, 300)}
        paths = gain.paths
        assert paths.pop("fastpath p2pdma read gpu0")[2] == 4 * MIB
        assert paths == {FALLBACK: (2, 0, 1001), "fallback write gpu0": (2, 0, 300)}
        assert job.meter.coverage("call") == "complete"

    def test_parts_on_two_gpus_go_to_neither(self, start):
        job = start(CUFILE_P2PDMA)
        assert job.program("readv", *job.target, 1000, 0, 0, job.program.alloc(1, MIB)) == [1000]
        assert job.meter.take().paths == {"fallback read unknown": (2, 0, 1000)}


@p2pdma
class TestStorageWithoutBios:
    """devtmpfs has no block device, and unlike the guest's NFS it takes a GPU's pages."""

    @pytest.fixture
    def job(self, start):
        with tempfile.NamedTemporaryFile(dir="/dev") as file:
            file.truncate(4 * MIB)
            job = start(CUFILE_P2PDMA)
            job.handle = job.program.open(file.name)
            yield job

    def test_what_the_library_copies_is_fallback(self, job):
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}
        assert job.program("read", job.handle, job.buffer, 3 * MIB, 1) == [3 * MIB]
        assert job.meter.take().paths == {FALLBACK: (3, 0, 3 * MIB)}
        assert job.meter.coverage() == job.meter.coverage("fastpath") == "complete"

    @pytest.mark.parametrize("call", ["read", "read-async"])
    def test_what_it_reads_into_the_gpu_is_fastpath_once(self, job, call):
        assert job.program(call, job.handle, job.buffer, MIB)[-1] == MIB
        gain = job.meter.take()
        assert (gain.paths, gain.bypass) == ({"fastpath p2pdma read gpu0": (1, 0, MIB)}, {})
        assert job.meter.coverage("fastpath") == "complete"
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}


def test_a_call_through_both_libraries_counts_once(start):
    job = start(HIPFILE_ON_CUFILE)
    assert job.program("read", *job.target, 1000) + job.program("write", *job.target, 300) == [
        1000, 300]
    gain = job.meter.take()
    assert gain.paths == {FALLBACK: (1, 0, 1000), "fallback write gpu0": (1, 0, 300)}
    assert gain.calls == {"call read": (1, 0, 1000), "call write": (1, 0, 300)}
    assert total(gain.after["event"], "ops", event="handle-register") == 1
    assert job.meter.coverage("call") == "complete"


def test_bytes_that_the_kernel_never_saw_are_unclassified(start):
    job = start(CUFILE_P2PDMA, DOUBLE_RDMA="1")
    assert job.read(1000) == {"unclassified read gpu0": (1, 0, 1000)}
    assert job.meter.coverage("fastpath") == "partial unobservable"


def test_a_library_cannot_claim_more_than_was_asked(start):
    job = start(DOUBLE_OVERSTATES="1")
    assert job.program("read", *job.target, 1000)[0] > 1000
    assert job.program.batch(("read", 1, *job.target, 300))[1] > 300
    gain = job.meter.take(unreadable=2)
    assert gain.paths == {FALLBACK: (2, 0, 1300)}
    assert gain.calls == {"call read": (1, 0, 1000), "batch read": (1, 0, 300)}


class TestTheGpuOfAFallbackCall:
    @pytest.mark.parametrize("library", [HIPFILE, CUFILE_P2PDMA], ids=["kfd", "uvm"])
    def test_it_is_the_buffers(self, start, library):
        job = start(library)
        other = job.program.alloc(1, 2 * MIB)
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}
        assert job.read(1000, other + MIB) == {"fallback read gpu1": (1, 0, 1000)}
        for kind in "host", "pinned":
            buffer = job.program.alloc(kind, MIB)
            assert job.read(1000, buffer) == {"fallback read unknown": (1, 0, 1000)}

    @pytest.mark.parametrize("library", [HIPFILE, CUFILE_P2PDMA], ids=["kfd", "uvm"])
    def test_an_address_is_forgotten_when_it_is_freed(self, start, library):
        job = start(library)
        first = job.program.alloc(1, 2 * MIB)
        job.program("free", first)
        assert job.program.alloc(0, 2 * MIB) == first
        assert job.read(1000, first) == {FALLBACK: (1, 0, 1000)}

    def test_it_is_the_owner_and_not_a_peer_that_maps_it(self, start):
        job = start(CUFILE_P2PDMA)
        job.program("peer", 1, 0)
        assert job.read(1000) == {FALLBACK: (1, 0, 1000)}
        assert job.read(1000, job.program.alloc(0, MIB)) == {FALLBACK: (1, 0, 1000)}

    def test_it_is_not_the_programs_device_number(self, start):
        assert start(CUFILE_P2PDMA, CUDA_VISIBLE_DEVICES="10").read(1000) == {
            "fallback read gpu1": (1, 0, 1000)}

    def test_a_child_has_counters_of_its_own(self, start):
        job = start()
        buffer = job.program.alloc("host", MIB)
        result, child = job.program("fork", "read", job.handle, buffer, 1000)
        assert whole(Meter(child).last).calls == {"call read": (1, 0, result)}
        assert job.meter.take().paths == {}
