# SPDX-License-Identifier: GPL-2.0
"""GPUs and drivers as fleets have them: partitioned, part of a superchip, or newer than we know."""

import json

import pytest
from client import TOOL
from guest import MIB, drive, load_module, run, unload_module
from meter import Meter, coverage, status
from setups import container, saved_symbols
from vendors import CUFILE_P2PDMA, HIPFILE, Library, amdgpu, attach, nvidia, setting

VGA = "0000:00:01.0"


@pytest.mark.stock
def test_a_buffer_of_a_mig_instance_belongs_to_its_gpu(module):
    with nvidia():
        attach(CUFILE_P2PDMA)
        for instance in 1, 2:
            # It has both GPUs open, so only the binding can tell them apart.
            with setting("nvidia", mig=instance), Library(CUFILE_P2PDMA) as program:
                handle, meter = program.open(drive("near")), Meter(program.pid)
                for gpu in 0, 1:
                    assert program("read", handle, program.alloc(gpu, MIB), 1000) == [1000]
                    assert meter.take().paths == {f"fallback read gpu{gpu}": (1, 0, 1000)}


@pytest.mark.stock
@pytest.mark.sample("kfd_ioctl_free_memory_of_gpu")
@pytest.mark.parametrize("function", ["kfd_ioctl_free_memory_of_gpu",
                                      "amdgpu_amdkfd_gpuvm_alloc_memory_of_gpu"])
def test_check_names_a_binding_probe_that_failed(module, function):
    def check(*options):
        return run(*saved_symbols(), TOOL, "--check", *options).stdout

    with amdgpu(without=function):
        attach(HIPFILE)
        assert f"amdgpu's {function}" in json.loads(check("--json"))["binding_fault"]
        assert f"amdgpu's {function}" in check()
    with amdgpu(), nvidia():
        assert json.loads(check("--json"))["binding_fault"] is None


@pytest.mark.stock
@pytest.mark.slow
def test_check_names_a_driver_that_is_newer_than_we_know():
    newer = {"nvidia": ("1000.1.02", True), "nvidia_uvm": ("570.211.01", False),
             "nvidia_fs": ("2.100.0", True), "amdgpu": ("", False)}
    older = {"nvidia": ("615.99.99", False), "nvidia_fs": ("2.9.40", False)}
    for drivers in newer, older:
        script = "; ".join(f"mkdir /sys/module/{name}; echo {version} >/sys/module/{name}/version"
                           for name, (version, _) in drivers.items())
        check = [*saved_symbols(), *container("/sys/module", then=script), TOOL, "--check"]
        assert {driver["name"]: (driver["version"] or "", driver["newer_than_known"])
                for driver in json.loads(run(*check, "--json").stdout)["drivers"]} == drivers
        assert ("newer than we know" in run(*check).stdout) == (drivers is newer)


# The IDs are those of the table of products in the README of NVIDIA's open driver.
@pytest.mark.stock
@pytest.mark.parametrize("device, grace",
                         [(0x2348, True), (0x2941, True), (0x31c2, True), (0x2330, False)],
                         ids=["GH200", "GB200", "GB300", "H100"])
def test_grace_is_known_without_its_firmware(device, grace):
    unload_module()
    run("modprobe", "posing_gpu", "vendor=0x10de", f"device={device}", f"address={VGA}")
    try:
        [line] = [line for line in run(TOOL, "--check").stdout.splitlines() if VGA in line]
        assert ("coherent memory" in line) == grace
        load_module()
        assert coverage(status(), "fastpath") == "complete"
    finally:
        unload_module()
        run("rmmod", "posing_gpu")
