# SPDX-License-Identifier: GPL-2.0
"""Failures, and what programs do to themselves, on NVIDIA's own libcufile and nvidia-fs."""

import errno
import json
from contextlib import contextmanager

import pytest
from causes import SIZE, deciding, job, launched, told
from client import TOOL, background, moved, text, words
from guest import GPU0, MIB, getstats, run, wait_for
from libraries import watched
from setups import configuration
from vendors import CUFILE_NEW, WHOLE_GPU, Library, attach, nvidia, setting

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma, pytest.mark.conda]

FORCE = "CUFILE_FORCE_COMPAT_MODE"


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with nvidia():
        yield


@pytest.fixture
def probes():
    attach(CUFILE_NEW)
    yield
    run(TOOL, "--detach")


@contextmanager
def program_in(it, **env):
    with Library(CUFILE_NEW, prefix=it.prefix, env=WHOLE_GPU | env) as program:
        yield program


def causes(report):
    return {each["name"]: told(each) for each in report["diagnosis"] if each["basis"] != "possible"}


def test_each_way_to_fail_is_named(probes):
    with job() as it, program_in(it) as program:
        handle, buffer = program.open(it.path), program.alloc(0, MIB)
        assert program("setup", 256)[0] == 5022
        assert program("deregister", buffer) == [5024]
        program("close", handle)
        assert program("read", handle, buffer, MIB)[0] < 0
        report, shown = getstats("-p", program.pid), words(text("-p", program.pid))
    found = causes(report)
    assert "1 to 128" in found["batch-size"] and "io_batchsize" in found["batch-size"]
    assert "5027" in found["not-registered"]
    assert "CU_FILE_MEMORY_NOT_REGISTERED" in found["error"]
    for each in report["diagnosis"]:
        assert words(each["finding"]) in shown, shown
    assert "4095" not in shown and report["fallback"]["read"]["errors"] == 0


@pytest.mark.parametrize("how", ["batch", "stream"])
def test_an_entry_of_a_batch_or_a_stream_that_fails(how, probes):
    with job() as it, program_in(it) as program, setting("nvfs_disk", bad_from=0):
        transfer = program.open(it.path), program.alloc(0, MIB), MIB
        assert program("register", *transfer[1:]) == [0]
        if how == "batch":
            assert program.batch(("read", 1, *transfer))[1] != MIB
        else:
            assert program("read-async", *transfer)[1] != MIB
        report = getstats("-p", program.pid)
    assert f"on {it.path.parent} failed with EIO" in causes(report)["error"]
    assert [each["path"] for each in report["worst_files"]] == [str(it.path)]


@pytest.mark.parametrize("path, env", [("fastpath", {}), ("fallback", {FORCE: "true"})],
                         ids=["fastpath", "fallback"])
def test_a_full_disk_is_named_with_its_mount(path, env):
    with job() as it, program_in(it, **env) as program:
        run("sh", "-c", f"fallocate -l 1G {it.path.parent}/ballast; sync", check=False)
        result = program("write", program.open(it.path), program.alloc(0, 8 * MIB), 8 * MIB, SIZE)
        report = getstats("-p", program.pid)
    assert result[0] < 0
    assert {(each["path"], each["errno"]) for each in report["failures"]} == {(path, "ENOSPC")}
    assert str(it.path.parent) in causes(report)["error"] and "full" in causes(report)["error"]
    assert [each["path"] for each in report["worst_files"]] == [str(it.path)]


@pytest.mark.kernels("newest")
def test_a_gpu_that_cannot_pin_memory_for_peers():
    """nvidia-fs leaks then, which would fail a kernel with kmemleak."""
    with job() as it, setting("nvidia", no_pinning="Y"), setting("gpuio_acct", library="N"):
        report = launched(it.command)
    assert "GPUDirect RDMA" in causes(report)["pinning"]
    assert "undetermined" not in json.dumps(report) and not moved(report)[0]


@pytest.mark.parametrize("how", ["variable", "file", "call"])
def test_a_program_that_forces_the_fallback_itself(how):
    with job() as it, configuration({"properties.force_compat_mode": True}) as own:
        options = {"variable": ["-e", f"{FORCE}=true"], "call": ["-c"],
                   "file": ["-e", "=".join(*own.items())]}[how]
        report = launched([*it.prefix, "cufile-read", *options, it.path, MIB])
    assert moved(report) == (0, SIZE) and list(causes(report)) == ["forced-by-program"]
    assert "program itself" in deciding(report) and "container" not in deciding(report)


def test_a_worker_that_is_forked_after_the_start(probes):
    with job(env={"DOUBLE_NO_FORK": "1"}) as it:
        report = launched([*it.prefix, "cufile-read", "-f", it.path, MIB])
    assert "spawn" in causes(report)["forked"]


def test_a_job_that_was_attached_while_it_ran_gets_its_true_cause():
    with job(options="") as it, program_in(it) as program:
        handle, buffer = program.open(it.path), program.alloc(0, MIB)
        attach(CUFILE_NEW)
        try:
            assert program("read", handle, buffer, MIB) == [MIB]
            report = getstats("-p", program.pid)
        finally:
            run(TOOL, "--detach")
    assert list(causes(report)) == ["ext4-data-mode"]


@pytest.mark.slow
def test_the_followers_first_job_gets_its_true_cause():
    with job(options="") as it, background(TOOL, "--follow") as follower:
        try:
            with program_in(it) as program:
                wait_for(lambda: any("/opt/cufile" in path for path in watched()), "the probes")
                assert program("read", program.open(it.path), program.alloc(0, MIB), MIB) == [MIB]
                report = getstats("-p", program.pid)
        finally:
            follower.terminate()
            run(TOOL, "--detach")
    assert list(causes(report)) == ["ext4-data-mode"]


def test_an_errno_that_the_library_returns_as_its_code(probes):
    with job(settings={"properties.io_batchsize": "128"}) as it:
        done = run(TOOL, "--", *it.command, input="", check=False)
    assert f"cuFile error -{errno.EINVAL}" in done.stderr
    assert "EINVAL" in done.stderr and "4095" not in done.stderr
    assert "properties.io_batchsize must be a number from 1 to 256" in words(done.stderr)


@pytest.mark.iommu
def test_eio_behind_an_iommu_that_translates():
    """The drive fails by itself, since QEMU's report success when the IOMMU drops their DMA."""
    with job() as it, setting("nvfs_disk", bad_from=0):
        report = launched(it.command)
    assert {each["errno"] for each in report["failures"]} == {"EIO"}
    assert GPU0.pci in causes(report)["iommu"]
