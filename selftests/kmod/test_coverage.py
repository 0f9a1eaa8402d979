# SPDX-License-Identifier: GPL-2.0
"""A figure that may be wrong does not say that it is complete."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import vendors
from guest import load_module, unload_module, wait_for
from meter import Meter, gaps
from netlink import Family
from tasks import BLOCK, DRIVE, coverage, moved

pytest_plugins = ["tasks"]

PATHS = "fastpath", "fallback", "call", "bypass"


@pytest.mark.stock
def test_a_gpu_says_when_there_was_io_of_no_known_gpu(module):
    def states(path):
        return {coverage(record, path) for record in family.dump("gpu-get")}

    with (vendors.nvidia(), vendors.nvidia_fs(), vendors.NvidiaFs() as program,
          Family() as family):
        assert program("io read sync", program.open(), program.buffer(0, BLOCK), BLOCK) == [BLOCK]
        assert states("fastpath") == {("complete", None)}
        nameless = program.checked("map", program.alloc(0, BLOCK), BLOCK, 0x77)
        assert program("io read sync", program.open(), nameless, BLOCK) == [BLOCK]
        assert states("fastpath") == {("partial", "unknown-gpu")}
        assert states("fallback") == {("complete", None)}
        assert coverage(family.do("system-get"), "fastpath") == ("complete", None)

        with vendors.Library(vendors.CUFILE_P2PDMA) as other:
            other.alloc(0, BLOCK)
            assert other("read", other.open(DRIVE), other.alloc(1, BLOCK), 1000) == [1000]
            assert moved(family.do("task-get", pid=other.pid), gpu=None) == 1000
        assert states("fallback") == {("partial", "unknown-gpu")}


@pytest.mark.stock
def test_a_cgroup_that_is_forgotten_does_not_read_as_zero(module, worker, cgroup, parameter):
    group, idle, process = cgroup("job"), cgroup("idle"), worker()
    group.add(process)
    process.read()
    process.end()
    group.remove()
    with Family() as family:
        assert moved(family.do("cgroup-get", cgroup_id=group.id)) == BLOCK
        parameter(linger_secs=0)
        wait_for(lambda: not moved(family.do("cgroup-get", cgroup_id=group.id)), "it to expire")
        record = family.do("cgroup-get", cgroup_id=group.id)
        assert {coverage(record, path) for path in PATHS} == {("none", "forgotten")}
        assert coverage(family.do("cgroup-get", cgroup_id=idle.id), "fastpath") == \
            ("complete", None)


@pytest.mark.stock
def test_a_process_whose_mappings_were_locked_at_the_load_is_not_complete(standin_disk):
    """One thread waits for a disk with the lock held, and another to get it for writing."""
    def waits(task):
        return "\nState:\tD" in Path(f"/proc/{task}/status").read_text()

    unload_module()
    with vendors.nvidia(), vendors.Library(vendors.CUFILE_P2PDMA) as program:
        target = program.open(DRIVE), program.alloc(0, BLOCK)
        disk = program.fd(standin_disk())
        [address] = program("map", disk, BLOCK)
        memory = os.open(f"/proc/{program.pid}/mem", os.O_RDONLY)
        standin_disk(hang=1)
        with ThreadPoolExecutor(1) as pool:
            reader = pool.submit(threading.get_native_id).result()
            try:
                pool.submit(os.pread, memory, 1, address)
                wait_for(lambda: waits(reader), "the reader to wait")
                program.send("map", disk, BLOCK)
                wait_for(lambda: waits(program.pid), "the writer to wait")
                load_module()
                stuck = Meter(program.pid).last
            finally:
                standin_disk(hang=0)
        os.close(memory)
        program.receive()

        *_, child = program("fork read", target[0], program.alloc("host", BLOCK), 1000)
        early = Meter(child).last
        wait_for(lambda: "until" in gaps(Meter(program.pid).last, "fallback")["unexamined"])
        meter = Meter(program.pid)
        assert program("read", *target, 1000) == [1000]
        assert meter.take().bytes_on("fallback") == 1000
        unload_module()
    assert coverage(stuck, "fallback")[0] != "complete"
    assert "until" not in gaps(stuck, "fallback")["unexamined"]
    # The child may have come before the module looked again.
    assert moved(early) == 1000 or coverage(early, "fallback") == ("partial", "unexamined")
