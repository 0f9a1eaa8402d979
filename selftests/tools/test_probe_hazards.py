# SPDX-License-Identifier: GPL-2.0
"""What breakpoints could do to a job: CRIU, gdb, a process that is stuck, and code that moves.

Each test begins with a plain modprobe. With probes, the library is then attached.
"""

import os
import select
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import fuse_server
import libraries
import pytest
from client import TOOL, background
from guest import NOBODY, PATIENCE_S, mounted, run, unload_module, wait_for
from libraries import CALLER, UNALIGNED, breakpoints, calls, copy, fallback, watched
from vendors import CUFILE, HIPFILE, Workload, amdgpu, attach

pytestmark = pytest.mark.stock
# The other kernels lack what CRIU looks for as it starts.
needs_criu = pytest.mark.kernels("newest")

FUSE_WRITE = 16
EVENTS = {"nothing": "true", "detach": f"{TOOL} --detach", "rmmod": "rmmod gpuio_acct"}


@pytest.fixture(scope="module", autouse=True)
def driver():
    with amdgpu():
        yield
        unload_module()


@pytest.fixture
def here():
    def modprobe():
        if not Path("/sys/module/gpuio_acct").exists():
            run("modprobe", "gpuio_acct")

    modprobe()
    with libraries.playground() as directory:
        (directory / "data").write_bytes(os.urandom(4096))
        yield directory
        modprobe()


class Caller:
    """doubles/attach/caller.c, which start() or somebody else runs."""

    def __init__(self, here, library):
        fifos = here / "commands", here / "answers"
        for fifo in fifos:
            fifo.unlink(missing_ok=True)
            os.mkfifo(fifo)
        self.here, self.command = here, [CALLER, library, here / "data", *fifos]
        self.commands, self.answers = (open(fifo, "r+b", buffering=0) for fifo in fifos)
        self.process = self.pid = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.pid:
            with suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)
        if self.process:
            self.process.wait(PATIENCE_S)
        self.commands.close()
        self.answers.close()

    def start(self):
        self.process = subprocess.Popen(self.command, cwd=self.here, start_new_session=True,
                                        stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL,
                                        stderr=subprocess.DEVNULL)
        self.pid = self.process.pid
        assert self.receive() == self.pid
        return self

    def send(self, *lines):
        self.commands.write("".join(f"{line}\n" for line in lines).encode())

    def receive(self):
        ends = [os.pidfd_open(self.pid)] if self.pid else []
        ready = select.select([self.answers, *ends], [], [], PATIENCE_S)[0]
        for end in ends:
            os.close(end)
        assert self.answers in ready, f"no answer; its status is {self.process.poll()}"
        return int(self.answers.readline())

    def __call__(self, line):
        self.send(line)
        return self.receive()


def prepare(here, name, probes):
    """The library, its function that reads, and what that returns to an undisturbed program."""
    library, result = CUFILE if name == "cuFile" else HIPFILE, UNALIGNED
    if name == "cuFile":
        with Caller(here, library).start() as program:
            result = program("call")
    if probes:
        attach(library)
    return library, f"{name}Read", result


def criu(action, here, *options):
    (here / "images").mkdir(exist_ok=True)
    done = run("criu", action, "-D", here / "images", *options, check=False)
    return done.returncode, done.stdout + done.stderr


@needs_criu
@pytest.mark.sample("cuFile-False-0-nothing", "hipFile-False-1-rmmod", "cuFile-True-0-detach",
                    "hipFile-True-0-nothing")
@pytest.mark.parametrize("name, probes, before, meanwhile", [
    ("cuFile", False, 0, "nothing"), ("hipFile", False, 1, "nothing"),
    ("hipFile", False, 1, "rmmod"), ("cuFile", True, 0, "detach"), ("cuFile", True, 0, "nothing"),
    ("hipFile", True, 0, "nothing"), ("hipFile", True, 0, "rmmod")])
def test_a_job_that_criu_has_restored_can_call(here, name, probes, before, meanwhile):
    library, _, result = prepare(here, name, probes)
    with Caller(here, library).start() as program:
        assert [program("call") for _ in range(before)] == [result] * before
        assert bool(breakpoints(program.pid, library)) == probes
        status, log = criu("dump", here, "-t", program.pid)
        assert status == 0, log
        program.process.wait(PATIENCE_S)
        run("sh", "-c", EVENTS[meanwhile])
        status, log = criu("restore", here, "--restore-detached")
        assert status == 0, log
        assert [program("call"), program("call")] == [result] * 2
        if (name, meanwhile) == ("hipFile", "nothing"):
            assert fallback(program.pid)[0] == 2 * UNALIGNED
            assert calls(program.pid)[0] == 2 or calls(program.pid)[1] != "complete"


