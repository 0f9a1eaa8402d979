# SPDX-License-Identifier: GPL-2.0
"""Real jobs get the advice that they need. bench/advice.py shows that it makes them faster."""

import json
import os

import pytest
from client import TOOL, background, text, words
from guest import MIB, getstats, run
from slow_jobs import PAIRS, WELL_WRITTEN, kinds, launch, slow_drive
from vendors import Plain, describe_to_udev

pytestmark = pytest.mark.stock

# Slow enough to outweigh an emulated CPU.
LATENCY_US, MB_PER_S = 20_000, 50


@pytest.fixture(scope="module")
def files(shared_module):
    with slow_drive(LATENCY_US, MB_PER_S) as directory:
        yield directory


def piece(report, kind):
    [found] = [each for each in report["advice"] if each["kind"] == kind]
    return found


@pytest.mark.sample(*{pair.kind: name for name, pair in PAIRS.items()}.values())
@pytest.mark.parametrize("name", PAIRS)
def test_advice_is_given_until_it_is_followed(files, name):
    kind, slow, followed, user = PAIRS[name]
    before, after = (launch(files, job, user=user)[0] for job in (slow, followed))
    assert kind in kinds(before), before["time_line"]
    assert kind not in kinds(after), after["advice"]


def test_a_well_written_job_is_told_to_change_nothing(files):
    """To start libcufile can take an emulated machine ten times as long as the reads."""
    report, _ = launch(files, WELL_WRITTEN)
    assert report["fastpath"]["read"]["bytes"] == 16 * MIB
    assert kinds(report) in ([], ["not-io-bound"])
    assert launch(files, "samples/0")[0]["advice"] == []


def test_the_time_is_what_the_drive_takes(files):
    report, seconds = launch(files, "--by direct --size 64 --compute 300 small")
    least = 32 * LATENCY_US * 1000 + 2 * MIB * 1000 // MB_PER_S
    [file], [storage] = report["time_by_file"], report["time_by_storage"]
    for part in report, file, storage:
        assert least <= part["io_time_ns"] <= (seconds - 0.3) * 1e9
        assert part["io_bytes_per_sec"] == pytest.approx(2 * MIB * 1e9 / part["io_time_ns"], abs=1)
        assert part["mean_in_flight"] == 1
    assert (file["path"], storage["mount"]) == (str(files / "small"), str(files))
    assert seconds * 1e9 <= report["elapsed_ns"]
    assert report["time_line"].endswith("/s, one read at a time")
    assert report["time_line"] == text("--from", "-", input=json.dumps(report)).splitlines()[1]


def test_the_slow_rank_is_named(files):
    report, _ = launch(files, PAIRS["uneven ranks"].slow)
    assert [rank["bytes"] for rank in report["time_by_rank"]] == [10 * MIB] + [2 * MIB] * 3
    assert f"Process {report['pid']} (loader) took" in piece(report, "straggler")["evidence"]


def test_fix_fastpath_says_what_check_says(files, filesystem):
    other = filesystem(device="/dev/drive/md0")
    describe_to_udev(other)
    (other / "small").write_bytes(bytes(MIB))
    for directory, answer in (files, True), (other, False):
        report, _ = launch(directory, "small")
        check = json.loads(run(TOOL, "--json", "--check", directory / "small",
                               check=False).stdout)["paths"][0]
        prospect, gpu = report["could_take_fastpath"], check["gpus"][0]
        assert prospect["answer"] == gpu["fastpath"] == answer, (prospect, gpu)
        assert answer or prospect["finding"] == gpu["diagnosis"][0]["finding"]


def test_a_warm_run_differs_from_a_cold_one_and_is_not_blamed_on_storage(files, tmp_path):
    for name in "cold", "warm":
        report, _ = launch(files, "weights", cold=name == "cold")
        (tmp_path / name).write_text(json.dumps(report))
        assert ("fix-fastpath" in kinds(report)) == (name == "cold")
    shown = words(text("--compare", tmp_path / "cold", tmp_path / "warm"))
    assert "from the page cache 0 B 16.0 MiB new" in shown and "Waited for I/O" in shown


def test_a_block_has_only_its_own_time(files):
    with Plain(gpu=0) as program:
        fd = program.fd(files / "weights", "direct")
        program("paced pread", fd, 20, 0)
        with background(TOOL, "--json", "-p", program.pid, "--block", "--files") as block:
            assert "counting" in block.stderr.readline()
            clock = program("paced pread", fd, 5, 0)
            report = json.loads(block.communicate("\n")[0])
        whole = getstats("-p", program.pid)["io_time_ns"]
    for part in report, report["files"][0], report["time_by_storage"][0]:
        assert 5 * LATENCY_US * 1000 <= part["io_time_ns"] <= clock[-1] - clock[0]
    assert whole >= report["io_time_ns"] + 20 * LATENCY_US * 1000


def test_ranks_that_saved_their_own_reports_add_up(files, tmp_path):
    for rank in "0", "1", "2":
        run(TOOL, "--json", "-o", tmp_path / "%r", "--", "loader", "--by", "direct", "--size", 256,
            files / "small", env=os.environ | {"RANK": rank})
    job = getstats("--from", *tmp_path.iterdir())
    assert sorted(rank["rank"] for rank in job["time_by_rank"]) == [0, 1, 2]
    assert "4.00 MiB of the 6.00 MiB" in piece(job, "reread")["evidence"]
