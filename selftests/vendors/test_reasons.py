# SPDX-License-Identifier: GPL-2.0
"""Each reason for the fallback, their precedence, and the storage that routes name."""

from errno import ENODEV, EREMOTEIO

import pytest
from guest import KIB, MIB, drive, load_module, run
from meter import Meter, name_device
from vendors import CUFILE_P2PDMA, HIPFILE, Library, amdgpu, attach, data_file, nvidia, setting

pytestmark = [pytest.mark.stock, pytest.mark.usefixtures("shared_module")]


def read(program, path, size=MIB, offset=0, skip=0, where=0):
    """What one read gained."""
    handle, buffer = program.open(path), program.alloc(where, 2 * MIB)
    meter = Meter(program.pid)
    assert program("read", handle, buffer, size, offset, skip) == [size]
    if where == 0:
        program("free", buffer)
    return meter.take()


def filesystems(gain, path):
    """The types that routes give for the filesystem of this file."""
    return {row.get("filesystem") for row in gain.after["route"]
            if row.get("device") == path.stat().st_dev}


@pytest.mark.p2pdma
class TestWithAFastpath:
    @pytest.fixture(scope="class", autouse=True)
    def drivers(self):
        with amdgpu(), nvidia():
            attach(HIPFILE, CUFILE_P2PDMA)
            yield

    @pytest.fixture(scope="class")
    def hipfile(self):
        with Library(HIPFILE) as program:
            yield program

    @pytest.fixture(scope="class")
    def cufile(self):
        """Until a file is known to be fit for the fastpath, alignment explains no cuFile read."""
        with Library(CUFILE_P2PDMA) as program:
            read(program, drive("near"), 4096)
            yield program

    @pytest.mark.parametrize("call, reason", [
        ({"where": "host"}, "host-buffer"),
        ({"where": "pinned"}, "host-buffer"),
        ({"offset": 100}, "unaligned-offset"),
        ({"size": 1000}, "unaligned-size"),
        ({"skip": 1}, "unaligned-buffer"),
        ({"size": 1000, "skip": 1}, "unaligned-size"),
        ({"offset": 100, "size": 1000, "skip": 1}, "unaligned-offset"),
        ({"where": "host", "offset": 100}, "host-buffer"),
    ], ids=str)
    @pytest.mark.parametrize("library", ["hipfile", "cufile"])
    def test_the_call_itself(self, request, library, call, reason):
        gain = read(request.getfixturevalue(library), drive("near"), **call)
        assert gain.reasons == {reason: (1, 0, call.get("size", MIB))}

    def test_refused_by_ais_for_a_far_drive(self, hipfile):
        gain, far = read(hipfile, drive("far")), name_device(drive("far"))
        assert gain.reasons == {"refused ENODEV": (1, 0, MIB)}
        assert gain.routes == {f"fastpath gpu0 {far} ENODEV": (0, 1, 0),
                               f"fallback gpu0 {far} ENODEV": (1, 0, MIB)}
        assert gain.calls == {"call read": (1, 0, MIB)}

    def test_refused_by_the_block_layer_for_a_far_drive(self, cufile):
        gain, far = read(cufile, drive("far"), 64 * KIB), name_device(drive("far"))
        [code] = [reason.removeprefix("refused ") for reason in gain.reasons]
        assert code in ("EREMOTEIO", "EINVAL")
        assert gain.routes == {f"fastpath gpu0 {far} {code}": (0, 1, 0),
                               f"fallback gpu0 {far} {code}": (1, 0, 64 * KIB)}

    def test_refused_midway(self, hipfile):
        """The library moves everything again, and so do the counts."""
        with setting("amdgpu", fail_errno=EREMOTEIO, fail_after=64 * KIB):
            gain = read(hipfile, drive("near"))
        assert gain.reasons == {"refused EREMOTEIO": (1, 0, MIB)}
        assert gain.paths["fastpath ais read gpu0"] == (0, 1, 64 * KIB)

    def test_a_refusal_that_the_library_does_not_make_good(self):
        with Library(HIPFILE, env={"HIPFILE_ALLOW_COMPAT_MODE": "false"}) as program:
            meter = Meter(program.pid)
            assert program("read", program.open(drive("far")), program.alloc(0, MIB),
                           MIB) == [-1, ENODEV]
            gain = meter.take()
        assert (gain.reasons, gain.calls) == ({}, {"call read": (0, 1, 0)})
        assert gain.paths == {"fastpath ais read gpu0": (0, 1, 0)}

    def test_ais_without_o_direct_copies_by_cpu(self):
        with Library(HIPFILE, env={"DOUBLE_AIS_BUFFERED": "1"}) as program:
            gain = read(program, drive("near"))
        assert gain.paths == {"fallback read gpu0": (1, 0, MIB)}
        assert gain.reasons == {"buffered": (1, 0, MIB)}

    def test_a_filesystem_is_named_and_left_to_the_tools_to_judge(self, hipfile, tmp_path):
        path = tmp_path / "data"
        path.write_bytes(bytes(MIB))
        for size, reason in (MIB, "undetermined"), (1000, "unaligned-size"):
            gain = read(hipfile, path, size)
            assert gain.reasons == {reason: (1, 0, size)}
            assert gain.routes == {f"fallback gpu0 {name_device(path)}": (1, 0, size)}
            assert filesystems(gain, path) == {"tmpfs"}

    @pytest.mark.smoke
    def test_a_device_stack_without_a_fastpath(self):
        run("modprobe", "dm_mod")
        run("dmsetup", "create", "--noudevsync", "stack", "--table",
            f"0 8192 linear {drive('near')} 0")
        try:
            with Library(CUFILE_P2PDMA) as program:
                gain = read(program, "/dev/dm-0")
            assert gain.reasons == {"device": (1, 0, MIB)}
            assert gain.routes == {f"fallback gpu0 {name_device('/dev/dm-0')}": (1, 0, MIB)}
        finally:
            run("dmsetup", "remove", "--noudevsync", "stack")

    @pytest.mark.parametrize("size", [MIB, 1000])
    def test_forced_by_the_environment(self, size):
        with Library(HIPFILE, env={"HIPFILE_FORCE_COMPAT_MODE": "true"}) as program:
            assert read(program, drive("near"), size).reasons == {"forced": (1, 0, size)}

    @pytest.mark.smoke
    def test_a_file_is_routed_to_its_drive_on_every_path(self, filesystem):
        # The class's programs hold the near drive open, and some kernels then refuse to mount it.
        path, near = data_file(filesystem("ext4", drive("md0")), MIB), name_device(drive("md0"))
        for library in HIPFILE, CUFILE_P2PDMA:
            with Library(library) as program:
                fast, slow = read(program, path, 64 * KIB), read(program, path, 1000)
            assert fast.routes == {f"fastpath gpu0 {near}": (1, 0, 64 * KIB)}
            assert slow.routes == {f"fallback gpu0 {near}": (1, 0, 1000)}
            assert "ext4" in filesystems(slow, path)


