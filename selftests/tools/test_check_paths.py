# SPDX-License-Identifier: GPL-2.0
"""--check PATH against real peer-to-peer DMA, and hipFile's causes against its double."""

import json

import pytest
from client import TOOL, amd_server, refusal, words
from guest import GPU0, GPUS, MIB, NOBODY, drive, getstats, run, unload_module
from setups import device_mapper, raid, scratch, unhooked_nvidia_fs, volume
from vendors import CUFILE, CUFILE_P2PDMA, HIPFILE, Library, amdgpu, attach, nvidia

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]


def check(*arguments, **options):
    done = run(TOOL, "--json", "--check", *arguments, check=False, **options)
    return done.returncode, json.loads(done.stdout)


def rules(gpu):
    return [each["name"] for each in gpu["diagnosis"] if each["basis"] != "possible"]


@pytest.mark.parametrize("serial, rule", [("near", None), ("far", "host-bridge"),
                                          ("multi", "nvme-multipath")])
def test_check_agrees_with_the_kernel_and_needs_no_module(serial, rule):
    unload_module()
    done = run("fio", "--name=read", f"--filename={drive(serial)}", "--direct=1", "--size=64k",
               f"--iomem=mmapshared:/sys/bus/pci/devices/{GPU0.pci}/p2pmem/allocate", check=False)
    status, report = check(drive(serial), user=NOBODY)
    expected = [rule] if done.returncode else []
    assert status == len(expected)
    assert [(gpu["pci"], rules(gpu)) for gpu in report["paths"][0]["gpus"]] == \
        [(gpu.pci, expected) for gpu in GPUS]


def test_check_takes_several_paths_and_one_gpu_and_names_stay_text():
    with volume(drive("near")) as good, scratch() as directory:
        bad = directory / "a\x1b[2Jb"
        bad.touch()
        status, report = check(good.parent, bad, "-d", GPU0.pci.upper()[5:])
        text = run(TOOL, "--check", good, bad, check=False).stdout
        assert check(good, "-d", "GPU1")[1]["paths"][0]["gpus"][0]["pci"] == GPUS[1].pci
    assert status == 1 and [path["fastpath"] for path in report["paths"]] == [True, False]
    assert report["paths"][0]["mount"] == str(good.parent)
    assert [gpu["pci"] for gpu in report["paths"][1]["gpus"]] == [GPU0.pci]
    assert f"{good}: can take" in text and "a\\x1b[2Jb: cannot take" in text


@pytest.mark.parametrize("arguments, status, word", [
    (["/no/such"], 6, "No such file"), (["/", "-d", "gpu9"], 4, "no such GPU"),
    (["/", "-d", "big"], 2, "big"), (["/", "-p", "4194000"], 4, "no such process")])
def test_check_refuses_bad_input(arguments, status, word):
    answer = refusal("--check", *arguments)
    assert answer[0] == status and word in answer[1]


@pytest.mark.slow
def test_plain_check_lists_no_fastpath_that_cannot_work(module):
    with nvidia(), unhooked_nvidia_fs(), amdgpu("mainline"):
        attach(CUFILE_P2PDMA)
        report, text = getstats("--check"), run(TOOL, "--check").stdout
    assert report["fastpaths"] == ["p2pdma"]
    assert set(report["unusable_fastpaths"]) == {"nvfs", "ais"}
    assert f"no probes {CUFILE.resolve()}" in words(text) and "fallback complete" in text


HIPFILE_CASES = {
    "variable": ("near", {}, {"HIPFILE_FORCE_COMPAT_MODE": "TRUE"}, "forced-by-variable"),
    "tmpfs": ("near", {"kind": "tmpfs"}, {}, "filesystem"),
    "far": ("far", {}, {}, "host-bridge"),
    "multipath": ("multi", {}, {}, "nvme-multipath"),
    "ext4-defaults": ("near", {"options": ""}, {}, None),
}


@pytest.mark.sample("ext4-defaults")
@pytest.mark.parametrize("case", HIPFILE_CASES)
def test_hipfile_is_foretold_and_explained(case):
    serial, mount, env, rule = HIPFILE_CASES[case]
    with amd_server(), volume(drive(serial), **mount) as path, Library(HIPFILE, env=env) as program:
        assert program("read", program.open(path), program.alloc(0, MIB), MIB) == [MIB]
        report = getstats("-p", program.pid)
        status, verdict = check(path, "-p", program.pid, "-d", "0")
    expected = [rule] if rule else []
    assert report["fallback"]["read"]["bytes"] == (MIB if rule else 0)
    assert rules(report)[:1] == rules(verdict["paths"][0]["gpus"][0]) == expected
    assert status == len(expected)


@pytest.mark.sample("md")
@pytest.mark.parametrize("stack", [lambda: device_mapper(drive("near")), lambda: raid(0)],
                         ids=["lvm", "md"])
def test_an_amdgpu_that_walks_no_stack_is_named(stack):
    with amdgpu(), stack() as device:
        status, report = check(device)
    assert (status, rules(report["paths"][0]["gpus"][0])) == (1, ["device-stack"])
