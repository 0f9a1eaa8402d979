# SPDX-License-Identifier: GPL-2.0
"""What can watch a workload: the module, or bpftrace.

Each yields a Counter, which the caller fills with the ops that each process made. An observer
that counts must agree with it, so no figure comes from one that saw nothing.
"""

import json
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import guest
from netlink import Family, total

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
