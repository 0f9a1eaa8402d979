# SPDX-License-Identifier: GPL-2.0
"""The KUnit suites of kmod/tests, which run when a module built with GPUIO_KUNIT=y loads."""

import re
from pathlib import Path

import pytest
from guest import run, unload_module


@pytest.mark.debug_kernel
def test_every_kunit_case_passes():
    unload_module()
    run("insmod", "/opt/kunit/gpuio_acct.ko")
    try:
        results = "".join(path.read_text()
                          for path in Path("/sys/kernel/debug/kunit").glob("*/results"))
    finally:
        unload_module()
    assert re.search(r"^ +ok \d+ ", results, re.MULTILINE), "no case ran"
    assert "not ok" not in results and "# SKIP" not in results, results
