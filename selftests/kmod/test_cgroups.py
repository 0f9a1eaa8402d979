# SPDX-License-Identifier: GPL-2.0
"""I/O stays with the cgroup in which it was submitted, and the shares add up."""

import os

import pytest
from guest import calls_of, wait_for
from tasks import BLOCK, CGROUPS, DRIVE, Listener, coverage, memory_used, moved

pytest_plugins = ["tasks"]


def blocks(family, group, share="subtree", **match):
    return moved(family.do("cgroup-get", cgroup_id=group.id, share=share), **match) / BLOCK


def listed(family, share="subtree"):
    return {record["cgroup-id"]: record for record in family.dump("cgroup-get", share=share)}


def assert_the_shares_make_the_system_total(family):
    def balanced():
        return moved(family.do("system-get")) == sum(
            moved(record) for share in ("own", "expired")
            for record in listed(family, share).values())

    # A cgroup may expire between the two dumps.
    assert balanced() or balanced()


@pytest.mark.smoke
def test_a_subtree_holds_its_children_and_their_dead(family, worker, cgroup):
    job, step, task, other = map(cgroup, ("job", "job/step", "job/step/task", "other"))
    process = worker()
    for group, count in (job, 1), (task, 2), (other, 4):
        group.add(process)
        process.read(count)
    task.add(process)
    process("brood 8")

    assert [blocks(family, group) for group in (job, step, task, other)] == [11, 10, 10, 4]
    assert [blocks(family, group, "own") for group in (job, step, task)] == [1, 0, 10]
    assert family.do("task-get", pid=process.pid)["cgroup-id"] == task.id
    process.end()
    assert blocks(family, job) == 11

    records = listed(family)
    assert [(records[group.id]["cgroup-path"], records[group.id]["cgroup-parent-id"])
            for group in (job, task)] == [("/job", CGROUPS.stat().st_ino),
                                          ("/job/step/task", step.id)]
    order = list(records)
    assert order.index(job.id) < order.index(step.id) < order.index(task.id)
    assert_the_shares_make_the_system_total(family)


def test_a_cgroup_without_gpu_io_has_no_rows(family, cgroup):
    idle = cgroup("idle")
    record = family.do("cgroup-get", cgroup_id=idle.id)
    assert not record["stats"] and record["coverage"]
    assert idle.id not in listed(family)


def test_a_name_is_any_bytes(family, worker, cgroup):
    name = os.fsdecode(b'"\\ \x1b\xff' + 240 * b"n")
    groups = [cgroup("/".join([name] * depth)) for depth in range(1, 5)]
    process = worker()
    groups[-1].add(process)
    process.read()
    assert listed(family)[groups[-1].id]["cgroup-path"] == 4 * f"/{name}"


@pytest.mark.p2pdma
def test_io_in_flight_stays_behind_when_its_process_moves(family, standin_disk, worker, cgroup):
    first, second = cgroup("first"), cgroup("second")
    process = worker(file=standin_disk(hang=1))
    with Listener() as listener:
        try:
            first.add(process)
            assert process("submit read 1 4096 3") == [3]
            second.add(process)
            assert process("submit read 0 4096 1") == [1]
            first.remove()
        finally:
            standin_disk(hang=0)
        assert process("reap") == [4, 0, 4 * BLOCK]
        assert moved(listener.cgroup_record(first), gpu=1) == 3 * BLOCK
    assert (blocks(family, first), blocks(family, second, gpu=0)) == (3, 1)


@pytest.mark.smoke
def test_a_removed_cgroup_is_reported_lingers_and_expires(family, worker, cgroup, parameter):
    job, step = cgroup("job"), cgroup("job/step")
    process = worker()
    step.add(process)
    process.read(3)
    job.add(process)
    process.read(1)

    with Listener() as listener:
        step.remove()
        final = listener.cgroup_record(step)
        assert (final["cgroup-path"], final["cgroup-parent-id"]) == ("/job/step", job.id)
        assert moved(final) == 3 * BLOCK and final["start-time"] < final["end-time"]
        assert listed(family)[step.id]["end-time"] == final["end-time"]
        assert blocks(family, step) == 3
        assert blocks(family, cgroup("job/step")) == 0
        (job.path / "step").rmdir()

        parameter(linger_secs=0)
        wait_for(lambda: step.id not in listed(family), "the cgroup to expire")
        assert [blocks(family, job, share) for share in ("subtree", "own", "expired")] == [4, 1, 3]
        assert_the_shares_make_the_system_total(family)

        process.end()
        job.remove()
        assert moved(listener.cgroup_record(job)) == 4 * BLOCK


def test_removed_cgroups_are_neither_pinned_nor_leaked(family, worker, cgroup, parameter):
    top, process = cgroup("top"), worker()
    top.add(process)
    process.read()
    before = memory_used(family)
    for number in range(10):
        group = cgroup(f"top/{number}")
        group.add(process)
        process.read()
        top.add(process)
        group.remove()

    # The process lives on and does no more I/O, and the records still linger.
    wait_for(lambda: "nr_dying_descendants 0\n" in (top.path / "cgroup.stat").read_text(),
             "the kernel to free the cgroups")
    assert blocks(family, group) == 1
    parameter(linger_secs=0)
    wait_for(lambda: blocks(family, top, "expired") == 10, "the cgroups to expire")
    top_alone = memory_used(family)
    process.end()
    top.remove()
    wait_for(lambda: memory_used(family) < min(before, top_alone), "their memory")


@pytest.mark.smoke
@pytest.mark.p2pdma
def test_io_that_io_max_defers_is_charged_to_the_cgroup(family, worker, cgroup):
    (CGROUPS / "cgroup.subtree_control").write_text("+io")
    slow, device = cgroup("slow"), os.stat(DRIVE).st_rdev
    (slow.path / "io.max").write_text(f"{os.major(device)}:{os.minor(device)} riops=10")
    process = worker()
    slow.add(process)
    before = moved(family.do("system-get", unowned=True))

    def read_until_some_are_deferred():
        assert process("submit read 0 4096 6") == [6]
        done.append(process("reap")[2])
        return moved(family.do("system-get", unowned=True)) - before

    done = []
    unowned = wait_for(read_until_some_are_deferred)
    record = family.do("task-get", pid=process.pid)
    assert blocks(family, slow, "own") * BLOCK == sum(done) == moved(record) + unowned
    assert coverage(record, "fastpath") == ("partial", "deferred")
    assert not [other for other in family.dump("task-get") if other["comm"].startswith("kworker")]
    assert_the_shares_make_the_system_total(family)


@pytest.mark.p2pdma
def test_a_kernel_worker_finds_its_account_without_the_global_lock(family, worker, cgroup):
    """gpuio_cgroup_get() runs only under that lock."""
    (CGROUPS / "cgroup.subtree_control").write_text("+io")
    slow, device = cgroup("slow"), os.stat(DRIVE).st_rdev
    (slow.path / "io.max").write_text(f"{os.major(device)}:{os.minor(device)} riops=20")
    process = worker()
    slow.add(process)
    before = moved(family.do("system-get", unowned=True), "ops")

    def deferred():
        assert process("submit read 0 4096 8") == [8] and process("reap")[0] == 8
        return moved(family.do("system-get", unowned=True), "ops") - before

    with calls_of("gpuio_acct:gpuio_cgroup_get") as calls:
        wait_for(lambda: deferred() >= 10)
        assert calls() <= 2
