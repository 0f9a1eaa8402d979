# SPDX-License-Identifier: GPL-2.0
"""The module's costs in instructions, beside its peers'. Runs in `machine/run --icount`."""

import argparse
import ctypes
import fcntl
import os
import shutil
import struct
import sys
import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from statistics import median

import advice
import files
import interfaces
import observers
import others
import reports
import scaling
import tools
import vendors
from common import DISK, reader, row
from guest import GPU0, GPU1, KIB, MIB, run
from netlink import Family
from observers import Ops
from scopes import inside, tidy_cgroups
from vendors import Workload

CALLS = 1000
FORK_ROUNDS = 9
PARTITION = f"{DISK}1"
BLKPG, BLKPG_ADD_PARTITION = 0x1269, 1
# Where the array of struct page begins on x86-64 without KASLR, and the size of one.
VMEMMAP, STRUCT_PAGE = 0xffffea0000000000, 64


def steady(before: float, after: float) -> float:
    """The cost with nothing attached, which must not have moved during a comparison."""
    assert abs(before - after) <= max(2, before / 500), f"the baseline went {before} to {after}"
    return min(before, after)


def read_cost(made: Ops | None, gpu: bool = True) -> int:
    with reader(gpu) as program:
        cost, count = program("reads")
        if made is not None:
            made[program.pid] += count
    return cost


def add_partition() -> None:
    """To the module it is another drive. The formats are blkpg_partition's and its ioctl's."""
    partition = ctypes.create_string_buffer(struct.pack("qqi132x", MIB, MIB, 1))
    with open(DISK, "rb") as disk:
        fcntl.ioctl(disk, BLKPG, struct.pack("iiiP", BLKPG_ADD_PARTITION, 0, len(partition),
                                             ctypes.addressof(partition)))


