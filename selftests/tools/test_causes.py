# SPDX-License-Identifier: GPL-2.0
"""Reports name the real cause of a fallback or a refusal. The library is NVIDIA's own."""

import json
import shutil
from contextlib import ExitStack, contextmanager

import pytest
from client import TOOL, background, moved, words
from exporter import Exporter, scrape
from guest import MIB, NOBODY, PATIENCE_S, drive, getstats, run
from setups import configuration, container, nvfs_reads, scratch, unhooked_nvidia_fs, volume
from vendors import CUFILE, CUFILE_NEW, attach, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

SIZE = 2 * MIB
NEW = {"LD_LIBRARY_PATH": str(CUFILE_NEW.parent)}


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with nvidia():
        attach(*filter(lambda library: library.exists(), (CUFILE, CUFILE_NEW)))
        yield


@contextmanager
def job(driver=nvidia_fs, device=None, options="data=ordered", settings=None, env=None,
        without=None, size=MIB, library=NEW):
    """Yields a command that reads a whole file, that file, and the path of its cufile.json."""
    with ExitStack() as stack:
        if driver:
            stack.enter_context(driver())
        path = stack.enter_context(volume(*[drive(device)] if device else [], options=options))
        variables = stack.enter_context(configuration(settings)) | library | (env or {})
        yield ([*(container(without) if without else []), "env",
                *(f"{name}={value}" for name, value in variables.items()),
                "cufile-read", path, size], path, variables["CUFILE_ENV_PATH_JSON"])


def launched(command, *options, user=None):
    with scratch() as directory:
        run(TOOL, "--json", "-o", directory / "report", *options, "--", *command, input="",
            check=False, user=user)
        return json.loads((directory / "report").read_text())


def deciding(report):
    cause = report["diagnosis"][0]
    assert cause["deciding"]
    return f"{cause['finding']} {cause['remedy']}"


NO_NVFS = {"driver": None, "device": "near"}
CASES = {
    "ext4-defaults": ({"options": ""}, "mount-options", ["{mount}", "data=ordered"]),
    "variable": ({"env": {"CUFILE_FORCE_COMPAT_MODE": "true"}}, "forced",
                 ["CUFILE_FORCE_COMPAT_MODE"]),
    "key": ({"settings": {"properties.force_compat_mode": True}}, "compat-mode",
            ["{json}", "force_compat_mode"]),
    "no-nvidia-fs": (NO_NVFS, "p2pdma-unused", ["nvidia-fs", "use_pci_p2pdma"]),
    "no-nvidia-fs-unaligned": (NO_NVFS | {"size": 1_000_000}, "p2pdma-unused",
                               ["nvidia-fs", "use_pci_p2pdma"]),
    "no-nodes": ({"without": "/dev/nvidia-fs*"}, "compat-mode", ["/dev/nvidia-fs"]),
    "no-hooks": ({"driver": unhooked_nvidia_fs, "device": "near"}, "storage-driver",
                 ["nvme", "nvidia-fs"]),
}


@pytest.mark.conda
@pytest.mark.parametrize("case", CASES)
def test_a_job_that_has_ended_is_told_its_cause(case):
    setup, reason, names = CASES[case]
    with job(**setup) as (command, path, settings):
        report = launched(command)
    assert moved(report) == (0, SIZE)
    assert [(each["reason"], each["bytes"]) for each in report["reasons"]] == [(reason, SIZE)]
    for name in names:
        assert name.format(mount=path.parent, json=settings) in deciding(report)
    assert report["reasons"][0]["remedy"] == report["diagnosis"][0]["remedy"]
    assert [file["path"] for file in report["worst_files"]] == [str(path)]


@pytest.mark.conda
def test_a_sound_job_has_no_cause_even_if_it_is_unaligned():
    with job(size=1_000_000) as (command, _, _), nvfs_reads() as reads:
        report = launched(command)
    assert reads[0] and report["fastpath_percent"] == 100
    assert report["diagnosis"] == report["refusals"] == report["worst_files"] == []


@pytest.mark.parametrize("library, code", [pytest.param(NEW, 5027, marks=pytest.mark.conda),
                                           ({}, 5030)], ids=["new", "old"])
def test_a_container_without_udev_is_told_of_the_file_the_code_and_udev(library, code):
    with job(without="/run/udev", library=library) as (command, path, _):
        done = run(TOOL, "--", *command, input="", check=False)
    own, _, report = done.stderr.partition("Fastpath share: ")
    assert f"cuFile error {code}" in own and report.startswith("no GPU I/O; the library refused")
    for name in path, f"failed with {code}, CU_FILE_", "/run/udev":
        assert str(name) in words(report)


@pytest.mark.conda
def test_all_causes_are_listed_and_the_log_is_quoted_to_a_user():
    with job(options="", env={"CUFILE_FORCE_COMPAT_MODE": "true"},
             settings={"logging.level": "INFO"}) as (command, _, _):
        report = launched(command, user=NOBODY)
        first, second = report["diagnosis"][:2]
        assert first["log_lines"] and all(
            line in open(first["log"]).read() and f"pid={report['pid']}" in line
            for line in first["log_lines"])
    assert "CUFILE_FORCE_COMPAT_MODE" in deciding(report)
    assert "data=ordered" in second["remedy"] and not second["deciding"]


@pytest.mark.conda
def test_a_live_process_a_listener_the_system_and_the_exporter_agree():
    with job(options="") as (command, path, _), Exporter(), \
            background(TOOL, "--listen") as listener:
        assert "listening" in listener.stderr.readline()
        before = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
        with background(*command) as reader:
            assert reader.stdout.readline().startswith(f"{SIZE} bytes")
            process, system = getstats("-p", reader.pid), getstats()
        after = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
        record = "".join(iter(listener.stdout.readline, f"  Worst file: {path}\n"))
        listener.terminate()
        assert listener.wait(PATIENCE_S) == 0
    [cause] = process["diagnosis"]
    assert str(path.parent) in cause["finding"] and words(cause["finding"]) in words(record)
    assert cause["finding"] in [each["finding"] for each in system["diagnosis"]]
    assert after["mount-options"] - before.get("mount-options", 0) == SIZE


@pytest.mark.conda
def test_evidence_is_kept_that_is_gone_when_the_job_ends():
    with job(settings={"properties.force_compat_mode": True}) as (command, _, settings):
        report = launched(["sh", "-c", '"$@"; rm "$0"', settings, *command])
    assert settings in deciding(report) and "force_compat_mode" in deciding(report)


@pytest.mark.conda
def test_what_only_the_configuration_shows_is_not_undetermined():
    with job() as (command, path, settings):
        with configuration({"blacklist.mounts": [str(path.parent)]}) as other:
            shutil.copy(other["CUFILE_ENV_PATH_JSON"], settings)
            report = launched(command, "--files")
    assert moved(report)[0] == 0 and "blacklist" in deciding(report)
    assert "undetermined" not in json.dumps(report)
