# SPDX-License-Identifier: GPL-2.0
"""Every rule, on saved machines. This shows that a rule reads its evidence and is heard.

That the real libraries behave as the rules say is for tools/test_causes.py and its neighbours.
In what is expected, "?" marks a finding that is only possible, and ":" a word that it must have.
"""

import errno
import json
import os
import re
from pathlib import Path

import pytest
from client import TOOL, words
from guest import run
from machines import (AMD, CONFIG, DATA, FABRIC, FAR, FILE, GPU, GPU_PORT, KFD_NODE, NODE,
                      NVIDIA_FS, NVIDIA_P2PDMA, P2PDMA_KEYS, P2PDMA_SYMBOLS, PLAIN, ROOT_BUS, Link,
                      disk, gpu, judge, kernel, mounted, multipath, nvme, registry, settings,
                      stacked, symbols, variables)

NO_MEMORY = gpu(p2pmem__size=None)
GRACE = NO_MEMORY | gpu(device="0x2342") | registry("")
NFS_TCP, NFS_RDMA = mounted("nfs4", "rw,proto=tcp"), mounted("nfs", "rw,proto=rdma")
ARRAY = "E:MD_LEVEL=raid0\nE:MD_DEVICE_dev_nvme0n1_DEV=/dev/nvme0n1\n"
RAID0 = stacked("md0", ARRAY, md__level="raid0")
LVM = stacked("dm-0", dm__uuid="LVM-abc")
SATA = disk(f"{FAR}/ata1/block/sda", "8:0")
RDMA = {"/dev/infiniband/rdma_cm": NODE, "/sys/module/nvidia_peermem/version": "580"}
ADDRESS = {"fs.weka.rdma_dev_addr_list": ["192.0.2.1"]}
WEKA = NVIDIA_FS | mounted("wekafs") | RDMA | settings(ADDRESS)
LUSTRE = NVIDIA_FS | mounted("lustre") | symbols("lustre_v1_register_nvfs_dma_ops\t[lnet]")
NEW_AMD = AMD | symbols("kfd_ais_rw_file\t[amdgpu]", "ais_block_slave_count_filldir\t[amdgpu]")
ANY_FILESYSTEM = variables(HIPFILE_UNSUPPORTED_FILE_SYSTEMS="true")
FORCED = variables(CUFILE_FORCE_COMPAT_MODE="True")
POSIX_KEY = settings({"properties.vanilla_posix_io_mode": True})
# One extended capability: ACS, with its bit for redirecting requests set.
ACS = {f"{GPU_PORT}/config": bytes(256) + b"\x0d\0\1\0\0\0\4\0"}


def ext4(options):
    return mounted("ext4", options, "259:0")


def bridge(device):
    return nvme(FAR) | {f"{ROOT_BUS}/0000:00:00.0/device": device}


