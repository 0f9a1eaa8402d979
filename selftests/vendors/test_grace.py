# SPDX-License-Identifier: GPL-2.0
"""I/O with a GPU that has the PCI ID of a Grace superchip's, and no firmware that says so."""

import ctypes
from contextlib import ExitStack

import pytest
from guest import GPU0, MIB, drive, getstats, load_module, run, unload_module
from meter import Meter
from setups import volume
from vendors import CUFILE_P2PDMA, Library, Plain, nvidia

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
        yield request.param == "GH200"


def test_each_byte_of_a_library_is_on_its_path_once(grace):
    """The double copies unaligned reads."""
    with Library(CUFILE_P2PDMA) as program:
        target = program.open(drive("near")), program.alloc(0, MIB)
        meter = Meter(program.pid)
        assert program("read", *target, MIB) + program("read", *target, 1000) == [MIB, 1000]
        assert meter.take().paths == {"fastpath p2pdma read gpu0": (1, 0, MIB),
                                      "fallback read gpu0": (1, 0, 1000)}
        assert meter.coverage("fastpath") == "complete"


@pytest.mark.parametrize("grace", ["GH200"], indirect=True)
def test_the_self_check_finds_the_real_librarys_fallback(grace):
    with volume(device=drive("near"), size=MIB) as path:
        result = getstats("--self-check", path)["self_check"]
    assert result["agree"]
    assert [(each["fallback"]["read"]["bytes"], each["unclassified"]["read"]["bytes"])
            for each in result["runs"]] == [(4096 + MIB + 1000, 0)] * 4


@pytest.mark.cpuless_node
@pytest.mark.parametrize("node", [0, 1])
def test_direct_io_with_its_node_is_fastpath(grace, node):
    """Grace's GPU memory is a node without CPUs, whose pages are like any others."""
    numa = ctypes.CDLL("libnuma.so.1")
    with Plain(0, preexec_fn=lambda: numa.numa_set_preferred(node)) as program:
        meter = Meter(program.pid)
        assert program("host pread read", program.fd(drive("near"), "direct"), MIB, 0) == [MIB]
        gain = meter.take()
    assert (gain.paths, gain.bypass) == (
        ({"fastpath p2pdma read gpu0": (1, 0, MIB)}, {}) if grace and node else
        ({}, {"read gpu0": (1, 0, MIB)}))
