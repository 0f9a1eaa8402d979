# SPDX-License-Identifier: GPL-2.0
"""The life of the Debian packages in a guest that boots systemd. Each test needs the one before."""

import shutil
from pathlib import Path

import installed
from builds import NEXT_VERSION, VERSION, debs, install_second_kernel, kernel_debs, purge, slow
from guest import run


def test_install_and_modprobe():
    assert not installed.traces() and not shutil.which("gpuio-getstats")
    run("systemctl", "start", "systemd-udevd")
    slow("dpkg", "--install", *debs(VERSION))
    run("modprobe", "gpuio_acct")
    installed.assert_running()


def test_the_services_count_both_paths_after_a_reload(filesystem, tmp_path):
    installed.assert_both_paths_count_after_a_reload(filesystem(), tmp_path)


def test_an_agent_builds_against_the_library(tmp_path):
    installed.assert_an_agent_builds(tmp_path)


def test_dkms_builds_for_a_second_kernel():
    release = install_second_kernel()
    assert run("modinfo", "-k", release, "-Fvermagic", "gpuio_acct").stdout.split()[0] == release
    purge(*kernel_debs("image-*", "headers-*-amd64"))
    assert not list(Path("/usr/lib/modules", release).rglob("gpuio*"))


def test_an_upgrade_keeps_the_counters_and_the_options():
    installed.assert_the_counters_outlive(lambda: slow("dpkg", "--install", *debs(NEXT_VERSION)))


def test_a_purge_leaves_nothing():
    owned = run("dpkg", "--listfiles", *(deb.name.split("_")[0] for deb in debs(VERSION))).stdout
    purge(*debs(NEXT_VERSION))
    installed.assert_gone(owned)
