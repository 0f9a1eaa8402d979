# SPDX-License-Identifier: GPL-2.0
"""An upgrade leaves the old module loaded, and a container may hold the old tools."""

import json

import pytest
from guest import run, unload_module
from libraries import fallback, watched
from vendors import Library
from volumes import call_once, install

OLD_MODULE = "/opt/released/gpuio_acct.ko"
OLD_TOOL = "/opt/released/build/userspace/gpuio-getstats"


@pytest.fixture
def old_module():
    unload_module()
    run("insmod", OLD_MODULE)
    yield
    unload_module()


def assert_counts(library, tool):
    with Library(library) as program:
        call_once(program)
        report = json.loads(run(tool, "--json", "-p", program.pid).stdout)
        assert report["fallback"]["read"]["bytes"] == fallback(program.pid)[0] == 1000


def test_the_new_tools_count_on_the_old_module_and_warn(old_module, tmp_path):
    library = install(tmp_path)
    assert "return probes" in run("gpuio-getstats", "--attach", library).stderr
    assert_counts(library, "gpuio-getstats")


def test_they_place_no_return_probe_where_it_could_kill(old_module, tmp_path):
    """strace plays the kernel whose seccomp does not let the uretprobe system call through."""
    done = run("strace", "-fqo/dev/null", "-etrace=uretprobe", "-einject=uretprobe:signal=SIGSYS",
               "gpuio-getstats", "--attach", install(tmp_path), check=False)
    assert done.returncode == 6 and "kills programs that run under seccomp" in done.stderr
    assert not watched()


def test_the_old_tools_count_on_the_new_module(module, tmp_path):
    library = install(tmp_path)
    run(OLD_TOOL, "--attach", library)
    assert watched()[str(library)]["return-probes"]
    assert_counts(library, OLD_TOOL)
