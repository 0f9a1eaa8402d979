# SPDX-License-Identifier: GPL-2.0
"""The Python package, installed by pip and used outside the checkout."""

import re
import shutil

import pytest
from builds import clone
from guest import MIB, run
from saved_runs import AFTER, BEFORE

# Debian's setuptools and matplotlib serve, so that nothing is fetched.
OFFLINE = "--no-index", "--no-build-isolation"


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_it_works_and_has_types_once_the_checkout_is_gone(source, tmp_path):
    checkout, python = clone(tmp_path / "clone"), tmp_path / "venv/bin/python"
    run("python3", "-m", "venv", "--system-site-packages", "--without-pip", tmp_path / "venv")
    package = f"git+file://{checkout}"
    if source == "wheel":
        run(python, "-m", "pip", "wheel", *OFFLINE, "--no-deps", "-w", tmp_path, checkout)
        assert not run("git", "status", "--porcelain", cwd=checkout).stdout
        [package] = tmp_path.glob("gpuio-*-abi3-*.whl")
    run(python, "-m", "pip", "install", *OFFLINE, package)
    shutil.rmtree(checkout)

    [binding] = tmp_path.glob("venv/lib/*/site-packages/gpuio/*.so")
    assert re.findall(r"NEEDED.*\[(lib.*)\.so", run("readelf", "-d", binding).stdout) == ["libc"]
    assert "100% of 24.0 MiB" in \
        run(python, "-m", "gpuio", "report", BEFORE, AFTER, cwd=tmp_path).stdout
    program = f"import gpuio\nsize: str = gpuio.load('{AFTER}').bytes\nprint(size)"
    assert run(python, "-c", program, cwd=tmp_path).stdout == f"{24 * MIB}\n"
    assert 'expression has type "int"' in run("mypy", f"--python-executable={python}", "-c",
                                              program, cwd=tmp_path, check=False).stdout
