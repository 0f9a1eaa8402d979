# SPDX-License-Identifier: GPL-2.0
"""A random workload against an independent model. GPUIO_STRESS_SCALE=100 makes a million ops."""

import os
import random
from contextlib import closing
from pathlib import Path

import pytest
import vendors
from guest import wait_for
from model import Model
from perf_stat import ALL_GPUS, perf_stat
from tasks import SCALE, SEED, attach, losses, memory_used

pytest_plugins = ["tasks"]

OPS = 10_000 * SCALE
STEPS = 7 * (1 + SCALE // 5)


@pytest.fixture
def drivers(accounting):
    with vendors.amdgpu(), vendors.nvidia(), vendors.nvidia_fs():
        attach()
        yield


@pytest.fixture
def cpu_hotplug():
    """Each call takes a CPU offline and brings it back. x86 cannot do that to the first."""
    dice, switches = random.Random(SEED), [
        Path(f"/sys/devices/system/cpu/cpu{cpu}/online") for cpu in range(1, os.cpu_count())]

    def flip():
        switch = dice.choice(switches)
        switch.write_text("0")
        switch.write_text("1")

    return flip


@pytest.mark.p2pdma
def test_every_byte_of_a_random_workload_is_counted_once(family, drivers, standin_disk, cgroup,
                                                         parameter, cpu_hotplug):
    parameter(linger_secs=1)
    idle = memory_used(family)
    events = {f"{path}_{direction}_{name},gpu={ALL_GPUS}": (name, path, direction)
              for path in ("fastpath", "fallback") for direction in ("read", "write")
              for name in ("ops", "bytes")}

    with perf_stat(*events) as counts, closing(Model(SEED, cgroup)) as model:
        step = 0
        while step < STEPS or not model.happened["reused"]:
            model.step(OPS / STEPS, cpu_hotplug if step % 7 == 3 else lambda: None)
            step += 1
        assert model.listener.lost() == 0
        busy = memory_used(family)

    print(f"seed {SEED}: {model.total('ops')} ops, {dict(model.happened)}")
    assert model.total("ops") >= OPS
    assert {key[1] for key in model.system} == {"p2pdma", "ais", "nvfs", "library"}
    assert counts == {event: model.total(*key) for event, key in events.items()}
    assert not +losses(family)
    wait_for(lambda: idle <= memory_used(family) < busy, "the processes' memory")
