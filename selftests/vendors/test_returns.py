# SPDX-License-Identifier: GPL-2.0
"""However a library's function ends, it runs as before, and is counted or said not to be."""

import errno

import pytest
from guest import MIB, NOBODY, getstats, run
from meter import Gain, Meter, coverage, whole
from netlink import Family, total
from tasks import refusal
from vendors import CUFILE_P2PDMA, Library, attach, nvidia, shape

CALL = "call read"
TIB = 1 << 40


@pytest.fixture(scope="module")
def data(shared_module, tmp_path_factory):
    path = tmp_path_factory.mktemp("returns") / "data"
    path.write_bytes(bytes(MIB))
    return path


def reads(library, data, *sizes):
    """The calls that were counted, and then their coverage and those in flight."""
    with Library(library) as program:
        target = program.open(data, "buffered"), program.alloc("host", MIB)
        meter = Meter(program.pid)
        assert [program("read", *target, size) for size in sizes] == [[size] for size in sizes]
        return Gain(meter.last, meter.record()).calls, meter.coverage("call"), meter.in_flight()


@pytest.mark.stock
@pytest.mark.parametrize("name", ["tail", "cold", "handler", "switch", "dispatch", "table",
                                  "exported"])
def test_every_way_out_is_counted(data, name):
    assert run("gpuio-getstats", "--attach", shape(name)).stderr == ""
    assert reads(shape(name), data, 1000, 1, 3, 1000) == ({CALL: (4, 0, 2004)}, "complete", 0)


@pytest.mark.stock
@pytest.mark.parametrize("name, warning, listed", [
    ("data", "read: not watched", ["read"]),
    ("elsewhere", "read: counted only if", []),
])
def test_a_function_whose_return_cannot_be_seen_is_named(data, name, warning, listed):
    assert warning in run("gpuio-getstats", "--attach", shape(name)).stderr
    assert reads(shape(name), data, 1000) == ({}, "partial unwatched-function", 0)
    assert reads(shape(name), data, 1000, 1, 1) == ({}, "partial unwatched-function", 0)
    [entry] = (entry for entry in getstats("--libraries")["libraries"]
               if entry["path"] == str(shape(name)))
    assert entry["unwatched_functions"] == listed


@pytest.mark.stock
@pytest.mark.parametrize("ending", [{}, {"ending": "return-probe"}], ids=["none", "return-probe"])
def test_a_return_probe_is_refused(data, ending):
    with Family() as family, open(shape("plain")) as file:
        assert refusal(family.do, "library-add", fd=file.fileno(), api="hipfile", path="plain",
                       probe=[{"function": "read", "offset": 0x1000, **ending}]) == \
            errno.EOPNOTSUPP


@pytest.mark.stock
@pytest.mark.smoke
def test_a_users_library_cannot_make_up_bytes_or_spoil_the_systems_totals(module):
    attach(shape("liar"))
    with Library(shape("liar"), user=NOBODY) as program, Family() as family:
        buffer = program.alloc("host", MIB)
        for size in TIB, 64 * MIB, 2 * MIB:
            assert program("repeat", 10, "read", 0, buffer, size) == [size] * 10
            assert program.batch(("read", 1, 0, buffer, size)) == {1: size}
        assert program("register", buffer, TIB) == [0]
        assert Meter(program.pid).coverage("call") == "partial implausible"
        system = family.do("system-get", want=["details"])
    # The smaller claims may pass for RDMA, if the emulated call took long enough.
    assert whole(system).paths.keys() <= {"unclassified read unknown"}
    assert total(system["stats"], "bytes", path="unclassified") <= 11 * (64 + 2) * MIB
    assert total(system["event"], "bytes") < 1 << 30
    assert coverage(system, "call") == coverage(system, "fallback") == "complete"


@pytest.mark.stock
@pytest.mark.parametrize("visible, descriptors, gpu", [("1", 10_000, "gpu1"), ("01", 0, "gpu0")])
def test_memory_from_before_the_dlopen_has_its_gpu(module, data, visible, descriptors, gpu):
    with nvidia():
        attach(CUFILE_P2PDMA)
        with Library("later", env={"CUDA_VISIBLE_DEVICES": visible}) as program:
            program("descriptors", descriptors)
            buffer = program.alloc(0, MIB)
            program("dlopen", CUFILE_P2PDMA)
            meter = Meter(program.pid)
            assert program("read", program.open(data, "buffered"), buffer, 1000) == [1000]
            assert meter.take().paths == {f"fallback read {gpu}": (1, 0, 1000)}
