# SPDX-License-Identifier: GPL-2.0
"""Without probes, file I/O is fallback if a library issued it, and bypass if the program did."""

import shutil
from errno import EIO

import pytest
from guest import KIB, MIB, NOBODY, drive, mounted
from meter import Meter, files, name_device, whole
from vendors import (CUFILE_P2PDMA, DOUBLES, HIPFILE, Library, amdgpu, attach, data_file, nvidia,
                     shape)

FALLBACK, BYPASS = "fallback read gpu0", "read gpu0"
DEPTHS = 512


@pytest.fixture(scope="module")
def data(shared_module):
    with nvidia(), amdgpu(), mounted(device=drive("md0")) as directory:
        path = data_file(directory, 4 * MIB)
        path.chmod(0o666)
        yield path


def start(program, path):
    """A handle and a buffer, a descriptor for the program's own I/O, and a meter."""
    return (program.open(path), program.alloc(0, 4 * MIB)), program.fd(path), Meter(program.pid)


@pytest.mark.smoke
@pytest.mark.parametrize("library", [CUFILE_P2PDMA, HIPFILE], ids=["cufile", "hipfile"])
def test_each_read_or_write_of_a_library_is_one_op(data, library):
    with Library(library) as program:
        target, fd, meter = start(program, data)
        assert program("read", *target, 1000) + program("write", *target, 300) == [1000, 300]
        assert program("read-async", *target, 70) == [0, 70]
        assert program.batch(("read", 1, *target, 5)) == {1: 5}
        assert program("host pread read", fd, 2000, 0) == [2000]
        gain = meter.take()
        assert gain.paths == {FALLBACK: (3, 0, 1075), "fallback write gpu0": (1, 0, 300)}
        assert (gain.bypass, gain.calls) == ({BYPASS: (1, 0, 2000)}, {})
        assert [meter.coverage(path).split()[0] for path in ("fallback", "bypass", "call")] == \
            ["complete", "complete", "none"]
        file = files(program.pid)[str(data)]
        assert (file.paths, file.bypass) == (gain.paths, gain.bypass)


@pytest.mark.stock
@pytest.mark.smoke
@pytest.mark.parametrize("threads", [0, 1], ids=["single", "threaded"])
@pytest.mark.parametrize("wrapper", ["", "O0", "O2"])
def test_stale_words_on_the_stack_do_not_mislead(data, wrapper, threads):
    """glibc takes another way once there are threads, and a profiler adds frames of its own."""
    preload = {"LD_PRELOAD": f"{DOUBLES}/libwrapper-{wrapper}.so"} if wrapper else {}
    with Library(CUFILE_P2PDMA, env=preload) as program:
        program("spawn", threads, "pause")
        target, fd, meter = start(program, data)
        assert program("depths", DEPTHS, fd, *target, 100) == [DEPTHS * 100] * 2
        gain, counts = meter.take(), (DEPTHS, 0, DEPTHS * 100)
        assert (gain.paths, gain.bypass) == ({FALLBACK: counts}, {BYPASS: counts})


def test_a_failure_of_the_librarys_read_has_its_errno(standin_disk, data):
    disk = standin_disk(bad_sector=0)
    with Library(HIPFILE) as program:
        target, _, meter = start(program, disk)
        assert program("read", *target, 1000) == [-1, EIO]
        assert meter.take().routes == {f"fallback gpu0 {name_device(disk)} EIO": (0, 1, 0)}


@pytest.mark.stock
@pytest.mark.parametrize("name, fallback", [("libhipfile-0a1b2c3d.so.0.2", True),
                                            ("libhipfiles.so", False)])
