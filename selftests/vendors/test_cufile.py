# SPDX-License-Identifier: GPL-2.0
"""The library source on NVIDIA's own libcufile, with and without NVIDIA's own nvidia-fs."""

import re
import subprocess
from errno import EINVAL, EIO
from pathlib import Path

import pytest
from guest import KIB, MIB, mounted, run
from meter import Meter, name_device, whole
from netlink import Family, total
from vendors import (CUFILE, NVFS_DISK, Library, attach, data_file, describe_to_udev, nvidia,
                     nvidia_fs, setting, wait_until_held)

# Under the sanitizers libcufile takes minutes to start, and the doubles reach the same kernel code.
pytestmark = pytest.mark.stock

FILE_SIZE = 64 * MIB + 5000
FALLBACK = "fallback read gpu1"
FASTPATH = "fastpath nvfs read gpu1"


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with nvidia():
        attach(CUFILE)
        yield


@pytest.fixture
def meter(program, target):
    meter = Meter(program.pid)
    yield meter
    assert not meter.in_flight()


class TestCompatibilityMode:
    """Without nvidia-fs, everything is fallback."""

    @pytest.fixture(scope="class")
    def path(self):
        with mounted() as directory:
            describe_to_udev(directory)
            yield data_file(directory, FILE_SIZE)

    @pytest.fixture(scope="class")
    def program(self, path):
        with Library(CUFILE) as program:
            yield program

    @pytest.fixture(scope="class")
    def target(self, program, path):
        return program.open(path), program.alloc(1, 64 * MIB)

    @pytest.mark.parametrize("size, offset, result", [
        (1000, 0, 1000), (4 * KIB, 0, 4 * KIB), (MIB + 1, 7, MIB + 1), (64 * MIB, 0, 64 * MIB),
        (MIB, 64 * MIB, 5000)])
    def test_a_read_counts_what_it_returned(self, program, target, meter, size, offset, result):
        assert program("read", *target, size, offset) == [result]
        gain = meter.take()
        assert {name: counts[1:] for name, counts in gain.paths.items()} == {FALLBACK: (0, result)}
        assert gain.calls == {"call read": (1, 0, result)}
        assert meter.coverage() == meter.coverage("call") == "complete"

    def test_a_read_at_the_end_is_a_call_without_a_transfer(self, program, target, meter):
        assert program("read", *target, MIB, 65 * MIB) == [0]
        gain = meter.take()
        assert (gain.paths, gain.calls) == ({}, {"call read": (1, 0, 0)})

    def test_a_write(self, program, path, target, meter):
        assert program("write", *target, 10000) == [10000]
        gain = meter.take()
        assert gain.paths == {"fallback write gpu1": (1, 0, 10000)}
        assert gain.routes == {f"fallback gpu1 {name_device(path)}": (1, 0, 10000)}

    def test_a_failed_call(self, program, target, meter):
        assert program("read", 0, target[1], MIB) == [-1, EINVAL]
        gain = meter.take()
        assert (gain.paths, gain.calls) == ({}, {"call read": (0, 1, 0)})

    def test_handles_and_buffers(self, program, path, meter):
        handle, buffer = program.open(path), program.alloc(0, MIB)
        assert program("open", "/dev/zero", "buffered")[0]
        assert program("register", buffer, MIB) == [0]
        assert program("register", buffer, MIB) != [0]
        events = meter.take().events
        assert events.pop("buf-registered") == (1, 0, MIB)
        assert {name: counts[:2] for name, counts in events.items()} == {
            "handle-register": (1, 1), "buf-register": (1, 1)}

        program("close", handle)
        assert program("deregister", buffer) == [0]
        assert program("deregister", buffer) != [0]
        events = meter.take().events
        assert events.pop("buf-registered") == (-1, 0, -MIB)
        assert {name: counts[:2] for name, counts in events.items()} == {
            "handle-deregister": (1, 0), "buf-deregister": (1, 1)}

    def test_a_batch(self, program, target, meter):
        handle = target[0]
        assert program.batch(("read", 1, handle, program.alloc(0, MIB), 4 * KIB),
                             ("read", 2, handle, program.alloc(1, MIB), MIB, 64 * MIB),
                             ("write", 3, handle, program.alloc(1, MIB), 8 * KIB)
                             ) == {1: 4 * KIB, 2: 5000, 3: 8 * KIB}
        gain = meter.take()
        assert gain.paths == {"fallback read gpu0": (1, 0, 4 * KIB), FALLBACK: (1, 0, 5000),
                              "fallback write gpu1": (1, 0, 8 * KIB)}
        assert gain.calls == {"batch read": (2, 0, 4 * KIB + 5000), "batch write": (1, 0, 8 * KIB)}
        ops = {name: counts[0] for name, counts in gain.events.items()}
        assert ops.pop("batch-status") >= 1
        assert ops == {"batch-setup": 1, "batch-submit": 1, "batch-enqueue": 3,
                       "batch-fallback": 3, "batch-destroy": 1}
        assert meter.coverage() == meter.coverage("call") == "complete"

    def test_a_linked_program(self, path):
        small = data_file(path.parent, MIB + 5000)
        with subprocess.Popen(["cufile-read", small, str(256 * KIB), "1"], text=True,
                              stdin=subprocess.PIPE, stdout=subprocess.PIPE) as program:
            size, calls = map(int, re.findall(r"\d+", program.stdout.readline()))
            with Family() as family:
                gain = whole(family.do("task-get", pid=program.pid))
        assert size == MIB + 5000
        assert gain.paths == {FALLBACK: (calls, 0, size)}


