#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Print uapi/gpuio_acct.h, as the netlink spec describes it.

Names and numbers follow the kernel's rules for its own specs: enums count
from 0, attributes and commands from 1.
"""

import textwrap
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

SPEC = Path(__file__).parent.parent / "Documentation/netlink/specs/gpuio_acct.yaml"
Node = dict[str, Any]


def c_name(*words: str) -> str:
    return "_".join(("gpuio_acct", *words)).replace("-", "_")


def comment(node: Node, indent: str = "") -> Iterator[str]:
    lines = textwrap.wrap(" ".join(node.get("doc", "").split()), 66)
    if len(lines) == 1:
        yield f"{indent}/* {lines[0]} */"
    elif lines:
        yield f"{indent}/*"
        yield from (f"{indent} * {line}" for line in lines)
        yield f"{indent} */"


def definition(node: Node) -> Iterator[str]:
    yield from comment(node)
    yield f"enum {c_name(node['name'])} {{"
    for index, entry in enumerate(node["entries"]):
        entry = {"name": entry} if isinstance(entry, str) else entry
        value = f" = {1 << index}" if node["type"] == "flags" else ""
        yield from comment(entry, "\t")
        yield f"\t{c_name(node['name'], entry['name']).upper()}{value},"
    yield "};"
    yield ""


def numbered(prefix: str, items: list[Node]) -> Iterator[str]:
    yield "enum {"
    for index, item in enumerate(items):
        yield from comment(item, "\t")
        yield f"\t{c_name(prefix, item['name']).upper()}{'' if index else ' = 1'},"
    last = c_name(prefix, "max").upper()
    yield from ("", f"\t__{last},", f"\t{last} = (__{last} - 1)", "};", "")


def header(spec: Node) -> Iterator[str]:
    yield "/* SPDX-License-" + "Identifier: ((GPL-2.0 WITH Linux-syscall-note) OR MIT) */"
    yield f"/* Made by uapi/generate.py from {SPEC.name}. Do not edit. */"
    yield from ("", "#ifndef _UAPI_GPUIO_ACCT_H", "#define _UAPI_GPUIO_ACCT_H", "")
    yield f'#define GPUIO_ACCT_FAMILY_NAME\t\t"{spec["name"]}"'
    yield from ("#define GPUIO_ACCT_FAMILY_VERSION\t1", "")
    for node in spec["definitions"]:
        yield from definition(node)
    for node in spec["attribute-sets"]:
        yield from numbered(f"a-{node['name']}", node["attributes"])
    yield from numbered("cmd", spec["operations"]["list"])
    yield "#endif /* _UAPI_GPUIO_ACCT_H */"


if __name__ == "__main__":
    print("\n".join(header(yaml.safe_load(SPEC.read_text()))))
