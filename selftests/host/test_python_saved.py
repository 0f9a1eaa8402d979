# SPDX-License-Identifier: GPL-2.0
"""The Python package reads saved runs, with the judge of gpuio-getstats."""

import bisect
import json
import math
import random
import re

import documents
import gpuio
import pytest
from client import tool
from guest import MIB, run
from saved_runs import AFTER, BEFORE, hostile, intervals, released, write

SECOND = 10 ** 9
FORMS = {
    "as-written": lambda path: path.read_bytes(),
    "crlf": lambda path: path.read_bytes().replace(b"\n", b"\r\n"),
    "bom": lambda path: path.read_text().encode("utf-8-sig"),
    "pretty": lambda path: run("jq", ".", path).stdout.encode(),
    "slurped": lambda path: run("jq", "-s", ".", path).stdout.encode(),
    "all": lambda path: run("jq", ".", path).stdout.replace("\n", "\r\n").encode("utf-8-sig"),
}


def holds(ours, theirs):
    """Whether all of a saved value is still there."""
    if isinstance(theirs, dict):
        return all(key in ours and holds(ours[key], value) for key, value in theirs.items())
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(holds, ours, theirs))
    return ours == theirs


@pytest.mark.parametrize("path", sorted(AFTER.parent.glob("0.2.0-*")), ids=lambda path: path.name)
def test_each_form_of_the_second_release_opens_whole_and_saves_again(path, tmp_path):
    said = list(map(json.loads, path.read_text().splitlines()))
    gpuio.load(path).save(tmp_path / "again")
    for report in gpuio.load(path), gpuio.load(tmp_path / "again"):
        assert holds([each.document for each in (*report.intervals, report)][:len(said)], said)
        assert report.fallback.read.bytes == said[-1]["fallback"]["read"]["bytes"]
    assert tool("--from", tmp_path / "again").stdout == tool("--from", path).stdout


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", [BEFORE, AFTER], ids=["before", "after"])
def test_reports_of_the_first_release_open(path, form, tmp_path):
    (tmp_path / "run").write_bytes(FORMS[form](path))
    report, said = gpuio.load(tmp_path / "run"), released(path)
    assert holds(report.document, said) and report.fastpath_percent == said["fastpath_percent"]
    assert list(report.reasons) == [each["reason"] for each in said["reasons"]]
    assert report.bytes == said["call"]["read"]["bytes"] == 24 * MIB


@pytest.mark.parametrize("indent", [None, 2])
def test_a_log_that_is_cut_anywhere_keeps_its_whole_lines_and_warns(indent, tmp_path):
    chance = random.Random(1)
    log = intervals((SECOND, 1, 2), (SECOND, 4, 8), (SECOND, 16, 32))
    log[-1].update(comm="é\\\"\x01", gpu=None, present=True, fastpath_percent=33.3)
    *whole, last = (json.dumps(each, indent=indent, ensure_ascii=False).encode() for each in log)
    odd = [at for word in (b'"comm"', b"null", b"true", b"33.3")
           for at in range(last.index(word), last.index(word) + 24) if at < len(last)]
    for cut in odd + chance.sample(range(1, len(last)), 100):
        (tmp_path / "log").write_bytes(b"\n".join([*whole, last[:cut]]))
        with pytest.warns(gpuio.GpuioWarning, match="is cut off"):
            assert gpuio.load(tmp_path / "log").bytes == 15


def test_a_log_is_the_sum_of_its_intervals_and_saves_as_it_was(tmp_path):
    chance = random.Random(2)
    for _ in range(20):
        steps = [(chance.randint(1, SECOND), chance.randrange(1 << 55), chance.randrange(1 << 55))
                 for _ in range(chance.randint(1, 9))]
        span, fast, slow = map(sum, zip(*steps))
        gpuio.load(write(tmp_path / "log", *intervals(*steps))).save(tmp_path / "again")
        total = gpuio.load(tmp_path / "again")
        assert (total.duration_ns, total.fastpath.bytes, total.fallback.bytes) == (span, fast, slow)
        assert total.reasons["undetermined"].bytes == slow and len(total.intervals) == len(steps)
        assert total.bytes_per_sec() == pytest.approx((fast + slow) * SECOND / span)


def test_missing_and_repeated_intervals_are_noticed(tmp_path):
    first, _, third = intervals(*[(SECOND, 1, 0)] * 3)
    with pytest.warns(gpuio.GpuioWarning, match="1.00 s are missing"):
        gpuio.load(write(tmp_path / "log", first, third))
    assert [each.bytes for each in gpuio.load_all(write(tmp_path / "log", first, first))] == [1, 1]


@pytest.mark.parametrize("more, said", [({"ran_elsewhere": "srun"}, "srun ran more work"),
                                        ({"children_bytes": MIB}, "children moved 1.00 MiB")])
def test_work_that_a_report_leaves_out_is_in_its_headline(more, said, tmp_path):
    report = gpuio.load(write(tmp_path / "run", released(AFTER) | more))
    assert said in report.headline and not report.share_is_exact


def test_joined_files_hold_several_runs(tmp_path):
    (tmp_path / "both").write_bytes(FORMS["bom"](BEFORE) + FORMS["bom"](AFTER))
    assert [each.pid for each in gpuio.load_all(tmp_path / "both")] == \
        [released(BEFORE)["pid"], released(AFTER)["pid"]]
    with pytest.raises(gpuio.FormatError, match="2 runs; use gpuio.load_all"):
        gpuio.load(tmp_path / "both")


