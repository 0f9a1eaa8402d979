# SPDX-License-Identifier: GPL-2.0
"""What the module takes for granted of CUDA and cuFile. It holds of a real GPU and of the doubles.

The module takes no part. `make test-gpu` runs this on a real GPU, and the guest on the doubles.
"""

import os
import re
import struct
from contextlib import ExitStack
from pathlib import Path

import guest
import pytest
from guest import KIB, MIB
from observer import (UVM_CONTEXT, UVM_FREE, UVM_MAP, UVM_RANGE, has_context, moved, observed,
                      uvm_covers, uvm_requests)
from setups import volume
from vendors import CUFILE_NEW, WHOLE_GPU, Library, data_file, nvidia

pytestmark = [pytest.mark.stock, pytest.mark.conda]

SIZE = 16 * MIB


@pytest.fixture(scope="module")
def place(tmp_path_factory):
    with ExitStack() as stack:
        if guest.KERNEL:
            stack.enter_context(nvidia())
            folder = stack.enter_context(volume(device="/dev/drive/near")).parent
        else:
            folder = tmp_path_factory.mktemp("data")
        yield folder, tmp_path_factory.mktemp("log") / "calls"


@pytest.fixture(scope="module")
def program(place):
    settings = {"CUFILE_FORCE_COMPAT_MODE": "true", "CUFILE_LOGFILE_PATH": "/dev/null"}
    with Library(CUFILE_NEW if guest.KERNEL else "libcufile.so.0", prefix=["observe", place[1]],
                 env=settings | (WHOLE_GPU if guest.KERNEL else {})) as started:
        yield started


@pytest.fixture
def news(place, program):
    """news() gives the calls since the test began."""
    before = len(observed(place[1]))
    return lambda: observed(place[1])[before:]


def mapping_at(log, address):
    for line in Path(f"/proc/{observed(log)[0].process}/maps").read_text().splitlines():
        start, end = (int(number, 16) for number in line.split()[0].split("-"))
        if start <= address < end:
            return line.split()[1]
    return None


def test_a_context_names_the_gpu_that_was_opened(place, program):
    program.alloc(0, MIB)
    calls = observed(place[1])
    gpus = {re.search(r"Minor:\s*(\d+)", text)[1]: re.search(r"GPU-(\S+)", text)[1].replace("-", "")
            for text in map(Path.read_text, Path("/proc/driver/nvidia/gpus").glob("*/information"))}
    opened = {gpus[found[1]] for call in calls if call.name == "open"
              if (found := re.fullmatch(r"/dev/nvidia(\d+)", call.file))}
    assert has_context(calls) == (True, True)
    assert {request.hex() for request in uvm_requests(calls, UVM_CONTEXT)} <= opened


def test_uvm_learns_of_device_memory_which_the_cpu_cannot_touch(place, program, news):
    buffer = program.alloc(0, SIZE)
    for address in buffer, buffer + SIZE - 1:
        assert uvm_covers(news(), UVM_RANGE, address) and uvm_covers(news(), UVM_MAP, address)
        assert mapping_at(place[1], address).startswith("---")
    program("free", buffer)
    assert buffer in [struct.unpack_from("Q", each)[0] for each in uvm_requests(news(), UVM_FREE)]


def test_and_of_pinned_host_memory_which_it_can(place, program, news):
    buffer = program.alloc("pinned", SIZE)
    assert uvm_covers(news(), UVM_MAP, buffer) and mapping_at(place[1], buffer).startswith("rw")


@pytest.mark.parametrize("call, memory, size, offset", [
    ("read", 0, 4 * KIB, 0), ("read", 0, 1000, 1), ("read", 0, 3 * MIB, 0), ("read", 0, SIZE, 0),
    ("read", "host", 3 * MIB, 0), ("read", "pinned", 3 * MIB, 0), ("write", 0, 3 * MIB, 0),
    ("write", 0, 10_000, 100), ("read-async", 0, MIB, 0), ("write-async", 0, MIB, 0),
])
def test_the_fallback_has_the_library_among_its_callers(place, program, news, call, memory, size,
                                                        offset):
    path = data_file(place[0], offset + size)
    assert program(call, program.open(path), program.alloc(memory, size), size, offset)[-1] == size
    assert program("host pread read", program.fd(path), 500, 0) == [500]
    assert moved(news(), place[0]) == {f"fallback {path.name}": size, f"bypass {path.name}": 500}
    # How a larger call is cut differs between releases and machines.
    assert size > MIB or sum(each.by_library for each in news() if each.file == str(path)) == 1
    os.unlink(path)


def test_so_has_a_batch(place, program, news):
    handle, buffer = program.open(data_file(place[0], MIB)), program.alloc(0, MIB)
    assert program.batch(("read", 7, handle, buffer, MIB, 0)) == {7: MIB}
    assert {call.by_library for call in news() if call.name in ("io_submit", "pread")} == {True}
