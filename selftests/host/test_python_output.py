# SPDX-License-Identifier: GPL-2.0
"""The page and the trace of python3 -m gpuio."""

import gzip
import json
import random

import gpuio
import pytest
from gpuio import charts, page, timeline, trace
from gpuio.timeline import Run
from guest import MIB
from matplotlib.figure import Figure
from saved_runs import AFTER, BEFORE, HOSTILE, Page, command, hostile, intervals, released, write

SECOND = 10 ** 9


def test_two_reports_of_the_first_release_are_set_side_by_side(tmp_path):
    done = command("report", BEFORE, AFTER, "-o", tmp_path / "page.html")
    shown = Page((tmp_path / "page.html").read_text())
    assert not done.stdout and not done.stderr
    assert {"0% of 24.0 MiB", "100% of 24.0 MiB", released()["reasons"][0]["remedy"],
            "Not saved: add --interval 1.", "Not saved: add -l 2."} <= set(shown.texts)
    gain = (released(AFTER)["fastpath"]["read"]["bytes_per_sec"]
            / released(BEFORE)["fallback"]["read"]["bytes_per_sec"])
    assert shown.row("Change", 3) == ["+100.0 points", "× 1", f"× {gain:.3g}"]


def test_names_stay_text():
    def render(name):
        document = json.loads(json.dumps(hostile()).replace(json.dumps(HOSTILE), json.dumps(name)))
        return Page(page.render([Run(name, gpuio.Report(document))] * 2))

    plain, marked = render("PLAIN"), render(HOSTILE)
    assert [name for name, _ in marked.tags] == [name for name, _ in plain.tags]
    assert marked.texts == [text.replace("PLAIN", HOSTILE) for text in plain.texts]
    assert marked.texts.count(HOSTILE) > 24


def test_a_path_that_is_not_measured_is_not_shown_as_zero():
    document = released(AFTER) | {"fallback": None, "unclassified": None, "reasons": None,
                                  "verdict": {"required_percent": 50, "result": "unknown",
                                              "detail": "as saved"}}
    document["coverage"]["fallback"].update(state="none", cause="no-library", remedy="Attach.")
    shown = Page(page.render([Run("run", gpuio.Report(document))]))
    assert shown.row("Fastpath share: ", 2) == \
        ["unknown, as the fallback is not measured; run gpuio-getstats --check", "Failed: "]
    assert shown.row("fallback", 1) == ["not measured"] and "Attach." in shown.texts


def test_charts_are_in_the_page_and_stack_the_paths_rates(tmp_path, monkeypatch):
    log = intervals((SECOND, 3 * MIB, 0), (2 * SECOND, 2 * MIB, 8 * MIB))
    for report in log:
        report.update(size_edges=[0, 4096, 8192], latency_edges_ns=[0, 1000, 2000])
        for path in "fastpath", "fallback", "unclassified":
            for counters in report[path].values():
                counters.update(dict.fromkeys(["size_hist", "latency_hist"],
                                              [0, 0, counters["ops"]]))
    drawn = []
    monkeypatch.setattr(charts, "Figure",
                        lambda **options: drawn.append(Figure(**options)) or drawn[-1])
    shown = Page(page.render(list(timeline.read([write(tmp_path / "log", *log)]))))
    assert [each["src"][:19] for _, each in shown.tags if {"src", "href"} & each.keys()] == \
        ["data:image/svg+xml;"] * 3
    rates, latencies, _ = (figure.axes[0] for figure in drawn)
    assert rates.get_ylabel() == "MiB/s"
    assert [list(each.get_data().values[::2]) for each in rates.patches] == [[3, 1], [3, 5]]
    assert [bar.get_height() for bar in latencies.patches] == \
        [0, 0, 2 * released()["fallback"]["read"]["ops"]]


