# SPDX-License-Identifier: GPL-2.0
"""--check PATH on machines that the guest cannot be.

Each case covers some of the kernel's files with others, in a mount namespace. So this shows that a
rule reads its evidence and is heard, and not that the vendors' libraries behave as it says.
"""

import json
from contextlib import nullcontext

import pytest
from client import TOOL
from guest import GPU0, drive, run
from setups import configuration, container, saved_symbols, raid, volume
from vendors import amdgpu, nvidia

pytestmark = [pytest.mark.stock, pytest.mark.p2pdma]

GPU = f"/sys/bus/pci/devices/{GPU0.pci}"
P2PDMA = {"properties.use_pci_p2pdma": True, "block.nvme.use_pci_p2pdma": True}
STATIC_BAR = 'RegistryDwords: "RMForceStaticBar1=1;RmForceDisableIomapWC=1"'


def gpu(vendor, *directories, **files):
    """A GPU that has these entries, and so no p2pmem unless that is one."""
    files = {"class": "0x030200", "vendor": vendor, "device": "0x1"} | files
    return (f"mount -t tmpfs gpu {GPU}; cd {GPU}; mkdir iommu_group {' '.join(directories)}; "
            + "; ".join(f"echo {text} >{name.replace('__', '/')}" for name, text in files.items()))


def driver(params=STATIC_BAR, version="Open Kernel Module"):
    return ("mount -t tmpfs driver /proc/driver/nvidia; cd /proc/driver/nvidia; "
            f"mkdir -p gpus/{GPU0.pci}; echo '{params}' >params; "
            f"echo 'NVRM version: NVIDIA UNIX {version}' >version")


def mounted_as(kind, options="rw"):
    return (f"sed -E '\\| {{mount}} |s|[0-9]+:[0-9]+(.*) - .*|0:999\\1 - {kind} x {options}|' "
            "/proc/$$/mountinfo >{mount}/table; mount --bind {mount}/table /proc/$$/mountinfo")


def covered(path, command):
    """The file at path has what command prints."""
    return f"copy=$(mktemp -p {{mount}}); {command} >$copy; mount --bind $copy {path}"


def symbols(*names):
    return covered("/proc/kallsyms", f"printf '0 T %s\\n' start_kernel {' '.join(names)}")


# The GPU's port, with one extended capability: ACS, with its bit for redirecting requests set.
ACS = covered(f"$(realpath {GPU}/..)/config",
              r"(head -c256 /dev/zero; printf '\15\0\1\0\0\0\4\0')")
TRANSPORT = "$(realpath /sys/block/$(basename $(realpath /dev/drive/near))/device)/transport"
NVIDIA = {
    "acs": ([ACS], {}, ["acs?"]),
    "nvme-tcp": ([covered(TRANSPORT, "echo tcp")], {}, ["nvme-transport"]),
    "sound": ([], {}, []),
    "proprietary": ([driver(version="x86_64 Kernel Module")], {}, ["proprietary-driver"]),
    "no-static-bar": ([driver(params=""), gpu("0x10de")], {}, ["static-bar"]),
    "no-memory-yet": ([gpu("0x10de")], {}, ["no-p2p-memory?"]),
    "grace": ([driver(params=""), gpu("0x10de", device="0x2342")], {}, []),
    "iommu": ([gpu("0x10de", "p2pmem", iommu_group__type="DMA-FQ")], {}, ["iommu?"]),
    "no-gpu-node": (["mount --bind /etc/hostname /dev/nvidiactl"], {}, ["gpu-node"]),
    "off-for-nvme": ([], {"block.nvme.use_pci_p2pdma": False}, ["p2pdma-off-for-storage"]),
    "unset-for-nvme": ([], {"block": {}}, ["p2pdma-unset-for-storage?"]),
    "overlay": ([mounted_as("overlay")], {}, ["container-layer"]),
    "nfs-tcp": ([mounted_as("nfs4", "rw,proto=tcp")], {}, ["nfs-transport", "client-hooks"]),
    "weka": ([mounted_as("wekafs")], {}, ["rdma-node", "rdma-addresses", "peer-memory?"]),
}
AMD = {
    "sound": ([], {}, []),
    "small-bar": ([gpu("0x1002")], {}, ["ais-off"]),
    "virtual-function": ([gpu("0x1002", "physfn")], {}, ["virtual-function"]),
    "apu": ([gpu("0x1002"), "for node in /sys/class/kfd/kfd/topology/nodes/*; do "
             + covered("$node/properties", "sed 's/cores_count 0/cores_count 8/' $node/properties")
             + "; done"], {}, ["apu"]),
    "no-ais": ([symbols()], {}, ["no-ais"]),
    "no-p2pdma": ([gpu("0x1002"), symbols("kfd_ais_rw_file")], {}, ["kernel-without-p2pdma"]),
    "no-kfd": (["mount --bind /etc/hostname /dev/kfd"], {}, ["gpu-node"]),
    "nfs": ([mounted_as("nfs4", "rw,proto=rdma")], {}, ["filesystem"]),
    "writeback": ([mounted_as("ext4", "rw,data=writeback")], {}, ["ext4-data-mode"]),
}
# What holds in all cases, and is listed whenever something else does too.
BACKGROUND = {"no-nvidia-fs", "nvme-hooks", "virtual-machine?"}


