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
from guest import (GPU0, GPU1, KIB, MIB, fio_command, fio_reports, getstats, load_module, run,
                   wait_for)
from libraries import DRIVE, STATIC, TINY, copy, mapper
from vendors import CUFILE_P2PDMA, HIPFILE, Library, Workload, amdgpu, nvidia, setting

pytest_plugins = ["tasks"]
pytestmark = pytest.mark.p2pdma

UNWATCHED = "partial unwatched-library"


@pytest.fixture(scope="module", autouse=True)
def driver():
    with amdgpu():
        yield


@pytest.fixture
def here(module):
    """A directory, on a machine where the installed hipFile is watched."""
    with libraries.playground() as directory:
        run(TOOL, "--attach", HIPFILE)
        yield directory


def inside(group):
    """A prefix that starts a command in the cgroup."""
    return ["sh", "-c", f'echo $$ > {group.path}/cgroup.procs && exec "$@"', "-"]


def state(report, path="fallback"):
    entry = report["coverage"][path]
    return " ".join(entry[name] for name in ("state", "cause") if name in entry)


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
def test_a_job_with_an_unwatched_library_is_complete_in_no_scope(here, cgroup, remote):
    """No tool looks while it runs. FUSE stands for NFS, which the tools skip alike."""
    job, other = cgroup("job"), cgroup("other")
    with fuse_server.fuse(here / "fuse", HIPFILE.read_bytes()) as mount:
        library = mount / "libhipfile.so.0" if remote else copy(HIPFILE, here / "libhipfile.so.0")
        began = time.monotonic_ns()
        with Library(library, prefix=inside(job)) as program:
            read(program, MIB)
            read(program, 1000)
        ended = time.monotonic_ns()
    run(*inside(other), "sh", "-c", gpu_read(MIB))

    for scope in [("-C", job.path), ("-d", 0), ()]:
        done = tool(*scope, "--json", "--require-fastpath")
        report = json.loads(done.stdout)
        assert (done.returncode, state(report)) == (1, UNWATCHED), scope
        gap = report["coverage"]["fallback"]
        assert began < gap["since_ns"] < gap["until_ns"] < ended
    assert "that was measured" in text("-C", job.path).splitlines()[0]
    assert tool("-C", other.path, "--require-fastpath").returncode == 0
    assert state(getstats("-d", 1)) == "complete"
    run("sh", "-c", gpu_read(MIB, GPU1))
    assert [line.endswith("that was measured") for line in text("-l", 3).splitlines()
            if line.startswith("Fastpath share")] == [True, True, False]

    page = metrics()
    assert page.by("cause", "gpuio_coverage_info", path="fallback") == {"unwatched-library": 1}
    assert page.by("cgroup", "gpuio_cgroup_coverage_info", path="fallback",
                   state="partial") == {"/job": 1}
    assert page.by("state", "gpuio_present_coverage_info") == {"complete": 2}
    assert 0 < page.sum("gpuio_gap_age_seconds") < (time.monotonic_ns() - began) / 1e9


@pytest.mark.stock
def test_the_gap_lasts_for_as_long_as_the_library_is_in_use(here, cgroup):
    first, second = cgroup("first"), cgroup("second")
    with Library(copy(HIPFILE, here / "libhipfile-1f2e.so"), prefix=inside(first)) as program:
        read(program, 1000, gpu=1)
        assert state(interval("-C", first.path)) == state(interval("-d", 1)) == UNWATCHED
        assert state(interval("-d", 0)) == "complete"
        assert "--attach" in text("--all")
        page = metrics()
        assert page.sum("gpuio_gap_age_seconds", cause="unwatched-library") == 0
        assert page.by("cgroup", "gpuio_cgroup_coverage_info", cause="unwatched-library") == \
            {"/first": 1}

        second.add(program)
        assert state(interval("-C", first.path)) == "complete"
        assert state(getstats("-C", first.path)) == state(interval("-C", second.path)) == UNWATCHED
        assert gate_on_a_fast_read() == 1

        run(TOOL, "--attach", here / "libhipfile-1f2e.so")
        assert state(interval("-C", second.path)) == state(interval()) == "complete"
        assert state(getstats("-C", second.path)) == "partial late-start"

        run(TOOL, "--detach", here / "libhipfile-1f2e.so")
        assert state(interval()) == UNWATCHED
    assert state(interval()) == "complete"


def test_a_child_carries_the_gap_on_until_it_runs_another_program(here, cgroup):
    job = cgroup("job")
    preload = f"LD_PRELOAD={copy(TINY, here / 'libcufile.so.0')}"
    script = ("exec 3<&0; unset LD_PRELOAD; "
              "(echo; read line <&3; exec sh -c 'echo; read line <&3') &")
    with Workload("env", preload, "sh", "-c", script, prefix=inside(job)) as sh:
        assert sh.process.wait() == 0
        assert state(interval("-C", job.path)) == UNWATCHED
        sh("go on")
        assert state(interval("-C", job.path)) == "complete"


def test_a_library_that_was_mapped_before_the_load_is_noticed(here):
    with mapper(copy(TINY, here / "libcufile.so.0")):
        load_module()
        run(TOOL, "--attach", HIPFILE)
        assert state(interval()) == UNWATCHED


