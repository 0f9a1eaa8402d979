# SPDX-License-Identifier: GPL-2.0
"""The module speaks the protocol that its spec describes, and nothing looser."""

import errno
import time

import pytest
from guest import MIB, getstats
from netlink import (CTRL_ATTR_FAMILY_ID, CTRL_CMD_GETFAMILY, DEFINITIONS, ENTRIES, GENL_ID_CTRL,
                     NLA_F_NESTED, OPERATIONS, REQUESTS, SETS, WIDTHS, Refused, attribute,
                     attributes, encode, encode_value, sample, total)
from tasks import BLOCK, PATH, explained, moved, refusal

pytestmark = pytest.mark.smoke

pytest_plugins = ["tasks"]

CTRL_ATTR_OPS, CTRL_ATTR_MCAST_GROUPS, CTRL_ATTR_OP_ID, CTRL_ATTR_OP_FLAGS = 6, 7, 1, 2
GENL_CMD_CAP = {"do": 2, "dump": 4}


def test_the_kernel_lists_the_specs_requests_and_no_multicast_group(family):
    request = attribute(CTRL_ATTR_FAMILY_ID, family.id.to_bytes(2, "little"))
    family.id = GENL_ID_CTRL
    [reply] = family.exchange(CTRL_CMD_GETFAMILY, request)
    described = {number & ~NLA_F_NESTED: data for number, data in attributes(reply[4:])}
    operations = [dict(attributes(data)) for _, data in attributes(described[CTRL_ATTR_OPS])]

    assert CTRL_ATTR_MCAST_GROUPS not in described
    assert {(operation[CTRL_ATTR_OP_ID][0], kind) for operation in operations
            for kind, flag in GENL_CMD_CAP.items() if operation[CTRL_ATTR_OP_FLAGS][0] & flag} \
        == {(OPERATIONS[name]["value"], kind) for name, kind in REQUESTS}


def bad_attributes(name, kind):
    """Attributes, each with a description, that the spec does not allow in this request."""
    set_name = OPERATIONS[name]["attribute-set"]
    specs = SETS[set_name]
    yield "an attribute of the future", attribute(len(specs) + 1, bytes(4))
    yield "a cut attribute", attribute(2, bytes(8))[:-2]
    for label, spec in specs.items():
        if label not in REQUESTS[name, kind]:
            if data := encode(set_name, sample(set_name, [label])):
                yield f"{label}, which it does not list", data
            continue
        if spec["type"] in (*WIDTHS, "flag", "binary"):
            yield f"{label} of 13 bytes", attribute(spec["value"], bytes(13))
        if enum := spec.get("enum"):
            count = len(ENTRIES[enum])
            beyond = count if DEFINITIONS[enum]["type"] == "enum" else 1 << count
            yield f"{label} beyond its values", encode_value(spec, beyond)


def test_a_request_takes_only_the_attributes_that_the_spec_lists(family):
    """Each bad attribute comes with those that the request needs, so only it can be at fault."""
    needed = {("gpu-get", "do"): {"gpu": 0}, ("task-get", "do"): {"pid": 1},
              ("cgroup-get", "do"): {"cgroup_id": 1}, ("watch-add", "do"): {"pid": 1},
              ("library-del", "do"): {"id": 999}, ("gpu-set", "do"): {"gpu": 63},
              ("library-skip", "do"): {"fd": 999, "pid": 1}}
    accepted = []
    for name, kind in REQUESTS:
        operation = OPERATIONS[name]
        good = encode(operation["attribute-set"], needed.get((name, kind), {}))
        for description, bad in bad_attributes(name, kind):
            try:
                list(family.exchange(operation["value"], good + bad, kind == "dump"))
            except Refused as error:
                if error.errno in (errno.EINVAL, errno.ERANGE) and explained(error, kind):
                    continue
            accepted.append(f"{name} {kind}: {description}")
    assert not accepted


def test_requests_that_the_spec_lacks_are_not_supported(family):
    offered = {(OPERATIONS[name]["value"], kind == "dump") for name, kind in REQUESTS}
    for command in (*range(len(OPERATIONS) + 2), 255):
        for dump in (False, True):
            if (command, dump) not in offered:
                with pytest.raises(Refused) as refused:
                    list(family.exchange(command, b"", dump))
                assert refused.value.errno == errno.EOPNOTSUPP


