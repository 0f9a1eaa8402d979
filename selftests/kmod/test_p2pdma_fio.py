# SPDX-License-Identifier: GPL-2.0
"""The p2pdma source's counts equal fio's own report, whatever the engine and the storage."""

import os
import signal
import subprocess

import guest
import pytest
from direct_io import DIRECTIONS, Counts, DiskStats, Meter
from guest import GPU0, GPUS, MIB, PATIENCE_S, drive, fio, run, wait_for

pytestmark = [pytest.mark.p2pdma, pytest.mark.usefixtures("shared_module")]

ENGINES = {
    "psync": {"ioengine": "psync"},
    "libaio": {"ioengine": "libaio", "iodepth": 8, "iodepth_batch_submit": 4},
    "io_uring": {"ioengine": "io_uring", "iodepth": 8},
    "sqpoll": {"ioengine": "io_uring", "iodepth": 8, "sqthread_poll": 1},
    "force_async": {"ioengine": "io_uring", "iodepth": 8, "force_async": 1},
}


def assert_counts_equal_fio(*jobs):
    """Job N runs on GPU N. Compare the system's, each GPU's and each process's totals."""
    def both(counts, scope, **match):
        return [counts(scope, direction=direction, **match) for direction in DIRECTIONS]

    with Meter() as meter:
        meter.do("listen")
        reports = fio(*({"memory": gpu, **job} for gpu, job in zip(GPUS, jobs)))
        exits = []

        def all_exited():
            exits.extend(record for record in meter.notifications()
                         if record["start-time"] > meter.start["time"])
            return len(exits) >= len(jobs)

        wait_for(all_exited, "a record of each job")
        processes = {record["stats"][0]["gpu"]: record for record in exits}
        for gpu, report in enumerate(reports):
            expected = [Counts.by_fio(direction, report) for direction in DIRECTIONS]
            assert any(counts.ops for counts in expected)
            assert both(Meter.counted, meter, gpu=gpu, path="fastpath", source="p2pdma") == expected
            assert both(Counts.of, processes[gpu]) == expected
            assert Counts.of(meter.do("gpu-get", gpu=gpu)) == \
                Counts.of(meter.do("system-get"), gpu=gpu)
        assert both(Meter.counted, meter) == [Counts.by_fio(way, *reports) for way in DIRECTIONS]
        assert (meter.in_flight(), meter.losses()) == (0, {})


@pytest.fixture(scope="class", params=["raw", "ext4", "xfs"])
def targets(request):
    """Two places to do I/O. A file is one written extent, so that a request is one bio."""
    if request.param == "raw":
        yield [{"filename": drive("near"), "offset": offset} for offset in (0, 8 * MIB)]
        return
    with guest.mounted(request.param) as directory:
        for name in "ab":
            with open(directory / name, "wb", buffering=0) as file:
                os.posix_fallocate(file.fileno(), 0, 2 * MIB)
                file.write(bytes(2 * MIB))
                os.fsync(file.fileno())
        yield [{"filename": directory / name} for name in "ab"]


@pytest.mark.stock
@pytest.mark.two_cpus
class TestTwoProcessesOnTwoGpus:
    @pytest.mark.sample("raw-psync", "raw-sqpoll", "raw-force_async", "ext4-libaio",
                        "ext4-io_uring")
    @pytest.mark.parametrize("engine", ENGINES)
    def test_reads_and_writes(self, targets, engine):
        job = {"rw": "randrw", "size": "2m", "norandommap": 1, **ENGINES[engine]}
        assert_counts_equal_fio(job | targets[0] | {"bs": "4k", "io_size": "200k"},
                                job | targets[1] | {"bsrange": "4k-128k"})


@pytest.mark.stock
@pytest.mark.smoke
def test_split_bios_count_once():
    """io_uring tries each first with NOWAIT, which the block layer refuses rather than split."""
    job = {"filename": drive("near"), "rw": "read", "bs": "1m", "size": "4m", "iodepth": 2}
    before = DiskStats.of(drive("near"))
    assert_counts_equal_fio(job | {"ioengine": "libaio"}, job | {"ioengine": "io_uring"})
    assert DiskStats.of(drive("near")).requests - before.requests > 8


@pytest.mark.slow
@pytest.mark.kernels("debug", "arm64-64k")
def test_bios_that_merge_in_a_plug_count_singly():
    """Newer kernels do not merge bios of P2P pages."""
    before = DiskStats.of(drive("near"))
    assert_counts_equal_fio({"filename": drive("near"), "rw": "read", "bs": "4k", "size": "256k",
                             "ioengine": "libaio", "iodepth": 16, "iodepth_batch_submit": 16,
                             "iodepth_batch_complete_min": 16})
    assert DiskStats.of(drive("near")).merges > before.merges


def mixed_jobs(device):
    job = {"filename": device, "rw": "randrw", "size": "4m", "norandommap": 1, "iodepth": 4}
    return (job | {"ioengine": "libaio", "bsrange": "4k-1m"},
            job | {"ioengine": "io_uring", "bsrange": "4k-256k", "offset": "8m"})


# Linux 6.12 offers no P2P DMA through multipath or md.
@pytest.mark.kernels("newest", "arm64")
def test_multipath_counts_once():
    assert_counts_equal_fio(*mixed_jobs(drive("multi")))


@pytest.mark.kernels("newest", "arm64")
@pytest.mark.parametrize("level", [["--level=0", "--chunk=64"], ["--level=1", "--bitmap=none"]],
                         ids=["raid0", "raid1"])
def test_md_counts_what_was_asked_and_not_its_clones(level):
    run("mdadm", "--build", "/dev/md0", *level, "--raid-devices=2", "--assume-clean",
        drive("md0"), drive("md1"), env=os.environ | {"MDADM_NO_UDEV": "1"})
    try:
        assert_counts_equal_fio(*mixed_jobs("/dev/md0"))
    finally:
        run("mdadm", "--stop", "/dev/md0")


@pytest.mark.stock
def test_the_command_line_gives_the_same_figures():
    before = guest.getstats("-d", "gpu0")["fastpath"]
    [report] = fio({"memory": GPU0, "filename": drive("near"), "rw": "randrw", "size": "256k"})
    after = guest.getstats("-d", "gpu0")["fastpath"]
    for direction in DIRECTIONS:
        assert Counts(*(after[direction][name] - before[direction][name]
                        for name in Counts._fields)) == Counts.by_fio(direction, report)


@pytest.mark.stock
@pytest.mark.two_cpus
def test_unloading_under_load_harms_nothing():
    """fio verifies what it reads back. The machine fails the run if the kernel warns or leaks."""
    job = {"filename": drive("near"), "rw": "randwrite", "size": "128k", "bs": "16k", "iodepth": 4,
           "verify": "crc32c", "verify_backlog": 4, "verify_state_save": 0, "loops": 10 ** 6,
           "thinktime": "5ms", "thinktime_blocks": 4}
    command = guest.fio_command(job | {"memory": GPUS[0], "ioengine": "libaio", "nice": 19},
                                job | {"memory": GPUS[1], "ioengine": "io_uring", "nice": 19,
                                       "offset": "1m"})
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as load:
        try:
            for _ in range(10):
                guest.load_module()
                with Meter() as meter:
                    wait_for(lambda: load.poll() is not None or meter.counted().ops, "I/O")
            assert load.poll() is None
        finally:
            load.send_signal(signal.SIGINT)
            output = load.communicate(timeout=PATIENCE_S)[0]
    for report in guest.fio_reports(output):
        assert report["error"] == 0 and report["read"]["total_ios"]
