# SPDX-License-Identifier: GPL-2.0
"""--job, -o and the epilog, on cgroups laid out as Slurm's. squeue and scontrol are stand-ins."""

import json
import os
import subprocess
import time

import pytest
from client import (TOOL, amd_server, background, gpu_read, moved, read, refusal, text, tool,
                    untimed, words)
from guest import GPU1, NOBODY, PATIENCE_S, TOP, getstats, run
from scopes import inside, read_in, remove, tidy_cgroups
from vendors import HIPFILE, Library

pytestmark = pytest.mark.stock

SCOPE = "system.slice/node1_slurmstepd.scope"
SLUID = "sEKNKTV3WPV500"
SQUEUE = f"""#!/bin/sh
case "$*" in
*--jobs=7\\ *Sluid*) echo "7                   {SLUID}      " ;;
*--jobs=7\\ *) echo "7 RUNNING root N/A node1" ;;
*--jobs=50_2\\ *) echo "52 COMPLETED root {time.time():.0f} node1" ;;
*--jobs=60\\ *) echo "60 PENDING root N/A " ;;
*--jobs=61\\ *) echo "61 RUNNING root N/A node[2-3]" ;;
*--jobs=62\\ *) echo "62 COMPLETED root {time.time() - 7200:.0f} node1" ;;
*) echo "slurm_load_jobs error: Invalid job id specified" >&2; exit 1 ;;
esac
"""


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server(), tidy_cgroups():
        yield


@pytest.fixture
def slurm(tmp_path, monkeypatch):
    scontrol = "#!/bin/sh\necho 'Configuration data'; echo 'NEXT_JOB_ID             = 100'\n"
    for name, script in ("squeue", SQUEUE), ("scontrol", scontrol):
        (tmp_path / name).write_text(script)
        (tmp_path / name).chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path), os.pathsep)


def test_the_owner_reads_a_job_and_its_steps_during_and_after_it():
    job = f"{SCOPE}/job_42"
    read_in(f"{job}/step_0/user/task_0", 4096, NOBODY)
    read_in(f"{job}/step_batch/user/task_0", 8192, NOBODY, GPU1)
    read_in(f"{SCOPE}/job_420/step_0/user/task_0", 16384)
    for _ in "running", "removed":
        whole, step = getstats("--job", 42, user=NOBODY), getstats("--job", " 42.Batch\n")
        assert (moved(whole), moved(step)) == ((12288, 0), (8192, 0))
        assert whole["job"] == {"id": "42", "sluid": None, "step": None, "user": "nobody",
                                "node": "guest"}
        assert (step["job"]["step"], whole["cgroup"]) == ("batch", f"/{job}")
        if os.path.exists(f"/sys/fs/cgroup/{job}"):
            assert refusal("--job", 42, user=NOBODY - 1)[0] == 5
            remove(job)
    assert refusal("--job", 420, user=NOBODY)[0] == 5
    assert "its step 1" in refusal("--job", "42.1")[1]


def test_a_part_of_a_heterogeneous_step():
    for step, size in ("1+2", 8192), ("12", 16384):
        read_in(f"{SCOPE}/job_47/step_{step}/user/task_0", size)
    for name in "47.1+2", "47.1":
        report = getstats("--job", name)
        assert (moved(report), report["job"]["step"]) == ((8192, 0), "1+2")


def test_a_job_whose_cgroup_was_made_anew_for_each_step_is_added_up():
    for step, size in enumerate([4096, 8192]):
        read_in(f"{SCOPE}/job_43/step_{step}/user/task_0", size)
        remove(f"{SCOPE}/job_43")
    read_in(f"{SCOPE}/job_43/step_2/user/task_0", 16384, gpu=GPU1)
    assert moved(getstats("--job", 43)) == (28672, 0)
    assert moved(getstats("--job", 43, "-d", 0)) == (12288, 0)
    assert moved(getstats("--job", 43, "--interval", "10ms", "--count", 1)) == (0, 0)


def test_other_names_of_a_job(slurm):
    read_in(f"system.slice/slurmstepd.scope/{SLUID}/step_0/user/task_0", 4096)
    read_in(f"{SCOPE}/job_52/step_0/user/task_0", 8192)
    read_in("user.slice/user-1.slice/slurmstepd.scope/job_52", 16384)
    report = getstats("--job", 7)
    assert (moved(report), report["job"]["id"], report["job"]["sluid"]) == ((4096, 0), "7", SLUID)
    assert moved(getstats("--job", SLUID.lower() + ".0")) == (4096, 0)
    assert moved(getstats("--job", "50_2")) == (8192, 0)


@pytest.mark.parametrize("job, user, status, named", [
    ("41", None, 4, "job 41 has expired"), ("62", None, 4, " h ago, and records"),
    ("410", None, 4, "no job 410: Slurm's IDs have only reached 99"),
    ("60", None, 4, "not started"), ("61", None, 4, "on node[2-3]"),
    ("4 2", None, 2, "not a Slurm job"), ("42;id", None, 2, "not a Slurm job"),
    ("41", NOBODY, 4, "Slurm could not be asked"),
])
def test_a_job_without_a_record_is_explained(slurm, job, user, status, named):
    """Only root finds the stand-ins."""
    inside(f"{SCOPE}/system")
    result, message = refusal("--job", job, user=user)
    assert result == status and named in message


