# SPDX-License-Identifier: MIT
"""What can go wrong."""


class Error(Exception):
    """The base of this package's errors."""


class NotLoaded(Error):
    """The module is not loaded, or was loaded anew."""


class NotFound(Error):
    """There is no such process, thread, GPU or cgroup."""


class NotPermitted(Error):
    """The caller may not see that scope."""


class FormatError(Error):
    """A file is not what gpuio-getstats --json writes."""


class GpuioWarning(UserWarning):
    """The result stands, but may not be what was meant."""
