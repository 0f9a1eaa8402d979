# SPDX-License-Identifier: GPL-2.0
"""A job that follows its advice must be faster. A nanosecond is an instruction, or idle time."""

from pathlib import Path

import guest
from common import row
from scaling import bounded, broken
from slow_jobs import PAIRS, kinds, launch, slow_drive

# A file server on a 10 Gbit/s link.
LATENCY_US, MB_PER_S = 1000, 1000
# These need more data than the drive holds, to outweigh the start of libcufile.
LONGER = "bypass", "fallback", "bounce buffers"
# The stand-in GPU has no link to cross, so a copy to it costs no more than nvidia-fs does.
UNBOUNDED = ("fallback",)


def best_run(directory: Path, job: str, user: int | None) -> tuple[float, list[str]]:
    """The clock leaps whenever the guest waits for a file of its root."""
    runs = [launch(directory, job, user=user) for _ in range(3)]
    return min((1e6 * seconds, kinds(report)) for report, seconds in runs)


def advice() -> None:
    guest.load_module()
    print(f"{'Microseconds for a job':44}{'followed':>14}{'before':>14}")
    with slow_drive(LATENCY_US, MB_PER_S) as directory:
        for name, pair in PAIRS.items():
            (before, told), (after, left) = (
                best_run(directory, "--passes 8 " * (name in LONGER) + job, pair.user)
                for job in (pair.slow, pair.followed))
            (row if name in UNBOUNDED else bounded)(
                f"{pair.kind}: {name}", after, before,
                f"{before / after:.1f} times; told {told}, then {left}")
            if pair.kind not in told or pair.kind in left:
                broken.append(f"the advice on {name}")
    guest.unload_module()
