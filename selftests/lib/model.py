# SPDX-License-Identifier: GPL-2.0
"""A random workload on all four paths, and books of its own on what the module must report.

The books are kept from what the programs' calls returned and from where the workload put each
process. They are Counters whose keys are (path, source, direction, GPU, "ops" or "bytes").
"""

import random
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path

import vendors
from guest import KIB, Json
from netlink import Family
from tasks import BLOCK, DISJOINT_PATHS, DRIVE, Cgroup, Listener, Worker, exec_from_thread

Kind = tuple[str, str, str, int | None]
Books = Counter[tuple[str, str, str, int | None, str]]
# A thread's command, and the kind of transfer that it makes.
Job = tuple[str, Kind]

MAX_THREADS = 3
BUFFER = 64 * KIB


def books_of(record: Json) -> Books:
    books: Books = Counter()
    for row in record["stats"]:
        if row["path"] in DISJOINT_PATHS:
            for name in "ops", "bytes", "errors":
                key = row["path"], row["source"], row["direction"], row.get("gpu"), name
                books[key] += row.get(name, 0)
    return +books


def compare(record: Json, books: Books) -> None:
    assert books_of(record) == books, f"{record}\nlacks {books - books_of(record)}\n" \
        f"and has too much of {books_of(record) - books}"


def entry(kind: Kind, ops: int, size: int) -> Books:
    return Counter({(*kind, "ops"): ops, (*kind, "bytes"): size})


class Actor:
    """A process that does I/O through one interface."""

    program: vendors.Workload
    group: Cgroup
    # Its part of the workload's ops.
    share: float

    def __init__(self, dice: random.Random) -> None:
        self.dice = dice
        self.books: Books = Counter()
        self.jobs: list[Job] = []
        self.count = 0

    def prepare(self) -> None:
        """Open what a newly executed program needs."""

    def job(self, thread: int, direction: str, gpu: int, size: int) -> Job:
        raise NotImplementedError

    def tally(self, answer: Iterator[int]) -> tuple[int, int]:
        """Take one thread's answer, and give its ops and bytes."""
        results = [next(answer) for _ in range(self.count)]
        assert min(results) > 0
        return len(results), sum(results)

    def start(self, ops: float) -> None:
        threads = self.dice.randint(1, MAX_THREADS)
        self.count = int(ops * self.share / threads) + 1
        self.jobs = [self.job(thread, self.dice.choice(("read", "write")), self.dice.randrange(2),
                              self.dice.choice((BLOCK, BLOCK, BLOCK, 2 * BLOCK, 4 * BLOCK)))
                     for thread in range(threads)]
        for command, _ in self.jobs:
            self.program("spawn 1", command)

    def collect(self) -> Books:
        answer = iter(self.program("join"))
        return sum((entry(kind, *self.tally(answer)) for _, kind in self.jobs), Counter())


class PeerActor(Actor):
    share = 0.4

    def __init__(self, dice: random.Random) -> None:
        super().__init__(dice)
        self.program = Worker("/dev/standin")

    def job(self, thread: int, direction: str, gpu: int, size: int) -> Job:
        return f"{direction} {gpu} {size} {self.count}", ("fastpath", "p2pdma", direction, gpu)

    def tally(self, answer: Iterator[int]) -> tuple[int, int]:
        ops, errors, size = next(answer), next(answer), next(answer)
        assert not errors
        return ops, size


class HipActor(Actor):
    """hipFile takes AIS for aligned sizes and its fallback for others."""

    share = 0.1

    def __init__(self, dice: random.Random) -> None:
        super().__init__(dice)
        self.program = self.library = vendors.Library(vendors.HIPFILE)

    def prepare(self) -> None:
        self.handle = self.library.open(DRIVE)
        self.buffers = [self.library.alloc(gpu, BUFFER) for gpu in range(2)]

    def job(self, thread: int, direction: str, gpu: int, size: int) -> Job:
        kind: Kind = "fastpath", "ais", direction, gpu
        if self.dice.randrange(2):
            size, kind = size - 1, ("fallback", "library", direction, gpu)
        # Apart, so that buffered writes do not meet direct ones.
        offset = (2 * thread + (kind[1] == "ais")) * 4096 * KIB
        return (f"repeat {self.count} {direction} {self.handle} {self.buffers[gpu]} {size} "
                f"{offset}", kind)


