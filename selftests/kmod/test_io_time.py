# SPDX-License-Identifier: GPL-2.0
"""I/O time is the union of the intervals in which transfers were under way.

Each lies within the interval that the program's clock gives it, and around the drive's. Neither
clock alone will do, since a virtual CPU can stand still for any time between the two.
"""

import os
import shutil
import time
from contextlib import ExitStack
from pathlib import Path

import pytest
from guest import GPU0, KIB, MIB, drive, evict, mounted, wait_for
from identities import ALICE, BOB, become, in_child
from netlink import Family, total
from tasks import Listener
from vendors import Plain, Workload, data_file

pytest_plugins = ["tasks"]

WANT = ["details", "bypass", "time"]
DELAY_MS, PAUSE_US = 40, 200_000


def pairs(answer):
    return list(zip(answer[::2], answer[1::2]))


def union(intervals):
    length = reached = 0
    for start, end in sorted(intervals):
        length += max(end - max(start, reached), 0)
        reached = max(reached, end)
    return length


def between(least, most):
    assert 0 < least <= most
    return pytest.approx((least + most) / 2, abs=(most - least) / 2)


def drive_time(intervals, *programs):
    """For how long the drive held the programs' requests, of which there is one per interval."""
    numbers = list(map(int, Path("/sys/module/standin_disk/parameters/waits").read_text()
                       .split(",")))
    waits = [(came, served) for sender, came, served in zip(*[iter(numbers)] * 3)
             if sender in [program.pid for program in programs]]
    assert len(waits) == len(intervals)
    return union(waits)


def one_threads_time(intervals, program):
    return between(drive_time(intervals, program), union(intervals))


def own_time(intervals, *programs):
    """To within 5%. The transfers have to overlap and to pause, or a sum or a span would do."""
    length = union(intervals)
    assert length < 0.95 * sum(end - start for start, end in intervals)
    assert length < 0.95 * (max(end for _, end in intervals) - min(intervals)[0])
    return between(0.95 * drive_time(intervals, *programs), 1.05 * length)


def by_device(record):
    return {row.get("device"): row["io-time"] for row in record["storage-time"]}


def by_file(family, **whose):
    return {record["file"].get("path"): record
            for record in family.dump("file-get", want=WANT, **whose)}


def pace(program, form, fd, *buffer):
    """Three threads begin together, and all pause once. Returns a function for their intervals."""
    def intervals():
        first = program("join")
        time.sleep(0.2)
        program("spawn 3 paced", form, fd, 1, 0, *buffer)
        return pairs(first + program("join"))

    program("spawn 3 paced", form, fd, 4, PAUSE_US, *buffer)
    return intervals


@pytest.fixture
def disk(standin_disk):
    return standin_disk(delay_ms=DELAY_MS)


@pytest.fixture
def program(disk, family):
    with Plain() as program:
        family.do("watch-add", pid=program.pid)
        yield program


@pytest.mark.smoke
@pytest.mark.parametrize("form", ["pread", "fault"])
def test_threads_that_overlap_and_pause(disk, family, program, form):
    expected = own_time(pace(program, form, program.fd(disk, "direct"))(), program)
    for record in (family.do("task-get", pid=program.pid, want=WANT),
                   family.do("watch-get", want=WANT)):
        assert record["io-time"] == expected
        assert by_device(record) == {os.stat(disk).st_rdev: expected}
    assert by_file(family, pid=program.pid)[disk]["io-time"] == expected


@pytest.mark.stock
@pytest.mark.parametrize("form, fast", [("aio", False),
                                        pytest.param("pread", True, marks=pytest.mark.p2pdma)])
def test_transfers_that_end_before_their_thread_wakes(disk, family, program, form, fast):
    buffer = program("map", program.fd(GPU0.allocate), 64 * KIB) if fast else []
    intervals = pace(program, form, program.fd(disk, "direct"), *buffer)()
    least = 0.95 * drive_time(intervals, program)
    record = family.do("task-get", pid=program.pid, want=WANT)
    assert total(record["stats"], "ops", path="fastpath") == fast * len(intervals)
    assert least <= record["io-time"] <= union(intervals)
    assert least <= by_file(family, pid=program.pid)[disk]["io-time"] <= union(intervals)


