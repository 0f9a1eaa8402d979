# SPDX-License-Identifier: GPL-2.0
"""The command line of gpuio-getstats, its manuals and its pure logic."""

import re
from pathlib import Path

import pytest
from client import TOOL, refusal, text
from guest import TOP, run


@pytest.mark.parametrize("arguments, named", [
    ("-p abc", "'abc' is not a process ID"),
    ("-p 0", "'0' is not a process ID"),
    ("-p 4294967297", "'4294967297' is not a process ID"),
    ("-p", "-p needs a value"),
    ("-l 4", "use 1, 2 or 3"),
    ("--bogus", "'--bogus'"),
    ("1234", "put -p before a PID"),
    ("--", "a command must follow"),
    ("-p 1 -C /", "--cgroup cannot be combined with --pid"),
    ("-p 1 -- true", "--pid cannot be combined with a command"),
    ("--wait", "--wait needs -p"),
    ("-p 1 --wait -i", "--wait cannot be combined"),
    ("--count 3", "--count needs --interval"),
    ("--interval 0", "from 0.01"),
    ("--interval 5ms", "from 0.01"),
    ("--interval 25h", "to 86400"),
    ("--interval 1441m", "to 86400"),
    ("--interval 307445735m", "to 86400"),
    ("--interval 1x", "'1x' is not a time"),
    ("--require-fastpath=101", "from 0 to 100"),
    ("--require-fastpath=0.95", "write 95% or 0.95%"),
    ("--require-fastpath 1", "write 100% or 1%"),
    ("--block", "--block needs -p"),
    ("-p 1 --block --wait", "cannot be combined with --block"),
    ("--top --json", "--json cannot be combined with --top"),
    ("--json --csv", "--json cannot be combined with --csv"),
    ("--from a -d 0", "--gpu cannot be combined with --from"),
    ("--compare a", "--compare needs two files"),
    ("--compare - -", "only one of"),
])
def test_a_mistake_is_named_before_anything_else_is_tried(arguments, named):
    status, message = refusal(*arguments.split())
    assert status == 2 and named in message


def test_the_version_is_the_packages():
    version = re.search(r'PACKAGE_VERSION="(.*)"', (TOP / "dkms.conf").read_text())[1]
    assert text("--version") == f"{TOOL} {version}\n"


def test_every_option_is_in_the_help_and_the_man_page():
    source = (TOP / "userspace/getstats/options.c").read_text()
    options = set(re.findall(r'\{ "([a-z-]+)", \w+_argument', source))
    page = Path("/usr/share/man/man1/gpuio-getstats.1").read_text()
    assert len(options) > 20
    assert set(re.findall(r"--([a-z][a-z-]+)", text("--help"))) == options
    assert set(re.findall(r"\bFl -([a-z][a-z-]+)", page)) == options


def test_the_properties_of_the_pure_logic_hold():
    assert run("client-properties", 20261225, 400).stdout == "400 rounds\n"


def test_properties_of_the_readers_of_a_jobs_files():
    assert run("diagnosis-properties", 20261229, 2000).stdout == "2000 rounds\n"
