# SPDX-License-Identifier: GPL-2.0
"""The kernel's own fault injection, for tests marked debug_kernel."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

DEBUGFS = Path("/sys/kernel/debug")


@contextmanager
def injecting(kind: str, **settings: object) -> Iterator[Path]:
    """Give failslab or fail_page_alloc these settings for a while. Yields their directory."""
    wanted = {DEBUGFS / kind / name.replace("_", "-"): value
              for name, value in {"verbose": 0, "ignore_gfp_wait": "N", **settings}.items()}
    before = {path: path.read_text() for path in wanted}
    try:
        for path, value in wanted.items():
            path.write_text(str(value))
        yield DEBUGFS / kind
    finally:
        for path in reversed(before):
            path.write_text(before[path])


@contextmanager
def failing_once(address: int, large: bool = False) -> Iterator[Callable[[], bool]]:
    """Fail the next allocation that has this address on its stack. Yields: whether one has.

    One that may be large goes to the page allocator, and after that to vmalloc(), which
    begins with an allocation from a slab.
    """
    here = {"stacktrace_depth": 10, "require_start": address, "require_end": address + 1}
    with ExitStack() as stack:
        slab = stack.enter_context(injecting("failslab", **here, times=1, probability=100))
        if large:
            stack.enter_context(injecting("fail_page_alloc", **here, times=1, probability=100))
        yield lambda: int((slab / "times").read_text()) == 0


def failing_nth(number: int, action: Callable[[], object]) -> bool:
    """Fail the nth allocation that the module, or the kernel for it, makes in action().

    Returns whether there were so many.
    """
    sections = Path("/sys/module/gpuio_acct/sections")
    text = int((sections / ".text").read_text(), 16)
    end = text + int((sections.parent / "coresize").read_text())
    with (injecting("failslab", stacktrace_depth=16, require_start=text, require_end=end),
          open("/proc/thread-self/fail-nth", "r+b", buffering=0) as file):
        file.write(b"%d" % number)
        try:
            action()
        finally:
            left = int(os.pread(file.fileno(), 16, 0))
            file.write(b"0")
    return not left


@contextmanager
def fragmented(order: int) -> Iterator[None]:
    """No block of free pages is of this order or higher."""
    with injecting("fail_page_alloc", min_order=order, ignore_gfp_highmem="N", times=-1,
                   probability=100):
        yield
