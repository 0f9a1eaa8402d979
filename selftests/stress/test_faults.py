# SPDX-License-Identifier: GPL-2.0
"""Faults while I/O runs. None changes an I/O's result, and what is not counted shows as lost."""

import os
import shutil
from contextlib import ExitStack, contextmanager
from pathlib import Path

import guest
import pytest
import vendors
from guest import GPU1, MIB, drive, load_module, wait_for
from tasks import BLOCK, DRIVE, SCALE, Listener, Worker, attach, losses, moved, unbound

pytest_plugins = ["tasks"]

ROUNDS = 1 + SCALE // 25
LOADS = 5 * SCALE


def progress(family, process, counter="ops"):
    """Wait until the module has counted more, so that a fault is known to meet running I/O."""
    def count():
        return moved(family.do("task-get", pid=process.pid), counter)

    goal = count() + 2
    wait_for(lambda: count() >= goal, f"more {counter}")


def assert_counted_exactly(family, process, tally):
    record = family.do("task-get", pid=process.pid)
    assert [moved(record, name) for name in ("ops", "bytes", "in-flight")] == \
        [tally.ops, tally.bytes, 0]
    # A call that fails before it has made a bio is no transfer.
    assert moved(record, "errors") <= tally.errors
    assert not +losses(family)


@pytest.mark.p2pdma
def test_io_errors(family, standin_disk, worker):
    process = worker(file=standin_disk(part_sectors=2))
    with process.churning() as tally:
        for _ in range(ROUNDS):
            standin_disk(bad_sector=BLOCK // 512)
            progress(family, process, "errors")
            standin_disk(bad_sector=-1)
            progress(family, process)
    record = family.do("task-get", pid=process.pid, want=["details"])
    assert (moved(record, "ops"), moved(record, "in-flight")) == (tally.ops, 0)
    assert {(row["errno"], row["errors"]) for row in record["route"] if "errors" in row} == \
        {(5, tally.errors)}
    assert tally.bytes <= moved(record) < tally.bytes + tally.errors * BLOCK


def controller(serial):
    return Path("/sys/block", Path(drive(serial)).name, "device").resolve()


@pytest.mark.p2pdma
def test_nvme_reset(family, worker):
    process = worker(file=drive("md1"))
    with process.churning() as tally:
        for _ in range(ROUNDS):
            progress(family, process)
            (controller("md1") / "reset_controller").write_text("1")
        progress(family, process)
    assert not tally.errors
    assert_counted_exactly(family, process, tally)


@contextmanager
def one_cpu():
    """QEMU can abort if one CPU runs while another moves a device's BARs."""
    others = list(Path("/sys/devices/system/cpu").glob("cpu[1-9]*/online"))
    try:
        for switch in others:
            switch.write_text("0")
        yield
    finally:
        for switch in others:
            switch.write_text("1")


@pytest.mark.p2pdma
def test_nvme_hot_removal(family):
    def restore():
        try:
            device = drive("md1")
        except (LookupError, OSError):
            return False
        Path("/dev/drive/md1").unlink()
        Path("/dev/drive/md1").symlink_to(device)
        os.chmod(device, 0o666)
        return True

    for _ in range(ROUNDS):
        function = (controller("md1") / "device").resolve()
        with Worker(drive("md1")) as process:
            with process.churning() as tally:
                progress(family, process)
                (function / "remove").write_text("1")
            # A drive that has gone has no capacity, so a read returns 0 and makes no bio.
            tally.ops = tally.bytes // BLOCK
            assert_counted_exactly(family, process, tally)
        with one_cpu():
            (function.parent / "rescan").write_text("1")
            wait_for(restore, "the drive to come back")


@pytest.mark.p2pdma
def test_gpu_unbind_and_rebind(family, worker):
    process, bystander = worker(), worker()
    with process.churning(1) as tally, bystander.churning(0, MIB) as bystanders:
        for _ in range(ROUNDS):
            progress(family, process)
            with unbound(GPU1):
                progress(family, bystander)
        progress(family, process)
    assert_counted_exactly(family, process, tally)
    assert_counted_exactly(family, bystander, bystanders)
    assert moved(family.do("task-get", pid=process.pid), gpu=1) == tally.bytes
    assert [gpu["pci"] for gpu in family.dump("gpu-get")] == [gpu.pci for gpu in guest.GPUS]


@pytest.mark.stock
@pytest.mark.slow
@pytest.mark.two_cpus
@pytest.mark.p2pdma
def test_vendor_module_reload(family, worker):
    def counted(program, source):
        return moved(family.do("task-get", pid=program.pid), source=source)

    attach()
    fast, slow = worker(), worker(library=vendors.HIPFILE, file=drive("md0"))
    with fast.churning(0, MIB) as fast_tally, slow.churning() as slow_tally:
        for _ in range(1 + ROUNDS):
            with vendors.amdgpu(), vendors.Library(vendors.HIPFILE) as program:
                assert program("read", program.open(DRIVE), program.alloc(1, BLOCK), BLOCK) == \
                    [BLOCK] == [counted(program, "ais")]
            with vendors.nvidia(), vendors.nvidia_fs(), vendors.NvidiaFs() as program:
                assert program("io read sync", program.open(), program.buffer(1, MIB), BLOCK) == \
                    [BLOCK] == [counted(program, "nvfs")]
    assert not fast_tally.errors and not slow_tally.errors
    assert_counted_exactly(family, fast, fast_tally)
    assert_counted_exactly(family, slow, slow_tally)


@pytest.mark.sample("replaced")
@pytest.mark.parametrize("fault", ["deleted", "replaced"])
def test_a_watched_library_goes(family, worker, tmp_path, fault):
    library = Path(shutil.copy(vendors.HIPFILE, tmp_path))
    attach(library)
    process = worker(library=library)
    with process.churning() as tally:
        progress(family, process)
        if fault == "deleted":
            library.unlink()
        else:
            os.replace(shutil.copy(vendors.HIPFILE, tmp_path / "new"), library)
            worker(library=library).read()
        progress(family, process)
    assert not tally.errors
    assert_counted_exactly(family, process, tally)

    process.end()
    wait_for(lambda: all(entry["path"] != str(library) for entry in family.dump("library-get")),
             "the module to let go of the library")


@pytest.mark.stock
@pytest.mark.two_cpus
def test_loads_and_unloads(accounting):
    """Each load meets running I/O, a watch and a listener, and every tenth a watched library."""
    with ExitStack() as stack:
        processes = [stack.enter_context(Worker()),
                     stack.enter_context(Worker(drive("md0"), vendors.HIPFILE))]
        tallies = [stack.enter_context(process.churning()) for process in processes]
        listener = stack.enter_context(Listener())
        for number in range(LOADS):
            load_module()
            listener.socket.close()
            listener = stack.enter_context(Listener())
            listener.do("watch-add", pid=processes[0].pid, tree=True)
            progress(listener, processes[0])
            progress(listener, processes[1])
            if number % 10 == 0:
                attach()
                progress(listener, processes[1])
    assert not any(tally.errors for tally in tallies)
