# SPDX-License-Identifier: GPL-2.0
"""What gpuio-getstats does without the module: its command line, its manuals and its logic."""

import re
from pathlib import Path

import pytest
from client import TOOL, refusal, text, tool
from guest import TOP, run, unload_module

# None of this depends on the kernel.
pytestmark = pytest.mark.usually_on("newest")


@pytest.fixture(scope="module", autouse=True)
def no_module():
    unload_module()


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
    ("--require-fastpath=101", "from 0 to 100"),
    ("--top --json", "--json cannot be combined with --top"),
])
def test_a_mistake_is_named_before_anything_else_is_tried(arguments, named):
    status, message = refusal(*arguments.split())
    assert status == 2 and named in message


@pytest.mark.parametrize("arguments", ["", "-p 1 --json", "-d gpu0", "-C /", "--top", "--listen"])
def test_a_missing_module_gets_its_remedy(arguments):
    status, message = refusal(*arguments.split())
    assert status == 3 and "modprobe gpuio_acct" in message


def test_a_failure_leaves_the_output_file_alone(tmp_path):
    (tmp_path / "report").write_text("earlier")
    assert refusal("-o", tmp_path / "report")[0] == 3
    assert (tmp_path / "report").read_text() == "earlier"


@pytest.mark.parametrize("options, status, expected", [
    ([], 0, 0), ([], 7, 7), (["--require-fastpath"], 0, 1), (["--require-fastpath"], 7, 7),
    (["-o", "/no/such/file"], 0, 0),
])
def test_a_command_runs_without_the_module(options, status, expected):
    done = tool(*options, "--", "sh", "-c", f"echo ran; exit {status}")
    assert (done.stdout, done.returncode) == ("ran\n", expected)
    assert "not loaded" in done.stderr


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


def test_bash_completes_options_and_their_values():
    Path("/sys/fs/cgroup/completed").mkdir()
    script = f"""
        . /usr/share/bash-completion/bash_completion
        . /usr/share/bash-completion/completions/{TOOL}
        for line; do
            COMP_LINE="{TOOL} $line" COMP_POINT=${{#COMP_LINE}} COMP_WORDS=($COMP_LINE)
            COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
            _gpuio_getstats {TOOL}
            echo "${{COMPREPLY[*]}}"
        done"""
    cases = {"--req": "--require-fastpath", "-l 2": "2", "-C /comp": "/completed/",
             "-C /sys/fs/cgroup/comp": "/sys/fs/cgroup/completed/",
             "--attach /opt/doubles/libhipfile.": "/opt/doubles/libhipfile.so.0",
             "--json -- gpu-rea": "gpu-read"}
    try:
        offers = run("bash", "-c", script, "bash", *cases).stdout.splitlines()
    finally:
        Path("/sys/fs/cgroup/completed").rmdir()
    assert [set(offer.split()) for offer in offers] == [{offer} for offer in cases.values()]


def test_the_properties_of_the_pure_logic_hold():
    assert run("client-properties", 20261225, 400).stdout == "400 rounds\n"
