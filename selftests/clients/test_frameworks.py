# SPDX-License-Identifier: GPL-2.0
"""PyTorch, safetensors and cuda-bindings, run by a user without probes, each against its own count.

PyTorch is built for the CPU, since the CUDA runtime does not start on the double of libcuda.
"""

import json
import mmap
import os
import struct
from pathlib import Path

import pytest
from client import TOOL
from guest import KIB, MIB, NOBODY, evict, getstats, run
from scopes import inside, tidy_cgroups
from setups import scratch, volume
from vendors import WHOLE_GPU, data_file, nvidia, nvidia_fs

BIN = Path("/opt/conda-env/bin")
JOBS = Path(__file__).with_name("jobs.py")
OPTIONS = {"env": os.environ | WHOLE_GPU | {"HOME": "/tmp", "GLOO_SOCKET_IFNAME": "lo"},
           "timeout": 3000}


@pytest.fixture
def folder(module):
    with nvidia(), nvidia_fs(), volume(size=MIB) as path:
        path.rename(path.with_name("shard0"))
        yield path.parent


def moved(report, path, way):
    return report[path][way]["bytes"] + report[path][way].get("cached_bytes", 0)


def launch(job, folder):
    """The job's counts, and ours under the same names."""
    with scratch() as other:
        done = run(TOOL, "--json", "--files", "-o", other / "report", "--", BIN / "python", JOBS,
                   job, folder, user=NOBODY, **OPTIONS)
        report = json.loads((other / "report").read_text())
    ours = {f"{path} {way} {file['path']}": moved(file, path, way) for file in report["files"]
            for path in ("fastpath", "fallback", "bypass") for way in ("read", "write")}
    # Starting Python and the framework spoils no share.
    software = {name: size for name, size in ours.items() if size and str(folder) not in name}
    assert sum(software.values()) < 256 * KIB, software
    return json.loads(done.stdout), {name: size for name, size in ours.items()
                                     if size and name not in software}


def test_cuda_bindings(folder):
    theirs, ours = launch("bindings", folder)
    assert ours == theirs and len(theirs) == 2


def test_safetensors(folder):
    size = 4 * MIB
    header = json.dumps({"weight": {"dtype": "U8", "shape": [size], "data_offsets": [0, size]}})
    path = folder / "model.safetensors"
    path.write_bytes(struct.pack("<Q", len(header)) + header.encode() + os.urandom(size))
    evict(path)
    theirs, ours = launch("tensors", folder)
    # It maps the file, and the header takes one page more.
    assert ours == {name: count + mmap.PAGESIZE for name, count in theirs.items()} != {}


def test_torch_save_and_load(folder):
    theirs, ours = launch("checkpoint", folder)
    assert {name: ours[name] for name in theirs} == theirs and len(theirs) == 2


def test_a_dataloader_under_each_start_method(folder):
    for method in "fork", "spawn", "forkserver":
        (folder / method).mkdir()
        for number in range(8):
            (folder / method / str(number)).write_bytes(bytes(100_000 + number))
    theirs, ours = launch("loader", folder)
    assert ours == theirs and len(theirs) == 24


def test_torchrun_in_a_slurm_job_that_nothing_launched(folder):
    data_file(folder, 2 * MIB).rename(folder / "shard1")
    with tidy_cgroups():
        done = run(*inside("system.slice/slurmstepd.scope/job_9/step_0", NOBODY), BIN / "torchrun",
                   "--nproc-per-node=2", "--master-addr=127.0.0.1", "--master-port=29511",
                   JOBS, "rank", folder, **OPTIONS)
        report = getstats("--job", 9, "--storage", folder)
    ranks = [json.loads(line) for line in done.stdout.splitlines() if line.startswith("{")]
    assert len(ranks) == 2
    for path in "fastpath", "fallback", "bypass":
        assert moved(report, path, "read") == sum(size for rank in ranks for name, size in
                                                  rank.items() if name.startswith(path))
