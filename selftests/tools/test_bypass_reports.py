# SPDX-License-Identifier: GPL-2.0
"""The first line and the gate are true of a job that reads past the library, NVIDIA's own."""

import os
import subprocess
from pathlib import Path

import pytest
from client import TOOL, background, moved, refusal, text, tool, words
from exporter import Page
from guest import MIB, getstats, run, wait_for
from setups import volume
from vendors import CUFILE, Library, attach, data_file, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

BIG = 30 * MIB


@pytest.fixture(scope="module")
def files(shared_module):
    with nvidia(), nvidia_fs(), volume(size=MIB) as small:
        attach(CUFILE)
        yield small, data_file(small.parent, BIG)


@pytest.fixture
def cold(files):
    with open(files[1]) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)
    return files


def scrape():
    return Page(run("gpuio-exporter", "--once", "--processes").stdout)


def by_cufile(program, path):
    size = path.stat().st_size
    assert program("read", program.open(path), program.alloc(0, size), size) == [size]


def by_pread(program, path):
    assert program("pread", program.alloc(0, BIG), BIG, path) == [BIG]


def gate(work, *options):
    """The status and the output of a launch."""
    with Library(CUFILE, prefix=[TOOL, "--require-fastpath", *options, "--"],
                 stderr=subprocess.PIPE) as program:
        work(program)
        return program.finish(), program.process.stderr.read()


def test_the_first_line_has_what_went_past_the_library_in_every_scope(cold):
    small, big = cold
    with Library(CUFILE) as program:
        before = scrape().sum("gpuio_bypass_bytes_total", device="nvme99n1") or 0
        by_cufile(program, small)
        by_pread(program, big)
        report, page = getstats("-p", program.pid), scrape()
        first = text("-p", program.pid).splitlines()[0]
        listed = words(text("--all"))
        wider = [getstats(*scope, "--storage", big) for scope in ([], ["-C", "/"], ["-d", 0])]
    assert first == "Fastpath share: 100% of 1.00 MiB, but 30.0 MiB did not use cuFile"
    assert moved(report) == (MIB, 0) and report["fastpath_percent"] == 100
    main = report["bypass"]["storage"][0]
    assert (main["mount"], main["read"]["bytes"]) == (str(big.parent), BIG)
    assert "30.0 MiB 0 B did not use cuFile" in listed
    assert [each["bypass"]["read"]["bytes"] for each in wider[:2]] == [before + BIG] * 2
    assert page.sum("gpuio_bypass_bytes_total", device="nvme99n1") == before + BIG
    assert page.sum("gpuio_process_bypass_bytes_total", pid=str(program.pid), direction="read") \
        == report["bypass"]["read"]["bytes"]


def test_a_loader_that_maps_its_file_is_listed_and_has_an_exit_record(cold):
    with background(TOOL, "--listen", "--count", 1) as listener:
        assert "listening" in listener.stderr.readline()
        with Library(CUFILE) as program:
            program("load", program.alloc(0, BIG), BIG, cold[1])
            first, listed = text("-p", program.pid).splitlines()[0], words(text("--all"))
        record = words(listener.stdout.read())
    assert first == "Fastpath share: none; 30.0 MiB did not use cuFile"
    assert f"{program.pid} library-workloa 30.0 MiB 0 B did not use cuFile" in listed
    assert f"Process {program.pid} " in record and "30.0 MiB did not use cuFile" in record


@pytest.mark.slow
def test_with_storage_the_gate_fails_from_the_drive_and_from_the_cache(cold):
    small, big = cold

    def work(program):
        by_cufile(program, small)
        by_pread(program, big)

    for line in "30.0 MiB 0 B 0 B nvme99n1", "0 B 30.0 MiB 0 B nvme99n1":
        status, output = gate(work, "--storage", small.parent)
        assert status == 1 and line in words(output)
        assert "3.2% of 31.0 MiB took the fastpath" in output
    status, output = gate(lambda program: by_cufile(program, big), "--storage", small)
    assert status == 0 and output.startswith("Fastpath share: 100% of 30.0 MiB\n")


def test_the_gate_names_a_file_that_was_refused_and_read_by_pread(cold):
    small, big = cold

    def work(program):
        by_cufile(program, small)
        assert program("open", big, "append")[0]
        by_pread(program, big)

    status, output = gate(work)
    assert status == 1 and output.endswith(f"the library refused {big}\n")
    assert "O_APPEND" in output


def test_the_librarys_own_fallback_is_not_bypass(cold):
    with Library(CUFILE, env={"CUFILE_FORCE_COMPAT_MODE": "true"}) as program:
        handle = program.open(cold[1], "buffered")
        assert program("read", handle, program.alloc(0, BIG), BIG) == [BIG]
        report = getstats("-p", program.pid, "--storage", cold[1])
    assert moved(report) == (0, BIG) and report["bypass"]["storage"] == []


@pytest.mark.slow
def test_a_verdict_is_not_given_for_a_time_when_the_cache_was_not_watched(files):
    wait_for(lambda: "filemap_read" not in Path("/sys/kernel/debug/kprobes/list").read_text())
    with Library(CUFILE) as program:
        by_cufile(program, files[0])
        done = tool("-p", program.pid, "--storage", files[0], "--require-fastpath")
        elsewhere = getstats("-p", program.pid, "--storage", "/tmp")
        assert run(TOOL, "-p", program.pid, "--require-fastpath").returncode == 0
    assert done.returncode == 1 and "page cache were not counted" in words(done.stdout)
    assert moved(elsewhere) == (0, 0)
    assert "No such file" in refusal("--storage", "/no/such")[1]