FORESEEN = {
    "nvidia-fs": (NVIDIA_FS, ""),
    "p2pdma": (NVIDIA_P2PDMA, ""),
    "ais": (AMD, ""),
    "plain": (PLAIN, ""),

    "variable": (NVIDIA_FS | FORCED, "forced-by-variable"),
    "key": (NVIDIA_FS | settings({"properties.force_compat_mode": True}), "forced-by-key"),
    "posix-key": (NVIDIA_FS | POSIX_KEY, "forced-by-key?:vanilla_posix_io_mode"),
    "short-posix-key": (NVIDIA_FS | settings({"properties.posix_io_mode": True}),
                        "forced-by-key?:posix_io_mode"),
    "batch-size": (NVIDIA_FS | settings({"properties.io_batchsize": 512}),
                   "configuration-invalid:256"),
    "no-object": (NVIDIA_FS | {CONFIG: "{\n,}"}, "configuration-invalid:line"),
    "log-directory": (NVIDIA_FS | settings({"logging.dir": "/nowhere"}), "log-directory"),
    "lost-configuration": (NVIDIA_FS | {CONFIG: Link("/dev/null")}, "configuration-ignored?"),
    "denylist": (NVIDIA_FS | settings({"denylist.mounts": [DATA + "/"]}), "denylist"),

    "no-gpu-node": (NVIDIA_FS | {"/dev/nvidiactl": ""}, "gpu-node:device"),
    "no-nvidia-fs-node": (NVIDIA_FS | {"/dev/nvidia-fs0": None}, "nvidia-fs-nodes"),
    "no-sysfs": (NVIDIA_FS | {"/sys/dev/block/259:0": None}, "no-sysfs"),
    "no-udev": (NVIDIA_FS | {"/run/udev/data/b259:0": None}, "no-udev"),

    "neither": (NVIDIA_P2PDMA | settings({}), "no-fastpath"),
    "off-for-nvme": (NVIDIA_P2PDMA | settings(P2PDMA_KEYS | {"block.nvme.use_pci_p2pdma": False}),
                     "p2pdma-off-for-storage no-nvidia-fs"),
    "unset-for-nvme": (NVIDIA_P2PDMA | settings({"properties.use_pci_p2pdma": True}),
                       "p2pdma-unset-for-storage?"),
    "unset-for-raid": (NVIDIA_P2PDMA | RAID0, "no-nvidia-fs p2pdma-unset-for-storage:block.raid"),
    "no-hooks": (NVIDIA_FS | symbols(), "nvme-hooks"),
    "no-driver": (PLAIN | gpu(vendor="0x1002"), "no-gpu-driver"),
    "proprietary": (NVIDIA_P2PDMA | {"/proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX"},
                    "no-nvidia-fs proprietary-driver"),
    "write-combined": (NVIDIA_P2PDMA | NO_MEMORY | registry("RMForceStaticBar1=1"),
                       "no-nvidia-fs static-bar:without.RmForceDisableIomapWC=1\\.$"),
    "driver-570": (NVIDIA_P2PDMA | NO_MEMORY | registry("RmForceDisableIomapWC=1", "570.86.15"),
                   "no-nvidia-fs static-bar:without.a.static"),
    "no-memory-yet": (NVIDIA_P2PDMA | NO_MEMORY, "no-p2p-memory?"),
    "old-kernel": (PLAIN | kernel("5.15.0") | symbols(), "old-kernel"),
    "backport": (PLAIN | kernel("5.14.0-427.el9"), ""),
    "iommu": (NVIDIA_FS | gpu(iommu_group__type="DMA-FQ"), "iommu?"),
    "acs": (NVIDIA_FS | ACS, "acs?"),
    "trusted-bridge": (PLAIN | nvme(FAR), ""),
    "refused-bridge": (PLAIN | bridge("0x29c0"), "host-bridge"),
    "unknown-bridge": (PLAIN | bridge("0x1234"), "host-bridge?"),
    "grace": (NVIDIA_P2PDMA | GRACE | gpu(iommu_group__type="DMA"), ""),
    "grace-multipath": (NVIDIA_P2PDMA | GRACE | multipath() | kernel("6.8.0"), ""),

    "overlay": (NVIDIA_FS | mounted("overlay"), "container-layer"),
    "tmpfs": (NVIDIA_FS | mounted("tmpfs"), "filesystem:tmpfs"),
    "plain-tmpfs": (PLAIN | mounted("tmpfs"), "filesystem:tmpfs"),
    "ext4-defaults": (NVIDIA_FS | ext4("rw"), "ext4-data-mode:spelled"),
    "ext4-no-journal": (NVIDIA_FS | ext4("rw") | {"/sys/fs/ext4/nvme0n1/journal_task": "<none>"},
                        "ext4-no-journal"),
    "plain-journal": (PLAIN | ext4("rw,data=journal"), "ext4-data-mode"),
    "lvm": (NVIDIA_FS | LVM, "device-mapper:LVM"),
    "raid0": (NVIDIA_FS | RAID0, ""),
    "raid1": (NVIDIA_FS | stacked("md0", md__level="raid1"), "raid-level:raid1"),
    "raid-udev": (NVIDIA_FS | stacked("md0", md__level="raid0"), "raid-udev"),
    "raid-p2pdma": (PLAIN | RAID0 | kernel("6.12.0"), "raid-p2pdma"),
    "loop": (NVIDIA_FS | disk("/sys/devices/virtual/block/loop0", "7:0"), "loop-device"),
    "sata": (NVIDIA_FS | SATA, "not-nvme:sda"),
    "scsi-hooks": (NVIDIA_FS | SATA | symbols("scsi_v1_register_nvfs_dma_ops"), ""),
    "multipath": (PLAIN | multipath() | kernel("6.12.0"), "nvme-multipath"),
    "new-multipath": (NVIDIA_P2PDMA | multipath(), "nvme-multipath?"),

    "nvme-tcp": (NVIDIA_FS | nvme(FABRIC, "tcp"), "nvme-transport:tcp"),
    "nvme-rdma": (NVIDIA_FS | multipath(FABRIC, "rdma"), "nvme-hooks:nvme_rdma"),
    "nfs-tcp": (NVIDIA_FS | NFS_TCP, "nfs-transport client-hooks"),
    "nfs-rdma": (NVIDIA_FS | NFS_RDMA, "client-hooks"),
    "nfs-hooks": (NVIDIA_FS | NFS_RDMA | symbols("rpcrdma_register_nvfs_dma_ops"), ""),
    "nfs-only-p2pdma": (NVIDIA_P2PDMA | NFS_RDMA, "no-nvidia-fs:nfs client-hooks"),
    "nfs-p2pdma-key": (NVIDIA_FS | NFS_RDMA | symbols("rpcrdma_register_nvfs_dma_ops")
                       | settings(P2PDMA_KEYS | {"fs.nfs.use_pci_p2pdma": True}),
                       "p2pdma-unsupported:fs.nfs"),
    "lustre": (LUSTRE, ""),
    "lustre-no-hooks": (LUSTRE | symbols(), "client-hooks:lustre"),
    "lustre-no-driver": (LUSTRE | {"/proc/driver/nvidia-fs/version": None}, "no-nvidia-fs:lustre"),
    "weka": (WEKA, ""),
    "weka-bare": (NVIDIA_FS | mounted("wekafs"), "rdma-node rdma-addresses peer-memory?"),

    "hipfile-variable": (AMD | variables(HIPFILE_FORCE_COMPAT_MODE="TRUE"), "forced-by-variable"),
    "hipfile-longer-word": (AMD | variables(HIPFILE_FORCE_COMPAT_MODE="truest"), ""),
    "small-bar": (AMD | NO_MEMORY, "ais-off"),
    "virtual-function": (AMD | NO_MEMORY | gpu(physfn__class=""), "virtual-function"),
    "apu": (AMD | NO_MEMORY | {f"{KFD_NODE}/properties":
                               "cpu_cores_count 8\nlocation_id 768\ndomain 0\n"}, "apu"),
    "mainline": (AMD | symbols(*P2PDMA_SYMBOLS), "no-ais"),
    "no-p2pdma": (AMD | NO_MEMORY | symbols("kfd_ais_rw_file"), "kernel-without-p2pdma"),
    "no-kfd": (AMD | {"/dev/kfd": None}, "gpu-node:kfd"),
    "guest": (AMD | {"/proc/cpuinfo": "flags\t: fpu hypervisor\n"}, "virtual-machine?"),
    "ais-defaults": (AMD | ext4("rw"), ""),
    "ais-writeback": (AMD | ext4("rw,data=writeback"), "ext4-data-mode:writeback"),
    "ais-old-md": (AMD | RAID0, "device-stack"),
    "ais-md": (NEW_AMD | RAID0, ""),
    "ais-lvm": (NEW_AMD | LVM, ""),
    "ais-parity": (NEW_AMD | stacked("md0", md__level="raid5"), "device-stack:raid5"),
    "ais-crypt": (NEW_AMD | stacked("dm-0", dm__uuid="CRYPT-LUKS2-a"), "device-stack:dm-crypt"),
    "ais-multipath": (AMD | multipath(), "nvme-multipath"),
    "ais-fabric": (AMD | multipath(FABRIC, "rdma"), ""),
    "ais-nfs": (AMD | NFS_RDMA, "filesystem:told"),
    "ais-nfs-allowed": (AMD | NFS_RDMA | ANY_FILESYSTEM, ""),
    "ais-nfs-tcp": (AMD | NFS_TCP | ANY_FILESYSTEM, "nfs-transport"),
    "ais-lustre": (AMD | mounted("lustre"), "filesystem:lustre"),
    "ais-lustre-allowed": (AMD | mounted("lustre") | ANY_FILESYSTEM, "filesystem:only.block"),
    "ais-f2fs-allowed": (AMD | mounted("f2fs", device="259:0") | ANY_FILESYSTEM, "filesystem?"),
}