def area(events, name):
    """The bytes under a track, as a viewer draws it."""
    track = [(each["ts"], each["args"]["MiB/s"]) for each in events if each["name"] == name]
    assert track[-1][1] == 0 and all(a[0] < b[0] for a, b in zip(track, track[1:]))
    return sum((end - start) / 1e6 * rate * MIB
               for (start, rate), (end, _) in zip(track, track[1:]))


@pytest.mark.filterwarnings("ignore::gpuio.GpuioWarning")
def test_tracks_and_thinned_steps_keep_the_bytes_of_a_log_with_gaps(tmp_path):
    chance = random.Random(6)
    for _ in range(20):
        log = intervals(*((chance.randint(SECOND // 100, SECOND), chance.randrange(99 * MIB),
                           chance.choice([0, MIB])) for _ in range(30)))
        log = [each for each in log if chance.random() < 0.8]
        [run] = timeline.read([write(tmp_path / "log", *log)])
        events = trace.build([run])["traceEvents"]
        steps = list(timeline.thinned(run.steps, chance.randint(1, 12)))
        assert len(steps) < len(log)
        for path in "fastpath", "fallback":
            moved = pytest.approx(sum(each[path]["read"]["bytes"] for each in log), rel=1e-4)
            assert area(events, path) == moved
            assert sum((step.end_ns - step.start_ns) / SECOND * step.rate(path)
                       for step in steps) == moved


@pytest.mark.parametrize("name, base_s", [("old.json", 0), ("new.json.gz", 1_790_000_000)])
def test_tracks_join_a_profile_on_its_clock(name, base_s, tmp_path):
    log = write(tmp_path / "log", *intervals((SECOND, MIB, 0)))
    start_us = released()["unix_time_ms"] * 1000 - base_s * 10 ** 6
    step = {"ph": "X", "name": "load", "pid": 7, "tid": 7, "ts": start_us, "dur": 10 ** 6}
    profile = {"traceEvents": [step]}
    if base_s:
        profile["baseTimeNanoseconds"] = base_s * SECOND
    with (gzip.open if base_s else open)(tmp_path / name, "wt") as file:
        json.dump(profile, file)
    done = command("trace", log, "--profile", tmp_path / name)
    first, *events = json.loads(done.stdout)["traceEvents"]
    assert first == step and not done.stderr
    assert [(each["ts"], each["args"]) for each in events if each["name"] == "fastpath"] == \
        [(start_us, {"MiB/s": 1}), (start_us + 10 ** 6, {"MiB/s": 0})]
    with pytest.warns(gpuio.GpuioWarning, match="no time in common"):
        trace.build(list(timeline.read([log])), profile | {"traceEvents": [step | {"ts": 1}]})


@pytest.mark.parametrize("arguments, named", [
    ("report absent -o out", "absent: No such file"),
    ("report . -o out", ".: Is a directory"),
    ("report log -o ./log", "log is an input"),
    ("trace log -o absent/out", "absent/out: No such file"),
    ("trace log -o /dev/full", "/dev/full: No space"),
    ("trace log --profile log -o out", "log: not a trace"),
    (f"trace {BEFORE} -o out", "--interval"),
])
def test_a_mistake_gets_one_line_and_spoils_no_file(arguments, named, tmp_path):
    log = write(tmp_path / "log", *intervals((SECOND, 1, 1))).read_text()
    done = command(*arguments.split(), cwd=tmp_path, check=False)
    assert done.returncode == 1 and named in done.stderr and done.stderr.count("\n") == 1
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"log": log}


def test_a_cut_off_line_is_warned_of_in_the_terminal_and_on_the_page(tmp_path):
    log = write(tmp_path / "log", *intervals(*[(SECOND, 0, 0)] * 2))
    log.write_text(log.read_text()[:-9])
    done, note = command("report", log), "The report on line 2 is cut off, and is left out."
    assert done.stderr == f"gpuio: warning: {log}: {note}\n" and note in Page(done.stdout).texts
