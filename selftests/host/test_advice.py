# SPDX-License-Identifier: GPL-2.0
"""The time line and the advice that follow from a report. tools/test_advice.py has real jobs."""

import csv
import json
import random

import pytest
from client import text, words
from documents import SECOND, log, report, shown, transfers
from guest import KIB, MIB
from timed_documents import GIB, advice, job, judged, spent, way

SERIAL = way("bypass", depth=1)
FAULTS = way("bypass", depth=1, each=64 * KIB, via="fault", fetched_bytes=4 * GIB)
LATE = {"state": "partial", "cause": "late-start", "missed_bytes_max": 8 * GIB}


def file(path, seconds, size=4 * GIB, length=None, **more):
    return spent(seconds, size, path=path, size_bytes=length or size, storage_read_bytes=size,
                 **more)


def event(ops, seconds):
    return {"ops": ops, "bytes": 0, "latency_ns": int(seconds * SECOND)}


def late(document):
    document["coverage"]["bypass"] = LATE
    return document


def probed(document, returned):
    document["coverage"]["call"] = {"state": "complete"}
    return document | {"call": transfers(returned), "batch": transfers()}


@pytest.mark.parametrize("document, line", [
    (job(way("bypass", 41, size=41 * 310 * MIB, depth=1), seconds=58),
     "Waited for I/O 41.0 s of 58.0 s, at 310 MiB/s, one read at a time"),
    (job(way(direction="write", depth=7.6)),
     "Waited for I/O 8.00 s of 10.0 s, at 512 MiB/s, 8 writes at a time"),
    (late(job(FAULTS)),
     "Waited for I/O at least 8.00 s of 10.0 s, at 512 MiB/s, one page fault at a time"),
    (job(io_time_ns=2 * SECOND, time_by_path=[]), "Waited for I/O 2.00 s of 10.0 s"),
])
def test_the_second_line(document, line):
    assert words(shown(document).stdout.split("\n", 1)[1]).split(" Process")[0].endswith(line)


def test_a_report_without_times_has_no_advice_and_claims_none():
    [old] = judged(report(fastpath=GIB))
    assert old["advice"] is old["time_line"] is old["io_time_percent"] is None
    assert "Advice" not in shown(old).stdout


@pytest.mark.parametrize("document, expected", [
    (job(), {}),
    (job(way("bypass", 0.5, size=64 * KIB, each=8 * KIB, depth=1), seconds=0.6), {}),
    (job(way("bypass", size=0, cached=4 * GIB, depth=1)), {}),
    (job(way("bypass", direction="write", size=0, cached=4 * GIB, depth=1)), {}),
    (job(way("bypass", 0.5, depth=1), seconds=60), {"not-io-bound": 59.5}),
    (job(SERIAL, seconds=1000), {"not-io-bound": 992, "one-at-a-time": 8, "fix-fastpath": 8}),
    (late(job(way(seconds=0.5), seconds=60)), {}),
    (job(way(seconds=0.5), seconds=60, ran_elsewhere="docker"), {}),
    (job(way(seconds=2), way("fallback", 6)), {"fix-fastpath": 6}),
    (job(way("fallback"), reasons=[{"reason": "host-buffer", "ops": 1, "bytes": 4 * GIB}]), {}),
    (job(way(seconds=7.5), way("bypass", 0.5, each=KIB)), {}),
    (job(way(depth=1.2)), {"one-at-a-time": 8}),
    (job(way(depth=1, each=4 * GIB)), {}),
    (job(way(each=16 * KIB)), {"small-io": 8}),
    (job(way(each=128 * KIB)), {}),
    (job(way(each=128 * KIB, files=32768)), {"small-io": 8}),
    (job(FAULTS), {"small-io": 8, "one-at-a-time": 8, "fix-fastpath": 8}),
    (job(way(seconds=4), way(seconds=4, via="bounce-buffer")), {"unregistered-buffer": 4}),
    (job(time_by_file=[file("/a", 8, length=GIB)]), {"reread": 6}),
    (job(time_by_file=[file("/a", 8, length=GIB, written_bytes=4 * GIB)]), {}),
    (job(file_totals={"reread_bytes": 2 * GIB}), {"reread": 4}),
    (job(way("bypass", each=4 * KIB, fetched_bytes=16 * GIB)), {"fix-fastpath": 8, "over-read": 6}),
    (job(way("bypass", cached=12 * GIB, fetched_bytes=16 * GIB)), {"fix-fastpath": 2}),
    (probed(job(), GIB), {"over-read": 6}),
    (probed(job(), 4 * GIB), {}),
    (job(way(seconds=1), events={"driver-open": event(1, 2), "buf-register": event(9, 1)}),
     {"slow-start": 3}),
    (job(way(seconds=3), events={"driver-open": event(8, 16)}), {}),
    (job(time_by_rank=[spent(8, 2 * GIB), spent(3, GIB), spent(2, GIB)]), {"straggler": 5}),
    (job(time_by_rank=[spent(8, 2 * GIB), spent(7, 2 * GIB)]), {}),
    (job(time_by_storage=[spent(7, 2 * GIB), spent(1, 2 * GIB)]), {"straggler": 6}),
    (job(time_by_storage=[spent(8), spent(0.001, MIB)]), {}),
    (job(time_by_gpu=[spent(2, 2 * GIB), spent(8, 2 * GIB)]), {"straggler": 6}),
    # A slow file after a fast one: read alike, on another path, and with fewer in flight.
    (job(time_by_file=[file("/a", 7, 2 * GIB), file("/b", 1, 2 * GIB)]), {"straggler": 6}),
    (job(way(seconds=1), way("bypass", 7), time_by_file=[file("/a", 7), file("/b", 1)]),
     {"fix-fastpath": 7}),
    (job(time_by_file=[file("/a", 7, 2 * GIB, depth=2), file("/b", 1, 2 * GIB)]), {}),
    # A large file beside a small one, and after it.
    (job(time_by_file=[file("/a", 8, 3 * GIB), file("/b", 2.5, GIB)]), {"straggler": 5.5}),
    (job(time_by_file=[file("/a", 6, 3 * GIB), file("/b", 2, GIB)]), {}),
])
def test_the_kinds_and_the_seconds_that_they_concern(document, expected):
    assert [(kind, piece["time_ns"] / SECOND) for kind, piece in advice(document).items()] == \
        list(expected.items())