@needs_criu
def test_criu_refuses_and_does_not_lose_a_job_that_has_made_a_probed_call(here):
    library, _, result = prepare(here, "hipFile", probes=True)
    with Caller(here, library).start() as program:
        assert program("call") == result
        status, log = criu("dump", here, "-t", program.pid)
        assert status and "Unsupported mapping" in log
        assert program("call") == result
        assert fallback(program.pid) == (2 * UNALIGNED, "complete")
        assert calls(program.pid) == (1, "debugged")


def gdb(here, commands, *target):
    """How often its breakpoint was hit, and all that it printed."""
    settings = "set breakpoint pending on", "set auto-load off", "set startup-with-shell off"
    done = run("gdb", "-nx", "-batch", "-readnever", *(f"-iex={line}" for line in settings),
               *(f"-ex={line}" for line in commands), *target, cwd=here, check=False)
    log = done.stdout + done.stderr
    assert "received signal" not in log and not done.returncode, log
    return sum("Breakpoint 2, " in line for line in log.splitlines()), log


@pytest.mark.sample("hipFile-hbreak-True-nothing")
@pytest.mark.parametrize("name, kind, probes, meanwhile", [
    *(("cuFile", kind, probes, "nothing") for kind in ("break", "hbreak")
      for probes in (False, True)),
    ("hipFile", "hbreak", True, "nothing"), ("hipFile", "break", True, "detach"),
    ("hipFile", "break", True, "rmmod")])
def test_a_job_that_gdb_starts_stops_at_breakpoints(here, name, kind, probes, meanwhile):
    library, function, result = prepare(here, name, probes)
    with Caller(here, library) as program:
        program.send("call", "call", "exit")
        hits, log = gdb(here, ["tbreak main", "run", f"{kind} {function}", "continue",
                               f"shell {EVENTS[meanwhile]}", "continue", "continue"],
                        "--args", *program.command)
        assert hits == 2 and "exited normally" in log, log
        assert [program.receive() for _ in range(3)][1:] == [result] * 2


@pytest.mark.sample("cuFile-hbreak-False-nothing-nothing", "cuFile-hbreak-True-nothing-nothing",
                    "hipFile-break-True-nothing-detach")
@pytest.mark.parametrize("name, kind, probes, before, meanwhile", [
    *(("cuFile", kind, probes, "nothing", "nothing") for kind in ("break", "hbreak")
      for probes in (False, True)),
    *(("hipFile", kind, True, *events) for kind in ("break", "hbreak")
      for event in ("detach", "rmmod") for events in ((event, "nothing"), ("nothing", event))),
    ("hipFile", "break", False, "nothing", "rmmod")])
def test_a_job_that_gdb_attaches_to_stops_at_breakpoints(here, name, kind, probes, before,
                                                         meanwhile):
    library, function, result = prepare(here, name, probes)
    with Caller(here, library).start() as program:
        assert program("call") == result
        assert bool(breakpoints(program.pid, library)) == probes
        run("sh", "-c", EVENTS[before])
        call = "shell echo call >commands", "continue"
        hits, log = gdb(here, ["tbreak main", f"{kind} {function}", *call,
                               f"shell {EVENTS[meanwhile]}", *call, "detach"], "-p", program.pid)
        assert hits == 2, log
        assert [program.receive(), program.receive(), program("call")] == [result] * 3
        if name == "hipFile" and "rmmod" not in (before, meanwhile):
            assert fallback(program.pid) == (4 * UNALIGNED, "complete")
        if probes and before == meanwhile:
            assert calls(program.pid)[1] == "debugged"


@contextmanager
def stuck(here, program):
    """Until the block ends, it hangs with its address space locked.

    Only from Linux 6.16 on does munmap() wait for a FUSE server.
    """
    fuse = tuple(map(int, os.uname().release.split(".")[:2])) >= (6, 16)
    place = "fuse_vma_close" if fuse else "page_mkwrite"
    with ExitStack() as storage, ExitStack() as trouble:
        if fuse:
            mount = trouble.enter_context(fuse_server.fuse(here / "fuse", bytes(4096), FUSE_WRITE))
        else:
            mount = storage.enter_context(mounted())
            (mount / "file").write_bytes(bytes(4096))
            run("fsfreeze", "--freeze", mount)
            trouble.callback(run, "fsfreeze", "--unfreeze", mount)
        program.send(f"unmap {mount}/file")
        wait_for(lambda: place in Path(f"/proc/{program.pid}/stack").read_text(), "it to hang")
        yield
        trouble.close()
        program.receive()


