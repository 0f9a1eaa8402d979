# SPDX-License-Identifier: GPL-2.0
"""The life of the RPMs in a guest that boots systemd. Each test needs the one before."""

import shutil
from pathlib import Path

import installed
from builds import NEXT_VERSION, VERSION, rpm, rpms, slow
from guest import run
from saved_runs import AFTER


def test_install_enables_no_service():
    assert not installed.traces() and not shutil.which("gpuio-getstats")
    run("systemctl", "start", "systemd-udevd")
    rpm("--install", *rpms(VERSION))
    for name in installed.UNITS:
        assert installed.unit(name, "UnitFileState") == "disabled"
        assert installed.unit(name, "ActiveState") == "inactive"


def test_the_exporter_loads_the_module():
    assert not Path("/sys/module/gpuio_acct").exists()
    run("systemctl", "enable", "--now", "gpuio-exporter")
    installed.assert_running()


def test_the_services_count_both_paths_after_a_reload(filesystem, tmp_path):
    installed.assert_both_paths_count_after_a_reload(filesystem(), tmp_path)


def test_an_agent_builds_against_the_library(tmp_path):
    installed.assert_an_agent_builds(tmp_path)


def test_python_reads_a_saved_run(tmp_path):
    assert "100% of 24.0 MiB" in slow("python3", "-m", "gpuio", "report", AFTER, cwd=tmp_path)


def test_an_upgrade_keeps_the_counters_and_the_options():
    installed.assert_the_counters_outlive(lambda: rpm("--upgrade", *rpms(NEXT_VERSION)))
    assert installed.unit("gpuio-exporter", "UnitFileState") == "enabled"


def test_erasing_leaves_nothing():
    owned = run("rpm", "--query", "--list", "--package", *rpms(VERSION), *rpms(NEXT_VERSION)).stdout
    rpm("--erase", *(path.stem for path in rpms(NEXT_VERSION)))
    # No package owns this file of the administrator's.
    Path("/etc/default/gpuio-exporter").unlink()
    installed.assert_gone(owned)
    assert not run("rpm", "--query", "--all").stdout
