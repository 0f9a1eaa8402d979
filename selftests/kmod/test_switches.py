# SPDX-License-Identifier: GPL-2.0
"""A source can be switched off and on at run time, and the records then say so."""

import time
from collections import Counter

import pytest
from netlink import ENTRIES
from tasks import BLOCK, P2P, PATH, Cgroup, coverage, moved

pytest_plugins = ["tasks"]

SOURCE, SWITCH = ("p2pdma", "p2pdma") if P2P else ("file", "file_io")


def states(family):
    return {source["name"]: source for source in family.do("status-get")["source"]}


def test_io_is_not_counted_while_its_source_is_off(family, worker, parameter):
    witness = worker()
    witness.read(1)
    assert coverage(family.do("task-get", pid=witness.pid), PATH) == ("complete", None)

    before = time.monotonic_ns()
    parameter(**{SWITCH: "N"})
    assert states(family)[SOURCE]["since"] > before
    assert coverage(family.do("status-get"), PATH)[1] == "source-off"
    witness.read(2)

    parameter(**{SWITCH: "Y"})
    newcomer = worker()
    witness.read(4)
    newcomer.read(8)
    old, new = (family.do("task-get", pid=process.pid) for process in (witness, newcomer))
    assert (moved(old), coverage(old, PATH)) == (5 * BLOCK, ("partial", "source-off"))
    assert (moved(new), coverage(new, PATH)) == (8 * BLOCK, ("complete", None))
    assert coverage(family.do("system-get"), PATH)[0] == "partial"


@pytest.mark.parametrize("source", ENTRIES["source"][0 if P2P else 1:])
def test_a_switch_changes_its_own_source_alone(family, parameter, source):
    def now():
        return {name: source["state"] for name, source in states(family).items()}

    before, switch = now(), "file_io" if source == "file" else source
    parameter(**{switch: "N"})
    assert now() == before | {source: "off"}
    parameter(**{switch: "Y"})
    assert now() == before


@pytest.mark.p2pdma
def test_io_in_flight_at_the_switch_does_not_hang_in_the_counters(family, standin_disk, worker,
                                                                  parameter):
    process = worker(file=standin_disk(hang=1))
    try:
        assert process("submit read 0 4096 3") == [3]
        parameter(p2pdma="N")
    finally:
        standin_disk(hang=0)
    assert process("reap") == [3, 0, 3 * BLOCK]
    parameter(p2pdma="Y")
    process.read(5)

    record = family.do("task-get", pid=process.pid)
    assert (moved(record), moved(record, "in-flight")) == (5 * BLOCK, 0)
    assert coverage(record, "fastpath")[0] == "partial"


@pytest.mark.stock
def test_cgroups_that_are_made_after_a_gap_do_not_have_it(family, parameter):
    """There are more of them than the module keeps births."""
    def state(group):
        return coverage(family.do("cgroup-get", cgroup_id=group.id), PATH)

    groups = [Cgroup("before")]
    try:
        parameter(**{SWITCH: "N"})
        groups.append(Cgroup("during"))
        parameter(**{SWITCH: "Y"})
        for number in range(1100):
            groups.append(Cgroup(f"after{number}"))
        assert Counter(map(state, groups[:2])) == {("partial", "source-off"): 2}
        assert Counter(map(state, groups[2:])) == {("complete", None): 1100}
    finally:
        for group in groups:
            group.path.rmdir()
