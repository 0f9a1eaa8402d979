# SPDX-License-Identifier: GPL-2.0
"""The scanner against objdump on libcufile for arm64, which only `make test-arm64` installs."""

from test_exits import compare_exits_with_objdumps

CUFILE = "/usr/lib/aarch64-linux-gnu/libcufile.so.0"


def test_its_exits_are_objdumps_returns():
    assert set(compare_exits_with_objdumps(CUFILE, "arm64").values()) == {"exits"}
