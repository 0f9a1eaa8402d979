# SPDX-License-Identifier: GPL-2.0
"""Containers, pods and units by name. The cgroups and the runtimes' files are laid out by hand."""

import json
import os
import shutil
from pathlib import Path

import pytest
from client import TOOL, amd_server, background, moved, read, refusal, text, tool
from exporter import Exporter, scrape
from guest import NOBODY, getstats, run, wait_for
from scopes import inside, read_in, remove, tidy_cgroups
from vendors import HIPFILE, Library, parameter

pytestmark = pytest.mark.stock

READERS = 4242
PODMAN, DOCKER, NERDCTL, IN_POD, SIDECAR, ROOTLESS = (
    start.ljust(64, "7") for start in ("ab12", "ab34", "cd", "ef", "09", "5e"))
POD = "0f5e1c2a-7b3d-4e6f-8a9b-1c2d3e4f5a6b"
POD_SLICE = ("kubepods.slice/kubepods-burstable.slice/"
             f"kubepods-burstable-pod{POD.replace('-', '_')}.slice")
IN_PODMAN = f"machine.slice/libpod-{PODMAN}.scope/container"
TASKS = "/run/containerd/io.containerd.runtime.v2.task"
FILES = {
    "/etc/containers/storage.conf": '[storage]\n# graphroot = "/no"\ngraphroot = "/run/store"\n',
    "/run/store/overlay-containers/containers.json": [{"id": "other"}, 7],
    "/run/store/overlay-containers/volatile-containers.json": [{"id": PODMAN, "names": ["web"]}],
    f"/var/lib/docker/containers/{DOCKER}/config.v2.json": {"Name": '/db"\033[2J'},
    f"{TASKS}/default/{NERDCTL}/config.json": {"annotations": {"nerdctl/name": "cache"}},
    f"/var/log/containers/train-0_ml_main-worker-{IN_POD}.log": "",
    f"/var/log/containers/train-0_ml_loader-{SIDECAR}.log": "",
    "/run/home/.local/share/containers/storage/vfs-containers/containers.json":
        [{"id": ROOTLESS, "names": ["mine"]}],
}


@pytest.fixture(scope="module", autouse=True)
def server():
    made = []
    for name, content in FILES.items():
        path = Path(name)
        made += [level for level in reversed(path.parents) if not level.exists()][:1]
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
    for private in "/run/store", "/var/lib/docker":
        os.chmod(private, 0o700)
    with amd_server(), tidy_cgroups():
        for number, path in enumerate([
                IN_PODMAN, f"system.slice/docker-{DOCKER}.scope", f"default/{NERDCTL}",
                "default/by-ctr", f"{POD_SLICE}/cri-containerd-{IN_POD}.scope",
                f"{POD_SLICE}/cri-containerd-{SIDECAR}.scope", "system.slice/loader.service"]):
            read_in(path, 4096 << number)
        inside(f"machine.slice/libpod-conmon-{PODMAN}.scope")
        yield
    for directory in made:
        shutil.rmtree(directory)


@pytest.mark.parametrize("option, name, blocks", [
    ("--container", "web", 1), ("--container", PODMAN, 1), ("--container", "AB12", 1),
    ("--container", DOCKER[:12], 2), ("--container", "cache", 4), ("--container", "by-ctr", 8),
    ("--container", f"containerd://{IN_POD}", 16), ("--container", "loader", 32),
    ("--pod", "ml/train-0", 48), ("--pod", "train-0", 48), ("--pod", POD, 48),
    ("-C", "loader", 64), ("-C", "loader.service", 64),
])
def test_a_name_finds_its_cgroup(option, name, blocks):
    assert moved(getstats(option, name)) == (blocks * 4096, 0)


def test_reports_carry_the_names():
    report = getstats("--container", "main-worker")
    assert report["container"] == {"id": IN_POD, "name": "main-worker", "runtime": "containerd"}
    assert report["pod"] == {"uid": POD, "namespace": "ml", "name": "train-0"}
    assert "\nPod ml/train-0\n" in text("--pod", POD)
    assert f'\nContainer db"\\x1b[2J ({DOCKER[:12]})\n' in text("--container", "ab3")


