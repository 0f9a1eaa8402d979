# SPDX-License-Identifier: GPL-2.0
"""The Python package's arithmetic, and its view of libgpuio's header."""

import bisect
import ctypes
import math
import random
import tomllib
from collections import Counter

from gpuio import abi, histogram
from gpuio.rows import REST, FileName, Key, Reading, Rows, Tally
from guest import TOP, run


def test_structs_and_constants_are_those_of_the_header():
    claims = [f"{name} == {value}" for name, value in vars(abi).items() if name[:6] == "GPUIO_"]
    for name, struct in vars(abi).items():
        for member, kind in getattr(struct, "_fields_", []):
            claims += [f"offsetof(struct {name}, {member}) == {getattr(struct, member).offset}",
                       f"sizeof(((struct {name} *)0)->{member}) == {ctypes.sizeof(kind)}"]
    assert len(claims) > 100
    run("cc", "-fsyntax-only", "-xc", "-", input="#include <gpuio.h>\n" + "".join(
        f'_Static_assert({claim}, "{claim}");\n' for claim in claims))
    assert abi.name(abi.GPUIO_NAMES_PATH, 1) == "fallback"
    assert abi.escape(b"a\n\xff") == r"a\x0a\xff"


def test_the_version_is_the_modules():
    version = tomllib.loads((TOP / "pyproject.toml").read_text())["project"]["version"]
    assert f'PACKAGE_VERSION="{version}"' in (TOP / "dkms.conf").read_text()


def test_a_percentile_is_in_the_bucket_of_the_sample_of_that_rank():
    chance, edges = random.Random(4), [0, *(1 << bit for bit in range(10, 20))]
    for _ in range(500):
        samples = sorted(int(2 ** chance.uniform(8, 21)) for _ in range(chance.randint(1, 40)))
        buckets = [bisect.bisect(edges, sample) - 1 for sample in samples]
        percent = chance.choice([0, 50, 99, 100, chance.uniform(0, 100)])
        estimate = histogram.percentile(edges, list(map(buckets.count, range(len(edges)))), percent)
        rank = max(1, math.ceil(len(samples) * percent / 100))
        assert bisect.bisect(edges, estimate) - 1 == buckets[rank - 1]
    assert histogram.percentile(edges, [0] * len(edges), 50) is None


class FileTable:
    """A model of the module's table, in which a file may be folded into the rest and come back."""

    def __init__(self, chance):
        self.chance, self.now, self.files, self.first = chance, 0, Counter(), {}

    def work(self):
        moved = Counter()
        for _ in range(self.chance.randrange(12)):
            name, size = FileName(self.chance.choice("abcd")), self.chance.randint(1, 99)
            self.now += 1
            self.first.setdefault(name, self.now)
            self.files[name] += size
            moved[name] += size
            if self.chance.random() < 0.2:
                self.files[REST] += self.files.pop(name)
                del self.first[name]
        return moved

    def read(self):
        def rows(size):
            return Rows().add([(Key("fallback", "read"), Tally(bytes=size))])

        return Reading(self.now, routes=rows(self.files.total()), first_used=dict(self.first),
                       files={name: rows(self.files[name]) for name in {REST, *self.files}})


def test_a_blocks_files_add_up_and_none_gets_more_than_was_read_from_it():
    chance = random.Random(5)
    for _ in range(500):
        table = FileTable(chance)
        table.work()
        before, moved = table.read(), table.work()
        got = Counter({name: rows.total().bytes
                       for name, rows in table.read().since(before).files.items()})
        assert got.total() == moved.total()
        rest = got.pop(REST, 0)
        assert got <= moved and (rest or got == moved)
