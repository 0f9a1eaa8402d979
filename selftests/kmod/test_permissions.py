# SPDX-License-Identifier: GPL-2.0
"""One user cannot watch another, from whichever namespace."""

import errno
import os
import shutil

import pytest
from guest import wait_for
from identities import (ALICE, BOB, CAP_NET_ADMIN, CAP_SYS_ADMIN, become, become_container_root,
                        in_child, in_pid_namespace)
from netlink import Family
from tasks import BLOCK, CGROUPS, PATH, Listener, Worker, coverage, moved, refusal

pytest_plugins = ["tasks"]

READERS = 2000


def connect_after(change):
    def connect():
        change()
        return Family()
    return connect


def inherit_roots_socket():
    family = Family()
    become(BOB)
    return family


def lend_a_socket_to_root():
    """As when a user tricks a set-user-ID program into writing to his socket."""
    os.setresuid(BOB, BOB, 0)
    family = Family()
    os.setresuid(0, 0, 0)
    return family


# How each caller connects, and whether it may read Alice's I/O and change the module's settings.
CALLERS = {
    "root": (Family, True, True),
    "another user": (connect_after(lambda: become(BOB)), False, False),
    "her user ID with another group": (connect_after(lambda: become(ALICE, BOB)), False, False),
    "root without capabilities": (connect_after(lambda: become(0)), False, False),
    "root of a container": (connect_after(lambda: become_container_root(BOB)), False, False),
    "a user with root's socket": (inherit_roots_socket, False, False),
    "root with a user's socket": (lend_a_socket_to_root, False, False),
    "a reader": (connect_after(lambda: become(BOB, groups=[READERS])), True, False),
    "CAP_NET_ADMIN": (connect_after(lambda: become(BOB, capabilities=[CAP_NET_ADMIN])),
                      True, False),
    "CAP_SYS_ADMIN": (connect_after(lambda: become(BOB, capabilities=[CAP_SYS_ADMIN])),
                      False, True),
}


@pytest.fixture(scope="module")
def alices(accounting):
    with Worker(user=ALICE) as process:
        process.read()
        yield process


@pytest.mark.stock
@pytest.mark.smoke
@pytest.mark.parametrize("caller", CALLERS)
def test_who_may_do_what(alices, parameter, caller):
    connect, may_read, may_change = CALLERS[caller]
    parameter(reader_gid=READERS)

    def ask():
        family, root_cgroup = connect(), os.open(CGROUPS, os.O_RDONLY)
        assert moved(family.do("system-get")) >= BLOCK
        assert len(family.dump("gpu-get")) == 2
        assert family.do("gpu-get", gpu=0) and family.do("status-get")
        assert (alices.pid in (record["pid"] for record in family.dump("task-get"))) == may_read

        for call, name, request in [
            (family.do, "task-get", {"pid": alices.pid}),
            (family.do, "task-get", {"tid": alices.pid}),
            (family.dump, "task-get", {"pid": alices.pid}),
            (family.do, "watch-add", {"pid": alices.pid}),
            (family.do, "cgroup-get", {"cgroup_id": CGROUPS.stat().st_ino}),
            (family.dump, "cgroup-get", {}),
            (family.do, "listen", {}),
        ]:
            assert refusal(call, name, **request) == (None if may_read else errno.EPERM), name

        for name, request, outcome in [
            ("library-add", {"fd": 999, "api": "cufile", "path": "none",
                             "probe": [{"function": "read", "offset": BLOCK, "ending": "unknown"}]},
             errno.EBADF),
            ("library-del", {"id": 999}, errno.ENOENT),
            ("library-skip", {"fd": 999, "pid": 1}, errno.EBADF),
            ("gpu-set", {"gpu": 0}, None),
            ("cgroup-set", {"fd": root_cgroup, "opt_out": 0}, None),
        ]:
            assert refusal(family.do, name, **request) == \
                (outcome if may_change else errno.EPERM), name

    in_child(ask)


def test_there_is_no_reader_group_until_one_is_named(alices):
    def ask():
        become(BOB, gid=0, groups=[0, READERS])
        return refusal(Family().do, "task-get", pid=alices.pid)

    assert in_child(ask) == errno.EPERM


