# SPDX-License-Identifier: GPL-2.0
"""gpuio-getstats on whole jobs: launch mode, --wait, --listen and cgroups."""

import ctypes
import json
import os
import shutil
import signal
import socket
from pathlib import Path

import pytest
from client import TOOL, amd_server, background, gpu_read, moved, read, text, tool, untimed
from guest import GPU1, MIB, NOBODY, PATIENCE_S, getstats, run, unload_beside_readers, wait_for
from vendors import HIPFILE, Library

# These start many programs, and test the client rather than the kernel.
pytestmark = pytest.mark.stock

CGROUPS = Path("/sys/fs/cgroup")
RT_SIGTIMEDWAIT = 128


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


def run_in(cgroup, command):
    cgroup.mkdir(parents=True, exist_ok=True)
    run("sh", "-c", f'echo $$ >"$0/cgroup.procs" && exec {command}', cgroup)


def test_a_launch_counts_descendants_and_orphans_and_nobody_else():
    # The orphan reads only once the command has ended and has been reaped.
    script = f"""{gpu_read(4096)}; sh -c '{gpu_read(8192, GPU1)}'; exec 3<&0
                 (read go <&3; {gpu_read(MIB)}) & echo $$; exit 7"""
    with background(TOOL, "--json", "-l", 3, "--", "sh", "-c", script, user=NOBODY) as launch:
        pid = int(launch.stdout.readline())
        wait_for(lambda: not Path(f"/proc/{pid}").exists())
        run("sh", "-c", gpu_read(16384), user=NOBODY)
        output, errors = launch.communicate("go\n", PATIENCE_S)
    report = json.loads(errors.splitlines()[-1])
    assert (launch.returncode, output) == (7, "")
    assert (report["scope"], report["pid"], report["exit_code"]) == ("command", pid, 7)
    assert [moved(gpu) for gpu in report["gpus"]] == [(4096 + MIB, 0), (8192, 0)]
    assert report["command"][:2] == ["sh", "-c"] and report["running"] == 0


def test_a_launch_counts_the_fallback_of_a_library_that_the_command_brings(tmp_path):
    launch = [TOOL, "--require-fastpath", "-o", tmp_path / "report", "--"]
    with Library(shutil.copy(HIPFILE, tmp_path), prefix=launch) as program:
        read(program, 1000)
        read(program, 4096)
        assert program.finish() == 1
    report = untimed((tmp_path / "report").read_text())
    assert report.startswith("Fastpath share: 80.4% of 4.98 KiB\nCommand library-workload"), report
    assert "unaligned-size" in report


def test_a_launch_passes_the_verdict_and_leaves_the_commands_world_alone():
    script = f"{gpu_read(4096)}; ls /proc/$$/fd; grep -E 'Sig(Blk|Ign)' /proc/$$/status; cat"
    plain = run("bash", "-c", script, input="fed\n")
    done = tool("--require-fastpath", "--", "bash", "-c", script, input="fed\n")
    assert (done.returncode, done.stdout) == (0, plain.stdout)
    assert done.stderr.startswith("Fastpath share: 100% of 4.00 KiB\n")


@pytest.mark.parametrize("command, status", [("no-such-program", 127), ("/etc/passwd", 126)])
def test_a_command_that_cannot_run_gets_the_shells_status(command, status):
    done = tool("--", command)
    assert done.returncode == status and done.stderr.count("\n") == 1 and command in done.stderr


def test_wait_reports_the_final_totals_without_privilege():
    with Library(HIPFILE, user=NOBODY) as program:
        read(program, 4096)
        with background(TOOL, "--json", "-p", program.pid, "--wait", user=NOBODY) as waiter:
            wait_for(lambda: Path(f"/proc/{waiter.pid}/syscall").read_text().startswith(
                f"{RT_SIGTIMEDWAIT} "), "the watch to be in place")
            read(program, 1000)
            program.kill()
            report = json.loads(waiter.communicate(timeout=PATIENCE_S)[0])
    assert (waiter.returncode, moved(report)) == (0, (4096, 1000))
    assert (report["pid"], report["signal"], report["exit_code"]) == (program.pid, 9, 137)


