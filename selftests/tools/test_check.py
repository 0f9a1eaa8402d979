# SPDX-License-Identifier: GPL-2.0
"""--check and --self-check."""

import json
import os
import random

import pytest
from guest import GPUS, MIB, NOBODY, configured, getstats, run, unload_module
from libraries import watched
from vendors import CUFILE, DOUBLES, amdgpu, describe_to_udev, nvidia

INSTALLED = str(CUFILE.resolve())
# The self-check's calls, but for the one of 16 MiB, which the file is too small for.
SIZES = [4096, MIB, 1000]


@pytest.fixture
def data(filesystem):
    mount = filesystem()
    describe_to_udev(mount)
    (mount / "data").write_bytes(random.Random(1).randbytes(MIB))
    (mount / "data").chmod(0o444)
    return mount / "data"


def fits_a_screen(text):
    return len(text.splitlines()) <= 23 and max(map(len, text.splitlines())) <= 80


@pytest.mark.stock
@pytest.mark.smoke
def test_check_without_the_module():
    unload_module()
    report = getstats("--check", user=NOBODY)
    assert report["kernel"]["release"] == os.uname().release
    assert report["kernel"]["p2pdma"] == configured("PCI_P2PDMA")
    assert not report["module"]["loaded"]
    assert [(entry["path"], entry["state"]) for entry in report["libraries"]] == \
        [(INSTALLED, "unwatched")]
    if configured("PCI_P2PDMA"):
        assert [gpu["pci"] for gpu in report["gpus"]] == [gpu.pci for gpu in GPUS]
        assert report["fastpaths"] == ["p2pdma"]
    text = run("gpuio-getstats", "--check").stdout
    assert "sudo modprobe gpuio_acct" in text and fits_a_screen(text)


@pytest.mark.stock
def test_check_says_what_is_measured(module):
    text = run("gpuio-getstats", "--check").stdout
    assert "fastpath complete, fallback complete, bypass complete" in text
    assert "not measured" not in text and "NOT" not in text
    assert fits_a_screen(text)
    with amdgpu():
        run("gpuio-getstats", "--attach", CUFILE)
        report = getstats("--check")
    assert [(gpu["name"], gpu["pci"]) for gpu in report["gpus"]] == \
        [(gpu.name, gpu.pci) for gpu in GPUS]
    assert [driver["name"] for driver in report["drivers"]] == ["amdgpu"]
    assert "ais" in report["fastpaths"]
    assert [(entry["path"], entry["state"]) for entry in report["libraries"]] == \
        [(INSTALLED, "watched")]
    sources = {source["name"]: source["state"] for source in report["sources"]}
    assert (sources["ais"], sources["nvfs"], sources["library"]) == ("active", "idle", "active")
    assert report["coverage"]["fallback"] == report["coverage"]["call"] == {"state": "complete"}
    assert not any(report["losses"].values())


@pytest.mark.stock
def test_self_check_with_the_real_libcufile(module, data):
    with nvidia():
        result = json.loads(run("gpuio-getstats", "--json", "--self-check", data,
                                cwd=data.parent).stdout)["self_check"]
        prose = run("gpuio-getstats", "--self-check", data, cwd=data.parent).stdout
    # This release has no cuFileGetStatsL1.
    assert not result["library_statistics"] and "partly checked" in prose and "agree" not in prose
    assert result["agree"] and result["library"] == INSTALLED
    counts = {entry["what"]: entry["ours"] for entry in result["comparisons"]}
    assert (counts["calls that returned"], counts["bytes returned"]) == (len(SIZES), sum(SIZES))
    assert {route["path"] for route in result["routes"]} == {"fallback"}
    assert result["coverage"]["fallback"] == {"state": "complete"}
    # It leaves nothing behind.
    assert sorted(os.listdir(data.parent)) == ["data", "lost+found"] and not watched()


@pytest.mark.stock
@pytest.mark.slow
def test_self_check_against_statistics(module, data):
    def self_check(file=data, error=0, **options):
        environment = {"LD_LIBRARY_PATH": str(DOUBLES / "attach"), "STATISTICS_ERROR": str(error)}
        return run("gpuio-getstats", "--self-check", file, env=os.environ | environment,
                   check=False, **options)

    assert "is the GPU's driver loaded?" in self_check().stderr
    with amdgpu():
        good, bad = self_check(), self_check(error=512)
    assert good.returncode == 0 and "the counts agree" in good.stdout
    assert f"fastpath (ais): {4096 + MIB} B" in good.stdout
    assert bad.returncode == 1
    [line] = [line for line in bad.stdout.splitlines() if line.endswith("DIFFERS")]
    assert line.split()[-3:-1] == [str(sum(SIZES)), str(sum(SIZES) + 512)]
    for file in ("/dev/null", data.with_name("missing")):
        assert self_check(file).returncode == 6
