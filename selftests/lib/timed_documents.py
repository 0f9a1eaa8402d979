# SPDX-License-Identifier: GPL-2.0
"""Made-up reports with times, for the tests of advice and of adding nodes up."""

import json

from documents import SECOND, report, shown
from guest import MIB, Json

GIB = 1024 * MIB


def spent(seconds: float, size: int = 4 * GIB, each: int = 4 * MIB, depth: float = 8,
          cached: int = 0, **more: object) -> Json:
    """An entry of a list of times: so many bytes, in transfers of each bytes, depth at a time."""
    return {"io_time_ns": int(seconds * SECOND), "ops": (size + cached) // each, "bytes": size,
            "cached_bytes": cached, "latency_ns": int(seconds * depth * SECOND), **more}


def way(path: str = "fastpath", seconds: float = 8, **more: object) -> Json:
    return {"path": path, "direction": "read", "via": None, "files": 1,
            **spent(seconds, **more)}  # type: ignore[arg-type]


def job(*ways: Json, seconds: float = 10, **more: object) -> Json:
    """Of a process whose ways follow each other. By default it is well written."""
    ways = ways or (way(),)
    document = report()
    for each in ways:
        moved = document[each["path"]][each["direction"]]
        for key in "ops", "bytes", "latency_ns", *["cached_bytes"] * (each["path"] == "bypass"):
            moved[key] = moved.get(key, 0) + each[key]
    return document | {"time_ns": int(seconds * SECOND), "time_by_path": list(ways),
                       "io_time_ns": sum(each["io_time_ns"] for each in ways), **more}


def judged(*documents: Json) -> list[Json]:
    done = shown(*documents, options=("--json",))
    assert (done.returncode, done.stderr) == (0, "")
    return list(map(json.loads, done.stdout.splitlines()))


def advice(document: Json) -> dict[str, Json]:
    """By kind, in its order."""
    return {piece["kind"]: piece for piece in judged(document)[0]["advice"]}
