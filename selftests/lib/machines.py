# SPDX-License-Identifier: GPL-2.0
"""A saved /sys, /proc, /dev and /run, on which the tools run in a mount namespace.

A machine is a dict from paths to contents: text, a Link, or None for what is taken away. It has
what the kernel shows of one GPU and one drive behind a PCIe switch, and of the mount DATA.

    judge(NVIDIA_FS | mounted("tmpfs"), tmp_path, "gpuio-getstats", "--check", DATA)
"""

import json
import os
import subprocess
from pathlib import Path
from typing import Any

type Machine = dict[str, Any]

DATA = "/run/data"
FILE = f"{DATA}/file"
GPU = "0000:03:00.0"
ROOT_BUS = "/sys/devices/pci0000:00"
SWITCH = f"{ROOT_BUS}/0000:00:01.0/0000:01:00.0"
GPU_PORT = f"{SWITCH}/0000:02:00.0"
GPU_HOME = f"{GPU_PORT}/{GPU}"
NEAR = f"{SWITCH}/0000:02:01.0/0000:04:00.0"
FAR = f"{ROOT_BUS}/0000:00:02.0/0000:05:00.0"
FABRIC = "/sys/devices/virtual/nvme-fabrics/ctl"
KFD_NODE = "/sys/class/kfd/kfd/topology/nodes/0"
CONFIG = "/run/cufile.json"
COVERED = "sys", "dev", "run", "proc"

# The mount's ID is known only in the namespace.
ENTER = """
mount --rbind /proc run/real/proc
mount --rbind /dev run/real/dev
for each in sys dev run; do mount --rbind $each /$each; done
mount --bind /run/data /run/data
sed -i "s/^ID/$(findmnt -no ID -M /run/data)/" proc/self/mountinfo
mount --bind proc /proc
cd /
exec "$@"
"""


class Link(str):
    pass


NODE = Link("/run/real/dev/null")


def mounted(kind: str, options: str = "rw", device: str = "0:50") -> Machine:
    return {"/proc/self/mountinfo": f"ID 1 {device} / {DATA} rw - {kind} source {options}\n"}


def disk(home: str, number: str, udev: str = "", **files: str) -> Machine:
    """A block device, with DATA on it. In the names of its files, __ is a slash."""
    return (mounted("ext4", "rw,data=ordered", number)
            | {f"{home}/{name.replace('__', '/')}": text for name, text in files.items()}
            | {f"{home}/dev": number, f"/sys/dev/block/{number}": Link(home),
               f"/run/udev/data/b{number}": f"E:ID_FS_USAGE=filesystem\n{udev}"})


def nvme(parent: str = NEAR, transport: str = "pcie") -> Machine:
    controller = f"{parent}/nvme/nvme0"
    return disk(f"{controller}/nvme0n1", "259:0", device=Link(controller)) | {
        f"{controller}/transport": transport, f"{controller}/cntlid": "0"}


def multipath(parent: str = NEAR, transport: str = "pcie") -> Machine:
    system = "/sys/devices/virtual/nvme-subsystem/nvme-subsys0"
    return (nvme(parent, transport) | disk(f"{system}/nvme1n1", "259:1", device=Link(system))
            | {f"{system}/nvme0": Link(f"{parent}/nvme/nvme0")})


def stacked(name: str, udev: str = "", **files: str) -> Machine:
    """A device of md or device-mapper on the near drive."""
    return disk(f"/sys/devices/virtual/block/{name}", "253:0", udev,
                slaves__nvme0n1=Link(f"{NEAR}/nvme/nvme0/nvme0n1"), **files)


def symbols(*names: str) -> Machine:
    return {"/proc/kallsyms": "".join(f"0000000000000000 T {name}\n"
                                      for name in ("start_kernel", *names))}


def gpu(**files: str | None) -> Machine:
    return {f"{GPU_HOME}/{name.replace('__', '/')}": text for name, text in files.items()}


def kernel(release: str) -> Machine:
    return {"/proc/sys/kernel/osrelease": release}


