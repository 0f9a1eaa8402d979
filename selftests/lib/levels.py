# SPDX-License-Identifier: GPL-2.0
"""libgpuio's level 1 to 3 calls, through the installed library and header."""

import ctypes
import re
from pathlib import Path
from typing import Any

from guest import Json

INVALID, PARTIAL, VALID = range(3)
HEADER = Path("/usr/include/gpuio_levels.h").read_text()


def structure(name: str) -> type[ctypes.Structure]:
    """A struct of the header."""
    plain = {"uint64_t": ctypes.c_uint64, "uint32_t": ctypes.c_uint32, "char": ctypes.c_uint8}
    body = HEADER.split(f"\nstruct {name} {{")[1].split("};")[0]
    fields = []
    for kind, field, length in re.findall(r"(\w+) (\w+)(?:\[(\w+)\])?;", body):
        member: Any = plain.get(kind) or structure(kind)
        if length:
            member *= int(re.findall(rf"#define {length}\s+(\d+)", HEADER)[0])
        fields.append((field, member))
    return type(name, (ctypes.Structure,), {"_fields_": fields})


def unpacked(value: Any) -> Any:
    if isinstance(value, ctypes.Structure):
        return {field[0]: unpacked(getattr(value, field[0])) for field in value._fields_}
    return [unpacked(item) for item in value] if isinstance(value, ctypes.Array) else value


def get_stats(level: int, pid: int) -> tuple[Json, Json]:
    """A process's statistics and their validity."""
    library, conn = ctypes.CDLL("libgpuio.so.0"), ctypes.c_void_p()
    kind = structure(f"gpuio_stats_l{level}")
    stats, valid = kind(), kind()
    error = library.gpuio_open(ctypes.byref(conn)) or library[f"gpuio_get_stats_l{level}"](
        conn, pid, ctypes.byref(stats), ctypes.byref(valid))
    library.gpuio_close(conn)
    if error:
        raise OSError(-error, "libgpuio")
    return unpacked(stats), unpacked(valid)
