# SPDX-License-Identifier: MIT
"""How much GPU storage I/O took the fastpath, and why the rest did not.

    with gpuio.measure() as io:
        load_checkpoint()
    io.assert_fastpath()
"""

from .errors import Error, FormatError, GpuioWarning, NotFound, NotLoaded, NotPermitted
from .figures import (Bypass, Counters, Coverage, File, Finding, Reason, Refusal, Transfers, Usage,
                      Verdict)
from .getstats import processes, read
from .measurement import Measurement, measure
from .report import Report
from .saved import load, load_all

__all__ = [
    "Bypass", "Counters", "Coverage", "Error", "File", "Finding", "FormatError", "GpuioWarning",
    "Measurement", "NotFound", "NotLoaded", "NotPermitted", "Reason", "Refusal", "Report",
    "Transfers", "Usage", "Verdict", "load", "load_all", "measure", "processes", "read",
]
