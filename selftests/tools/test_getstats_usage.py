# SPDX-License-Identifier: GPL-2.0
"""What gpuio-getstats does without the module."""

from pathlib import Path

import pytest
from client import TOOL, refusal, tool
from guest import run, unload_module

pytestmark = pytest.mark.stock


@pytest.fixture(scope="module", autouse=True)
def no_module():
    unload_module()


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