def test_cgroup_v1_is_named():
    script = "mount -t tmpfs v1 /sys/fs/cgroup && mkdir /sys/fs/cgroup/freezer && exec \"$@\""
    for option, status in ("--job", 6), ("--container", 6), ("-C", 4):
        done = run("unshare", "-m", "sh", "-c", script, "sh", TOOL, option, 9, check=False)
        assert done.returncode == status and "cgroup v1" in done.stderr


def test_a_few_lines_and_lists_name_the_job():
    with Library(HIPFILE, prefix=inside(f"{SCOPE}/job_44/step_3/user/task_0", NOBODY)) as program:
        read(program, 4096)
        read(program, 1000)
        assert "\n          Slurm job 44.3 on guest\n" in text("--all", user=NOBODY)
        assert getstats("-p", program.pid)["job"]["id"] == "44"
    lines = untimed(text("--job", 44, "--brief", user=NOBODY)).splitlines()
    assert lines[:2] == ["Fastpath share: 80.4% of 4.98 KiB", "Slurm job 44 of nobody on guest"]
    assert "fell back: unaligned-size" in lines[3] and "multiples of 4 KiB" in lines[4]
    assert len(lines) == 5


def test_the_epilog_logs_a_job_and_is_loud_when_it_cannot(tmp_path):
    def epilog(job, log=tmp_path / "log", **more):
        return run(TOP / "userspace/examples/slurm-epilog",
                   env={"SLURM_JOB_ID": job, "SLURM_JOB_USER": "alice", "SLURMD_NODENAME": "node1",
                        "GPUIO_JOB_LOG": str(log), **more}).stderr

    read_in(f"{SCOPE}/s8FXRQ0123ABCD/step_0/user/task_0", 20480)
    remove(f"{SCOPE}/s8FXRQ0123ABCD")
    assert not epilog("45", SLURM_JOB_SLUID="s8FXRQ0123ABCD") + epilog("46")
    report = json.loads((tmp_path / "log").read_text())
    assert (moved(report), report["host"]) == ((20480, 0), "guest")
    assert "Slurm job 45" in words(text("--from", tmp_path / "log"))
    assert [report["job"][key] for key in ("id", "user", "node")] == ["45", "alice", "node1"]
    assert "job 45 was not logged" in epilog("45", "/dev/full", SLURM_JOB_SLUID="s8FXRQ0123ABCD")


def test_patterns_give_each_rank_a_file(tmp_path):
    done = tool("--json", "-o", tmp_path / "%j-%r-%h-%p-100%.%%r", "--", "sh", "-c", "echo $$",
                env=os.environ | {"SLURM_PROCID": "0", "RANK": "3", "SLURM_JOB_ID": "9"})
    [file] = tmp_path.iterdir()
    assert file.name == f"9-3-guest-{done.stdout.strip()}-100%.%r"
    assert json.loads(file.read_text())["pid"] == int(done.stdout)
    assert refusal("-o", tmp_path / "%r") == (2, f"{TOOL}: in -o, %r needs a rank from srun, "
                                                 "mpirun or torchrun\n")


@pytest.mark.slow
@pytest.mark.two_cpus
def test_ranks_that_share_a_file_each_add_a_whole_line(tmp_path):
    shared = tmp_path / "rank.json"
    shared.write_text("an earlier run\n" * 5000)

    def rank(number):
        return background("env", f"SLURM_PROCID={number}", TOOL, "--json", "-l", 3, "-o", shared,
                          "--", "sh", "-c", f"{gpu_read(4096 << number)}; echo; read go")

    with rank(0) as first, rank(1) as second:
        assert first.stdout.readline() and second.stdout.readline()
        first.communicate("go\n", PATIENCE_S)
        with rank(2) as late:
            late.communicate("go\n", PATIENCE_S)
        assert "put %r in -o" in second.communicate("go\n", PATIENCE_S)[1]
    assert [moved(json.loads(line))[0] for line in shared.read_text().splitlines()] == [
        4096, 16384, 8192]


def test_a_report_on_standard_error_is_one_write(tmp_path):
    done = run("strace", "-o", tmp_path / "trace", "-e", "write", TOOL, "-l", 3, "--",
               *gpu_read(4096).split())
    writes = [line for line in (tmp_path / "trace").read_text().splitlines() if "write(2" in line]
    assert len(writes) == 1 and writes[0].endswith(f"= {len(done.stderr)}")


def test_a_launch_says_that_srun_ran_the_work_elsewhere(tmp_path):
    (tmp_path / "srun").symlink_to("/usr/bin/head")
    done = tool("--require-fastpath", "--", tmp_path / "srun", stdin=subprocess.DEVNULL)
    assert done.stderr.startswith("Fastpath share: unknown, as srun ran the work elsewhere; use")
    assert done.returncode == 1 and "--job ID" in done.stderr
    assert done.stderr.endswith("the work of srun ran elsewhere\n")
    tool("--json", "-d", "0,1", "-o", tmp_path / "saved", "--", tmp_path / "srun", "/dev/null")
    saved = text("--from", tmp_path / "saved")
    assert "as srun ran the work elsewhere" in saved and "\nOn gpu1 " in saved

    with background(TOOL, "--json", "--interval", "50ms", "--", "sh", "-c",
                    f"{tmp_path}/srun -n1; exit") as script:
        assert any(json.loads(line).get("ran_elsewhere") == "srun"
                   for line, _ in zip(script.stderr, range(1000)))
