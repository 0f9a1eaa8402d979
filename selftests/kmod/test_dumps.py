# SPDX-License-Identifier: GPL-2.0
"""One request lists every process, whatever the processes do meanwhile."""

import errno
import os
import signal
from pathlib import Path

import pytest
from guest import wait_for
from netlink import join
from tasks import BLOCK, Listener, moved, refusal

pytest_plugins = ["tasks"]

ALL = ["histograms", "details"]


def now(family):
    return family.do("status-get")["time"]


def test_a_dump_lists_each_process_that_did_gpu_io(family, worker):
    idle, busy = worker(), worker()
    busy.read(2)
    records = {record["pid"]: record for record in family.dump("task-get", want=ALL)}
    single = family.do("task-get", pid=busy.pid, want=ALL)

    assert idle.pid not in records
    assert records[busy.pid] | {"time": 0} == single | {"time": 0}
    assert moved(single) == 2 * BLOCK
    assert not family.do("task-get", pid=idle.pid)["stats"]


def test_threads_are_listed_while_they_live_and_counted_for_ever(family, worker):
    process = worker()
    process("spawn 2 read 0 4096 4")
    process("join")
    process("crowd 3")
    living = {int(path.name) for path in Path(f"/proc/{process.pid}/task").iterdir()}
    threads = family.dump("task-get", pid=process.pid)

    assert {thread["tid"] for thread in threads} == living - {process.pid}
    assert [moved(thread) for thread in threads] == 3 * [BLOCK]
    assert moved(family.do("task-get", tid=threads[0]["tid"])) == BLOCK
    whole = family.do("task-get", pid=threads[0]["tid"])
    assert (whole["pid"], moved(whole)) == (process.pid, 11 * BLOCK)


@pytest.mark.smoke
def test_a_paused_dump_gives_each_survivor_once(family, worker):
    """The kernel fills the next datagram only when the last is read, so the reader can step in."""
    parent, churner = worker(), worker()
    children = parent("repeat 100 fork read 0 4096")[3::4]
    doomed, survivors = children[::3], set(children) - set(children[::3])
    churner("spawn 1 brood 0")

    seen = []
    for record in join(family.messages("task-get", "dump", want=ALL)):
        seen.append(record)
        if doomed:
            os.kill(doomed.pop(), signal.SIGKILL)
    churner("stop")
    churner("join")

    identities = [(record["pid"], record["start-time"]) for record in seen]
    assert len(identities) == len(set(identities))
    assert {record["pid"] for record in seen if moved(record) == BLOCK} >= survivors


def test_a_reused_pid_starts_at_zero(family, worker):
    parent = worker()

    def reuse():
        [pid] = parent("brood 1")
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(pid - 1))
        return parent("fork read 0 4096 2")[3] == pid and pid

    with Listener() as listener:
        pid = wait_for(reuse, "a PID to be reused")
        old, new = listener.exit_record(pid), family.do("task-get", pid=pid)
    assert (moved(old), moved(new)) == (BLOCK, 2 * BLOCK)
    assert old["start-time"] < new["start-time"]


def test_since_gives_what_changed_or_ended(family, worker):
    begun = now(family)
    still, busy, ending = processes = [worker() for _ in range(3)]
    for process in processes:
        process.read()
    since = now(family)
    assert {record["pid"] for record in family.dump("task-get", since=0)} >= \
        {process.pid for process in processes}

    busy.read()
    with Listener() as listener:
        [brief] = still("brood 1")
        ending.end(3)
        listener.exit_record(brief)
        listener.exit_record(ending.pid)
    later = now(family)
    records = {record["pid"]: record for record in family.dump("task-get", since=since)
               if record["start-time"] > begun}

    assert {pid: (moved(record), record.get("exit-code")) for pid, record in records.items()} == \
        {busy.pid: (2 * BLOCK, None), ending.pid: (BLOCK, 3 << 8), brief: (BLOCK, 0)}
    assert not family.dump("task-get", since=later)
    assert ending.pid not in (record["pid"] for record in family.dump("task-get"))


@pytest.mark.smoke
def test_since_says_when_an_ended_process_was_forgotten(family, worker, parameter):
    since = now(family)
    family.dump("task-get", since=0)
    parameter(linger_secs=0)
    worker()("brood 1")
    assert wait_for(lambda: refusal(family.dump, "task-get", since=since)) == errno.ESTALE
    assert refusal(family.dump, "task-get", since=0) is None
