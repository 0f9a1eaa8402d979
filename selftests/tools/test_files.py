# SPDX-License-Identifier: GPL-2.0
"""Counts by file, refusals, and who may see them. The library is the double of hipFile."""

import json
import os
import random
import shutil
from collections import Counter
from pathlib import Path

import pytest
from client import NEAR, TOOL, amd_server, background, gpu_read, moved, read, text, words
from guest import KIB, MIB, NOBODY, PATIENCE_S, getstats, mounted, run
from meter import losses, status
from vendors import HIPFILE, Library, data_file, setting

KEPT = 1024
INVALID_VALUE, ALREADY_REGISTERED = 5022, 5023


@pytest.fixture(scope="module", autouse=True)
def server():
    with amd_server():
        yield


@pytest.fixture(scope="module")
def shards():
    with mounted(device="/dev/drive/md0") as directory:
        first = data_file(directory, MIB)
        paths = [Path(shutil.copy(first, directory / f"shard{n}")) for n in range(6)]
        for path in paths:
            path.chmod(0o666)
        os.sync()
        yield paths


def by_path(report):
    """The files that a library or the fastpath was used for."""
    return {file["path"]: moved(file) for file in report["files"] if any(moved(file))}


@pytest.mark.stock
@pytest.mark.smoke
@pytest.mark.p2pdma
def test_each_file_has_what_was_read_from_it_and_the_worst_comes_first(shards):
    chance, fast, slow, calls = random.Random(12), Counter(), Counter(), Counter()
    with Library(HIPFILE) as program:
        buffer = program.alloc(0, MIB)
        for _ in range(30):
            path, size = str(chance.choice(shards)), chance.choice([4 * KIB, 64 * KIB, 1000, 7777])
            handle = program.open(path)
            assert program("read", handle, buffer, size) == [size]
            (slow if size % KIB else fast)[path] += size
            calls[path] += 1
            program("close", handle)
        report = getstats("-p", program.pid, "--files")
        brief, whole = text("-p", program.pid), text("-p", program.pid, "--files", "-l", 3)
    worst = sorted(calls, key=lambda path: (-slow[path], -fast[path], path))
    assert list(by_path(report).items()) == [(path, (fast[path], slow[path])) for path in worst]
    for file in report["files"]:
        assert sum(file[path]["read"]["ops"] for path in ("fastpath", "fallback")) == \
            calls[file["path"]]
        assert file["fastpath"]["write"].keys() == report["fastpath"]["write"].keys()
        assert (file["mount"], file["filesystem"]) == (str(shards[0].parent), "ext4")
        assert [(each["reason"], each["bytes"]) for each in file["reasons"]] == \
            [("unaligned-size", slow[file["path"]])] * bool(slow[file["path"]])
    assert [file["path"] for file in report["worst_files"]] == worst[:3]
    for printed, paths in (brief, worst[:3]), (whole.split("Time by file")[0], worst):
        assert [word for word in printed.split() if word in calls] == paths
    assert "--files lists them" in brief and f"(ext4) at {shards[0].parent}" in words(brief)


@pytest.mark.stock
def test_a_command_keeps_the_files_of_processes_that_have_ended(shards, tmp_path):
    launch = [TOOL, "--json", "--files", "-l", 3, "-o", tmp_path / "report", "--",
              "sh", "-c", f'{gpu_read(8 * KIB)}; exec "$@"', "sh"]
    with Library(HIPFILE, prefix=launch) as program:
        read(program, 4 * KIB, path=shards[0])
        target = program.open(shards[1]), program.alloc("host", MIB)
        assert program("fork", "read", *target, 3000)[0] == 3000
        program.send("exec")
        program.receive()
        read(program, 1000, path=shards[0])
        assert program.finish() == 0
    report = json.loads((tmp_path / "report").read_text())
    assert by_path(report) == {str(shards[0]): (4 * KIB, 1000), str(shards[1]): (0, 3000),
                               os.path.realpath(NEAR): (8 * KIB, 0)}
    assert str(shards[0].parent) in {route["mount"] for route in report["gpus"][0]["routes"]}


@pytest.mark.stock
def test_errors_are_counted_by_file(shards):
    with Library(HIPFILE) as program, setting("amdgpu", fail_errno=5):
        assert program("read", program.open(shards[2]), program.alloc(0, MIB), MIB) == [-1, 5]
        [file] = getstats("-p", program.pid, "--files")["files"]
    assert (file["path"], file["errors"]) == (str(shards[2]), 1)
    assert file["fastpath"]["read"]["errors"] == 1


