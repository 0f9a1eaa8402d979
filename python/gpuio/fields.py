# SPDX-License-Identifier: MIT
"""Typed access to a JSON object, with errors that name the key."""

from __future__ import annotations

import json
from typing import Any, NoReturn

from .errors import FormatError

Json = dict[str, Any]


class Fields:
    """A key that is absent reads as null, as in reports that are older than the key."""

    def __init__(self, value: object, where: str = "") -> None:
        if not isinstance(value, dict):
            self._reject(where.rstrip(".") or "the report", value, "an object")
        self.json: Json = value
        self._where = where

    @staticmethod
    def _reject(name: str, value: object, expected: str) -> NoReturn:
        found = "missing" if value is None else f"{json.dumps(value):.40}"
        raise FormatError(f"{name} is {found}, where {expected} is expected")

    def has(self, key: str) -> bool:
        return self.json.get(key) is not None

    def _count(self, key: str, value: object) -> int:
        # jq 1.6 writes large integers with an exponent.
        if isinstance(value, float) and value.is_integer():
            value = int(value)
        if type(value) is not int or not 0 <= value <= 1 << 64:
            self._reject(self._where + key, value, "a count")
        return value

    def _list(self, key: str) -> list[object]:
        value = self.json[key] if self.has(key) else []
        if not isinstance(value, list):
            self._reject(self._where + key, value, "a list")
        return value

    def count(self, key: str) -> int:
        return self._count(key, self.json.get(key))

    def maybe_count(self, key: str) -> int | None:
        return self.count(key) if self.has(key) else None

    def counts(self, key: str) -> tuple[int, ...]:
        return tuple(self._count(key, value) for value in self._list(key))

    def percent(self, key: str) -> float:
        value = self.json.get(key)
        if not isinstance(value, (int, float)) or not 0 <= value <= 100:
            self._reject(self._where + key, value, "a percentage")
        return value

    def text(self, key: str) -> str:
        value = self.json.get(key)
        if not isinstance(value, str):
            self._reject(self._where + key, value, "text")
        return value

    def maybe_text(self, key: str) -> str | None:
        return self.text(key) if self.has(key) else None

    def texts(self, key: str) -> tuple[str, ...]:
        return tuple(str(value) for value in self._list(key))

    def part(self, key: str) -> Fields:
        return Fields(self.json.get(key), f"{self._where}{key}.")

    def parts(self, key: str) -> list[Fields]:
        return [Fields(value, f"{self._where}{key}[{index}].")
                for index, value in enumerate(self._list(key))]

    def members(self, key: str) -> dict[str, Fields]:
        if not self.has(key):
            return {}
        parent = self.part(key)
        return {name: parent.part(name) for name in parent.json}
