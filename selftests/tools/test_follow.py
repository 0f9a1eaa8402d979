# SPDX-License-Identifier: GPL-2.0
"""Libraries that appear later: the follower, and the probes of one launched command."""

import json
import os
import select
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import fuse_server
import libraries
import pytest
from client import background
from guest import (NOBODY, PATIENCE_S, load_module, run, unload_beside_readers, unload_module,
                   wait_for)
from libraries import (DRIVE, STATIC, TINY, UNALIGNED, breakpoints, calls, container, copy,
                       fall_back, fallback, mapper, watched)
from vendors import CUFILE, DOUBLES, HIPFILE, Library, Workload

# The system call behind poll(), and its third argument for no timeout. arm64 has only ppoll().
POLL, FOR_EVER = {"x86_64": (7, 0xffffffff), "aarch64": (73, 0)}[os.uname().machine]


@pytest.fixture(scope="module", autouse=True)
def modules():
    with libraries.modules():
        yield


@pytest.fixture
def here():
    with libraries.playground() as directory:
        yield directory


def sleeps_without_a_timer(pid):
    words = Path(f"/proc/{pid}/syscall").read_text().split()
    return words[0] == str(POLL) and int(words[3], 16) & 0xffffffff == FOR_EVER


@contextmanager
def follower(log):
    """Runs with no more capabilities than its unit gives it."""
    unit = Path("/usr/lib/systemd/system/gpuio-follow.service").read_text()
    names = unit.split("CapabilityBoundingSet=")[1].splitlines()[0].lower().replace("cap_", ",+")
    with log.open("w") as output:
        process = subprocess.Popen(["setpriv", "--bounding-set=-all" + names.replace(" ", ""),
                                    "gpuio-getstats", "--follow"], stdout=output, stderr=output)
    try:
        wait_for(lambda: log.read_text() and sleeps_without_a_timer(process.pid), "the follower")
        yield process
    finally:
        process.send_signal(signal.SIGCONT)
        process.terminate()
        assert process.wait(PATIENCE_S) == 0, log.read_text()


def await_watch(path):
    return wait_for(lambda: watched().get(str(path)), f"{path} to be watched")


@pytest.mark.stock
@pytest.mark.smoke
def test_follower_watches_what_gets_mapped(here):
    static, late = copy(STATIC, here / "trainer"), copy(TINY, here / "libhipfile-late.so", NOBODY)
    with follower(here / "log") as process:
        with container(here) as program:
            await_watch(here / "root/libhipfile.so")
            fall_back(program)
            assert fallback(program.pid) == (UNALIGNED, "complete")
            assert calls(program.pid) == (1, "late-start")
        with Workload(static, DRIVE) as program:
            await_watch(static)
            assert program(2)[0] == fallback(program.pid)[0] == 2 * UNALIGNED
        start = time.monotonic_ns()
        with mapper(late, user=NOBODY) as idle:
            entry = await_watch(late)
            assert calls(idle.pid) == (0, "complete"), "it had no GPU open"
        print(f"watched {(entry['attach-time'] - start) // 10**6} ms after the program was started")
        assert entry["uid"] == NOBODY
        wait_for(lambda: sleeps_without_a_timer(process.pid), "the follower to rest")
    assert f"watching {late} (hipfile)\n" in (here / "log").read_text()


@pytest.mark.stock
@pytest.mark.slow
@pytest.mark.two_cpus
def test_follower_outlives_the_module_and_a_cpu(here):
    library, late = copy(TINY, here / "libhipfile.so"), copy(TINY, here / "libhipfile-late.so")
    online = Path("/sys/devices/system/cpu/cpu1/online")
    unload_module()
    with mapper(library), follower(here / "log") as process:
        assert (here / "log").read_text().startswith("waiting for gpuio_acct")
        for again in False, True:
            if again:
                unload_beside_readers()
            load_module()
            await_watch(library)
            await_watch(CUFILE.resolve())
        online.write_text("0")
        online.write_text("1")
        wait_for(lambda: sleeps_without_a_timer(process.pid), "the follower to rest")
        with mapper(late, prefix=["taskset", "-c", "1"]):
            await_watch(late)


@pytest.mark.stock
def test_follower_makes_up_for_lost_records(here):
    """Records with long names fill the ring while the follower is stopped."""
    filler = copy(TINY, here.joinpath(*["x" * 250] * 12))
    library = copy(TINY, here / "libhipfile.so")
    on_one_cpu = ["taskset", "-c", "0"]
    with follower(here / "log") as process:
        process.send_signal(signal.SIGSTOP)
        run(*on_one_cpu, "python3", "-ISc", f"import mmap; f = open('{filler}')\n"
            "for _ in range(60): mmap.mmap(f.fileno(), 0, prot=mmap.PROT_EXEC)\n"
            f"f = open('{TINY}')\n"
            "for _ in range(60): mmap.mmap(f.fileno(), 0, prot=mmap.PROT_EXEC)")
        with mapper(library, prefix=on_one_cpu):
            process.send_signal(signal.SIGCONT)
            await_watch(library)


