# SPDX-License-Identifier: GPL-2.0
"""Nonsense and excess: malformed requests, the memory cap, and one user's flood."""

import errno
import os
from contextlib import suppress

import pytest
from guest import KIB, PATIENCE_S, load_module, run, wait_for
from identities import ALICE, BOB
from netlink import OPERATIONS, REQUESTS, Family, Refused, encode, sample
from tasks import BLOCK, PATH, SCALE, SEED, coverage, losses, memory_used, moved

pytest_plugins = ["tasks"]

NOISE = 1000 * SCALE
CLEAN = {0, errno.EINVAL, errno.ERANGE, errno.EOPNOTSUPP, errno.EPERM, errno.ENOENT, errno.ESRCH,
         errno.ENODEV, errno.EBADF, errno.EBUSY, errno.ESTALE, errno.E2BIG}


@pytest.fixture(autouse=True)
def fresh_counters(accounting):
    load_module()


def good_requests(pid):
    """Each request with all its attributes, and with each alone. Descriptor 1 will be a pipe."""
    for (name, _), names in REQUESTS.items():
        operation = OPERATIONS[name]
        values = sample(operation["attribute-set"], names)
        values |= {key: pid for key in ("pid", "tid") if key in values}
        for chosen in values, *({key: value} for key, value in values.items()):
            yield bytes([operation["value"], 1, 0, 0]) + encode(operation["attribute-set"], chosen)


@pytest.mark.sample("user")
@pytest.mark.parametrize("user", [None, ALICE], ids=["root", "user"])
def test_each_malformed_request_gets_an_answer_or_a_clean_error(family, worker, user):
    process = worker(user=ALICE)
    process.read(3)
    # A cgroup's path, and a route's place in its scope, are stored when they are first asked for.
    family.dump("cgroup-get", want=["details"])
    family.dump("task-get", want=["details"])
    # A process that was watched keeps its entry while it lives, and root's noise may name any.
    for pid in filter(str.isdigit, os.listdir("/proc") if user is None else []):
        with Family() as brief, suppress(Refused):
            brief.do("watch-add", pid=int(pid))
    # This drops the closed sockets.
    family.do("listen", want=["starts"])
    before = memory_used(family)
    output = run("netlink-noise", family.id, SEED, NOISE, user=user, timeout=PATIENCE_S * SCALE,
                 input="\n".join(request.hex() for request in good_requests(process.pid))).stdout
    results = dict(map(int, line.split()) for line in output.splitlines())

    print({errno.errorcode.get(code, "answered"): count for code, count in results.items()})
    assert sum(results.values()) == NOISE
    assert {0, errno.EINVAL} <= set(results) <= CLEAN
    assert (errno.EPERM in results) == (user is not None)
    assert moved(family.do("task-get", pid=process.pid)) == 3 * BLOCK
    wait_for(lambda: memory_used(family) <= before, "the sockets' memory")


def test_at_the_cap_io_goes_on_and_shows_as_lost(family, worker, parameter):
    known, late = worker(), worker()
    known.read(1)
    parameter(max_memory_kb=memory_used(family) // KIB)
    before = memory_used(family)
    known.read(2)
    late.read(4)

    assert memory_used(family) <= before
    assert moved(family.do("task-get", pid=known.pid)) == 3 * BLOCK
    system, lost = family.do("system-get"), losses(family)
    assert moved(system) + lost["bytes"] == 7 * BLOCK and lost["ops"] >= 4
    assert coverage(system, PATH)[0] == "partial"

    parameter(max_memory_kb=256 * KIB)
    late.read(8)
    record = family.do("task-get", pid=late.pid)
    assert (moved(record), coverage(record, PATH)) == (8 * BLOCK, ("partial", "lost"))


@pytest.mark.stock
@pytest.mark.sample("threads")
@pytest.mark.two_cpus
@pytest.mark.parametrize("flood", ["crowd {}", "repeat {} fork read 0 4096"],
                         ids=["threads", "processes"])
def test_one_users_flood_leaves_room_for_others(family, worker, parameter, flood):
    count, flooder = 100 + 9 * SCALE, worker(user=BOB)
    flooder.read()
    idle = memory_used(family)
    parameter(max_memory_kb=idle // KIB + count)
    flooder(flood.format(count))

    status, lost = family.do("status-get"), losses(family)
    assert status["memory-used"] <= status["memory-limit"] and lost["ops"]
    assert moved(family.do("system-get")) + lost["bytes"] == (1 + count) * BLOCK

    for user in ALICE, None:
        process = worker(user=user)
        process.read(2)
        record = family.do("task-get", pid=process.pid)
        assert (moved(record), coverage(record, PATH)) == (2 * BLOCK, ("complete", None))
        process.end()
    assert losses(family) == lost

    flooder.kill()
    wait_for(lambda: memory_used(family) < idle + os.cpu_count() * 16 * KIB, "the flood's memory")
