# SPDX-License-Identifier: GPL-2.0
"""A user's Python program measures its own calls to NVIDIA's libcufile, with no probes."""

import gpuio
import pytest
from guest import MIB, NOBODY, TOP, run
from setups import configuration, nvfs_reads, scratch, volume
from vendors import CUFILE, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

LOADER = """
import os, sys, gpuio
from ctypes import CDLL, byref, c_int, c_long, c_void_p

cuda, cufile = CDLL("libcuda.so.1"), CDLL(sys.argv[1])
context, buffer, handle, size = c_void_p(), c_void_p(), c_void_p(), c_long(1 << 20)
cuda.cuInit(0)
cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
cuda.cuCtxSetCurrent(context)
cuda.cuMemAlloc_v2(byref(buffer), size)
with gpuio.measure() as io:
    description = (c_int * 6)(1, 0, os.open(sys.argv[2], os.O_RDONLY | os.O_DIRECT))
    cufile.cuFileHandleRegister(byref(handle), description)
    print(cufile.cuFileRead(handle, buffer, size, c_long(0), c_long(0)))
io.save(sys.argv[3])
io.assert_fastpath()
"""


@pytest.mark.sample("")
@pytest.mark.parametrize("options", ["", "data=ordered"])
def test_the_assertion_names_the_mount_option_and_passes_with_it(options, module):
    with nvidia(), nvidia_fs(), volume(options=options) as path, configuration() as env, \
            scratch() as directory:
        with nvfs_reads() as by_driver:
            done = run("env", f"PYTHONPATH={TOP}/python", *map("=".join, env.items()), "python3",
                       "-c", LOADER, CUFILE, path, directory / "run", user=NOBODY, check=False)
        assert done.stdout == f"{MIB}\n", done.stderr
        io = gpuio.load(directory / "run")
    assert [(file.path, file.bytes) for file in io.files if file.bytes] == [(str(path), MIB)]
    assert io.fastpath.read.ops == by_driver[0]
    if options:
        assert (done.returncode, io.fastpath.bytes) == (0, MIB), done.stderr
    else:
        assert done.returncode == 1 and io.reasons["mount-options"].bytes == MIB
        assert str(path.parent) in io.reasons["mount-options"].cause
        assert "data=ordered" in done.stderr and str(path) in done.stderr


@pytest.mark.slow
def test_a_child_that_has_ended_still_gets_a_remedy(module):
    with nvidia(), nvidia_fs(), volume(options="") as path, configuration() as env:
        with gpuio.measure() as io:
            run("env", *map("=".join, env.items()), "cufile-read", path, MIB)
        size = path.stat().st_size
    assert [(file.path, file.fallback.bytes) for file in io.files if file.bytes] == \
        [(str(path), size)]
    assert "data=ordered" in io.reasons["mount-options"].remedy
