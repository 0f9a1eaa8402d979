# SPDX-License-Identifier: GPL-2.0
"""Causes and libraries on real NFS and NVMe over fabrics, with the server in the guest too.

No driver here has hooks for nvidia-fs, so none of these has a fastpath.
"""

import fcntl
import json
import os
import select
import shutil
import struct
import subprocess
from contextlib import nullcontext

import gpuio
import nfs
import pytest
from causes import NEW, SIZE, Job, job, launched
from client import TOOL, moved, refusal
from exporter import Exporter, scrape
from fabrics import nvme_over, soft_roce
from guest import MIB, NOBODY, PATIENCE_S, drive, getstats, mounted, run
from libraries import TINY
from scopes import inside, tidy_cgroups
from setups import configuration, scratch
from vendors import CUFILE_NEW, Library, data_file, nvidia, nvidia_fs

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]


@pytest.fixture(scope="module")
def address(shared_module):
    with nvidia(), soft_roce() as ours:
        yield ours


def sure(findings):
    return [each["name"] for each in findings if each["basis"] != "possible"]


def assert_foretold_and_explained(it, reason, rules):
    status, verdict = it.check("-d", "gpu0")
    report = launched(it.command)
    assert (status, sure(verdict["paths"][0]["gpus"][0]["diagnosis"])) == (1, rules)
    assert (moved(report), sure(report["diagnosis"])) == ((0, SIZE), rules)
    assert [each["reason"] for each in report["reasons"]] == [reason]


@pytest.mark.sample("only-p2pdma")
@pytest.mark.conda
@pytest.mark.parametrize("rdma, driver, settings, reason, rules", [
    (False, nvidia_fs, {}, "mount-options", ["nfs-transport", "client-hooks"]),
    (True, nvidia_fs, {}, "storage-driver", ["client-hooks"]),
    (True, nullcontext, {"properties.use_pci_p2pdma": True}, "p2pdma-unused",
     ["no-nvidia-fs", "client-hooks"]),
], ids=["tcp", "rdma", "only-p2pdma"])
def test_nfs(address, rdma, driver, settings, reason, rules):
    with (driver(), mounted(device=drive("md0")) as local, configuration(settings) as env,
          nfs.mounted(local, rdma=address * rdma) as remote):
        prefix = ["env", *map("=".join, (env | NEW).items())]
        assert_foretold_and_explained(Job(prefix, data_file(remote, SIZE), "", MIB), reason, rules)


@pytest.mark.conda
def test_the_transport_of_nfs_decides_for_every_reader(address):
    with (nvidia_fs(), mounted(device=drive("md0")) as local, nfs.mounted(local) as remote,
          tidy_cgroups(), Exporter()):
        path, step = data_file(remote, SIZE), "system.slice/slurmstepd.scope/job_9/step_0"
        before = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
        with gpuio.measure() as block, Library(CUFILE_NEW, prefix=inside(step)) as program:
            assert program("read", program.open(path), program.alloc(0, MIB), MIB) == [MIB]
            reports = [getstats(*scope) for scope in (["-p", program.pid], ["--job", 9], ["--all"])]
            after = scrape().by("reason", "gpuio_fallback_reason_bytes_total")
    for report in reports:
        assert f"{remote} is NFS" in " ".join(each["finding"] for each in report["diagnosis"]
                                              if each["deciding"])
    assert after["mount-options"] - before.get("mount-options", 0) == MIB
    assert "proto=rdma" in block.reasons["mount-options"].cause


@pytest.mark.conda
@pytest.mark.parametrize("transport, reason, rules", [("tcp", "device", ["nvme-transport"]),
                                                      ("rdma", "storage-driver", ["nvme-hooks"])])
def test_nvme_over_fabrics(address, transport, reason, rules):
    with job(device=lambda: nvme_over(transport, drive("md0"), address)) as it:
        assert_foretold_and_explained(it, reason, rules)


def test_a_folder_of_links_is_judged_by_its_files():
    """As Hugging Face's cache is: snapshots/REVISION/NAME leads to a blob."""
    with mounted(device=drive("near")) as good, scratch() as bad:
        for folder, elsewhere in (good, bad), (bad, good):
            (folder / "blob").touch()
            (elsewhere / "snapshots/main").mkdir(parents=True)
            (elsewhere / "snapshots/main/model").symlink_to(folder / "blob")
        answers = [json.loads(run(TOOL, "--json", "--check", folder / "snapshots",
                                  check=False).stdout)["paths"] for folder in (good, bad)]
    assert [[(each["path"], each["mount"] == str(good)) for each in paths] for paths in answers] \
        == [[(f"{good}/snapshots/main/model", False)], [(f"{bad}/snapshots/main/model", True)]]


def test_check_has_autofs_mount_the_path():
    """The test is the daemon: it gets a request, mounts, and answers AUTOFS_IOC_READY."""
    run("modprobe", "autofs4")
    # autofs knows its daemon by a process group, and init's has no number.
    os.setpgid(0, 0)
    requests, theirs = os.pipe()
    with scratch() as point, open(requests, "rb", buffering=0) as pipe:
        run("mount", "-t", "autofs", "-o", f"fd={theirs},pgrp={os.getpgrp()},minproto=5,direct",
            "auto", point, pass_fds=[theirs])
        os.close(theirs)
        control = os.open(point, os.O_RDONLY)
        with subprocess.Popen([TOOL, "--json", "--check", point], stdout=subprocess.PIPE,
                              start_new_session=True) as check:
            assert select.select([pipe], [], [], PATIENCE_S)[0]
            _, _, token = struct.unpack_from("iiI", pipe.read(512))
            run("mount", "-t", "tmpfs", "data", point)
            fcntl.ioctl(control, 0x9360, token)
            report = json.load(check.stdout)
        os.close(control)
        run("umount", point)
        run("umount", point)
    assert report["paths"][0]["filesystem"] == "tmpfs"


def test_a_home_that_root_may_not_read_and_a_library_that_the_server_replaces(shared_module):
    def replaced():
        return [each["replaced"] for each in getstats("--libraries")["libraries"]]

    with mounted(device=drive("md0")) as local, nfs.mounted(local, squash=True) as remote:
        for name, mode in ("private", 0o700), ("open", 0o755):
            (local / name).mkdir(mode)
            shutil.copy(TINY, local / name / "libcufile.so")
            os.chown(local / name, NOBODY - 1, NOBODY - 1)
        status, message = refusal("--attach", remote / "private")
        assert status == 5 and "root_squash" in message and "holds no" not in message

        run(TOOL, "--attach", remote / "open")
        assert replaced() == [False]
        shutil.copy(TINY, local / "new")
        os.rename(local / "new", local / "open/libcufile.so")
        assert replaced() == [True] and "is not watched" in run(TOOL, "--libraries").stdout
        assert run(TOOL, "--attach", remote / "open").stdout.startswith("watching")
        run(TOOL, "--detach")
