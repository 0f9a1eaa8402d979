# SPDX-License-Identifier: MIT
"""Which way GPU storage I/O went, why, what it cost, and what would help.

    with gpuio.measure() as io:
        load_checkpoint()
    io.assert_fastpath()
"""

from .errors import Error, FormatError, GpuioWarning, NotFound, NotLoaded, NotPermitted
from .figures import (Advice, Bypass, Counters, Coverage, File, Finding, Reason, Refusal, Transfers,
                      Usage, Verdict, Wait)
from .getstats import processes, read
from .measurement import Measurement, measure
from .report import Report, combine
from .saved import load, load_all

__all__ = [
    "Advice", "Bypass", "Counters", "Coverage", "Error", "File", "Finding", "FormatError",
    "GpuioWarning", "Measurement", "NotFound", "NotLoaded", "NotPermitted", "Reason", "Refusal",
    "Report", "Transfers", "Usage", "Verdict", "Wait", "combine", "load", "load_all", "measure",
    "processes", "read",
]
