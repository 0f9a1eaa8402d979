# SPDX-License-Identifier: GPL-2.0
"""Readers pause, and idle accounts are cached. Totals must be exact all the same."""

import random

import pytest
from tasks import BLOCK, CGROUPS, SEED, moved

pytest_plugins = ["tasks"]

# More than a reader adds up in one hold, and than two blocks of the cache take.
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
