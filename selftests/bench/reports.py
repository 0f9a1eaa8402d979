# SPDX-License-Identifier: GPL-2.0
"""What it costs to write reports and to read them again, at a usual size and ten times that."""

import json
from pathlib import Path

import guest
from common import reader, row
from scaling import bounded, timed
from timed_documents import job

TOOL = "gpuio-getstats"


def lists() -> None:
    saved, started, each = Path("/tmp/all.json"), 0, []
    guest.load_module()
    timed(TOOL, "--all")
    empty = timed(TOOL, "--all", "--json", "-o", saved)
    with reader() as program:
        for count in 100, 1000:
            program("processes", count - started)
            started = count
            row(f"--all --json of {count:,}, for each",
                (timed(TOOL, "--all", "--json", "-o", saved) - empty) / count, 300_000)
            assert len(json.loads(saved.read_text())["processes"]) == count
            each.append((timed(TOOL, "--from", saved) - empty) / count)
            bounded("  --from that, for each", each[-1], each[0] * 1.25)
    guest.unload_module()


def logs() -> None:
    log, each = Path("/tmp/log.json"), []
    guest.load_module()
    interval = guest.getstats("--interval", 1, "--count", 1)
    guest.unload_module()
    for count in 360, 3600:
        log.write_text("".join(
            json.dumps(interval | {"time_ns": (number + 1) * interval["interval_ns"]}) + "\n"
            for number in range(count)))
        each.append(timed(TOOL, "--from", log) / count)
        bounded(f"--from {count:,} intervals, for each", each[-1], each[0] * 1.25)


def nodes() -> None:
    each = []
    for count in 64, 640:
        paths = [Path(f"/tmp/node-{number}.json") for number in range(count)]
        for path in paths:
            path.write_text(json.dumps(job(host=path.stem)))
        each.append(timed(TOOL, "--from", *paths) / count)
        bounded(f"--from {count:,} nodes, for each", each[-1], each[0] * 1.25)


def reports() -> None:
    lists()
    logs()
    nodes()
