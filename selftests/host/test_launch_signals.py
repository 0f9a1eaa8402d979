# SPDX-License-Identifier: GPL-2.0
"""A launched command gets signals as if it ran alone. None of that needs the module."""

import ctypes
import os
import pty
import resource
import select
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from client import TOOL
from guest import PATIENCE_S, wait_for

CATCHABLE = sorted(signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
# The highest signal is delivered last, so all that was on its way comes before it.
LAST = signal.SIGRTMAX
SI_QUEUE = -1
# Prints its PID, then each signal's number, code and value. Those in its arguments act as usual.
LISTENER = """
import os, signal, sys
usual = set(map(int, sys.argv[1:]))
for number in usual:
    signal.signal(number, signal.SIG_DFL)
heard = signal.valid_signals() - usual
signal.pthread_sigmask(signal.SIG_SETMASK, heard)
os.write(3, b"%d\\n" % os.getpid())
while True:
    info = signal.sigwaitinfo(heard)
    os.write(3, b"%d %d %d\\n" % (info.si_signo, info.si_code, info.si_status))
"""


class Job:
    def __init__(self, launcher, answers):
        self.launcher, self.answers = launcher, answers
        [self.pid] = self.line()

    def line(self):
        assert select.select([self.answers], [], [], PATIENCE_S)[0], "the job heard nothing"
        return [int(word) for word in self.answers.readline().split()]

    def heard_besides(self):
        """The signals that it has got and not told of, with any that the launcher still held."""
        os.kill(self.launcher.pid, LAST)
        return list(iter(lambda: self.line()[0], LAST))

    def hears_once(self, number):
        assert self.line()[0] == number
        assert self.heard_besides() == [], number


@contextmanager
def launch(*usual, prefix=(), wrapper=(), **options):
    """The launcher leads a process group, as under a shell."""
    answers, writer = os.pipe()
    command = ["bash", "-c", f'exec "$@" 3>&{writer}', "-", *prefix, TOOL, "--", *wrapper,
               sys.executable, "-ISc", LISTENER, *(str(int(number)) for number in usual)]
    with open(answers, "rb", buffering=0) as lines, \
            subprocess.Popen(command, pass_fds=[writer],
                             **(options or {"process_group": 0})) as launcher:
        os.close(writer)
        job = None
        try:
            job = Job(launcher, lines)
            yield job
        finally:
            with suppress(ProcessLookupError):
                if job:
                    os.kill(job.pid, signal.SIGKILL)
            with suppress(ProcessLookupError):
                os.killpg(launcher.pid, signal.SIGKILL)


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0]


def stop_signal(launcher):
    """As a shell learns it."""
    return wait_for(lambda: os.waitid(os.P_PID, launcher.pid, os.WSTOPPED | os.WNOHANG),
                    "the launcher to stop").si_status


@pytest.mark.parametrize("options", [{"process_group": 0}, {"start_new_session": True}],
                         ids=["group", "session"])
def test_each_signal_comes_once_whether_sent_to_the_launcher_or_its_group(options):
    with launch(**options) as job:
        for number in CATCHABLE * 10:
            for send in os.killpg, os.kill:
                send(job.launcher.pid, number)
                job.hears_once(number)


def test_a_launcher_that_runs_late_does_not_repeat_what_the_group_got():
    with launch() as job:
        os.kill(job.launcher.pid, signal.SIGSTOP)
        stop_signal(job.launcher)
        for number in [signal.SIGTERM, signal.SIGRTMIN] * 3:
            os.killpg(job.launcher.pid, number)
            assert job.line()[0] == number
        os.kill(job.launcher.pid, signal.SIGCONT)
        job.hears_once(signal.SIGCONT)


def test_a_storm_of_signals_to_the_group_is_never_repeated():
    with launch() as job:
        for _ in range(5000):
            os.killpg(job.launcher.pid, signal.SIGUSR1)
            assert job.line()[0] == signal.SIGUSR1
        assert job.heard_besides() == []


def test_queued_signals_keep_their_number_and_values():
    sigqueue = ctypes.CDLL(None).sigqueue
    with launch() as job:
        for value in range(1, 51):
            sigqueue(job.launcher.pid, signal.SIGRTMIN, ctypes.c_void_p(value))
            os.killpg(job.launcher.pid, signal.SIGRTMIN)
            os.kill(job.launcher.pid, signal.SIGRTMIN)
        heard = [job.line() for _ in range(150)]
        assert [value for _, code, value in heard if code == SI_QUEUE] == list(range(1, 51))
        assert job.heard_besides() == []


def test_a_job_that_makes_a_group_of_its_own_still_gets_the_groups_signals():
    with launch(wrapper=["setsid"]) as job:
        for send in os.killpg, os.kill:
            send(job.launcher.pid, signal.SIGINT)
            job.hears_once(signal.SIGINT)


