# SPDX-License-Identifier: GPL-2.0
"""Debian's Slurm on one node, under systemd, with the example epilog."""

import json
import shutil
from pathlib import Path

import pytest
from client import NEAR, TOOL, amd_server, gpu_read, moved, refusal, untimed
from guest import GPU1, NOBODY, TOP, getstats, run, wait_for

LOG = Path("/var/log/gpuio-jobs.jsonl")
WORK = Path("/tmp/work")
SETTINGS = """
ClusterName=test
SlurmctldHost=guest(127.0.0.2)
SlurmUser=slurm
StateSaveLocation=/var/lib/slurm/slurmctld
SlurmdSpoolDir=/var/lib/slurm/slurmd
SlurmctldPidFile=/run/slurmctld/pid
ProctrackType=proctrack/cgroup
TaskPlugin=task/cgroup
SlurmdParameters=config_overrides
MessageTimeout=60
BatchStartTimeout=120
MpiDefault=none
FirstJobId=100
Epilog=/etc/slurm/epilog
NodeName=guest NodeAddr=127.0.0.2 CPUs=2 RealMemory=1000
PartitionName=all Nodes=guest Default=YES
"""


@pytest.fixture(scope="module", autouse=True)
def slurm():
    Path("/etc/slurm/slurm.conf").write_text(SETTINGS)
    shutil.copy(TOP / "userspace/examples/slurm-epilog", "/etc/slurm/epilog")
    WORK.mkdir(exist_ok=True)
    WORK.chmod(0o777)
    # udev has taken the drive from ordinary users.
    Path(NEAR).chmod(0o666)
    # Look-ups of names fail on a machine that has only 127.0.0.1.
    run("ip", "address", "replace", "127.0.0.2/8", "dev", "lo")
    Path("/etc/hosts").write_text("127.0.0.1 localhost\n127.0.0.2 guest\n")
    run("hostname", "guest")
    with amd_server():
        run("systemctl", "start", "dbus", "munge")
        run("systemctl", "start", "slurmctld", "slurmd")
        wait_for(lambda: run("sinfo", "-ho", "%T", check=False).stdout == "idle\n", "the node")
        yield
        run("systemctl", "stop", "slurmd", "slurmctld")


def owner(*command, **options):
    return run(*command, user=NOBODY, cwd=WORK, timeout=600, **options)


def test_a_batch_job_during_and_after_it_and_in_the_epilogs_log():
    (WORK / "job").write_text(f"""#!/bin/sh
        trap '{TOOL} --job $SLURM_JOB_ID --brief' EXIT
        {gpu_read(4096)}
        srun -n2 {gpu_read(8192, GPU1)}
        touch ready
        until [ -e go ]; do sleep 1; done""")
    job = owner("sbatch", "--parsable", "-n2", "-o", "output", "job").stdout.strip()
    wait_for((WORK / "ready").exists, "the job's I/O")
    assert moved(getstats("--job", job, user=NOBODY)) == (20480, 0)
    assert refusal("--job", job, user=NOBODY - 1)[0] == 5
    (WORK / "go").touch()

    record = json.loads(wait_for(lambda: LOG.exists() and LOG.read_text(), "the epilog"))
    assert moved(record) == (20480, 0)
    assert [record["job"][key] for key in ("id", "user", "node")] == [job, "nobody", "guest"]
    assert not Path("/sys/fs/cgroup", record["cgroup"][1:]).exists()
    assert untimed((WORK / "output").read_text()).startswith(
        f"Fastpath share: 100% of 20.0 KiB\nSlurm job {job} of nobody on guest\n")
    for step, size in ("", 20480), (".0", 16384), (".batch", 4096):
        assert moved(getstats("--job", job + step, user=NOBODY)) == (size, 0)
    assert "is nobody's" in refusal("--job", job, user=1)[1]


def test_ranks_and_the_steps_of_an_allocation():
    """Without a batch step, the job's cgroup is removed after each srun."""
    script = f"""srun {TOOL} --json -o rank-%r.json -- {gpu_read(4096)}
                 srun {TOOL} --json -o both.json -- sh -c '{gpu_read(8192)}; touch at$SLURM_PROCID
                     until [ -e at0 -a -e at1 ]; do sleep 1; done'
                 echo $SLURM_JOB_ID"""
    job = owner("salloc", "-n2", "sh", "-ec", script).stdout.strip()
    for rank in range(2):
        report = json.loads((WORK / f"rank-{rank}.json").read_text())
        assert (moved(report), report["job"]["id"], report["job"]["step"]) == ((4096, 0), job, "0")
    assert [moved(json.loads(line)) for line in (WORK / "both.json").read_text().splitlines()] == [
        (8192, 0)] * 2
    assert moved(getstats("--job", job, user=NOBODY)) == (24576, 0)


def test_an_element_of_an_array():
    job = owner("sbatch", "--parsable", "--wait", "--array=1-2", "--wrap",
                gpu_read(1)[:-1] + "$((SLURM_ARRAY_TASK_ID * 4096))").stdout.strip()
    assert [moved(getstats("--job", f"{job}_{index}"))[0] for index in (1, 2)] == [4096, 8192]


def test_a_launch_of_srun_and_jobs_without_a_record():
    done = owner(TOOL, "--", "srun", "sh", "-c", "echo $SLURM_JOB_ID")
    assert "Fastpath share: unknown, as srun ran the work elsewhere" in done.stderr
    held = owner("sbatch", "--parsable", "--hold", "--wrap", "true").stdout.strip()
    for job, named in [(done.stdout.strip(), "no GPU I/O of it was counted"),
                       (held, "has not started"), (99, "has expired"), (9999, "no job 9999")]:
        status, message = refusal("--job", job)
        assert status == 4 and named in message
