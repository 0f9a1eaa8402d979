# SPDX-License-Identifier: GPL-2.0
"""The ais source, on doubles of amdgpu and hipFile that do real peer-to-peer DMA."""

import fcntl
import os
import struct
from errno import EINVAL, EIO, ENOSPC

import pytest
from guest import KIB, MIB, drive, load_module, unload_module
from meter import Meter, coverage, name_device, source, status
from vendors import HIPFILE, Library, amdgpu, attach, setting, wait_until_held

pytestmark = [pytest.mark.p2pdma, pytest.mark.usefixtures("shared_module")]

READ = "fastpath ais read gpu0"
AIS_IOCTL = 0xC0284B87


def read_once(program):
    meter = Meter(program.pid)
    assert program("read", program.open(drive("near")), program.alloc(0, MIB), MIB) == [MIB]
    return meter.take().paths


@pytest.mark.smoke
class TestSignatures:
    """No library is attached: the fastpath's counters do not need one."""

    @pytest.fixture(scope="class", params=["current", "early"])
    def program(self, request):
        with amdgpu(request.param), Library(HIPFILE) as program:
            yield program

    @pytest.fixture(scope="class")
    def target(self, program):
        return program.open(drive("near")), program.alloc(0, 4 * MIB)

    @pytest.fixture
    def meter(self, program):
        return Meter(program.pid)

    def test_each_byte_counts_once_though_bios_carry_it(self, program, target, meter):
        assert program("read", *target, 4 * MIB) == [4 * MIB]
        assert program("write", target[0], program.alloc(1, MIB), 8 * KIB) == [8 * KIB]
        gain, near = meter.take(), name_device(drive("near"))
        assert gain.paths == {READ: (1, 0, 4 * MIB), "fastpath ais write gpu1": (1, 0, 8 * KIB)}
        assert gain.routes == {f"fastpath gpu0 {near}": (1, 0, 4 * MIB),
                               f"fastpath gpu1 {near}": (1, 0, 8 * KIB)}
        assert (meter.coverage(), meter.coverage("call").split()[0]) == ("complete", "none")

    def test_a_short_read(self, program, target, meter):
        assert program("read", *target, MIB, 512 * MIB - 8 * KIB) == [8 * KIB]
        assert meter.take().paths == {READ: (1, 0, 8 * KIB)}

    def test_a_failure_keeps_its_errno_and_the_bytes_before_it(self, program, target, meter):
        with setting("amdgpu", fail_errno=EIO, fail_after=64 * KIB):
            assert program("read", *target, MIB) == [-1, EIO]
        with setting("amdgpu", fail_errno=ENOSPC):
            assert program("write", *target, MIB) == [-1, ENOSPC]
        near = name_device(drive("near"))
        assert meter.take().routes == {f"fastpath gpu0 {near} EIO": (0, 1, 64 * KIB),
                                       f"fastpath gpu0 {near} ENOSPC": (0, 1, 0)}

    def test_a_failure_before_the_transfer_has_its_gpu(self, program, target, meter):
        assert program("read", *target, 8 * MIB) == [-1, EINVAL]
        assert meter.take().paths == {READ: (0, 1, 0)}


@pytest.mark.stock
def test_512_calls_asleep():
    with amdgpu(), Library(HIPFILE) as program:
        attach(HIPFILE)
        target = program.open(drive("near")), program.alloc(0, MIB)
        meter = Meter(program.pid)
        with setting("amdgpu", hold=1):
            program("spawn", 512, "read", *target, 4 * KIB)
            wait_until_held("amdgpu", 512)
            assert meter.in_flight(path="fastpath") == meter.in_flight(path="call") == 512
        assert program("join") == [4 * KIB] * 512
        gain = meter.take()
        assert gain.paths == {READ: (512, 0, 512 * 4 * KIB)}
        assert gain.calls == {"call read": (512, 0, 512 * 4 * KIB)}
        assert not meter.in_flight()


