# SPDX-License-Identifier: GPL-2.0
"""Histograms, times and hung I/O, against what the test itself measures around each read."""

import os
import random
import time
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import pytest
from direct_io import DIRECTIONS, Counts, Meter, Worker
from guest import CONTROLLER_BUFFER, GPUS, KIB, MIB, PATIENCE_S, drive, wait_for
from netlink import total

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]


@pytest.fixture
def meter(shared_module):
    with Meter() as meter:
        yield meter


def test_histograms_and_times_describe_random_reads(meter):
    choose = random.Random(1)
    sizes = [512, 4 * KIB - 512, 4 * KIB, 8 * KIB - 512, 8 * KIB, MIB]
    sizes += [512 * choose.randint(1, 1 << choose.randint(1, 11)) for _ in range(60)]
    reads = [(size, choose.choice((512, 4 * KIB)) * choose.randrange(1000)) for size in sizes]
    spans = []
    with Worker(drive("near")) as worker:
        for size, offset in reads:
            began = time.monotonic_ns()
            assert worker("read", size, offset) == size
            spans.append((began, time.monotonic_ns()))
        [row] = meter.do("task-get", tid=worker.tid, want=["histograms"])["stats"]

    assert (row["ops"], row["bytes"]) == (len(sizes), sum(sizes))
    assert row["unaligned"] == sum((size | offset) % (4 * KIB) != 0 for size, offset in reads)
    assert +Counter(dict(enumerate(row["size-hist"]))) == \
        Counter((size >> 12).bit_length() for size in sizes)
    assert spans[0][0] <= row["first-time"] <= spans[0][1]
    assert spans[-1][0] <= row["last-time"] <= spans[-1][1]

    edges = meter.do("status-get")["latency-edges"] + [float("inf")]
    buckets = [index for index, count in enumerate(row["latency-hist"]) for _ in range(count)]
    durations = sorted(ended - began for began, ended in spans)
    assert all(edges[index] <= duration for index, duration in zip(buckets, durations, strict=True))
    assert sum(edges[index] for index in buckets) <= row["latency-sum"] <= sum(durations)
    assert row["latency-sum"] < sum(edges[index + 1] for index in buckets)
    assert edges[buckets[-1]] <= row["latency-max"] < edges[buckets[-1] + 1]


def test_hung_io_shows_in_every_scope_with_the_age_of_the_oldest(meter, standin_disk):
    disk = standin_disk(hang=1)
    with Worker(disk) as old, Worker(disk) as young:
        try:
            earliest = time.monotonic_ns()
            pending = [old.start("read", 4 * KIB)]
            wait_for(meter.in_flight)
            latest = time.monotonic_ns()
            pending.append(young.start("read", 4 * KIB, MIB))
            wait_for(lambda: meter.in_flight() == 2)
            for command, request, count in (("system-get", {}, 2), ("gpu-get", {"gpu": 0}, 2),
                                            ("task-get", {"pid": os.getpid()}, 2),
                                            ("task-get", {"tid": old.tid}, 1)):
                asked = time.monotonic_ns()
                rows = meter.do(command, **request)["stats"]
                assert total(rows, "in-flight", direction="read", gpu=0) == count
                age = max(row.get("oldest-age", 0) for row in rows)
                assert asked - latest <= age <= time.monotonic_ns() - earliest
            assert total(meter.do("gpu-get", gpu=1)["stats"], "in-flight") == 0
            assert meter.counted() == Counts()
            released = time.monotonic_ns()
        finally:
            standin_disk(hang=0)
        assert [future.result(PATIENCE_S) for future in pending] == [4 * KIB] * 2
        [row] = meter.do("task-get", tid=old.tid)["stats"]
    assert "in-flight" not in row and "oldest-age" not in row
    assert released - latest <= row["latency-max"] <= time.monotonic_ns() - earliest
    assert (meter.counted(), meter.in_flight()) == (Counts(2, 8 * KIB), 0)


def test_a_thread_that_changes_its_route_is_counted_on_the_new_one(meter):
    """Each step changes at most one of memory, drive and direction."""
    dice, expected = random.Random(1), Counter()
    choices = [(*GPUS, CONTROLLER_BUFFER, None), (drive("near"), drive("md0")), DIRECTIONS]
    route = [options[0] for options in choices]
    with ExitStack() as stack:
        ends = {(memory, disk): stack.enter_context(Worker(disk, memory, 4 * KIB))
                for memory in choices[0] for disk in choices[1]}
        thread = ends[GPUS[0], drive("near")]
        for worker in ends.values():
            worker.pool = thread.pool
        for _ in range(200):
            part = dice.randrange(len(route))
            route[part] = dice.choice(choices[part])
            memory, disk, direction = route
            assert ends[memory, disk](direction, 4 * KIB) == 4 * KIB
            if memory in GPUS:
                expected[GPUS.index(memory), os.stat(disk).st_rdev, direction] += 1
        rows = meter.do("task-get", tid=thread.tid, want=["details"])["route"]
    assert len(expected) == 8
    assert {(row["gpu"], row["device"], row["direction"]): row["ops"] for row in rows} == expected
    assert meter.counted() == Counts(expected.total(), expected.total() * 4 * KIB)


def test_a_process_keeps_what_its_dead_threads_did(meter):
    def own(gpu):
        return Counts.of(meter.do("task-get", pid=os.getpid()), gpu=gpu)

    expected = [own(0), own(1)]
    for number in range(1, 13):
        gpu, size = number % 2, number * 4 * KIB
        with Worker(drive("near"), GPUS[gpu]) as worker:
            assert worker("read", size) == size
            assert Counts.of(meter.do("task-get", tid=worker.tid)) == Counts(1, size)
        expected[gpu] = Counts(expected[gpu].ops + 1, expected[gpu].bytes + size)
        assert [own(0), own(1)] == expected
        wait_for(lambda: not Path(f"/proc/self/task/{worker.tid}").exists())
        assert [own(0), own(1)] == expected
    assert meter.dump("task-get", pid=os.getpid()) == []
