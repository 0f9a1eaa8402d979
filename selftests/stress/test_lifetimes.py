# SPDX-License-Identifier: GPL-2.0
"""What is freed while others may still use it, and want of memory where locks are held.

The sanitizers judge the races: a report of theirs fails the machine's run.
"""

import errno
import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from itertools import count

import pytest
import vendors
from guest import KIB, wait_for
from injection import failing_nth, fragmented
from netlink import Family, total
from tasks import BLOCK, DRIVE, SCALE, Listener, losses, memory_used, moved

pytest_plugins = ["tasks"]

STOCK = 32 * KIB
COSTLY_ORDER = 4


@pytest.mark.two_cpus
def test_threads_that_exit_together_give_registered_bytes_back_once(family):
    """Up to Linux 6.12 each of them can look like the process's last."""
    def registered():
        return total(family.do("system-get", want=["details"])["event"], "bytes",
                     event="nvfs-mapped")

    with vendors.nvidia(), vendors.nvidia_fs():
        for _ in range(4 * SCALE):
            with vendors.NvidiaFs() as program:
                program.buffer(0, 64 * KIB)
                program.buffer(1, 64 * KIB)
                assert registered() == 128 * KIB
                program("spawn 16 pause")
            wait_for(lambda: registered() == 0, "the gauges to fall")


@pytest.mark.two_cpus
def test_a_thread_does_io_while_its_account_in_a_removed_cgroup_is_freed(family, worker, cgroup):
    top, process, blocks = cgroup("top"), worker(), 0
    with Listener() as listener:
        for number in range(3 * SCALE):
            group = cgroup(f"top/{number}")
            group.add(process)
            # From the second on, the account remembers its row.
            process.read(3)
            top.add(process)
            group.remove()
            process.read()
            blocks += 4
        assert moved(listener.cgroup_record(group)) == 3 * BLOCK
    process.read()
    assert moved(family.do("cgroup-get", cgroup_id=top.id)) == (blocks + 1) * BLOCK


@pytest.mark.debug_kernel
def test_an_attach_survives_the_failure_of_any_allocation_in_the_kernel(family, tmp_path):
    """Those of fsnotify too, which then calls back into the module. Nobody maps the file."""
    outcomes = []

    def add():
        try:
            outcomes.append(family.do("library-add", fd=file.fileno(), api="cufile", path="x",
                                      probe=[{"function": "read", "offset": 0,
                                              "ending": "unknown"}])["id"])
        except OSError as error:
            assert error.errno == errno.ENOMEM
            outcomes.append(None)

    for number in count(1):
        with open(shutil.copy(vendors.HIPFILE, tmp_path / str(number))) as file:
            if not failing_nth(number, add):
                break
    assert None in outcomes and outcomes[-1]
    for library in family.dump("library-get"):
        family.do("library-del", id=library["id"])


@pytest.mark.debug_kernel
@pytest.mark.p2pdma
def test_a_large_record_needs_no_contiguous_memory(family):
    """Each errno makes a route, and their rows take several pages."""
    codes = set(range(1, 201)) - {errno.EINTR, errno.EAGAIN, errno.ENODEV, errno.ENOTTY,
                                  errno.EREMOTEIO}

    def errnos(record):
        return {row["errno"] for row in record["route"] if row["path"] == "fastpath"}

    with vendors.amdgpu(), vendors.Library(vendors.HIPFILE) as program, \
            Listener("details") as listener:
        target = program.open(DRIVE), program.alloc(0, BLOCK)
        for code in codes:
            vendors.parameter("amdgpu", "fail_errno").write_text(str(code))
            assert program("read", *target, BLOCK) == [-1, code]
        # A dump's buffers have a fixed size, of an order that the kernel tries until it gets one.
        with fragmented(COSTLY_ORDER):
            assert [errnos(record) for record in family.dump("task-get", want=["details"])
                    if record["pid"] == program.pid] == [codes]
        with fragmented(2):
            assert errnos(family.do("task-get", pid=program.pid, want=["details"])) == codes
            program.finish()
            wait_for(lambda: listener.lost() or program.pid in
                     (record.get("pid") for record in listener.records), "its exit record")
        assert not listener.lost()
        assert errnos(listener.exit_record(program.pid)) == codes


@pytest.mark.stock
@pytest.mark.two_cpus
def test_the_memory_in_use_is_exact_on_any_cpu_and_stays_under_its_cap(module, worker, parameter):
    """The cap may come early by what other CPUs have set aside."""
    def on_cpu(cpu):
        process = worker()
        os.sched_setaffinity(process.pid, {cpu})
        return process

    def used_by(process):
        before = memory_used(family)
        process("crowd 8")
        return memory_used(family) - before

    with Family() as family:
        processes = [on_cpu(cpu) for cpu in (0, 1, 0)]
        for process in processes:
            process.read()
        [cost] = set(map(used_by, processes))
        assert cost > 0

        # Root too gets half of what the others leave, and here all that is in use is root's.
        room = memory_used(family) + 5 * cost
        parameter(max_memory_kb=2 * room // KIB)
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda process: process("crowd 32"), processes[:2]))
        assert room - os.cpu_count() * STOCK < memory_used(family) <= room
        assert losses(family)["ops"]
