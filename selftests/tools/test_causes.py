# SPDX-License-Identifier: GPL-2.0
"""Reports and --check name the real cause. The library and nvidia-fs are NVIDIA's own.

Whether a set-up has a fastpath is decided by nvidia-fs's own count of reads.
"""

import json
import os
from pathlib import Path

import pytest
from causes import NEW, SIZE, deciding, job, launched, told
from client import TOOL, background, moved, words
from exporter import Exporter, scrape
from guest import MIB, NOBODY, PATIENCE_S, getstats, run
from setups import device_mapper, loop_device, nvfs_reads, raid, saved_symbols, unhooked_nvidia_fs
from vendors import CUFILE, CUFILE_NEW, GDSCHECK, NVFS_DISK, Library, attach, nvidia, setting

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]


@pytest.fixture(scope="module", autouse=True)
def drivers(shared_module):
    with nvidia():
        yield


@pytest.fixture
def probes():
    """A launch attaches a library that only its command names too late for the first call."""
    attach(*filter(Path.exists, (CUFILE, CUFILE_NEW)))
    yield
    run(TOOL, "--detach")


def array(level):
    """What mdadm tells udev."""
    return (f"E:MD_LEVEL=raid{level}\nE:MD_DEVICES=1\nE:MD_DEVICE_dev_nvme99n1_ROLE=0\n"
            f"E:MD_DEVICE_dev_nvme99n1_DEV={NVFS_DISK}\n")


FORCE = "CUFILE_FORCE_COMPAT_MODE"
NO_NVFS = {"driver": None, "device": "near"}
P2PDMA = {"properties.use_pci_p2pdma": True, "block.nvme.use_pci_p2pdma": True}
# The set-up, the report's reason, the deciding rule, and what its words must hold.
FALLBACKS = {
    "ext4-defaults": ({"options": ""}, "mount-options", "ext4-data-mode",
                      ["{mount}", "data=ordered"]),
    "ext4-journal": ({"options": "data=journal"}, "mount-options", "ext4-data-mode",
                     ["{mount}", "data=journal"]),
    "ext4-no-journal": ({"options": "", "features": "^has_journal"}, "mount-options",
                        "ext4-no-journal", ["{mount}", "tune2fs"]),
    "journaled-file": ({"then": "chattr +j {path}"}, "filesystem", "file-attributes", ["lsattr"]),
    "tmpfs": ({"kind": "tmpfs"}, "filesystem", "filesystem", ["{mount}", "tmpfs"]),
    "lvm": ({"device": device_mapper}, "device", "device-mapper", ["{mount}", "LVM"]),
    "loop": ({"device": loop_device}, "device", "loop-device", ["{mount}", "loop"]),
    "raid1": ({"device": lambda: raid(1, NVFS_DISK), "udev": array(1)}, "device",
              "raid-level", ["md0", "raid1"]),
    "raid0-unknown": ({"device": lambda: raid(0, NVFS_DISK)}, "device", "raid-udev", ["MD_LEVEL"]),
    "variable": ({"env": {FORCE: "True"}}, "forced", "forced-by-variable", [FORCE]),
    "key": ({"settings": {"properties.force_compat_mode": True}}, "compat-mode", "forced-by-key",
            ["{json}", "force_compat_mode"]),
    "no-nvidia-fs": (NO_NVFS, "p2pdma-unused", "no-fastpath", ["nvidia-fs", "use_pci_p2pdma"]),
    "no-nvidia-fs-unaligned": (NO_NVFS | {"size": 1_000_000}, "p2pdma-unused", "no-fastpath",
                               ["nvidia-fs", "use_pci_p2pdma"]),
    "no-nodes": ({"without": "/dev/nvidia-fs*"}, "compat-mode", "nvidia-fs-nodes",
                 ["/dev/nvidia-fs0"]),
    "one-node-missing": ({"without": "/dev/nvidia-fs7"}, "compat-mode", "nvidia-fs-nodes",
                         ["/dev/nvidia-fs7"]),
    "no-hooks": ({"driver": unhooked_nvidia_fs, "device": "near"}, "storage-driver", "nvme-hooks",
                 ["nvme driver", "nvidia-fs"]),
}
# Whether the library falls back or refuses is its own affair.
BARRED = {
    "denied-mount": ({"settings": {"denylist.mounts": ["{mount}/"]}}, "denylist", ["{mount}"]),
    "denied-device": ({"settings": {"denylist.devices": [NVFS_DISK]}}, "denylist", [NVFS_DISK]),
    "denied-filesystem": ({"settings": {"denylist.filesystems": ["ext4"]}}, "denylist", ["ext4"]),
    "denied-driver": ({"settings": {"denylist.drivers": ["nvme"]}}, "denylist", ["nvme"]),
    "no-sysfs": ({"without": "/sys/dev"}, "no-sysfs", ["/sys"]),
    "no-udev": ({"without": "/run/udev"}, "no-udev", ["/run/udev"]),
    "no-record": ({"udev": None}, "no-udev", ["/run/udev", "nvme99n1"]),
    "broken-json": ({"then": "sed -i 's/^}}/,}}/' {json}"}, "configuration-invalid", ["{json}"]),
    "quoted-flag": ({"settings": {"properties.allow_compat_mode": "true"}},
                    "configuration-invalid", ["{json}", "allow_compat_mode"]),
    "log-directory": ({"settings": {"logging.dir": "/nowhere"}}, "log-directory", ["/nowhere"]),
    "no-fallback": ({"settings": {"properties.allow_compat_mode": False}, "options": ""},
                    "ext4-data-mode", ["{mount}"]),
}
SOUND = {
    "plain": {},
    "unaligned": {"size": 1_000_000},
    "raid0": {"device": lambda: raid(0, NVFS_DISK), "udev": array(0)},
    "variable-is-1": {"env": {FORCE: "1"}},
    "variable-overrides-key": {"env": {FORCE: "false"},
                               "settings": {"properties.force_compat_mode": True}},
    "old-key": {"settings": {"blacklist.mounts": ["{mount}"]}},
}
# gdscheck -f only registers the file, which works in compatibility mode too.
GDSCHECK_AGREES = "plain", "variable", "no-nodes", "no-hooks", "no-udev", "quoted-flag"
GDSCHECK_MISSES = "ext4-defaults", "tmpfs", "lvm", "denied-mount"


