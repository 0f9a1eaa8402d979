# SPDX-License-Identifier: GPL-2.0
"""reply_seeds.py DIRECTORY: write datagrams that hold every attribute of the spec."""

import sys
from pathlib import Path

from netlink import HEADER, NLMSG_DONE, NLMSGERR_ATTR_MSG, SETS, attribute, encode, sample

FAMILY_ID, NLM_F_ACK_TLVS = 32, 0x200


def message(body: bytes, kind: int = FAMILY_ID, flags: int = 0, sequence: int = 1) -> bytes:
    return HEADER.pack(HEADER.size + len(body), kind, flags, sequence, 0) + body


def reply(set_name: str, sequence: int = 1, **changes: object) -> bytes:
    return message(bytes(4) + encode(set_name, sample(set_name, SETS[set_name]) | changes),
                   sequence=sequence)


directory = Path(sys.argv[1])
directory.mkdir(parents=True)
for name, datagram in {
    "dump": reply("status", 0) + reply("record") + 2 * reply("record", more=False),
    "record": reply("record", more=False, pid=2),
    "library": reply("library"),
    "error": message(bytes(4) + attribute(NLMSGERR_ATTR_MSG, b"why\0"), NLMSG_DONE, NLM_F_ACK_TLVS),
}.items():
    (directory / name).write_bytes(datagram)