@pytest.mark.stock
def test_any_number_of_calls_may_sleep_in_the_driver():
    calls = 1100
    with amdgpu(), Library(HIPFILE) as program:
        attach(HIPFILE)
        target = program.open(drive("near")), program.alloc(0, MIB)
        meter = Meter(program.pid)
        with setting("amdgpu", hold=1):
            program("spawn", calls, "read", *target, 4 * KIB)
            wait_until_held("amdgpu", calls)
            assert meter.in_flight(path="fastpath") == calls
        assert program("join") == [4 * KIB] * calls
        assert meter.take().paths == {READ: (calls, 0, calls * 4 * KIB)}


def test_storage_without_bios_is_routed_to_its_mount(tmp_path):
    """The double lets tmpfs stand for NFS."""
    path = tmp_path / "data"
    path.write_bytes(bytes(MIB))
    with amdgpu(), Library(HIPFILE, env={"HIPFILE_UNSUPPORTED_FILE_SYSTEMS": "true"}) as program:
        meter = Meter(program.pid)
        assert program("read", program.open(path), program.alloc(1, MIB), MIB) == [MIB]
        assert meter.take().routes == {f"fastpath gpu1 {name_device(path)}": (1, 0, MIB)}
        assert [row["filesystem"] for row in meter.last["route"]] == ["tmpfs"]


@pytest.mark.stock
def test_a_file_that_loses_o_direct_after_its_registration_is_copied_by_cpu():
    """hipFile reads the flags once, and AIS at each transfer."""
    with amdgpu(), Library(HIPFILE) as program:
        target = program.open(drive("near"), "buffered"), program.alloc(0, MIB)
        meter = Meter(program.pid)
        assert program("read", *target, MIB) == [MIB]
        assert meter.take().paths == {READ: (1, 0, MIB)}

        handle = program.open(drive("near"))
        program("clear-direct")
        assert program("read", handle, target[1], MIB) == [MIB]
        gain = meter.take()
        assert gain.paths == {"fallback read gpu0": (1, 0, MIB)}
        assert gain.reasons == {"buffered": (1, 0, MIB)}


def test_a_request_that_makes_no_sense_moves_no_bytes():
    """One that is neither a read nor a write has no row to be counted in."""
    meter = Meter(os.getpid())
    with amdgpu(), open("/dev/kfd", "rb") as kfd:
        for operation, fd in (1, -1), (1, 9999), (77, 0):
            request = struct.pack("QQqQIi", 1 << 63, 0, 0, MIB, operation, fd)
            with pytest.raises(OSError):
                fcntl.ioctl(kfd, AIS_IOCTL, request)
    assert meter.take().paths == {"fastpath ais read unknown": (0, 2, 0)}


def test_a_driver_without_ais_hides_nothing():
    with amdgpu("mainline"):
        assert source("ais")["state"] == "idle"
        assert coverage(status(), "fastpath") == "complete"


def test_the_source_follows_a_driver_that_comes_and_goes():
    for variant in "early", "current":
        assert source("ais")["state"] == "idle"
        with amdgpu(variant), Library(HIPFILE) as program:
            assert source("ais")["state"] == "active"
            assert read_once(program) == {READ: (1, 0, MIB)}


@pytest.mark.stock
def test_a_driver_without_a_probed_function_is_reported():
    """What it moves meanwhile must not pass for fallback."""
    with amdgpu(without="kfd_ioctl_ais"), Library(HIPFILE) as program:
        attach(HIPFILE)
        assert source("ais")["state"] == "failed"
        assert "kfd_ioctl_ais" in source("ais")["detail"]
        assert read_once(program) == {"unclassified read gpu0": (1, 0, MIB)}
    assert source("ais")["state"] == "idle"


def test_a_driver_that_was_there_first():
    unload_module()
    with amdgpu(), Library(HIPFILE) as program:
        target = program.open(drive("near")), program.alloc(1, MIB)
        load_module()
        meter = Meter(program.pid)
        assert program("read", *target, MIB) == [MIB]
        assert meter.take().paths == {"fastpath ais read gpu1": (1, 0, MIB)}
