# SPDX-License-Identifier: GPL-2.0
"""gpuio-getstats on whole jobs: launch mode, --wait, --listen and cgroups."""

import ctypes
import itertools
import json
import os
import pty
import shutil
import signal
import socket
import subprocess
from pathlib import Path

import pytest
from client import TOOL, amd_server, background, gpu_read, moved, read, text, tool, words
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


@pytest.mark.two_cpus
def test_a_launch_watches_a_library_that_the_command_brings(tmp_path):
    # Under emulation, a move to another CPU could let it outrun the attach.
    launch = [TOOL, "--require-fastpath", "-o", tmp_path / "report", "--", "taskset", "-c", 0]
    with Library(shutil.copy(HIPFILE, tmp_path), prefix=launch) as program:
        read(program, 1000)
        read(program, 4096)
        assert program.finish() == 1
    report = (tmp_path / "report").read_text()
    assert report.startswith("Fastpath share: 80.4% of 4.98 KiB\nCommand taskset"), report
    assert "unaligned-size" in report and "/proc/PID/io" in report


def test_a_launch_without_privilege_admits_a_library_that_it_cannot_watch():
    library = shutil.copy(HIPFILE, "/tmp/libhipfile-own.so")
    launch = [TOOL, "--json", "--interval", 0.1, "--require-fastpath", "--",
              "sh", "-c", '"$0" "$1"; exit']
    with Library(library, prefix=launch, user=NOBODY, stderr=subprocess.PIPE) as program:
        read(program, 4096)
        read(program, 1000)
        with program.process.stderr as reports:
            assert any("unwatched_library" in line for line in itertools.islice(reports, 1000))
            program.commands.close()
            final = json.loads(reports.readlines()[-2])
        assert program.finish() == 1
    assert (final["unwatched_library"], final["fallback"]) == (library, None)
    assert final["verdict"]["result"] == "unknown"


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


def test_a_launch_passes_on_signals_and_dies_as_the_command_did():
    script = "trap 'echo caught' USR1; echo ready; while :; do sleep 0.05; done"
    with background(TOOL, "--", "sh", "-c", script) as launch:
        assert launch.stdout.readline() == "ready\n"
        launch.send_signal(signal.SIGUSR1)
        assert launch.stdout.readline() == "caught\n"
        launch.terminate()
        assert "killed by signal 15" in words(launch.communicate(timeout=PATIENCE_S)[1])
    assert launch.returncode == -signal.SIGTERM


def test_a_terminals_interrupt_is_not_passed_on_a_second_time(tmp_path):
    master, terminal = pty.openpty()
    # The trace ends up without kill() only if the command got the signal by itself.
    command = (f"exec setsid -wc strace -o {tmp_path}/trace -e kill -I4 {TOOL} -o {tmp_path}/report"
               f" -- sh -c 'echo ready >&3; exec sleep 1000' 3>&1 <>{os.ttyname(terminal)} >&0")
    with background("sh", "-c", command) as launch:
        assert launch.stdout.readline() == "ready\n"
        os.write(master, b"\x03")
        launch.wait(PATIENCE_S)
    os.close(master)
    os.close(terminal)
    assert "killed by signal 2" in words((tmp_path / "report").read_text())
    assert "SIGINT)" not in (tmp_path / "trace").read_text()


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
    assert text("-C", pod).startswith("Fastpath share: 100% of 12.0 KiB\nCgroup /sys/fs/cgroup/pod")


def test_unloading_the_module_ends_readers_but_not_a_launched_command():
    """This must come last."""
    with (background(TOOL, "--listen") as listener,
          background(TOOL, "--interval", 0.1) as rates,
          background(TOOL, "--", "sh", "-c", "echo ready; read go; exit 9") as launch):
        assert listener.stderr.readline() and rates.stdout.readline() and launch.stdout.readline()
        unload_beside_readers()
        assert "unloaded" in launch.communicate("go\n", PATIENCE_S)[1]
        assert (listener.wait(PATIENCE_S), rates.wait(PATIENCE_S), launch.returncode) == (3, 3, 9)
