# SPDX-License-Identifier: GPL-2.0
"""Whose file I/O is counted: a GPU program's, its descendants', and a watched process's."""

import os
import shutil
import signal
import sys
from pathlib import Path

import pytest
from guest import KIB, MIB, fio_command, fio_reports, load_module, mounted, run, wait_for
from meter import Meter, coverage, gaps, whole
from netlink import Family, total
from scopes import inside
from tasks import memory_used
from vendors import (CUFILE_P2PDMA, DOUBLES, HIPFILE, Library, Plain, amdgpu, data_file, nvidia,
                     setting)

pytest_plugins = ["tasks"]

SIZE = 8 * MIB
WITH_GPU = ["sh", "-c", 'exec "$@" 9</dev/nvidia0', "sh"]
NVML = {"LD_PRELOAD": f"{DOUBLES}/libnvidia-ml.so.1"}


@pytest.fixture(scope="module")
def data(accounting):
    with nvidia(), mounted() as directory:
        yield data_file(directory, SIZE)


def read(program, path, size=KIB):
    """What the program's read gained."""
    meter = Meter(program.pid)
    assert program("host pread read", program.fd(path), size, 0) == [size]
    return meter.take().bypass


def job(family, cgroup, *command, **options):
    """Run a command, which nobody watches, and return its output and its cgroup's record."""
    group = cgroup("job")
    output = run(*inside("job"), *command, **options).stdout
    return output, family.do("cgroup-get", cgroup_id=group.id, want=["details", "bypass"])


@pytest.mark.smoke
def test_a_program_counts_from_its_first_gpu_and_costs_nothing_before(family, data):
    before = memory_used(family)
    with Plain() as program:
        assert read(program, data) == {}
        program("touch read", program.fd(data), MIB, 0, 4 * KIB)
        assert memory_used(family) <= before
        program.fd("/dev/nvidiactl")
        assert read(program, data) == {}
        program.fd("/dev/nvidia1")
        assert read(program, data) == {"read gpu1": (1, 0, KIB)}
        program.fd("/dev/nvidia0")
        assert read(program, data) == {"read unknown": (1, 0, KIB)}
        assert Meter(program.pid).coverage("bypass") == "complete"


@pytest.mark.stock
def test_a_program_on_amds_driver_counts_too(data):
    with amdgpu(), Library(HIPFILE) as program:
        program.alloc(1, MIB)
        assert read(program, data) == {"read gpu1": (1, 0, KIB)}


@pytest.mark.stock
def test_a_late_start_says_how_much_it_may_hide(data):
    with Plain() as program:
        assert program("repeat 4 host pread read", program.fd(data), SIZE, 0) == [SIZE] * 4
        program.fd("/dev/nvidia0")
        assert read(program, data) == {"read gpu0": (1, 0, KIB)}
        record = Meter(program.pid).last
    assert coverage(record, "bypass") == "partial late-start"
    assert 4 * SIZE <= gaps(record, "bypass")["late-start"]["bytes-max"] < 4 * SIZE + MIB
    assert coverage(record, "fallback") == "complete"


@pytest.mark.stock
@pytest.mark.smoke
def test_so_does_one_that_took_its_data_from_a_mapping(data):
    """As safetensors does before CUDA starts."""
    large = data_file(data.parent, 32 * MIB)
    with Plain() as program:
        assert program("touch read", program.fd(large), 32 * MIB, 0, 4 * KIB, "keep")[0] == 32 * MIB
        program.fd("/dev/nvidia0")
        record = Meter(program.pid).last
    assert coverage(record, "bypass") == "partial late-start"
    assert gaps(record, "bypass")["late-start"]["bytes-max"] >= 32 * MIB


@pytest.mark.stock
def test_a_monitor_is_no_gpu_program_until_it_has_a_context(data):
    with Plain(0, env=NVML) as monitor:
        assert read(monitor, data) == {}
    with Library(CUFILE_P2PDMA, env=NVML) as program:
        assert read(program, data) == {"read gpu0": (1, 0, KIB)}


@pytest.mark.smoke
def test_a_child_counts_for_itself_even_after_an_exec_that_closes_the_gpu(data):
    with Plain(1) as program:
        result, child = program("fork host pread read", program.fd(data), KIB, 0)
        assert whole(Meter(child).last).bypass == {"read gpu1": (1, 0, result)}
        assert Meter(program.pid).last["bypass"] == []
    with Plain(prefix=[*WITH_GPU, "sh", "-c", '"$@" 9<&-; exit', "sh"]) as program:
        [pid] = Path(f"/proc/{program.pid}/task/{program.pid}/children").read_text().split()
        assert program("host pread read", program.fd(data), KIB, 0) == [KIB]
        assert whole(Meter(int(pid)).last).bypass == {"read gpu0": (1, 0, KIB)}
        assert program.finish() == 0


LOADER = """
import multiprocessing, os, sys

def load(path):
    with open(path, "rb", buffering=0) as file:
        return len(file.read(int(sys.argv[3])))

if __name__ == "__main__":
    context = multiprocessing.get_context(sys.argv[2])
    with context.Pool(1) as early:
        early.apply(os.getpid)
        os.open("/dev/nvidia0", os.O_RDONLY)
        with context.Pool(1) as late:
            print(early.apply(load, sys.argv[1:2]) + late.apply(load, sys.argv[1:2]))
"""


