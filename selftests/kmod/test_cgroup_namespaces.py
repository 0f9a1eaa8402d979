# SPDX-License-Identifier: GPL-2.0
"""Two pods of one user, each with its own namespaces. Neither learns anything of the other."""

import os

import pytest
from guest import run
from identities import ALICE, become, in_child, in_pid_namespace
from netlink import Family
from tasks import BLOCK, CGROUPS, Listener, coverage, moved

pytest_plugins = ["tasks"]

WANT = ["cgroup-user", "histograms", "details"]
IDS = "b" * 64, "a" * 64
PODS = "0f5e1c2a_7b3d_4e6f_8a9b_1c2d3e4f5a6b", "1a2b3c4d_7b3d_4e6f_8a9b_1c2d3e4f5a6b"


@pytest.fixture
def pods(worker, cgroup):
    """The cgroups of her own container, in which 1 block was read, and of the other, with 7."""
    cgroup("kubepods.slice")
    groups = []
    for container, pod, blocks in zip(IDS, PODS, (1, 7)):
        parent = cgroup(f"kubepods.slice/kubepods-pod{pod}.slice")
        groups.append(cgroup(f"{parent.path}/cri-containerd-{container}.scope"))
        process = worker(user=ALICE)
        groups[-1].add(process)
        process.read(blocks)
    return groups


def in_pod(group, user, function):
    def inside():
        run("sh", "-ec", f"mount --make-rprivate /; mount -t proc proc /proc; umount {CGROUPS}; "
            f"mount -t cgroup2 cgroup2 {CGROUPS}")
        if user:
            become(user)
        return function()

    def enter():
        (group.path / "cgroup.procs").write_text("0")
        os.unshare(os.CLONE_NEWCGROUP | os.CLONE_NEWNS)
        return in_pid_namespace(inside)

    return in_child(enter)


@pytest.mark.smoke
@pytest.mark.parametrize("user", [ALICE, 0], ids=["user", "root"])
def test_a_pod_reads_its_own_cgroup_alone(pods, user):
    own, other = pods
    outside = other.id, other.path.parent.stat().st_ino, CGROUPS.stat().st_ino

    def ask():
        family = Family()
        return family.dump("cgroup-get", want=WANT), [
            family.do("cgroup-get", cgroup_id=number, want=WANT) for number in outside]

    dumped, asked = in_pod(own, user, ask)
    assert [(record["cgroup-id"], record["cgroup-path"], moved(record)) for record in dumped] == \
        [(own.id, "/", BLOCK)]
    for record in asked:
        assert not any(record.get(name) for name in ("stats", "route", "cgroup-path", "uid",
                                                     "cgroup-parent-id"))
        assert {gap["cause"] for gap in record["gap"]} <= {"forgotten"}
        assert coverage(record, "fastpath") == ("none", "forgotten")


def test_a_listener_in_a_pod_hears_of_its_own_cgroups_alone(pods, worker, cgroup):
    steps = [cgroup(f"{group.path}/step") for group in reversed(pods)]
    for step in steps:
        process = worker()
        step.add(process)
        process.read()
        process.end()
    parents = [os.open(step.path.parent, os.O_RDONLY) for step in steps]

    def listen():
        with Listener() as listener:
            for parent in parents:
                os.rmdir("step", dir_fd=parent)
            record = listener.cgroup_record(steps[1])
            # Both are reported in one round, which this request waits for.
            listener.dump("cgroup-get")
            listener.lost()
            return record["cgroup-path"], listener.records

    try:
        assert in_pod(pods[0], 0, listen) == ("/step", [])
    finally:
        for parent in parents:
            os.close(parent)


@pytest.mark.stock
def test_the_tool_in_a_pod_tells_nothing_of_the_other(pods):
    def ask():
        return [run("gpuio-getstats", *scope, "-l", 3, "--json", check=False)
                for scope in (["--container", "a"], ["--pod", PODS[1].replace("_", "-")])]

    for done in in_pod(pods[0], ALICE, ask):
        assert done.returncode and not done.stdout and IDS[1][:12] not in done.stderr, done
