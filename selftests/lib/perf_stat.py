# SPDX-License-Identifier: GPL-2.0
"""Count the module's perf events while a test does I/O."""

import ctypes
import os
import struct
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from io import FileIO
from pathlib import Path

from guest import PATIENCE_S
from tasks import PATH

PMU = Path("/sys/bus/event_source/devices/gpuio")
UNKNOWN_GPU, ALL_GPUS = 254, 255
SYS_PERF_EVENT_OPEN = {"x86_64": 298, "aarch64": 241}[os.uname().machine]

libc = ctypes.CDLL(None, use_errno=True)


def open_event(name: str = f"{PATH}_read_ops", gpu: int = ALL_GPUS, sizes: tuple[int, int] = (0, 0),
               period: int = 0, pid: int = -1, cpu: int = 0) -> FileIO:
    """perf_event_open(), for what takes perf seconds to try."""
    event = int((PMU / "events" / name).read_text().split(",")[0].removeprefix("event="), 16)
    attr = struct.pack("IIQQ32xQQ", int((PMU / "type").read_text()), 72, event | gpu << 16, period,
                       *sizes)
    fd = libc.syscall(SYS_PERF_EVENT_OPEN, ctypes.create_string_buffer(attr), pid, cpu, -1, 0)
    if fd < 0:
        raise OSError(ctypes.get_errno(), name)
    return FileIO(fd)


@contextmanager
def perf_stat(*events: str, options: tuple[str, ...] = ()) -> Iterator[dict[str, int]]:
    """Let the real perf count events, each given as the terms in gpuio/.../, until the block ends.

    The dict is filled then. With -I among the options, it has the sums over the intervals.
    """
    command = ["perf", "stat", "-a", "-x;", *options, *(f"-egpuio/{event}/" for event in events)]
    counts = dict.fromkeys(events, 0)
    with subprocess.Popen([*command, "cat"], text=True, stdin=subprocess.PIPE,
                          stdout=subprocess.PIPE, stderr=subprocess.PIPE) as perf:
        assert perf.stdin and perf.stdout and perf.stderr
        print(file=perf.stdin, flush=True)
        assert perf.stdout.readline(), perf.stderr.read()
        yield counts
        report = perf.communicate(timeout=PATIENCE_S)[1]
    assert perf.returncode == 0, report
    for line in report.splitlines():
        count, _, event = line.split(";")["-I" in options:][:3]
        counts[event.split("/")[1]] += int(count)
