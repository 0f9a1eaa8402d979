# SPDX-License-Identifier: GPL-2.0
"""A gpuio_acct client that knows the family only from its YAML spec.

It shares nothing with libgpuio or the uapi header, and it refuses any reply that the spec does not
describe, so each test that uses it also checks the spec.

    with Family() as family:
        record = family.do("task-get", pid=1, want=["histograms", "details"])
        total(record["stats"], "bytes", path="fastpath", direction="read")
"""

import errno
import mmap
import os
import socket
import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Self

import yaml
from guest import PATIENCE_S, TOP, Json

SPEC: Json = yaml.load((TOP / "Documentation/netlink/specs/gpuio_acct.yaml").read_text(),
                       yaml.CSafeLoader)
DEFINITIONS = {node["name"]: node for node in SPEC["definitions"]}
ENTRIES = {name: [entry if isinstance(entry, str) else entry["name"] for entry in node["entries"]]
           for name, node in DEFINITIONS.items()}
SETS = {node["name"]: {attribute["name"]: {**attribute, "value": value}
                       for value, attribute in enumerate(node["attributes"], 1)}
        for node in SPEC["attribute-sets"]}
BY_VALUE = {name: {attribute["value"]: attribute for attribute in attributes.values()}
            for name, attributes in SETS.items()}
OPERATIONS = {node["name"]: {**node, "value": value}
              for value, node in enumerate(SPEC["operations"]["list"], 1)}
REQUESTS = {(name, kind): operation[kind].get("request", {}).get("attributes", [])
            for name, operation in OPERATIONS.items() for kind in ("do", "dump")
            if kind in operation}
ROW_LISTS = ("stats", "route", "event", "bypass", "bypass-stats", "storage-time")
WIDTHS = {"u8": 1, "u32": 4, "u64": 8}

NETLINK_GENERIC, SOL_NETLINK, NETLINK_CAP_ACK, NETLINK_EXT_ACK = 16, 270, 10, 11
NLMSG_ERROR, NLMSG_DONE = 2, 3
NLM_F_REQUEST, NLM_F_ACK, NLM_F_DUMP = 0x1, 0x4, 0x300
NLA_F_NESTED, NLA_TYPE_MASK = 0x8000, 0x3fff
NLMSGERR_ATTR_MSG = 1
GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_ID, CTRL_ATTR_FAMILY_NAME = 16, 3, 1, 2
HEADER = struct.Struct("IHHII")


class Refused(OSError):
    """The kernel's error. extack is its text, or None."""

    def __init__(self, code: int, extack: str | None) -> None:
        super().__init__(code, extack or os.strerror(code))
        self.extack = extack


class Message(NamedTuple):
    type: int
    sequence: int
    payload: bytes


def attribute(number: int, payload: bytes) -> bytes:
    return struct.pack("HH", 4 + len(payload), number) + payload + bytes(-len(payload) % 4)