@pytest.mark.slow
def test_a_skipped_library_of_an_unusual_name_is_a_gap_and_a_plugin_is_not(here):
    with fuse_server.fuse(here / "fuse", TINY.read_bytes()) as mount:
        with mapper(mount / "libcufile_rdma.so.1", mount / "cufile.cpython-313.so"):
            run(TOOL, "--attach")
            assert state(getstats()) == "complete"
        with mapper(mount / "libsite_cufile.so"):
            run(TOOL, "--attach")
            assert state(interval()) == UNWATCHED


@pytest.mark.stock
def test_a_late_process_spoils_no_later_interval(here):
    library = copy(HIPFILE, here / "libhipfile.so")
    with Library(library) as program:
        read(program, 1000)
        run(TOOL, "--attach", library)
    assert state(getstats()) == state(getstats("-d", 0)) == "partial late-start"
    assert state(getstats("-d", 1)) == state(interval("-d", 0)) == "complete"
    assert gate_on_a_fast_read() == 0

    def switch_off_and_on():
        with setting("gpuio_acct", library="N"):
            pass

    assert gate_on_a_fast_read(during=switch_off_and_on) == 1
    assert gate_on_a_fast_read() == 0


@pytest.mark.stock
def test_rates_tell_of_a_gap_when_it_begins(here):
    with background(TOOL, "-d", 0, "--interval", 0.1) as rates:
        before = [rates.stdout.readline() for _ in range(4)]
        assert "measured" not in "".join(before)
        with mapper(copy(TINY, here / "libcufile.so.0")):
            assert any("The fallback is partly measured" in rates.stdout.readline()
                       for _ in range(300))


@pytest.mark.slow
def test_a_late_process_spoils_no_gpu_that_it_has_not_open(module):
    with nvidia(), Library(CUFILE_P2PDMA, env={"CUDA_VISIBLE_DEVICES": "1"}) as program:
        read(program, 1000)
        run(TOOL, "--attach", CUFILE_P2PDMA)
        assert [state(getstats("-d", gpu)) for gpu in (0, 1)] == ["complete", "partial late-start"]


@pytest.mark.stock
def test_a_late_start_says_how_little_it_can_have_missed(here, cgroup):
    job, library = cgroup("job"), copy(HIPFILE, here / "libhipfile.so")
    missed = 300 * KIB + 1
    with Library(library, prefix=inside(job)) as program:
        read(program, missed)
        counters = Path(f"/proc/{program.pid}/io").read_text().split()[1::2]
        run(TOOL, "--attach", library)
        read(program, 8 * MIB + 1)
    gap = getstats("-C", job.path)["coverage"]["fallback"]
    assert missed <= gap["missed_bytes_max"] <= sum(map(int, counters)) < 8 * MIB
    assert "can have been missed" in words(text("-C", job.path))


def test_a_call_that_is_open_at_the_attach_prolongs_the_gap(here, standin_disk):
    library = copy(HIPFILE, here / "libhipfile.so")
    with Library(library) as program:
        handle, buffer = program.open(standin_disk()), program.alloc(0, MIB)
        standin_disk(hang=1)
        program.send("read", handle, buffer, 1000)
        wait_for(lambda: "State:\tD" in Path(f"/proc/{program.pid}/status").read_text())
        run(TOOL, "--attach", library)
        attached = time.monotonic_ns()
        standin_disk(hang=0)
        assert program.receive() == [1000]
        gap = getstats("-p", program.pid)["coverage"]["fallback"]
    assert gap["until_ns"] > attached and "missed_bytes_max" not in gap


@pytest.mark.stock
def test_a_library_that_is_watched_before_the_gpu_is_opened_leaves_no_gap(here, cgroup):
    """As when a framework loads the library at its import, and the follower is quick enough."""
    job, library = cgroup("job"), copy(HIPFILE, here / "libhipfile.so")
    with Workload("env", f"LD_PRELOAD={library}", "sh", "-c", "echo; read line",
                  prefix=inside(job)):
        run(TOOL, "--attach", library)
    assert state(getstats("-C", job.path)) == state(getstats()) == "complete"


@pytest.mark.stock
def test_a_job_without_a_library_meets_the_gate_where_none_is_watched(module, tmp_path):
    command = fio_command({"filename": DRIVE, "rw": "read", "bs": "64k", "size": "1m",
                           "memory": GPU0})
    done = run(TOOL, "--json", "--require-fastpath", "--", *command)
    report = json.loads(done.stderr)
    assert not libraries.watched()
    assert moved(report) == (fio_reports(done.stdout)[0]["read"]["io_bytes"], 0)
    assert (report["verdict"]["result"], state(report)) == ("met", "complete")

    with Workload("task-workload", DRIVE) as program:
        program("read", 0, 4096, 1)
        assert tool("-p", program.pid, "--require-fastpath").returncode == 0
    with Workload(STATIC, DRIVE) as program:
        assert state(getstats("-p", program.pid)) == "none no-library"

    with fuse_server.fuse(tmp_path / "fuse", TINY.read_bytes()) as mount:
        done = tool("--require-fastpath", "--", "env", f"LD_PRELOAD={mount}/libcufile.so.0",
                    "sh", "-c", gpu_read(MIB))
    assert done.returncode == 1 and "cannot be known" in done.stderr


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
