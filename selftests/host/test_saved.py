# SPDX-License-Identifier: GPL-2.0
"""--from, --compare and --csv on files. tools/test_saved.py compares them with live reports."""

import copy
import csv
import json
import os
import random
import re
from pathlib import Path

import pytest
from client import TOOL, refusal, text, tool, words
from guest import MIB, run
from setups import container

REPORTS = Path(__file__).with_name("reports")
BEFORE, AFTER = REPORTS / "before.json", REPORTS / "after.json"
INTERVALS = REPORTS / "released-intervals.json"
NASTY = "=cmd|\x1b[2J\x9b\u202e\r\n\";@x"


def load(path):
    return json.loads(path.read_text().splitlines()[0])


def lines(*reports):
    return "".join(json.dumps(report) + "\n" for report in reports)


def shown(*reports, options=()):
    return tool("--from", "-", *options, input=lines(*reports))


def table(*reports):
    return list(csv.DictReader(shown(*reports, options=["--csv"]).stdout.splitlines()))


def leaves(node):
    """Each (container, key) below a JSON value."""
    for key in node if isinstance(node, dict) else range(len(node)):
        yield node, key
        if isinstance(node[key], (dict, list)) and not str(key).endswith(("hist", "edges")):
            yield from leaves(node[key])


def figures(report):
    """Each amount of bytes and of time in a text."""
    return set(re.findall(r"\b[\d.]+ (?:[KMG]i)?B\b(?!/s)|\b[\d.]+ [um]s\b", report))


@pytest.mark.parametrize("name", ["level3", "process", "listen", "system"])
def test_a_report_of_the_first_release_has_the_figures_that_it_printed(name):
    printed = (REPORTS / f"released-{name}.txt").read_text()
    # It saved neither the routes nor the GPUs' lines below level 3.
    kept = [line for line in printed.splitlines() if name == "level3" or
            not re.search(r" ops? (on|between) |^gpu\d ", line)]
    report = text("--from", REPORTS / f"released-{name}.json")
    assert re.search("Fastpath share: .*", printed)[0] in report
    assert figures("\n".join(kept)) <= figures(report) and len(figures(report)) >= 3
    assert "None was found" not in report and "of root" not in report


@pytest.mark.parametrize("path", sorted([*REPORTS.glob("0.*"), *REPORTS.glob("job-*")]),
                         ids=lambda path: path.stem)
def test_whatever_a_release_saved_opens_whole(path):
    saved = list(map(json.loads, path.read_text().splitlines()))
    done = tool("--from", path)
    assert (done.returncode, done.stderr) == (0, "")
    rows = [row for row in table(*saved) if row["row"] == saved[0]["scope"]]
    assert [(int(row["fastpath_read_bytes"]), int(row["fallback_read_bytes"])) for row in rows] == [
        (each["fastpath"]["read"]["bytes"], each["fallback"]["read"]["bytes"]) for each in saved]
    last, said = saved[-1], words(done.stdout)
    if "processes" not in last:
        assert all(each["finding"] in said for each in last.get("diagnosis", []))
        assert all(each["path"] in said for each in last.get("files", last.get("worst_files", [])))
    assert "same" in text("--compare", path, path)


@pytest.mark.parametrize("spell", [
    lambda line: line.replace("\n", "\r\n"),
    lambda line: "\ufeff" + line,
    lambda line: json.dumps(json.loads(line), indent=2).replace("\n", "\r\n"),
    lambda line: f"[{line}]",
    lambda line: json.dumps(json.loads(line) | {"added-later": [{}]}, sort_keys=True),
])
@pytest.mark.parametrize("path", [BEFORE, INTERVALS])
def test_the_layout_of_a_file_does_not_matter(path, spell):
    changed = "".join(map(spell, path.read_text().splitlines(keepends=True)))
    done = tool("--from", "-", input=changed)
    assert (done.stdout, done.stderr) == (text("--from", path), "")


def test_a_cut_off_last_line_gets_a_warning_wherever_it_is_cut():
    chance = random.Random(14)
    *whole, last = INTERVALS.read_text().splitlines(keepends=True)
    expected = text("--from", "-", input="".join(whole))
    for cut in [last.index("null") + 2, *chance.sample(range(1, len(last) - 1), 20)]:
        done = tool("--from", "-", input="".join(whole) + last[:cut] + chance.choice(["", "\n"]))
        assert (done.returncode, done.stdout) == (0, expected), cut
        assert "line 3: the last report is cut off" in done.stderr


