# SPDX-License-Identifier: GPL-2.0
"""gpuio-exporter's series for cgroups and processes."""

import os
import random
import signal
from contextlib import contextmanager
from pathlib import Path

import pytest
import yaml
from exporter import Exporter, Page, scrape
from guest import GPU0, KIB, TOP, drive, load_module, run, wait_for
from vendors import parameter

pytestmark = pytest.mark.stock

CGROUPS = Path("/sys/fs/cgroup")
READERS = 4242
POD = "0f5e1c2a-7b3d-4e6f-8a9b-1c2d3e4f5a6b"


@pytest.fixture
def cgroup(module):
    """cgroup(path) makes a cgroup, with its parents, for the time of the test."""
    made = []

    def make(path):
        directory = CGROUPS / path
        made.extend(level for level in (*reversed(directory.parents), directory)
                    if not level.exists())
        directory.mkdir(parents=True)
        return directory

    parameter("gpuio_acct", "reader_gid").write_text(str(READERS))
    yield make
    for directory in filter(Path.exists, reversed(made)):
        directory.rmdir()


@contextmanager
def reader(size, directory=CGROUPS, name=b"reader", forever=False):
    """The PID of a process in that cgroup that has read so many bytes into GPU memory."""
    device = drive("near")
    ready, tell = os.pipe()
    pid = os.fork()
    if not pid:
        try:
            (directory / "cgroup.procs").write_text("0")
            Path("/proc/self/comm").write_bytes(name)
            fd, buffer = os.open(device, os.O_DIRECT), GPU0.map(size)
            os.write(tell, b"%d" % os.preadv(fd, [buffer], 0))
            while forever:
                os.preadv(fd, [buffer], 0)
            signal.pause()
        finally:
            os._exit(1)
    os.close(tell)
    try:
        assert os.read(ready, 20) == b"%d" % size
        yield pid
    finally:
        os.close(ready)
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)


def read_in(directory, size):
    with reader(size, directory):
        pass


def test_cgroups_carry_their_job_or_pod(cgroup):
    systemd_pod = f"kubepods-burstable-pod{POD.replace('-', '_')}.slice"
    cases = {
        "system.slice/slurmstepd.scope/job_4711/step_0/user/task_0": {"slurm_job": "4711"},
        "system.slice/n1_slurmstepd.scope/sEKNKTV3WPV500/step_0": {"slurm_job": "sEKNKTV3WPV500"},
        "system.slice/slurmstepd.scope/system": {},
        f"kubepods/besteffort/pod{POD}/abc": {"pod_uid": POD},
        f"kubepods.slice/kubepods-burstable.slice/{systemd_pod}/crio-1.scope": {"pod_uid": POD},
        "user.slice/slurmstepd.scope/job_4711": {},
    }
    for number, path in enumerate(cases, 1):
        read_in(cgroup(path), number * 4 * KIB)
    page = Page(run("gpuio-exporter", "--once", "--cgroups").stdout)
    for number, (path, ids) in enumerate(cases.items(), 1):
        labels = {"cgroup": "/" + path, "cgroup_id": str((CGROUPS / path).stat().st_ino),
                  "path": "fastpath", "direction": "read"}
        assert page.select("gpuio_cgroup_bytes_total", **labels) == [(labels | ids,
                                                                      number * 4 * KIB)]
    assert page.sum("gpuio_cgroup_bytes_total") == page.sum("gpuio_bytes_total")


def test_names_stay_text(cgroup):
    odd = cgroup(os.fsdecode(b'a"b\\c\x1b\xff\xc3\xa9'))
    long = cgroup("/".join(["é" * 120] * 4))
    read_in(long, 4 * KIB)
    with reader(8 * KIB, odd, b'x"} 1\nup 0\xfe') as pid:
        page = Page(run("gpuio-exporter", "--once", "--cgroups", "--processes").stdout)
    assert page.by("comm", "gpuio_process_bytes_total", pid=str(pid)) == {
        r'x"} 1\x0aup 0\xfe': 8 * KIB}
    cgroups = page.by("cgroup", "gpuio_cgroup_bytes_total")
    assert cgroups.pop(r'/a"b\x5cc\x1b\xffé') == 8 * KIB
    [cut] = cgroups
    assert str(long).startswith(f"{CGROUPS}{cut}") and 500 < len(cut.encode()) <= 512


