# SPDX-License-Identifier: MIT
"""Typed access to a JSON object. What is absent, or of another type, reads as nothing."""

from __future__ import annotations

import math
from typing import Any

Json = dict[str, Any]


def number(json: Json, key: str) -> float | None:
    value = json.get(key)
    return value if type(value) in (int, float) and math.isfinite(json[key]) else None


def maybe_count(json: Json, key: str) -> int | None:
    """jq writes large integers with an exponent."""
    return None if number(json, key) is None else int(json[key])


def count(json: Json, key: str) -> int:
    return maybe_count(json, key) or 0


def text(json: Json, key: str) -> str | None:
    value = json.get(key)
    return value if isinstance(value, str) else None


def part(json: Json, key: str) -> Json:
    value = json.get(key)
    return value if isinstance(value, dict) else {}


def entries(json: Json, key: str, kind: type | tuple[type, ...] = dict) -> tuple[Any, ...]:
    value = json.get(key)
    return tuple(each for each in value if isinstance(each, kind)) if type(value) is list else ()


def counts(json: Json, key: str) -> tuple[int, ...]:
    return tuple(map(int, entries(json, key, (int, float))))
