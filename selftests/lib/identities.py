# SPDX-License-Identifier: GPL-2.0
"""Run part of a test as somebody else, or in other namespaces."""

import ctypes
import os
import pickle
import traceback
from collections.abc import Callable, Sequence
from pathlib import Path

ALICE, BOB = 1001, 1002
CAP_NET_ADMIN, CAP_SYS_ADMIN = 12, 21
PR_SET_DUMPABLE, PR_SET_KEEPCAPS = 4, 8
CAPABILITY_VERSION_3 = 0x20080522

libc = ctypes.CDLL(None)


def in_child[T](function: Callable[[], T]) -> T:
    """Call function in a child process, and return its result or fail with its traceback."""
    reader, writer = os.pipe()
    if not (child := os.fork()):
        try:
            os.write(writer, pickle.dumps((function(), None)))
        except BaseException:
            os.write(writer, pickle.dumps((None, traceback.format_exc())))
        finally:
            os._exit(0)
    os.close(writer)
    result: T
    with open(reader, "rb") as pipe:
        result, failure = pickle.load(pipe)
    os.waitpid(child, 0)
    assert not failure, failure
    return result


def in_pid_namespace[T](function: Callable[[], T]) -> T:
    """Call function as the first process of a new PID namespace."""
    def enter() -> T:
        os.unshare(os.CLONE_NEWPID)
        return in_child(function)

    return in_child(enter)


def become(uid: int, gid: int | None = None, groups: Sequence[int] = (),
           capabilities: Sequence[int] = ()) -> None:
    """Take on exactly these credentials, for good."""
    mask = sum(1 << capability for capability in capabilities)
    libc.prctl(PR_SET_KEEPCAPS, 1, 0, 0, 0)
    os.setgroups(groups)
    os.setgid(uid if gid is None else gid)
    os.setuid(uid)
    assert not libc.capset((ctypes.c_uint32 * 2)(CAPABILITY_VERSION_3, 0),
                           (ctypes.c_uint32 * 6)(mask, mask))
    libc.prctl(PR_SET_DUMPABLE, 1, 0, 0, 0)


def become_container_root(uid: int) -> None:
    """Be root, with every capability, in user and network namespaces that uid owns."""
    become(uid)
    os.unshare(os.CLONE_NEWUSER | os.CLONE_NEWNET)
    Path("/proc/self/setgroups").write_text("deny")
    for name in ("uid_map", "gid_map"):
        Path("/proc/self", name).write_text(f"0 {uid} 1")