def block() -> None:
    def costs(observer: AbstractContextManager[Ops]) -> list[int]:
        with observer as made:
            return [read_cost(made), read_cost(None, gpu=False)]

    def alternating_costs(observer: AbstractContextManager[Ops]) -> list[int]:
        with observer as made, reader() as program:
            answers = [program("alternate", GPU1.allocate),
                       program("alternate", GPU0.allocate, PARTITION)]
            made[program.pid] = sum(reads for _, reads in answers)
        return [cost for cost, _ in answers]

    def paced_cost(observer: AbstractContextManager[Ops]) -> int:
        """Each read's time goes to the process and four cgroups at once, as from a slow drive."""
        with tidy_cgroups(), observer as made, reader(launcher=inside("pods/pod/main")) as program:
            cost, made[program.pid] = program("paced")
        return cost

    bar = Path("/sys/bus/pci/devices", GPU0.pci, "resource").read_text().split()[:2]
    pages = [VMEMMAP + (int(address, 16) + 1) // (4 * KIB) * STRUCT_PAGE for address in bar]
    before = costs(observers.nothing())
    ours = costs(observers.module())
    blocks_only = costs(observers.module("file_io=N"))
    with observers.module("p2pdma=N", "file_io=N"):
        off = read_cost(None, gpu=False)
    peer = costs(observers.bpftrace("block.bt", *pages))
    gpu, host = map(steady, before, costs(observers.nothing()))
    row("P2P read", ours[0] - gpu, 240,
        f"bpftrace +{peer[0] - gpu:,.0f}; the read alone {gpu:,.0f}")
    row("  the block hooks alone", blocks_only[0] - gpu, 240)
    with vendors.nvidia(), observers.module() as made, reader() as program:
        program("open-gpu")
        cost, made[program.pid] = program("reads")
    row("  in a GPU program, with its file", cost - gpu)
    row("  after a pause, in a pod",
        paced_cost(observers.module()) - paced_cost(observers.nothing()))
    add_partition()
    for case, cost, alone in zip(("into two GPUs", "from two drives"),
                                 alternating_costs(observers.module()),
                                 alternating_costs(observers.nothing())):
        row(f"  {case} by turns", cost - alone, (peer[0] - gpu) / 5)
    row("read into host memory", ours[1] - host, 80 + 130,
        f"bpftrace +{peer[1] - host:,.0f}; the read alone {host:,.0f}")
    row("  the block hooks alone", blocks_only[1] - host, 40)
    row("  with both sources off", off - host, 0)


def calls() -> None:
    """AIS reads from tmpfs, as from NFS, so that the block hooks add nothing to it."""
    data, watched = Path("/tmp/data"), Path("/tmp/libhipfile.so.0")
    data.write_bytes(bytes(4 * KIB))
    shutil.copy(vendors.HIPFILE, watched)

    def call_cost(made: Ops, program: Workload, *call: object) -> float:
        times = []
        for _ in range(4):
            start = time.monotonic_ns()
            program.send("repeat", CALLS, *call)
            line = program.answers.readline()
            times.append(time.monotonic_ns() - start)
            assert line.split() == [str(4 * KIB)] * CALLS, line[:80]
            made[program.pid] += CALLS
        return min(times) / CALLS

    def library_cost(made: Ops, library: Path, **env: str) -> float:
        with vendors.Library(library, env=env) as program:
            return call_cost(made, program, "read", program.open(data), program.alloc(0, 4 * KIB),
                             4 * KIB)

    def costs(made: Ops) -> list[float]:
        with vendors.NvidiaFs() as program:
            nvfs = call_cost(made, program, "io", "read", "sync", program.open(),
                             program.buffer(0, 64 * KIB), 4 * KIB)
        return [library_cost(made, vendors.HIPFILE, HIPFILE_UNSUPPORTED_FILE_SYSTEMS="true"), nvfs,
                library_cost(made, watched, HIPFILE_FORCE_COMPAT_MODE="true")]

    def costs_under(observer: AbstractContextManager[Ops]) -> list[float]:
        with observer as made:
            return costs(made)

    with vendors.amdgpu(), vendors.nvidia(), vendors.nvidia_fs():
        vendors.parameter("nvfs_disk", "complete_inline").write_text("1")
        before = costs_under(observers.nothing())
        ours = costs_under(observers.module())
        with observers.module() as made:
            vendors.attach(watched)
            probed = costs(made)[2]
        peer = costs_under(observers.bpftrace("calls.bt"))
        alone = list(map(steady, before, costs_under(observers.nothing())))
    for index, case in enumerate(("ais ioctl", "nvfs ioctl", "hipFile call, fallback")):
        row(case, ours[index] - alone[index], (peer[index] - alone[index]) / 10,
            f"bpftrace +{peer[index] - alone[index]:,.0f}; alone {alone[index]:,.0f}")
    row("  with probes", probed - alone[2])


def threads() -> None:
    def cost(observer: AbstractContextManager[Ops], count: int) -> int:
        with observer as made, reader() as program:
            program("threads", count)
            turns = [program("turns") for _ in range(3)]
            made[program.pid] += count + sum(reads for _, reads in turns)
        return min(time for time, _ in turns)

    one, many = (cost(observers.module(), count) - cost(observers.nothing(), count)
                 for count in (1, 256))
    row("P2P read, 256 threads", many, one * 1.1, f"one thread +{one:,}")


def memory_used() -> int:
    with Family() as family:
        return int(family.do("status-get").get("memory-used", 0))


def processes() -> None:
    with reader() as program:
        program("processes", 100)
        alone = program("turns")[0]
    with observers.module() as made:
        with reader() as program:
            program("processes", 1)
            turns = [program("turns") for _ in range(3)]
            one = min(time for time, _ in turns) - alone
            made[program.pid] += 1 + sum(reads for _, reads in turns)
        wait_until_gone()
        start, started, limit = memory_used(), 0, None
        with reader() as program:
            for count in (1000, 10000):
                program("processes", count - started)
                cost, reads = program("turns")
                made[program.pid] += count - started + reads
                started = count
                row(f"P2P read, {count:,} processes", cost - alone, one * 1.1,
                    f"one process +{one:,}")
                dumped, dump, proc = map(int, run("bench-dump").stdout.split())
                assert dumped == count, f"the dump held {dumped} of {count} processes"
                row(f"level 1 dump of {count:,}, for each", dump / count, proc / count / 4,
                    f"/proc/PID/io {proc / count:,.0f}")
                if limit:
                    row("  for linear growth", dump / count, limit)
                limit = dump / count * 1.1
                row(f"bytes for each of {count:,} processes", (memory_used() - start) / count,
                    8 * KIB)
        wait_until_gone()
        row("bytes left when they are gone", memory_used() - start, 0)


def wait_until_gone() -> None:
    """Until the readers have exited, and the module has had some seconds to fold them up."""
    with Family() as family:
        while family.dump("task-get", want=["no-counters"]):
            time.sleep(10)
    time.sleep(10)


def forks() -> None:
    """A fork's own cost scatters by more than the module adds, so this compares medians."""
    def cost() -> int:
        with reader(gpu=False) as program:
            return program("forks")[0]

    alone, ours = [], []
    for _ in range(FORK_ROUNDS):
        alone.append(cost())
        with observers.module() as made, reader() as job:
            made[job.pid] += job("reads")[1]
            ours.append(cost())
    row("fork and exit without GPU I/O", median(ours) - median(alone), median(alone) / 100,
        f"alone {median(alone):,} ({min(alone):,} to {max(alone):,})")


def main() -> None:
    groups: dict[str, Callable[[], None]] = {
        group.__name__: group for group in (
            files.files, others.bystanders, files.cufile, block, calls, threads,
            interfaces.measure, interfaces.scrapes, forks, others.tasks, processes, scaling.hooks,
            scaling.crowds, advice.advice, reports.reports, tools.launch, tools.lists)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", choices=list(groups), help="default: all")
    chosen = parser.parse_args().groups or groups
    run("modprobe", "standin_disk", "copy=N")
    # The kernel goes on with work of its own for some time after the boot. Sleep costs nothing.
    time.sleep(60)
    print(f"Linux {os.uname().release}\n{'Instructions':44}{'ours':>14}{'target':>14}")
    for name in chosen:
        groups[name]()
    if scaling.broken:
        sys.exit("Not within their bounds: " + "; ".join(scaling.broken))


if __name__ == "__main__":
    main()
