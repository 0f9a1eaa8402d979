# SPDX-License-Identifier: GPL-2.0
"""Cgroups laid out as Slurm and the container runtimes make them, with real I/O in them."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from client import gpu_read
from guest import GPU0, Memory, run, wait_for

CGROUPS = Path("/sys/fs/cgroup")


def inside(path: str, user: int = 0) -> list[str]:
    """The start of a command that runs the rest in this cgroup, which is made, as this user."""
    (CGROUPS / path).mkdir(parents=True, exist_ok=True)
    return ["sh", "-c", 'echo $$ >"$0/cgroup.procs" && exec "$@"', str(CGROUPS / path),
            "setpriv", f"--reuid={user}", f"--regid={user}", "--clear-groups"]


def read_in(path: str, size: int, user: int = 0, gpu: Memory = GPU0) -> None:
    run(*inside(path, user), *gpu_read(size, gpu).split())


def remove(path: str) -> None:
    """Remove a cgroup and all below it."""
    top = CGROUPS / path
    wait_for(lambda: "populated 0" in (top / "cgroup.events").read_text())
    for directory, _, _ in top.walk(top_down=False):
        directory.rmdir()


@contextmanager
def tidy_cgroups() -> Iterator[None]:
    """Remove what the block has made at the top of the hierarchy."""
    before = set(CGROUPS.iterdir())
    try:
        yield
    finally:
        for directory in set(CGROUPS.iterdir()) - before:
            remove(directory.name)
