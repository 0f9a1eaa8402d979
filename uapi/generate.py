#!/usr/bin/env python3
# SPDX-License-Identifier: GPL-2.0
"""Write the files that follow from the netlink spec. With --check, only compare them.

Names and numbers follow the kernel's rules for its own specs: enums count
from 0, attributes and commands from 1.
"""

import argparse
import sys
import textwrap
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import yaml

TOP = Path(__file__).resolve().parent.parent
SPEC = TOP / "Documentation/netlink/specs/gpuio_acct.yaml"
Node = dict[str, Any]

# The counters of a row that the module keeps in ways of their own. It gets the rest from here.
KERNEL_OWN_COUNTERS = ("ops", "errors", "bytes", "latency-sum", "in-flight", "oldest-age",
                       "fetched", "files")
# The size of struct gpuio_counters is part of libgpuio's ABI.
COUNTER_SLOTS = 14
# The enums that gpuio_name() knows, and the struct that each attribute set is parsed into.
NAMED = ("path", "source", "direction", "source-state", "coverage-state", "cause", "reason",
         "event", "loss-kind", "api", "via")
STRUCTS = {"status": "gpuio_status", "source": "gpuio_source", "loss": "gpuio_loss",
           "coverage": "path_coverage", "record": "owned_record", "row": "gpuio_row",
           "library": "labelled_library", "file": "gpuio_file", "setup": "gpuio_setup",
           "gap": "gpuio_gap"}
# An attribute goes to the member of its name, but for these. "" leaves it to the parser's code.
MEMBERS = {
    "status/size-edges": "edges[GPUIO_HIST_SIZE]",
    "status/latency-edges": "edges[GPUIO_HIST_LATENCY]",
    "row/size-hist": "hist[GPUIO_HIST_SIZE]", "row/latency-hist": "hist[GPUIO_HIST_LATENCY]",
    "row/errno": "error", "coverage/path": "path", "library/path": "path",
    "record/more": "more", "record/cgroup-path": "", "record/uuid": None,
}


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


def preamble(licence: str, guard: str) -> Iterator[str]:
    yield "/* SPDX-License-" + f"Identifier: {licence} */"
    yield f"/* Made by uapi/generate.py from {SPEC.name}. Do not edit. */"
    yield from ("", f"#ifndef {guard}", f"#define {guard}", "")


def header(spec: Node) -> Iterator[str]:
    yield from preamble("((GPL-2.0 WITH Linux-syscall-note) OR MIT)", "_UAPI_GPUIO_ACCT_H")
    yield f'#define GPUIO_ACCT_FAMILY_NAME\t\t"{spec["name"]}"'
    yield from ("#define GPUIO_ACCT_FAMILY_VERSION\t1", "")
    for node in spec["definitions"]:
        yield from definition(node)
    for node in spec["attribute-sets"]:
        yield from numbered(f"a-{node['name']}", node["attributes"])
    yield from numbered("cmd", spec["operations"]["list"])
    yield "#endif /* _UAPI_GPUIO_ACCT_H */"


def lower(name: str) -> str:
    return name.replace("-", "_")


def by_name(nodes: list[Node]) -> dict[str, Node]:
    return {node["name"]: node for node in nodes}


def attributes(spec: Node, set_name: str) -> list[Node]:
    found: list[Node] = by_name(spec["attribute-sets"])[set_name]["attributes"]
    return [attribute for attribute in found if attribute["type"] != "pad"]


def entry_names(spec: Node, enum: str) -> list[str]:
    return [entry if isinstance(entry, str) else entry["name"]
            for entry in by_name(spec["definitions"])[enum]["entries"]]


def listed(operation: Node, part: str) -> set[str]:
    """The attributes of an operation's "request" or "reply". An event is a reply."""
    lists = [operation.get(kind, {}).get(part, {}) for kind in ("do", "dump")]
    lists += [operation.get("event", {})] * (part == "reply")
    return {name for node in lists for name in node.get("attributes", [])}


def replied(spec: Node, set_name: str) -> list[Node]:
    """What the module sends of a set: all of it, if only nests use it."""
    users = [op for op in spec["operations"]["list"] if op["attribute-set"] == set_name]
    return [attribute for attribute in attributes(spec, set_name)
            if not users or any(attribute["name"] in listed(op, "reply") for op in users)]


