# SPDX-License-Identifier: MIT
"""The part of gpuio.h that this package uses. A test compiles it against the header.

Structs that the library allocates end here at the last member that is read.
"""

from __future__ import annotations

import ctypes
import functools
from ctypes import (CFUNCTYPE, POINTER, Structure, c_bool, c_char, c_char_p, c_int, c_size_t,
                    c_uint, c_uint32, c_uint64, c_void_p)

from .errors import Error

SONAME = "libgpuio.so.0"

GPUIO_WATCH = 8
GPUIO_FILE = 9
GPUIO_NAMES_PATH = 0
GPUIO_NAMES_DIRECTION = 2
GPUIO_NAMES_COVERAGE_STATE = 4
GPUIO_NAMES_CAUSE = 5
GPUIO_NAMES_REASON = 6
GPUIO_NAMES_EVENT = 7
GPUIO_ACCT_PATH_FASTPATH = 0
GPUIO_ACCT_PATH_FALLBACK = 1
GPUIO_ACCT_PATH_BYPASS = 5
GPUIO_ACCT_WANT_HISTOGRAMS = 1
GPUIO_ACCT_WANT_DETAILS = 2
GPUIO_ACCT_WANT_BYPASS = 32
GPUIO_ACCT_FILE_FLAGS_REST = 1


class gpuio_counters(Structure):
    _fields_ = [*((name, c_uint64) for name in (
        "ops", "errors", "bytes", "unaligned", "latency_sum", "latency_max", "first_time",
        "last_time", "in_flight", "oldest_age")), ("reserved", c_uint64 * 4)]


class gpuio_buckets(Structure):
    _fields_ = [("count", c_uint), ("value", POINTER(c_uint64))]


class gpuio_coverage(Structure):
    _fields_ = [("state", c_int), ("cause", c_int), ("since", c_uint64)]


class gpuio_row(Structure):
    pass


gpuio_row._fields_ = [
    ("next", POINTER(gpuio_row)),
    *((name, c_int) for name in ("path", "source", "direction", "gpu", "event", "reason", "error")),
    ("device", c_uint32), ("filesystem", c_char * 32), ("counters", gpuio_counters),
    ("hist", gpuio_buckets * 2),
]


class gpuio_file(Structure):
    _fields_ = [("path", c_char_p), ("mount", c_char_p), ("options", c_char_p), ("inode", c_uint64),
                ("device", c_uint32), ("mode", c_uint32), ("open_flags", c_uint32),
                ("flags", c_uint), ("filesystem", c_char * 32)]


class gpuio_record(Structure):
    _fields_ = [
        *((name, POINTER(gpuio_row)) for name in ("stats", "routes", "events")),
        ("coverage", gpuio_coverage * 2),
        *((name, c_uint64) for name in ("load_id", "time", "start_time", "end_time", "cgroup_id",
                                        "cgroup_parent_id", "lost")),
        ("cgroup_path", c_char_p), ("command", c_int), ("pid", c_int), ("tid", c_int),
        ("uid", c_uint), ("exit_code", c_int), ("members", c_uint), ("gpu", c_int),
        ("gpu_flags", c_uint), ("pci_vendor", c_uint), ("pci_device", c_uint),
        ("pci", c_char * 24), ("comm", c_char * 24), ("file", POINTER(gpuio_file)),
        ("setup", c_void_p), ("gaps", c_void_p), ("bypass", POINTER(gpuio_row)),
        ("bypass_stats", POINTER(gpuio_row)),
    ]


gpuio_record_fn = CFUNCTYPE(c_int, POINTER(gpuio_record), c_void_p)


@functools.cache
def library() -> ctypes.CDLL:
    try:
        loaded = ctypes.CDLL(SONAME)
    except OSError as error:
        raise Error(f"{error}; install libgpuio0, or run ldconfig after make install") from None
    for name, result, arguments in (
        ("open", c_int, [POINTER(c_void_p)]),
        ("close", None, [c_void_p]),
        ("error", c_char_p, [c_void_p]),
        ("strerror", c_char_p, [c_int]),
        ("watch", c_int, [c_void_p, c_int, c_bool]),
        ("watch_descendants", c_int, [c_void_p, c_int]),
        ("get", c_int, [c_void_p, c_int, c_uint64, c_uint, POINTER(POINTER(gpuio_record))]),
        ("dump", c_int, [c_void_p, c_int, c_uint64, c_uint, gpuio_record_fn, c_void_p]),
        ("record_keep", POINTER(gpuio_record), [POINTER(gpuio_record)]),
        ("record_free", None, [POINTER(gpuio_record)]),
        ("coverage_since", gpuio_coverage, [POINTER(gpuio_record), c_int, c_uint64]),
        ("name", c_char_p, [c_int, c_int]),
        ("escape", c_char_p, [c_char_p, c_char_p, c_size_t]),
    ):
        function = getattr(loaded, f"gpuio_{name}")
        function.restype, function.argtypes = result, arguments
    return loaded


def name(names: int, value: int) -> str:
    text: bytes = library().gpuio_name(names, value)
    return text.decode()


def escape(text: bytes | None) -> str | None:
    if not text:
        return None
    safe = ctypes.create_string_buffer(4 * len(text) + 1)
    library().gpuio_escape(text, safe, len(safe))
    return safe.value.decode()