def nvfs_reads():
    """nvidia-fs's own count."""
    return int(re.search(r"Reads\s*: n=(\d+)", Path("/proc/driver/nvidia-fs/stats").read_text())[1])


class TestOnNvidiaFs:
    @pytest.fixture(scope="class")
    def path(self):
        with nvidia_fs(), setting("nvidia_fs", rw_stats_enabled=1):
            with mounted("ext4", NVFS_DISK) as directory:
                # libcufile wants to see the option, which is the default, spelled out.
                run("umount", directory)
                run("mount", "-o", "data=ordered", NVFS_DISK, directory)
                describe_to_udev(directory)
                yield data_file(directory, 33 * MIB)

    @pytest.fixture(scope="class")
    def program(self, path):
        with Library(CUFILE) as program:
            yield program

    @pytest.fixture(scope="class")
    def target(self, program, path):
        buffer = program.alloc(1, 32 * MIB)
        assert program("register", buffer, 32 * MIB) == [0]
        return program.open(path), buffer

    def test_pool_threads_move_a_large_call(self, program, target, meter):
        before = nvfs_reads()
        assert program("read", *target, 32 * MIB) == [32 * MIB]
        gain, slices = meter.take(), nvfs_reads() - before
        assert slices > 1
        assert gain.paths == {FASTPATH: (slices, 0, 32 * MIB)}
        assert gain.calls == {"call read": (1, 0, 32 * MIB)}
        assert meter.coverage() == meter.coverage("call") == "complete"

    def test_a_bounce_buffer_in_the_gpu_is_still_the_fastpath(self, program, target, meter):
        before = nvfs_reads()
        assert program("read", target[0], program.alloc(1, 3 * MIB), 3 * MIB) == [3 * MIB]
        assert meter.take().paths == {FASTPATH: (nvfs_reads() - before, 0, 3 * MIB)}
        assert program("read", *target, MIB) == [MIB]
        assert meter.take().vias == {"plain": (1, 0, MIB)}
        assert total(meter.last["route"], "bytes", via="bounce-buffer") == 3 * MIB

    def test_a_read_that_is_rounded_out_counts_what_the_drive_moved(self, program, target, meter):
        assert program("read", *target, 1000) == [1000]
        assert meter.take().paths == {FASTPATH: (1, 0, 4 * KIB)}
        assert program("write", *target, 1000) == [1000]
        assert meter.take().paths == {"fallback write gpu1": (1, 0, 1000)}
        assert program("read", target[0], program.alloc("host", MIB), 1000) == [1000]
        assert meter.take().paths == {"fallback read unknown": (1, 0, 1000)}

    def test_an_unaligned_write_takes_both_paths(self, program, target, meter):
        assert program("write", *target, 10000, 100) == [10000]
        gain = meter.take()
        assert gain.paths == {"fastpath nvfs write gpu1": (1, 0, 4 * KIB),
                              "fallback write gpu1": (2, 0, 10000 - 4 * KIB)}
        assert list(gain.reasons) == ["unaligned-offset"]

    def test_a_failure_that_the_program_sees(self, program, target, meter):
        with setting("nvfs_disk", bad_from=0):
            assert program("read", *target, 64 * KIB) == [-1, EIO]
        gain = meter.take()
        assert (gain.paths, gain.calls) == ({FASTPATH: (0, 1, 0)}, {"call read": (0, 1, 0)})

    def test_a_batch_on_the_fastpath(self, program, target, meter):
        assert program.batch(("read", 1, *target, 64 * KIB)) == {1: 64 * KIB}
        batch = program.checked("setup", 1)
        # A failure before the submission returns would be the submission's.
        with setting("nvfs_disk", hold=1, bad_from=0):
            program.submit(batch, ("read", 1, *target, 64 * KIB))
            wait_until_held("nvfs_disk")
        assert program("reap", batch, 1)[::2] == [1, -EIO]
        gain = meter.take()
        assert gain.paths == {FASTPATH: (1, 1, 64 * KIB)}
        assert gain.calls == {"batch read": (1, 1, 64 * KIB)}

    def test_a_batch_on_both_paths(self, program, target, meter):
        assert program.batch(("read", 1, *target, 64 * KIB),
                             ("read", 2, target[0], program.alloc("host", MIB), 8 * KIB)
                             ) == {1: 64 * KIB, 2: 8 * KIB}
        gain = meter.take()
        assert (gain.paths[FASTPATH], gain.bytes_on("fallback")) == ((1, 0, 64 * KIB), 8 * KIB)
        assert list(gain.reasons) == ["host-buffer"]
        assert gain.calls == {"batch read": (2, 0, 72 * KIB)}
        assert gain.events["batch-fallback"][0] == 1