def run_and_check(it):
    """The job's report, nvidia-fs's count of its reads, and --check's status and findings."""
    status, verdict = it.check("-d", "gpu0")
    with nvfs_reads() as reads:
        report = launched(it.command)
    return report, reads[0], status, verdict["paths"][0]["gpus"][0]["diagnosis"]


def assert_names(text, names, it):
    for name in names:
        assert name.format(mount=it.path.parent, json=it.settings) in text


@pytest.mark.conda
@pytest.mark.parametrize("case", FALLBACKS)
def test_a_fallback_is_foretold_and_explained(case):
    setup, reason, rule, names = FALLBACKS[case]
    # Root's launch would probe its job, and a fallback's cause must not depend on that.
    with job(**setup) as it, setting("gpuio_acct", library="N"):
        report, reads, status, foretold = run_and_check(it)
    assert (reads, moved(report), status, report["call"]) == (0, (0, SIZE), 1, None)
    assert [(each["reason"], each["bytes"]) for each in report["reasons"]] == [(reason, SIZE)]
    assert report["diagnosis"][0]["name"] == rule
    assert_names(deciding(report), names, it)
    assert report["reasons"][0]["remedy"] == report["diagnosis"][0]["remedy"]
    assert [file["path"] for file in report["worst_files"]] == [str(it.path)]
    assert_names(next(told(each) for each in foretold if each["name"] == rule), names, it)


@pytest.mark.conda
@pytest.mark.parametrize("case", BARRED)
def test_a_bar_is_foretold_and_explained(case, probes):
    setup, rule, names = BARRED[case]
    with job(**setup) as it:
        report, reads, status, foretold = run_and_check(it)
    assert (reads, status) == (0, 1)
    for cause in foretold[0], report["diagnosis"][0]:
        assert cause["name"] == rule
        assert_names(told(cause), names, it)
    assert "undetermined" not in json.dumps(report)


@pytest.mark.conda
@pytest.mark.parametrize("case", SOUND)
def test_a_sound_job_gets_no_cause(case):
    with job(**SOUND[case]) as it:
        report, reads, status, foretold = run_and_check(it)
    assert reads and report["fastpath_percent"] == 100
    assert (status, foretold) == (0, [])
    assert report["diagnosis"] == report["refusals"] == report["worst_files"] == []


@pytest.mark.parametrize("library, code", [pytest.param(NEW, 5027, marks=pytest.mark.conda),
                                           ({}, 5030)], ids=["new", "old"])
def test_a_container_without_udev_is_told_of_the_file_the_code_and_udev(library, code, probes):
    with job(without="/run/udev", library=library) as it:
        done = run(TOOL, "--", *it.command, input="", check=False)
    own, _, report = done.stderr.partition("Fastpath share: ")
    assert f"cuFile error {code}" in own and report.splitlines()[0].endswith("refused a file")
    for name in it.path, f"failed with {code}, CU_FILE_", "/run/udev", "> ERROR cufio-udev":
        assert str(name) in words(report)


@pytest.mark.slow
@pytest.mark.conda
def test_p2pdma_that_was_asked_for_and_not_used_says_what_it_needs():
    with job(**NO_NVFS, settings=P2PDMA) as it:
        report = launched(it.command)
    everything = " ".join(map(told, report["diagnosis"]))
    assert moved(report) == (0, SIZE) and "undetermined" not in json.dumps(report)
    assert "nvidia-fs is not loaded" in everything and "RmForceDisableIomapWC" in everything


