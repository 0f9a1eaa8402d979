#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""layers.py [TREE]: fail if an include points up the layers, or if modules include each other.

A module is a C file together with the header of its name.
"""

import re
import sys
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

# From the top down. Folders in one group do not use each other.
LAYERS = {
    "kmod": [["tests"], ["."], ["netlink"], ["query"], ["sources"], ["library"], ["acct"],
             ["base"]],
    "userspace": [["getstats", "exporter", "python", "examples"], ["collect"], ["jobs"], ["check"],
                  ["discover"], ["render"], ["report"], ["common"], ["lib"]],
}


def included(top: Path, source: Path) -> Iterator[Path]:
    """The project's own headers, found as the compiler finds them."""
    for name in re.findall(r'^#include ["<](.*)[">]', source.read_text(), re.MULTILINE):
        for folder in source.parent, top, top / "lib":
            if (folder / name).exists():
                yield (folder / name).resolve()
                break


def faults(top: Path, layers: list[list[str]]) -> Iterator[str]:
    depth = {top / folder: number for number, group in enumerate(layers) for folder in group}
    uses: dict[Path, set[Path]] = {}
    for source in sorted(top.rglob("*.[ch]")):
        if source.parent not in depth:
            yield f"{source} is in no layer"
            continue
        for header in included(top, source):
            if header.parent != source.parent and \
                    depth.get(header.parent, -1) <= depth[source.parent]:
                yield f"{source} includes {header}, which is not below it"
            if header.with_suffix("") != source.with_suffix(""):
                uses.setdefault(source.with_suffix(""), set()).add(header.with_suffix(""))
    try:
        TopologicalSorter(uses).prepare()
    except CycleError as error:
        yield "these include each other: " + ", ".join(map(str, error.args[1]))


def main() -> None:
    tree = Path(sys.argv[1] if sys.argv[1:] else ".").resolve()
    found = [fault for name, layers in LAYERS.items() for fault in faults(tree / name, layers)]
    sys.exit("\n".join(found) or 0)


if __name__ == "__main__":
    main()