def test_a_library_is_known_by_its_name_or_else_by_its_probes(data, name, fallback):
    library = shutil.copy(HIPFILE, data.parent / name)
    with Library(library, user=NOBODY) as program:
        target, _, meter = start(program, data)
        assert program("read", *target, 1000) == [1000]
        gain = meter.take()
        assert (gain.paths, gain.bypass) == (({FALLBACK: (1, 0, 1000)}, {}) if fallback else
                                             ({}, {BYPASS: (1, 0, 1000)}))
        attach(library)
        assert program("read", *target, 1000) == [1000]
        gain = meter.take()
        assert (gain.paths, gain.bypass) == ({FALLBACK: (1, 0, 1000)}, {})


def test_a_librarys_read_counts_whatever_the_file_is_called(data):
    path = shutil.copy(data, data.with_name("weights.co"))
    with Library(HIPFILE) as program:
        target, fd, meter = start(program, path)
        assert program("read", *target, 1000) + program("host pread read", fd, 70, 0) == [1000, 70]
        gain = meter.take()
        assert (gain.paths, gain.bypass) == ({FALLBACK: (1, 0, 1000)}, {})


def test_a_child_of_fork_has_its_parents_library(data):
    with Library(HIPFILE) as program:
        target, _, meter = start(program, data)
        result, child = program("fork read", target[0], program.alloc("host", KIB), 1000)
        assert whole(Meter(child).last).paths == {FALLBACK: (1, 0, result)}
        assert meter.take().paths == {}


def test_a_library_needs_no_gpu(data):
    with Library(shape("plain")) as program:
        meter = Meter(program.pid)
        assert program("read", program.open(data, "buffered"), program.alloc("host", KIB),
                       1000) == [1000]
        assert meter.take().paths == {"fallback read unknown": (1, 0, 1000)}


@pytest.mark.stock
class TestTheGpu:
    """The programs have both GPUs open, and make a context on the first that is visible."""

    def read(self, program, data, buffer):
        meter = Meter(program.pid)
        assert program("read", program.open(data), buffer, 1000) == [1000]
        assert program("host pread read", program.fd(data), 1000, 0) == [1000]
        gain = meter.take()
        return [name.split()[-1] for name in (*gain.paths, *gain.bypass)]

    @pytest.mark.parametrize("visible, gpu", [("01", "gpu0"), ("10", "gpu1")])
    def test_it_is_the_only_one_with_a_context(self, data, visible, gpu):
        with Library(CUFILE_P2PDMA, env={"CUDA_VISIBLE_DEVICES": visible}) as program:
            assert self.read(program, data, program.alloc("host", MIB)) == [gpu, gpu]
            assert self.read(program, data, program.alloc(0, MIB)) == [gpu, gpu]

    def test_on_amds_driver_it_is_the_only_one_with_memory(self, data):
        with Library(HIPFILE) as program:
            assert self.read(program, data, program.alloc(1, MIB)) == ["gpu1", "gpu1"]
            assert self.read(program, data, program.alloc(0, MIB)) == ["unknown", "unknown"]

    @pytest.mark.p2pdma
    def test_after_a_refusal_it_is_that_transfers(self, data):
        with Library(HIPFILE) as program:
            program.alloc(0, MIB)
            meter = Meter(program.pid)
            assert program("read", program.open(drive("far")), program.alloc(1, MIB), MIB) == [MIB]
            gain = meter.take()
        assert gain.paths == {"fastpath ais read gpu1": (0, 1, 0),
                              "fallback read gpu1": (1, 0, MIB)}
        assert gain.reasons == {"refused ENODEV": (1, 0, MIB)}

    def test_of_several_it_is_the_only_one_with_memory_or_else_the_probed_calls(self, data):
        library = shutil.copy(CUFILE_P2PDMA, data.parent)
        with Library(library) as program:
            buffer = program.alloc(1, MIB)
            assert self.read(program, data, buffer) == ["gpu1", "gpu1"]
            program.alloc(0, MIB)
            assert self.read(program, data, buffer) == ["unknown", "unknown"]
            attach(library)
            assert self.read(program, data, buffer) == ["gpu1", "unknown"]
