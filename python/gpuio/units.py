# SPDX-License-Identifier: MIT
"""Figures for people, spelled as gpuio-getstats spells them."""


def _scaled(value: float, base: str, limit: float, scales: dict[str, float]) -> str:
    """In the first unit that keeps it below limit."""
    if value < limit:
        return f"{value:.0f} {base}"
    unit = next((unit for unit in scales if value / scales[unit] < limit), list(scales)[-1])
    value /= scales[unit]
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f} {unit}"


def size(count: float) -> str:
    return _scaled(count, "B", 1023.5, {f"{prefix}iB": 1024 ** power
                                        for power, prefix in enumerate("KMGTPE", 1)})


def duration(ns: float) -> str:
    return _scaled(ns, "ns", 999.5, {"us": 1e3, "ms": 1e6, "s": 1e9, "h": 3600e9, "d": 86400e9})


def percent(part: int, whole: int) -> str:
    """0% and 100% are exact."""
    if not part or part >= whole:
        return "100%" if part else "0%"
    return f"{min(max(100 * part / whole, 0.1), 99.9):.1f}%"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
