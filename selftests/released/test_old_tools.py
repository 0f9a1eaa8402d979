# SPDX-License-Identifier: GPL-2.0
"""A container may hold the old tools."""

import json

from guest import run
from libraries import watched
from vendors import Library
from volumes import install

OLD_TOOL = "/opt/released/gpuio-getstats"


def test_they_read_the_systems_counters(module, tmp_path):
    """Of a process they hide the fallback, unless its library has probes."""
    with Library(install(tmp_path)) as program:
        (tmp_path / "data").write_bytes(bytes(1000))
        handle = program.open(tmp_path / "data", "buffered")
        assert program("read", handle, program.alloc("host", 4096), 1000) == [1000]
        report = json.loads(run(OLD_TOOL, "--json").stdout)
    assert report["fallback"]["read"]["bytes"] == 1000


def test_their_return_probes_are_refused(module, tmp_path):
    assert run(OLD_TOOL, "--attach", install(tmp_path), check=False).returncode
    assert not watched()
