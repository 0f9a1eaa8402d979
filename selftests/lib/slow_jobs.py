# SPDX-License-Identifier: GPL-2.0
"""For each kind of advice, a job that needs it and the same job once it is followed."""

import json
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from guest import KIB, MIB, NOBODY, Json, evict, mounted, run
from vendors import NVFS_DISK, data_file, describe_to_udev, nvidia, nvidia_fs, setting

WELL_WRITTEN = "--by cufile --register once --threads 8 --size 512 weights"
# In MiB.
FILES = {"tiny": 1, "small": 2, "weights": 16, "table": 32}
SAMPLES = 64


class Pair(NamedTuple):
    """Two jobs for doubles/loader. Only root's launch has the probes that time a set-up."""

    kind: str
    slow: str
    followed: str
    user: int | None = NOBODY


PAIRS = {
    "compute": Pair("not-io-bound", "--by direct --size 256 --compute 4000 small",
                    "--by direct --size 256 small"),
    "bypass": Pair("fix-fastpath", "--upload --threads 8 --size 512 weights", WELL_WRITTEN),
    "fallback": Pair("fix-fastpath", f"CUFILE_FORCE_COMPAT_MODE=true {WELL_WRITTEN}", WELL_WRITTEN),
    "one thread": Pair("one-at-a-time", "--by direct --size 512 weights",
                       "--by direct --size 512 --threads 8 weights"),
    "small reads": Pair("small-io", "--by direct --threads 8 --size 4 small",
                        "--by direct --threads 8 small"),
    "small files": Pair("small-io", "samples/*", "tiny"),
    "faults": Pair("small-io", "--by map weights", "--by direct --size 4096 weights"),
    "bounce buffers": Pair("unregistered-buffer", "--by cufile --threads 2 --size 4096 table",
                           "--by cufile --threads 2 --size 4096 --register once table"),
    "three passes": Pair("reread", "--by direct --threads 8 --passes 3 weights",
                         "--by direct --threads 8 weights"),
    "every rank": Pair("reread", "--by direct --ranks 4 --everything weights",
                       "--by direct --ranks 4 weights"),
    "read-ahead": Pair("over-read", "--by map --size 4 --stride 512 --threads 8 table",
                       "--by map --size 4 --stride 512 --threads 8 --random table"),
    "library's start": Pair("slow-start", "--by cufile tiny", "--by direct tiny", None),
    "uneven ranks": Pair("straggler", "--by direct --size 256 --ranks 4 --uneven weights",
                         "--by direct --size 256 --ranks 4 weights"),
}


@contextmanager
def slow_drive(latency_us: int, mb_per_s: int) -> Iterator[Path]:
    """The jobs' files, on a drive that NVIDIA's own libcufile and nvidia-fs take."""
    with nvidia(), nvidia_fs(), mounted("ext4", NVFS_DISK) as directory:
        # libcufile wants to see the option, which is the default, spelled out.
        run("umount", directory)
        run("mount", "-o", "data=ordered", NVFS_DISK, directory)
        describe_to_udev(directory)
        for name, size in FILES.items():
            data_file(directory, size * MIB).rename(directory / name)
        (directory / "samples").mkdir()
        for number in range(SAMPLES):
            (directory / f"samples/{number}").write_bytes(bytes(MIB // SAMPLES))
        os.sync()
        queue = Path("/sys/block", Path(NVFS_DISK).name, "queue")
        (queue / "read_ahead_kb").write_text(str(MIB // 2 // KIB))
        with setting("nvfs_disk", latency_us=latency_us, mb_per_s=mb_per_s):
            yield directory


def launch(directory: Path, job: str, *options: object, user: int | None = NOBODY,
           cold: bool = True) -> tuple[Json, float]:
    """The report on a job, and the seconds that it took by its own clock."""
    *words, pattern = job.split()
    env = dict(word.split("=") for word in words if "=" in word)
    words = [word for word in words if "=" not in word]
    files = sorted(directory.glob(pattern))
    for path in files if cold else []:
        evict(path)
    done = run("gpuio-getstats", "--json", "-o", "-", *options, "--", "loader", *words, *files,
               user=user, cwd="/tmp", env=os.environ | {"CUDA_VISIBLE_DEVICES": "0"} | env)
    own, report = done.stdout.splitlines()
    return json.loads(report), float(own.split()[2])


def kinds(report: Json) -> list[str]:
    return [piece["kind"] for piece in report["advice"]]
