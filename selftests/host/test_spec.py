# SPDX-License-Identifier: GPL-2.0
"""The netlink spec is one that the kernel's tools accept, and the generated files follow it."""

import os
from pathlib import Path

import jsonschema
import yaml
from guest import TOP, run
from netlink import SPEC


def test_the_generated_files_are_what_the_spec_gives():
    assert run(TOP / "uapi/generate.py", "--check", check=False).returncode == 0


def test_the_spec_fits_the_kernels_schema():
    schema = Path(os.environ["KDIR"], "source/Documentation/netlink/genetlink.yaml").read_text()
    jsonschema.Draft7Validator(yaml.load(schema, yaml.CSafeLoader)).validate(SPEC)
