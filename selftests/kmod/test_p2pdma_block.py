# SPDX-License-Identifier: GPL-2.0
"""What the block layer may do to a bio, and bios that the p2pdma source must pass over."""

import errno
import fcntl
import math
import os
import struct
from contextlib import ExitStack
from pathlib import Path

import pytest
from direct_io import DIRECTIONS, Counts, DiskStats, Meter, Worker
from guest import CONTROLLER_BUFFER, GPU0, GPU1, KIB, MIB, PATIENCE_S, drive, run, wait_for
from netlink import total
from setups import loop_device

pytestmark = pytest.mark.p2pdma

BLKDISCARD, BLKZEROOUT = 0x1277, 0x127f
STANDIN_TAGS = 32


@pytest.fixture
def meter(shared_module):
    with Meter() as meter:
        yield meter
        assert (meter.in_flight(), meter.losses()) == (0, {})


@pytest.fixture
def standin_disk(standin_disk):
    """With requests so small that a bio of 1 MiB is split in four."""
    Path("/sys/block/standin/queue/max_sectors_kb").write_text("256")
    return standin_disk


@pytest.mark.smoke
@pytest.mark.parametrize("direction", DIRECTIONS)
def test_the_far_drive_gives_errors_and_no_bytes(meter, direction):
    with Worker(drive("far")) as worker:
        [result] = {worker(direction, size) for size in (4 * KIB, 64 * KIB, MIB)}
        record = meter.do("task-get", tid=worker.tid, want=["details"])
    assert result in (-errno.EREMOTEIO, -errno.EINVAL)
    assert meter.counted() == Counts.of(record, direction=direction, gpu=0) == Counts(errors=3)
    assert total(record["route"], "errors", errno=-result,
                 device=os.stat(drive("far")).st_rdev) == 3


@pytest.mark.parametrize("memory", [None, CONTROLLER_BUFFER], ids=["host", "controller"])
def test_memory_that_is_no_gpus_counts_nothing(meter, memory):
    with Worker(drive("near"), memory) as worker:
        assert [worker(direction, MIB) for direction in DIRECTIONS] == [MIB, MIB]
    assert meter.counted() == Counts()
    assert [gpu["pci"] for gpu in meter.dump("gpu-get")] == [GPU0.pci, GPU1.pci]


@pytest.mark.smoke
def test_bios_without_pages_count_nothing(meter, standin_disk):
    """A GPU's read is pending meanwhile, so that completions are looked at too."""
    with Worker(standin_disk(hang=1)) as reader, Worker(drive("near")) as other:
        try:
            pending = reader.start("read", MIB)
            wait_for(meter.in_flight)
            for request in (BLKDISCARD, BLKZEROOUT):
                fcntl.ioctl(other.fd, request, struct.pack("QQ", 0, MIB))
            os.fsync(other.fd)
            assert (meter.counted(), meter.in_flight()) == (Counts(), 1)
        finally:
            standin_disk(hang=0)
        assert pending.result(PATIENCE_S) == MIB
    assert meter.counted() == Counts(1, MIB)


def test_a_copy_by_the_cpu_counts_nothing(meter):
    with Worker(drive("near"), flags=0) as worker:
        assert worker("read", 64 * KIB) == 64 * KIB
    assert meter.counted() == Counts()


@pytest.mark.stock
@pytest.mark.parametrize("kind", ["ext4", "xfs"])
def test_a_request_cut_into_several_bios_counts_the_bytes_on_disk(meter, filesystem, kind):
    """Every other piece of the file is a hole, which the CPU fills."""
    piece, path = 64 * KIB, filesystem(kind) / "sparse"
    path.touch()
    os.truncate(path, 8 * piece)
    with Worker(path) as worker:
        for index in range(0, 8, 2):
            assert worker("write", piece, index * piece) == piece
        assert worker("read", 8 * piece) == 8 * piece
        assert meter.counted(direction="read") == Counts(4, 4 * piece)
        assert worker("write", 8 * piece) == 8 * piece
    written = meter.counted(direction="write")
    assert written.bytes == 12 * piece and written.ops > 5


