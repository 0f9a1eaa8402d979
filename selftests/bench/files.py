# SPDX-License-Identifier: GPL-2.0
"""What the hooks on file I/O cost under the default settings, and what probes add."""

from pathlib import Path
from statistics import median

import guest
import observers
import vendors
from common import row
from guest import KIB, MIB, drive
from netlink import Family, total
from setups import configuration, volume
from vendors import CUFILE_NEW, WHOLE_GPU, Library, Workload

FILES, LARGE = 2500, 2000 * 64 * KIB
# Each command of bench-files, and the most that it may add for another program and a GPU's.
CASES = {
    "cached 4 KiB read": ("reads 1", 130, 600),
    "  from 500 files by turns": ("reads 500", 130, None),
    "open, read and close a new file": ("new-files", None, None),
    "fault that maps 64 KiB": ("faults", None, None),
    "any other system call": ("calls", 80, None),
}
CALLS = 101


def counted(program: Workload, rows: str, **key: str) -> int:
    with Family() as family:
        return total(family.do("task-get", pid=program.pid, want=["bypass"]).get(rows, []),
                     "bytes", **key)


def file_costs(folder: Path, *library: Path, loaded: bool) -> list[int]:
    with Workload("bench-files", folder, *library) as program:
        before = counted(program, "bypass") if loaded else 0
        costs = [program(command)[0] for command, *_ in CASES.values()]
        if loaded:
            assert counted(program, "bypass") - before == (program("bytes")[0] if library else 0)
    return costs


def peer_costs(folder: Path) -> list[int]:
    """What bpftrace makes of a read in another program, and in the one that it follows."""
    with (Workload("bench-files", folder) as other, Workload("bench-files", folder) as program,
          observers.bpftrace("files.bt", program.pid) as made):
        costs = [each("reads 1")[0] for each in (other, program)]
        made[program.pid] = program("bytes")[0] // (4 * KIB)
    return costs


def files() -> None:
    with vendors.nvidia(), guest.mounted("ext4", drive("near")) as folder:
        for number in range(FILES):
            (folder / str(number)).write_bytes(bytes(4 * KIB))
        (folder / "large").write_bytes(bytes(LARGE))
        # The first read of a file writes its access time.
        file_costs(folder, loaded=False)
        guest.run("sync")
        alone = [file_costs(folder, *library, loaded=False) for library in ((), (vendors.CUFILE,))]
        guest.load_module()
        ours = [file_costs(folder, *library, loaded=True) for library in ((), (vendors.CUFILE,))]
        guest.unload_module()
        peer = peer_costs(folder)
    for who, title in enumerate(("another program", "a GPU program")):
        print(f"In {title}:")
        for index, (case, (_, *limits)) in enumerate(CASES.items()):
            row(f"  {case}", ours[who][index] - alone[who][index], limits[who],
                f"alone {alone[who][index]:,}")
        added = peer[who] - alone[0][0]
        row("  that read, against its peer", ours[who][0] - alone[who][0], added / 5,
            f"bpftrace +{added:,}")


def call_costs(file: Path, path: str, env: dict[str, str], loaded: bool) -> list[float]:
    """A read of 4 KiB, a poll of a batch that has nothing to give, and the life of a handle."""
    with Library(CUFILE_NEW, env=env | WHOLE_GPU) as program:
        handle, buffer = program.open(file), program.alloc(0, MIB)
        assert program("register", buffer, MIB) == [0]
        reads = program("repeat", CALLS, "timed read", handle, buffer, 4 * KIB)
        assert reads[::2] == [4 * KIB] * CALLS
        assert not loaded or counted(program, "stats", path=path) == CALLS * 4 * KIB
        polls = program("repeat", CALLS, "timed poll", program.checked("setup", 1))
        handles = []
        # Even without the module, many take a fifth longer than the quickest.
        for _ in range(CALLS):
            error, handle, registering = program("timed open", file)
            assert not error
            handles.append(registering + program("timed close", handle)[-1])
    return [median(reads[1::2]), min(polls[1::2]), min(handles)]


def cufile() -> None:
    """NVIDIA's own library. Its P2PDMA mode takes only real drives, whose times are no counts."""
    for path, forced in ("fallback", "true"), ("fastpath", "false"):
        with (vendors.nvidia(), vendors.nvidia_fs(), volume() as file,
              configuration() as env):
            vendors.parameter("nvfs_disk", "complete_inline").write_text("1")
            env["CUFILE_FORCE_COMPAT_MODE"] = forced
            alone = call_costs(file, path, env, loaded=False)
            guest.load_module()
            ours = call_costs(file, path, env, loaded=True)
            vendors.attach(CUFILE_NEW)
            probed = call_costs(file, path, env, loaded=True)
            guest.unload_module()
        cases = [f"4 KiB cuFileRead, {path}"]
        # On the fallback a handle's life scatters by more than the module adds.
        cases += ["  an empty poll", "  a handle's life"] * (path == "fastpath")
        for case, base, cost, with_probes, limits in zip(
                cases, alone, ours, probed, ((alone[0] / 20, 3075), (0, 0), (None, 11_000))):
            row(case, cost - base, limits[0], f"alone {base:,.0f}")
            row("    with probes", with_probes - base, limits[1])
