# SPDX-License-Identifier: GPL-2.0
"""Reports that are made up from amounts, for the tests of what is judged from a report."""

import json
import subprocess

from client import tool
from guest import Json

SECOND = 1_000_000_000
PATHS = "fastpath", "fallback", "unclassified", "bypass"


def transfers(size: int = 0, errors: int = 0) -> Json:
    """Of one path: a read of that size."""
    return {"read": {"ops": int(size > 0), "errors": errors, "bytes": size},
            "write": {"ops": 0, "errors": 0, "bytes": 0}}


def route(path: str, **more: object) -> Json:
    return {"gpu": "gpu0", "storage": "nvme0n1", "device": "259:0", "path": path, "source": "nvfs",
            "direction": "read", "ops": 0, "errors": 0, "bytes": 0, **more}


def report(**sizes: int) -> Json:
    """Of a process without probes, with the bytes that it read on each path."""
    return {"schema": 1, "level": 1, "load_id": "1", "time_ns": 10 * SECOND, "start_time_ns": 0,
            "unix_time_ms": 86400000, "scope": "process", "pid": 7, "comm": "python3", "uid": 0,
            "library": "cuFile", "routes": [], "failures": [],
            "coverage": {**{path: {"state": "complete"} for path in PATHS if path[0] != "u"},
                         "call": {"state": "none", "cause": "no-library"}},
            **{path: transfers(sizes.get(path, 0)) for path in PATHS}}


def fail(document: Json, path: str, errors: int, errno: str = "EIO", **more: object) -> Json:
    """Add failed reads."""
    document.setdefault(path, transfers())["read"]["errors"] += errors
    document["failures"].append(route(path, errors=errors, errno=errno, **more))
    return document


def log(*documents: Json) -> list[Json]:
    """Make them intervals of a second each, in a row."""
    return [each | {"interval_ns": SECOND, "time_ns": (number + 1) * SECOND}
            for number, each in enumerate(documents)]


def shown(*documents: Json, options: tuple[str, ...] = ()) -> subprocess.CompletedProcess[str]:
    lines = "".join(json.dumps(each) + "\n" for each in documents)
    return tool("--from", "-", *options, input=lines)