# The flags of a set-up, as in gpuio_acct.h.
LOADED, OPEN, CLOSED, HOOKS, FORKED = 2, 4, 8, 16, 128
SOUND = LOADED | OPEN | HOOKS


def fallback(reason="undetermined", **more):
    return {"path": "fallback", "reason": reason, "direction": "read", "ops": 1, "bytes": 4096,
            "api": "cufile", "flags": SOUND} | more


def failed(path, error, **more):
    return {"path": path, "error": error, "api": "cufile", "flags": SOUND} | more


def refused(event, error, **more):
    return {"event": event, "error": error, "api": "cufile", "flags": SOUND} | more


CLOSED_FALLBACK = fallback("compat-mode", flags=LOADED | CLOSED | HOOKS)
EXPLAINED = {
    "nothing-shows": (NVIDIA_FS, fallback(), ""),
    "by-the-program": (NVIDIA_FS, CLOSED_FALLBACK | {
        "log": "NOTICE forcing cufile into compatible mode\n"}, "forced-by-program:itself.forced"),
    "by-its-own-file": (NVIDIA_FS, CLOSED_FALLBACK, "forced-by-program:changed"),
    "unopened": (NVIDIA_FS, CLOSED_FALLBACK | {"job": 0}, "nvidia-fs-unopened"),
    "posix-key": (NVIDIA_FS | POSIX_KEY, fallback(
        log="NOTICE forcing cufile into vanilla posix io mode\n"), "forced-by-key:vanilla"),
    "declined": (NVIDIA_P2PDMA, fallback("p2pdma-unused", flags=0),
                 "no-nvidia-fs p2pdma-declined"),
    "old-runtime": (AMD, fallback(api="hipfile"), "hip-runtime?"),
    "logged": (NVIDIA_FS, fallback(log="[pid=1] ERROR  something new\n"), "log?"),
    "journaled": (NVIDIA_FS, fallback(inode_flags=0x4000), "file-attributes:chattr"),
    "encrypted": (NVIDIA_FS, fallback(inode_flags=0x800), "file-attributes:encrypts"),
    "attributes-in-log": (NVIDIA_FS, fallback(log="NOTICE unsupported ext4 inode flags\n"),
                          "file-attributes:attributes"),
    "small-calls": (LUSTRE | settings({"fs.lustre.posix_gds_min_kb": 4}), fallback(),
                    "small-calls"),
    "large-calls": (LUSTRE | settings({"fs.lustre.posix_gds_min_kb": 4}), fallback(bytes=8192), ""),
    "weka-writes": (WEKA, fallback(direction="write"), "rdma-writes:fs.weka.rdma_write_support"),
    "no-rdma-writes": (LUSTRE | settings({"properties.gds_rdma_write_support": False}),
                       fallback(direction="write"), "rdma-writes:gds_rdma_write_support"),
    "weka-writes-on": (WEKA | settings(ADDRESS | {"fs.weka.rdma_write_support": True}),
                       fallback(direction="write"), ""),
    "nfs-tcp": (NVIDIA_FS | NFS_TCP, fallback(), "nfs-transport client-hooks"),
    "nfs-tcp-of-many": (NVIDIA_FS | NFS_TCP, fallback(job=0), "nfs-transport client-hooks"),
    "nfs-tcp-no-driver": (NVIDIA_P2PDMA | NFS_TCP, fallback("no-driver", flags=0),
                          "nfs-transport no-nvidia-fs client-hooks"),
    "misaligned-on-tmpfs": (NVIDIA_FS | mounted("tmpfs"), fallback("unaligned-size"), "filesystem"),

    "file-type": (NVIDIA_FS, refused("handle-register", 5018, mode=0o20666), "file-type"),
    "open-flag": (NVIDIA_FS, refused("handle-register", 5019, open_flags=os.O_APPEND),
                  "open-flag:O_APPEND"),
    "not-direct": (NVIDIA_FS, refused("handle-register", 5020), "not-direct"),
    "not-open": (NVIDIA_FS, refused("handle-register", 5022, mode=0), "not-open"),
    "twice": (NVIDIA_FS, refused("buf-register", 5023), "registered-twice"),
    "memory-type": (NVIDIA_FS, refused("buf-register", 5013), "memory-type"),
    "buffer-range": (NVIDIA_FS, refused("buf-register", 5014), "buffer-range"),
    "no-room": (NVIDIA_FS, refused("buf-register", 5036), "pinning:BAR1"),
    "no-pinning": (NVIDIA_FS, refused("nvfs-map", 0), "pinning:did.not.pin"),
    "batch-size": (NVIDIA_FS | settings({"properties.io_batchsize": 64}),
                   refused("batch-setup", 5022), "batch-size:1.to.64"),
    "deregistered": (NVIDIA_FS, failed("call", 5027), "not-registered"),
    "iommu": (NVIDIA_FS | gpu(iommu_group__type="DMA"), failed("fastpath", errno.EIO), "iommu"),
    "no-handle": (NVIDIA_FS, failed("call", 0, device=0), "error not-registered?"),
    "forked": (NVIDIA_FS, failed("call", 5011, flags=SOUND | FORKED), "forked"),
    "bad-drive": (NVIDIA_FS, failed("fastpath", errno.EIO), "error:EIO"),
    "full": (NVIDIA_FS, failed("fallback", errno.ENOSPC), f"error:{DATA}.*ENOSPC"),
    # What keeps I/O from the fastpath is no cause of a failure elsewhere.
    "own-read": (NVIDIA_FS | NFS_TCP | FORCED, failed("bypass", errno.ESTALE), "error:ESTALE"),
    "own-write": (NVIDIA_P2PDMA | settings({}) | ext4("rw"), failed("bypass", errno.EINVAL),
                  "error:EINVAL"),
}


