# SPDX-License-Identifier: GPL-2.0
"""install.md's commands under Secure Boot. The script secure-boot gives each class a boot."""

from pathlib import Path

import pytest
from guest import GPU0, MIB, drive, fio, getstats, run, unload_module
from signing import BY_A_STRANGER, BY_DKMS_FOR_FLEET, FLEET, MANUAL, UNSIGNED, documented
from uefi import PASSWORD
from vendors import (CUFILE, Library, NvidiaFs, attach, data_file, describe_to_udev, nvidia,
                     nvidia_fs)

REFUSAL = "Key was rejected by service"


@pytest.fixture(scope="module", autouse=True)
def secure_boot():
    run("mount", "-t", "efivarfs", "efivarfs", "/sys/firmware/efi/efivars")
    run("mount", "-t", "securityfs", "securityfs", "/sys/kernel/security")
    assert run("mokutil", "--sb-state").stdout == "SecureBoot enabled\n"
    assert "Secure boot enabled" in run("dmesg").stdout
    assert "[integrity]" in Path("/sys/kernel/security/lockdown").read_text()


@pytest.fixture(autouse=True)
def unloaded():
    yield
    unload_module()


def assert_refused(*command):
    done = run(*command, check=False)
    assert done.returncode and REFUSAL in done.stderr
    assert not Path("/sys/module/gpuio_acct").exists()


def signer(module):
    return run("modinfo", "-F", "signer", module).stdout.strip()


def assert_counts_peer_to_peer():
    [job] = fio({"filename": drive("md0"), "memory": GPU0, "rw": "read", "bs": "64k", "size": "1m"})
    assert getstats()["fastpath"]["read"]["bytes"] == job["read"]["io_bytes"] == MIB


class TestNotEnrolled:
    def test_dkms_module_is_refused_in_the_manuals_words(self):
        assert f'"{REFUSAL}"' in MANUAL
        assert signer("gpuio_acct") == "DKMS module signing key"
        assert_refused(*documented("modprobe"))
        assert not getstats("--check")["module"]["loaded"]

    @pytest.mark.parametrize("path", [FLEET / "gpuio_acct.ko", BY_DKMS_FOR_FLEET],
                             ids=["sign-file", "dkms"])
    def test_the_fleets_module_is_refused(self, path):
        assert signer(path) == "Fleet"
        assert_refused("insmod", path)

    def test_importing_the_keys_is_not_enough(self):
        for path in "/var/lib/dkms/mok.pub", "certificate.der":
            run(*documented(f"mokutil --import {path}"), cwd=FLEET, input=f"{PASSWORD}\n" * 2)
        pending = run("mokutil", "--list-new").stdout
        assert "CN=DKMS module signing key" in pending and "CN=Fleet" in pending
        assert_refused(*documented("modprobe"))


class TestEnrolled:
    @pytest.mark.parametrize("probes", [False, True], ids=["plain", "probed"])
    def test_dkms_module_counts_both_paths(self, filesystem, probes):
        run(*documented("modprobe"))
        if probes:
            attach(CUFILE)
        assert run(*documented("modinfo")).stdout == "DKMS module signing key\n"
        assert "E" not in Path("/sys/module/gpuio_acct/taint").read_text()
        assert_counts_peer_to_peer()

        path = data_file(filesystem(), MIB)
        describe_to_udev(path.parent)
        with nvidia(), Library(CUFILE) as program:
            [moved] = program("read", program.open(path), program.alloc(0, MIB), MIB - 1)
            report = getstats("-p", program.pid)
        assert report["fallback"]["read"]["bytes"] == moved == MIB - 1
        if probes:
            assert report["call"]["read"]["bytes"] == moved

    def test_nvidia_fs_is_counted_and_check_says_so(self):
        run(*documented("modprobe"))
        with nvidia(), nvidia_fs(), NvidiaFs() as program:
            target = program.open(), program.buffer(0, MIB)
            assert program("io", "read", "sync", *target, MIB) == [MIB]
            assert getstats("-p", program.pid)["fastpath"]["read"]["bytes"] == MIB
            report = getstats("--check")
        sources = {source["name"]: source["state"] for source in report["sources"]}
        assert {sources[name] for name in ("p2pdma", "nvfs", "file")} == {"active"}
        assert "failed" not in sources.values() and not any(report["losses"].values())
        assert report["coverage"]["fastpath"] == {"state": "complete"}
        assert report["coverage"]["fallback"] == {"state": "complete"}
        assert "Lockdown: gpuio" not in run("dmesg").stdout

    @pytest.mark.parametrize("path", [UNSIGNED, BY_A_STRANGER], ids=["unsigned", "stranger"])
    def test_other_modules_are_still_refused(self, path):
        assert_refused("insmod", path)

    def test_dkms_signs_with_the_fleets_key(self):
        run("insmod", BY_DKMS_FOR_FLEET)
        assert_counts_peer_to_peer()

    def test_sign_file_needs_no_dkms(self):
        Path(run("modinfo", "-n", "gpuio_acct").stdout.strip()).unlink()
        run(*documented("install"), cwd=FLEET)
        run(*documented("depmod"))
        run(*documented("modprobe"))
        assert signer("gpuio_acct") == "Fleet"
        assert_counts_peer_to_peer()
