# SPDX-License-Identifier: GPL-2.0
"""Each listener gets one record for each process that did GPU I/O, or learns that it lost one."""

import os
import signal
import socket
import time

import pytest
from guest import load_module, wait_for
from identities import ALICE
from tasks import BLOCK, PATH, Listener, exec_from_thread, losses, moved

pytest_plugins = ["tasks"]


@pytest.mark.smoke
def test_a_record_names_the_process_and_holds_all_its_threads(worker, cgroup):
    group, name = cgroup("job"), b'a\n"\x1b[1m\xff'
    with Listener() as brief, Listener("histograms", "details") as full:
        born = time.monotonic_ns()
        process = worker(user=ALICE)
        group.add(process)
        process(f"name {name.hex()}")
        process("spawn 3 read 0 4096 2")
        process("join")
        dying = time.monotonic_ns()
        process.end(5)
        record, details = brief.exit_record(process.pid), full.exit_record(process.pid)

    assert born < record["start-time"] < dying < record["end-time"] <= record["time"]
    assert (record["uid"], record["comm"]) == (ALICE, os.fsdecode(name))
    assert (record["exit-code"], record.get("lost", 0)) == (5 << 8, 0)
    assert (record["cgroup-id"], record["cgroup-path"]) == (group.id, "/job")
    assert moved(record) == moved(details) == 6 * BLOCK
    assert details["route"] and not record["route"]
    assert sum(sum(row["size-hist"]) for row in details["stats"] if row["path"] == PATH) == 6


def test_threads_and_processes_without_gpu_io_send_nothing(worker):
    with Listener() as listener:
        process = worker()
        threads = process("spawn 2 read 0 4096")
        process("join")
        exec_from_thread(process)
        idle = worker()
        idle.end()
        process.kill()
        record = listener.exit_record(process.pid)
        listener.exit_record(*worker()("brood 1"))

    assert (record["exit-code"], moved(record)) == (signal.SIGKILL, 2 * BLOCK)
    assert not {other.get("pid") for other in listener.records} & {idle.pid, process.pid, *threads}


@pytest.mark.p2pdma
def test_the_record_waits_for_io_that_is_in_flight(family, standin_disk, worker):
    process, other = worker(file=standin_disk(hang=1)), worker()
    with Listener() as listener:
        try:
            assert process("submit read 0 4096 4") == [4]
            os.kill(process.pid, signal.SIGKILL)
            listener.exit_record(*other("brood 1"))
            assert process.pid not in (record.get("pid") for record in listener.records)
            assert moved(family.do("system-get"), "in-flight") == 4
        finally:
            standin_disk(hang=0)
        record = listener.exit_record(process.pid)
    assert (moved(record), moved(record, "in-flight")) == (4 * BLOCK, 0)


def test_a_slow_listener_learns_exactly_how_many_records_it_lost(worker):
    # Otherwise the late record of an earlier test's cgroup could reach just one listener.
    load_module()
    process = worker()
    with Listener() as slow, Listener() as prompt:
        slow.socket.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
        pids = process("brood 30")
        for pid in pids:
            prompt.exit_record(pid)
        wait_for(lambda: slow.lost() + len(slow.records) >= len(pids), "the last record")
        lost = slow.lost()
        assert 0 < lost == len(pids) - len(slow.records) < len(pids)
        assert slow.exit_record(*process("brood 1"))["lost"] == lost
        assert prompt.lost() == 0
        assert losses(prompt)["records"] == lost
