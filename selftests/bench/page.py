# SPDX-License-Identifier: GPL-2.0
"""The page from a long log. It needs no module, so it runs at full speed, outside the guest.

interval.json is a line that gpuio-getstats --json -l 3 --interval wrote of a loader in the guest.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

from guest import KIB, MIB, TOP

SECOND = 10 ** 9
DAY = 86400
MOST_MIB = 200


def log(seconds: int) -> Iterator[bytes]:
    interval = json.loads(Path(__file__).with_name("interval.json").read_text())
    chance = random.Random(1)
    for _ in range(seconds):
        interval["time_ns"] += SECOND
        interval["unix_time_ms"] += 1000
        interval.update(interval_ns=SECOND, io_time_ns=chance.randrange(SECOND))
        interval["bypass"]["read"]["bytes"] = chance.randrange(999 * MIB)
        yield json.dumps(interval, separators=(",", ":")).encode() + b"\n"


def draw(seconds: int) -> bool:
    """Print what the page takes, and return whether that is within the limit."""
    with tempfile.NamedTemporaryFile() as page, subprocess.Popen(
            [sys.executable, "-m", "gpuio", "report", "/dev/stdin", "-o", page.name],
            stdin=subprocess.PIPE, env=os.environ | {"PYTHONPATH": str(TOP / "python")}) as program:
        assert program.stdin
        size = sum(map(program.stdin.write, log(seconds)))
        program.stdin.close()
        _, status, usage = os.wait4(program.pid, 0)
        assert not status and b"Chart: Waiting for I/O" in page.read()
    fits = usage.ru_maxrss * KIB <= MOST_MIB * MIB
    print(f"The page from {seconds:,} one-second intervals ({size / MIB:,.0f} MiB): "
          f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU, and {usage.ru_maxrss / KIB:.0f} MiB; "
          f"{MOST_MIB} MiB {'met' if fits else 'MISSED'}", flush=True)
    return fits


if __name__ == "__main__":
    sys.exit(not all([draw(DAY // 10), draw(DAY)]))
