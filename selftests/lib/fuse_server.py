# SPDX-License-Identifier: GPL-2.0
"""A FUSE filesystem in which every name is the same read-only file, and which can play dead."""

import ctypes
import errno
import os
import signal
import struct
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path

from guest import run

LOOKUP, FORGET, GETATTR, OPEN, READ, STATFS, INIT, INTERRUPT, BATCH_FORGET = (
    1, 2, 3, 14, 15, 17, 26, 36, 42)
ROOT, FILE = 1, 2
REQUEST = struct.Struct("IIQQ16x")
AN_HOUR = 3600
LIBC = ctypes.CDLL(None)
MNT_DETACH = 2


def attributes(node: int, size: int) -> bytes:
    return struct.pack("QQ44xII20x", node, size, 0o40755 if node == ROOT else 0o100755, 1)


def answer(opcode: int, node: int, body: bytes, content: bytes) -> bytes | None:
    if opcode == INIT:
        return struct.pack("II12xI", 7, 22, 4096)
    if opcode == LOOKUP:
        return struct.pack("QQQQ8x", FILE, 0, AN_HOUR, AN_HOUR) + attributes(FILE, len(content))
    if opcode == GETATTR:
        return struct.pack("Q8x", AN_HOUR) + attributes(node, len(content))
    if opcode == READ:
        offset, size = struct.unpack_from("8xQI", body)
        return content[offset:offset + size]
    return {OPEN: bytes(16), STATFS: bytes(80)}.get(opcode)


def serve(device: int, content: bytes, ignored: Container[int]) -> None:
    while True:
        request = os.read(device, 1 << 16)
        _, opcode, unique, node = REQUEST.unpack_from(request)
        if opcode not in ignored:
            reply = answer(opcode, node, request[REQUEST.size:], content)
            error = -errno.ENOSYS if reply is None else 0
            reply = reply or b""
            os.write(device, struct.pack("IiQ", 16 + len(reply), error, unique) + reply)


@contextmanager
def fuse(directory: Path, content: bytes, *ignored: int) -> Iterator[Path]:
    """Mount it. Requests with the ignored opcodes are taken, and never answered."""
    run("modprobe", "fuse")
    directory.mkdir()
    device = os.open("/dev/fuse", os.O_RDWR)
    # mount(8) would go on to ask the server, which can start only afterwards.
    options = f"fd={device},rootmode=40000,user_id=0,group_id=0,allow_other"
    assert not LIBC.mount(b"test", bytes(directory), b"fuse", ctypes.c_ulong(0), options.encode())
    server = os.fork()
    if not server:
        try:
            os.closerange(3, device)
            serve(device, content, {FORGET, BATCH_FORGET, INTERRUPT, *ignored})
        finally:
            os._exit(1)
    os.close(device)
    try:
        yield directory
    finally:
        os.kill(server, signal.SIGKILL)
        os.waitpid(server, 0)
        assert not LIBC.umount2(bytes(directory), MNT_DETACH)