@pytest.mark.parametrize("more, kind, option", [
    ({"command": ["/venv/bin/vllm", "serve"]}, "small-io", "--safetensors-load-strategy eager"),
    ({"comm": "VLLM::Worker_TP"}, "one-at-a-time", "enable_multithread_load"),
    ({"command": ["python3", "-m", "sglang.launch_server"]}, "small-io", "disable-mmap"),
    ({"time_by_file": [file("/m/1.safetensors", 8)]}, "fix-fastpath", "fastsafetensors"),
    ({"time_by_file": [file("/m/1.pt", 8)]}, "small-io", "mmap=False"),
])
def test_a_known_loader_gets_its_own_option(more, kind, option):
    assert option in advice(job(FAULTS, **more))[kind]["remedy"]
    assert option not in advice(job(FAULTS, command=["/opt/vllm/bin/train"]))[kind]["remedy"]


def test_fix_fastpath_says_whether_the_files_could_take_it():
    def piece(**prospect):
        return advice(job(SERIAL, could_take_fastpath={"path": "/w", **prospect}))["fix-fastpath"]

    assert piece(answer=True)["evidence"].endswith("/w could take the fastpath.")
    barred = piece(answer=False, finding="It is on RAID.", remedy="Move it.")
    assert barred["evidence"].endswith("/w could not take the fastpath. It is on RAID.")
    assert barred["remedy"].startswith("Move it. ")


def test_a_file_is_not_blamed_for_the_path_that_it_took():
    files = [file("/a", 8), file("/b", 1)]
    both = job(way(seconds=1), way("bypass", 8), time_by_file=files, io_time_ns=8 * SECOND)
    assert "the same path" in advice(both)["straggler"]["remedy"]
    assert "fragmented" in advice(job(time_by_file=files))["straggler"]["remedy"]


def test_no_line_ends_between_a_figure_and_its_unit():
    said = shown(*(job(scope="command", command=["x" * length]) for length in range(1, 60))).stdout
    assert said.count("10.0 s\n") == 59


def test_three_pieces_are_shown_unless_more_are_asked_for():
    document = job(FAULTS, file_totals={"reread_bytes": 2 * GIB})
    assert len(advice(document)) == 3 and len(advice(document | {"level": 2})) == 4
    saved = json.dumps(document | {"level": 2})
    assert "4. The same data is read again: 4.00 s (reread)" in text("--from", "-", input=saved)
    assert "reread" not in text("--from", "-", "-l", 1, input=saved)
    assert "Advice: change nothing." in shown(job()).stdout