def test_a_refused_call_is_explained(probes):
    with job(), Library(CUFILE) as program:
        buffer = program.alloc(0, MIB)
        assert program("register", buffer, MIB) == [0]
        [twice] = program("register", buffer, MIB)
        [beyond] = program("register", program.alloc(0, MIB), 64 * MIB)
        [kind, _] = program("open", "/dev/null", "buffered")
        [closed, _] = program("open", "/no/such/file")
        report = getstats("-p", program.pid)
    causes = {each["code"]: each["cause"] for each in report["refusals"]}
    assert "already" in causes[twice] and "past the end" in causes[beyond]
    assert "regular file" in causes[kind] and "not open" in causes[closed]


@pytest.mark.conda
def test_all_causes_are_listed_and_the_log_is_quoted_to_a_user():
    with job(options="", env={FORCE: "true"}, settings={"logging.level": "INFO"}) as it:
        report = launched(it.command, user=NOBODY)
        first, second = report["diagnosis"][:2]
        log = Path(first["log"]).read_text()
    assert first["log_lines"]
    assert all(line in log and f"pid={report['pid']}" in line for line in first["log_lines"])
    assert FORCE in deciding(report)
    assert "data=ordered" in second["remedy"] and not second["deciding"]


@pytest.mark.conda
def test_a_live_process_a_listener_the_system_and_the_exporter_agree():
    with job(options="") as it, Exporter(), background(TOOL, "--listen") as listener:
        assert "listening" in listener.stderr.readline()
        before = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
        with background(*it.command) as reader:
            assert reader.stdout.readline().startswith(f"{SIZE} bytes")
            process, system = getstats("-p", reader.pid), getstats()
        after = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
        record = "".join(iter(listener.stdout.readline, f"  Worst file: {it.path}\n"))
        listener.terminate()
        assert listener.wait(PATIENCE_S) == 0
    [cause] = process["diagnosis"]
    assert str(it.path.parent) in cause["finding"] and words(cause["finding"]) in words(record)
    assert cause["finding"] in [each["finding"] for each in system["diagnosis"]]
    assert after["mount-options"] - before.get("mount-options", 0) == SIZE


@pytest.mark.slow
@pytest.mark.conda
def test_evidence_is_kept_that_is_gone_when_the_job_ends():
    with job(settings={"properties.force_compat_mode": True}) as it:
        report = launched(["sh", "-c", '"$@"; rm "$0"', it.settings, *it.command])
    assert it.settings in deciding(report) and "force_compat_mode" in deciding(report)


@pytest.mark.slow
@pytest.mark.conda
def test_check_judges_from_inside_a_process():
    with job(without="/dev/nvidia-fs*") as it, background(*it.command) as reader:
        reader.stdout.readline()
        inside = run(*saved_symbols(), TOOL, "--check", it.path, "-p", reader.pid, check=False)
        outside = run(*saved_symbols(), TOOL, "--check", it.path, check=False)
        stranger = run(TOOL, "--check", it.path, "-p", reader.pid, check=False, user=NOBODY)
    assert (inside.returncode, outside.returncode, stranger.returncode) == (1, 0, 5)
    assert "/dev/nvidia-fs0 is missing" in words(inside.stdout) and not stranger.stdout


def test_a_configuration_is_read_with_the_rights_of_its_job_and_never_waited_for():
    with job(settings={"denylist.mounts": ["{mount}"]}) as it:
        def verdict():
            with background(*it.prefix, "sh", "-c", "echo; cat", user=NOBODY) as process:
                process.stdout.readline()
                return run(*saved_symbols(), TOOL, "--check", it.path, "-p", process.pid,
                           check=False).stdout

        assert "denylist" in verdict()
        os.chmod(it.settings, 0o600)
        assert "denylist" not in verdict()
        os.unlink(it.settings)
        os.mkfifo(it.settings)
        assert "cannot be read as a regular file" in words(verdict())


@pytest.mark.sample("no-hooks")
@pytest.mark.conda
@pytest.mark.parametrize("case", [*GDSCHECK_AGREES, *GDSCHECK_MISSES])
def test_gdscheck_agrees_but_for_a_file_that_falls_back(case):
    with job(**SOUND[case] if case in SOUND else (FALLBACKS | BARRED)[case][0]) as it:
        status, _ = it.check("-d", "gpu0")
        of_file = run(*it.prefix, GDSCHECK, "-f", it.path, check=False)
        platform = run(*it.prefix, GDSCHECK, "-p", check=False)
    content = not of_file.returncode and "NVMe : nvfs" in words(platform.stdout)
    assert (status, content) == (case != "plain", case in ("plain", *GDSCHECK_MISSES))