@pytest.mark.stock
@pytest.mark.sample("1500")
@pytest.mark.parametrize("count", [1500, 100_000])
def test_many_files_take_bounded_memory_and_the_worst_stay(count, shards, tmp_path):
    lost = losses()
    with Library(HIPFILE) as program:
        buffer, handle = program.alloc(0, MIB), program.open(shards[0])
        assert program("read", handle, buffer, MIB - 1) == [MIB - 1]
        program("close", handle)
        before = status()["memory-used"]
        for _ in range(count // 500):
            assert program("sweep", f"{tmp_path}/{random.random()}-", 500, buffer, 10) == [5000]
        assert status()["memory-used"] - before < 2 * MIB
        read(program, MIB - 2, path=shards[1])
        report = getstats("-p", program.pid, "--files")
    *named, rest = report["files"]
    assert [file["path"] for file in named[:2]] == [str(path) for path in shards[:2]]
    assert len(named) == KEPT and rest["rest"] and moved(rest) == (0, 10 * (count + 2 - KEPT))
    assert sum(moved(file)[1] for file in report["files"]) == moved(report)[1]
    assert losses() == lost


@pytest.mark.stock
def test_a_name_stays_text_and_whole(shards):
    path = shards[0].with_name('a "b"\033[2J\n' + "x" * 150)
    os.link(shards[0], path)
    (link := shards[0].with_name("link")).symlink_to(path)
    shown = str(path).replace("\033", r"\x1b").replace("\n", r"\x0a")
    with Library(HIPFILE) as program:
        read(program, 1000, path=link)
        assert list(by_path(getstats("-p", program.pid, "--files"))) == [shown]
        assert shown in run(TOOL, "-p", program.pid).stdout


@pytest.mark.stock
def test_a_reader_who_cannot_inspect_a_process_gets_no_names(shards):
    secret = {"HIPFILE_FORCE_COMPAT_MODE": "true", "HIPFILE_SECRET": "sesame"}
    with Library(HIPFILE, user=1000, env=secret) as program, \
            setting("gpuio_acct", reader_gid=NOBODY):
        read(program, MIB, path=shards[0])
        owner, reader = (getstats("-p", program.pid, "--files", user=user)
                         for user in (1000, NOBODY))
    assert by_path(owner) == {str(shards[0]): (0, MIB)} and by_path(reader) == {None: (0, MIB)}
    assert "shard" not in json.dumps(reader) and "sesame" not in json.dumps([owner, reader])


@pytest.mark.stock
def test_refusals_have_their_size_and_code_in_words():
    with Library(HIPFILE) as program:
        buffer = program.alloc(0, MIB)
        assert program("register", buffer, MIB) == [0]
        assert program("register", buffer, 64 * KIB) == [ALREADY_REGISTERED]
        assert program("open", "/absent")[0] == INVALID_VALUE
        report, printed = getstats("-p", program.pid), words(text("-p", program.pid))
        assert f"{program.pid} library-workloa 0 B 0 B 0 0 - - file refused" in words(text("--all"))
    found = {each["event"]: each for each in report["refusals"]}
    assert (found["buf-register"]["size"], found["buf-register"]["code"]) == (64 * KIB, 5023)
    assert found["handle-register"]["code"] == INVALID_VALUE
    assert "AlreadyRegistered" in found["buf-register"]["meaning"]
    assert printed.startswith("Fastpath share: no GPU I/O; the library refused a file")
    assert "registering a buffer failed with 5023" in printed and "a buffer of 64.0 KiB" in printed


def test_an_exit_record_has_the_worst_files(shards):
    with background(TOOL, "--listen", "--json") as listener:
        assert "listening" in listener.stderr.readline()
        with Library(HIPFILE) as program:
            read(program, 4 * KIB, path=NEAR)
            for number, path in enumerate(shards):
                read(program, 1000 + number, path=path)
        record = next(each for each in map(json.loads, listener.stdout)
                      if each.get("pid") == program.pid)
        listener.terminate()
        assert listener.wait(PATIENCE_S) == 0
    assert [file["path"] for file in record["worst_files"]] == [str(p) for p in shards[:2:-1]]