def test_what_is_unknown_ambiguous_or_anothers_is_refused():
    status, message = refusal("--container", "ab")
    assert status == 2 and PODMAN in message and DOCKER in message
    for arguments in ["--container", "nope"], ["--pod", "other/train-0"], ["-C", "nope.service"]:
        status, message = refusal(*arguments)
        assert status == 4 and arguments[1] in message
    assert refusal("--container", "ab12", user=NOBODY)[0] == 5
    assert refusal("--container", "web", "--pod", "x")[0] == 2


def test_a_user_finds_her_rootless_container_and_cannot_pose_as_roots():
    hers = f"user.slice/user-{NOBODY}.slice/user@{NOBODY}.service/user.slice"
    read_in(f"{hers}/libpod-{ROOTLESS}.scope/container", 12288, NOBODY)
    read_in(f"{hers}/libpod-{PODMAN}.scope/container", 12288, NOBODY)
    remove("user.slice")
    done = tool("--json", "--container", "mine", user=NOBODY,
                env=os.environ | {"HOME": "/run/home"})
    assert moved(json.loads(done.stdout)) == (12288, 0)
    for name in "web", PODMAN:
        assert moved(getstats("--container", name)) == (4096, 0)


def test_a_long_path_is_not_wrapped():
    path = "a job/" + "with spaces " * 8 + "in its name"
    read_in(path, 4096)
    assert f"/{path}" in tool("-C", f"/{path}").stdout


def test_an_exporter_in_a_cgroup_namespace_says_that_it_sees_no_other():
    command = "gpuio-exporter", "--once", "--cgroups"
    outside, within = run(*command), run(*inside("exporter"), "unshare", "--cgroup", *command)
    assert POD in outside.stdout and not outside.stderr
    assert POD not in within.stdout and "not the host's" in within.stderr


def reads_names(user):
    return "web" in run("sh", "-c", f"ls -l /run/gpuio; readlink /run/gpuio/{PODMAN}", user=user,
                        check=False).stdout


def test_lists_and_the_exporter_name_a_container_by_gpu_and_reason(tmp_path):
    """It adds to the podman container's I/O, so it comes last."""
    parameter("gpuio_acct", "reader_gid").write_text(str(READERS))
    before = [entry["path"] for entry in getstats("--libraries")["libraries"]]
    tmux = "tmux", "-f", "/dev/null", "-S", tmp_path / "tmux"
    with Library(HIPFILE, prefix=inside(IN_PODMAN)) as program, \
            Exporter("--cgroups", "--split", groups=[READERS]):
        read(program, 1000)
        read(program, 8192, gpu=1)
        assert f"\n          Container web ({PODMAN[:12]})\n" in text("--all")
        run(*tmux, "new-session", "-d", "-x", 80, "-y", 24, f"{TOOL} --top --interval 100ms")
        wait_for(lambda: f"{program.pid} web: library" in run(*tmux, "capture-pane", "-p").stdout)
        run(*tmux, "kill-server")

        page = scrape()
        assert page.by("pod_name", "gpuio_cgroup_bytes_total", pod_namespace="ml") == {
            "train-0": 48 * 4096}
        assert page.sum("gpuio_cgroup_bytes_total", container_name="web") is None
        Path("/run/gpuio").mkdir()
        with background(TOOL, "--follow-names") as follower:
            assert "following\n" in iter(follower.stdout.readline, "")
            page = scrape()
            assert reads_names(READERS) and not reads_names(NOBODY)
            parameter("gpuio_acct", "reader_gid").write_text(str(NOBODY))
            wait_for(lambda: reads_names(NOBODY), "the new reader group")
            assert not reads_names(READERS)
            assert [entry["path"] for entry in getstats("--libraries")["libraries"]] == before
        shutil.rmtree("/run/gpuio")
    assert page.by("gpu", "gpuio_cgroup_gpu_bytes_total", container_name="web") == {
        "gpu0": 5096, "gpu1": 8192}
    assert page.by("reason", "gpuio_cgroup_fallback_reason_bytes_total", container_id=PODMAN) == {
        "unaligned-size": 1000}
    assert page.sum("gpuio_cgroup_bytes_total", container_name='db"\\x1b[2J') == 8192
    assert page.sum("gpuio_cgroup_gpu_bytes_total") == page.sum("gpuio_bytes_total")