def test_a_signal_to_each_process_of_the_launch_does_not_swallow_anothers():
    with launch() as job:
        children = Path(f"/proc/{job.launcher.pid}/task/{job.launcher.pid}/children").read_text()
        subprocess.run(["kill", "-USR1", *children.split()], check=True)
        job.hears_once(signal.SIGUSR1)
        os.kill(job.launcher.pid, signal.SIGUSR1)
        job.hears_once(signal.SIGUSR1)


@pytest.mark.parametrize("stop, number", [(os.kill, signal.SIGTSTP), (os.killpg, signal.SIGTTIN),
                                          (os.killpg, signal.SIGSTOP)])
@pytest.mark.parametrize("resume", [os.kill, os.killpg])
def test_the_launcher_stops_and_goes_on_with_its_job(stop, number, resume):
    with launch(signal.SIGTSTP, signal.SIGTTIN) as job:
        for _ in range(5):
            stop(job.launcher.pid, number)
            assert stop_signal(job.launcher) == number
            wait_for(lambda: state(job.pid) == "T", "the job to stop")
            resume(job.launcher.pid, signal.SIGCONT)
            job.hears_once(signal.SIGCONT)


def test_a_job_that_is_stopped_and_continued_by_its_own_pid_is_not_left_waiting():
    with launch() as job:
        os.kill(job.pid, signal.SIGSTOP)
        assert stop_signal(job.launcher) == signal.SIGSTOP
        os.kill(job.pid, signal.SIGCONT)
        job.hears_once(signal.SIGCONT)
        os.kill(job.pid, signal.SIGSTOP)
        stop_signal(job.launcher)
        os.kill(job.pid, signal.SIGKILL)
        assert job.launcher.wait(PATIENCE_S) == -signal.SIGKILL


def test_a_terminals_keys_and_hangup_come_once():
    master, terminal = pty.openpty()
    with launch(prefix=["setsid", "-c"], stdin=terminal) as job:
        os.close(terminal)
        for key, number in [(b"\x03", signal.SIGINT), (b"\x1c", signal.SIGQUIT),
                            (b"\x1a", signal.SIGTSTP)] * 10:
            os.write(master, key)
            job.hears_once(number)
        os.close(master)
        assert [job.line()[0], job.line()[0]] == [signal.SIGHUP, signal.SIGCONT]
        assert job.heard_besides() == []


def test_a_shell_suspends_and_resumes_a_launch_that_reads_the_terminal():
    master, terminal = pty.openpty()
    seen = b""

    def expect(keys, text):
        nonlocal seen
        os.write(master, keys)
        while text not in seen:
            assert select.select([master], [], [], PATIENCE_S)[0], seen
            seen += os.read(master, 4096)
        seen = seen.partition(text)[2]

    # A script's background job, as in run-all, ignores SIGINT, and a shell hands that on.
    with subprocess.Popen(["env", "--default-signal", "setsid", "-c", "bash", "--norc", "-ib"],
                          stdin=terminal, stdout=terminal, stderr=terminal,
                          env=os.environ | {"PS1": "ready>"}) as shell:
        try:
            expect(f"{TOOL} -- sed -u s/in/out/ &\n".encode(), b"Stopped")
            expect(b"fg\n", b"s/in/out/\r\n")
            expect(b"in1\n", b"out1")
            expect(b"\x1a", b"Stopped")
            expect(b"fg\n", b"s/in/out/\r\n")
            expect(b"in2\n", b"out2")
            expect(b"\x03", b"ready>")
            expect(b"echo status $?\n", b"status 130")
        finally:
            shell.kill()
            os.close(master)
            os.close(terminal)


@pytest.mark.parametrize("trouble", ["too large", "no reader"])
def test_the_launchers_own_log_signals_nobody(tmp_path, trouble):
    """Without the module, it has that to complain of."""
    reader, writer = os.pipe()
    os.close(reader)
    with open(tmp_path / "log" if trouble == "too large" else writer, "w") as log, \
            launch(signal.SIGTERM, stderr=log, process_group=0,
                   preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))) as job:
        assert job.heard_besides() == []
        job.launcher.terminate()
        assert job.launcher.wait(PATIENCE_S) == -signal.SIGTERM


def test_a_killed_launcher_leaves_no_process_of_its_own():
    with launch() as job:
        children = Path(f"/proc/{job.launcher.pid}/task/{job.launcher.pid}/children").read_text()
        helpers = [os.pidfd_open(int(pid)) for pid in children.split() if int(pid) != job.pid]
        job.launcher.kill()
        for helper in helpers:
            assert select.select([helper], [], [], PATIENCE_S)[0]
            os.close(helper)
        os.kill(job.pid, signal.SIGUSR1)
        assert job.line()[0] == signal.SIGUSR1