def key_of(finding):
    return finding["name"], finding["basis"], finding["remedy"]


@pytest.fixture(scope="module")
def findings(tmp_path_factory):
    """findings(table, case) is the report on that case, which runs once."""
    reports = {}

    def report_of(table, case):
        root = tmp_path_factory.mktemp("machine")
        if table is FORESEEN:
            done = judge(table[case][0], root, TOOL, "--json", "--check", FILE)
            assert done.stdout, done.stderr
            return json.loads(done.stdout)["paths"][0]["gpus"][0] | {"status": done.returncode}
        machine, row, _ = table[case]
        done = judge(machine, root, "diagnose", FILE, GPU,
                     *(f"{name}={value}" for name, value in row.items()))
        assert not done.returncode, done.stderr
        return json.loads(done.stdout)

    def once(table, case):
        if (id(table), case) not in reports:
            reports[id(table), case] = report_of(table, case)
        return reports[id(table), case]

    return once


def assert_found(found, expected):
    wanted = [each.partition(":") for each in expected.split()]
    assert [each["name"] + "?" * (each["basis"] == "possible") for each in found] == \
        [name for name, _, _ in wanted]
    for each, (_, _, pattern) in zip(found, wanted):
        assert re.search(pattern, each["finding"])


@pytest.mark.parametrize("case", FORESEEN)
def test_check_foresees(findings, case):
    report, expected = findings(FORESEEN, case), FORESEEN[case][1]
    # Whether the drive's driver has hooks is beside the point where nvidia-fs is not loaded.
    assert_found([each for each in report["diagnosis"]
                  if each["name"] != "nvme-hooks" or "nvme-hooks" in expected], expected)
    assert report["status"] == any("?" not in each for each in expected.split())


