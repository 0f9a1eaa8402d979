# SPDX-License-Identifier: GPL-2.0
"""What the groups of the benchmark share."""

from collections.abc import Sequence

from guest import GPU0
from vendors import Workload

DISK = "/dev/standin"


def row(case: str, ours: float, limit: float | None = None, beside: str = "") -> bool:
    """Print a figure, and return whether it is within its limit."""
    verdict = "" if limit is None else f"{limit:,.0f} {'met' if ours <= limit else 'MISSED':6}"
    print(f"{case:44}{ours:>14,.0f}{verdict:>21}  {beside}", flush=True)
    return limit is None or ours <= limit


def reader(gpu: bool = True, launcher: Sequence[str] = ()) -> Workload:
    """Its addresses are fixed, as the cost of a fork varies with them."""
    return Workload(*launcher, "setarch", "-R", "bench-io", DISK, *[GPU0.allocate] * gpu)
