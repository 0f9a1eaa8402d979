# SPDX-License-Identifier: GPL-2.0
"""The real perf, counting the module's events while a test does I/O."""

import subprocess
from collections.abc import Iterator
from contextlib import contextmanager

from guest import PATIENCE_S

UNKNOWN_GPU, ALL_GPUS = 254, 255


@contextmanager
def perf_stat(*events: str, options: tuple[str, ...] = ()) -> Iterator[dict[str, int]]:
    """Count events, each given as the terms within gpuio/.../, until the block ends.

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
