# SPDX-License-Identifier: MIT
"""Arithmetic on histograms. It follows libgpuio, which a saved run's reader may lack."""

from __future__ import annotations

from collections.abc import Iterable, Sequence


def total(histograms: Iterable[Sequence[int]]) -> list[int]:
    return [sum(bucket) for bucket in zip(*histograms)]


def percentile(edges: Sequence[int], counts: Sequence[int], percent: float) -> int | None:
    """Interpolated within its bucket. In the last, which has no end, it is that bucket's edge."""
    if not 0 <= percent <= 100:
        raise ValueError(f"{percent!r} is not a percentage from 0 to 100")
    if not any(counts):
        return None
    rank = sum(counts) * percent / 100
    for low, high, count in zip(edges, edges[1:], counts):
        if count and rank <= count:
            return min(low + int((high - low) * rank / count), high - 1)
        rank -= count
    return edges[-1]
