# SPDX-License-Identifier: GPL-2.0
"""Every scope and every interface tells the same of one job, on NVIDIA's libcufile, unprobed."""

import json
from errno import EIO

import gpuio
import nfs
import pytest
from client import TOOL, background, moved, text, tool, words
from exporter import Page
from guest import KIB, MIB, getstats, mounted, run
from scopes import inside, tidy_cgroups
from setups import volume
from vendors import CUFILE, Library, data_file, nvidia, nvidia_fs, setting, wait_until_held

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

JOB = "system.slice/slurmstepd.scope/job_7/step_0"


@pytest.fixture(scope="module")
def fit(shared_module):
    with nvidia(), nvidia_fs(), volume(size=MIB) as path:
        yield path


def read(program, path, size):
    assert program("read", program.open(path), program.alloc(0, size), size) == [size]


def deciding(report):
    return [(each["name"], each["reason"]) for each in report["diagnosis"] if each["deciding"]]


def test_nfs_over_tcp_has_one_reason_and_one_cause_everywhere(fit):
    with tidy_cgroups(), mounted(device="/dev/drive/md0") as local, nfs.mounted(local) as remote:
        path = data_file(remote, MIB)
        with Library(CUFILE, prefix=inside(JOB)) as program:
            with gpuio.measure(pid=program.pid) as block:
                read(program, path, MIB)
            process, job = getstats("-p", program.pid), getstats("--job", 7, "--files")
            listed, = (each for each in getstats("--all")["processes"]
                       if each["pid"] == program.pid)
            reports = process, job, listed, getstats(), block.document
            printed = [words(text(*scope)) for scope in (["-p", program.pid], ["--job", 7], [])]
            page = Page(run("gpuio-exporter", "--once").stdout)
    (name, reason), = deciding(process)
    assert name == "nfs-transport"
    for report in reports:
        assert deciding(report) == [(name, reason)]
        assert [(each["reason"], each["bytes"]) for each in report["reasons"]] == [(reason, MIB)]
    assert page.sum("gpuio_fallback_reason_bytes_total", reason=reason) == MIB
    assert [file["path"] for file in job["worst_files"]] == [str(path)] == \
        [file["path"] for file in job["files"] if file["fallback"]["read"]["bytes"]]
    for report in printed:
        assert "proto=rdma" in report and "data=ordered" not in report


def test_a_job_gets_the_causes_that_only_its_own_settings_show(fit, tmp_path):
    settings = tmp_path / "cufile.json"
    settings.write_text('{"properties": {"force_compat_mode": true}}')
    job = JOB.replace("job_7", "job_8")
    with tidy_cgroups(), Library(CUFILE, prefix=inside(job),
                                 env={"CUFILE_ENV_PATH_JSON": str(settings)}) as program:
        read(program, fit, MIB)
        reports = [getstats(*scope) for scope in (["-p", program.pid], ["--job", 8], ["-C", job])]
    assert [[name for name, _ in deciding(each)] for each in reports] == [["forced-by-key"]] * 3


def test_a_batch_of_which_half_fails_fails_the_gate(fit):
    with Library(CUFILE) as program:
        target = program.open(fit), program.alloc(0, MIB)
        assert program("register", target[1], MIB) == [0]
        entries = [("read", cookie, *target, 64 * KIB) for cookie in (1, 2)]
        with gpuio.measure(pid=program.pid) as block:
            assert program.batch(*entries) == {1: 64 * KIB, 2: 64 * KIB}
            for entry in entries:
                batch = program.checked("setup", 1)
                with setting("nvfs_disk", hold=1, bad_from=0):
                    program.submit(batch, entry)
                    wait_until_held("nvfs_disk")
                assert program("reap", batch, 1)[2] == -EIO
        gate = tool("-p", program.pid, "--require-fastpath=50")
    assert gate.returncode == 1 and "2 reads failed with EIO" in gate.stdout.splitlines()[0]
    assert block.headline == "100% of 128 KiB; 2 reads failed with EIO"
    assert block.verdict(50).result == "io-failed"


def test_a_block_has_only_what_happened_in_it(fit):
    other = data_file(fit.parent, 64 * KIB)
    with Library(CUFILE) as program:
        read(program, fit, MIB)
        read(program, other, 64 * KIB)
        with background(TOOL, "-p", program.pid, "--block", "--json", "--files",
                        "--interval", "10ms") as counter:
            assert "counting" in counter.stderr.readline()
            read(program, fit, 8 * KIB)
            *intervals, totals = map(json.loads, counter.communicate("\n")[0].splitlines())
    assert (counter.returncode, totals["scope"], moved(totals)) == (0, "block", (8 * KIB, 0))
    assert sum(moved(each)[0] for each in intervals) == 8 * KIB
    assert [(file["path"], moved(file)) for file in totals["files"]] == [(str(fit), (8 * KIB, 0))]
