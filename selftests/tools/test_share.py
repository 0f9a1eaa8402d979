# SPDX-License-Identifier: GPL-2.0
"""The first line and the gate are on all of a job's bytes, with NVIDIA's libcufile and no probes.

A job is launched by a user who cannot place any, inside a block of gpuio.measure().
"""

import json
import os
import shutil
import subprocess
import sys

import gpuio
import nfs
import pytest
from client import TOOL, background, moved, refusal, text, tool, words
from exporter import Page
from guest import KIB, MIB, NOBODY, getstats, mounted, run
from libraries import watched
from scopes import inside, tidy_cgroups
from setups import scratch, volume
from vendors import CUFILE, WHOLE_GPU, Library, data_file, nvidia, nvidia_fs, setting

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

BIG = 30 * MIB
USER = 1000
FORCED = {"CUFILE_FORCE_COMPAT_MODE": "true"}
LOADER = """
import mmap, multiprocessing, subprocess, sys

def load(path):
    with open(path, "rb") as file:
        return len(file.read())

if __name__ == "__main__":
    how, big, small = sys.argv[1:]
    if how == "mapping":
        with open(big, "rb") as file:
            mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ).read()
    else:
        worker = multiprocessing.get_context(how).Process(target=load, args=[big])
        worker.start()
        worker.join()
    subprocess.run(["cufile-read", small, "1048576"], check=True)
"""


@pytest.fixture(scope="module")
def files(shared_module):
    with nvidia(), nvidia_fs(), volume(size=MIB) as small:
        big = data_file(small.parent, BIG)
        for path in small, big:
            path.chmod(0o666)
        yield small, big
        assert not watched()


@pytest.fixture(scope="module")
def served(files):
    """The server's disk. It outlives the server, which closes its files in the background."""
    with mounted(device="/dev/drive/md0") as directory:
        yield directory


@pytest.fixture(scope="module")
def remote(served):
    with nfs.mounted(served) as directory:
        yield directory


def forget(path):
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def by_cufile(program, path):
    size = path.stat().st_size
    assert program("read", program.open(path), program.alloc(0, size), size) == [size]


def by_pread(program, path, size=BIG):
    assert program("pread", program.alloc(0, size), size, path) == [size]


class Outcome:
    """The launch's status, report and complaint, and the block's report."""

    def __init__(self, status, output, block):
        lines = output.splitlines()
        self.status, self.block, self.complaint = status, block, lines[-1]
        self.report = gpuio.Report(json.loads(next(line for line in lines if line[:1] == "{")))

    def of(self, path):
        """The fastpath, fallback and bypass bytes of a file, on which both must agree."""
        ours, theirs = ([(file.fastpath.bytes, file.fallback.bytes, file.bypass.bytes)
                         for file in each.files if file.path == str(path)]
                        for each in (self.report, self.block))
        assert ours == theirs and len(ours) == 1
        return ours[0]

    def fails_at(self, fast, total, path):
        """A program's own small reads may add a little."""
        for each in self.report, self.block:
            assert 100 * fast / (total + 128 * KIB) <= each.share_percent <= 100 * fast / total
            assert each.share_is_exact
        assert self.report.document["share_percent"] == pytest.approx(self.report.share_percent)
        assert self.status == 1 and f"the slow way: {path} (" in self.complaint
        with pytest.raises(AssertionError, match=f"(?s)99% is required.* of {path} "):
            self.block.assert_fastpath()


GATE = [TOOL, "--json", "--files", "--require-fastpath"]


def launch(script, *options):
    with gpuio.measure() as block:
        done = run(*GATE, *options, "--", "sh", "-c", script, check=False, user=NOBODY, input="",
                   cwd="/tmp")
    return Outcome(done.returncode, done.stderr, block)


def drive(work, library=CUFILE, **options):
    with gpuio.measure() as block, Library(library, prefix=[*GATE, "--"], user=NOBODY, cwd="/tmp",
                                           stderr=subprocess.PIPE, **options) as program:
        work(program)
        program.commands.close()
        output = program.process.stderr.read()
        status = program.finish()
    return Outcome(status, output, block)