@pytest.mark.parametrize("content, named", [
    (b"", "it is empty"),
    (b"Fastpath share: 85.6% of 57.5 MiB\n", "line 1: this is not a JSON object"),
    (BEFORE.read_text().encode("utf-16"), "in UTF-8"),
    (b'{"traceEvents": []}', '"schema" is missing'),
    (b'{"schema": 2, "scope": "system"}', "not one that this version reads"),
    (BEFORE.read_bytes()[:500], "cut off"),
    (BEFORE.read_bytes()[:500] + b"\n" + BEFORE.read_bytes(), "invalid JSON"),
    (BEFORE.read_bytes().replace(b":25165824", b":-1"), '"bytes" is no whole number'),
    (b"[" * 100_000, "line 1"),
], ids=range(9))
def test_a_bad_file_is_named_with_its_fault(content, named, tmp_path):
    (tmp_path / "bad").write_bytes(content)
    with pytest.raises(gpuio.FormatError, match=f"^{tmp_path}/bad: .*{re.escape(named)}"):
        gpuio.load(tmp_path / "bad")


def test_a_wrong_value_anywhere_opens_or_is_a_format_error(tmp_path):
    chance, refused = random.Random(3), 0
    for _ in range(400):
        reports = json.loads(json.dumps(chance.choice([[hostile()], intervals(*[(9, 1, 2)] * 2)])))
        parent, key = reports, chance.randrange(len(reports))
        while parent[key] and isinstance(parent[key], (dict, list)) and chance.random() < 0.9:
            parent = parent[key]
            key = chance.choice(list(parent) if isinstance(parent, dict) else range(len(parent)))
        parent[key] = chance.choice([None, -1, 0, 1.5, 1e300, "x", [], [1], {}, True])
        try:
            assert all(map(str, gpuio.load_all(write(tmp_path / "run", *reports))))
        except gpuio.FormatError:
            refused += 1
    assert 0 < refused < 400


def report(fast, slow, unclassified=0, **causes):
    """causes has a path's cause of partial coverage."""
    [document] = intervals((SECOND, fast, slow))
    document["unclassified"]["read"]["bytes"] = unclassified
    for path, cause in causes.items():
        document["coverage"][path].update(state="partial", cause=cause)
    return gpuio.Report(document)


@pytest.mark.parametrize("run, percent, result", [
    (report(95, 5), 95, "met"),
    (report(57, 43), 57, "met"),
    (report(10 ** 15, 1), 100, "too-low"),
    (report(0, 0), 0, "no-io"),
    (report(9, 0, fallback="lost"), 2, "unknown"),
    (report(9, 0, fallback="overlap"), 100, "met"),
    (report(9, 1, fastpath="lost"), 90, "met"),
    (report(9, 1, fastpath="lost"), 91, "unknown"),
    (report(9, 0, unclassified=1), 91, "unknown"),
])
def test_the_verdict_follows_the_table_of_require_fastpath(run, percent, result):
    assert run.verdict(percent).result == result
    if result == "met":
        run.assert_fastpath(percent)
    else:
        with pytest.raises(AssertionError, match=re.escape(run.verdict(percent).detail)):
            run.assert_fastpath(percent)


def test_a_fraction_and_a_bad_percentage_are_refused():
    with pytest.raises(ValueError, match="ambiguous; write 95% or 0.95%"):
        report(6, 4).assert_fastpath(0.95)
    assert report(1, 99).verdict("0.95%") and not report(1, 199).verdict("0.95%")
    for percent in -1, 101, float("nan"):
        with pytest.raises(ValueError, match="not a percentage"):
            report(6, 4).assert_fastpath(percent)


def test_a_saved_verdict_stands_for_the_same_requirement_alone():
    run = gpuio.Report(released(AFTER) | {"verdict": {"result": "too-low", "required_percent": 99,
                                                      "detail": "as saved"}})
    assert (run.verdict(99).detail, run.verdict(80).result, run.verdict().result) == \
        ("as saved", "met", "met")


def test_a_failure_that_the_program_saw_fails_the_assertion():
    io = gpuio.Report(documents.fail(documents.report(fastpath=MIB), "fastpath", 2))
    assert (io.headline, io.failed_ops) == ("100% of 1.00 MiB; 2 reads failed with EIO", 2)
    with pytest.raises(AssertionError, match="2 reads failed with EIO"):
        io.assert_fastpath(50)


def test_a_percentile_is_in_the_bucket_of_the_sample_of_that_rank():
    chance, edges = random.Random(4), [0, *(1 << bit for bit in range(10, 20))]
    for _ in range(200):
        samples = sorted(int(2 ** chance.uniform(10, 21)) for _ in range(chance.randint(1, 40)))
        buckets = [bisect.bisect(edges, sample) - 1 for sample in samples]
        document = documents.report(bypass=1) | {"latency_edges_ns": edges}
        document["bypass"]["read"].update(
            ops=len(samples), latency_hist=list(map(buckets.count, range(len(edges)))))
        percent = chance.choice([0, 50, 99, 100, chance.uniform(0, 100)])
        io, rank = gpuio.Report(document), max(1, math.ceil(len(samples) * percent / 100))
        assert bisect.bisect(edges, io.latency_ns(percent, "bypass")) - 1 == buckets[rank - 1]
        assert io.latency_ns(percent) is None