def test_processes_that_overlap_in_a_tree_and_a_cgroup(disk, family, cgroup):
    job, *steps = map(cgroup, ("job", "job/0", "job/1"))
    with ExitStack() as stack:
        listener = stack.enter_context(Listener(*WANT))
        family.do("watch-add", pid=os.getpid(), tree=True)
        ranks = [stack.enter_context(Plain()) for _ in steps]
        for step, rank in zip(steps, ranks):
            step.add(rank)
        before = family.do("watch-get", want=WANT)
        parts = [finish() for finish in [pace(rank, "pread", rank.fd(disk, "direct"))
                                         for rank in ranks]]
        for rank, step, part in zip(ranks, steps, parts):
            rank.finish()
            assert listener.exit_record(rank.pid)["io-time"] == own_time(part, rank)
            assert family.do("cgroup-get", cgroup_id=step.id, want=WANT)["io-time"] == \
                own_time(part, rank)
    expected, device = own_time(sum(parts, []), *ranks), os.stat(disk).st_rdev
    assert device not in by_device(before)
    assert by_device(family.do("watch-get", want=WANT))[device] == expected
    assert family.do("cgroup-get", cgroup_id=job.id, want=WANT)["io-time"] == expected


def test_a_watch_lists_its_members_past_and_present_by_their_time(disk, family):
    family.do("watch-add", pid=os.getpid(), tree=True)
    with Plain() as quick, Plain() as slow, Plain() as idle:
        times = {rank.pid: pairs(rank("paced pread", rank.fd(disk, "direct"), reads, 0))
                 for rank, reads in ((slow, 6), (quick, 3))}
        slow.finish()
        wait_for(lambda: family.do("watch-get")["members"] == 3)
        members = family.dump("watch-get", want=WANT)
    assert idle.pid not in [member["pid"] for member in members]
    assert [(member["pid"], member["io-time"], total(member["bypass"], "ops"), "end-time" in member)
            for member in members if member["pid"] in times] == [
        (slow.pid, one_threads_time(times[slow.pid], slow), 6, True),
        (quick.pid, one_threads_time(times[quick.pid], quick), 3, False)]


def test_a_read_that_hangs_counts_while_it_does_and_only_once(standin_disk, disk, family, program):
    """Meanwhile another thread makes many short reads from another drive."""
    def times():
        return [record.get("io-time", 0) for record in (
            family.do("task-get", pid=program.pid, want=WANT), family.do("watch-get", want=WANT),
            by_file(family, pid=program.pid)[disk])]

    other = program.fd(drive("md0"), "direct")
    standin_disk(hang=1)
    try:
        program("spawn 1 paced pread", program.fd(disk, "direct"), 1, 0)
        wait_for(lambda: total(family.do("watch-get", want=WANT)["bypass-stats"], "in-flight"))
        first, began = times(), time.monotonic_ns()
        short = pairs(program("paced pread", other, 60, 5000))
        waited, second = time.monotonic_ns() - began, times()
    finally:
        standin_disk(hang=0)
    [(start, end)] = pairs(program("join"))
    for early, later, last in zip(first, second, times()):
        assert early + 0.95 * waited <= later
        # The drive's delay begins when it is released, and can be a tick short.
        assert later + (DELAY_MS - 10) * 10**6 <= last <= 1.05 * (end - start)
    devices = by_device(family.do("task-get", pid=program.pid, want=WANT))
    assert 0 < devices[os.stat(drive("md0")).st_rdev] <= union(short)


def test_a_watch_begins_with_the_past_of_its_process(disk, family, program):
    intervals = pairs(program("paced pread", program.fd(disk, "direct"), 3, 20_000))
    with Family() as late:
        late.do("watch-add", pid=program.pid)
        assert late.do("watch-get", want=WANT)["io-time"] == one_threads_time(intervals, program)


