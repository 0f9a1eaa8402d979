# SPDX-License-Identifier: GPL-2.0
"""--self-check."""

import json
import os
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from client import text, tool
from guest import MIB, NOBODY, getstats
from libraries import watched
from setups import volume
from vendors import CUFILE, CUFILE_NEW, DOUBLES, WHOLE_GPU, amdgpu, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

# The self-check's calls, but for the one of 16 MiB, which the file is too small for.
SIZES = [4096, MIB, 1000]
RUNS = [f"{way}, {probes} probes" for probes in ("without", "with")
        for way in ("as set up", "on the fallback")]


@pytest.fixture
def fit(module):
    with nvidia(), nvidia_fs(), volume(size=MIB) as path:
        yield path


def paths(report):
    return [report[path]["read"]["bytes"] + report[path]["read"].get("cached_bytes", 0)
            for path in ("fastpath", "fallback", "bypass")]


def test_all_paths_are_checked_and_saved(fit):
    result = getstats("--self-check", fit)["self_check"]
    assert result["agree"] and result["library"] == str(CUFILE.resolve())
    # This release has no cuFileGetStatsL1.
    assert not result["library_statistics"]
    saved = [json.loads(line) for line in Path(result["saved"]).read_text().splitlines()]
    assert [each["self_check"]["run"] for each in saved] == RUNS
    # The drive moves a whole block for the last call.
    assert list(map(paths, saved)) == [[MIB + 8192, 0, sum(SIZES)], [0, *[sum(SIZES)] * 2]] * 2
    assert [each["call"] and each["call"]["read"]["ops"] for each in saved] == [None, None, 3, 3]
    assert saved[0]["self_check"]["machine"]["kernel"]["release"] == os.uname().release
    shown = tool("--from", result["saved"], user=NOBODY).stdout
    assert all(f"Self-check {name}" in shown for name in RUNS) and "DIFFERS" not in shown
    assert sorted(os.listdir(fit.parent)) == [fit.name, "lost+found"] and not watched()


@pytest.mark.conda
def test_a_user_gets_the_runs_without_probes(fit):
    saved = fit.with_name("check.json")
    prose = text("--self-check", fit, "-o", saved, user=NOBODY,
                 env=os.environ | WHOLE_GPU | {"LD_LIBRARY_PATH": str(CUFILE_NEW.parent)})
    assert "partly checked" in prose and "need root" in prose and "DIFFERS" not in prose
    assert prose.count("fallback ops (any or none)") == 2 == len(saved.read_text().splitlines())


def test_a_library_that_probes_cannot_reach_is_no_difference(fit):
    """/job is 9p without a cache."""
    with TemporaryDirectory(dir="/job") as folder:
        shutil.copy(CUFILE, folder)
        result = tool("--self-check", fit, env=os.environ | {"LD_LIBRARY_PATH": folder})
    assert result.returncode == 6 and "copy the library to a local filesystem" in result.stderr
    assert "DIFFER" not in result.stdout and result.stdout.count("bytes that bypassed it") == 2


def test_against_the_statistics_of_a_library(module):
    def self_check(file, *options, error=0):
        environment = {"LD_LIBRARY_PATH": str(DOUBLES / "attach"), "STATISTICS_ERROR": str(error)}
        return tool("--self-check", file, *options, env=os.environ | environment)

    with volume(device="/dev/drive/near", size=MIB) as data:
        assert "is the GPU's driver loaded?" in self_check(data).stderr
        with amdgpu():
            good, bad = self_check(data), self_check(data, error=512)
        assert [self_check(file).returncode for file in ("/dev/null", "/missing")] == [6, 6]
        assert self_check(data, "-o", data).returncode == 2 and data.stat().st_size == MIB
    assert good.returncode == 0 and "the counts agree" in good.stdout
    assert good.stdout.count("fastpath ops (any or none)") == len(RUNS)
    assert bad.returncode == 1
    assert [line.split()[-3:-1] for line in bad.stdout.splitlines() if line.endswith("DIFFERS")] \
        == [[str(sum(SIZES)), str(sum(SIZES) + 512)]] * 2