def registry(dwords: str, release: str = "580.95.05") -> Machine:
    return {"/proc/driver/nvidia/params": f'RegistryDwords: "{dwords}"\n',
            "/sys/module/nvidia/version": release}


def tree_of(keys: dict[str, object]) -> dict[str, Any]:
    """What cufile.json has for keys such as "properties.force_compat_mode"."""
    tree: dict[str, Any] = {}
    for key, value in keys.items():
        *parents, name = key.split(".")
        node = tree
        for parent in parents:
            node = node.setdefault(parent, {})
        node[name] = value
    return tree


def settings(keys: dict[str, object]) -> Machine:
    return {CONFIG: json.dumps(tree_of(keys))}


def variables(**values: str) -> Machine:
    return {f"${name}": value for name, value in values.items()}


P2PDMA_SYMBOLS = "pci_p2pdma_add_resource", "dma_pci_p2pdma_supported"
P2PDMA_KEYS: dict[str, object] = {"properties.use_pci_p2pdma": True,
                                  "block.nvme.use_pci_p2pdma": True}

# A device with peer-to-peer memory, of no known vendor.
PLAIN = nvme() | kernel("7.3.8") | symbols(*P2PDMA_SYMBOLS) | {
    FILE: "", "/proc/self/fd": Link("/run/real/proc/self/fd"), "/proc/modules": "",
    "/proc/cpuinfo": "vendor_id\t: GenuineIntel\n", "/dev/null": NODE,
    f"/sys/bus/pci/devices/{GPU}": Link(GPU_HOME), f"{GPU_HOME}/class": "0x030200",
    "/sys/bus/pci/devices/0000:02:00.0": Link(GPU_PORT), f"{GPU_PORT}/class": "0x060400",
    f"{ROOT_BUS}/0000:00:00.0/vendor": "0x8086", f"{ROOT_BUS}/0000:00:00.0/device": "0x09a2",
} | gpu(vendor="0x1af4", device="0x1110", p2pmem__size="1")

# Each of these has one fastpath, with nothing in its way.
NVIDIA_P2PDMA = PLAIN | gpu(vendor="0x10de", device="0x2330") | settings(P2PDMA_KEYS) | {
    "/proc/driver/nvidia/version": "NVRM version: NVIDIA UNIX Open Kernel Module for x86_64",
    "/dev/nvidiactl": NODE,
} | registry("RmForceDisableIomapWC=1") | variables(CUFILE_ENV_PATH_JSON=CONFIG)
NVIDIA_FS = NVIDIA_P2PDMA | settings({}) | registry("") | gpu(p2pmem__size=None) | {
    "/proc/driver/nvidia-fs/version": "2.28.4", "/proc/driver/nvidia-fs/devcount": "1",
    "/dev/nvidia-fs0": NODE,
} | symbols("nvme_v2_register_nvfs_dma_ops\t[nvme]")
AMD = PLAIN | gpu(vendor="0x1002", device="0x74a1") | {
    "/sys/module/amdgpu/version": "6.16.13", "/dev/kfd": NODE, f"{KFD_NODE}/gpu_id": "4711",
    f"{KFD_NODE}/properties": "cpu_cores_count 0\ncapability 0\nlocation_id 768\ndomain 0\n",
} | symbols(*P2PDMA_SYMBOLS, "kfd_ais_rw_file\t[amdgpu]")


def lay_out(machine: Machine, root: Path) -> None:
    for directory in *COVERED, "run/real/proc", "run/real/dev":
        (root / directory).mkdir(parents=True)
    for name, content in machine.items():
        path = root / name[1:]
        if name.startswith("$") or content is None:
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Link):
            path.symlink_to(content)
        else:
            path.write_bytes(content if isinstance(content, bytes) else content.encode())


def judge(machine: Machine, root: Path, *command: object) -> subprocess.CompletedProcess[str]:
    """Run a command on a machine, which is laid out in the empty directory root."""
    lay_out(machine, root)
    own = {name[1:]: value for name, value in machine.items() if name.startswith("$")}
    return subprocess.run(["unshare", "--mount", "sh", "-ec", ENTER, "sh", *map(str, command)],
                          cwd=root, env=os.environ | own, capture_output=True, text=True)