@pytest.fixture
def beside_forks():
    """Runs a command while another program forks all the time. That must never stall."""
    with Workload("sh", "-c", "echo; while read line; do (echo); done") as forker:
        def beside(process=None, seconds=0):
            end = time.monotonic() + (PATIENCE_S if process else seconds)
            while time.monotonic() < end and (not process or process.poll() is None):
                forker("fork")
                time.sleep(0.05)
            forker("fork")
            return process and (process.poll(), process.communicate(timeout=PATIENCE_S)[1])

        yield beside


def finished(beside_forks, *command, user=None):
    """Its status and standard error."""
    with background(*command, user=user) as process:
        return beside_forks(process)


@pytest.mark.smoke
def test_a_stuck_job_holds_up_nothing_by_default(here, beside_forks):
    library = copy(HIPFILE, here / "libhipfile.so", NOBODY)
    with Caller(here, library).start() as program:
        with stuck(here, program):
            assert finished(beside_forks, "touch", library, user=NOBODY) == (0, "")
            for command in [TOOL, "--detach"], ["rmmod", "gpuio_acct"], ["modprobe", "gpuio_acct"]:
                assert finished(beside_forks, *command) == (0, "")
        assert [program("gpu"), program("call")] == [0, UNALIGNED]
        assert fallback(program.pid)[0] == UNALIGNED or fallback(program.pid)[1] == "unexamined"


@pytest.mark.smoke
def test_attaching_waits_for_a_stuck_job_and_says_why(here, beside_forks):
    library = copy(HIPFILE, here / "libhipfile.so")
    with Caller(here, library).start() as program:
        with stuck(here, program):
            status, message = finished(beside_forks, TOOL, "--attach", library)
            assert status == 6 and message.count("\n") == 1, message
            assert f"{library}: " in message and "is stuck" in message and not watched()
        assert finished(beside_forks, TOOL, "--attach", library) == (0, "")
        assert program("call") == UNALIGNED and calls(program.pid)[0] == 1


@pytest.mark.slow
def test_the_follower_and_a_launch_go_on_beside_a_stuck_job(here, beside_forks):
    library = copy(HIPFILE, here / "libhipfile.so")
    with Caller(here, library).start() as program, ExitStack() as later:
        with stuck(here, program):
            status, message = finished(beside_forks, "env", f"LD_LIBRARY_PATH={here}", TOOL, "--",
                                       "true")
            assert status == 0, message
            follower = later.enter_context(background(TOOL, "--follow"))
            later.enter_context(libraries.mapper(library, user=NOBODY))
            assert any("is stuck" in line for line in follower.stderr)
            beside_forks()
        wait_for(lambda: str(library) in watched(), "the follower to try again")


@pytest.mark.parametrize("event", ["touch", "detach", "rmmod"])
def test_probes_leave_a_stuck_job_only_when_it_has_moved_on(here, beside_forks, event):
    library = copy(HIPFILE, here / "libhipfile.so", NOBODY)
    attach(library)
    with Caller(here, library).start() as program, ExitStack() as later:
        assert program("call") == UNALIGNED
        with stuck(here, program):
            if event == "touch":
                assert finished(beside_forks, "touch", library, user=NOBODY) == (0, "")
                wait_for(lambda: beside_forks() or not watched(), "the module to notice")
            elif event == "detach":
                status, message = finished(beside_forks, TOOL, "--detach")
                assert status == 6 and "is stuck" in message and not watched()
            else:
                rmmod = later.enter_context(background("rmmod", "gpuio_acct"))
            beside_forks(seconds=2)
        if event == "rmmod":
            assert beside_forks(rmmod) == (0, "")
        wait_for(lambda: not breakpoints(program.pid, library), "the probes to go")
        assert program("call") == UNALIGNED


@pytest.mark.smoke
@pytest.mark.parametrize("change, probes", [("huge", False), ("drop", False), ("drop", True)])
def test_bytes_are_counted_when_the_librarys_code_moves(here, change, probes):
    library, _, result = prepare(here, "hipFile", probes)
    with Caller(here, library).start() as program:
        assert [program(line) for line in ("gpu", "call", change)] == [0, result, 0]
        assert [program("call") for _ in range(5)] == [result] * 5
        assert fallback(program.pid) == (6 * UNALIGNED, "complete")
        assert calls(program.pid)[0] == 6 or calls(program.pid)[1] != "complete"
