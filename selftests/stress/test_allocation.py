# SPDX-License-Identifier: GPL-2.0
"""Each place at which the module allocates fails once, by the kernel's failslab, while I/O runs.

The places are read from the relocations of the built module. A new one is therefore tested without
an edit here, and fails the test if none of the activities reaches it.
"""

import errno
import itertools
import os
import re
import signal
import tempfile
from contextlib import ExitStack
from pathlib import Path

import pytest
import vendors
from guest import GPU1, MIB, drive, run
from identities import libc
from injection import failing_once
from netlink import Family
from perf_stat import open_event
from tasks import BLOCK, Listener, attach, losses, moved, unbound

pytest_plugins = ["tasks"]

PTRACE_SEIZE = 0x4206
# The PMU's alloc_percpu() is beyond failslab.
ALLOCATORS = ("gpuio_(cache_)?alloc|__kv?malloc[a-z_]*|kmem_cache_alloc[a-z_]*|kmemdup[a-z_]*|"
              "kstrn?dup|kasprintf|nla_strdup|__alloc_skb|pskb_expand_head")


def allocation_sites():
    """The offset in .text to which each call of an allocator returns, and that allocator."""
    listing = run("sh", "-c", 'readelf -rW "$(modinfo -n gpuio_acct)" | grep -E "$0"',
                  f"^Relocation|PLT32 .* ({ALLOCATORS}) ").stdout
    [text] = (part for part in listing.split("Relocation") if "'.rela.text'" in part)
    return {int(offset, 16) + 4: name
            for offset, name in re.findall(r"^([0-9a-f]+) .* (\w+) - 4$", text, re.M)}


class Activities:
    """All that makes the module allocate. A request may fail for want of memory; I/O may not."""

    def __init__(self, parent, program, cgroup, parameter):
        self.parent, self.program, self.cgroup, self.parameter = parent, program, cgroup, parameter
        self.handle, self.buffer = program.open(drive("md0")), program.alloc("host", BLOCK)
        self.batch = program.checked("setup", 1)
        self.names = itertools.count()
        self.errnos = iter(range(200, 300))
        self.bytes = 0

    def job(self):
        group = self.cgroup(f"job{next(self.names)}")
        group.add(self.parent)
        with Listener("histograms", "details") as listener:
            listener.do("watch-add", pid=self.parent.pid, tree=True)
            self.parent("brood 1")
            self.bytes += BLOCK
            listener.do("watch-get")
            listener.dump("watch-get")
            listener.do("status-get")
            listener.dump("cgroup-get")

    def perf(self):
        open_event().close()

    def library(self):
        assert self.program("register", self.buffer, BLOCK) == [0]
        self.program("queue read 1", self.handle, self.buffer, BLOCK)
        assert self.program("submit", self.batch) == [0]
        assert self.program("reap", self.batch, 1)[2] == BLOCK
        assert self.program("deregister", self.buffer) == [0]
        self.bytes += BLOCK

    def first_call(self):
        *answer, child = self.program("fork read", self.handle, self.buffer, BLOCK)
        assert answer == [BLOCK]
        os.kill(child, signal.SIGKILL)
        self.bytes += BLOCK

    def files(self):
        with tempfile.NamedTemporaryFile() as file:
            self.program("close", self.program.open(file.name, "buffered"))
        with Family() as family:
            family.dump("file-get", pid=self.program.pid, want=["details"])

    def stream(self):
        assert self.program("read-async", self.handle, self.buffer, 0) == [0, 0]

    def new_program(self):
        with vendors.Library(vendors.HIPFILE) as program:
            entry = "read", 1, program.open(drive("md0")), program.alloc(0, BLOCK), BLOCK
            assert program.batch(entry) == {1: BLOCK}
        self.bytes += BLOCK

    def two_drives(self):
        with vendors.Library(vendors.HIPFILE) as program:
            buffer = program.alloc(0, BLOCK)
            for name in "md0", "md1":
                assert program("read", program.open(drive(name)), buffer, BLOCK) == [BLOCK]
                self.bytes += BLOCK

    def attach(self):
        """Nobody maps this file, so its probe never runs."""
        with tempfile.TemporaryFile(buffering=0) as file, Family() as family:
            file.write(bytes(BLOCK))
            family.do("library-add", fd=file.fileno(), api="cufile", path="scratch",
                      probe=[{"function": "read", "offset": 0, "ending": "unknown"}])

    def debugger(self):
        with vendors.Library(vendors.HIPFILE) as program:
            assert not libc.ptrace(PTRACE_SEIZE, program.pid, None, None)

    def large_record(self):
        """Each errno makes a route."""
        target = self.handle, self.program.alloc(0, BLOCK)
        while code := next(self.errnos, 0):
            with vendors.setting("amdgpu", fail_errno=code):
                assert self.program("read", *target, BLOCK) == [-1, code]
        with Family() as family:
            family.do("system-get", want=["details"])

    def gpu(self):
        with unbound(GPU1):
            pass

    def switch(self):
        self.parameter(ais="N")
        self.parameter(ais="Y")


@pytest.mark.debug_kernel
def test_each_allocation_may_fail(worker, cgroup, parameter):
    text = int(Path("/sys/module/gpuio_acct/sections/.text").read_text(), 16)
    sites = allocation_sites()
    assert len(sites) > 20

    with ExitStack() as stack:
        stack.enter_context(vendors.amdgpu())
        attach()
        doing = Activities(worker(), stack.enter_context(vendors.Library(vendors.HIPFILE)), cgroup,
                           parameter)
        activities = [doing.perf, doing.job, doing.library, doing.first_call, doing.files,
                      doing.stream, doing.attach, doing.gpu, doing.switch, doing.new_program,
                      doing.two_drives, doing.debugger, doing.large_record]
        missed = []
        with worker().churning(0, MIB) as load:
            for offset, allocator in sites.items():
                with failing_once(text + offset, large="kvmalloc" in allocator) as failed:
                    for activity in activities:
                        try:
                            activity()
                        except OSError as error:
                            assert error.errno == errno.ENOMEM and failed()
                        if failed():
                            break
                    else:
                        missed.append(f"{allocator} before .text+{offset:#x}")
                # What failed works again.
                activity()

        print(f"{len(sites)} sites")
        assert not missed and not load.errors
        with Family() as family:
            system, lost = family.do("system-get"), losses(family)
        assert moved(system) + lost["bytes"] == doing.bytes + load.bytes
        assert lost["ops"] and lost["details"] and lost["records"]
        assert moved(system, "in-flight") == 0