def counters(spec: Node) -> list[Node]:
    """Times that overlap cannot be added, so io-time is none."""
    return [attribute for attribute in attributes(spec, "row")
            if attribute["type"] == "u64" and attribute["name"] != "io-time"]


def merging(counter: str) -> str:
    """How two values of a counter become one, which its name tells."""
    if counter.startswith("first-"):
        return "least"
    return "greatest" if counter.startswith("last-") or counter.endswith(("-max", "-age")) \
        else "sum"


def list_macro(name: str, items: list[str]) -> Iterator[str]:
    yield f"#define {name} \\"
    yield from (f"\t{item} \\" for item in items[:-1])
    yield from (f"\t{items[-1]}", "")


def statements_macro(name: str, statements: list[str]) -> Iterator[str]:
    return list_macro(name, ["do {", *(f"\t{one};" for one in statements), "} while (0)"])


def merge_macro(name: str, names: list[str]) -> Iterator[str]:
    return statements_macro(f"{name}(to, from)", [
        "(to)->{0} = merge_{1}((to)->{0}, (from)->{0})".format(lower(one), merging(one))
        for one in names])


def names_macro(spec: Node, enum: str) -> Iterator[str]:
    words = " ".join(f'"{name}",' for name in entry_names(spec, enum))
    return list_macro(f"GPUIO_{lower(enum).upper()}_NAMES",
                      textwrap.wrap(f"{{ {words} }}", 80, break_on_hyphens=False))


def size_bound(attribute: Node) -> int:
    """With header and padding. Of a nest, or of data without a limit, the sender adds the rest."""
    checks = attribute.get("checks", {})
    payload = {"u8": 1, "u32": 4, "u64": 12, "string": checks.get("max-len", 3) + 1,
               "binary": checks.get("exact-len", 4)}.get(attribute["type"], 0)
    return 4 + int(payload + 3) // 4 * 4


def kernel_constants(spec: Node) -> Iterator[str]:
    yield from preamble("GPL-2.0", "GPUIO_SPEC_H")
    for node in spec["definitions"]:
        if node["type"] == "enum":
            yield f"#define GPUIO_NR_{lower(node['name']).upper()}S {len(node['entries'])}"
    yield ""
    yield "/* Bounds on a set's attributes, less their nests' contents and unlimited data. */"
    for name in STRUCTS:
        yield f"#define GPUIO_{name.upper()}_SIZE {sum(map(size_bound, replied(spec, name)))}"
    yield ""
    for enum in "path", "source", "direction":
        yield from names_macro(spec, enum)
    plain = [name for name in by_name(counters(spec)) if name not in KERNEL_OWN_COUNTERS]
    yield "/* The plain counters of a stats row. */"
    yield from list_macro("GPUIO_STATS_MEMBERS",
                          ["struct {", *(f"\tu64 {lower(name)};" for name in plain), "}"])
    yield from statements_macro("GPUIO_STATS_EACH(stats, each)", [
        f"each((stats)->{lower(name)}, {c_name('a-row', name).upper()})" for name in plain])
    yield from merge_macro("GPUIO_STATS_MERGE", plain)
    yield "#endif /* GPUIO_SPEC_H */"


def rule(spec: Node, attribute: Node) -> str:
    kind, checks = attribute["type"], attribute.get("checks", {})
    nla_type = f"NLA_{kind.upper()}"
    if kind == "nest":
        return f"NLA_POLICY_NESTED({lower(attribute['nested-attributes'])}_policy)"
    if kind == "string":
        return f"{{ .type = NLA_NUL_STRING, .len = {checks['max-len']} }}"
    if kind == "binary":
        return f"NLA_POLICY_EXACT_LEN({checks['exact-len']})"
    if enum := attribute.get("enum"):
        count = len(entry_names(spec, enum))
        if by_name(spec["definitions"])[enum]["type"] == "flags":
            return f"NLA_POLICY_MASK({nla_type}, {(1 << count) - 1:#x})"
        checks = {"max": count - 1}
    return f"NLA_POLICY_MAX({nla_type}, {checks['max']})" if checks else \
        f"{{ .type = {nla_type} }}"


