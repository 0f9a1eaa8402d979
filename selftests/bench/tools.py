# SPDX-License-Identifier: GPL-2.0
"""What gpuio-getstats costs, from its start to its end."""

import json
import resource
import shutil
from contextlib import ExitStack
from pathlib import Path

import guest
from common import DISK, row
from guest import GPU0, NOBODY
from scaling import timed
from scopes import inside, tidy_cgroups
from vendors import Workload

TOOL = "gpuio-getstats"
MILLION = 1_000_000
LINKS = Path("/var/log/containers")
STORE = Path("/var/lib/containers/storage/overlay-containers")


def cost(*command: object) -> int:
    """The first run also reads the program from the drive."""
    return min(timed(*command) for _ in range(3))


def launch() -> None:
    user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
    guest.load_module()
    alone = cost("true")
    row("--version", cost(TOOL, "--version"), None, f"true alone {alone:,}")
    row("a launch of true, by a user", cost(*user, TOOL, "--", "true") - cost(*user, "true")
        + alone, 20 * MILLION)
    row("  by root, with probes", cost(TOOL, "--", "true"), 20 * MILLION)
    guest.unload_module()


def pod(number: int) -> str:
    LINKS.mkdir(parents=True, exist_ok=True)
    (LINKS / f"train-{number}_ml_main-{number:064x}.log").touch()
    return (f"kubepods.slice/kubepods-pod{number:08x}_0000_4000_8000_000000000000.slice/"
            f"cri-containerd-{number:064x}.scope")


def podman(number: int) -> str:
    return f"machine.slice/libpod-{number:064x}.scope"


def lists() -> None:
    """Each container has a process that has read once."""
    guest.load_module()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, 4096))
    STORE.mkdir(parents=True)
    for kind, option in (pod, "--pod"), (podman, "--container"):
        with tidy_cgroups(), ExitStack() as programs:
            made = 0
            for count in 100, 1000:
                for number in range(made, count):
                    program = Workload(*inside(kind(number)), "bench-io", DISK, GPU0.allocate)
                    programs.enter_context(program)("threads", 1)
                made = count
                (STORE / "containers.json").write_text(json.dumps(
                    [{"id": f"{number:064x}", "names": [f"train-{number}"]}
                     for number in range(count) if kind is podman]))
                row(f"--all, {count:,} of {kind.__name__}", cost(TOOL, "--all"),
                    200 * MILLION if count == 1000 else None)
                row(f"  {option} by name", cost(TOOL, option, "train-7"), 50 * MILLION)
        shutil.rmtree(LINKS, ignore_errors=True)
        guest.load_module()
    shutil.rmtree(STORE)
    guest.unload_module()
