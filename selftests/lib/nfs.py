# SPDX-License-Identifier: GPL-2.0
"""The kernel's NFS server on the guest's loopback interface, and a mount of what it exports.

    with guest.mounted() as local, nfs.mounted(local) as remote:
        (remote / "data").write_bytes(...)
"""

import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from guest import run, wait_for

NFSD = Path("/proc/fs/nfsd")


@contextmanager
def daemon(*command: str) -> Iterator[None]:
    with subprocess.Popen(command, stdin=subprocess.DEVNULL) as process:
        try:
            yield
        finally:
            process.kill()


def start() -> None:
    run("rpc.nfsd", "--no-nfs-version", 4, 2)


@contextmanager
def outage() -> Iterator[None]:
    """The server answers nothing until the block ends. Its clients wait."""
    run("rpc.nfsd", 0)
    try:
        yield
    finally:
        start()


@contextmanager
def mounted(exported: Path, *options: str, rdma: str = "", squash: bool = False) -> Iterator[Path]:
    """Export a directory on ext4 or XFS, and mount it by version 3, which has no grace time.

    rdma is an address from fabrics.soft_roce(). With squash, the server takes root for nobody.
    """
    share = f"{rdma or '127.0.0.1'}:{exported}"
    root = "root_squash" if squash else "no_root_squash"
    with ExitStack() as stack:
        run("ip", "link", "set", "lo", "up")
        run("modprobe", "-a", "nfsd", "nfsv3")
        run("mount", "-t", "nfsd", "nfsd", NFSD)
        stack.callback(run, "umount", NFSD)
        Path("/run/rpcbind").mkdir(exist_ok=True)
        stack.enter_context(daemon("rpcbind", "-f"))
        wait_for(lambda: not run("rpcinfo", "-p", "127.0.0.1", check=False).returncode, "rpcbind")
        run("exportfs", "-o", f"rw,async,insecure,{root},no_subtree_check,fsid=1", share)
        stack.callback(run, "exportfs", "-u", share)
        stack.enter_context(daemon("rpc.mountd", "--foreground", "--no-nfs-version", "4"))
        wait_for(lambda: "mountd" in run("rpcinfo", "-p", "127.0.0.1").stdout, "rpc.mountd")
        start()
        stack.callback(run, "rpc.nfsd", 0)
        if rdma:
            run("modprobe", "rpcrdma")
            (NFSD / "portlist").write_text("rdma 20049\n")
            options += "proto=rdma", "port=20049"

        directory = Path(tempfile.mkdtemp(prefix="nfs"))
        stack.callback(directory.rmdir)
        run("mount", "-t", "nfs", "-o", ",".join(("vers=3", "nolock", "timeo=10", *options)),
            share, directory)
        stack.callback(run, "umount", directory)
        yield directory
