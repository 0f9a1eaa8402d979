# SPDX-License-Identifier: GPL-2.0
"""File I/O with host memory by a process that has a GPU open. fio says how much it moved."""

import json
import os
from pathlib import Path

import pytest
from client import TOOL, background
from guest import GPU0, KIB, MIB, fio_command, fio_reports, getstats, mounted, run
from vendors import data_file, nvidia, setting

SIZE = 2 * MIB
WITH_GPU = ["sh", "-c", 'exec "$@" 9</dev/nvidia0', "sh"]


@pytest.fixture(scope="module")
def data(shared_module):
    with nvidia(), mounted() as directory:
        yield data_file(directory, SIZE)


def evict(path):
    with open(path) as file:
        os.fsync(file.fileno())
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def counted(path, tmp_path, prefix=WITH_GPU, **job):
    """fio's report, and ours on the file's storage."""
    command = fio_command({"filename": path, "bs": "128k", "size": SIZE, "invalidate": 0} | job)
    done = run(TOOL, "--json", "--storage", path, "-o", tmp_path / "out", "--", *prefix, *command)
    return fio_reports(done.stdout)[0], json.loads((tmp_path / "out").read_text())


@pytest.mark.stock
@pytest.mark.sample("psync-0", "libaio-1")
@pytest.mark.parametrize("engine, direct", [
    pytest.param("mmap", 0, marks=pytest.mark.smoke),
    pytest.param("psync", 0, marks=pytest.mark.smoke),
    ("psync", 1), ("libaio", 1), ("io_uring", 1), ("io_uring", 0)])
def test_reads_count_from_storage_and_then_from_the_cache(data, tmp_path, engine, direct):
    evict(data)
    for cached in [False] if direct else [False, True]:
        theirs, ours = counted(data, tmp_path, ioengine=engine, direct=direct)
        read, size = ours["bypass"]["read"], theirs["read"]["io_bytes"]
        assert (read["bytes"], read["cached_bytes"]) == ((0, size) if cached else (size, 0))
        assert ours["fastpath_percent"] is None and ours["bypass"]["write"]["bytes"] == 0


@pytest.mark.stock
@pytest.mark.sample("0")
@pytest.mark.parametrize("direct", [0, 1])
def test_writes_count_once(data, tmp_path, direct):
    evict(data)
    theirs, ours = counted(data, tmp_path, rw="write", direct=direct, end_fsync=1)
    assert ours["bypass"]["write"]["bytes"] == theirs["write"]["io_bytes"] == SIZE
    assert ours["bypass"]["read"]["bytes"] == 0


@pytest.mark.stock
@pytest.mark.p2pdma
def test_the_fastpath_and_programs_without_a_gpu_are_not_bypass(data, tmp_path):
    for prefix, job in (WITH_GPU, {"memory": GPU0}), ([], {}), ([], {"direct": 0}):
        theirs, ours = counted(data, tmp_path, prefix, **job)
        assert theirs["read"]["io_bytes"] == SIZE and ours["bypass"]["storage"] == []


# Unlike fio, it starts quickly under the sanitizers. It prints the kernel's Rss of its mapping.
MAPPER = """
import mmap, sys
file = open(sys.argv[1])
pages = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
count = len(pages) // mmap.PAGESIZE
if sys.argv[2] == "copy":
    pages[:]
else:
    pages.madvise(mmap.MADV_RANDOM)
    for step in range(count // 8):
        pages[step * 37 % count * mmap.PAGESIZE]
print(open("/proc/self/smaps").read().partition(sys.argv[1])[2].partition("Rss:")[2].split()[0])
"""


@pytest.mark.stock
@pytest.mark.sample("scattered")
@pytest.mark.smoke
@pytest.mark.parametrize("order", ["copy", "scattered"])
def test_faults_count_from_storage_and_then_from_the_cache(data, tmp_path, order):
    evict(data)
    for cached in False, True:
        done = run(TOOL, "--json", "--storage", data, "-o", tmp_path / "out", "--", *WITH_GPU,
                   "python3", "-ISc", MAPPER, data, order)
        mapped = int(done.stdout) * KIB
        assert mapped == SIZE if order == "copy" else mapped >= SIZE // 8
        read = json.loads((tmp_path / "out").read_text())["bypass"]["read"]
        assert (read["bytes"], read["cached_bytes"]) == ((0, mapped) if cached else (mapped, 0))
        data.read_bytes()


def test_program_text_is_not_bypass(data, tmp_path):
    names = [data.parent / name for name in ("libtorch.so.2", "module.pyc", "weights.bin")]
    for name in names:
        name.write_bytes(bytes(MIB))
        evict(name)
    run(TOOL, "--json", "--storage", data, "-o", tmp_path / "out", "--", *WITH_GPU, "cksum", *names)
    read = json.loads((tmp_path / "out").read_text())["bypass"]["read"]
    assert (read["bytes"], read["cached_bytes"]) == (MIB, 0)


def test_it_is_always_on_and_says_what_was_off(data):
    evict(data)
    with background(*WITH_GPU, "dd", f"if={data}", "of=/dev/stdout", "bs=2M", "iflag=direct",
                    "status=none") as reader:
        reader.stdout.buffer.read(1)
        bypass = getstats("-p", reader.pid, "--storage", data)["bypass"]
        with setting("gpuio_acct", bypass="N"):
            off = getstats("-p", reader.pid, "--storage", data)["bypass"]
            assert "filemap_read" not in Path("/sys/kernel/debug/kprobes/list").read_text()
    assert bypass["read"]["bytes"] == SIZE and bypass["coverage"]["state"] == "complete"
    assert off["coverage"] == {"state": "partial"} and off["read"]["cached_bytes"] is None