@pytest.mark.stock
def test_one_user_cannot_stall_the_follower(here):
    library = copy(TINY, here / "libhipfile.so")
    with fuse_server.fuse(here / "fuse", TINY.read_bytes(), fuse_server.STATFS) as mount, \
            follower(here / "log"), mapper(mount / "libhipfile.so", user=NOBODY), \
            mapper(library, user=1000):
        await_watch(library)


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def child_named(pid, name):
    """The launcher's other children, which search for libraries, may end at any moment."""
    return int(run("pgrep", "-P", pid, f"^{name}").stdout)


def launch(here):
    return "gpuio-getstats", "--json", "-o", here / "report", "--"


def reported(here, path, what):
    report = json.loads((here / "report").read_text())
    return report[path]["read"][what], report["coverage"][path]["state"]


@pytest.mark.stock
@pytest.mark.smoke
def test_a_launch_probes_its_own_job_alone_from_the_first_call(here):
    library = copy(HIPFILE, here / "lib/libhipfile.so")
    with Library(library) as older, \
            Library(library, prefix=launch(here),
                    env={"LD_LIBRARY_PATH": str(library.parent)}) as job, \
            Library(library) as newer:
        for program in older, job, newer:
            fall_back(program)
        assert breakpoints(child_named(job.pid, "library"), library)
        for other in older, newer:
            assert not breakpoints(other.pid, library) and calls(other.pid)[0] == 0
        assert "only in one launched command" in run("gpuio-getstats", "--libraries").stdout
        helpers = children(job.pid)
        assert job.finish() == 0
        assert not watched() and not any(Path(f"/proc/{pid}").exists() for pid in helpers)
    assert reported(here, "call", "ops") == (1, "complete")
    assert reported(here, "fallback", "bytes") == (UNALIGNED, "complete")


@pytest.mark.stock
def test_a_launch_probes_a_library_that_a_descendant_loads_later(here):
    """Nothing on the command line gives the library away."""
    library = copy(HIPFILE, here / "hidden/libhipfile.so")
    others = copy(TINY, here / "libcufile.so")
    with Workload(*launch(here), "sh", "-c", f"echo; read go; library-workload {library}; true") \
            as job, mapper(others):
        job("go")
        await_watch(library)
        assert job("read", job.checked("open", DRIVE), job.alloc(0, 4096), UNALIGNED) == [UNALIGNED]
        assert str(others) not in watched()
        assert job.finish() == 0
    assert reported(here, "call", "ops")[0] == 1
    assert reported(here, "fallback", "bytes") == (UNALIGNED, "complete")


@pytest.mark.stock
def test_a_launch_probes_a_static_program_and_a_python_environment(here):
    static = copy(STATIC, here / "venv/bin/trainer")
    wheel = copy(TINY, here / "venv/lib/python3.13/site-packages/nvidia/cufile/lib/libcufile.so.0")
    (here / "venv/pyvenv.cfg").touch()
    with Workload("gpuio-getstats", "-o", "/dev/null", "--", static, DRIVE, user=NOBODY):
        assert not watched()
    with Workload(*launch(here), "trainer", DRIVE,
                  env={"PATH": f"/usr/bin:{static.parent}"}) as job:
        assert set(watched()) == {str(static), str(wheel), str(CUFILE.resolve())}
        assert job(3) == [3 * UNALIGNED, 0, 1]
        assert job.finish() == 0
    assert reported(here, "fallback", "bytes") == (3 * UNALIGNED, "complete")


@pytest.mark.stock
def test_a_killed_launch_leaves_no_probe_in_the_job_that_runs_on(here):
    library = copy(HIPFILE, here / "libhipfile.so")
    with Library(library, prefix=launch(here), env={"LD_LIBRARY_PATH": str(here)}) as job:
        pid = child_named(job.pid, "library")
        helpers = [os.pidfd_open(child) for child in children(job.pid) if child != pid]
        fall_back(job)
        assert breakpoints(pid, library)
        job.process.kill()
        wait_for(lambda: not watched() and not breakpoints(pid, library), "the probes to go")
        for helper in helpers:
            assert select.select([helper], [], [], PATIENCE_S)[0]
            os.close(helper)
        fall_back(job)
        assert fallback(pid) == (2 * UNALIGNED, "complete")


@pytest.mark.stock
def test_launches_and_an_attach_keep_out_of_each_others_way(here):
    library = copy(HIPFILE, here / "libhipfile.so")
    (here / "other").mkdir()
    options = {"env": {"LD_LIBRARY_PATH": str(here)}}
    with Library(library, prefix=launch(here / "other"), **options) as first, \
            Library(library, prefix=launch(here), **options) as second:
        fall_back(second)
        assert first.finish() == 0
        fall_back(second)
        assert run("gpuio-getstats", "--attach", library).stdout.startswith("watching ")
        fall_back(second)
        assert second.finish() == 0
    assert reported(here, "call", "ops") == (3, "complete")
    assert list(watched()) == [str(library)]


@pytest.mark.stock
def test_the_self_check_leaves_no_probe_and_gives_others_none(here):
    folder = DOUBLES / "attach"
    library = folder / "libhipfile.so.0"
    with mapper(library) as other, \
            background("env", f"LD_LIBRARY_PATH={folder}", "gpuio-getstats", "--self-check",
                       DRIVE) as check:
        while check.poll() is None:
            assert not breakpoints(other.pid, library)
            time.sleep(0.05)
        assert check.returncode == 0 and not watched(), check.communicate()