def test_listeners_print_exits_and_removed_cgroups():
    cgroup = CGROUPS / 'heard "\033[2J'
    with background(TOOL, "--listen", "--json") as lines, background(TOOL, "--listen") as prose:
        assert "listening" in lines.stderr.readline() and "listening" in prose.stderr.readline()
        run_in(cgroup, gpu_read(12288))
        cgroup.rmdir()
        records = (json.loads(line) for line in lines.stdout)
        process, removed = (next(each for each in records if moved(each) == (12288, 0))
                            for _ in range(2))
        lines.terminate()
        prose.terminate()
        printed = prose.communicate(timeout=PATIENCE_S)[0]
        assert lines.wait(PATIENCE_S) == prose.returncode == 0
    assert (process["scope"], process["comm"], process["uid"]) == ("process", "gpu-read", 0)
    assert (process["exit_code"], process["lost"], removed["scope"]) == (0, 0, "cgroup")
    assert process["cgroup"] == removed["cgroup"] == '/heard "\\x1b[2J'
    assert 0 < process["start_time_ns"] < process["end_time_ns"]
    assert f"Process {process['pid']} (gpu-read) of root, exited with 0" in printed
    assert "Fastpath share: 100% of 12.0 KiB" in printed and "\033" not in printed


def test_a_listener_that_falls_behind_says_how_much_it_lost():
    libc = ctypes.CDLL(None)
    with background(TOOL, "--listen", "--json") as listener:
        assert "listening" in listener.stderr.readline()
        listener.send_signal(signal.SIGSTOP)
        # Its sockets would hold thousands of records.
        pidfd = os.pidfd_open(listener.pid)
        for link in Path(f"/proc/{listener.pid}/fd").iterdir():
            if os.readlink(link).startswith("socket:"):
                with socket.socket(fileno=libc.pidfd_getfd(pidfd, int(link.name), 0)) as theirs:
                    theirs.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 1)
        os.close(pidfd)
        run("sh", "-c", "; ".join([gpu_read(4096)] * 8))
        wait_for(lambda: getstats()["losses"]["records"])
        listener.send_signal(signal.SIGCONT)
        heard = lost = 0
        while heard + lost < 8:
            record = json.loads(listener.stdout.readline())
            heard, lost = heard + (record["scope"] == "process"), record["lost"]
    assert 0 < lost <= getstats()["losses"]["records"] and heard > 0


def test_a_cgroup_has_one_figure_before_and_after_its_removal():
    pod = CGROUPS / "pod"
    run_in(pod / "first", gpu_read(4096))
    run_in(pod / "second", gpu_read(8192, GPU1))
    (pod / "first").rmdir()
    for path in "/pod", "pod/", pod, "0::/pod\n":
        assert [moved(gpu) for gpu in getstats("-C", path, "-l", 3)["gpus"]] == [(4096, 0),
                                                                                 (8192, 0)]
    # A cgroup namespace has its own root, also for what is gone.
    script = f"mount -t cgroup2 none /mnt && exec {TOOL} --json -C /mnt/first >&2"
    inside = run("sh", "-c", 'echo $$ >$0/cgroup.procs; exec unshare -Cm sh -c "$1"', pod, script)
    assert moved(json.loads(inside.stderr)) == (4096, 0)

    (pod / "second").rmdir()
    pod.rmdir()
    assert moved(getstats("-C", "/pod/second")) == (8192, 0)
    assert untimed(text("-C", pod)).startswith("Fastpath share: 100% of 12.0 KiB\nCgroup /pod")


def test_a_cgroup_that_the_module_has_no_record_of_is_not_shown_as_idle():
    ours, theirs = CGROUPS / "ours", CGROUPS / "theirs"
    run_in(theirs, gpu_read(4096))
    ours.mkdir()
    done = run("sh", "-c", 'echo $$ >$0/cgroup.procs; exec unshare -C "$@"', ours, TOOL, "-C",
               theirs, "--require-fastpath=0", check=False)
    ours.rmdir()
    theirs.rmdir()
    assert done.returncode == 1 and done.stdout.count("cgroup namespace") == 1
    assert done.stdout.startswith("Fastpath share: unknown, as the module has no record")


def test_unloading_the_module_ends_readers_but_not_a_launched_command():
    """This must come last."""
    with (background(TOOL, "--listen") as listener,
          background(TOOL, "--interval", 0.1) as rates,
          background(TOOL, "--", "sh", "-c", "echo ready; read go; exit 9") as launch):
        assert listener.stderr.readline() and rates.stdout.readline() and launch.stdout.readline()
        unload_beside_readers()
        assert "unloaded" in launch.communicate("go\n", PATIENCE_S)[1]
        assert (listener.wait(PATIENCE_S), rates.wait(PATIENCE_S), launch.returncode) == (3, 3, 9)
