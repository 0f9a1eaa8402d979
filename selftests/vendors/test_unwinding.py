# SPDX-License-Identifier: GPL-2.0
"""Cancellation, exceptions, fibers and signal handlers work in a watched call as in any other."""

import pytest
from guest import MIB, mounted
from meter import Meter, coverage
from netlink import Family
from vendors import CUFILE, Unwinding, attach, data_file, describe_to_udev, nvidia, shape

pytestmark = pytest.mark.stock

SIZE = 1000
LIBRARIES = [pytest.param(shape("plain"), id="double"), pytest.param(CUFILE, id="real")]


@pytest.fixture(scope="module")
def path(shared_module):
    with nvidia(), mounted() as directory:
        describe_to_udev(directory)
        attach(CUFILE, shape("plain"))
        yield data_file(directory, MIB)


@pytest.fixture(scope="class", params=LIBRARIES)
def program(request, path):
    with Unwinding(request.param, path, SIZE, 0 if request.param == CUFILE else "host") as started:
        assert started("read") == [SIZE]
        yield started


def calls(meter, **lost):
    """The reads that were counted, all of them on the fallback, and their bytes."""
    gain = meter.take(**lost)
    ops, errors, size = gain.calls.get("call read", (0, 0, 0))
    assert not errors and gain.bytes_on("fallback") == size and not meter.in_flight()
    return ops, size


class TestCallsThatReturn:
    @pytest.mark.parametrize("command, answer, results", [
        ("backtrace", [SIZE, 1], [SIZE]),
        ("fibers 2", [SIZE, SIZE - 1], None),
        ("fibers 9", list(range(SIZE, SIZE - 9, -1)), None),
        ("altstack", [SIZE, SIZE - 1], None),
    ])
    def test_they_count_in_full(self, program, command, answer, results):
        meter, results = Meter(program.pid), results or answer
        assert program(command) == answer
        assert calls(meter) == (len(results), sum(results))
        assert meter.coverage("call") == "complete"


@pytest.mark.parametrize("library", LIBRARIES)
def test_a_fiber_may_return_on_another_thread(path, library):
    """With a buffer in the GPU, libcufile aborts on this even without the module."""
    with Unwinding(library, path, SIZE, "host") as program:
        meter = Meter(program.pid)
        assert program("migrate") == [SIZE]
        assert calls(meter) == (1, SIZE)
        assert meter.coverage("call") == "complete"


class TestCallsThatDoNot:
    def test_a_cancelled_thread_runs_its_destructors(self, program):
        meter = Meter(program.pid)
        assert program("cancel") == [1]
        assert program("read") == [SIZE]
        assert calls(meter, completions=1) == (1, SIZE)
        assert meter.coverage("call") == "partial interrupted"

    def test_an_exception_is_caught(self, program):
        meter = Meter(program.pid)
        assert program("throw") == [1, 2]
        assert program("deep-read") + program("read") == [SIZE, SIZE]
        meter.lost = Meter(program.pid).lost
        assert calls(meter) == (2, 2 * SIZE)


@pytest.mark.smoke
@pytest.mark.parametrize("way", ["throw", "longjmp"])
def test_a_call_that_was_left_is_a_gap_and_spoils_no_other(path, way):
    with Unwinding(shape("plain"), path, SIZE) as program, Family() as family:
        meter = Meter(program.pid)
        assert program(way)[0] == 1
        assert program("deep-read") == [SIZE]
        assert calls(meter) == (1, SIZE)
        assert meter.coverage("call") == coverage(family.do("system-get"), "call") == \
            "partial interrupted"

        used = family.do("status-get")["memory-used"]
        program("repeat", 50, way)
        assert program("deep-read") == [SIZE]
        assert family.do("status-get")["memory-used"] <= used + 1024
        meter.lost = Meter(program.pid).lost
        assert calls(meter) == (1, SIZE)


def test_more_fibers_than_are_followed_still_run(path):
    with Unwinding(shape("plain"), path, SIZE) as program:
        meter, results = Meter(program.pid), list(range(SIZE, SIZE - 70, -1))
        assert program("fibers 70") == results
        gain = meter.take(completions=70 - 64)
        assert gain.calls == {"call read": (64, 0, sum(results[-64:]))}
        assert gain.bytes_on("fallback") == sum(results)
        assert meter.coverage("call") == "partial interrupted"
