# SPDX-License-Identifier: GPL-2.0
"""A GPU program's own file I/O counts as what its calls returned, in any form on any storage."""

import errno
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import nfs
import pytest
from guest import GPU0, KIB, MIB, SEES_URING, drive, evict, mounted, run, wait_for
from meter import Meter, files, name_device
from netlink import Family, total
from vendors import Plain, data_file, nvidia

SIZE = 2 * MIB
PAGE = os.sysconf("SC_PAGESIZE")
READ, WRITE = "read gpu0", "write gpu0"
CALLS = ["plain", "vector", "pread", "preadv", "preadv2"]
QUEUES = ["aio", "aio-vector", "uring", "uring-vector", "uring-fixed", "uring-worker",
          "uring-poller"]
FORMS = CALLS + QUEUES


def seen(*forms):
    return [form for form in forms if SEES_URING or not form.startswith("uring")]


@pytest.fixture(scope="module")
def directory(shared_module):
    with nvidia(), mounted() as directory:
        yield directory


@pytest.fixture(scope="module")
def data(directory):
    return data_file(directory, SIZE)


@pytest.fixture
def program(directory):
    with Plain(0) as program:
        yield program


@pytest.fixture
def meter(program):
    meter = Meter(program.pid)
    yield meter
    assert not total(meter.record()["bypass-stats"], "in-flight")
    assert meter.coverage("bypass") == "complete"


def assert_each_form_counts(program, meter, path, *how, forms=FORMS):
    """Each form moves another size, so that the sums tell which of them is wrong."""
    fd, device = program.fd(path, *how), name_device(path)
    for number, form in enumerate(seen(*forms)):
        size = (3 + number) * 4 * KIB + (not how) * 100
        assert program("host", form, "write", fd, size, 0) == [size], form
        assert program("host", form, "read", fd, size, 0) == [size], form
        gain = meter.take()
        assert (form, gain.bypass_routes, gain.paths) == (
            form, {f"read {device}": (1, 0, size), f"write {device}": (1, 0, size)}, {})
        assert gain.bypass == {READ: (1, 0, size), WRITE: (1, 0, size)}
        assert (form, gain.cached) == (form, 0 if how else size)


@pytest.mark.smoke
@pytest.mark.parametrize("how", [(), ("direct",)], ids=["buffered", "direct"])
def test_every_form_counts_once(program, meter, data, how):
    assert_each_form_counts(program, meter, data, *how)


@pytest.mark.smoke
@pytest.mark.kernels("5.10")
@pytest.mark.parametrize("form", ["uring", "uring-vector", "uring-fixed", "uring-worker"])
def test_io_uring_that_cannot_be_seen_leaves_a_gap_in_its_own_process(program, meter, data, form):
    with Plain(0) as other:
        other_meter = Meter(other.pid)
        assert other("host", form, "read", other.fd(data), PAGE, 0) == [PAGE]
        assert other_meter.take().bypass == {}
        assert other_meter.coverage("bypass") == "partial unobservable"


@pytest.mark.stock
@pytest.mark.parametrize("how", [(), ("direct",)], ids=["buffered", "direct"])
def test_a_block_device(program, meter, how):
    assert_each_form_counts(program, meter, drive("md0"), *how, forms=["pread", "aio", "uring"])


@pytest.mark.stock
@pytest.mark.smoke
def test_a_cold_read_counts_what_it_returned_and_no_readahead(program, meter, data):
    fd = program.fd(data)
    for form in seen("pread", "plain", "aio", "uring", "uring-worker"):
        for size in SIZE, 5000:
            evict(data)
            for cached in 0, size:
                assert program("host", form, "read", fd, size, 0) == [size]
                gain = meter.take()
                assert (form, gain.bypass, gain.cached) == (form, {READ: (1, 0, size)}, cached)


