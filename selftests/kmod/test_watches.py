# SPDX-License-Identifier: GPL-2.0
"""A watch keeps the totals of a process or a tree for as long as its socket is open."""

import errno
import os
import signal
from contextlib import ExitStack

import pytest
from guest import NOBODY, load_module, wait_for
from identities import become, in_child
from netlink import Family
from tasks import BLOCK, exec_from_thread, memory_used, moved, refusal

pytest_plugins = ["tasks"]


def finished(family):
    return wait_for(lambda: "end-time" in (record := family.do("watch-get"))
                    and not record.get("members") and record, "the watched processes to end")


def test_the_totals_outlive_the_process(family, worker):
    process = worker()
    process.read(2)
    family.do("watch-add", pid=process.pid)
    process.read(3)
    process("brood 1")
    running = family.do("watch-get")
    assert (moved(running), running["members"]) == (5 * BLOCK, 1)
    assert "end-time" not in running and "exit-code" not in running

    process.end(7)
    record = finished(family)
    assert (record["pid"], record["exit-code"], moved(record)) == (process.pid, 7 << 8, 5 * BLOCK)
    assert refusal(family.do, "task-get", pid=process.pid) == errno.ESRCH


def test_a_process_without_gpu_io_ends_its_watch_too(family, worker):
    process = worker()
    family.do("watch-add", pid=process.pid)
    process.kill()
    record = finished(family)
    assert (record["exit-code"], moved(record)) == (signal.SIGKILL, 0)


@pytest.mark.smoke
def test_a_tree_holds_later_children_and_orphans_and_nobody_else(family, worker):
    process, stranger = worker(), worker()
    [elder] = process("heir")
    family.do("watch-add", pid=process.pid, tree=True)
    process("brood 3")
    process("fork brood 2")
    [orphan] = process("heir")
    stranger.read()
    os.kill(elder, signal.SIGUSR1)
    process.end()

    wait_for(lambda: family.do("watch-get")["members"] == 1, "only the orphan to be left")
    assert moved(family.do("watch-get")) == 5 * BLOCK
    os.kill(orphan, signal.SIGUSR1)
    assert moved(finished(family)) == 6 * BLOCK


def test_a_watcher_among_the_descendants_is_left_out(family, worker):
    def watch():
        own, watcher = worker(), Family()
        own.read(1)
        watcher.do("watch-add", pid=os.getppid(), tree=True, descendants=True)
        own("brood 4")
        return moved(watcher.do("watch-get"))

    worker().read(2)
    assert in_child(watch) == 2 * BLOCK


@pytest.mark.parametrize("request_name", ["watch-add", "listen"])
def test_only_open_sockets_count_against_a_users_limits(family, request_name):
    """As when a loop measures each of its short steps."""
    def subscribe():
        become(NOBODY)
        request = {"pid": os.getpid()} if request_name == "watch-add" else {"want": ["starts"]}
        with ExitStack() as sockets:
            for _ in range(63):
                sockets.enter_context(Family()).do(request_name, **request)
            for _ in range(20):
                with Family() as brief:
                    brief.do(request_name, **request)
            sockets.enter_context(Family()).do(request_name, **request)
            return refusal(sockets.enter_context(Family()).do, request_name, **request)

    assert in_child(subscribe) == errno.EUSERS


def test_watches_overlap_without_disturbing_each_other(family, worker):
    family.do("watch-add", pid=os.getpid(), tree=True)
    process = worker()
    with Family() as tree, Family() as single:
        tree.do("watch-add", pid=process.pid, tree=True)
        single.do("watch-add", pid=process.pid)
        with Family() as closed:
            closed.do("watch-add", pid=process.pid, tree=True)
        process.read(1)
        process("brood 2")
        worker().read(4)
        process.end()
        assert [moved(finished(watch)) for watch in (single, tree)] == [BLOCK, 3 * BLOCK]
    assert moved(family.do("watch-get")) == 7 * BLOCK


@pytest.mark.smoke
def test_a_watch_follows_an_exec_by_another_thread(family, worker):
    process = worker()
    family.do("watch-add", pid=process.pid)
    process.read(1)
    exec_from_thread(process)
    process.read(2)
    assert moved(family.do("task-get", pid=process.pid)) == 3 * BLOCK
    assert "end-time" not in family.do("watch-get")
    process.end()
    assert moved(finished(family)) == 3 * BLOCK


def test_the_members_that_are_listed_are_bounded(family, worker):
    process = worker()
    family.do("watch-add", pid=process.pid, tree=True)
    process("brood 135")
    times = [member["io-time"] for member in family.dump("watch-get", want=["time"])]
    assert len(times) == 128 and times == sorted(times, reverse=True)


def test_a_socket_has_one_watch(family):
    family.do("watch-add", pid=os.getpid())
    assert refusal(family.do, "watch-add", pid=1) == errno.EBUSY
    assert family.do("watch-get")["pid"] == os.getpid()


def test_closing_the_socket_frees_the_watch(family, worker):
    before = memory_used(family)
    process = worker()
    with Family() as watcher:
        watcher.do("watch-add", pid=process.pid, tree=True)
        process("repeat 20 fork stop")
        assert watcher.do("watch-get")["members"] == 21
    process.end()
    wait_for(lambda: memory_used(family) <= before, "the watch's memory")


def test_neither_a_watch_nor_a_listener_pins_the_module(family):
    family.do("watch-add", pid=os.getpid(), tree=True)
    family.do("listen")
    first = family.do("status-get")["load-id"]
    load_module()
    with Family() as fresh:
        assert fresh.do("status-get")["load-id"] != first
        family.id = fresh.id
    assert refusal(family.do, "watch-get") == errno.ENOENT
