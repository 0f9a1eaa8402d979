# SPDX-License-Identifier: GPL-2.0
"""--check."""

import os

import pytest
from guest import GPUS, NOBODY, configured, getstats, run, unload_module
from vendors import CUFILE, amdgpu, attach

INSTALLED = str(CUFILE.resolve())


def fits_a_screen(text):
    return len(text.splitlines()) <= 23 and max(map(len, text.splitlines())) <= 80


@pytest.mark.stock
@pytest.mark.smoke
def test_check_without_the_module():
    unload_module()
    report = getstats("--check", user=NOBODY)
    assert report["kernel"]["release"] == os.uname().release
    assert report["kernel"]["p2pdma"] == configured("PCI_P2PDMA")
    assert report["kernel"]["kprobes"] and report["kernel"]["uprobes"]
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
        attach(CUFILE)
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
