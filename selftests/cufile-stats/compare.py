# SPDX-License-Identifier: GPL-2.0
"""libgpuio's level 3 beside cuFileGetStatsL3() of a real libcufile, on the same calls. See run."""

import ctypes
import json
import os
import re
import traceback
from collections.abc import Iterator
from ctypes import byref, c_size_t, c_void_p
from pathlib import Path
from typing import Any

import pytest
from guest import MIB, load_module, mounted
from levels import HEADER, INVALID, get_stats, structure, unpacked
from vendors import CUFILE_HEADER, CUFILE_NEW, attach, describe_to_udev, nvidia

pytestmark = pytest.mark.conda

# Measured at other points, or over another span of time.
TIMED = re.compile(r"_us$|_per_sec$|_bw_|utilization")
# Ours less cuFile's, for the reasons in Documentation/libgpuio.md.
DIFFERENCES = {
    "num_gpus": -1,
    **{f"detailed.basic.batch_{name}_ops.ok": 3
       for name in ("enqueued", "posix_enqueued", "processed", "posix_processed")},
    **{f"per_gpu_stats.0.{name}": excess for name, excess in {
        "read_bytes": 8192, "n_total_reads": 2, "n_posix_reads": 2,
        "write_bytes": 4096, "n_total_writes": 1, "n_posix_writes": 1,
        "n_mmap": 1, "n_mmap_err": 1}.items()},
}


class Entry(ctypes.Structure):
    _fields_ = [(name, ctypes.c_uint64) for name in (
        "mode", "base", "offset", "buffer_offset", "size", "handle", "opcode", "cookie")]


def flattened(value: Any, name: str = "") -> Iterator[tuple[str, int]]:
    if isinstance(value, int):
        yield name, value
        return
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield from flattened(item, f"{name}.{key}" if name else str(key))


def use_cufile(path: Path) -> Any:
    """Make calls and a batch of two reads and a write, and return the library's statistics."""
    cuda, cufile = ctypes.CDLL("libcuda.so.1"), ctypes.CDLL(str(CUFILE_NEW))
    context, buffer, small, handle, batch = (c_void_p() for _ in range(5))
    assert not (cuda.cuInit(0) or cuda.cuDevicePrimaryCtxRetain(byref(context), 0)
                or cuda.cuCtxSetCurrent(context)
                or cuda.cuMemAlloc_v2(byref(buffer), c_size_t(MIB))
                or cuda.cuMemAlloc_v2(byref(small), c_size_t(MIB)))
    description = (ctypes.c_uint64 * 3)(1, os.open(path, os.O_RDWR | os.O_DIRECT), 0)
    assert not cufile.cuFileDriverOpen()
    assert not cufile.cuFileHandleRegister(byref(handle), description)
    # It takes the stand-in GPU's register BAR, of 4 KiB, for the limit.
    assert cufile.cuFileBufRegister(small, c_size_t(MIB), 0)
    assert not cufile.cuFileBufRegister(small, c_size_t(4096), 0)
    for call, sizes in ((cufile.cuFileRead, [1000, 4096, 4096, 65536, MIB]),
                        (cufile.cuFileWrite, [8192, MIB // 2])):
        for size in sizes:
            assert call(handle, buffer, c_size_t(size), c_size_t(0), c_size_t(0)) == size

    entries = (Entry * 3)(*(Entry(1, buffer.value, at, at, 4096, handle.value, at == 0, at + 1)
                            for at in (0, 4096, 8192)))
    assert not (cufile.cuFileBatchIOSetUp(byref(batch), 3)
                or cufile.cuFileBatchIOSubmit(batch, 3, entries, 0))
    left = 3
    while left:
        count = ctypes.c_uint(1)
        assert not cufile.cuFileBatchIOGetStatus(batch, 1, byref(count),
                                                 (ctypes.c_uint64 * 9)(), None)
        left -= count.value
    cufile.cuFileBatchIODestroy(batch)
    assert not cufile.cuFileBufDeregister(small)
    cufile.cuFileHandleDeregister(handle)

    stats = structure("gpuio_stats_l3")()
    assert not cufile.cuFileGetStatsL3(byref(stats))
    return unpacked(stats)


def test_the_fields_are_those_of_cufile_h() -> None:
    def fields(header: str, first: str, last: str) -> list[str]:
        return re.findall(r"^\s+(?:struct )?\w+ (\w+)(?:\[\w+\])?;",
                          header.split(first, 1)[1].split(last, 1)[0], re.MULTILINE)

    theirs = fields(CUFILE_HEADER.read_text(), "struct CUfileOpCounter", "CUfileStatsLevel3_t;")
    ours = fields(HEADER, "\nstruct gpuio_op_counter {", "gpuio_get_stats_l1")
    assert len(ours) > 80
    assert ours == [name.replace("writes_bytes", "write_bytes") for name in theirs]


def test_the_counts_are_those_of_cufile(tmp_path: Path) -> None:
    (tmp_path / "cufile.json").write_text(json.dumps({
        "logging": {"dir": str(tmp_path)}, "profile": {"cufile_stats": 3},
        "properties": {"allow_compat_mode": True}}))
    os.environ["CUFILE_ENV_PATH_JSON"] = str(tmp_path / "cufile.json")
    with nvidia(), mounted() as directory:
        load_module()
        attach(CUFILE_NEW)
        describe_to_udev(directory)
        (directory / "data").write_bytes(bytes(MIB))
        # The library keeps its files and devices open for as long as its process lives.
        if not (child := os.fork()):
            try:
                (tmp_path / "result").write_text(json.dumps(
                    [use_cufile(directory / "data"), *get_stats(3, os.getpid())]))
            except Exception:
                traceback.print_exc()
            finally:
                os._exit(0)
        os.waitpid(child, 0)
    theirs, ours, valid = (dict(flattened(each))
                           for each in json.loads((tmp_path / "result").read_text()))
    for name in ours:
        if (ours[name] or theirs[name]) and "uuid" not in name:
            print(f"{name:60} {theirs[name]:12} {ours[name] if valid[name] else '-':>12}")
    assert {name: ours[name] - theirs[name] for name in ours if valid[name] != INVALID
            and ours[name] != theirs[name] and not TIMED.search(name)} == DIFFERENCES
    for name in "read_lat_sum_us", "write_lat_sum_us", "batch_submit_lat_sum_us":
        # Our probes lie outside the library's own clock readings.
        assert ours[f"detailed.basic.{name}"] >= theirs[f"detailed.basic.{name}"] > 0