@pytest.mark.parametrize("case", EXPLAINED)
def test_a_row_is_explained_under_the_heading_of_its_first_finding(findings, case):
    report, (_, row, expected) = findings(EXPLAINED, case), EXPLAINED[case]
    assert_found([each for each in report["diagnosis"] if each["name"] != "nvme-hooks"], expected)
    sure = [each["reason"] for each in report["diagnosis"] if each["basis"] != "possible"]
    if "reason" in row:
        assert report["reason"] == [*sure, row["reason"]][0]


def test_every_rule_has_a_case_and_is_in_the_manual(findings):
    rules = json.loads(run("diagnose").stdout)["diagnosis"]
    heard = {key_of(each) for table in (FORESEEN, EXPLAINED) for case in table
             for each in findings(table, case)["diagnosis"]}
    assert set(map(key_of, rules)) - heard == set()
    manual = (Path(__file__).parents[2] / "Documentation/diagnosis.md").read_text()
    assert {rule["name"] for rule in rules if f"`{rule['name']}`" not in manual} == set()


def test_text_has_the_verdict_the_finding_and_the_fix(tmp_path):
    done = judge(NVIDIA_FS | NFS_TCP, tmp_path, TOOL, "--check", DATA)
    assert words(done.stdout).startswith(
        f"{DATA}: cannot take the fastpath nfs4, mounted on {DATA} {GPU}: no fastpath "
        f"Seen: {DATA} is NFS, mounted without proto=rdma. Fix: Mount it with -o proto=rdma")