def test_a_warm_pread_counts_in_every_scope(files):
    small, big = files
    big.read_bytes()

    def scrape():
        return Page(run("gpuio-exporter", "--once", "--processes").stdout)

    with tidy_cgroups():
        job = inside("system.slice/slurmstepd.scope/job_7/step_0")
        with Library(CUFILE, prefix=job) as program:
            before = scrape()
            with gpuio.measure(pid=program.pid) as block:
                by_cufile(program, small)
                by_pread(program, big)
            gates = [tool(*scope, "--require-fastpath=4")
                     for scope in (["-p", program.pid], ["--job", 7])]
            report, page = getstats("-p", program.pid), scrape()
            listed = words(text("--all"))
    line = "3.2% of 31.0 MiB; 30.0 MiB did not use cuFile"
    for done in gates:
        assert (done.returncode, done.stdout.splitlines()[0]) == (1, f"Fastpath share: {line}")
        assert "measured" not in done.stdout and "--attach" not in done.stdout
    assert block.headline == line and not block.verdict(4) and block.verdict(3)
    assert (block.bypass.read_bytes, block.bypass.cached_bytes) == (0, BIG)
    assert (report["fastpath_percent"], report["call"], report["batch"]) == (100, None, None)
    assert [file["path"] for file in report["worst_files"]][0] == str(big)
    main = report["bypass"]["storage"][0]
    assert (main["mount"], main["read"]["cached_bytes"]) == (str(big.parent), BIG)
    assert " 3.2% " in listed.split(f"{program.pid} library-workloa 31.0 MiB")[1][:30]
    for name, labels in (("bypass_cached", {"device": "nvme99n1"}), ("path", {"path": "bypass"})):
        name = f"gpuio_{name}_bytes_total"
        assert page.sum(name, **labels) - (before.sum(name, **labels) or 0) == BIG
    assert page.sum("gpuio_process_bypass_cached_bytes_total", pid=str(program.pid)) == \
        report["bypass"]["read"]["cached_bytes"]


def test_what_was_read_before_the_gpu_was_opened_is_held_against_the_share(files):
    """It comes before the tests that measure pytest, whose watch lingers for up to a second."""
    small, big = files
    early = ["sh", "-c", 'cat "$0" >/dev/null; exec "$@"', big]
    with Library(CUFILE, prefix=early) as program:
        by_cufile(program, big)
        report = getstats("-p", program.pid)
        gates = [tool("-p", program.pid, f"--require-fastpath{share}")
                 for share in ("", "=60", "=40")]
        with gpuio.measure(pid=program.pid) as block:
            by_cufile(program, small)
    gap = report["coverage"]["bypass"]
    assert gap["cause"] == "late-start" and BIG <= gap["missed_bytes_max"] < BIG + MIB
    assert [done.returncode for done in gates] == [1, 1, 0]
    assert [bool(gpuio.Report(report).verdict(share)) for share in (None, 60, 40)] == \
        [False, False, True]
    assert words(gates[0].stdout).startswith(f"Fastpath share: {report['headline']} Waited")
    assert "up to 30." in gates[0].stdout.splitlines()[0] and "up to 30." in gates[0].stderr
    block.assert_fastpath(100)


@pytest.mark.sample("spawn", "mapping")
@pytest.mark.parametrize("how", ["spawn", "forkserver", "mapping"])
def test_workers_and_loads_before_cuda_count(files, how):
    small, big = files
    with scratch() as directory:
        (directory / "train.py").write_text(LOADER)
        outcome = launch(f"{sys.executable} {directory}/train.py {how} {big} {small}",
                         "--storage", small.parent)
    assert outcome.of(big) == (0, 0, BIG) and outcome.of(small) == (MIB, 0, 0)
    outcome.fails_at(MIB, MIB + BIG, big)


def test_half_by_cufile_and_half_by_read(files):
    small, big = files
    outcome = launch("".join(f"cufile-read {path} {MIB}; " for path in (big, small, small))
                     + f"dd if={big} of=/dev/null bs=1M")
    assert outcome.of(big) == (BIG, 0, BIG)
    outcome.fails_at(32 * MIB, 62 * MIB, big)
    assert outcome.report.headline == "51.6% of 62.0 MiB; 30.0 MiB did not use cuFile"


def test_a_checkpoint_counts_each_time_that_it_is_overwritten(files):
    path = files[0].with_name("checkpoint")
    for _ in range(2):
        outcome = launch(f"dd if=/dev/zero of={path} bs=1M count=8 conv=notrunc;" * 5)
        assert outcome.of(path) == (0, 0, 40 * MIB)
        assert outcome.report.bypass.write_bytes == outcome.block.bypass.write_bytes == 40 * MIB
        assert outcome.report.headline == "0% of 40.0 MiB; none of it used cuFile"
    path.unlink()


