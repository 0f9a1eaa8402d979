# SPDX-License-Identifier: GPL-2.0
"""Readers pause, and idle accounts are folded. Totals must be exact all the same."""

import random
import time

import pytest
from tasks import BLOCK, CGROUPS, SEED, moved

pytest_plugins = ["tasks"]

# More than a reader adds up in one hold, and than the module keeps while they are idle.
THREADS = 150


def test_totals_are_exact_while_idle_threads_wake_and_end(family, worker):
    dice, start = random.Random(SEED), moved(family.do("system-get"))
    crowds = [worker() for _ in range(3)]
    expected = 0
    for process in crowds:
        process.read()
        process("crowd", THREADS // 3)
        expected += (1 + THREADS // 3) * BLOCK
    while crowds:
        for _ in range(3):
            system = family.do("system-get", want=["histograms", "details"])
            assert moved(system) - start == expected
            assert sum(row["bytes"] for row in system["route"]) == moved(system)
            assert all(sum(row["size-hist"]) == row["ops"] for row in system["stats"])
            dice.choice(crowds).read()
            expected += BLOCK
        crowds.pop().end()


def test_a_thread_goes_on_counting_after_its_idle_account_was_folded(family, worker):
    def totals():
        records = [family.do("task-get", tid=process.pid, want=["time"]),
                   family.do("task-get", pid=process.pid, want=["time"]),
                   family.do("cgroup-get", cgroup_id=CGROUPS.stat().st_ino),
                   family.do("system-get")]
        return list(map(moved, records)), records[1]["io-time"]

    process = worker()
    process.read()
    process("crowd", THREADS)
    before, io_time = totals()
    # An account is idle after 5 s, and the reaper looks once a second. Nothing shows a fold.
    time.sleep(6.5)
    assert totals() == (before, io_time)
    process.read()
    after, later = totals()
    assert after == [count + BLOCK for count in before] and later > io_time


@pytest.mark.sample("watch")
@pytest.mark.parametrize("scope", ["system", "cgroup", "watch"])
def test_a_reader_meets_each_thread_once_while_they_are_folded(family, worker, scope):
    request = {"system": {}, "cgroup": {"cgroup_id": CGROUPS.stat().st_ino}, "watch": {}}[scope]
    process = worker()
    family.do("watch-add", pid=process.pid)
    start = moved(family.do(f"{scope}-get", **request))
    process("crowd", THREADS)
    process.process.kill()
    seen = [moved(family.do(f"{scope}-get", **request)) - start]
    while "end-time" not in family.do("task-get", pid=process.pid):
        seen.append(moved(family.do(f"{scope}-get", **request)) - start)
    assert set(seen) == {THREADS * BLOCK}
