# SPDX-License-Identifier: GPL-2.0
"""Debian's Prometheus scrapes the two guests that ./run has booted."""

import json
import math
import re
import socket
import subprocess
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import urlencode

import pytest
import yaml
from exporter import request
from guest import KIB, MIB, TOP, run, wait_for

JOB = "system.slice/slurmstepd.scope/job_7/step_0"
POD = "kubepods/pod0f5e1c2a-7b3d-4e6f-8a9b-1c2d3e4f5a6b/main"
MANUAL = TOP / "Documentation/monitoring.md"
ALERT = 'ALERTS{alertname="GpuioFastpathShareDropped",alertstate="firing"}'


class Node:
    """A guest, and what its programs say that they did."""

    def __init__(self, directory):
        self.directory, self.port = directory, int(directory.name)
        self.instance = f"127.0.0.1:{self.port}"
        self.done = {"fastpath": Counter(), "fallback": Counter()}
        self.answer()

    def answer(self):
        path = self.directory / "answer"
        # The guest has a time limit of its own.
        while not path.exists():
            assert not (self.directory / "gone").exists(), "the guest has stopped"
            time.sleep(0.1)
        result = json.loads(path.read_text())
        path.unlink()
        return result

    def start(self, **order):
        self.path = "fastpath" if order["program"] == "fio" else "fallback"
        (self.directory / "order.new").write_text(json.dumps(order))
        (self.directory / "order.new").rename(self.directory / "order")

    def finish(self):
        self.done[self.path].update(self.answer())


@contextmanager
def server(program, *arguments):
    """The loopback port of a running server."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def ready():
        assert process.poll() is None
        try:
            return request("/-/ready" if program == "prometheus" else "/", port=port)[0] == 200
        except ConnectionRefusedError:
            return False

    with subprocess.Popen([program, f"--web.listen-address=127.0.0.1:{port}", "--log.level=warn",
                           *arguments]) as process:
        try:
            wait_for(ready, program)
            yield port
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def nodes():
    return [Node(directory) for directory in sorted(Path("/out").iterdir())]


@pytest.fixture(scope="module")
def query(nodes, tmp_path_factory):
    """query(expression) gives Prometheus's answer as a list of (labels, value)."""
    directory = tmp_path_factory.mktemp("prometheus")
    # The shipped rules, but for the minutes that an alert stays pending.
    rules = (TOP / "monitoring/prometheus/gpuio.rules.yml").read_text()
    rules = re.sub(r"for: \d+m", "for: 1s", rules)
    (directory / "rules.yml").write_text(rules)
    (directory / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "2s", "evaluation_interval": "1s"},
        "rule_files": ["rules.yml"],
        "scrape_configs": [{"job_name": "gpuio",
                            "static_configs": [{"targets": [node.instance for node in nodes]}]}]}))

    def ask(expression):
        status, text = request("/api/v1/query?" + urlencode({"query": expression}), port=port)
        assert status == 200, text
        return [(item["metric"], float(item["value"][1]))
                for item in json.loads(text)["data"]["result"]]

    with server("prometheus", f"--config.file={directory}/prometheus.yml",
                f"--storage.tsdb.path={directory}/data") as port:
        wait_for(lambda: len(ask("gpuio_up == 1")) == 2, "the first scrapes")
        yield ask


@pytest.fixture(scope="module")
def story(nodes, query):
    """Both nodes run on the fastpath, then a job on the second falls back. Gives prior alerts."""
    first, second = nodes
    first.start(program="fio", drive="near", gpu=0, size=256 * KIB, count=40, cgroup=JOB)
    second.start(program="fio", drive="near", gpu=1, size=64 * KIB, count=40, cgroup=POD)
    for node in nodes:
        node.finish()
    wait_for(lambda: len(query("instance:gpuio_fastpath_share:ratio_rate5m == 1")) == 2)
    alerts = query("ALERTS")

    first.start(program="fio", drive="far", gpu=0, size=4 * KIB, count=1, cgroup=JOB)
    second.start(program="cufile", gpu=1, size=MIB - 1000, count=20, cgroup=POD, probes=False)
    for node in nodes:
        node.finish()
    first.start(program="cufile", gpu=0, size=1000, count=3, cgroup=JOB, probes=True)
    first.finish()
    return alerts