def test_direct_io_on_nfs(remote):
    path = remote / "direct"
    outcome = launch(f"dd if=/dev/zero of={path} oflag=direct bs=256k count=6; "
                     f"dd if={path} of=/dev/null iflag=direct bs=256k count=4")
    assert outcome.of(path) == (0, 0, 10 * 256 * KIB)
    [storage] = [each for each in outcome.report.document["bypass"]["storage"]
                 if each["filesystem"] == "nfs"]
    assert (storage["read"], storage["write"]) == (
        {"ops": 4, "errors": 0, "bytes": MIB, "cached_bytes": 0},
        {"ops": 6, "errors": 0, "bytes": 6 * 256 * KIB})


def test_a_cold_read_is_what_it_returned_and_a_failed_one_is_an_error(files):
    big = files[1]
    forget(big)
    outcome = launch(f"dd if={big} of=/dev/null bs=2M count=1; "
                     f"! dd if={big} of=/dev/null iflag=direct bs=1000 count=1", "-l", 2)
    assert outcome.of(big) == (0, 0, 2 * MIB)
    for each in outcome.report, outcome.block:
        assert each.bypass.errors == each.files[0].errors == 1 and each.files[0].bypass.read_bytes
        assert each.latency_ns(100, "bypass") and each.bypass.transfers.read.size_hist[10] == 1
    [failure] = outcome.report.document["failures"]
    assert (failure["path"], failure["errno"]) == ("bypass", "EINVAL")
    shown = words(text("--from", "-", input=json.dumps(outcome.report.document), check=False))
    assert "1 bypass read on nvme99n1 (ext4)" in shown and "Latency of bypass reads" in shown


@pytest.mark.parametrize("place", ["venv", "nfs"])
def test_a_users_own_libcufile_needs_no_root_and_no_attach(files, remote, place):
    with scratch() as local:
        home = (remote if place == "nfs" else local) / "home"
        library = home / "venv/lib/python3/site-packages/nvidia/cufile/lib/libcufile.so.0"
        library.parent.mkdir(parents=True)
        shutil.copy(CUFILE, library)
        os.chown(home, NOBODY, NOBODY)
        home.chmod(0o700)
        outcome = drive(lambda program: by_cufile(program, files[0]), library,
                        env=FORCED | {"CUDA_VISIBLE_DEVICES": "0"})
    assert outcome.of(files[0]) == (0, MIB, 0)
    outcome.fails_at(0, MIB, files[0])
    assert "CUFILE_FORCE_COMPAT_MODE" in outcome.report.reasons["forced"].cause
    assert "CUFILE_FORCE_COMPAT_MODE" in outcome.block.reasons["forced"].remedy
    assert not outcome.report.needs_probes and outcome.block.gpus["gpu0"].fallback.bytes == MIB


def test_stream_ordered_calls_after_many_small_ones(files):
    def work(program):
        handle, buffer = program.open(files[1]), program.alloc(0, MIB)
        program("repeat", 1100, "read", handle, buffer, 4 * KIB)
        for _ in range(3):
            assert program("read-async", handle, buffer, MIB) == [0, MIB]

    assert drive(work, env=FORCED | WHOLE_GPU).of(files[1]) == (0, 1100 * 4 * KIB + 3 * MIB, 0)


def test_the_default_gate_allows_a_little_bypass_and_no_fallback(files):
    small, big = files
    fast, past = f"cufile-read {big} {MIB}", f"dd if={small} of=/dev/null count=1 bs="
    little = launch(f"{fast}; {past}200k")
    assert (little.status, little.report.headline) == (0, "99.4% of 30.2 MiB")
    little.block.assert_fastpath()
    assert not little.report.verdict(100) and not little.block.verdict(100)
    launch(f"{fast}; {past}400k").fails_at(BIG, BIG + 400 * KIB, small)

    tiny = data_file(small.parent, 4 * KIB)
    slow = launch(f"{fast}; CUFILE_FORCE_COMPAT_MODE=true cufile-read {tiny} {MIB}")
    slow.fails_at(BIG, BIG + 4 * KIB, tiny)
    assert slow.report.verdict(99) and slow.block.verdict(99)


