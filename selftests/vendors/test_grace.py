# SPDX-License-Identifier: GPL-2.0
"""I/O with a GPU that has the PCI ID of a Grace superchip's, and no firmware that says so."""

import ctypes
from contextlib import ExitStack

import pytest
from guest import GPU0, MIB, drive, load_module, run, unload_module
from meter import Meter
from vendors import CUFILE_P2PDMA, Library, attach, nvidia

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

# From the table of products in the README of NVIDIA's open driver.
IDS = {"GH200": 0x2348, "H100": 0x2330}


@pytest.fixture(scope="module", params=IDS)
def grace(request):
    """Whether gpu0 poses as a Grace's. It poses as an ordinary GPU otherwise."""
    unload_module()
    with nvidia(), ExitStack() as stack:
        run("modprobe", "posing_gpu", "vendor=0x10de", f"device={IDS[request.param]}",
            f"address={GPU0.pci}")
        stack.callback(run, "rmmod", "posing_gpu")
        stack.callback(unload_module)
        load_module()
        attach(CUFILE_P2PDMA)
        yield request.param == "GH200"


def read(call, size, **options):
    """What one call gains, and the coverage of its fastpath. The double copies unaligned reads."""
    with Library(CUFILE_P2PDMA, **options) as program:
        target = program.open(drive("near")), program.alloc(0, MIB)
        meter = Meter(program.pid)
        assert program(call, *target, size)[-1] == size
        return meter.take().paths, meter.coverage("fastpath")


def test_a_transfer_to_its_bar_is_fastpath(grace):
    assert read("read", MIB) == ({"fastpath p2pdma read gpu0": (1, 0, MIB)},
                                 "partial unobservable" if grace else "complete")


def test_bytes_that_no_source_saw_are_not_called_fallback(grace):
    path = "unclassified" if grace else "fallback"
    assert read("read", 1000)[0] == {f"{path} read gpu0": (1, 0, 1000)}


@pytest.mark.cpuless_node
@pytest.mark.parametrize("node", [0, 1])
def test_a_read_into_its_node_is_not_taken_for_a_copy(grace, node):
    """Grace's GPU memory is a node without CPUs, whose pages are like any others."""
    numa = ctypes.CDLL("libnuma.so.1")
    paths, _ = read("read-async", 1000, preexec_fn=lambda: numa.numa_set_preferred(node))
    path = "unclassified" if grace and node else "fallback"
    assert paths == {f"{path} read gpu0": (1, 0, 1000)}
