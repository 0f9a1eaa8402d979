# SPDX-License-Identifier: GPL-2.0
"""The packages have the version of dkms.conf, which the module and the tools are built with."""

import re

import pytest
from guest import TOP


def first(pattern, name):
    return re.search(pattern, (TOP / name).read_text(), re.MULTILINE)[1]


@pytest.mark.parametrize("name, pattern", [
    ("debian/changelog", r"\Agpuio-acct \((.*?)\)"),
    ("packaging/gpuio-acct.spec", r"^Version: +(.*)"),
    ("pyproject.toml", r'^version = "(.*)"'),
    ("CHANGELOG.md", r"^## (\S+)"),
])
def test_a_package_has_the_modules_version(name, pattern):
    assert first(pattern, name) == first(r'^PACKAGE_VERSION="(.*)"', "dkms.conf")
