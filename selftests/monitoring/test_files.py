# SPDX-License-Identifier: GPL-2.0
"""What can be checked of the shipped files without a cluster."""

import re

import yaml
from guest import TOP, run
from kubernetes.client import models

MONITORING = TOP / "monitoring"
SCALARS = {"str": str, "int": int, "bool": bool, "object": object}


def test_promtool_tests_the_rules():
    run("promtool", "check", "rules", MONITORING / "prometheus/gpuio.rules.yml")
    done = run("promtool", "test", "rules", MONITORING / "prometheus/gpuio.rules.test.yml")
    assert "SUCCESS" in done.stdout


def build(kind, value):
    """The Kubernetes client's object for this value. Unknown or missing fields are errors."""
    if kind in SCALARS:
        assert isinstance(value, SCALARS[kind])
        return value
    if inner := re.fullmatch(r"list\[(\w+)\]", kind):
        return [build(inner[1], item) for item in value]
    if inner := re.fullmatch(r"dict\(str, (\w+)\)", kind):
        return {key: build(inner[1], item) for key, item in value.items()}
    model = getattr(models, kind)
    names = {key: name for name, key in model.attribute_map.items()}
    return model(**{names[key]: build(model.openapi_types[names[key]], item)
                    for key, item in value.items()})


def test_the_daemonsets_fit_the_kubernetes_api():
    manifest = yaml.safe_load_all((MONITORING / "kubernetes/gpuio.yaml").read_text())
    _, *daemonsets = [build("V1" + item["kind"], item) for item in manifest]
    assert len(daemonsets) == 2
    for daemonset in daemonsets:
        template = daemonset.spec.template
        assert daemonset.spec.selector.match_labels == template.metadata.labels
        [container] = template.spec.containers
        assert not (container.ports and container.security_context.privileged)
        program, option = container.command[:2]
        assert option in run(program, "--help").stdout


def test_systemd_rates_the_exporter_as_hardened():
    run("systemd-analyze", "verify", "--man=no", "gpuio-exporter.service")
    # An exposure of 2.0 out of 10; a unit with no hardening has 9.6.
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20",
        "/usr/lib/systemd/system/gpuio-exporter.service")