@pytest.fixture(scope="module")
def path():
    with volume(drive("near")) as file:
        yield file


def assert_rules(path, scripts, settings, expected):
    script = "; ".join(["true", *scripts]).replace("{mount}", str(path.parent))
    with configuration(P2PDMA | settings) as env:
        done = run(*saved_symbols(), *container(then=script), "env", *map("=".join, env.items()),
                   TOOL, "--json", "--check", path, "-d", GPU0.pci, check=False)
    assert done.stdout, done.stderr
    found = [each["name"] + "?" * (each["basis"] == "possible")
             for each in json.loads(done.stdout)["paths"][0]["gpus"][0]["diagnosis"]]
    assert [name for name in found if name not in BACKGROUND] == expected
    assert done.returncode == any(not name.endswith("?") for name in expected)


class TestNvidia:
    @pytest.fixture(scope="class", autouse=True)
    def loaded(self):
        with nvidia():
            yield

    @pytest.mark.parametrize("case", NVIDIA)
    def test_rules(self, path, case):
        scripts, settings, expected = NVIDIA[case]
        own = any("/proc/driver" in script for script in scripts)
        assert_rules(path, scripts if own else [driver(), *scripts], settings, expected)


class TestAmd:
    @pytest.fixture(scope="class", autouse=True)
    def loaded(self):
        with amdgpu():
            yield

    @pytest.mark.parametrize("case", AMD)
    def test_rules(self, path, case):
        assert_rules(path, *AMD[case])


def test_a_gpu_without_its_driver(path):
    assert_rules(path, [gpu("0x1002", "p2pmem")], {}, ["no-gpu-driver"])


def test_an_old_kernel():
    done = run(*container(then=symbols().format(mount="/tmp")), "setarch", "--uname-2.6", TOOL,
               "--check", drive("near"), check=False)
    assert done.returncode == 1 and "kernel is too old" in done.stdout


def test_a_drive_that_is_not_nvme(standin_disk):
    done = run(TOOL, "--check", standin_disk(), check=False)
    assert done.returncode == 1 and "not an NVMe drive" in done.stdout


@pytest.mark.parametrize("stack, rule", [(lambda: raid(0), "raid-p2pdma"),
                                         (lambda: nullcontext(drive("multi")), "nvme-multipath")])
def test_a_kernel_that_passes_no_p2pdma_through_a_stack(stack, rule):
    with stack() as device:
        done = run("setarch", "--uname-2.6", TOOL, "--json", "--check", device, check=False)
    assert done.returncode == 1 and f'"name":"{rule}"' in done.stdout
