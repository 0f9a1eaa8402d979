# SPDX-License-Identifier: GPL-2.0
"""Markers and fixtures for every suite. Plain helpers are in guest.py."""

import os
import re
from collections import Counter
from contextlib import ExitStack
from pathlib import Path

import guest
import pytest
from vendors import CUFILE_NEW

LACKING_CONDA = pytest.StashKey[list[str]]()
NODE1 = Path("/sys/devices/system/node/node1")


def pytest_addoption(parser):
    parser.addoption("--share", action="store_true",
                     help="run only this guest's share of selftests/run-all")


def pytest_configure():
    if not guest.KERNEL:
        raise pytest.UsageError("these tests load modules and overwrite drives: "
                                "run them with selftests/machine/run -- pytest selftests")


def home(item):
    """The kernel on which a test is likeliest to find something."""
    only = item.get_closest_marker("kernels")
    return only.args[0] if only else "newest" if item.get_closest_marker("stock") else "debug"


def in_share(item):
    """A guest with one CPU is cheaper to emulate, and gets what needs no more."""
    smoke = item.get_closest_marker("smoke") and guest.KERNEL != "debug"
    serial = home(item) == "newest" and not (smoke or item.get_closest_marker("two_cpus"))
    return serial == (os.cpu_count() == 1) and (smoke or guest.KERNEL == home(item))


def pytest_ignore_collect(collection_path, config):
    """Pass over a file with nothing for this share: an emulated guest is slow to import it."""
    if not config.getoption("share") or not collection_path.match("test_*.py"):
        return None
    text = collection_path.read_text()
    if "mark.kernels" in text:
        return None
    if guest.KERNEL == "debug":
        return bool(re.search(r"^pytestmark = .*\bstock\b", text, re.MULTILINE)) or None
    markers = "stock" if os.cpu_count() == 1 else "smoke|two_cpus"
    return not re.search(rf"mark\.({markers})", text) or None


def pytest_itemcollected(item):
    # The disk is built only where the kernel has P2PDMA.
    if "standin_disk" in item.fixturenames:
        item.add_marker("p2pdma")
    sample = item.get_closest_marker("sample")
    if sample and item.callspec.id not in sample.args:
        item.add_marker("slow")


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """Leave out what is meant for another kernel. A skip then always means something amiss."""
    has = {"p2pdma": guest.configured("PCI_P2PDMA"), "debug_kernel": guest.configured("KUNIT"),
           "two_cpus": os.cpu_count() > 1, "real_gpu": False,
           "iommu": any(Path("/sys/class/iommu").glob("*")),
           "two_sockets": (NODE1 / "cpu1").exists(),
           "cpuless_node": NODE1.exists() and not (NODE1 / "cpulist").read_text().strip()}

    def fits(item):
        return (in_share(item) or not config.getoption("share")) and all(
            guest.KERNEL in mark.args if mark.name == "kernels" else has.get(mark.name, True)
            for mark in item.iter_markers())

    def lacks_conda(item):
        return item.get_closest_marker("conda") and not CUFILE_NEW.exists()

    def runs(item):
        return fits(item) and not lacks_conda(item)

    config.stash[LACKING_CONDA] = [item.nodeid for item in filter(lacks_conda, filter(fits, items))]
    config.hook.pytest_deselected(items=[item for item in items if not runs(item)])
    items[:] = filter(runs, items)


def pytest_terminal_summary(terminalreporter, config):
    """run-all repeats these lines at its end."""
    cases = Counter(name.partition("[")[0] for name in config.stash.get(LACKING_CONDA, []))
    if cases:
        terminalreporter.line(f"left out: {cases.total()} that need conda-forge's libcufile or "
                              "gds-tools. They run on x86-64, with micromamba in PATH")
    for name, count in cases.items():
        terminalreporter.line(f"left out:   {name}" + (f" ({count} cases)" if count > 1 else ""))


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
