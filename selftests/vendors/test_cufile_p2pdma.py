# SPDX-License-Identifier: GPL-2.0
"""NVIDIA's own libcufile in its P2PDMA mode, on the real NVMe driver and a double of libcuda."""

import re
from collections import Counter

import pytest
from guest import KIB, MIB, drive, run
from meter import Meter
from netlink import total
from setups import configuration, volume
from vendors import CUFILE_NEW, GDS_STATS, WHOLE_GPU, Library, nvidia

pytestmark = [pytest.mark.stock, pytest.mark.conda, pytest.mark.p2pdma]

SIZE = 16 * MIB
SETTINGS = {"properties.use_pci_p2pdma": True, "block.nvme.use_pci_p2pdma": True,
            "profile.cufile_stats": 3}


@pytest.fixture(scope="module")
def path(shared_module):
    """It needs no probes."""
    with nvidia(), volume(drive("near"), size=SIZE) as file:
        yield file


@pytest.fixture(scope="module")
def program(path):
    with (configuration(SETTINGS) as env,
          Library(CUFILE_NEW, env=env | WHOLE_GPU | {"DOUBLE_STATIC_BAR": "1"}) as program):
        yield program


@pytest.fixture(scope="module")
def target(program, path):
    """A handle, and a registered buffer on gpu0."""
    handle, buffer = program.open(path), program.alloc(0, SIZE)
    assert program("register", buffer, SIZE) == [0]
    return handle, buffer


@pytest.fixture
def meter(program, target):
    meter = Meter(program.pid)
    yield meter
    assert not meter.in_flight() and not total(meter.last["bypass"], "bytes", filesystem="ext4")
    assert meter.coverage("fastpath") == meter.coverage("fallback") == "complete"


def gds_stats(program, direction, gpu):
    """The library's own counts, which are of its slices and not of bios."""
    text = run(GDS_STATS, "-p", program.pid, "-l", 3).stdout
    [line] = re.findall(rf"^GPU {gpu}\(.* {direction}: (.*?MiB=\d+)", text, re.MULTILINE)
    return Counter({name: int(value)
                    for name, value in re.findall(r"\b(p2pdma|nvfs|posix|MiB)=(\d+)", line)})


@pytest.mark.parametrize("gpu, size", [(0, SIZE), (1, 3 * MIB)], ids=["registered", "unregistered"])
def test_a_read_is_what_gds_stats_says(program, path, target, meter, tmp_path, gpu, size):
    buffer = program.alloc(gpu, size) if gpu else target[1]
    before = gds_stats(program, "Read", gpu)
    assert program("read", target[0], buffer, size) == [size]
    theirs = gds_stats(program, "Read", gpu) - before
    [(name, (ops, errors, moved))] = meter.take().paths.items()
    assert (name, errors, moved) == (f"fastpath p2pdma read gpu{gpu}", 0, size)
    assert set(theirs) == {"p2pdma", "MiB"}
    assert moved == theirs["MiB"] * MIB and ops >= theirs["p2pdma"]

    program("dump", buffer, size, tmp_path / "copy")
    assert (tmp_path / "copy").read_bytes() == path.read_bytes()[:size]


def test_a_read_is_rounded_out(program, target, meter):
    before = gds_stats(program, "Read", 0)
    assert program("read", *target, 1000) == [1000]
    assert gds_stats(program, "Read", 0) - before == {"p2pdma": 1}
    assert meter.take().paths == {"fastpath p2pdma read gpu0": (1, 0, 4 * KIB)}


def test_an_unaligned_write_takes_both_paths(program, target, meter):
    """With memory on both GPUs, only probes could name the fallback's."""
    program.alloc(1, MIB)
    before = gds_stats(program, "Write", 0)
    assert program("write", *target, 10000, 100) == [10000]
    # Its head and its tail.
    assert gds_stats(program, "Write", 0) - before == {"p2pdma": 1, "posix": 2}
    gain = meter.take()
    assert gain.paths == {"fastpath p2pdma write gpu0": (1, 0, 4 * KIB),
                          "fallback write unknown": (2, 0, 10000 - 4 * KIB)}
    assert gain.reasons.keys() == {"unaligned-offset", "unaligned-size"}


def test_a_batch(program, target, meter):
    assert program.batch(("read", 1, *target, 64 * KIB),
                         ("read", 2, target[0], program.alloc(1, MIB), 8 * KIB, MIB)
                         ) == {1: 64 * KIB, 2: 8 * KIB}
    assert meter.take().paths == {"fastpath p2pdma read gpu0": (1, 0, 64 * KIB),
                                  "fastpath p2pdma read gpu1": (1, 0, 8 * KIB)}
