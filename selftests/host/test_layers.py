# SPDX-License-Identifier: GPL-2.0
"""The check of the layers finds what it is there to find."""

import shutil

import pytest
from guest import TOP, run


@pytest.mark.parametrize("source, header, fault", [
    ("kmod/acct/op.c", "library/call.h", "not below it"),
    ("kmod/base/gpu.c", "../reaper.h", "not below it"),
    ("userspace/discover/scan.c", "getstats/cli.h", "not below it"),
    ("userspace/exporter/main.c", "getstats/cli.h", "not below it"),
    ("kmod/acct/task.c", "acct/account.h", "include each other"),
])
def test_an_include_that_points_the_wrong_way_is_named(tmp_path, source, header, fault):
    for folder in "kmod", "userspace":
        shutil.copytree(TOP / folder, tmp_path / folder)
    run(TOP / "selftests/layers.py", tmp_path)
    with (tmp_path / source).open("a") as file:
        print(f'#include "{header}"', file=file)
    done = run(TOP / "selftests/layers.py", tmp_path, check=False)
    assert done.returncode == 1 and fault in done.stderr and source[:-2] in done.stderr