@pytest.mark.stock
@pytest.mark.smoke
@pytest.mark.parametrize("size", [64 * KIB, MIB], ids=["whole", "split"])
def test_a_request_that_completes_in_parts_counts_once(meter, standin_disk, size):
    with Worker(standin_disk(part_sectors=24)) as worker:
        assert worker("read", size) == size
    assert meter.counted() == Counts(1, size)
    wait_for(lambda: DiskStats.of("standin").requests >= size // (256 * KIB), "the split")


@pytest.mark.smoke
@pytest.mark.parametrize("part_sectors", [0, 256], ids=["split", "parts"])
def test_a_bio_with_a_failed_piece_is_one_error(meter, standin_disk, part_sectors):
    size = MIB
    with Worker(standin_disk(part_sectors=part_sectors)) as worker:
        for failures, sector in enumerate((0, size // 1024, size // 512 - 1), 1):
            standin_disk(bad_sector=sector)
            assert worker("read", size) == -errno.EIO
            assert meter.counted() == Counts(errors=failures)
        routes = meter.do("task-get", tid=worker.tid, want=["details"])["route"]
    assert total(routes, "errors", errno=errno.EIO) == 3


@pytest.mark.kernels("debug", "arm64-64k")
def test_each_submitter_pays_for_its_part_of_a_merged_request(meter, standin_disk):
    """Requests wait on a stopped queue, where those of one CPU merge. Newer kernels forbid it."""
    disk = standin_disk(hang=1)
    before, pending, offset = DiskStats.of(disk), [], 0
    with ExitStack() as stack:
        workers = [stack.enter_context(Worker(disk, memory)) for memory in (GPU0, GPU0, GPU1)]
        stack.callback(standin_disk, hang=0)
        for number, worker in enumerate(workers, 1):
            os.sched_setaffinity(worker.tid, {0})
            pending.append(worker.start("read", number * 4 * KIB, offset))
            offset += number * 4 * KIB
            wait_for(lambda: meter.in_flight() == number and asleep(worker))
        standin_disk(hang=0)
        for worker, future, gpu in zip(workers, pending, (0, 0, 1)):
            moved = future.result(PATIENCE_S)
            assert Counts.of(meter.do("task-get", tid=worker.tid), gpu=gpu) == Counts(1, moved)
    assert meter.counted() == Counts(3, offset)
    assert DiskStats.of(disk).merges > before.merges


def asleep(worker):
    return "\nState:\tD" in Path(f"/proc/self/task/{worker.tid}/status").read_text()


@pytest.mark.stock
@pytest.mark.smoke
def test_a_refusal_to_wait_is_neither_op_nor_error(meter, standin_disk):
    disk = standin_disk(hang=1)
    with ExitStack() as stack:
        late, *workers = (stack.enter_context(Worker(disk, size=4 * KIB))
                          for _ in range(STANDIN_TAGS + 1))
        stack.callback(standin_disk, hang=0)
        for number, worker in enumerate(workers):
            worker.start("read", 4 * KIB, number * 8 * KIB)
        wait_for(lambda: meter.in_flight() == STANDIN_TAGS and all(map(asleep, workers)))
        assert late("read", 4 * KIB, MIB, os.RWF_NOWAIT) == -errno.EAGAIN
        assert (meter.counted(), meter.in_flight()) == (Counts(), STANDIN_TAGS)
    assert meter.counted() == Counts(STANDIN_TAGS, STANDIN_TAGS * 4 * KIB)


@pytest.mark.kernels("newest", "arm64")
@pytest.mark.parametrize("size", [64 * KIB, MIB], ids=["whole", "split"])
def test_a_read_that_fails_over_counts_once(meter, size):
    """A controller that may not master the bus holds its commands until a reset cancels them.

    The driver sends them again by a path of its choice: the other one, or this one once it is back.
    """
    disk = drive("multi")
    namespace = Path("/sys/block", Path(disk).name)
    paths = list((namespace / "multipath").iterdir())
    # This makes the driver choose its path now, and not in the scan that follows an earlier reset.
    for policy in ("round-robin", "numa"):
        (namespace / "device/iopolicy").write_text(policy)
    pieces = math.ceil(size / KIB / int((namespace / "queue/max_sectors_kb").read_text()))
    with Worker(disk) as worker:
        before = {path: DiskStats.of(path) for path in paths}
        assert worker("read", size) == size
        [used] = (path for path in paths if DiskStats.of(path).sectors > before[path].sectors)
        controller = used / "device"
        run("setpci", "-s", (controller / "address").read_text().strip(), "COMMAND=0:4")
        pending = worker.start("read", size)
        try:
            wait_for(lambda: asleep(worker) and int((used / "inflight").read_text().split()[0]))
            assert (meter.counted(), meter.in_flight()) == (Counts(1, size), 1)
        finally:
            reset(controller)
        assert pending.result(PATIENCE_S) == size
        assert Counts.of(meter.do("task-get", tid=worker.tid)) == Counts(2, 2 * size)
    assert meter.counted() == Counts(2, 2 * size)
    wait_for(lambda: sum(DiskStats.of(path).requests - before[path].requests for path in paths)
             == 3 * pieces, "requests that were done, cancelled and sent again")


def reset(controller):
    """The driver may first wait for an answer from the controller, by default for a minute."""
    timeout = controller / "admin_timeout"
    usual_ms = timeout.read_text()
    timeout.write_text("3000")
    (controller / "reset_controller").write_text("1")
    timeout.write_text(usual_ms)


@pytest.mark.stock
@pytest.mark.smoke
def test_a_loop_device_has_no_fastpath(meter):
    """Most kernels refuse the pages. One that copies into them leaves a gap."""
    with loop_device() as disk, Worker(disk) as worker:
        copied = worker("read", 4 * KIB) > 0
        record = meter.do("task-get", pid=os.getpid())
    assert meter.counted() == Counts()
    assert not copied or ("fastpath", "partial") in [(each["path"], each["state"])
                                                     for each in record["coverage"]]
