# SPDX-License-Identifier: GPL-2.0
"""The gpuio PMU, through the real perf."""

import errno
import fcntl
from pathlib import Path

import pytest
from guest import KIB, run
from identities import BOB, become, in_child
from netlink import ENTRIES, total
from perf_stat import ALL_GPUS, PMU, UNKNOWN_GPU, open_event, perf_stat
from tasks import BLOCK, P2P, PATH

pytest_plugins = ["tasks"]

UNITS = {"bytes": "bytes", "ops": "ops", "errors": "errors", "latency": "ns"}
PERF_EVENT_IOC_ENABLE, PERF_EVENT_IOC_DISABLE = 0x2400, 0x2401


def count(event):
    return int.from_bytes(event.read(8), "little")


@pytest.mark.stock
@pytest.mark.smoke
def test_perf_lists_each_event_and_sysfs_gives_its_unit(accounting):
    units = {f"{path}_{direction}_{metric}": unit
             for path in ("fastpath", "fallback", "unclassified", "call", "batch")
             for direction in ENTRIES["direction"] for metric, unit in UNITS.items()}
    assert set(run("perf", "list", "--raw-dump", "gpuio").stdout.split()) == \
        {f"gpuio/{name},gpu=?/" for name in units}
    assert {name: (PMU / f"events/{name}.unit").read_text().strip() for name in units} == units


@pytest.mark.stock
def test_perf_stat_counts_by_gpu_size_and_direction(family, worker):
    process = worker()
    process.read()
    earlier = total(family.do("task-get", pid=process.pid)["stats"], "latency-sum", path=PATH)
    everything = 5 * BLOCK + 3 * 64 * KIB
    expected = {
        f"{PATH}_read_bytes,gpu={ALL_GPUS}": everything,
        f"{PATH}_read_bytes,gpu=0": 5 * BLOCK if P2P else 0,
        f"{PATH}_read_bytes,gpu=1": 3 * 64 * KIB if P2P else 0,
        f"{PATH}_read_bytes,gpu={UNKNOWN_GPU}": 0 if P2P else everything,
        f"{PATH}_read_ops,gpu={ALL_GPUS}": 8,
        f"{PATH}_read_ops,gpu={ALL_GPUS},max_size={BLOCK}": 5,
        f"{PATH}_read_ops,gpu={ALL_GPUS},min_size={BLOCK + 1}": 3,
        f"{PATH}_read_ops,gpu={ALL_GPUS},min_size={BLOCK + 1},max_size={64 * KIB - 1}": 0,
        f"{PATH}_read_errors,gpu={ALL_GPUS}": 0,
        f"{PATH}_write_bytes,gpu={ALL_GPUS}": 2 * 512,
        f"call_read_ops,gpu={ALL_GPUS}": 0,
        f"unclassified_read_bytes,gpu={ALL_GPUS}": 0,
    }
    latencies = [f"{PATH}_{direction}_latency,gpu={ALL_GPUS}" for direction in ("read", "write")]
    with perf_stat(*expected, *latencies, options=("-I", "1000")) as counts:
        for command in f"read 0 {BLOCK} 5", f"read 1 {64 * KIB} 3", "write 0 512 2":
            process(command)

    assert sum(map(counts.pop, latencies)) + earlier == \
        total(family.do("task-get", pid=process.pid)["stats"], "latency-sum", path=PATH)
    assert counts == expected


@pytest.mark.p2pdma
def test_a_refused_read_is_an_error_and_no_op(worker):
    process = worker(file="/dev/drive/far")
    with (open_event("fastpath_read_errors", gpu=1) as errors, open_event() as ops,
          open_event("fastpath_read_bytes") as size):
        assert process("read 1 4096 3") == [0, 3, 0]
        assert [count(errors), count(ops), count(size)] == [3, 0, 0]


@pytest.mark.smoke
def test_an_event_counts_only_while_it_is_enabled(worker):
    process = worker()
    with open_event() as switched, open_event() as steady:
        process.read(1)
        fcntl.ioctl(switched, PERF_EVENT_IOC_DISABLE, 0)
        process.read(2)
        fcntl.ioctl(switched, PERF_EVENT_IOC_ENABLE, 0)
        process.read(4)
        assert [count(switched), count(steady)] == [5, 7]


@pytest.mark.parametrize("request_, code", [
    ({"gpu": 64}, errno.ENXIO),
    ({"gpu": 256}, errno.EINVAL),
    ({"sizes": (2, 1)}, errno.EINVAL),
    ({"name": "fastpath_read_errors", "sizes": (1, 0)}, errno.EINVAL),
    ({"pid": 0}, errno.EINVAL),
    ({"cpu": 1}, errno.EINVAL),
    ({"period": 1}, errno.EOPNOTSUPP),
])
def test_what_cannot_be_counted_is_refused(accounting, request_, code):
    with pytest.raises(OSError) as refused:
        open_event(**request_)
    assert refused.value.errno == code


def test_counting_takes_perfs_own_permission(accounting):
    def count_as_a_user():
        become(BOB)
        with pytest.raises(PermissionError):
            open_event()

    in_child(count_as_a_user)


def test_an_open_event_holds_the_module(accounting):
    references = Path("/sys/module/gpuio_acct/refcnt")
    with open_event():
        assert int(references.read_text()) == 1
    assert int(references.read_text()) == 0
