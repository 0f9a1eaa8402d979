# SPDX-License-Identifier: GPL-2.0
"""Libraries that appear later: the follower, and launch mode."""

import json
import os
import signal
import subprocess
import time
from contextlib import contextmanager
from pathlib import Path

import fuse_server
import libraries
import pytest
from guest import (NOBODY, PATIENCE_S, load_module, run, unload_beside_readers, unload_module,
                   wait_for)
from libraries import (DRIVE, STATIC, TINY, UNALIGNED, container, copy, fall_back, fallback, mapper,
                       watched)
from vendors import CUFILE, HIPFILE, Workload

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
            assert fallback(program.pid) == (UNALIGNED, "late-start")
        with Workload(static, DRIVE) as program:
            await_watch(static)
            assert program(2)[0] == fallback(program.pid)[0] == 2 * UNALIGNED
        start = time.monotonic_ns()
        with mapper(late, user=NOBODY) as idle:
            entry = await_watch(late)
            assert fallback(idle.pid) == (0, "complete"), "it had no GPU open"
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


@pytest.mark.stock
@pytest.mark.two_cpus
def test_launch_sees_the_first_call_of_a_library(here):
    """Nothing on the command line gives the library away, and the first call follows at once."""
    library = copy(HIPFILE, here / "hidden/libhipfile.so")
    script = here / "job"
    script.write_text(f"sh -c 'library-workload {library}; true'")
    with Workload("gpuio-getstats", "--json", "-o", here / "report", "--", "taskset", "-c", "0",
                  "sh", script) as job:
        assert str(library) in watched()
        assert job("read", job.checked("open", DRIVE), job.alloc(0, 4096), UNALIGNED) == [UNALIGNED]
        assert job.finish() == 0
    report = json.loads((here / "report").read_text())
    assert report["fallback"]["read"]["bytes"] == UNALIGNED
    assert report["coverage"]["fallback"]["state"] == "complete"


@pytest.mark.stock
@pytest.mark.two_cpus
def test_launch_sees_a_static_program_and_a_python_environment(here):
    static = copy(STATIC, here / "venv/bin/trainer")
    wheel = copy(TINY, here / "venv/lib/python3.13/site-packages/nvidia/cufile/lib/libcufile.so.0")
    (here / "venv/pyvenv.cfg").touch()
    run("gpuio-getstats", "--", static, DRIVE, input="1\n", user=NOBODY)
    assert not watched()
    done = run("gpuio-getstats", "--json", "--", "trainer", DRIVE, input="3\n",
               env={"PATH": f"/usr/bin:{static.parent}"})
    assert done.stdout == f"\n{3 * UNALIGNED} 0 1\n"
    report = json.loads(done.stderr)
    assert report["fallback"]["read"]["bytes"] == 3 * UNALIGNED
    assert report["coverage"]["fallback"]["state"] == "complete"
    assert set(watched()) == {str(static), str(wheel)}


@pytest.mark.stock
@pytest.mark.two_cpus
def test_launch_has_one_real_time_thread_and_examines_other_files_apart_from_it(here):
    """While that waits for a child, the command could map a library and run on."""
    def children(pid):
        return [Path("/proc", child) for listing in Path(f"/proc/{pid}/task").glob("*/children")
                for child in listing.read_text().split()]

    def is_real_time(process):
        return any(os.sched_getscheduler(int(thread.name)) & os.SCHED_FIFO
                   for thread in (process / "task").iterdir())

    static = copy(STATIC, here / "trainer")
    with Workload("gpuio-getstats", "-o", here / "report", "--", "env", static, DRIVE) as job:
        await_watch(static)
        family = children(job.pid)
        [sentry] = filter(is_real_time, family)
        assert len(list((sentry / "task").iterdir())) == 1 < os.cpu_count()
        assert not children(sentry.name)
        faults_of_reaped_children = (sentry / "stat").read_text().rpartition(")")[2].split()[8]
        assert faults_of_reaped_children == "0"
        assert job.finish() == 0
    assert not any(process.exists() for process in family)
