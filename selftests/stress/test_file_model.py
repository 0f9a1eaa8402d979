# SPDX-License-Identifier: GPL-2.0
"""Random reads, writes, mappings and library calls at once, against the program's own tally."""

import os
import random
from collections import Counter

import pytest
from guest import KIB, MIB, drive, mounted
from meter import Meter, files
from tasks import SCALE, SEED
from vendors import CUFILE_P2PDMA, Library, attach, data_file, nvidia

pytestmark = [pytest.mark.p2pdma, pytest.mark.two_cpus]

PAGE = os.sysconf("SC_PAGESIZE")
SIZE = 2 * MIB
FORMS = ("plain", "vector", "pread", "preadv", "preadv2", "aio", "aio-vector", "uring",
         "uring-vector", "uring-fixed", "uring-worker")
THREADS = 4


class Thread:
    """Has a file to itself, since the kernel copies a direct write that meets a buffered one."""

    def __init__(self, program, dice, path):
        self.dice, self.path = dice, path
        self.buffered, self.direct = program.fd(path), program.fd(path, "direct")
        self.target = program.open(path), program.alloc(0, 256 * KIB)
        self.tally = Counter()

    def choose(self):
        """A command. Its answer begins with the bytes that self.kind must gain."""
        dice = self.dice
        direction = dice.choice(("read", "write"))
        size, offset = dice.randint(1, 4) * max(PAGE, 16 * KIB), dice.randrange(SIZE // PAGE) * PAGE
        if direction == "write":
            offset = min(offset, SIZE - size)
        way = dice.choice(("buffered", "direct", "mapping", "fastpath", "fallback"))
        self.kind = way if way.startswith("fa") else "bypass", direction
        self.words = 1 + (way == "mapping")
        if way == "mapping":
            return "touch", direction, self.buffered, size, min(offset, SIZE - size), PAGE
        if way in ("buffered", "fallback"):
            size -= dice.randint(1, 4000)
        if way in ("buffered", "direct"):
            return "host", dice.choice(FORMS), direction, getattr(self, way), size, offset
        return direction, *self.target, size, offset

    def note(self, answer):
        result, *_ = [next(answer) for _ in range(self.words)]
        assert result > 0
        self.tally[self.kind] += result


def tally_of(gain):
    tally = Counter()
    for name, (_, errors, size) in gain.paths.items():
        tally[name.split()[0], name.split()[-2]] += size
        assert not errors and name.endswith("gpu0")
    for name, (_, errors, size) in gain.bypass.items():
        tally["bypass", name.split()[0]] += size
        assert not errors and name.endswith("gpu0")
    return tally


@pytest.mark.parametrize("probed", [False, True], ids=["plain", "probed"])
def test_every_byte_is_where_the_program_says(module, probed):
    dice = random.Random(SEED + probed)
    with nvidia(), mounted(device=drive("md0")) as directory:
        if probed:
            attach(CUFILE_P2PDMA)
        with Library(CUFILE_P2PDMA) as program:
            threads = [Thread(program, dice, data_file(directory, SIZE).rename(directory / str(at)))
                       for at in range(THREADS)]
            meter = Meter(program.pid)
            for _ in range(40 * SCALE):
                for thread in threads:
                    program("spawn 1", *thread.choose())
                answer = iter(program("join"))
                for thread in threads:
                    thread.note(answer)

            expected = sum((thread.tally for thread in threads), Counter())
            assert len(expected) == 6
            assert tally_of(meter.take()) == expected
            assert {path: tally_of(gain) for path, gain in files(program.pid).items()} == \
                {str(thread.path): thread.tally for thread in threads}
            assert {meter.coverage(path) for path in ("fastpath", "fallback", "bypass")} == \
                {"complete"}
