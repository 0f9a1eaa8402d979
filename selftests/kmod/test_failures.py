# SPDX-License-Identifier: GPL-2.0
"""Each failure of NVIDIA's own libcufile is kept once, with its file and its errno or code."""

import os
from collections import Counter
from errno import EINVAL, ENOSPC

import pytest
from guest import KIB, MIB
from meter import Meter
from netlink import Family
from setups import configuration, volume
from vendors import CUFILE_NEW, WHOLE_GPU, Library, attach, nvidia, nvidia_fs, setting

pytestmark = [pytest.mark.stock, pytest.mark.conda]

REST = None


@pytest.fixture(scope="module")
def file(shared_module):
    with nvidia(), nvidia_fs(), volume() as file:
        yield file


def records(program):
    with Family() as family:
        return family.dump("file-get", pid=program.pid, want=["details"])


def failures(program):
    """By file, path or event, and errno or code."""
    found = Counter()
    for record in records(program):
        for row in record["route"] + record["event"]:
            found[record["file"].get("path"), row.get("path") or row["event"],
                  row.get("errno")] += row.get("errors", 0)
    return +found


class TestWithoutProbes:
    @pytest.mark.kernels("newest", "6.12", "6.1")
    def test_memory_that_cannot_be_pinned_is_no_failed_fallback(self, file):
        """nvidia-fs leaks its shadow buffer then, which would fail a kernel with kmemleak."""
        with (configuration() as env, Library(CUFILE_NEW, env=env | WHOLE_GPU) as program,
              setting("nvidia", no_pinning=1)):
            handle, buffer = program.open(file), program.alloc(0, MIB)
            meter = Meter(program.pid)
            program("register", buffer, MIB)
            [result, *_] = program("read", handle, buffer, MIB)
            gain = meter.take()
            assert failures(program) == {(REST, "nvfs-map", EINVAL): gain.events["nvfs-map"][1]}
            assert gain.bytes_on("fallback") == max(result, 0)
            assert not any(errors for _, errors, _ in gain.paths.values())

    @pytest.mark.parametrize("path", ["fastpath", "fallback"])
    def test_a_full_disk(self, file, path):
        filler = file.with_name("filler")
        with (configuration({"properties.force_compat_mode": path == "fallback"}) as env,
              Library(CUFILE_NEW, env=env | WHOLE_GPU) as program):
            handle, buffer = program.open(file), program.alloc(0, MIB)
            assert program("register", buffer, MIB) == [0]
            try:
                with open(filler, "wb") as stream, pytest.raises(OSError, match="No space"):
                    os.posix_fallocate(stream.fileno(), 0, 1 << 32)
                # The library may tell the program EIO.
                assert program("write", handle, buffer, MIB, 8 * MIB)[0] < 0
            finally:
                filler.unlink()
            assert failures(program).keys() == {(str(file), path, ENOSPC)}


class TestWithProbes:
    @pytest.fixture(scope="class", autouse=True)
    def probes(self, file):
        attach(CUFILE_NEW)

    @pytest.fixture
    def program(self):
        with configuration() as env, Library(CUFILE_NEW, env=env | WHOLE_GPU) as program:
            yield program

    def test_calls_that_move_nothing(self, file, program):
        handle, buffer = program.open(file), program.alloc(0, MIB)
        assert program("register", buffer, 64 * KIB) == [0]
        expected = Counter()

        def read(name, *arguments):
            result = program("read", handle, buffer, *arguments)[0]
            assert result < 0
            expected[name, "call", None if result == -1 else -result] += 1

        read(str(file), 64 * KIB, 0, 4 * KIB)
        read(str(file), 4 * KIB, -4 * KIB)
        expected[REST, "batch-setup", program("setup", 1000)[0]] += 1
        expected[REST, "buf-deregister", program("deregister", buffer + 128 * KIB)[0]] += 1
        program("close", handle)
        read(REST, 4 * KIB)
        assert failures(program) == expected
        assert [row["bytes"] for record in records(program) for row in record["event"]
                if row["event"] == "batch-setup"] == [1000]
        assert all("nvfs-loaded" in record["setup"]["flags"] for record in records(program))
