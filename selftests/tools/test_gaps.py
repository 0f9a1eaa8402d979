# SPDX-License-Identifier: GPL-2.0
"""Whom a gap touches, and when it ends, as the tools report it."""

import json
import os
import time
from pathlib import Path

import fuse_server
import libraries
import pytest
from client import TOOL, background, gpu_read, moved, read, text, tool, words
from exporter import Exporter, Page, scrape
from guest import GPU0, KIB, MIB, fio_command, fio_reports, getstats, load_module, run
from libraries import DRIVE, TINY, copy, mapper
from vendors import HIPFILE, Library, Workload, amdgpu, attach, setting

pytest_plugins = ["tasks"]
pytestmark = pytest.mark.p2pdma

UNWATCHED = "unwatched-library"


@pytest.fixture(scope="module", autouse=True)
def driver():
    with amdgpu():
        yield


@pytest.fixture
def here(module):
    """A directory, on a machine where the installed hipFile is watched."""
    with libraries.playground() as directory:
        attach(HIPFILE)
        yield directory


def inside(group):
    """A prefix that starts a command in the cgroup."""
    return ["sh", "-c", f'echo $$ > {group.path}/cgroup.procs && exec "$@"', "-"]


def cause(report, path="call"):
    return report["coverage"][path].get("cause")


def interval(*scope):
    return getstats(*scope, "--interval", 0.1, "--count", 1)


def metrics():
    return Page(run("gpuio-exporter", "--once", "--cgroups").stdout)


def gate_on_a_fast_read(during=lambda: None):
    """The status of --interval --require-fastpath, with a fastpath read in its second interval."""
    with background(TOOL, "--json", "--interval", 0.1, "--require-fastpath") as gate:
        gate.stdout.readline()
        during()
        run("sh", "-c", gpu_read(MIB))
        while not moved(json.loads(gate.stdout.readline()))[0]:
            pass
        gate.terminate()
        gate.communicate()
        return gate.returncode


@pytest.mark.stock
@pytest.mark.sample("False")
@pytest.mark.smoke
@pytest.mark.parametrize("remote", [False, True])
def test_a_library_without_probes_leaves_a_gap_in_the_calls_alone(here, cgroup, remote):
    job, other = cgroup("job"), cgroup("other")
    with fuse_server.fuse(here / "fuse", HIPFILE.read_bytes()) as mount:
        library = mount / "libhipfile.so.0" if remote else copy(HIPFILE, here / "libhipfile.so.0")
        began = time.monotonic_ns()
        with Library(library, prefix=inside(job)) as program:
            read(program, MIB)
            read(program, 1000)
    run(*inside(other), "sh", "-c", gpu_read(MIB))

    for scope in [("-C", job.path), ("-d", 0), ()]:
        done = tool(*scope, "--json", "--require-fastpath=99")
        report = json.loads(done.stdout)
        assert (done.returncode, moved(report)[1], cause(report, "fallback")) == (0, 1000, None)
        assert (cause(report), report["call"]) == (UNWATCHED, None)
    assert "measured" not in text("-C", job.path) and not cause(getstats("-C", other.path))

    page = metrics()
    assert page.by("path", "gpuio_coverage_info", cause=UNWATCHED) == {"call": 1}
    assert page.by("cgroup", "gpuio_cgroup_coverage_info", state="partial") == {"/job": 1}
    assert page.by("state", "gpuio_present_coverage_info") == {"complete": 4}
    assert 0 < page.sum("gpuio_gap_age_seconds") < (time.monotonic_ns() - began) / 1e9


@pytest.mark.stock
def test_the_gap_lasts_for_as_long_as_the_library_is_in_use(here, cgroup):
    first, second = cgroup("first"), cgroup("second")
    with Library(copy(HIPFILE, here / "libhipfile-1f2e.so"), prefix=inside(first)) as program:
        read(program, 1000, gpu=1)
        assert cause(interval("-C", first.path)) == cause(interval("-d", 1)) == UNWATCHED
        assert metrics().sum("gpuio_gap_age_seconds", cause=UNWATCHED) == 0

        second.add(program)
        assert not cause(interval("-C", first.path))
        assert cause(getstats("-C", first.path)) == cause(interval("-C", second.path)) == UNWATCHED
        assert gate_on_a_fast_read() == 0

        attach(here / "libhipfile-1f2e.so")
        assert not cause(interval("-C", second.path)) and not cause(interval())
        read(program, 4096)
        assert cause(getstats("-C", second.path)) == "late-start"
        assert "The count of library calls is partly measured" in words(text("-C", second.path))

        run(TOOL, "--detach", here / "libhipfile-1f2e.so")
        assert cause(interval()) == UNWATCHED
    assert not cause(interval())


