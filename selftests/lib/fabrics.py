# SPDX-License-Identifier: GPL-2.0
"""RDMA in software, and NVMe over fabrics, with both ends in the guest. For stock kernels.

    with soft_roce() as address, nvme_over("rdma", drive("md0"), address) as device:
        ...
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from guest import run, wait_for

CONFIGFS = Path("/sys/kernel/config")
SUBSYSTEM = "nqn.2026-01.gpuio:test"


@contextmanager
def soft_roce() -> Iterator[str]:
    """The address of an interface with RDMA. The loopback interface cannot have that."""
    address = "192.0.2.1"
    run("modprobe", "-a", "dummy", "rdma_rxe")
    run("sh", "-ec", f"ip link set lo up; ip link add roce type dummy; "
        f"ip address add {address}/24 dev roce; ip link set roce up; "
        "rdma link add rxe0 type rxe netdev roce")
    try:
        yield address
    finally:
        run("sh", "-ec", "rdma link delete rxe0; ip link delete roce")


@contextmanager
def nvme_over(transport: str, backing: str, address: str) -> Iterator[str]:
    """The drive that the kernel's own target makes of another, by "tcp" or "rdma"."""
    def namespaces() -> list[Path]:
        return [each for each in Path("/sys/block").glob("nvme*")
                if "c" not in each.name and (each / "device/subsysnqn").exists()
                and (each / "device/subsysnqn").read_text().strip() == SUBSYSTEM]

    with ExitStack() as stack:
        def make(directory: Path, **attributes: str) -> Path:
            directory.mkdir()
            stack.callback(directory.rmdir)
            for name, value in attributes.items():
                (directory / name).write_text(value)
            return directory

        run("modprobe", "-a", f"nvmet_{transport}", f"nvme_{transport}")
        if not CONFIGFS.is_mount():
            run("mount", "-t", "configfs", "configfs", CONFIGFS)
        target = make(CONFIGFS / "nvmet/subsystems" / SUBSYSTEM, attr_allow_any_host="1")
        make(target / "namespaces/1", device_path=backing, enable="1")
        port = make(CONFIGFS / "nvmet/ports/1", addr_trtype=transport, addr_adrfam="ipv4",
                    addr_traddr=address, addr_trsvcid="4420")
        (port / "subsystems" / SUBSYSTEM).symlink_to(target)
        stack.callback((port / "subsystems" / SUBSYSTEM).unlink)
        with open("/dev/nvme-fabrics", "r+b", buffering=0) as fabrics:
            fabrics.write(f"transport={transport},traddr={address},trsvcid=4420,"
                          f"nqn={SUBSYSTEM},nr_io_queues=1".encode())
            instance = fabrics.read(64).decode().split(",")[0].removeprefix("instance=")
        stack.callback(Path(f"/sys/class/nvme/nvme{instance}/delete_controller").write_text, "1")
        wait_for(namespaces, "the namespace")
        yield f"/dev/{namespaces()[0].name}"
