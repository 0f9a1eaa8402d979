# SPDX-License-Identifier: GPL-2.0
"""Processes, cgroups and listeners, for tests of what the module does with any source's I/O.

A Worker's I/O takes the fastpath where the kernel has P2PDMA, and elsewhere the fallback of the
double of libhipfile. A suite gets the fixtures with: pytest_plugins = ["tasks"]
By then it has imported this module, hence PYTEST_DONT_REWRITE.
"""

import os
import signal
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import guest
import pytest
import vendors
from guest import Json, wait_for
from netlink import Family, Refused, total

BLOCK = 4096
CGROUPS = Path("/sys/fs/cgroup")
DRIVE = "/dev/drive/near"
P2P = guest.configured("PCI_P2PDMA")
PATH = "fastpath" if P2P else "fallback"
DISJOINT_PATHS = ("fastpath", "fallback", "unclassified")
SCALE = int(os.environ.get("GPUIO_STRESS_SCALE", 1))
SEED = int(os.environ.get("GPUIO_STRESS_SEED", 1))


def moved(record: Json, counter: str = "bytes", **match: object) -> int:
    return sum(total(record["stats"], counter, path=path, **match) for path in DISJOINT_PATHS)


def coverage(record: Json, path: str) -> tuple[str, str | None]:
    [entry] = (entry for entry in record["coverage"] if entry["path"] == path)
    return entry["state"], entry.get("cause")


def losses(family: Family) -> Counter[str]:
    return Counter({loss["kind"]: loss.get("count", 0) for loss in family.do("status-get")["loss"]})


def memory_used(family: Family) -> int:
    return int(family.do("status-get").get("memory-used", 0))


def explained(error: Refused, kind: str) -> bool:
    """Whether it has a text, or cannot have one: these kernels drop the text of a dump's start."""
    return bool(error.extack) or (kind == "dump" and guest.KERNEL in ("5.10", "6.1"))


def refusal(call: Callable[..., object], name: str, /, **request: Any) -> int | None:
    """The errno of a request, which must come with a reason, or None if it succeeds."""
    try:
        call(name, **request)
    except Refused as error:
        assert explained(error, call.__name__), f"{name} {request} gave {error} without a reason"
        return error.errno
    return None


def attach(library: Path = vendors.HIPFILE) -> None:
    vendors.attach(library)


@contextmanager
def unbound(gpu: guest.Memory) -> Iterator[None]:
    """The GPU has no driver until the block ends."""
    driver = Path("/sys/bus/pci/drivers/standin_gpu")
    (driver / "unbind").write_text(gpu.pci)
    try:
        yield
    finally:
        (driver / "bind").write_text(gpu.pci)
        os.chmod(gpu.allocate, 0o666)


def exec_from_thread(program: vendors.Workload) -> None:
    """The old leader may or may not live to answer. The new program sends an empty line."""
    program.send("spawn 1 exec")
    while (line := program.answers.readline()) != "\n":
        assert line, "the program ended"


class Worker(vendors.Workload):
    """A running task-workload, whose source lists its commands."""

    def __init__(self, file: str = DRIVE, library: Path | None = None if P2P else vendors.HIPFILE,
                 program: str = "task-workload", **options: Any) -> None:
        super().__init__(program, file, *([library] if library else []), **options)

    def read(self, blocks: int = 1) -> None:
        tally = self("read", 0, BLOCK, blocks)
        assert tally == [blocks, 0, blocks * BLOCK], tally

    @contextmanager
    def churning(self, gpu: int = 0, offset: int = 0) -> Iterator[SimpleNamespace]:
        """Copy blocks through a GPU until the block ends. The tally is filled then."""
        tally = SimpleNamespace()
        self("spawn 1 churn", gpu, offset)
        yield tally
        self("stop")
        tally.ops, tally.errors, tally.bytes, wrong = self("join")
        assert tally.ops and not wrong, f"{wrong} copies differed: {tally}"

    def end(self, status: int = 0) -> None:
        self.send("exit", status)
        assert self.finish() == status


class Cgroup:
    """A new cgroup. Its ID is the inode number of its directory."""

    def __init__(self, name: str) -> None:
        self.path = CGROUPS / name
        self.path.mkdir()
        self.id = self.path.stat().st_ino

    def add(self, program: vendors.Workload) -> None:
        (self.path / "cgroup.procs").write_text(str(program.pid))

    def remove(self) -> None:
        """Kill what is in it, and remove it."""
        for pid in (self.path / "cgroup.procs").read_text().split():
            with suppress(ProcessLookupError):
                os.kill(int(pid), signal.SIGKILL)
        wait_for(lambda: "populated 0" in (self.path / "cgroup.events").read_text())
        self.path.rmdir()


class Listener(Family):
    """records has the notifications that were read and not yet taken."""

    def __init__(self, *want: str) -> None:
        super().__init__()
        self.want = want
        self.records: list[Json] = []
        assert self.lost() == 0

    def lost(self) -> int:
        """Reads first, since a full socket would drop the reply too."""
        self.records += self.notifications()
        return int(self.do("listen", want=self.want).get("lost", 0))

    def take(self, wanted: Callable[[Json], bool]) -> Json:
        def arrived() -> list[Json]:
            self.records += self.notifications()
            return list(filter(wanted, self.records))

        record = wait_for(arrived, "a notification")[0]
        self.records.remove(record)
        return record

    def exit_record(self, pid: int) -> Json:
        return self.take(lambda record: record["name"] == "exit-ntf" and record.get("pid") == pid)

    def cgroup_record(self, group: Cgroup) -> Json:
        return self.take(lambda record: record["name"] == "cgroup-ntf"
                         and record["cgroup-id"] == group.id)


@pytest.fixture(scope="module")
def accounting() -> Iterator[None]:
    """One load of the module for a whole suite."""
    guest.load_module()
    yield
    guest.unload_module()


@pytest.fixture
def family(accounting: None) -> Iterator[Family]:
    with Family() as connection:
        yield connection


@pytest.fixture
def worker(accounting: None) -> Iterator[Callable[..., Worker]]:
    """worker(...) starts a Worker that is killed after the test."""
    with ExitStack() as stack:
        yield lambda **options: stack.enter_context(Worker(**options))


@pytest.fixture
def cgroup() -> Iterator[Callable[[str], Cgroup]]:
    """cgroup(name) makes a Cgroup that is removed after the test."""
    made: list[Cgroup] = []

    def make(name: str) -> Cgroup:
        made.append(Cgroup(name))
        return made[-1]

    yield make
    for group in reversed(made):
        if group.path.exists():
            group.remove()


@pytest.fixture
def parameter(accounting: None) -> Iterator[Callable[..., None]]:
    """parameter(name=value) sets a parameter of the module until the test ends."""
    saved: dict[Path, str] = {}

    def change(**values: object) -> None:
        for name, value in values.items():
            path = vendors.parameter("gpuio_acct", name)
            saved.setdefault(path, path.read_text())
            path.write_text(str(value))

    yield change
    for path, text in saved.items():
        path.write_text(text)