@pytest.mark.parametrize("quantity", ["bytes", "operations", "errors"])
@pytest.mark.parametrize("family", ["", "route_", "cgroup_", "process_"])
def test_sums_equal_what_fio_and_libcufile_moved(nodes, query, story, family, quantity):
    assert all(done["bytes"] for node in nodes for done in node.done.values())
    expected = {path: total for path in ("fastpath", "fallback")
                if (total := sum(node.done[path][quantity] for node in nodes))}
    assert expected

    def sums():
        return {labels["path"]: value for labels, value in
                query(f"sum by (path) (gpuio_{family}{quantity}_total) > 0")}

    try:
        wait_for(lambda: sums() == expected)
    finally:
        assert sums() == expected


def test_alerts_fire_only_where_a_job_fell_back_or_failed(nodes, query, story):
    assert story == []
    wait_for(lambda: query(ALERT) and query('ALERTS{alertname="GpuioErrors"}'), "the alerts")
    assert {(labels["alertname"], labels["instance"]) for labels, _ in query("ALERTS")} == {
        ("GpuioErrors", nodes[0].instance), ("GpuioFastpathShareDropped", nodes[1].instance)}


def test_every_dashboard_query_returns_data(query, story):
    dashboard = json.loads((TOP / "monitoring/grafana/gpuio.json").read_text())
    targets = [target for panel in dashboard["panels"] for target in panel["targets"]]
    assert len(targets) >= len(dashboard["panels"]) > 0
    for target in targets:
        expression = target["expr"].replace("$instance", ".+").replace("$__rate_interval", "30m")
        results = wait_for(lambda: [labels for labels, value in query(expression)
                                    if math.isfinite(value)], expression)
        # Complete coverage has no cause.
        for label in set(re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))) - {"cause"}:
            assert any(label in labels for labels in results), (expression, label)


def test_every_question_in_the_manual_has_an_answer(query, story):
    questions = re.findall(r"^\|.*\? \| `(.*)` \|$", MANUAL.read_text(), re.MULTILINE)
    assert len(questions) > 3
    for expression in questions:
        wait_for(lambda: query(expression), expression)


def test_every_metric_in_a_rule_exists(query, story):
    [group] = yaml.safe_load((TOP / "monitoring/prometheus/gpuio.rules.yml").read_text())["groups"]
    for name in set(re.findall(r"gpuio_\w+", " ".join(rule["expr"] for rule in group["rules"]))):
        wait_for(lambda: query(name), name)


def test_promtool_accepts_the_metrics(nodes, story):
    for node in nodes:
        text = request(port=node.port)[1]
        assert "gpuio_operation_duration_seconds_bucket" in text
        run("promtool", "check", "metrics", input=text)


def test_the_manual_lists_every_metric(nodes, story):
    manual = MANUAL.read_text()
    names = re.findall(r"^# TYPE (\w+)", request(port=nodes[0].port)[1], re.MULTILINE)
    assert names and [name for name in names if f"`{name}`" not in manual] == []


def test_node_exporter_serves_the_textfile(nodes, story):
    with server("prometheus-node-exporter", "--collector.disable-defaults", "--collector.textfile",
                f"--collector.textfile.directory={nodes[0].directory}") as port:
        text = request(port=port)[1]
    assert "\nnode_textfile_scrape_error 0\n" in text
    moved = re.findall(r"^gpuio_bytes_total\S* (\S+)$", text, re.MULTILINE)
    assert sum(map(float, moved)) == sum(done["bytes"] for done in nodes[0].done.values())
