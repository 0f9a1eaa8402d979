# SPDX-License-Identifier: GPL-2.0
"""libgpuio as its users get it: the shared object, the example and the three levels."""

import ctypes
import re
import shutil
from pathlib import Path

import pytest
import yaml
from client import NEAR, amd_server, background, read
from guest import GPU0, GPU1, MIB, TOP, run
from levels import INVALID, PARTIAL, VALID, get_stats
from vendors import HIPFILE, Library, setting

pytestmark = pytest.mark.stock


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


def test_just_the_documented_calls_are_exported_with_a_version():
    headers = "".join(Path("/usr/include", name).read_text()
                      for name in ("gpuio.h", "gpuio_levels.h"))
    symbols = run("nm", "-D", "--defined-only", "/usr/lib/libgpuio.so.0").stdout
    assert set(re.findall(r" [^A] (\S+)", symbols)) == {
        name + "@@GPUIO_0.1" for name in re.findall(r"\* (gpuio_\w+)\(\) -", headers)}


def test_names_are_the_specs():
    library = ctypes.CDLL("libgpuio.so.0")
    library.gpuio_name.restype = ctypes.c_char_p
    spec = yaml.load((TOP / "Documentation/netlink/specs/gpuio_acct.yaml").read_text(),
                     yaml.CSafeLoader)
    enums = {each["name"]: each.get("entries") for each in spec["definitions"]}
    tables = re.findall(r"\tGPUIO_NAMES_(\w+),", Path("/usr/include/gpuio.h").read_text())
    for number, table in enumerate(tables[:tables.index("RELATION")]):
        names = [each["name"] if isinstance(each, dict) else each
                 for each in enums[table.lower().replace("_", "-")]]
        assert [library.gpuio_name(number, value).decode() for value in range(len(names) + 1)] == [
            *names, str(len(names))]


def test_the_example_agent_sees_a_process_change_and_end():
    with Library(HIPFILE) as program, background("example-agent") as agent:
        read(program, 1000)
        lines = (line for line in agent.stdout if line.startswith(f"pid={program.pid} "))
        assert next(line for line in lines if "fallback=1000 running library-workloa" in line)
        program.finish()
        assert "fallback=1000 ended" in next(line for line in lines if "running" not in line)


def test_the_levels_hold_what_a_program_did():
    with Library(HIPFILE) as program:
        handle, buffer = program.open(NEAR), program.alloc(1, MIB)
        assert program("register", buffer, MIB) == [0]
        for size in MIB, MIB, 1000:
            assert program("read", handle, buffer, size) == [size]
        assert program("write", handle, buffer, 8192) == [8192]
        assert program("read", handle, buffer, MIB, -1)[0] < 0
        batch = program.checked("setup", 2)
        for size in 4096, 100:
            program("queue", "read", size, handle, buffer, size)
            assert program("submit", batch) == [0]
            assert program("reap", batch, 1)[2] == size
        program("destroy", batch)
        program("close", handle)
        stats, valid = get_stats(3, program.pid)
        assert get_stats(2, program.pid) == (stats["detailed"], valid["detailed"])
        assert get_stats(1, program.pid)[0] == stats["detailed"]["basic"]

    basic, gpu = stats["detailed"]["basic"], stats["per_gpu_stats"][1]
    assert (basic["read_ops"], basic["read_bytes"]) == ({"ok": 3, "err": 1}, 2 * MIB + 1000)
    assert (basic["write_bytes"], basic["batch_read_bytes"]) == (8192, 4196)
    counted = {"write": 1, "hdl_register": 1, "hdl_deregister": 1, "buf_register": 1,
               "buf_deregister": 0, "batch_setup": 1,
               "batch_submit": 2, "batch_destroy": 1, "batch_complete": 2,
               "batch_enqueued": 2, "batch_processed": 2, "batch_posix_processed": 1}
    assert {name: basic[f"{name}_ops"]["ok"] for name in counted} == counted
    assert basic["read_bw_bytes_per_sec"] == pytest.approx(
        1e6 * basic["read_bytes"] / basic["read_lat_sum_us"], rel=0.01)
    assert stats["detailed"]["read_size_kb_hist"] == [2, 1] + [0] * 7 + [2] + [0] * 22

    assert stats["num_gpus"] == 1 and stats["per_gpu_stats"][0]["n_total_reads"] == 0
    assert [gpu[f"n_{kind}_reads"] for kind in ("total", "p2p", "nvfs", "posix")] == [5, 0, 3, 2]
    assert (gpu["read_bytes"], gpu["n_mmap_ok"], gpu["reg_bytes"]) == (2 * MIB + 5196, 1, MIB)
    assert 0 < gpu["read_utilization"] <= 100
    serial = Path("/sys/bus/pci/devices", GPU1.pci, "unique_id").read_text()
    assert bytes(gpu["uuid"]) == bytes.fromhex(serial) + bytes(8)

    never = {name for part in (valid["detailed"]["basic"], valid["per_gpu_stats"][1])
             for name, validity in part.items()
             if validity in (INVALID, {"ok": INVALID, "err": INVALID})}
    manual = (TOP / "Documentation/libgpuio.md").read_text().split("### Never valid")[1]
    assert never == set(re.findall(r"`(\w+)`", manual.split("\n#")[0]))
    assert valid["detailed"]["basic"]["read_bytes"] == VALID
    assert valid["per_gpu_stats"][1]["n_p2p_reads"] == VALID


def test_the_levels_have_the_transfers_without_probes_and_admit_the_rest(tmp_path):
    with Library(shutil.copy(HIPFILE, tmp_path)) as program:
        read(program, 4096)
        read(program, 1000, times=2)
        stats, valid = get_stats(3, program.pid)
    basic, known = stats["detailed"]["basic"], valid["detailed"]["basic"]
    assert (basic["read_ops"]["ok"], basic["read_bytes"], known["read_bytes"]) == (3, 6096, VALID)
    assert known["hdl_register_ops"]["ok"] == known["batch_read_bytes"] == INVALID
    gpu, known = stats["per_gpu_stats"][0], valid["per_gpu_stats"][0]
    assert (gpu["n_nvfs_reads"], gpu["n_posix_reads"]) == (1, 2)
    assert (known["n_posix_reads"], known["n_mmap"]) == (VALID, INVALID)


def test_the_levels_serve_a_program_without_a_library_and_admit_what_is_unmeasured():
    script = f"""import mmap, os, sys
buffer = mmap.mmap(os.open("{GPU0.allocate}", os.O_RDWR), 4096)
print(os.readv(os.open("{NEAR}", os.O_DIRECT), [buffer]), flush=True)
sys.stdin.read()"""
    with setting("gpuio_acct", file_io="N"), background("python3", "-S", "-c", script) as program:
        assert program.stdout.readline() == "4096\n"
        stats, valid = get_stats(3, program.pid)
    assert stats["detailed"]["basic"]["read_bytes"] == 4096
    assert stats["per_gpu_stats"][0]["n_p2p_reads"] == 1
    assert [valid["per_gpu_stats"][0][f"n_{kind}_reads"] for kind in ("p2p", "posix", "total")] == [
        PARTIAL, INVALID, PARTIAL]
    with pytest.raises(ProcessLookupError):
        get_stats(1, 4000000)
