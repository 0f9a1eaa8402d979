# SPDX-License-Identifier: GPL-2.0
"""File systems that hold a library, and what can be seen of them the moment after umount."""

import ctypes
import os
import shutil
from pathlib import Path

from vendors import Library, shape

LIBC = ctypes.CDLL(None, use_errno=True)
MS_RDONLY, MS_REMOUNT = 1, 32


def check(result: int) -> None:
    if result:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


def unmount(directory: Path) -> None:
    """The bare system call, so that the caller is the next to look."""
    check(LIBC.umount(bytes(directory)))


def remount_read_only(directory: Path) -> None:
    check(LIBC.mount(None, bytes(directory), None, ctypes.c_ulong(MS_REMOUNT | MS_RDONLY), None))


def is_free(device: str) -> bool:
    """As e2fsck asks."""
    try:
        os.close(os.open(device, os.O_RDONLY | os.O_EXCL))
    except OSError:
        return False
    return True


def install(directory: Path, name: str = "libhipfile.so") -> Path:
    return Path(shutil.copy(shape("plain"), directory / name))


def call_once(program: Library) -> None:
    """A read of 1000 bytes."""
    assert program("read", program.open(shape("plain"), "buffered"), program.alloc("host", 4096),
                   1000) == [1000]
