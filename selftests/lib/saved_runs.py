# SPDX-License-Identifier: GPL-2.0
"""Saved runs for the tests of the Python package, and its command line."""

import json
import os
import subprocess
from html.parser import HTMLParser
from pathlib import Path
from typing import Any

from guest import TOP, Json, run

# The first release wrote these, of a job before and after its mount options were put right.
BEFORE = TOP / "selftests/host/reports/job-before.json"
AFTER = TOP / "selftests/host/reports/job-after.json"
HOSTILE = '</title></style><script>document.title="run"</script><img src=x onerror=x>$x$&lt;\'"'


class Page(HTMLParser):
    """The tags and the texts of a page, in their order."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.tags: list[tuple[str, dict[str, str | None]]] = []
        self.texts: list[str] = []
        self.feed(html)

    def handle_starttag(self, name: str, attributes: list[tuple[str, str | None]]) -> None:
        self.tags.append((name, dict(attributes)))

    def handle_data(self, text: str) -> None:
        self.texts.append(text)

    def row(self, name: str, cells: int) -> list[str]:
        at = self.texts.index(name)
        return self.texts[at + 1:at + 1 + cells]


def released(path: Path = BEFORE) -> Json:
    report: Json = json.loads(path.read_text())
    return report


def intervals(*steps: tuple[int, int, int]) -> list[Json]:
    """A log of a process. A step is its nanoseconds, and its fastpath and fallback bytes."""
    log, now = [], released()["time_ns"]
    for span, fast, slow in steps:
        report, now = released(), now + span
        report["unix_time_ms"] += (now - report["time_ns"]) // 1_000_000
        report.update(scope="process", time_ns=now, interval_ns=span)
        report["fastpath"]["read"]["bytes"] = fast
        report["fallback"]["read"]["bytes"] = report["reasons"][0]["bytes"] = slow
        log.append(report)
    return log


def hostile() -> Json:
    """A report with HOSTILE wherever a user can put text."""
    report = released()
    words = dict.fromkeys(["name", "path", "cause", "remedy", "finding", "meaning", "log"], HOSTILE)
    usage = {key: report[key] for key in ("fastpath", "fallback", "unclassified", "reasons")}
    report["reasons"][0].update(words)
    report.update(command=[HOSTILE], comm=HOSTILE, unwatched_library=HOSTILE,
                  files=[{**usage, **words, "errors": 0, "refusals": 1}] * 12,
                  refusals=[{**words, "event": "handle-register", "count": 1, "code": 5027}],
                  diagnosis=[{**words, "log_lines": [HOSTILE]}], io_time_ns=1,
                  time_by_storage=[{"storage": HOSTILE, "host": HOSTILE, "ops": 1, "bytes": 1}])
    return report


def write(path: Path, *reports: Json) -> Path:
    path.write_text("".join(json.dumps(report) + "\n" for report in reports))
    return path


def command(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    """python3 -m gpuio, from the tree."""
    return run("python3", "-m", "gpuio", *arguments,
               env=os.environ | {"PYTHONPATH": str(TOP / "python")}, **options)