@pytest.mark.stock
@pytest.mark.parametrize("method", ["spawn", "forkserver"])
def test_a_loaders_workers_count_whether_they_began_before_the_gpu_or_after(family, cgroup, data,
                                                                            tmp_path, method):
    """Neither has the GPU open. Python's start, in the later one, must not spoil the figure."""
    (tmp_path / "loader.py").write_text(LOADER)
    output, record = job(family, cgroup, sys.executable, "-S", tmp_path / "loader.py", data, method,
                         SIZE)
    assert total(record["bypass"], "bytes", device=data.stat().st_dev, gpu=0) == int(output) == \
        2 * SIZE
    assert total(record["bypass"], "bytes") < 2 * SIZE + 16 * KIB


@pytest.mark.stock
def test_starting_python_and_importing_packages_counts_next_to_nothing(family, cgroup, data):
    output, record = job(family, cgroup, *WITH_GPU, sys.executable, "-c",
                         "import yaml, json, decimal; print(open('/proc/self/io').readline()[7:])")
    assert total(record["bypass"], "bytes") < 16 * KIB and int(output) > 512 * KIB


@pytest.mark.smoke
def test_a_watchs_members_count_from_their_start_and_only_while_it_lasts(data):
    with Plain() as program:
        with Family() as watch:
            watch.do("watch-add", pid=program.pid, tree=True)
            fd = program.fd(data)
            assert program("host pread read", fd, MIB, 0) == [MIB]
            assert program("fork host plain read", fd, SIZE, 0)[0] == SIZE
            program.fd("/dev/nvidiactl")
            record = watch.do("watch-get", want=["bypass"])
        assert whole(record).bypass == {"read unknown": (2, 0, MIB + SIZE)}
        assert coverage(record, "bypass") == "complete"
        wait_for(lambda: not read(program, data), "the module to notice the closed socket")


@pytest.mark.stock
@pytest.mark.sample("psync-0", "libaio-1", "io_uring-0")
@pytest.mark.parametrize("engine, direct", [
    ("psync", 0), ("psync", 1), ("vsync", 0), ("libaio", 1), ("io_uring", 1), ("io_uring", 0)])
def test_counts_equal_fios(family, cgroup, data, engine, direct):
    output, record = job(family, cgroup, *WITH_GPU, *fio_command({
        "filename": data, "size": SIZE, "rw": "randrw", "bsrange": "4k-256k", "ioengine": engine,
        "direct": direct, "iodepth": 1 if "sync" in engine else 8}))
    [report] = fio_reports(output)
    for direction in "read", "write":
        assert [total(record["bypass"], name, direction=direction, device=data.stat().st_dev)
                for name in ("ops", "errors", "bytes")] == \
            [report[direction]["total_ios"], 0, report[direction]["io_bytes"]]


@pytest.mark.parametrize("switch, fallback", [("bypass", "complete"),
                                              ("file_io", "partial source-off")])
def test_what_was_switched_off_is_not_counted_and_says_so(data, switch, fallback):
    with Plain(0) as program:
        assert read(program, data)
        with setting("gpuio_acct", **{switch: "N"}):
            assert read(program, data) == {}
        assert read(program, data) == {"read gpu0": (1, 0, KIB)}
        meter = Meter(program.pid)
        assert (meter.coverage("bypass"), meter.coverage()) == ("partial source-off", fallback)


def test_a_program_that_was_there_first_counts_from_the_load(data):
    with Plain(0) as program:
        assert read(program, data, SIZE)
        load_module()
        assert read(program, data) == {"read gpu0": (1, 0, KIB)}
        assert Meter(program.pid).coverage("bypass") == "partial late-start"


@pytest.mark.stock
def test_one_that_has_nvml_too_is_known_by_its_context(data):
    """As PyTorch has."""
    with Library(CUFILE_P2PDMA, env=NVML) as program, Plain(0, env=NVML) as monitor:
        program.alloc(0, MIB)
        load_module()
        assert [each[2] for each in read(program, data).values()] == [KIB]
        assert read(monitor, data) == {}


@pytest.mark.stock
def test_a_program_that_has_loaded_cuobject_is_not_known_to_be_idle(family, data, tmp_path):
    """Only the library's name matters."""
    client = shutil.copy(DOUBLES / "libnvidia-ml.so.1", tmp_path / "libcuobjclient.so.1")
    with Plain(0, env={"LD_PRELOAD": str(client)}) as program, Plain(0) as other:
        assert [Meter(pid).coverage("fastpath") for pid in (program.pid, other.pid)] == \
            ["partial object-storage", "complete"]


@pytest.mark.stock
def test_a_child_that_inherits_a_running_library_is_noted(family, data):
    def flags(pid):
        [setup] = [record["setup"] for record in family.dump("file-get", pid=pid, want=["details"])
                   if "setup" in record]
        return setup["flags"]

    with amdgpu(), Library(HIPFILE) as program:
        target = program.open(data), program.alloc("host", KIB), 1000
        assert program("read", *target) == [1000]
        result, child = program("fork read", *target)
        assert (result, "forked" in flags(program.pid), "forked" in flags(child)) == \
            (1000, False, True)
        os.kill(child, signal.SIGKILL)
        wait_for(lambda: not os.path.exists(f"/proc/{child}/fd/0"))