@pytest.mark.stock
def test_what_readahead_fetched_for_a_program_is_not_its_cache_hit(program, meter, data):
    """Most of these reads find their pages there. All the same, every byte came from storage."""
    fd, size = program.fd(data), 16 * KIB
    evict(data)
    for offset in range(0, SIZE, size):
        assert program("host pread read", fd, size, offset) == [size]
    gain = meter.take()
    assert (gain.bypass, gain.cached) == ({READ: (SIZE // size, 0, SIZE)}, 0)


def test_a_short_read_and_one_at_the_end(program, meter, data):
    for how in (), ("direct",):
        fd = program.fd(data, *how)
        for form in seen("pread", "vector", "aio", "uring"):
            assert program("host", form, "read", fd, MIB, SIZE - 8 * KIB) == [8 * KIB]
            assert program("host", form, "read", fd, MIB, SIZE) == [0]
            assert (form, meter.take().bypass) == (form, {READ: (1, 0, 8 * KIB)})


@pytest.mark.stock
def test_a_checkpoint_counts_each_time_that_it_is_overwritten(program, meter, directory):
    path = directory / "checkpoint"
    path.write_bytes(bytes(8 * MIB))
    fd = program.fd(path)
    assert program("repeat 5 host plain write", fd, 8 * MIB, 0) == [8 * MIB] * 5
    os.sync()
    assert meter.take().bypass == {WRITE: (5, 0, 40 * MIB)}


def test_a_failure_is_an_error_with_its_errno(standin_disk, program, meter, data):
    disk = standin_disk(bad_sector=0)
    bad, direct = program.fd(disk, "direct"), program.fd(data, "direct")
    for form in "plain", "preadv", "aio", "uring", "uring-worker":
        assert program("host", form, "read", bad, 4 * KIB, 0) == [-errno.EIO]
        assert program("host", form, "write", bad, 4 * KIB, 0) == [-errno.EIO]
        assert program("host", form, "read", direct, 100, 1) == [-errno.EINVAL]
        assert (form, meter.take().bypass_routes) == (form, {
            f"read {name_device(disk)} EIO": (0, 1, 0), f"write {name_device(disk)} EIO": (0, 1, 0),
            f"read {name_device(data)} EINVAL": (0, 1, 0)})


@pytest.mark.stock
def test_a_refusal_to_wait_is_neither_op_nor_error(standin_disk, program, meter):
    fd = program.fd(standin_disk(hang=1))
    try:
        assert program("host nowait read", fd, 4 * KIB, MIB) == [-errno.EAGAIN]
    finally:
        standin_disk(hang=0)
    assert meter.take().bypass == {}


@pytest.mark.parametrize("form", ["pread", "aio", "uring"])
def test_a_read_that_hangs_is_in_flight_and_then_has_its_latency(standin_disk, program, meter,
                                                                 form):
    fd = program.fd(standin_disk(hang=1), "direct")
    began = time.monotonic_ns()
    try:
        program.send("host", form, "read", fd, 8 * KIB, 0)
        wait_for(lambda: total(meter.record()["bypass-stats"], "in-flight") == 1)
        seen = time.monotonic_ns()
        assert meter.take().bypass == {}
        released = time.monotonic_ns()
    finally:
        standin_disk(hang=0)
    assert program.receive() == [8 * KIB]
    assert meter.take().bypass == {READ: (1, 0, 8 * KIB)}
    [row] = meter.last["bypass-stats"]
    assert released - seen <= row["latency-sum"] <= time.monotonic_ns() - began


@pytest.mark.parametrize("form", ["pread", "aio", "uring", "uring-worker"])
def test_a_program_that_is_killed_in_a_read_leaves_nothing_in_flight(standin_disk, program, form):
    def in_flight():
        return total(family.do("system-get", want=["bypass"])["bypass-stats"], "in-flight")

    with Family() as family:
        try:
            program.send("host", form, "read", program.fd(standin_disk(hang=1), "direct"), PAGE, 0)
            wait_for(in_flight)
            program.process.kill()
        finally:
            standin_disk(hang=0)
        program.kill()
        wait_for(lambda: not in_flight(), "the read to end")
        wait_for(lambda: not int(
            Path("/sys/module/standin_disk/refcnt").read_text()), "its file to be closed")


@pytest.mark.smoke
@pytest.mark.p2pdma
def test_direct_io_with_gpu_memory_is_fastpath_alone(program, meter, data):
    fd, [buffer] = program.fd(data, "direct"), program("map", program.fd(GPU0.allocate), 64 * KIB)
    for form in "plain", "preadv", "aio", "uring", "uring-worker":
        assert program("host", form, "read", fd, 64 * KIB, 0, buffer) == [64 * KIB]
        gain = meter.take()
        assert (form, gain.bypass, gain.bytes_on("fastpath p2pdma read gpu0"), len(gain.paths)) == \
            (form, {}, 64 * KIB, 1)


class TestFaults:
    @pytest.mark.smoke
    @pytest.mark.parametrize("stride", [PAGE, 37 * PAGE], ids=["all", "scattered"])
    def test_they_count_the_pages_that_they_map(self, data, stride):
        evict(data)
        for warm in False, True:
            with Plain(0) as program:
                meter = Meter(program.pid)
                mapped, faults = program("touch read", program.fd(data), SIZE, 0, stride)
                gain = meter.take()
            assert list(gain.bypass) == [READ] and gain.bypass[READ][1:] == (0, mapped)
            assert 0 < gain.bypass[READ][0] <= faults
            assert gain.cached == warm * mapped
            data.read_bytes()

    @pytest.mark.smoke
    def test_a_write_through_a_mapping_is_a_write(self, program, meter, data):
        mapped, faults = program("touch write", program.fd(data), MIB, 0, PAGE)
        assert meter.take().bypass == {WRITE: (faults, 0, mapped)} and mapped == MIB

    def test_a_write_to_a_private_copy_only_reads_the_file(self, program, meter, data):
        mapped, faults = program("touch write", program.fd(data), MIB, 0, PAGE, "private")
        assert meter.take().bypass == {READ: (faults, 0, mapped)} and mapped == MIB

    def test_a_read_into_a_mapping_of_another_file_counts_both(self, program, meter, data):
        other = data_file(data.parent, 16 * PAGE)
        [buffer] = program("map", program.fd(other), 16 * PAGE)
        assert program("host pread read", program.fd(data), 16 * PAGE, 0, buffer) == [16 * PAGE]
        assert {name: counts[2] for name, counts in meter.take().bypass.items()} == \
            {READ: 16 * PAGE, WRITE: 16 * PAGE}


@pytest.mark.stock
class TestFilesystems:
    @pytest.fixture(params=[pytest.param("overlay", marks=pytest.mark.smoke), "tmpfs", "xfs"])
    def path(self, request, directory, tmp_path):
        with ExitStack() as stack:
            if request.param == "overlay":
                for name in "lower", "upper", "work":
                    (directory / name).mkdir()
                run("mount", "-t", "overlay", "-o", "lowerdir=lower,upperdir=upper,workdir=work",
                    "overlay", tmp_path, cwd=directory)
                stack.callback(run, "umount", tmp_path)
            elif request.param == "xfs":
                tmp_path = stack.enter_context(mounted("xfs", drive("md1")))
            (tmp_path / "data").write_bytes(bytes(MIB))
            yield tmp_path / "data"

    def test_each_byte_counts_once(self, path, program, meter):
        fd = program.fd(path)
        for form in seen("plain", "preadv", "aio", "uring"):
            assert program("host", form, "read", fd, 50000, 0) == [50000]
            assert program("host", form, "write", fd, 30000, 0) == [30000]
            assert (form, meter.take().bypass) == (form, {READ: (1, 0, 50000),
                                                          WRITE: (1, 0, 30000)})
        mapped, _ = program("touch read", fd, MIB, 0, PAGE)
        assert meter.take().bypass[READ][2] == mapped == MIB


@pytest.mark.stock
class TestNfs:
    @pytest.fixture(scope="class")
    def path(self, data):
        with nfs.mounted(data.parent) as remote:
            yield remote / data.name

    def test_direct_io_counts_its_bytes(self, path, program, meter):
        assert_each_form_counts(program, meter, path, "direct")
        assert {row["filesystem"] for row in meter.last["bypass"]} == {"nfs"}

    def test_so_do_buffered_io_and_faults(self, path, program, meter):
        fd = program.fd(path)
        evict(path)
        for cached in 0, SIZE:
            assert program("host pread read", fd, SIZE, 0) == [SIZE]
            gain = meter.take()
            assert (gain.bypass, gain.cached) == ({READ: (1, 0, SIZE)}, cached)
        assert program("host plain write", fd, 1000, 0) == [1000]
        mapped, _ = program("touch read", fd, SIZE, 0, PAGE)
        assert {name: counts[2] for name, counts in meter.take().bypass.items()} == \
            {READ: mapped, WRITE: 1000}


@pytest.mark.stock
def test_a_buffered_read_that_goes_past_the_page_cache_is_no_cache_hit(program, meter):
    """This mount is 9p without a cache. Lustre serves large reads so, and FUSE may."""
    with tempfile.NamedTemporaryFile(dir="/bytecode") as file:
        os.write(file.fileno(), bytes(SIZE))
        assert program("host pread read", program.fd(file.name), SIZE, 0) == [SIZE]
        gain = meter.take()
    assert (gain.bypass, gain.cached) == ({READ: (1, 0, SIZE)}, 0)


@pytest.mark.stock
class TestWhatIsLeftOut:
    def test_software(self, program, meter, data, directory):
        for name in ("libtorch.so.2", "module.pyc", "module.py", "cufile.json", "site-packages/x.h",
                     "torchinductor_root/fxgraph/bz/.686.tmp", ".cupy/kernel_cache/tmpiu5n7p7l",
                     ".cache/torch/kernels/j0_arch9.0", "/tmp/tempfile-vm-15c1-693-6642",
                     "/usr/include/example.h", "/usr/local/cuda-13.0/nvvm/libdevice.10.bc"):
            (directory / name).parent.mkdir(parents=True, exist_ok=True)
            (directory / name).write_bytes(bytes(64 * KIB))
            fd = program.fd(directory / name)
            assert program("host plain read", fd, MIB, 0) == [64 * KIB]
            program("touch read", fd, 64 * KIB, 0, PAGE)
            assert (name, meter.take().bypass) == (name, {})
        program("touch read", program.fd(data), SIZE, 0, PAGE, "exec")
        assert meter.take().bypass == {}

    def test_but_not_weights_that_a_package_brings(self, program, meter, directory):
        (directory / "dist-packages").mkdir()
        path = directory / "dist-packages/weights.bin"
        path.touch()
        os.truncate(path, 16 * MIB)
        assert program("host pread read", program.fd(path), MIB, 0) == [MIB]
        assert meter.take().bypass == {READ: (1, 0, MIB)}

    def test_what_is_no_stored_file_or_never_reaches_the_program(self, program, meter, data):
        for path in "/dev/zero", "/proc/self/maps", "/sys/kernel/uevent_seqnum":
            assert program("host plain read", program.fd(path, "read-only"), PAGE, 0)[0] > 0
        assert program("send", program.fd(data), MIB, program.fd("/dev/null")) == [MIB]
        assert meter.take().bypass == {}


@pytest.mark.stock
def test_the_files_that_skipped_the_library_are_named_largest_first(program, directory):
    sizes = {directory / name: size * KIB for name, size in (("b", 8), ("c", 64), ("a", 16))}
    for path, size in sizes.items():
        path.write_bytes(bytes(size))
        assert program("host plain read", program.fd(path), MIB, 0) == [size]
    assert [(path, gain.bypass) for path, gain in files(program.pid).items()] == [
        (str(path), {READ: (1, 0, sizes[path])})
        for path in sorted(sizes, key=sizes.get, reverse=True)]