def test_a_watch_gets_no_time_from_a_set_user_id_program(accounting, disk, filesystem):
    path = shutil.copy(shutil.which("file-workload"), filesystem(device=drive("md0")))
    os.chown(path, BOB, BOB)
    os.chmod(path, 0o4755)
    os.chmod(disk, 0o666)

    def watch():
        become(ALICE)
        family = Family()
        family.do("watch-add", pid=os.getpid(), tree=True)
        with Workload(path) as foreign, Plain() as own:
            foreign("paced pread", foreign.fd(disk, "direct"), 3, 0)
            intervals = pairs(own("paced pread", own.fd(disk, "direct"), 1, 0))
        counted = by_device(family.do("watch-get", want=WANT))[os.stat(disk).st_rdev]
        return drive_time(intervals, own), counted, union(intervals)

    least, counted, most = in_child(watch)
    assert least <= counted <= most


@pytest.mark.stock
class TestFacts:
    SIZE = 4 * MIB

    @pytest.fixture(scope="class")
    def data(self):
        with mounted() as directory:
            yield data_file(directory, self.SIZE)

    @staticmethod
    def rows(family, program):
        """Those of the process, and of its only file."""
        [file] = [record for path, record in by_file(family, pid=program.pid).items() if path]
        return [[row for row in record["bypass"] if row["path"] == "bypass"]
                for record in (family.do("task-get", pid=program.pid, want=WANT), file)]

    def test_one_threads_short_reads_take_the_sum_of_their_latencies(self, data, family, program):
        data.read_bytes()
        fd = program.fd(data)
        intervals = pairs(program("paced pread", fd, 500, 0) + program("paced pread", fd, 50, 500))
        record = family.do("task-get", pid=program.pid, want=WANT)
        file = by_file(family, pid=program.pid)[str(data)]
        latency = total(record["bypass-stats"], "latency-sum")
        assert 0 < record["io-time"] == file["io-time"] == latency <= union(intervals)
        assert [total(rows, "latency-sum") for rows in self.rows(family, program)] == [latency] * 2
        assert file["file"]["size"] == self.SIZE

    def test_faults_have_rows_of_their_own(self, data, family, program):
        evict(data)
        fd = program.fd(data)
        mapped, _ = program("touch read", fd, MIB, 0, 4 * KIB)
        assert program("host pread read", fd, 5000, 3 * MIB) == [5000]
        [file] = [record for path, record in by_file(family, pid=program.pid).items() if path]
        for record in family.do("task-get", pid=program.pid, want=WANT), file:
            faults = total(record["bypass"], "bytes", via="fault")
            assert (faults, total(record["bypass"], "bytes") - faults) == (mapped, 5000)
            assert total(record["bypass"], "latency-sum", via="fault") > 0

    @pytest.mark.parametrize("command", ["host pread read {} 100 0", "touch read {} 1 0 1"])
    def test_fetched_is_what_the_drive_moved(self, data, family, program, command):
        def drive_bytes():
            device = data.stat().st_dev
            with open(f"/sys/dev/block/{os.major(device)}:{os.minor(device)}/stat") as stat:
                return int(stat.read().split()[2]) * 512

        fd = program.fd(data)
        evict(data)
        before = drive_bytes()
        program(command.format(fd))
        for rows in self.rows(family, program):
            fetched = total(rows, "fetched")
            assert fetched > total(rows, "bytes") > 0
            wait_for(lambda: drive_bytes() - before == fetched, "the read-ahead to end")

    def test_each_file_counts_once(self, data, family, program):
        paths = [data.with_name(f"sample-{number}") for number in range(5)]
        for path in paths:
            path.write_bytes(b"x")
        for fd in list(map(program.fd, paths)) * 2:
            assert program("host pread read", fd, 1, 0) == [1]
        assert total(family.do("watch-get", want=WANT)["bypass"], "files") == len(paths)
