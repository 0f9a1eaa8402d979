# SPDX-License-Identifier: GPL-2.0
"""-p PID --children, and the hint without it."""

import json

import pytest
from client import TOOL, amd_server, background, gpu_read, moved, read, refusal, text
from guest import NOBODY, PATIENCE_S, getstats
from vendors import HIPFILE, Library

# A parent that stays, above a child that stays, above the program.
GRANDPARENT = ["sh", "-c", 'sh -c \'"$@"; exit\' sh "$@"; exit', "sh"]


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


@pytest.mark.smoke
@pytest.mark.p2pdma
def test_children_that_run_already_count_from_their_start():
    with (Library(HIPFILE, prefix=GRANDPARENT, user=NOBODY) as worker,
          Library(HIPFILE, user=NOBODY) as stranger):
        parent = worker.process.pid
        assert "children" not in text("-p", parent)
        read(worker, 8192)
        read(worker, 1000)
        read(stranger, 4096)
        tree = getstats("-p", parent, "--children", "--files", user=NOBODY)
        assert (moved(tree), tree["running"], tree["children"]) == ((8192, 1000), 3, True)
        assert sum(moved(file)[1] for file in tree["files"]) == 1000

        alone = getstats("-p", parent, user=NOBODY)
        assert (moved(alone), alone["children_bytes"]) == ((0, 0), 9192)
        assert text("-p", parent).startswith(
            "Fastpath share: idle, but its children moved 8.98 KiB; add --children\n")
        assert text("-p", parent, "--interval", "10ms", "--count", 2).count("--children") == 1
        assert "children_bytes" not in getstats("-p", stranger.pid)
        assert refusal("-p", parent, "--children", user=NOBODY - 1)[0] == 5
        assert worker.finish() == 0


@pytest.mark.stock
def test_wait_ends_with_the_last_descendant():
    script = f"exec 3<&0; (echo ready; read go <&3; {gpu_read(4096)}) & wait"
    with background("sh", "-c", script) as parent:
        assert parent.stdout.readline() == "ready\n"
        with background(TOOL, "--json", "-p", parent.pid, "--children", "--wait",
                        "--interval", "50ms") as waiter:
            reports = map(json.loads, waiter.stdout)
            assert next(reports)["running"] == 2
            parent.terminate()
            parent.wait(PATIENCE_S)
            assert any(report["running"] == 1 for report in reports)
            parent.stdin.write("go\n")
            parent.stdin.flush()
            *_, final = reports
    assert (moved(final), final["running"], final["signal"]) == ((4096, 0), 0, 15)
