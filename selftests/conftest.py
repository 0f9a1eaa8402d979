# SPDX-License-Identifier: GPL-2.0
"""Markers and fixtures for every suite. Plain helpers are in guest.py."""

from contextlib import ExitStack
from pathlib import Path

import guest
import pytest


def pytest_addoption(parser):
    parser.addoption("--share", action="store_true",
                     help="run only this kernel's share of the default run")


def pytest_configure():
    if not guest.KERNEL:
        raise pytest.UsageError("these tests load modules and overwrite drives: "
                                "run them with selftests/machine/run -- pytest selftests")


def home(item):
    """The kernel on which a test is likeliest to find something."""
    only = item.get_closest_marker("kernels")
    return only.args[0] if only else "newest" if item.get_closest_marker("stock") else "debug"


def in_share(item):
    smoke = item.get_closest_marker("smoke") and guest.KERNEL != "debug"
    return not item.get_closest_marker("slow") and (smoke or guest.KERNEL == home(item))


def pytest_collection_modifyitems(config, items):
    """Leave out what is meant for another kernel. A skip then always means something amiss."""
    has = {"p2pdma": guest.configured("PCI_P2PDMA"), "debug_kernel": guest.configured("KUNIT"),
           "two_sockets": Path("/sys/devices/system/node/node1").exists()}

    def fits(item):
        return (in_share(item) or not config.getoption("share")) and all(
            guest.KERNEL in mark.args if mark.name == "kernels" else has.get(mark.name, True)
            for mark in item.iter_markers())

    config.hook.pytest_deselected(items=[item for item in items if not fits(item)])
    items[:] = filter(fits, items)


@pytest.fixture
def module():
    """gpuio_acct, freshly loaded."""
    guest.load_module()
    yield
    guest.unload_module()


@pytest.fixture(scope="module")
def shared_module():
    """gpuio_acct, loaded once for a file of tests that compare before and after."""
    guest.load_module()
    yield
    guest.unload_module()


@pytest.fixture
def filesystem():
    """filesystem(kind, device) is guest.mounted() until the test ends."""
    with ExitStack() as stack:
        yield lambda *arguments, **named: stack.enter_context(guest.mounted(*arguments, **named))


@pytest.fixture
def standin_disk():
    """standin_disk(parameter=value) sets how /dev/standin misbehaves, and returns that path."""
    def configure(**parameters):
        for name, value in parameters.items():
            Path("/sys/module/standin_disk/parameters", name).write_text(str(value))
        return "/dev/standin"

    guest.run("modprobe", "standin_disk")
    yield configure
    configure(hang=0)
    guest.run("rmmod", "standin_disk")
