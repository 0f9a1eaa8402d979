# SPDX-License-Identifier: GPL-2.0
"""The nvfs source, on NVIDIA's own nvidia-fs.ko, driven by its ioctls."""

from errno import EINVAL, EIO

import pytest
from guest import KIB, MIB, load_module, unload_module, wait_for
from meter import Meter, coverage, name_device, source, status
from netlink import Family, total
from vendors import NVFS_DISK, NvidiaFs, nvidia, nvidia_fs, parameter, setting, wait_until_held

READ = "fastpath nvfs read gpu0"
SIZE = 64 * KIB


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with nvidia():
        yield


class TestTransfers:
    @pytest.fixture(scope="class")
    def program(self):
        with nvidia_fs(), NvidiaFs() as program:
            yield program

    @pytest.fixture
    def target(self, program):
        """The descriptor and the buffer of an I/O."""
        return program.open(), program.buffer(0, SIZE)

    @pytest.fixture
    def meter(self, program, target):
        meter = Meter(program.pid)
        yield meter
        assert not meter.in_flight()

    @pytest.mark.smoke
    @pytest.mark.parametrize("gpu, direction", [(0, "read"), (1, "write")])
    def test_sync(self, program, meter, gpu, direction):
        assert program("io", direction, "sync", program.open(), program.buffer(gpu, MIB),
                       MIB) == [MIB]
        gain = meter.take()
        assert gain.paths == {f"fastpath nvfs {direction} gpu{gpu}": (1, 0, MIB)}
        assert gain.routes == {f"fastpath gpu{gpu} {name_device(NVFS_DISK)}": (1, 0, MIB)}

    def test_sync_through_a_smaller_shadow_buffer_is_one_op(self, program, meter):
        shadow = program.checked("map", program.alloc(0, MIB), MIB, 3, SIZE)
        assert program("io", "read", "sync", program.open(), shadow, MIB) == [MIB]
        assert meter.take().paths == {READ: (1, 0, MIB)}

    def test_sync_short(self, program, target, meter):
        assert program("io", "read", "sync", *target, SIZE, 96 * MIB - 8 * KIB) == [8 * KIB]
        assert meter.take().paths == {READ: (1, 0, 8 * KIB)}

    def test_sync_failure(self, program, target, meter):
        with setting("nvfs_disk", bad_from=0):
            assert program("io", "read", "sync", *target, SIZE) == [-EIO]
        assert meter.take().routes == {f"fastpath gpu0 {name_device(NVFS_DISK)} EIO": (0, 1, 0)}

    def test_sync_failure_keeps_the_bytes_before_it(self, program, target, meter):
        shadow = program.checked("map", program.alloc(0, MIB), MIB, 3, SIZE)
        with setting("nvfs_disk", bad_from=2 * SIZE):
            assert program("io", "read", "sync", target[0], shadow, MIB) == [-EIO]
        assert meter.take().paths == {READ: (0, 1, 2 * SIZE)}

    @pytest.mark.smoke
    @pytest.mark.parametrize("bad_from, result, counts",
                             [(MIB, SIZE, (1, 0, SIZE)), (0, -EIO, (0, 1, 0))])
    def test_async_counts_when_it_completes(self, program, target, meter, bad_from, result, counts):
        with setting("nvfs_disk", hold=1, bad_from=bad_from):
            assert program("io", "read", "async", *target, SIZE) == [0]
            wait_until_held("nvfs_disk")
            assert meter.in_flight(source="nvfs", gpu=0) == 1
            assert meter.take().paths == {}
        assert program("wait", target[1]) == [result]
        assert meter.take().paths == {READ: counts}

    @pytest.mark.parametrize("bad_from, result, counts",
                             [(MIB, SIZE, (1, 0, SIZE)), (0, -EIO, (0, 1, 0))])
    def test_async_that_ends_before_it_returns(self, program, target, meter, bad_from, result,
                                               counts):
        with setting("nvfs_disk", complete_inline=1, bad_from=bad_from):
            program("io", "read", "async", *target, SIZE)
            assert program("wait", target[1]) == [result]
        assert meter.take().paths == {READ: counts}

    @pytest.mark.smoke
    @pytest.mark.kernels("debug", "newest", "6.12", "6.1")
    def test_async_that_ends_in_an_interrupt_during_a_kprobe(self, program, target, meter):
        """The kernel would drop a second kprobe's hit. Elsewhere handlers have interrupts off."""
        before = int(parameter("nvfs_disk", "nested").read_text())
        with setting("nvfs_disk", amid_kprobe=1):
            for _ in range(3):
                with setting("nvfs_disk", hold=1):
                    assert program("io", "read", "async", *target, SIZE) == [0]
                    wait_until_held("nvfs_disk")
                assert program("wait", target[1]) == [SIZE]
        assert int(parameter("nvfs_disk", "nested").read_text()) >= before + 3
        assert meter.take().paths == {READ: (3, 0, 3 * SIZE)}

    def test_async_that_fails_at_once(self, program, target, meter):
        [result] = program("io", "write", "async", *target, SIZE, 1024 * MIB)
        assert result < 0
        assert meter.take().paths == {"fastpath nvfs write gpu0": (0, 1, 0)}

    def test_misaligned(self, program, target, meter):
        assert program("io", "read", "sync", *target, 1000) == [-EINVAL]
        assert meter.take().routes == {f"fastpath gpu0 {name_device(NVFS_DISK)} EINVAL": (0, 1, 0)}

    @pytest.mark.smoke
    def test_batch(self, program, target, meter):
        other = program.buffer(1, SIZE)
        program("queue", "read", "async", *target, SIZE)
        program("queue", "write", "async", target[0], other, 8 * KIB, MIB)
        assert program("submit")[0] >= 0
        assert program("wait", target[1]) + program("wait", other) == [SIZE, 8 * KIB]
        assert meter.take().paths == {READ: (1, 0, SIZE),
                                      "fastpath nvfs write gpu1": (1, 0, 8 * KIB)}

    @pytest.mark.parametrize("mode", ["sync", "async"])
    def test_a_bad_entry_fails_its_whole_batch(self, program, target, meter, mode):
        program("queue", "read", mode, *target, SIZE)
        program("queue", "read", mode, target[0], program.buffer(1, SIZE), 1000)
        assert program("submit") == [-EINVAL]
        assert meter.take().paths == {READ: (0, 1, 0), "fastpath nvfs read gpu1": (0, 1, 0)}

    def test_registrations(self, program, meter):
        shadow = program.buffer(1, MIB)
        gain = meter.take()
        assert gain.events["nvfs-map"][:2] == (1, 0)
        assert gain.events["nvfs-mapped"] == (1, 0, MIB)
        with Family() as family:
            def registered():
                rows = family.do("gpu-get", gpu=1, want=["details"])["event"]
                return total(rows, "bytes", event="nvfs-mapped")

            before = registered()
            program("unmap", shadow)
            assert registered() == before - MIB
        gain = meter.take()
        assert gain.events["nvfs-unmap"][:2] == (1, 0)
        assert gain.events["nvfs-mapped"] == (-1, 0, -MIB)

    @pytest.mark.kernels("newest", "6.12", "6.1", "5.10", "kcsan", "arm64", "arm64-64k")
    def test_a_failed_registration_is_not_undone(self, program, meter):
        """nvidia-fs leaks the shadow buffer of a failed MAP, which kmemleak would report."""
        error, shadow = program("map", program.alloc("host", MIB), MIB, 3)
        assert error < 0
        program("unmap", shadow)
        assert meter.take().events == {"nvfs-map": (0, 1, 0)}

    def test_a_buffer_that_names_no_gpu_goes_to_the_unknown_row(self, program, target, meter):
        shadow = program.checked("map", program.alloc(0, SIZE), SIZE, 0x77)
        assert program("io", "read", "sync", target[0], shadow, SIZE) == [SIZE]
        assert meter.take().paths == {"fastpath nvfs read unknown": (1, 0, SIZE)}

    @pytest.mark.stock
    @pytest.mark.slow
    def test_512_calls_asleep(self, program, target, meter):
        memory = program.alloc(0, 512 * SIZE)
        shadows = [program.checked("map", memory + i * SIZE, 4 * KIB, 3) for i in range(512)]
        with setting("nvfs_disk", hold=1):
            for shadow in shadows:
                program("spawn", 1, "io", "read", "sync", target[0], shadow, 4 * KIB)
            wait_until_held("nvfs_disk", 512)
            assert meter.in_flight() == 512
        assert program("join") == [4 * KIB] * 512
        assert meter.take().paths == {READ: (512, 0, 512 * 4 * KIB)}

    def test_exit_gives_registered_bytes_back(self, program):
        with Family() as family:
            def registered():
                rows = family.do("system-get", want=["details"])["event"]
                return total(rows, "bytes", event="nvfs-mapped")

            before = registered()
            with NvidiaFs() as other:
                other.buffer(1, MIB)
                assert registered() == before + MIB
            wait_for(lambda: registered() == before)


