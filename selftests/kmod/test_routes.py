# SPDX-License-Identifier: GPL-2.0
"""More routes than a scope tells apart."""

import ctypes
import os
import socket
from collections import Counter
from contextlib import ExitStack

import pytest
from guest import MIB, wait_for
from netlink import Family, total
from tasks import attach, losses
from vendors import HIPFILE, Library, amdgpu

pytest_plugins = ["tasks"]

LIBC = ctypes.CDLL(None)
MAX_ROWS = 2048
ROUTES_PER_MOUNT = 4
SIZE = 100
SO_RCVBUFFORCE = 33


@pytest.mark.slow
@pytest.mark.stock
def test_no_route_falls_when_there_are_too_many(module, cgroup, tmp_path):
    def use_new_mounts(program, count):
        buffers = [program.alloc(gpu, 4096) for gpu in (0, 1)]
        for _ in range(count):
            mount = tmp_path / str(len(os.listdir(tmp_path)))
            mount.mkdir()
            assert not LIBC.mount(b"tmpfs", bytes(mount), b"tmpfs", ctypes.c_ulong(0), None)
            mounts.callback(LIBC.umount, bytes(mount))
            (mount / "data").touch()
            handle = program.open(mount / "data", "buffered")
            for direction in ("write", "read"):
                for buffer in buffers:
                    assert program(direction, handle, buffer, SIZE) == [SIZE]
            program("close", handle)

    def check():
        moved = len(os.listdir(tmp_path)) * ROUTES_PER_MOUNT * SIZE
        for name, request in [("system-get", {}), ("cgroup-get", {"cgroup_id": job.id})]:
            rows = family.do(name, want=["details"], **request)["route"]
            now = Counter({(row.get("device"), row["gpu"], row["direction"]): row["bytes"]
                           for row in rows})
            assert not shown.get(name, now) - now, f"routes of {name} fell"
            assert total(rows, "bytes") == moved and len(rows) <= MAX_ROWS + ROUTES_PER_MOUNT
            shown[name] = now

    job, steps, shown = cgroup("job"), [cgroup("job/0"), cgroup("job/1")], {}
    with amdgpu(), ExitStack() as mounts, Family() as family:
        attach()
        # Or the acknowledgement would find no room behind such a reply.
        family.socket.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, MIB)
        with Library(HIPFILE) as first, Library(HIPFILE) as second:
            steps[0].add(first)
            steps[1].add(second)
            # A reader comes to the first one's routes first.
            use_new_mounts(first, 1)
            use_new_mounts(second, MAX_ROWS // ROUTES_PER_MOUNT - 20)
            check()
            use_new_mounts(first, 40)
            check()
            assert any(device is None for device, _, _ in shown["system-get"])
            lost = losses(family)
            check()
            assert losses(family) == lost, "reading loses nothing"
        wait_for(lambda: not family.dump("task-get"), "both to be folded")
        check()