def test_a_child_carries_the_gap_on_until_it_runs_another_program(here, cgroup):
    job = cgroup("job")
    preload = f"LD_PRELOAD={copy(TINY, here / 'libcufile.so.0')}"
    script = ("exec 3<&0; unset LD_PRELOAD; "
              "(echo; read line <&3; exec sh -c 'echo; read line <&3') &")
    with Workload("env", preload, "sh", "-c", script, prefix=inside(job)) as sh:
        assert sh.process.wait() == 0
        assert cause(interval("-C", job.path)) == UNWATCHED
        sh("go on")
        assert not cause(interval("-C", job.path))


@pytest.mark.stock
def test_a_process_older_than_the_module_says_how_little_it_can_have_missed(here, cgroup):
    job, missed = cgroup("job"), 300 * KIB + 1
    with Library(HIPFILE, prefix=inside(job)) as program:
        read(program, missed)
        counters = Path(f"/proc/{program.pid}/io").read_text().split()[1::2]
        load_module()
        read(program, 8 * MIB)
        assert gate_on_a_fast_read() == 0
    gap = getstats("-C", job.path)["coverage"]["fallback"]
    assert missed <= gap["missed_bytes_max"] <= sum(map(int, counters)) < 8 * MIB
    assert "can have been missed" in words(text("-C", job.path))
    assert [tool("-C", job.path, f"--require-fastpath={share}").returncode
            for share in (80, 99)] == [0, 1]


@pytest.mark.slow
def test_a_skipped_library_of_an_unusual_name_is_a_gap_and_a_plugin_is_not(here):
    with fuse_server.fuse(here / "fuse", TINY.read_bytes()) as mount:
        with mapper(mount / "libcufile_rdma.so.1", mount / "cufile.cpython-313.so"):
            attach()
            assert not cause(getstats(), "fallback")
        with mapper(mount / "libsite_cufile.so"):
            attach()
            assert cause(getstats(), "fallback") == "unnamed-library"
            assert "counts as bypass" in words(text())


@pytest.mark.stock
def test_a_gap_spoils_only_the_intervals_that_it_touches(here):
    def switch_off_and_on():
        with setting("gpuio_acct", file_io="N"):
            pass

    assert gate_on_a_fast_read(during=switch_off_and_on) == 1
    assert gate_on_a_fast_read() == 0


@pytest.mark.stock
def test_rates_tell_of_a_gap_when_it_begins(here):
    with background(TOOL, "-d", 0, "--interval", 0.1) as rates:
        before = [rates.stdout.readline() for _ in range(4)]
        assert "measured" not in "".join(before)
        with setting("gpuio_acct", bypass="N"):
            assert any("The bypass is " in rates.stdout.readline() for _ in range(300))
            assert "a source was switched off" in words(text("--all"))


@pytest.mark.stock
def test_a_job_without_a_library_meets_the_gate(module):
    command = fio_command({"filename": DRIVE, "rw": "read", "bs": "64k", "size": "1m",
                           "memory": GPU0})
    done = run(TOOL, "--json", "--require-fastpath", "--", *command)
    report = json.loads(done.stderr)
    assert moved(report) == (fio_reports(done.stdout)[0]["read"]["io_bytes"], 0)
    assert report["verdict"]["result"] == "met" and "needs_probes" not in report

    with Workload("task-workload", DRIVE) as program:
        program("read", 0, 4096, 1)
        assert tool("-p", program.pid, "--require-fastpath").returncode == 0


@pytest.mark.stock
def test_a_reused_device_number_gets_its_own_series(here):
    def read_from(name, size):
        (here / name).mkdir()
        run("mount", "-t", "tmpfs", "tmpfs", here / name)
        try:
            (here / name / "data").write_bytes(bytes(size))
            with Library(HIPFILE) as program:
                read(program, size, path=here / name / "data")
            return os.stat(here / name).st_dev, scrape().by("device", "gpuio_route_bytes_total")
        finally:
            run("umount", here / name)

    with Exporter():
        (first, _), (second, routes) = read_from("old", 1000), read_from("new", 30000)
        assert first == second
        assert routes == {f"{here}/old": 1000, f"{here}/new": 30000}
        assert scrape().by("device", "gpuio_route_bytes_total") == routes