@pytest.mark.p2pdma
def test_most_reasons_need_no_probes():
    with amdgpu():
        load_module()
        with Library(HIPFILE) as program:
            for path, call, reason in [(drive("near"), {"offset": 100}, "unaligned-offset"),
                                       (drive("near"), {"size": 1000}, "unaligned-size"),
                                       (drive("far"), {}, "refused ENODEV")]:
                assert list(read(program, path, **call).reasons) == [reason]
        with Library(HIPFILE, env={"HIPFILE_FORCE_COMPAT_MODE": "true"}) as program:
            assert list(read(program, drive("near")).reasons) == ["forced"]


def test_a_driver_without_a_fastpath():
    with amdgpu("mainline"):
        load_module()
        with Library(HIPFILE) as program:
            for size in MIB, 1000:
                assert read(program, drive("near"), size).reasons == {"no-driver": (1, 0, size)}


@pytest.mark.parametrize("visible, gpu", [("1", "gpu1"), ("01", "unknown")])
def test_a_handle_and_a_buffer_from_before_the_load(visible, gpu):
    """Only a process with one GPU open leaves no doubt about a buffer that nobody saw made."""
    with nvidia(), Library(CUFILE_P2PDMA, env={"CUDA_VISIBLE_DEVICES": visible}) as program:
        target = program.open(drive("near")), program.alloc(0, MIB)
        load_module()
        attach(CUFILE_P2PDMA)
        meter = Meter(program.pid)
        assert program("read", *target, 1000) == [1000]
        assert meter.take().routes == \
            {f"fallback {gpu} {name_device(drive('near'))}": (1, 0, 1000)}
        assert meter.coverage() == meter.coverage("call") == "partial late-start"