def test_csv_and_a_comparison_have_the_times_and_the_advice(tmp_path):
    [row] = csv.DictReader(shown(job(SERIAL), options=("--csv",)).stdout.splitlines())
    assert [row[key] for key in ("io_time_percent", "io_bytes_per_sec", "mean_in_flight",
                                 "advice")] == ["80", str(512 * MIB), "1", "one-at-a-time"]
    (tmp_path / "a").write_text(json.dumps(job(SERIAL)))
    (tmp_path / "b").write_text(json.dumps(job(way(seconds=2), seconds=4)))
    said = words(text("--compare", tmp_path / "a", tmp_path / "b"))
    assert "Waited for I/O 8.00 s 2.00 s -75.0% throughput 512 MiB/s 2.00 GiB/s 4.0 times" in said
    assert "(one-at-a-time)" in said and "Advice after: change nothing" in said


def test_the_intervals_of_a_log_add_up_to_their_times(tmp_path):
    busy = job(way(seconds=0.75, depth=1))
    (tmp_path / "log").write_text("\n".join(map(json.dumps, log(busy, busy, busy, busy))))
    said = words(text("--compare", tmp_path / "log", tmp_path / "log"))
    assert "Time 4.00 s 4.00 s same Waited for I/O 3.00 s 3.00 s same" in said
    assert "One transfer at a time: 3.00 s" in said


def random_job(chance, scale=1):
    """With a scale, the same job on a machine that is so many times slower."""
    def size():
        return 2 ** chance.randrange(20, 36)

    ways = [way(path, scale * chance.randrange(16, 64), via=via, direction=direction, size=size(),
                each=2 ** chance.randrange(10, 21), depth=chance.choice([1, 1, 2, 32]),
                cached=size() * (path == "bypass"), files=chance.choice([1, 9999]),
                fetched_bytes=size() * (path == "bypass" and direction == "read"))
            for path, via, direction in chance.sample([
                ("fastpath", None, "read"), ("fastpath", "bounce-buffer", "read"),
                ("fallback", None, "write"), ("bypass", None, "read"), ("bypass", "fault", "read"),
            ], chance.randrange(1, 4))]
    waited = sum(each["io_time_ns"] for each in ways) / SECOND
    return job(*ways, seconds=waited * chance.choice([1, 2, 50]), level=2,
               events={"driver-open": event(1, scale * chance.choice([0, 1, 500]))},
               time_by_file=[file(f"/{name}", waited / chance.choice([1, 2, 8]), size(), size())
                             for name in "abc"])


def test_advice_is_ranked_bounded_and_stable():
    documents = [random_job(random.Random(seed)) for seed in range(400)]
    results = judged(*documents)
    assert judged(*results) == results
    briefs = judged(*(each | {"level": 1} for each in documents))
    slower = judged(*(random_job(random.Random(seed), 4) for seed in range(400)))
    for result, brief, slow in zip(results, briefs, slower, strict=True):
        times = {piece["kind"]: piece["time_ns"] for piece in result["advice"]}
        assert list(times.values()) == sorted(times.values(), reverse=True)
        assert brief["advice"] == result["advice"][:3]
        assert {piece["kind"]: piece["time_ns"] / 4 for piece in slow["advice"]} == \
            pytest.approx(times)
        assert "not-io-bound" not in list(times)[1:]
        for piece in result["advice"]:
            outside = piece["kind"] in ("not-io-bound", "slow-start")
            assert 0 < piece["time_ns"] <= 2 + abs(outside * result["elapsed_ns"] -
                                                   result["io_time_ns"])
            assert any(map(str.isdigit, piece["evidence"])) and piece["remedy"].endswith(".")
    assert len({piece["kind"] for result in results for piece in result["advice"]}) == 9


def test_no_figure_or_name_breaks_the_advice():
    chance, documents = random.Random(23), []
    for _ in range(300):
        documents.append(random_job(chance))
        for entry in documents[-1]["time_by_path"] + documents[-1]["time_by_file"]:
            for key in chance.sample([key for key in entry if isinstance(entry[key], int)], 2):
                entry[key] = chance.choice([0, 1, 2**60])
        documents[-1]["time_by_file"][0]["path"] = "/\x1b[2J%s%n"
    done = shown(*documents)
    assert done.returncode == 0 and "\x1b" not in done.stdout
    assert not {"nan", "-nan", "inf", "(null)"} & set(done.stdout.split())
    assert '"time_by_rank" is no JSON object' in shown(job(time_by_rank=[1])).stderr