@pytest.mark.parametrize("content, named", [
    (b"", "it is empty"),
    (b"Fastpath share: 0%\n", "line 1: this is not a JSON object"),
    ('{"schema":1}'.encode("utf-16"), "in UTF-8"),
    (b'\n{"schema":1,\n,}', "line 3: invalid JSON"),
    (b'{"schema":1,"sco', "the only report is cut off"),
    (b'{"schema":2}', '"schema" is not one that this version reads'),
    (b'{"schema":1,"libraries":[]}', '"scope" is missing'),
    (b'{"a":' * 1000, "too deep"),
    (b'{"a":[' + b"[]," * 600000, "500000 objects"),
    (b'{"a":"' + b"a" * 65 * MIB, "64 MiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_a_file_that_is_no_report_is_refused_with_the_cause(tmp_path, content, named):
    (tmp_path / "file").write_bytes(content)
    status, message = refusal("--from", tmp_path / "file")
    assert status == 6 and named in message


def test_a_huge_file_is_not_read_and_no_file_is_overwritten(tmp_path):
    saved = tmp_path / "saved"
    with open(saved, "w") as file:
        file.truncate(16385 * MIB)
    assert "limit of 16384 MiB" in refusal("--from", saved)[1]
    saved.write_text(BEFORE.read_text())
    assert refusal("--from", saved, "-o", saved)[0] == 2
    assert refusal("--compare", AFTER, saved, "-o", saved)[0] == 2
    assert "No such file" in refusal("--from", tmp_path / "typo", "-o", saved)[1]
    assert saved.read_text() == BEFORE.read_text()


@pytest.mark.parametrize("value", [None, -1, "7", 1.5, 2 ** 64])
def test_a_figure_that_is_missing_or_unfit_is_not_shown_as_a_number(value):
    report = load(BEFORE)
    report["fallback"]["read"]["bytes"] = value
    assert '"bytes" is ' in refusal("--from", "-", input=lines(report))[1]


def test_names_are_those_that_were_saved():
    report = load(BEFORE) | {
        "host": "node7", "user": "alice", "unix_time_ms": 86400000, "utc_offset_s": -12600,
        "job": {"id": "42", "step": None}, "pod": {"namespace": "ml", "name": "train-0"}}
    for route in report["routes"]:
        route |= {"storage": "elsewhere", "mount": "/far", "device": "1:3"}
    said = words(shown(report).stdout)
    assert "of alice," in said and "elsewhere (ext4) at /far" in said
    assert "Saved on node7 at 1970-01-01 20:30:00 -0330" in said
    assert "Slurm job 42" in said and "Pod ml/train-0" in said
    row = table(report)[0]
    assert [row[key] for key in ("time", "host", "job", "pod")] == [
        "1970-01-02T00:00:00.000Z", "node7", "42", "train-0"]


def test_asking_for_more_than_was_saved_gets_a_warning():
    done = tool("--from", REPORTS / "released-process.json", "-l", 2, "--files")
    assert "saved without -l 2 and --files" in done.stderr and "No file" not in done.stdout
    assert "Latency of" not in text("--from", REPORTS / "released-level3.json", "-l", 1)


def test_a_saved_verdict_stands_until_a_new_one_is_asked_for():
    after = load(AFTER)
    done = shown(after, options=["--require-fastpath"])
    assert done.returncode == 1 and "did not count all reads from the page cache" in done.stderr
    after["bypass"]["cache_coverage"]["state"] = "complete"
    report = after | {"verdict": {"result": "no-io", "required_percent": 5, "detail": "why"}}
    done = shown(report)
    assert done.returncode == 1 and done.stderr.endswith("--require-fastpath failed: why\n")
    assert shown(report, options=["--require-fastpath"]).returncode == 0
    done = shown(after, load(BEFORE), after, options=["--require-fastpath=90"])
    assert done.returncode == 1 and done.stderr.count("\n") == 1 and "line 2: " in done.stderr
    lost = {"schema": 1, "scope": "lost", "lost": 3}
    assert shown(after, lost, options=["--require-fastpath"]).returncode == 1


def test_compare_shows_share_throughput_p99_reasons_causes_and_files():
    said = words(text("--compare", BEFORE, AFTER))
    p99 = [f"{load(path)['latency_p99_ns'] / 1e6:.3g} ms" for path in (BEFORE, AFTER)]
    speed = load(AFTER)["fastpath"]["read"]["bytes_per_sec"] / MIB
    assert "Fastpath share ~75.3% ~100% ~+24.7 points" in said
    assert re.search(rf"throughput \S+ MiB/s {speed:.3g} MiB/s", said)
    assert f"p99 latency {p99[0]} {p99[1]}" in said
    assert "refused 1.00 MiB 0 B gone unaligned-size 4.89 KiB 0 B gone" in said
    assert "Causes that are no longer found Inferred: Between the GPU" in said
    assert re.search(r"~0% of 1000 B ~100% of 4.00 KiB \S+/shard0", said)
    assert "New causes Inferred" in words(text("--compare", AFTER, BEFORE))
    assert "Causes that remain" in text("--compare", BEFORE, BEFORE)


def test_compare_does_not_take_what_was_not_saved_for_a_change():
    said = words(text("--compare", BEFORE, INTERVALS))
    assert re.search(r"p99 latency \S+ ms not saved Errors", said)
    assert "no longer found" not in said and "0% of 1000 B not saved" in said
    assert "Fastpath share ~75.3% 75.3% same" in said
    two = lines(load(BEFORE), load(AFTER))
    assert "line 2: another run begins" in refusal("--compare", "-", AFTER, input=two)[1]


@pytest.mark.parametrize("name, cell", [
    ("=1+1", "'=1+1"), ("+1", "'+1"), ("-1", "'-1"), ("@A1", "'@A1"), (" =1", "' =1"),
    ("\t=1", r"'\x09=1"), ("007", "'007"), ("1e5", "'1e5"), ("a;=1", r"a\x3b=1"),
    ('a,"b"', 'a,"b"'), ("/a\nb", r"/a\x0ab"), ("/données", "/données"),
])
def test_a_name_stays_text_in_a_spreadsheet(name, cell):
    report = load(AFTER) | {"comm": name}
    report["files"][0]["path"] = name
    whole, file, *_ = table(report)
    assert (whole["comm"], file["row"], file["file"]) == (cell, "file", cell)


def test_csv_leaves_empty_what_a_list_of_the_first_release_lacks():
    whole, process = table(load(REPORTS / "released-all.json"))
    assert (whole["row"], process["row"], process["pid"]) == ("system", "process", "211")
    assert process["fastpath_read_bytes"] == str(3 * MIB)
    assert process["latency_p99_ns"] == process["bypass_read_bytes"] == process["host"] == ""


def with_file_names(name, environment, mode):
    """The report BEFORE, with name in place of each file's "shard"."""
    return tool(*mode, input=BEFORE.read_text().replace("shard", name),
                env={"PATH": os.environ["PATH"], **environment}, timeout=30).stdout


@pytest.mark.parametrize("environment", [{}, {"LC_ALL": "C"}, {"LANG": "xx_XX.UTF-8"},
                                         {"LANG": "C.UTF-8"}], ids=str)
@pytest.mark.parametrize("mode", [["--from", "-"], ["--from", "-", "--files"],
                                  ["--compare", "-", AFTER]], ids=["worst", "files", "compare"])
def test_names_beyond_ascii_are_printed_alike_in_any_locale(mode, environment):
    plain = with_file_names("zzzz", environment, mode)
    assert "zzzz" in plain
    # Each takes four columns.
    for name in "café", "数据":
        assert with_file_names(name, environment, mode) == plain.replace("zzzz", name)


def test_a_system_without_locales_marks_the_bytes_that_it_cannot_lay_out():
    report = run(*container(without="/usr/lib/locale"), TOOL, "--from", "-", "--files",
                 input=BEFORE.read_text().replace("shard", "café"), timeout=30).stdout
    assert all(f"/caf??{number}\n" in report for number in range(5))


@pytest.mark.parametrize("path", sorted(REPORTS.glob("*.json")), ids=lambda path: path.stem)
def test_no_damage_crashes_it_or_reaches_the_terminal(path):
    chance, original, opened = random.Random(path.name), load(path), 0
    values = [None, 0, 1, -1, 2 ** 60, 2 ** 63, 1e300, True, "", NASTY, "%s%n" * 3000, [], [None],
              {}, {"": None}, "command", "unknown", "none", "255"]
    for _ in range(40):
        report = copy.deepcopy(original)
        spots = list(leaves(report))
        names = [(node, key) for node, key in spots if isinstance(node[key], str)]
        hostile = chance.random() < 0.4
        node, key = chance.choice(names if hostile else spots)
        node[key] = NASTY if hostile else chance.choice(values)
        mode = chance.choice([["--from", "-"], ["--from", "-", "--csv", "--require-fastpath"],
                              ["--compare", BEFORE, "-"]])
        done = tool(*mode, input=lines(report))
        assert done.returncode in (0, 1, 6), (key, node[key], done.stderr)
        assert (done.stdout + done.stderr).replace("\n", "").isprintable(), (key, node[key])
        opened += done.returncode != 6
    assert opened >= 5
