# SPDX-License-Identifier: GPL-2.0
"""What --from prints is what was printed live. host/test_saved.py has what needs no module."""

import csv
import json
import os
import re
import shutil
import socket

import pytest
from client import FAR, NEAR, TOOL, amd_server, background, gpu_read, read, text, tool, untimed
from guest import KIB, MIB, mounted, run
from vendors import HIPFILE, Library, data_file

pytestmark = pytest.mark.stock

SHARDS = 5
# Reading in another zone must not move the times of day.
THERE, HERE = {"TZ": "XXX-5:30"}, {"TZ": "YYY+8"}


@pytest.fixture(scope="module")
def shards():
    with amd_server(), mounted(device="/dev/drive/md0") as directory:
        first = data_file(directory, MIB)
        paths = [shutil.copy(first, directory / f"shard{n}\x1b\\") for n in range(SHARDS)]
        os.sync()
        yield paths


def work(program, shards):
    """Both paths on two GPUs, errors, a refused file, more bad files than are named, and bypass."""
    read(program, MIB, times=3)
    read(program, MIB, gpu=1, path=FAR)
    assert program("write", program.open(NEAR), program.alloc(0, MIB), 64 * KIB) == [64 * KIB]
    for number, path in enumerate(shards):
        read(program, 1000 + number, path=path)
    assert program("open", "/dev/null")[0]
    program("pread", program.alloc(0, MIB), MIB, shards[0])


@pytest.fixture(scope="module")
def pid(shards):
    with Library(HIPFILE) as program:
        work(program, shards)
        yield program.pid


def without_origin(report):
    return re.sub(r"\n?Saved on .*\n(    .*\n)*(Verdict: .*\n(  .*\n)*)?\Z|^Saved on .*\n", "",
                  report, flags=re.MULTILINE)


def ageless(report):
    """Two readings differ in how long their subject has lived, and so in the advice."""
    report = re.sub(r"(?m)^(Waited for|Busy with) I/O (.*?) of .*\n(  .*\n)?", r"\2\n", report)
    report = re.sub(r"(?m)^(Advice: .*\n|\nAdvice, .*\n(.+\n)+)", "", report)
    return re.sub(r"(running for|in the) [\d.]+ \w+", r"\1 AGE", report)


@pytest.mark.parametrize("arguments", [
    "", "-l 3", "-d gpu1", "--all", "--all -l 2", "-C /", "-p {pid}", "-p {pid} --threads",
    "-p {pid} -l 3 --files", "-p {pid} -d gpu0 -l 3 --require-fastpath=10", "--tid {pid} -l 2",
    "-p {pid} --storage {storage} --require-fastpath", "-p {pid} --require-fastpath",
])
def test_a_saved_report_reads_as_the_live_one(pid, shards, arguments):
    arguments = arguments.format(pid=pid, storage=shards[0].parent).split()
    live = tool(*arguments, env=os.environ | THERE)
    report = tool(*arguments, "--json", env=os.environ | THERE).stdout
    saved = tool("--from", "-", input=report, env=os.environ | HERE)
    assert "Fast" in live.stdout and f"Saved on {socket.gethostname()} at" in saved.stdout
    assert ageless(without_origin(saved.stdout)) == ageless(live.stdout)
    assert (saved.returncode, saved.stderr) == (live.returncode, live.stderr)


@pytest.mark.parametrize("level", [1, 3])
def test_saved_exit_records_read_as_the_live_ones(shards, level):
    listen = TOOL, "--listen", "--count", 1, "-l", level
    with background(*listen) as live, background(*listen, "--json") as saving:
        assert "listening" in live.stderr.readline() and "listening" in saving.stderr.readline()
        with Library(HIPFILE) as program:
            work(program, shards)
        expected, record = live.stdout.read(), saving.stdout.read()
    assert "Fix:" in expected
    assert without_origin(run(TOOL, "--from", "-", input=record).stdout) == expected


def test_a_commands_log_has_its_intervals_and_then_its_totals(shards, tmp_path):
    log = tmp_path / "log"
    run(TOOL, "--json", "--interval", 0.05, "-o", log, "--", "sh", "-c",
        f"{gpu_read(8 * KIB)}; sleep 0.2; {gpu_read(8 * KIB)}")
    *intervals, _ = log.read_text().splitlines()
    shown = text("--from", log, "--require-fastpath")
    assert len(re.findall(r"^\d\d:\d\d:\d\d ", shown, re.MULTILINE)) == len(intervals) > 1
    assert "Fastpath share: 100% of 16.0 KiB\nCommand sh " in untimed(shown)
    assert "Verdict: met; 100% of 16.0 KiB" in text("--from", "-", "--require-fastpath",
                                                    input="\n".join(intervals))


def test_csv_has_a_row_for_each_process_and_interval(pid):
    rows = csv.DictReader(run(TOOL, "--all", "--csv").stdout.splitlines())
    own, = (row for row in rows if row["pid"] == str(pid))
    assert (own["row"], own["host"]) == ("process", socket.gethostname())
    assert int(own["fastpath_read_bytes"]) == 3 * MIB and own["reason"] == "refused"
    assert int(own["latency_p99_ns"]) == json.loads(
        run(TOOL, "-p", pid, "--json", "-l", 2).stdout)["latency_p99_ns"] > 0
    rows = csv.DictReader(run(TOOL, "--csv", "--interval", 0.05, "--count", 2).stdout.splitlines())
    assert [(row["row"], row["gpu"], row["fastpath_read_bytes_per_sec"]) for row in rows] == [
        ("system", "", "0"), ("gpu-part", "gpu0", "0"), ("gpu-part", "gpu1", "0")] * 2
