# SPDX-License-Identifier: GPL-2.0
"""--from on the reports of all the nodes or ranks of a job."""

import csv
import json
import random
from pathlib import Path

import pytest
from client import refusal, text, tool, words
from documents import SECOND, shown
from timed_documents import GIB, job, spent, way


def node(host, *ways, **more):
    return job(*ways, **{"host": host, "job": {"id": "42", "node": host}, **more})


@pytest.fixture
def saved(tmp_path):
    def save(*documents):
        for number, document in enumerate(documents):
            (tmp_path / str(number)).write_text(json.dumps(document))
        return "--from", *(tmp_path / str(number) for number in range(len(documents)))

    return save


def test_the_slowest_node_is_named(saved):
    nodes = node("a", way(seconds=2)), node("b", way(seconds=8)), node("c", way(seconds=3))
    for said in words(text(*saved(*nodes))), words(shown(*nodes).stdout):
        assert ("Fastpath share: 100% of 12.0 GiB Waited for I/O 8.00 s of 10.0 s, at 1.50 GiB/s, "
                "8 reads at a time on each node The sum of 3 reports from 3 nodes; "
                "the slowest is b Slurm job 42 ") in said
        assert "One node holds the rest up: 5.00 s (straggler) Node b took 8.00 s" in said
    rows = csv.DictReader(tool(*saved(*nodes), "--csv").stdout.splitlines())
    assert [(row["row"], row["host"], int(row["io_time_ns"]) / SECOND) for row in rows] == [
        ("job", "", 8), ("node", "b", 8), ("node", "c", 3), ("node", "a", 2)]


def test_the_verdict_is_on_the_sum(saved):
    files = saved(node("a"), node("b", way("fallback")))
    assert tool(*files, "--require-fastpath=50").returncode == 0
    assert tool(*files, "--require-fastpath=51").returncode == 1


@pytest.mark.parametrize("filesystem, hosts, again", [
    ("lustre", "ab", True), ("xfs", "ab", False), ("xfs", "aa", True)])
def test_a_file_is_read_again_only_if_it_is_the_same_one(saved, filesystem, hosts, again):
    file = spent(8, path="/w", filesystem=filesystem, size_bytes=4 * GIB,
                 storage_read_bytes=4 * GIB)
    ranks = [node(host, time_by_file=[file], pid=pid) for pid, host in enumerate(hosts)]
    assert ("(reread)" in text(*saved(*ranks))) == again


@pytest.mark.parametrize("other, named", [
    (node("a"), "a report from a is there twice"),
    (node("b", job={"id": "43"}), "different jobs, 42 and 43"),
    (node("b", scope="cgroup"), "one is on a process, and another on a cgroup"),
    (node("b", scope="system"), 'the scope "system"'),
    (node("b", level=2), "different levels"),
])
def test_reports_that_do_not_belong_together_are_refused(saved, other, named):
    status, message = refusal(*saved(node("a"), other))
    assert status == 6 and named in message


def test_released_reports_add_up_without_times(saved):
    old = json.loads((Path(__file__).with_name("reports") / "0.2.0-command.json").read_text())
    total = json.loads(tool(*saved(old | {"host": "a"}, old | {"host": "b"}), "--json").stdout)
    assert total["fallback"]["read"]["bytes"] == 2 * old["fallback"]["read"]["bytes"] > 0
    assert total["io_time_ns"] is total["advice"] is None


@pytest.mark.parametrize("seed", range(10))
def test_a_sum_has_every_byte_in_any_order_and_opens_again(saved, seed):
    chance = random.Random(seed)
    ranks = [node(chance.choice("abc"), way(chance.choice(["fastpath", "bypass"]), time / 10,
                                            size=chance.randrange(1, 9) * GIB), pid=pid, rank=pid)
             for pid, time in enumerate(chance.sample(range(1, 99), chance.randrange(2, 9)))]
    slowest = max(ranks, key=lambda rank: rank["io_time_ns"])
    said = text(*saved(*chance.sample(ranks, len(ranks))))
    printed = tool(*saved(*ranks), "--json").stdout
    total = json.loads(printed)
    for path in "fastpath", "bypass":
        assert total[path]["read"]["bytes"] == sum(rank[path]["read"]["bytes"] for rank in ranks)
    for key in "time_by_node", "time_by_rank":
        assert sum(each["bytes"] for each in total[key]) == \
            sum(rank["time_by_path"][0]["bytes"] for rank in ranks)
    assert (total["slowest_node"], total["time_by_rank"][0]["rank"], total["io_time_ns"]) == \
        (slowest["host"], slowest["rank"], slowest["io_time_ns"])
    assert text("--from", "-", input=printed).startswith(said)
