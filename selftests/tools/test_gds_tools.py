# SPDX-License-Identifier: GPL-2.0
"""NVIDIA's own programs, without probes, each against its own count of bytes."""

import json
import os
import re
from pathlib import Path

import pytest
from client import TOOL
from guest import KIB, MIB, NOBODY, run
from setups import volume
from vendors import CONDA, WHOLE_GPU, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

DEBIAN, NEW = Path("/usr/libexec/gds/tools"), CONDA / "gds/tools"
WAYS = pytest.mark.parametrize("path", ["fastpath", "fallback"])


@pytest.fixture(scope="module")
def data(shared_module):
    with nvidia(), nvidia_fs(), volume(size=2 * MIB) as path:
        path.chmod(0o666)
        yield path


def launch(data, path, program, *arguments):
    """What the program printed, and its bytes on the data's filesystem."""
    saved = data.with_name("report.json")
    forced = {"CUFILE_FORCE_COMPAT_MODE": "true"} if path == "fallback" else {}
    done = run(TOOL, "--json", "--storage", data, "-o", saved, "--", program, *arguments,
               user=NOBODY, env=os.environ | WHOLE_GPU | forced)
    report = json.loads(saved.read_text())
    moved = {(name, way): report[name][way]["bytes"] + report[name][way].get("cached_bytes", 0)
             for name in ("fastpath", "fallback", "bypass") for way in ("read", "write")}
    return done.stdout, {key: size for key, size in moved.items() if size}


@WAYS
@pytest.mark.parametrize("tools", [DEBIAN, pytest.param(NEW, marks=pytest.mark.conda)],
                         ids=["1.9", "new"])
def test_gdscp(data, path, tools):
    copy = data.with_name(f"{path}-{tools.parts[1]}")
    _, moved = launch(data, path, tools / "gdscp", data, copy, 0)
    assert copy.read_bytes() == data.read_bytes()
    assert moved == {(path, way): copy.stat().st_size for way in ("read", "write")}


@WAYS
def test_gdsio_verify(data, path):
    """conda-forge's build dies in the dynamic loader."""
    printed, moved = launch(data, path, DEBIAN / "gdsio_verify", "-d", 0, "-f", data, "-s", "256K",
                            "-n", 1, "-m", 1)
    assert "Data Verification Success" in printed
    size = int(re.search(r"io_requested :(\d+)", printed)[1])
    # It reads both the original and the copy by itself, to compare them.
    assert moved == {(path, "read"): size, (path, "write"): size, ("bypass", "read"): 2 * size}


@pytest.mark.conda
@pytest.mark.parametrize("way", ["read", "write"])
def test_gdsio_into_host_memory(data, way):
    printed, moved = launch(data, "bypass", NEW / "gdsio", "-f", data, "-d", 0, "-w", 1,
                            "-s", "2M", "-i", "64K", "-x", 1, "-I", int(way == "write"))
    assert moved == {("bypass", way): int(re.search(r"DataSetSize: (\d+)/", printed)[1]) * KIB}
