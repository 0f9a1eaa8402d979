# SPDX-License-Identifier: GPL-2.0
"""gpuio-getstats takes values as people type them, and streams as shells leave them."""

import json
import re

import pytest
from client import NEAR, TOOL, amd_server, gpu_read, moved, read, refusal, text
from guest import GPU1, getstats, run
from vendors import HIPFILE, Library

pytestmark = pytest.mark.stock


@pytest.fixture(scope="module")
def program():
    """It has read by both paths into each GPU, and 300 bytes into host memory."""
    with amd_server(), Library(HIPFILE) as program:
        for size, gpu in (4096, 0), (100, 0), (8192, 1), (200, 1):
            read(program, size, gpu)
        assert program("read", program.open(NEAR), program.alloc("host", 4096), 300) == [300]
        yield program


@pytest.mark.parametrize("interval, ms", [("300ms", 300), ("0.005m", 300), ("0.0001 h", 360)])
def test_an_interval_may_have_a_unit(program, interval, ms):
    assert ms * 0.9 < getstats("--interval", interval, "--count", 1)["interval_ns"] / 1e6 < 20 * ms


@pytest.mark.parametrize("gpus, expected, names", [
    ("0,1", (12288, 300), ["gpu0", "gpu1"]),
    ("unknown", (0, 300), ["unknown"]),
    ("GPU1, Unknown", (8192, 500), ["gpu1", "unknown"]),
    ("0,gpu0", (4096, 100), ["gpu0"]),
])
def test_gpus_may_be_listed(program, gpus, expected, names):
    system = getstats("-d", gpus, "-l", 3)
    process = getstats("-d", gpus, "-p", program.pid, "--files")
    assert moved(system) == moved(process) == expected
    assert [gpu["name"] for gpu in system["gpus"]] == names
    assert [gpu["name"] for gpu in system.get("only_gpus") or [system["gpu"]]] == names
    assert sum(moved(file)[1] for file in process["files"]) == expected[1]
    assert sum(reason["bytes"] for reason in process["reasons"]) == expected[1]
    assert re.findall(r"^On (\w+)", text("-d", gpus), re.MULTILINE) == names


def test_the_start_of_a_uuid_names_a_gpu_if_no_other_has_it(program, tmp_path):
    """Each GPU's unique_id is hidden under a file, so that they begin alike."""
    mounts = []
    for pci, serial in ("0000:03:00.0", "abcd1000aaaaaaaa"), (GPU1.pci, "abcd2000bbbbbbbb"):
        (tmp_path / pci).write_text(serial + "\n")
        mounts.append(f"mount --bind {tmp_path / pci} /sys/bus/pci/devices/{pci}/unique_id")

    def ask(name):
        return run("unshare", "-m", "sh", "-ec", "; ".join([*mounts, f"{TOOL} --json -d {name}"]),
                   check=False)

    assert moved(json.loads(ask("GPU-ABCD2").stdout)) == (8192, 200)
    both = ask("GPU-abcd")
    assert both.returncode == 2 and "several GPUs" in both.stderr
    assert (ask("GPU-abcd3").returncode, refusal("-d", "GPU-1")[0]) == (4, 2)
    assert refusal("-d", "0,")[0] == 2 and "'7'" in refusal("-d", "0,7")[1]


def test_closed_streams_stay_closed(program):
    for command in TOOL, f"{TOOL} --interval 0.01", f"{TOOL} --check", "gpuio-exporter --once":
        done = run("sh", "-c", f"{command} <&- >&-", check=False)
        assert done.returncode == 6 and "cannot write" in done.stderr, command
    done = run("sh", "-c", f"{TOOL} --json -- sh -c '{gpu_read(4096)}; [ ! -e /dev/fd/1 ]' >&-")
    assert moved(json.loads(done.stderr)) == (4096, 0)
