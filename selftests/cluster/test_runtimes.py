# SPDX-License-Identifier: GPL-2.0
"""Debian's podman, Docker and containerd, under systemd, with the unit that copies their names."""

import json
import subprocess
import tarfile
from contextlib import contextmanager
from pathlib import Path

import pytest
from client import TOOL, amd_server, background, moved, text
from exporter import Exporter, scrape
from guest import GPU0, NOBODY, PATIENCE_S, drive, getstats, run
from vendors import parameter

READERS = 4242
STORE = Path("/tmp/store")
IMAGE = STORE / "image.tar"
GPU = f"type=bind,src={GPU0.allocate},dst=/gpu"


@pytest.fixture(scope="module", autouse=True)
def runtimes():
    """The image has only the links into /usr, which containers share with the machine."""
    (STORE / "root/usr").mkdir(parents=True)
    for name in "bin", "lib", "lib64":
        (STORE / "root" / name).symlink_to(f"usr/{name}")
    with tarfile.open(IMAGE, "w") as image:
        image.add(STORE / "root", ".")
    Path("/etc/containers/storage.conf").write_text(
        '[storage]\ndriver = "vfs"\nrunroot = "/run/store/run"\ngraphroot = "/run/store/graph"\n')
    Path("/etc/docker").mkdir(exist_ok=True)
    Path("/etc/docker/daemon.json").write_text(json.dumps({
        "data-root": "/run/docker-data", "storage-driver": "vfs", "bridge": "none",
        "iptables": False, "ip6tables": False, "ip-forward": False}))
    with amd_server():
        parameter("gpuio_acct", "reader_gid").write_text(str(READERS))
        run("systemctl", "start", "dbus", "gpuio-names", "docker", timeout=600)
        yield
        run("systemctl", "stop", "gpuio-names")


def work(size):
    return ["/bin/sh", "-c",
            f"/usr/local/bin/gpu-read /gpu {drive('near')} {size} && echo ready && read go"]


@contextmanager
def running(*command):
    """A container that has done its I/O, until the block ends."""
    with background(*command) as client:
        assert client.stdout.readline() == "ready\n", client.stderr.read()
        yield
        client.communicate("go\n", PATIENCE_S)


@pytest.mark.parametrize("runtime, size", [("podman", 4096), ("docker", 8192)])
def test_a_container_by_name_and_id_during_and_after_it(runtime, size):
    name = f"web-{runtime}"
    run(runtime, "import", IMAGE, "localhost/base", timeout=600)
    with running(runtime, "run", "-i", "--rm", "--name", name, "--network", "none", "--device",
                 drive("near"), "-v", "/usr:/usr:ro", "--mount", GPU,
                 "localhost/base", *work(size)):
        full = run(runtime, "inspect", "--format", "{{.Id}}", name).stdout.strip()
        for known_as in name, full, full[:12]:
            report = getstats("--container", known_as)
            assert moved(report) == (size, 0)
            assert report["container"] == {"id": full, "name": name, "runtime": runtime}
    assert name not in run(runtime, "ps", "--all").stdout
    assert f"\nContainer {name} ({full[:12]})\n" in text("--container", name)
    assert name not in run("ls", "-l", "/run/gpuio", user=NOBODY, check=False).stdout
    with Exporter("--cgroups", groups=[READERS]):
        assert scrape().by("container_id", "gpuio_cgroup_bytes_total", container_name=name) == {
            full: size}


def test_a_task_of_containerd():
    with running("ctr", "run", "--rm", "--rootfs", "--device", drive("near"),
                 "--mount", "type=bind,src=/usr,dst=/usr,options=rbind:ro",
                 "--mount", f"{GPU},options=bind:rw",
                 STORE / "root", "plain", *work(12288)):
        assert moved(getstats("--container", "plain")) == (12288, 0)
    assert getstats("--container", "plain")["container"]["runtime"] == "containerd"


def test_a_unit_of_systemd():
    done = run(TOOL, "--", "systemd-run", "--wait", "--unit=loader", "gpu-read", GPU0.allocate,
               drive("near"), 16384, stdin=subprocess.DEVNULL)
    assert "as systemd-run ran the work elsewhere" in done.stderr
    assert moved(getstats("-C", "loader")) == (16384, 0)
