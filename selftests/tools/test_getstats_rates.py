# SPDX-License-Identifier: GPL-2.0
"""Throughput, --interval, and --top in a real terminal."""

import json
import re
import shlex
import threading
from contextlib import contextmanager

import pytest
from client import NEAR, TOOL, amd_server, background, moved, read, text, tool
from guest import GPU0, KIB, MIB, PATIENCE_S, fio_command, fio_reports, run, wait_for
from vendors import HIPFILE, Library

# These start many programs, and test the client rather than the kernel.
pytestmark = pytest.mark.stock


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


@pytest.mark.sample("8")
@pytest.mark.parametrize("jobs", [1, 8])
def test_throughput_agrees_with_fio(jobs):
    done = tool("--json", "--interval", 0.5, "--", *fio_command(
        {"filename": NEAR, "memory": GPU0, "bs": 64 * KIB, "numjobs": jobs, "runtime": 2,
         "time_based": 1, "size": 16 * MIB}))
    *intervals, final = (json.loads(line) for line in done.stderr.splitlines() if line[0] == "{")
    reports = fio_reports(done.stdout)
    total = sum(job["read"]["io_bytes"] for job in reports)
    elapsed_ms = (max(job["job_start"] + job["read"]["runtime"] for job in reports)
                  - min(job["job_start"] for job in reports))

    assert final["fastpath"]["read"]["bytes"] == sum(moved(each)[0] for each in intervals) == total
    assert final["fastpath"]["read"]["bytes_per_sec"] == pytest.approx(1000 * total / elapsed_ms,
                                                                       rel=0.2)
    assert sum(each["fastpath"]["read"]["bytes_per_sec"] * each["interval_ns"] / 1e9
               for each in intervals) == pytest.approx(total, rel=0.001)


def test_rates_of_a_process_leave_out_its_past_and_end_with_it():
    with Library(HIPFILE) as program:
        read(program, 5000)
        with background(TOOL, "--json", "-p", program.pid, "--interval", "0.1s",
                        "--require-fastpath") as rates:
            assert moved(json.loads(rates.stdout.readline())) == (0, 0)
            read(program, MIB, times=3)
            program.finish()
            reports = [json.loads(line) for line in rates.stdout]
            assert rates.wait(PATIENCE_S) == 0
    assert sum(moved(report)[0] for report in reports) == 3 * MIB


def test_rates_of_all_count_a_short_lived_process_once():
    with background(TOOL, "--json", "--all", "--interval", 0.2) as rates:
        rates.stdout.readline()
        run("gpu-read", GPU0.allocate, NEAR, MIB)
        seen, quiet = [], 0
        while quiet < 3:
            processes = json.loads(rates.stdout.readline())["processes"]
            seen += processes
            quiet += bool(seen) and not processes
    assert {each["comm"] for each in seen} == {"gpu-read"}
    assert sum(moved(each)[0] for each in seen) == MIB


def test_rates_as_text_stop_at_the_count():
    system = text("--interval", 0.05, "--count", 2)
    assert system.count("Read/s") == system.count("\ntotal ") == system.count("\ngpu1 ") == 2
    cgroup = text("-C", "/", "--interval", 0.05, "--count", 3)
    assert cgroup.count("Read/s") == 1 and len(re.findall(r"\n\d\d:\d\d:\d\d +0 B", cgroup)) == 3


class Terminal:
    """A tmux server of the test's own."""

    def __init__(self, socket):
        self.socket = socket

    def __call__(self, *words, check=True):
        return run("tmux", "-u", "-f", "/dev/null", "-S", self.socket, *words, check=check).stdout

    def shows(self, pattern):
        try:
            return wait_for(lambda: re.search(pattern, self("capture-pane", "-p"), re.MULTILINE),
                            pattern)
        except TimeoutError as error:
            error.add_note(self("capture-pane", "-p"))
            raise


@pytest.fixture
def top(tmp_path):
    terminal = Terminal(tmp_path / "tmux")
    terminal("new-session", "-d", "-x", 80, "-y", 24,
             shlex.join([TOOL, "--top", "--interval", "0.5"]) + "; echo ended $?; exec cat")
    yield terminal
    terminal("kill-server", check=False)


@contextmanager
def reading(gpu, size):
    """A program that keeps reading, and leaves the CPU to others in between."""
    with Library(HIPFILE) as program:
        call = "read", program.open(NEAR), program.alloc(gpu, MIB), size
        stop = threading.Event()

        def keep_reading():
            while not stop.wait(0.05):
                program(*call)

        reader = threading.Thread(target=keep_reading)
        reader.start()
        try:
            yield program
        finally:
            stop.set()
            reader.join()


@pytest.mark.slow
def test_top_sorts_follows_the_size_and_quits(top):
    with reading(0, MIB) as fast, reading(1, 10) as slow:
        fast_line = rf"^ +{fast.pid} library-workloa .*iB .* 100% +[\d.]+ [um]?s -\n"
        slow_line = rf"^ +{slow.pid} library-workloa .* 0% +[\d.]+ [um]?s unaligned\n"
        top.shows(rf"by Read/s, highest first\n.*\ntotal .*\ngpu0 .* 100% .*\n"
                  rf"gpu1 .* unaligned\n\n +PID.*\n{fast_line}{slow_line}")
        top.shows(rf"^{fast.pid}: Waited for I/O .* at a time\n")
        top("send-keys", "r")
        top.shows(slow_line + fast_line)
        top("send-keys", "r", "<", "<")
        top.shows(rf"by Why not, highest first\n(.*\n)*{slow_line}{fast_line}")

        top("resize-window", "-x", 120, "-y", 30)
        top.shows(rf"\A(.*\n){{7}} +{slow.pid} library-workloa +root .*\n(.*\n){{21}}q quit")
        top.shows(rf"Why not +Wait Advice\n +{slow.pid} .* unaligned +\d+% \S+\n")
        top("resize-window", "-x", 40, "-y", 9)
        top.shows(rf"^ +{slow.pid} .*\+\nq quit")
        top("send-keys", "Down")
        top.shows(rf"^ +{fast.pid} .*\+\nq quit")
        top("resize-window", "-x", 2, "-y", 2)
        top("resize-window", "-x", 80, "-y", 24)
        top.shows(slow_line + fast_line)
    top.shows("No running process")
    top("send-keys", "q")
    top.shows(r"\Aended 0$")


@pytest.mark.sample("8")
@pytest.mark.parametrize("jobs", [1, 8])
def test_top_shows_the_rate_that_fio_keeps(top, jobs):
    job = {"filename": NEAR, "memory": GPU0, "bs": 64 * KIB, "numjobs": jobs, "size": 16 * MIB,
           "rate": 4 * MIB // jobs, "runtime": PATIENCE_S, "time_based": 1}
    with background(*fio_command(job)) as fio:
        try:
            top.shows(rf"^gpu0 \S+ +(3\.[7-9]|4\.[0-2])\d MiB .*\n(.*\n){{3}}"
                      rf"( +\d+ fio .*\n){{{jobs}}}\n")
        finally:
            fio.terminate()
            fio.communicate(timeout=PATIENCE_S)