def test_owners_are_shown_only_when_asked_for_and_permitted(cgroup):
    with reader(4 * KIB, cgroup("job")) as pid:
        with Exporter(groups=[READERS]):
            assert not [name for name, *_ in scrape().samples
                        if name.startswith(("gpuio_cgroup", "gpuio_process"))]
        with Exporter("--cgroups", "--processes", groups=[READERS]):
            page = scrape()
        assert page.by("cgroup", "gpuio_cgroup_bytes_total") == {"/job": 4 * KIB}
        assert page.by("pid", "gpuio_process_bytes_total") == {str(pid): 4 * KIB}
        read = pytest.approx(page.sum("gpuio_operation_duration_seconds_sum"), rel=0.05)
        assert page.by("cgroup", "gpuio_cgroup_io_seconds_total") == {"/job": read}
        assert page.by("pid", "gpuio_process_io_seconds_total") == {str(pid): read}
        with Exporter("--cgroups", "--processes") as outsider:
            page = scrape()
    assert page.sum("gpuio_bytes_total") == 4 * KIB
    assert page.sum("gpuio_collector_up", collector="cgroups") == 0
    assert page.sum("gpuio_cgroup_bytes_total") is None
    assert page.by("pid", "gpuio_process_bytes_total") == {"overflow": 4 * KIB}
    assert "cannot read the cgroups" in outsider.log


@pytest.mark.slow
def test_capped_series_never_fall_and_add_up(cgroup):
    parameter("gpuio_acct", "linger_secs").write_text("0")
    chance = random.Random(5)
    last, live, total = {}, [], 0

    def check():
        page = scrape()
        for name, label in ("gpuio_cgroup_bytes_total", "cgroup"), ("gpuio_process_bytes_total",
                                                                    "pid"):
            now = page.by(label, name)
            assert len(now.keys() - {"overflow", "ended"}) <= 2
            assert all(now[key] >= value for key, value in last.get(name, {}).items() if key in now)
            last[name] = now
        return page

    with Exporter("--cgroups", "--processes", "--limit=2", groups=[READERS]):
        for step in range(12):
            if step < 3 or not live or chance.random() < 0.3:
                live.append(cgroup(f"job{step}"))
            size = chance.randrange(1, 9) * 4 * KIB
            total += size
            with reader(size, chance.choice(live) if step > 2 else live[-1]):
                page = check()
            assert page.sum("gpuio_cgroup_bytes_total") == total
            assert page.sum("gpuio_process_bytes_total") == total
            if step > 2 and chance.random() < 0.3:
                live.pop(chance.randrange(len(live))).rmdir()
        assert last["gpuio_cgroup_bytes_total"]["overflow"]

        for directory in live:
            directory.rmdir()
        wait_for(lambda: check().by("cgroup", "gpuio_cgroup_bytes_total").keys() ==
                 {"overflow", "ended"}, "the removed cgroups to expire")
        overflow = last["gpuio_cgroup_bytes_total"]["overflow"]
        # Its place is free again, and a scrape in mid-I/O leaks nothing into the overflow.
        with reader(4 * KIB, cgroup("busy"), forever=True):
            for _ in range(3):
                assert check().sum("gpuio_cgroup_bytes_total", cgroup="overflow") == overflow

        load_module(f"reader_gid={READERS}")
        assert scrape().sum("gpuio_cgroup_bytes_total") == 0


def test_the_daemonsets_exporter_needs_nothing_of_the_host(cgroup):
    manifest = yaml.safe_load_all((TOP / "monitoring/kubernetes/gpuio.yaml").read_text())
    [pod] = [item["spec"]["template"]["spec"] for item in manifest
             if item["metadata"]["name"] == "gpuio-exporter"]
    who = pod["securityContext"]
    parameter("gpuio_acct", "reader_gid").write_text(str(*who["supplementalGroups"]))
    read_in(cgroup(f"kubepods/pod{POD}"), 4 * KIB)
    page = Page(run("unshare", "--net", "--pid", "--cgroup", "--fork", "--mount-proc", "setpriv",
                    f"--reuid={who['runAsUser']}", f"--regid={who['runAsGroup']}", "--groups",
                    *who["supplementalGroups"], "--bounding-set=-all", "--no-new-privs",
                    "gpuio-exporter", "--once", "--cgroups").stdout)
    assert page.by("pod_uid", "gpuio_cgroup_bytes_total") == {POD: 4 * KIB}
