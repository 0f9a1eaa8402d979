# SPDX-License-Identifier: GPL-2.0
"""The script that runs the module's compile tests, on tests that need no kernel."""

import pytest
from guest import TOP, run

TESTS = """\
#include <stdlib.h>
HAVE_ABS: abs(0);
HAVE_ABS_OF_TWO: abs(0, 0);
HAVE_NOTHING: no_such_function();
NEED_labs: labs(0);
"""


@pytest.fixture
def conftest(tmp_path):
    def with_lines(lines):
        (tmp_path / "tests").write_text(TESTS + lines)
        return run("sh", TOP / "kmod/base/conftest", tmp_path / "tests", "gcc", check=False)
    return with_lines


def test_only_what_compiles_is_defined(conftest):
    result = conftest("")
    assert (result.returncode, result.stdout.splitlines()[1:]) == (0, ["#define HAVE_ABS"])


def test_what_a_kernel_lacks_is_named_in_one_line(conftest):
    result = conftest("NEED_first: first();\nNEED_second: second(undeclared);\n")
    assert (result.returncode, result.stdout) == (1, "")
    [line] = result.stderr.splitlines()
    assert line.endswith("this kernel lacks first(), second()")
