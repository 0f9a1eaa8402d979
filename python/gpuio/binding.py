# SPDX-License-Identifier: MIT
"""The C that reads and judges reports, and spells figures: userspace/python/binding.h."""

from __future__ import annotations

import json
from collections.abc import Iterator
from ctypes import CDLL, c_bool, c_char_p, c_double, c_int, c_uint64, c_void_p, string_at
from pathlib import Path
from typing import Any

from .errors import FormatError
from .fields import Json

NAME = "libgpuio_python.so"

# A checkout has no copy of its own, and uses that of make install.
_own = Path(__file__).with_name(NAME)
try:
    _library = CDLL(str(_own) if _own.exists() else NAME)
except OSError as error:
    raise ImportError(f"{error}; in a checkout, run: pip install .") from None


def _function(name: str, result: type[c_void_p] | None, *arguments: Any) -> Any:
    function = _library[f"gpuio_python_{name}"]
    function.restype, function.argtypes = result, arguments
    return function


_open = _function("open", c_void_p, c_int, c_bool)
_close = _function("close", None, c_void_p)
_next = _function("next", c_void_p, c_void_p)
_adopt = _function("adopt", c_void_p, c_char_p)
_combine = _function("combine", c_void_p, c_char_p)
_verdict = _function("verdict", c_void_p, c_char_p, c_char_p)
_speed = _function("speed", c_void_p, c_char_p, c_char_p, c_double)
_size = _function("size", c_void_p, c_double)
_duration = _function("duration", c_void_p, c_uint64)
_percent = _function("percent", c_void_p, c_uint64, c_uint64)
_free = _function("free", None, c_void_p)


def _take(text: int) -> str:
    try:
        return string_at(text).decode(errors="replace")
    finally:
        _free(text)


def _parse(text: int) -> Json:
    try:
        answer: Json = json.loads(_take(text))
    except ValueError as error:  # json-c passes on numbers such as 01.5.
        raise FormatError(f"invalid JSON: {error}") from None
    return answer


def _ask(function: Any, fault: type[Exception], report: object, *arguments: object) -> Json:
    answer = _parse(function(json.dumps(report).encode(), *arguments))
    if "fault" in answer:
        raise fault(answer["fault"])
    return answer


def events(fd: int, steps: bool) -> Iterator[Json]:
    reader = _open(fd, steps)
    try:
        while text := _next(reader):
            yield _parse(text)
    finally:
        _close(reader)


def adopt(report: Json) -> Json:
    return dict(_ask(_adopt, FormatError, report)["report"])


def combine(reports: list[Json]) -> Json:
    return dict(_ask(_combine, FormatError, reports)["report"])


def verdict(report: Json, percent: str | None) -> Json:
    return dict(_ask(_verdict, ValueError, report,
                     None if percent is None else percent.encode())["verdict"])


def speed(report: Json, path: str | None, percentile: float = 0) -> Json:
    return _ask(_speed, FormatError, report, path and path.encode(), percentile)


def size(count: float) -> str:
    return _take(_size(count))


def duration(ns: float) -> str:
    return _take(_duration(round(ns)))


def percent(part: int, whole: int) -> str:
    """0% and 100% are exact."""
    return _take(_percent(part, whole))
