# SPDX-License-Identifier: MIT
"""Figures for people, spelled as gpuio-getstats spells them."""


def _three_digits(value: float) -> str:
    return f"{value:.{2 if value < 9.995 else 1 if value < 99.95 else 0}f}"


def size(count: float) -> str:
    if count < 1023.5:
        return f"{count:.0f} B"
    for unit in "KiB", "MiB", "GiB", "TiB", "PiB", "EiB":
        count /= 1024
        if count < 1023.5:
            break
    return f"{_three_digits(count)} {unit}"


def duration(ns: float) -> str:
    if ns < 1000:
        return f"{ns:.0f} ns"
    for unit, scale in ("us", 1e3), ("ms", 1e6), ("s", 1e9), ("h", 3600e9), ("d", 86400e9):
        if ns / scale < 999.5:
            break
    return f"{_three_digits(ns / scale)} {unit}"


def percent(part: int, whole: int) -> str:
    """0% and 100% are exact."""
    if not part or part >= whole:
        return "100%" if part else "0%"
    return f"{min(max(100 * part / whole, 0.1), 99.9):.1f}%"


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'' if count == 1 else 's'}"
