# SPDX-License-Identifier: GPL-2.0
"""What can watch a workload: the module, bpftrace, or empty probes.

Each yields a Counter, which the caller fills with the ops that each process made. An observer
that counts must agree with it, so no figure comes from one that saw nothing.
"""

import json
import re
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import guest
from netlink import Family, total
from vendors import DOUBLES

type Ops = Counter[int]


@contextmanager
def nothing() -> Iterator[Ops]:
    yield Counter()


@contextmanager
def module(*parameters: str) -> Iterator[Ops]:
    guest.load_module(*parameters)
    made: Ops = Counter()
    yield made
    with Family() as family:
        rows = family.do("system-get")["stats"]
    counted = total(rows, "ops") - total(rows, "ops", path="call")
    assert counted == made.total(), f"the module counted {counted} of {made.total()} ops"
    guest.unload_module()


@contextmanager
def bpftrace(script: str, *arguments: int) -> Iterator[Ops]:
    text = Path(__file__).with_name(script).read_text() + '\ninterval:ms:1000 { print("up"); }'
    made: Ops = Counter()
    with subprocess.Popen(["bpftrace", "-B", "line", "-qf", "json", "-e", text,
                           *map(str, arguments)], stdout=subprocess.PIPE, text=True) as tracer:
        assert tracer.stdout and '"up"' in tracer.stdout.readline(), "bpftrace did not start"
        try:
            yield made
        finally:
            tracer.send_signal(signal.SIGINT)
        [ops] = (json.loads(line)["data"]["@ops"] for line in tracer.stdout if '"@ops"' in line)
    counted = {int(pid): count for pid, count in ops.items()}
    assert counted == made, f"bpftrace counted {counted} of {made}"


def placed_kprobes() -> dict[str, list[str]]:
    """The functions that have a kprobe ("entries") or a kretprobe ("returns") now."""
    listing = Path("/sys/kernel/debug/kprobes/list").read_text()
    # With indirect branch tracking, a function's probe is at its second instruction.
    found = {name: re.findall(rf"^\w+ +{kind} +(\S+)\+0x[04] ", listing, re.MULTILINE)
             for name, kind in (("entries", "k"), ("returns", "r"))}
    assert all(found.values()), f"no probes were understood in:\n{listing}"
    return found


@contextmanager
def empty_probes(kprobes: dict[str, list[str]], library: Path, function: str,
                 return_probe: bool) -> Iterator[Ops]:
    """The function's end is probed as bpftrace does it, or as the module does."""
    sites = [line.split() for line in guest.run("scan-file", library).stdout.splitlines()]
    offsets = ",".join(site[2] for site in sites
                       if site[1] in (function, "any") and (site[0] == "entry" or not return_probe))
    guest.run("insmod", DOUBLES / "empty_probes.ko", f"library={library}", f"offsets={offsets}",
              f"return_probes={return_probe:d}",
              *(f"{name}={','.join(functions)}" for name, functions in kprobes.items()
                if functions))
    yield Counter()
    guest.run("rmmod", "empty_probes")