def policy(spec: Node, name: str, set_name: str, accepted: list[Node]) -> Iterator[str]:
    for attribute in accepted:
        if nested := attribute.get("nested-attributes"):
            yield from policy(spec, nested, nested, attributes(spec, nested))
    # With no type at all, the kernel would not look at a request's attributes.
    yield f"static const struct nla_policy {lower(name)}_policy[{'' if accepted else 2}] = {{"
    for attribute in accepted:
        yield f"\t[{c_name('a', set_name, attribute['name']).upper()}] = {rule(spec, attribute)},"
    yield from ("};", "")


def kernel_policies(spec: Node) -> Iterator[str]:
    yield from preamble("GPL-2.0", "GPUIO_POLICY_H")
    yield from ("#include <net/netlink.h>", "", '#include "gpuio_acct.h"', "")
    for operation in spec["operations"]["list"]:
        if "event" not in operation:
            set_name, names = operation["attribute-set"], listed(operation, "request")
            yield from policy(spec, operation["name"], set_name,
                              [one for one in attributes(spec, set_name) if one["name"] in names])
    yield "#endif /* GPUIO_POLICY_H */"


def public_counters(spec: Node) -> Iterator[str]:
    assert len(counters(spec)) < COUNTER_SLOTS, "struct gpuio_counters has no room left"
    yield from preamble("MIT", "GPUIO_COUNTERS_H")
    yield from ("#include <stdint.h>", "", "/* Totals of transfers. Its size is fixed. */")
    yield "struct gpuio_counters {"
    for counter in counters(spec):
        yield from comment(counter, "\t")
        yield f"\tuint64_t {lower(counter['name'])};"
    yield f"\tuint64_t reserved[{COUNTER_SLOTS - len(counters(spec))}];"
    yield from ("};", "", "#endif /* GPUIO_COUNTERS_H */")


def parser_fields(spec: Node, set_name: str) -> Iterator[str]:
    struct = STRUCTS[set_name]
    for attribute in replied(spec, set_name):
        name, kind = attribute["name"], attribute["type"]
        member: str | None = lower(name)
        if set_name == "row" and attribute in counters(spec):
            member = f"counters.{member}"
        elif not struct.startswith("gpuio_"):
            member = f"public.{member}"
        member = "" if kind == "nest" else MEMBERS.get(f"{set_name}/{name}", member)
        index = f"[{c_name('a', set_name, name).upper()}]"
        if member:
            kind = {"string": "text", "binary": "buckets"}.get(kind, kind).upper()
            if kind == "TEXT" and set_name in ("file", "setup") and "checks" not in attribute:
                kind = "STRING"
            yield from (f"{index} =", f"\tFIELD({kind}, {struct}, {member}),")
        elif member is not None:
            yield f"{index} = {{ .kind = SPECIAL }},"


def library_tables(spec: Node) -> Iterator[str]:
    yield from preamble("MIT", "GPUIO_SPEC_H")
    for enum in *NAMED, "function":
        yield from names_macro(spec, enum)
    yield from merge_macro("GPUIO_COUNTERS_MERGE", list(by_name(counters(spec))))
    for name in STRUCTS:
        yield from list_macro(f"GPUIO_{name.upper()}_FIELDS",
                              ["{", *parser_fields(spec, name), "}"])
    yield "#endif /* GPUIO_SPEC_H */"


OUTPUTS: dict[str, Callable[[Node], Iterator[str]]] = {
    "uapi/gpuio_acct.h": header,
    "kmod/base/spec.h": kernel_constants,
    "kmod/netlink/policy.h": kernel_policies,
    "userspace/lib/gpuio_counters.h": public_counters,
    "userspace/lib/spec.h": library_tables,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="fail if a file is out of date")
    check = parser.parse_args().check
    spec = yaml.safe_load(SPEC.read_text())
    for name, generate in OUTPUTS.items():
        path, text = TOP / name, "\n".join(generate(spec)) + "\n"
        if path.exists() and path.read_text() == text:
            continue
        if check:
            sys.exit(f"{name} does not follow the spec: run uapi/generate.py")
        path.write_text(text)


if __name__ == "__main__":
    main()
