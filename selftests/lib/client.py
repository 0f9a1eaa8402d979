# SPDX-License-Identifier: GPL-2.0
"""What the tests of gpuio-getstats and libgpuio share."""

import re
import shlex
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from guest import GPU0, Json, Memory, as_user, load_module, run, unload_module
from vendors import HIPFILE, Library, amdgpu, attach

TOOL = "gpuio-getstats"
NEAR = "/dev/drive/near"
FAR = "/dev/drive/far"


@contextmanager
def amd_server() -> Iterator[None]:
    """A fresh module that watches the double of hipFile, which can take either path."""
    with amdgpu():
        load_module()
        attach(HIPFILE)
        try:
            yield
        finally:
            unload_module()


def tool(*arguments: object, **options: Any) -> subprocess.CompletedProcess[str]:
    return run(TOOL, *arguments, check=False, **options)


def text(*arguments: object, **options: Any) -> str:
    """A text report, which must hold no control character, and fit 80 columns but for a path."""
    report = run(TOOL, *arguments, **options).stdout
    for line in report.split("\n"):
        assert len(line.partition(" /")[0]) <= 80, report
        assert line.isprintable() and line == line.rstrip(), report
    return report


def words(report: str) -> str:
    """The report without its line breaks and padding."""
    return " ".join(report.split())


def untimed(report: str) -> str:
    """The report without its second line, which must be the one on time."""
    rest, count = re.subn(r"(?m)(^Fastpath share: .*\n)Waited for I/O .*\n(  .*\n)?", r"\1", report)
    assert count, report
    return rest


def refusal(*arguments: object, **options: Any) -> tuple[int, str]:
    """The status and message of a run that must print one line of error and no report."""
    done = tool(*arguments, **options)
    assert not done.stdout and done.stderr.count("\n") == 1, done
    assert done.stderr.startswith(f"{TOOL}: "), done
    return done.returncode, done.stderr


@contextmanager
def background(*command: object, user: int | None = None) -> Iterator[subprocess.Popen[str]]:
    """A program with pipes for its input and output, killed at the end if it still runs."""
    with subprocess.Popen([str(word) for word in command], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          **as_user(user)) as process:
        try:
            yield process
        finally:
            process.kill()


def gpu_read(size: int, gpu: Memory = GPU0, program: object = "gpu-read") -> str:
    """A shell command that reads by the fastpath, with no library, and exits."""
    return shlex.join([str(program), gpu.allocate, NEAR, str(size)])


def read(program: Library, size: int, gpu: int = 0, path: str = NEAR, times: int = 1) -> None:
    """Read through hipFile: by the fastpath if size is a multiple of 4 KiB and the drive near."""
    handle, buffer = program.open(path), program.alloc(gpu, size)
    for _ in range(times):
        assert program("read", handle, buffer, size) == [size]


def moved(report: Json) -> tuple[int, int]:
    """The bytes that a JSON report shows as read by the fastpath and by the fallback."""
    return report["fastpath"]["read"]["bytes"], report["fallback"]["read"]["bytes"]