@pytest.mark.smoke
def test_a_user_reads_her_own_process_only_while_it_is_dumpable(worker):
    process = worker(user=ALICE)
    process.read(2)

    def ask():
        become(ALICE)
        family = Family()
        assert moved(family.do("task-get", pid=process.pid)) == 2 * BLOCK
        assert process.pid in (record["pid"] for record in family.dump("task-get"))
        process("undumpable")
        assert refusal(family.do, "task-get", pid=process.pid) == errno.EPERM
        assert refusal(family.do, "watch-add", pid=process.pid) == errno.EPERM
        assert process.pid not in (record["pid"] for record in family.dump("task-get"))

    in_child(ask)


def test_an_ended_process_stays_as_private_as_it_was(family, worker):
    since = family.do("status-get")["time"]
    family.dump("task-get", since=0)
    hers, secret, his = processes = [worker(user=user) for user in (ALICE, ALICE, BOB)]
    for process in processes:
        process.read()
    secret("undumpable")
    with Listener() as listener:
        for process in processes:
            process.end()
            listener.exit_record(process.pid)

    def ask():
        become(ALICE)
        return [record["pid"] for record in Family().dump("task-get", since=since)]

    assert in_child(ask) == [hers.pid]


def test_a_watch_does_not_count_a_set_user_id_program(accounting, filesystem):
    program = shutil.copy(shutil.which("task-workload"), filesystem(device="/dev/drive/md0"))
    os.chown(program, BOB, BOB)
    os.chmod(program, 0o4755)

    def watch():
        become(ALICE)
        family = Family()
        family.do("watch-add", pid=os.getpid(), tree=True)
        with Worker() as own, Worker(program=program) as foreign:
            own.read(1)
            foreign.read(2)
            assert moved(family.do("watch-get")) == BLOCK
        wait_for(lambda: family.do("watch-get")["members"] == 1)
        return family.do("watch-get")

    record = in_child(watch)
    assert moved(record) == BLOCK
    assert coverage(record, PATH) == ("partial", "not-permitted")


@pytest.mark.smoke
def test_a_container_sees_its_own_process_under_its_own_ids(alices):
    def inside():
        family = Family()
        with Worker() as process:
            process.read(2)
            [record] = family.dump("task-get")
            assert (record["pid"], record["uid"], moved(record)) == (process.pid, 0, 2 * BLOCK)
            assert refusal(family.do, "task-get", pid=alices.pid) == errno.ESRCH
            family.do("watch-add", pid=process.pid)
        ended = wait_for(lambda: "end-time" in (record := family.do("watch-get")) and record)
        assert (ended["pid"], ended["uid"], moved(ended)) == (process.pid, 0, 2 * BLOCK)

    def container():
        become_container_root(ALICE)
        in_pid_namespace(inside)

    in_child(container)


def test_each_listener_gets_pids_of_its_own_namespaces(worker):
    outsider = worker()
    outsider.read()

    def inside():
        os.unshare(os.CLONE_NEWNET)
        with Listener() as listener, Worker() as process:
            outsider("brood 1")
            [pid] = process("brood 1")
            record = listener.exit_record(pid)
            assert not any(other.get("pid") for other in listener.records)
            assert not any(other.get("pid") for other in listener.dump("task-get"))
            return record

    with Listener() as listener:
        inner = in_pid_namespace(inside)
        outer = listener.take(lambda record: record["start-time"] == inner["start-time"])
    assert inner["pid"] < outsider.pid < outer["pid"]
    assert inner["stats"] == outer["stats"]


def test_a_watch_is_not_shared_with_the_same_port_in_another_network_namespace(family):
    family.do("watch-add", pid=os.getpid())

    def ask():
        become_container_root(BOB)
        with Family(port=family.socket.getsockname()[0]) as twin:
            return refusal(twin.do, "watch-get")

    assert in_child(ask) == errno.ENOENT
    assert family.do("watch-get")["pid"] == os.getpid()


@pytest.mark.smoke
def test_a_watch_is_not_inherited_with_the_port(accounting):
    with Family() as first:
        first.do("watch-add", pid=os.getpid())
        port = first.socket.getsockname()[0]
    with Family(port=port) as second:
        assert refusal(second.do, "watch-get") == errno.ENOENT