def test_a_loader_that_maps_its_file_is_listed_and_has_an_exit_record(files):
    with background(TOOL, "--listen", "--count", 1) as listener:
        assert "listening" in listener.stderr.readline()
        with Library(CUFILE) as program:
            program("load", program.alloc(0, BIG), BIG, files[1])
            listed = words(text("--all"))
        record = words(listener.stdout.read())
    assert listed.split(f"{program.pid} library-workloa 30.0 MiB 0 B")[1].split()[1:5] == \
        ["0", "0%", "-", "bypass"]
    assert f"Process {program.pid} " in record and "30.0 MiB; none of it used cuFile" in record
    assert f"Worst file: {files[1]}" in record


def test_the_command_for_a_launch_shows_the_refusal(files):
    """The library is found only through a variable that sudo drops."""
    orders = f"open {files[0]} append\n"
    with scratch() as directory:
        shutil.copy(CUFILE, directory / "libcufile.so.0")
        options = {"input": orders, "cwd": directory,
                   "env": os.environ | {"LD_LIBRARY_PATH": str(directory)}}
        plain = run(TOOL, "--json", "--", "sh", "-c", "id -u; library-workload 'libcufile.so.0'",
                    user=NOBODY, **options)
        need = json.loads(plain.stderr)["needs_probes"]
        sudo = 'sudo() { shift; env -u LD_LIBRARY_PATH PATH=/usr/bin "$@"; }; '
        probed = run("sh", "-c", sudo + need["command"], **options)
    assert (need["for"], need["command"][:5], probed.stdout) == ("calls", "sudo ", plain.stdout)
    assert "the library refused a file" in probed.stderr and "O_APPEND" in probed.stderr
    assert str(files[0]) in probed.stderr and "To count the calls" not in probed.stderr


@pytest.mark.slow
def test_the_command_for_a_process_works_in_a_home_that_root_cannot_enter(files, served, remote):
    """The server of remote gets a second export, which squashes root."""
    local = served / "private"
    local.mkdir(0o700)
    with scratch() as home:
        shutil.copy(CUFILE, local / "libcufile.so.0")
        os.chown(local, USER, USER)
        share = f"127.0.0.1:{local}"
        run("exportfs", "-o", "rw,insecure,root_squash,no_subtree_check,fsid=2", share)
        run("mount", "-t", "nfs", "-o", "vers=3,nolock", share, home)
        try:
            with pytest.raises(PermissionError):
                os.listdir(home)
            with Library(home / "libcufile.so.0", user=USER, cwd="/tmp") as program:
                need = getstats("-p", program.pid, user=USER)["needs_probes"]
                attached = run("sh", "-c", need["command"].removeprefix("sudo "), check=False)
                by_cufile(program, files[0])
                report = getstats("-p", program.pid, user=USER)
        finally:
            run(TOOL, "--detach")
            run("umount", home)
            run("exportfs", "-u", share)
    assert report["call"] and report["call"]["read"]["bytes"] == MIB, attached


def test_a_fallback_of_no_known_gpu_leaves_no_gpu_complete(files):
    small = files[0]
    with Library(CUFILE, env=FORCED) as program:
        program.alloc(1, MIB)
        by_cufile(program, small)
        whole, shown = getstats("-p", program.pid, "-l", 3), text("-p", program.pid)
        narrowed = [getstats(*scope, "-d", gpus) for gpus in ("0", "0,1")
                    for scope in (["-p", program.pid], ["-C", "/"], [])]
        with_unknown = getstats("-p", program.pid, "-d", "0,unknown")
    assert moved(whole["gpus"][-1]) == moved(with_unknown) == (0, MIB)
    assert whole["needs_probes"]["for"] == "gpu" and f"\n    {TOOL} --attach" in shown
    assert whole["unwatched_library"] == str(CUFILE.resolve())
    for each in whole, with_unknown:
        assert each["coverage"]["fallback"]["state"] == "complete"
    for each in whole["gpus"][0], *narrowed:
        gap = each["coverage"]["fallback"]
        assert (gap["state"], gap["cause"]) == ("partial", "unknown-gpu")
        assert gap["missed_bytes_max"] >= MIB


def test_without_the_count_of_bypass_the_share_is_not_claimed(files):
    with setting("gpuio_acct", bypass="N"):
        outcome = launch(f"cufile-read {files[0]} {MIB}")
    report = outcome.report
    assert (report.share_percent, report.fastpath_percent, report.bypass) == (None, 100, None)
    assert report.headline.startswith("100% of 1.00 MiB that was measured; ")
    assert report.verdict(2).result == outcome.block.verdict(2).result == "unknown"
    assert outcome.status == 1 and "No such file" in refusal("--storage", "/no/such")[1]
