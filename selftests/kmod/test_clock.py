# SPDX-License-Identifier: GPL-2.0
"""The module's times are CLOCK_MONOTONIC's, whatever is done to that clock."""

import ctypes
import struct
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from direct_io import Meter, Worker
from guest import KIB, PATIENCE_S, wait_for

pytestmark = pytest.mark.p2pdma

SOURCES = Path("/sys/devices/system/clocksource/clocksource0")
ADJ_TICK, USUAL_TICK_US = 0x4000, 10000


@contextmanager
def steered(percent):
    """As chrony does, by the length of a tick. The format is struct timex's."""
    def set_tick(length):
        timex = ctypes.create_string_buffer(struct.pack("I84xq112x", ADJ_TICK, length))
        assert ctypes.CDLL(None).adjtimex(timex) >= 0

    set_tick(USUAL_TICK_US * (100 + percent) // 100)
    try:
        yield
    finally:
        set_tick(USUAL_TICK_US)


@contextmanager
def other_source():
    current = SOURCES / "current_clocksource"
    usual = current.read_text().strip()
    other = next(name for name in (SOURCES / "available_clocksource").read_text().split()
                 if name != usual)
    current.write_text(other)
    try:
        assert current.read_text().strip() == other
        yield
    finally:
        current.write_text(usual)


@pytest.mark.sample("another-source")
@pytest.mark.parametrize("change", [
    pytest.param(lambda: steered(10), id="faster"),
    pytest.param(lambda: steered(-10), id="slower"),
    pytest.param(other_source, id="another-source", marks=pytest.mark.two_clocks),
])
def test_a_read_is_timed_across_a_change_of_the_clock(shared_module, standin_disk, change):
    with Meter() as meter, Worker(standin_disk(hang=1)) as worker:
        earliest = time.monotonic_ns()
        read = worker.start("read", 4 * KIB)
        try:
            wait_for(meter.in_flight)
            latest = time.monotonic_ns()
            with change():
                # A clock that had missed the change would be 100 ms off.
                time.sleep(1)
                released = time.monotonic_ns()
                standin_disk(hang=0)
                assert read.result(PATIENCE_S) == 4 * KIB
                ended = time.monotonic_ns()
        finally:
            standin_disk(hang=0)
        [row] = meter.do("task-get", tid=worker.tid)["stats"]
        assert earliest <= row["first-time"] <= latest
        assert released <= row["last-time"] <= ended
        assert row["latency-sum"] == row["last-time"] - row["first-time"]

        began = time.monotonic_ns()
        assert worker("read", 4 * KIB) == 4 * KIB
        [row] = meter.do("task-get", tid=worker.tid)["stats"]
        assert began <= row["last-time"] <= time.monotonic_ns()