def test_a_request_that_makes_no_sense_gets_its_errno_and_a_reason(family):
    with open("/dev/null") as null:
        for code, name, request in [
            (errno.EINVAL, "gpu-get", {}),
            (errno.ENODEV, "gpu-get", {"gpu": 2}),
            (errno.ENODEV, "gpu-get", {"gpu": 2**32 - 1}),
            (errno.EINVAL, "task-get", {}),
            (errno.EINVAL, "task-get", {"pid": 1, "tid": 1}),
            (errno.ESRCH, "task-get", {"pid": 2**22 - 1}),
            (errno.ESRCH, "task-get", {"tid": 2**32 - 1}),
            (errno.EINVAL, "cgroup-get", {}),
            (errno.EINVAL, "watch-add", {}),
            (errno.ESRCH, "watch-add", {"pid": 2**22 - 1}),
            (errno.ENOENT, "watch-get", {}),
            (errno.EINVAL, "library-add", {}),
            (errno.ENOENT, "library-del", {"id": 999}),
            (errno.EINVAL, "library-skip", {"fd": null.fileno()}),
            (errno.ESRCH, "library-skip", {"fd": null.fileno(), "pid": 2**22 - 1}),
            (errno.EBADF, "library-get", {"fd": 999}),
            (errno.ENOENT, "library-get", {"fd": null.fileno()}),
            (errno.ENODEV, "gpu-set", {"gpu": 2}),
            (errno.EBADF, "cgroup-set", {"fd": null.fileno(), "opt_out": 1}),
        ]:
            assert refusal(family.do, name, **request) == code, (name, request)


def test_the_status_names_the_clock_and_the_buckets(family):
    before = time.monotonic_ns()
    status = family.do("status-get")

    assert status["clock"] == time.CLOCK_MONOTONIC
    assert status["load-time"] < before <= status["time"] <= time.monotonic_ns()
    assert status["load-id"] == family.do("system-get")["load-id"]
    assert status["size-edges"] == [0] + [BLOCK << shift for shift in range(15)]
    assert [source["name"] for source in status["source"]] == ENTRIES["source"]

    edges = status["latency-edges"]
    assert edges == sorted(set(edges)) and edges[0] == 0 and edges[-1] >= 10**9
    assert all(high <= low * 1.25 for low, high in zip(edges, edges[1:]) if high > 10_000)


def test_want_selects_what_a_record_holds(family, worker):
    process = worker()
    process.read(3)
    plain, histograms, details, bare = (
        family.do("task-get", pid=process.pid, want=want)
        for want in ([], ["histograms"], ["details"], ["no-counters"]))

    [row] = (row for row in histograms["stats"] if row["path"] == PATH)
    assert row["size-hist"] == [0, 3] and sum(row["latency-hist"]) == 3
    assert moved(plain) == 3 * BLOCK == total(details["route"], "bytes")
    assert not any("size-hist" in row for row in plain["stats"] + details["stats"])
    assert not (plain["route"] or plain["event"] or histograms["route"] or bare["stats"])
    assert bare["coverage"] == plain["coverage"]


@pytest.mark.stock
def test_libgpuio_reads_the_same_numbers(family, worker):
    process = worker()
    for command in ("read 0 4096 5", f"read 1 {MIB // 8} 2", "write 1 512 3", "write 0 8192 1"):
        process(command)
    rows = family.do("task-get", pid=process.pid, want=["histograms"])["stats"]
    report = getstats("-p", process.pid, "-l", 3)

    scopes = [(report, {})] + [(gpu, {"gpu": int(gpu["name"][3:])}) for gpu in report["gpus"]
                               if gpu["name"].startswith("gpu")]
    assert total(rows, "ops", path=PATH) == 11
    for scope, match in scopes:
        for direction in ENTRIES["direction"]:
            ours = [row for row in rows
                    if row.items() >= {"path": PATH, "direction": direction, **match}.items()]
            theirs = scope[PATH][direction]
            assert [theirs[key] for key in ("ops", "errors", "bytes", "latency_ns")] == \
                [total(ours, name) for name in ("ops", "errors", "bytes", "latency-sum")]
            assert theirs["size_hist"] == [
                sum(sum(row["size-hist"][bucket:bucket + 1]) for row in ours)
                for bucket in range(16)]
