# SPDX-License-Identifier: GPL-2.0
"""The Python package reads saved runs, and judges them."""

import csv
import json
import random
import re

import gpuio
import pytest
from client import tool, words
from guest import MIB, run
from saved_runs import AFTER, BEFORE, hostile, intervals, released, write

SECOND = 10 ** 9
FORMS = {
    "as-written": lambda path: path.read_bytes(),
    "crlf": lambda path: path.read_bytes().replace(b"\n", b"\r\n"),
    "bom": lambda path: path.read_text().encode("utf-8-sig"),
    "utf-16": lambda path: path.read_text().encode("utf-16"),
    "pretty": lambda path: run("jq", ".", path).stdout.encode(),
    "slurped": lambda path: run("jq", "-s", ".", path).stdout.encode(),
    "all": lambda path: run("jq", ".", path).stdout.replace("\n", "\r\n").encode("utf-8-sig"),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("path", [BEFORE, AFTER], ids=["before", "after"])
def test_reports_of_the_first_release_open(path, form, tmp_path):
    (tmp_path / "run").write_bytes(FORMS[form](path))
    report, said = gpuio.load(tmp_path / "run"), released(path)
    assert report.document == said and report.fastpath_percent == said["fastpath_percent"]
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
    with pytest.raises(gpuio.FormatError, match="line 2: this interval begins before"):
        gpuio.load(write(tmp_path / "log", first, first))


@pytest.mark.parametrize("more, said", [({"ran_elsewhere": "srun"}, "srun ran work elsewhere"),
                                        ({"children_bytes": MIB}, "children moved 1.00 MiB")])
def test_work_that_a_report_leaves_out_is_in_its_headline(more, said, tmp_path):
    report = gpuio.load(write(tmp_path / "run", released(AFTER) | more))
    assert said in report.headline and not report.share_is_whole


def test_joined_files_hold_several_runs(tmp_path):
    (tmp_path / "both").write_bytes(FORMS["bom"](BEFORE) + FORMS["bom"](AFTER))
    assert [each.pid for each in gpuio.load_all(tmp_path / "both")] == \
        [released(BEFORE)["pid"], released(AFTER)["pid"]]
    with pytest.raises(gpuio.FormatError, match="2 runs; use gpuio.load_all"):
        gpuio.load(tmp_path / "both")


@pytest.mark.parametrize("content, named", [
    (b"", "no report in it"),
    (b"Fastpath share: 85.6% of 57.5 MiB\n", "line 1, column 1 is not JSON"),
    (b"\x1f\x8b\x08\x08\xff", "not text"),
    (b'{"traceEvents": []}', "not a report"),
    (b'{"schema": 2, "scope": "system"}', "needs a newer gpuio"),
    (BEFORE.read_bytes()[:500], "cut off"),
    (BEFORE.read_bytes()[:500] + b"\n" + BEFORE.read_bytes(), "line 1, column 501"),
    (BEFORE.read_bytes().replace(b":25165824", b":-1"), "fallback.read.bytes is -1"),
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
    (report(9, 0, fallback="lost"), 1, "unknown"),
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


def test_a_fraction_is_warned_of_and_a_bad_percentage_refused():
    with pytest.warns(gpuio.GpuioWarning, match="for 95%, pass 95"):
        report(6, 4).assert_fastpath(0.95)
    for percent in -1, 101, float("nan"):
        with pytest.raises(ValueError, match="not a percentage"):
            report(6, 4).assert_fastpath(percent)


def test_a_saved_verdict_stands_for_the_same_requirement_alone():
    run = gpuio.Report(released(AFTER) | {"verdict": {"result": "too-low", "required_percent": 99,
                                                      "detail": "as saved"}})
    assert (run.verdict(99).detail, run.verdict(80).result, run.verdict().result) == \
        ("as saved", "met", "met")


def with_bypass(chance):
    """A report with any amounts on each path, and any gaps."""
    def amount():
        return chance.choice([0, 0, chance.randrange(MIB), chance.randrange(200 * MIB)])

    [document] = intervals((SECOND, chance.choice([amount(), 100 * MIB]), amount()))
    document["unclassified"]["read"]["bytes"] = chance.choice([0, 0, amount()])
    moved = {"read": {"ops": 1, "bytes": amount(), "cached_bytes": amount()},
             "write": {"ops": 0, "bytes": 0}}
    document.update(library="cuFile", bypass={**moved, "storage": [moved]})
    for path in "fastpath", "fallback", "bypass":
        document["coverage"][path] = coverage = {"state": "complete", "since_ns": 1}
        if chance.random() < 0.25:
            coverage.update(state="partial", cause=chance.choice(["late-start", "lost"]))
            if chance.random() < 0.7:
                coverage["missed_bytes_max"] = amount()
    return document


def test_the_headline_and_the_verdict_are_those_of_the_tool():
    chance, results = random.Random(21), set()
    for _ in range(200):
        document, percent = with_bypass(chance), chance.choice([None, 0, 50, 99, 100])
        report, totals = gpuio.Report(document), document | {"interval_ns": None}
        option = "--require-fastpath" + (f"={percent}" if percent is not None else "")
        said = tool("--from", "-", option, input=json.dumps(totals))
        [row] = csv.DictReader(tool("--from", "-", "--csv", option,
                                    input=json.dumps(totals)).stdout.splitlines())
        assert row["verdict"] == report.verdict(percent).result, document["coverage"]
        assert words(said.stdout).startswith(f"Fastpath share: {report.headline} Process")
        results.add(row["verdict"])
    assert results == {"met", "too-low", "unknown", "no-io"}
