# SPDX-License-Identifier: GPL-2.0
"""The hooks that programs without a GPU pass beside those of a read, and the cost of new tasks."""

import shutil
from collections.abc import Callable
from pathlib import Path
from statistics import median

import guest
import observers
import vendors
from common import reader, row
from guest import MIB, drive
from netlink import Family, total
from vendors import Plain, Workload

# Each command of bench-files, and how many system calls it times.
HOOKS = {
    "cached 4 KiB write": ("writes", 1),
    "cached 4 KiB readv": ("vectors read", 1),
    "cached 4 KiB writev": ("vectors write", 1),
    "opening a character device": ("devices", 1),
    "mapping a file": ("maps data", 1),
    "mapping a file's code": ("maps code", 1),
    "moving a mapping": ("moves", 1),
    "fault that dirties a shared page": ("dirty-faults", 0),
    "fault that copies a private page": ("private-faults", 0),
    "direct read of a RAM disk": ("direct /dev/ram0", 1),
    "making a cgroup": ("cgroups", 1),
    "moving to another cgroup": ("migrations", 1),
    "a thread's life, with its system calls": ("threads", 0),
}
# These have hooks only while some library has probes.
DEBUGGERS = {"madvise, while there are probes": ("advice", 1), "ptrace, likewise": ("traces", 1)}
QUEUES = {"cached 4 KiB read by libaio": ("aio", 2), "cached 4 KiB read by io_uring": ("uring", 1)}
TARGETS = {"devices": 60, "maps data": 60, "maps code": 60}
ROUNDS = 3


def command_costs(folder: Path, cases: dict[str, tuple[str, int]]) -> list[float]:
    with Workload("bench-files", folder) as program:
        return [program(command)[0] for command, _ in cases.values()]


def hook_costs(folder: Path) -> list[float]:
    costs = command_costs(folder, HOOKS)
    with Plain() as program:
        for form, _ in QUEUES.values():
            times = program("paced", form, program.fd(folder / "0"), 501, 0)
            costs.append(median(end - start for start, end in zip(times[::2], times[1::2])))
    return costs


def bystanders() -> None:
    guest.run("modprobe", "brd", "rd_nr=1")
    with guest.mounted("xfs", drive("near")) as folder:
        (folder / "0").write_bytes(bytes(MIB))
        hook_costs(folder)
        alone = hook_costs(folder) + command_costs(folder, DEBUGGERS)
        with observers.module():
            ours = hook_costs(folder)
            vendors.attach(vendors.CUFILE)
            ours += command_costs(folder, DEBUGGERS)
        with Workload("bench-files", folder) as program:
            call = program("calls")[0]
            with observers.module():
                result = program("calls")[0] - call
    print(f"In another program, beside {result} for each system call:")
    cases = HOOKS | QUEUES | DEBUGGERS
    for (case, (command, calls)), cost, base in zip(cases.items(), ours, alone, strict=True):
        row(f"  {case}", cost - base - calls * result, TARGETS.get(command), f"alone {base:,.0f}")


def typical(command: str, prepare: Callable[[Workload], object] = lambda program: None) -> float:
    with reader(gpu=False) as program:
        prepare(program)
        return median(program("brief", command)[0] for _ in range(ROUNDS))


def tasks() -> None:
    """Tasks follow each other at once, so the module's work after their ends is in the figures."""
    def maps_library(program: Workload) -> None:
        program("map", vendors.CUFILE)

    shutil.copy("/bin/true", "/tmp")
    alone = [typical("thread"), typical("process", maps_library), typical("program")]
    with observers.module(), Family() as family:
        thread = typical("thread", lambda program: family.do("watch-add", pid=program.pid,
                                                             tree=True, probes=True))
        ops = total(family.do("watch-get", want=["bypass"])["bypass-stats"], "ops")
        assert ops == ROUNDS * 1000, f"the watch counted {ops} reads"
        process, program = typical("process", maps_library), typical("program")
        vendors.attach(vendors.CUFILE)
        probed = typical("process", maps_library)
    row("a launch's new thread that reads once", thread - alone[0], 3000, f"alone {alone[0]:,}")
    row("fork and exit with libcufile mapped", process - alone[1], None,
        f"alone {alone[1]:,}; with probes +{probed - alone[1]:,}")
    row("fork, exec and exit of another program", program - alone[2], None,
        f"alone {alone[2]:,}")
