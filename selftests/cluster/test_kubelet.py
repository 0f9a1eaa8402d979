# SPDX-License-Identifier: GPL-2.0
"""The DaemonSets' pods, from the built image, as static pods of a real kubelet on containerd.

The guest has no bridge, so the pods use its network. Nothing else in them is changed, but by the
shipped patches.
"""

import json
import time
from pathlib import Path

import pytest
import yaml
from client import text
from exporter import scrape
from guest import GPU0, NOBODY, TOP, drive, getstats, load_module, make_filesystem, run
from libraries import TINY, mapper, watched
from netlink import Family

MANIFESTS = Path("/run/manifests")
CONTAINERD = """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/pause:1"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
"""
KUBELET = {
    "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration",
    "staticPodPath": str(MANIFESTS), "cgroupDriver": "systemd", "enableServer": False,
    "containerRuntimeEndpoint": "unix:///run/containerd/containerd.sock",
    "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"},
    "makeIPTablesUtilChains": False, "resolvConf": "", "runtimeRequestTimeout": "10m",
    "imageGCHighThresholdPercent": 100, "evictionHard": {"nodefs.available": "0%"},
}
SIZE = 20480


def start_pod(namespace, name, spec):
    spec = {key: value for key, value in spec.items() if key != "nodeSelector"}
    for container in spec["containers"]:
        container["imagePullPolicy"] = "Never"
    (MANIFESTS / f"{name}.json").write_text(json.dumps({
        "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": namespace, "name": name},
        "spec": spec | {"hostNetwork": True}}))


def patched(value, patch):
    """As kubectl patch merges, where a list of containers has one."""
    if not isinstance(patch, dict):
        return patch
    return value | {key: [patched(value[key][0], *new)] if key == "containers" else
                    patched(value.get(key, {}), new) for key, new in patch.items()}


def start_daemonset(name, patch=None):
    folder = TOP / "monitoring/kubernetes"
    [item] = [item for item in yaml.safe_load_all((folder / "gpuio.yaml").read_text())
              if item["metadata"]["name"] == name]
    if patch:
        item = patched(item, yaml.safe_load((folder / patch).read_text()))
    start_pod("gpuio", name, item["spec"]["template"]["spec"])


def eventually(condition):
    """An emulated kubelet takes minutes to start a pod."""
    deadline = time.monotonic() + 600
    while not (value := condition()):
        assert time.monotonic() < deadline, run("journalctl", "-n60", "-u", "kubelet").stdout
        time.sleep(2)
    return value


@pytest.fixture(scope="module", autouse=True)
def node():
    load_module("reader_gid=9449")
    for serial, directory in ("md0", "/var/lib/containerd"), ("md1", "/var/lib/kubelet"):
        make_filesystem("ext4", drive(serial))
        run("mount", "--mkdir", drive(serial), directory)
    run("ip", "address", "add", "192.0.2.1/32", "dev", "lo")
    Path("/etc/containerd/config.toml").write_text(CONTAINERD)
    Path("/run/kubelet.json").write_text(json.dumps(KUBELET))
    MANIFESTS.mkdir()
    run("systemctl", "start", "dbus", "containerd", timeout=600)
    for image in "pause", "gpuio-acct":
        run("ctr", "-n", "k8s.io", "images", "import", f"/out/{image}.tar", timeout=1200)
    run("cp", "/out/kubernetes/bin/kubelet", "/tmp")
    run("systemd-run", "--unit=kubelet", "/tmp/kubelet", "--config=/run/kubelet.json",
        "--node-ip=192.0.2.1", "--hostname-override=guest")


def test_the_exporters_pod_names_another_pod():
    start_daemonset("gpuio-exporter", "cgroups.patch.yaml")
    start_daemonset("gpuio-follow")
    start_pod("ml", "train", {
        "volumes": [{"name": "tools", "hostPath": {"path": "/usr/local/bin"}}],
        "containers": [{
            "name": "worker", "image": "gpuio-acct", "securityContext": {"privileged": True},
            "volumeMounts": [{"name": "tools", "mountPath": "/tools"}],
            "command": ["sh", "-ec", f"/tools/gpu-read {GPU0.allocate} {drive('near')} {SIZE}; "
                                     "exec sleep inf"]}]})

    def series():
        try:
            return scrape().select("gpuio_cgroup_bytes_total", pod_namespace="ml", path="fastpath",
                                   direction="read")
        except ConnectionError:
            return None

    # A static pod's name ends in its node's.
    [(labels, value)] = eventually(series)
    assert (labels["pod_name"], labels["container_name"], value) == ("train-guest", "worker", SIZE)
    report = getstats("--pod", "ml/train-guest")
    assert report["fastpath"]["read"]["bytes"] == SIZE
    assert Path(f"/var/log/pods/ml_train-guest_{report['pod']['uid']}").is_dir()
    assert "\nPod ml/train-guest\n" in text("--container", "worker")
    [pid] = run("pgrep", "-x", "gpuio-exporter").stdout.split()
    status = Path("/proc", pid, "status").read_text()
    for line in f"Uid:\t{NOBODY}\t", f"CapPrm:\t{0:016}", "NoNewPrivs:\t1":
        assert line in status


def test_the_other_pod_names_gpus_and_places_probes_only_when_patched():
    def named():
        with Family() as family:
            return ["uuid" in gpu for gpu in family.dump("gpu-get")] == [True, True]

    eventually(lambda: any("following" in log.read_text()
                           for log in Path("/var/log/containers").glob("gpuio-follow*")))
    assert not named()
    run("modprobe", "nvidia")
    eventually(named)
    with mapper(TINY):
        assert not watched()
        start_daemonset("gpuio-follow", "probes.patch.yaml")
        eventually(lambda: str(TINY) in watched())