def attributes(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at < len(data):
        length, number = struct.unpack_from("HH", data, at)
        assert 4 <= length <= len(data) - at, "an attribute overruns its container"
        yield number, data[at + 4:at + length]
        at += length + -length % 4


def encode_value(spec: Json, value: Any) -> bytes:
    number, kind = spec["value"], spec["type"]
    if kind == "nest":
        return attribute(number | NLA_F_NESTED, encode(spec["nested-attributes"], value))
    if kind == "flag":
        return attribute(number, b"") if value else b""
    if kind == "string":
        return attribute(number, os.fsencode(value) + b"\0")
    if kind == "binary":
        return attribute(number, value)
    if isinstance(value, str):
        value = ENTRIES[spec["enum"]].index(value)
    elif not isinstance(value, int):
        value = sum(1 << ENTRIES[spec["enum"]].index(name) for name in value)
    return attribute(number, value.to_bytes(WIDTHS[kind], "little"))


def encode(set_name: str, values: Json) -> bytes:
    """Names may have underscores for hyphens. Enums go by name or number, flags by a list."""
    data = b""
    for name, value in values.items():
        spec = SETS[set_name][name.replace("_", "-")]
        data += b"".join(encode_value(spec, one)
                         for one in (value if spec.get("multi-attr") else [value]))
    return data


def sample(set_name: str, names: Iterable[str]) -> Json:
    """A value that fits the spec for each of these attributes."""
    values: Json = {}
    for name in names:
        spec = SETS[set_name][name]
        if nested := spec.get("nested-attributes"):
            value: object = sample(nested, SETS[nested])
        else:
            value = {"flag": True, "string": "x", "binary": bytes(range(16))}.get(spec["type"], 1)
        if spec["type"] != "pad":
            values[name] = [value] if spec.get("multi-attr") else value
    return values


def decode_value(spec: Json, data: bytes) -> Any:
    kind = spec["type"]
    if kind in WIDTHS:
        assert len(data) == WIDTHS[kind], f"{spec['name']} is no {kind}"
        value = int.from_bytes(data, "little")
        if "enum" not in spec:
            return value
        names = ENTRIES[spec["enum"]]
        if DEFINITIONS[spec["enum"]]["type"] == "enum":
            return names[value]
        assert not value >> len(names), f"{spec['name']} has flags that the spec lacks"
        return {name for bit, name in enumerate(names) if value >> bit & 1}
    if kind == "nest":
        return decode(spec["nested-attributes"], data)
    if kind == "string":
        assert data.find(0) == len(data) - 1, f"{spec['name']} does not end at its NUL"
        return os.fsdecode(data[:-1])
    if kind == "flag":
        assert not data, f"the flag {spec['name']} has a payload"
        return True
    assert len(data) == spec.get("checks", {}).get("exact-len", len(data))
    return memoryview(data).cast("Q").tolist() if spec.get("sub-type") == "u64" else data


def decode(set_name: str, data: bytes) -> Json:
    values: Json = {}
    for number, payload in attributes(data):
        spec = BY_VALUE[set_name][number & NLA_TYPE_MASK]
        name = spec["name"]
        assert bool(number & NLA_F_NESTED) == (spec["type"] == "nest"), f"{name}: NLA_F_NESTED"
        if spec.get("multi-attr"):
            values.setdefault(name, []).append(decode_value(spec, payload))
        elif spec["type"] != "pad":
            assert name not in values, f"{name} came twice"
            values[name] = decode_value(spec, payload)
    return values


def decode_message(operation: Json, listed: list[str], payload: bytes) -> Json:
    """A repeatable attribute that the message may have is always there, as a list."""
    assert payload[0] == operation["value"], f"command {payload[0]} answers {operation['name']}"
    specs = SETS[operation["attribute-set"]]
    values = decode(operation["attribute-set"], payload[4:])
    assert not (extra := set(values) - set(listed)), f"{operation['name']} does not list {extra}"
    return {name: [] for name in listed if specs[name].get("multi-attr")} | values


def join(messages: Iterable[Json]) -> Iterator[Json]:
    """Put together the records of a dump that continue over several messages."""
    record = None
    for message in messages:
        if record:
            for name in ("pid", "tid", "start-time", "gpu", "cgroup-id"):
                assert message.get(name) == record.get(name), f"a record's {name} changed midway"
            message |= {name: record[name] + message[name] for name in ROW_LISTS
                        if name in record}
            message = record | {name: value for name, value in message.items() if value != []}
        record = message if message.pop("more", False) else None
        if not record:
            yield message
    assert not record, "the dump ended within a record"


def total(rows: Iterable[Json], counter: str, **match: object) -> int:
    """Sum a counter over the rows that match. gpu=None selects the unknown GPU."""
    return sum(row.get(counter, 0) for row in rows
               if all(row.get(name) == value for name, value in match.items()))


class Family:
    """One socket to the module. Raises Refused(ENOENT) if that is not loaded."""

    def __init__(self, port: int = 0) -> None:
        self.socket = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_GENERIC)
        self.socket.bind((port, 0))
        self.socket.setsockopt(SOL_NETLINK, NETLINK_CAP_ACK, 1)
        self.socket.setsockopt(SOL_NETLINK, NETLINK_EXT_ACK, 1)
        self.socket.settimeout(PATIENCE_S)
        self.buffer = mmap.mmap(-1, 1 << 20, mmap.MAP_PRIVATE)
        self.sequence = 0
        self.unasked: list[Message] = []
        self.id = GENL_ID_CTRL
        name = attribute(CTRL_ATTR_FAMILY_NAME, SPEC["name"].encode() + b"\0")
        [reply] = self.exchange(CTRL_CMD_GETFAMILY, name)
        self.id = int.from_bytes(dict(attributes(reply[4:]))[CTRL_ATTR_FAMILY_ID], "little")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.socket.close()

    def receive(self) -> Iterator[Message]:
        """The messages of one datagram. The lost attribute says what an overrun cost."""
        try:
            size = self.socket.recv_into(self.buffer, 0, socket.MSG_TRUNC)
        except OSError as error:
            if error.errno != errno.ENOBUFS:
                raise
            return
        assert size <= len(self.buffer)
        data, at = self.buffer[:size], 0
        while at < size:
            length, kind, _, sequence, _ = HEADER.unpack_from(data, at)
            assert HEADER.size <= length <= size - at
            yield Message(kind, sequence, data[at + HEADER.size:at + length])
            at += length + -length % 4

    def exchange(self, command: int, payload: bytes, dump: bool = False) -> Iterator[bytes]:
        """Send any bytes as a request's attributes, and yield the replies as they are read."""
        self.sequence += 1
        flags = NLM_F_REQUEST | (NLM_F_DUMP if dump else NLM_F_ACK)
        body = bytes([command, 1, 0, 0]) + payload
        self.socket.send(HEADER.pack(HEADER.size + len(body), self.id, flags, self.sequence, 0)
                         + body)
        while True:
            for message in self.receive():
                if message.sequence != self.sequence:
                    self.unasked.append(message)
                elif message.type == self.id:
                    yield message.payload
                else:
                    if code := -struct.unpack_from("i", message.payload)[0]:
                        skip = 4 + (HEADER.size if message.type == NLMSG_ERROR else 0)
                        text = dict(attributes(message.payload[skip:])).get(NLMSGERR_ATTR_MSG)
                        raise Refused(code, text[:-1].decode() if text else None)
                    return

    def messages(self, name: str, kind: str, /, **request: Any) -> Iterator[Json]:
        """The replies to a request of the kind "do" or "dump", one for each message."""
        operation = OPERATIONS[name]
        payload = encode(operation["attribute-set"], request)
        for reply in self.exchange(operation["value"], payload, kind == "dump"):
            yield decode_message(operation, operation[kind]["reply"]["attributes"], reply)

    def do(self, name: str, /, **request: Any) -> Json:
        """The reply, which is empty if the spec lists none."""
        replies = list(self.messages(name, "do", **request))
        assert len(replies) == ("reply" in OPERATIONS[name]["do"])
        return replies[0] if replies else {}

    def dump(self, name: str, /, **request: Any) -> list[Json]:
        return list(join(self.messages(name, "dump", **request)))

    def notifications(self) -> list[Json]:
        """Those that have arrived, without waiting. "name" is exit-ntf or cgroup-ntf."""
        self.socket.setblocking(False)
        try:
            while True:
                self.unasked += self.receive()
        except BlockingIOError:
            self.socket.settimeout(PATIENCE_S)
        arrived, self.unasked = self.unasked, []
        operations = list(OPERATIONS.values())
        return [decode_message(operation, operation["event"]["attributes"], message.payload)
                | {"name": operation["name"]}
                for message in arrived for operation in [operations[message.payload[0] - 1]]]