class NvfsActor(Actor):
    share = 0.1

    def __init__(self, dice: random.Random) -> None:
        super().__init__(dice)
        self.program = self.driver = vendors.NvidiaFs()

    def prepare(self) -> None:
        self.file = self.driver.open()
        # A buffer takes one I/O at a time.
        self.buffers = [self.driver.buffer(thread % 2, BUFFER) for thread in range(MAX_THREADS)]

    def job(self, thread: int, direction: str, gpu: int, size: int) -> Job:
        return (f"repeat {self.count} io {direction} sync {self.file} {self.buffers[thread]} "
                f"{size}", ("fastpath", "nvfs", direction, thread % 2))


class Model:
    """Needs the module freshly loaded, the vendors' drivers, /dev/standin and HIPFILE attached."""

    def __init__(self, seed: int, cgroup: Callable[[str], Cgroup]) -> None:
        self.dice = random.Random(seed)
        self.family, self.listener = Family(), Listener()
        self.new_cgroup = cgroup
        self.happened: Counter[str] = Counter()
        self.system: Books = Counter()
        self.highest: dict[object, Books] = {}
        self.ended: list[tuple[int, Books]] = []
        self.subtree: dict[Cgroup, Books] = {}
        self.parent: dict[Cgroup, Cgroup | None] = {}
        self.deck: list[Callable[[], None]] = []
        self.add_cgroup(None)
        for _ in range(4):
            self.add_cgroup(self.any_cgroup())
        self.actors: list[Actor] = []
        for kind in PeerActor, PeerActor, HipActor, NvfsActor:
            self.add_actor(kind)

    def close(self) -> None:
        for actor in self.actors:
            actor.program.kill()
        self.family.socket.close()
        self.listener.socket.close()

    def any_cgroup(self) -> Cgroup:
        return self.dice.choice(list(self.subtree))

    def any_peer(self) -> Actor:
        return self.dice.choice([actor for actor in self.actors if isinstance(actor, PeerActor)])

    def add_cgroup(self, parent: Cgroup | None) -> None:
        group = self.new_cgroup(f"{parent.path}/{len(self.parent)}" if parent else "stress")
        self.subtree[group], self.parent[group] = Counter(), parent

    def add_actor(self, kind: type[Actor]) -> Actor:
        actor = kind(self.dice)
        self.actors.append(actor)
        self.place(actor, self.any_cgroup())
        actor.prepare()
        return actor

    def place(self, actor: Actor, group: Cgroup) -> None:
        group.add(actor.program)
        actor.group = group

    def charge(self, process: Books, group: Cgroup | None, books: Books) -> None:
        process += books
        self.system += books
        while group:
            self.subtree[group] += books
            group = self.parent[group]

    def bury(self, actor: Actor) -> None:
        actor.program.kill()
        self.actors.remove(actor)
        self.ended.append((actor.program.pid, actor.books))

    def with_io_in_flight(self, actor: Actor, action: Callable[[], None]) -> None:
        hang, gpu = vendors.parameter("standin_disk", "hang"), self.dice.randrange(2)
        hang.write_text("1")
        try:
            [taken] = actor.program("submit read", gpu, BLOCK, self.dice.randint(1, 16))
            self.charge(actor.books, actor.group,
                        entry(("fastpath", "p2pdma", "read", gpu), taken, taken * BLOCK))
            action()
        finally:
            hang.write_text("0")

    def fork(self) -> None:
        actor = self.any_peer()
        for pid in actor.program("brood", self.dice.randint(1, 8)):
            self.ended.append((pid, Counter()))
            self.charge(self.ended[-1][1], actor.group,
                        entry(("fastpath", "p2pdma", "read", 0), 1, BLOCK))

    def exec_from_a_thread(self) -> None:
        actor = self.dice.choice(self.actors)
        exec_from_thread(actor.program)
        actor.prepare()

    def kill_with_io_in_flight(self) -> None:
        actor = self.any_peer()
        self.with_io_in_flight(actor, actor.program.process.kill)
        self.bury(actor)
        self.add_actor(PeerActor)

    def reuse_a_pid(self) -> None:
        old = self.dice.choice(self.actors)
        self.bury(old)
        Path("/proc/sys/kernel/ns_last_pid").write_text(str(old.program.pid - 1))
        # A new kernel thread may get there first.
        self.happened["reused"] += self.add_actor(type(old)).program.pid == old.program.pid

    def move(self) -> None:
        for actor in self.actors:
            self.place(actor, self.any_cgroup())

    def move_with_io_in_flight(self) -> None:
        actor = self.any_peer()
        self.with_io_in_flight(actor, lambda: self.place(actor, self.any_cgroup()))
        assert actor.program("reap")[1] == 0

    def remove_a_cgroup(self) -> None:
        parents = [self.parent[group] for group in self.subtree]
        leaf = self.dice.choice([group for group in self.subtree if group not in parents])
        parent = self.parent[leaf]
        assert parent
        for actor in self.actors:
            if actor.group is leaf:
                self.place(actor, parent)
        leaf.remove()
        if books := self.subtree.pop(leaf):
            compare(self.listener.cgroup_record(leaf), books)
        self.add_cgroup(self.any_cgroup())

    def observe(self) -> None:
        """No total may fall, even while I/O runs and threads end."""
        scopes = {("task", record["pid"], record["start-time"]): record
                  for record in self.family.dump("task-get")}
        scopes |= {("cgroup", record["cgroup-id"], 0): record
                   for record in self.family.dump("cgroup-get")}
        scopes |= {("gpu", record["gpu"], 0): record for record in self.family.dump("gpu-get")}
        scopes["system", 0, 0] = self.family.do("system-get")
        for scope, record in scopes.items():
            books = books_of(record)
            assert books >= self.highest.get(scope, Counter()), f"the totals of {scope} fell"
            self.highest[scope] = books

    def audit(self) -> None:
        """At a quiet point each scope has exactly what the books say."""
        while self.ended:
            pid, books = self.ended.pop(0)
            if books:
                compare(self.listener.exit_record(pid), books)
        assert not [record for record in self.listener.records if record["name"] == "exit-ntf"]

        system = self.family.do("system-get", want=["details"])
        compare(system, self.system)
        assert not any(row.get("in-flight") for row in system["stats"])
        assert sum(row.get("bytes", 0) for row in system["route"]) == self.total("bytes")
        for record in self.family.dump("gpu-get"):
            compare(record, Counter(
                {key: value for key, value in self.system.items() if key[3] == record["gpu"]}))
        living = {actor.program.pid: actor.books for actor in self.actors}
        for record in self.family.dump("task-get"):
            compare(record, living.pop(record["pid"]))
        assert not living, f"the dump lacks {living}"
        for group, books in self.subtree.items():
            compare(self.family.do("cgroup-get", cgroup_id=group.id), books)

    def total(self, name: str, path: str | None = None, direction: str | None = None) -> int:
        return sum(value for key, value in self.system.items() if key[4] == name
                   and path in (None, key[0]) and direction in (None, key[2]))

    def step(self, ops: float, meanwhile: Callable[[], None]) -> None:
        """One event in the life of the processes, then about this many ops, then an audit."""
        if not self.deck:
            self.deck = [self.fork, self.exec_from_a_thread, self.kill_with_io_in_flight,
                         self.reuse_a_pid, self.move, self.move_with_io_in_flight,
                         self.remove_a_cgroup]
            self.dice.shuffle(self.deck)
        event = self.deck.pop()
        event()
        self.happened[event.__name__] += 1

        for actor in self.actors:
            actor.start(ops)
        self.observe()
        meanwhile()
        for actor in self.actors:
            self.charge(actor.books, actor.group, actor.collect())
        self.observe()
        self.audit()