def read_once(program, shadow):
    meter = Meter(program.pid)
    assert program("io", "read", "sync", program.open(), shadow, SIZE) == [SIZE]
    return meter.take().paths


@pytest.mark.stock
def test_the_source_follows_a_driver_that_comes_and_goes():
    for _ in range(2):
        assert source("nvfs")["state"] == "idle"
        with nvidia_fs(), NvidiaFs() as program:
            assert source("nvfs")["state"] == "active"
            assert read_once(program, program.buffer(0, SIZE)) == {READ: (1, 0, SIZE)}


@pytest.mark.stock
def test_a_driver_without_a_probed_function_is_reported():
    with nvidia_fs(without="nvfs_io_start_op"):
        assert source("nvfs")["state"] == "failed"
        assert "nvfs_io_start_op" in source("nvfs")["detail"]
        assert coverage(status(), "fastpath").endswith("source-failed")
    assert source("nvfs")["state"] == "idle"


@pytest.mark.stock
def test_a_driver_and_a_buffer_that_were_there_first():
    unload_module()
    with nvidia_fs(), NvidiaFs() as program:
        early = program.buffer(0, SIZE)
        load_module()
        assert read_once(program, early) == {"fastpath nvfs read unknown": (1, 0, SIZE)}
        assert read_once(program, program.buffer(0, SIZE)) == {READ: (1, 0, SIZE)}
        meter = Meter(program.pid)
        program("unmap", early)
        assert "nvfs-mapped" not in meter.take().events
        assert meter.coverage("fastpath") == "partial late-start"
