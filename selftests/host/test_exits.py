# SPDX-License-Identifier: GPL-2.0
"""The scanner's return instructions, against objdump's and against those that a generator wrote."""

import random
import re
import struct

import pytest
from guest import run
from vendors import CUFILE, HIPFILE

# By architecture: the prefix of its tools, and its words for the pieces of a function.
MACHINES = {
    "x86-64": {
        "tools": "", "return": ["ret", "rep ret"], "jump": "jmp {}", "branch": "jne {}",
        "call": "call {}", "indirect": "jmp *%rax", "take": "lea {}(%rip), %rax",
        "data": ".byte 0xc3, 0xc3", "plain": ["mov $0xc3c3c3c3, %eax", "add %rax, %rbx", "nop"]},
    "arm64": {
        "tools": "aarch64-linux-gnu-", "return": ["ret"], "jump": "b {}", "branch": "cbz x0, {}",
        "call": "bl {}", "indirect": "br x1", "take": "ldr w0, {}",
        "data": ".word 0xd65f03c0", "plain": ["ldr x0, [x1], #8", "hint 25", "hint 29", "nop"]},
}
NAMES = {"Read": "read", "Write": "write", "BatchIOSubmit": "batch-submit",
         "BatchIOGetStatus": "batch-status", "ReadAsync": "read-async"}


def scan_file(library, machine, **options):
    return run("scan-file", library, *[machine] * (machine == "arm64"), **options)


def disassembly(library, machine):
    return run(MACHINES[machine]["tools"] + "objdump", "-d", "--no-show-raw-insn", library).stdout


def scan(library, machine="x86-64"):
    """Each function's ending, and the offsets of its exits."""
    lines = [line.split() for line in scan_file(library, machine).stdout.splitlines()]
    return ({words[1]: words[3] for words in lines if words[0] == "entry"},
            [(words[1], int(words[2])) for words in lines if words[0] == "exit"])


def compare_exits_with_objdumps(library, machine="x86-64"):
    """For a library in which an address is an offset. Returns the functions' endings."""
    endings, exits = scan(library, machine)
    returns = {int(address, 16) for address in
               re.findall(r"\n *(\w+):\t(?:repz )?ret", disassembly(library, machine))}
    assert {offset for _, offset in exits} <= returns
    assert len(endings) == 14 and "unknown" not in endings.values()

    for suffix, function in NAMES.items():
        start, size = re.search(rf"(\w+) (\w+) T \w+File{suffix}\b",
                                run("nm", "-DS", library).stdout).groups()
        own = {offset for offset in returns if 0 <= offset - int(start, 16) < int(size, 16)}
        assert own <= {offset for name, offset in exits if name in (function, "any")}
    return endings


@pytest.mark.parametrize("library", [CUFILE, HIPFILE], ids=["libcufile", "double"])
def test_the_exits_of_a_compiled_library_are_objdumps_returns(library):
    endings = compare_exits_with_objdumps(library)
    assert library != CUFILE or set(endings.values()) == {"exits"}


def build(directory, machine, lines, *options):
    """A library, without its symbols, and the offset of each label."""
    tools, library = MACHINES[machine]["tools"], directory / "library.so"
    run(f"{tools}as", "-o", directory / "code.o", input="\n".join(lines) + "\n")
    run(f"{tools}ld", "-shared", "--eh-frame-hdr", *options, "-o", library, directory / "code.o")
    labels = {name: int(address, 16) for address, _, name in
              map(str.split, run(f"{tools}nm", "--defined-only", library).stdout.splitlines())}
    run(f"{tools}strip", library)
    return library, labels


def function(name, body, exported=False):
    return [*[f".globl {name}", f".type {name}, @function"] * exported, f"{name}:",
            ".cfi_startproc", *body, ".cfi_endproc", f".size {name}, . - {name}"]


def random_function(dice, words, name):
    """Blocks in a hot and a cold part, with data between them. Returns the reachable returns."""
    count = dice.randint(2, 9)
    blocks, successors, returning = [], [], set()
    for number in range(count):
        lines = [f"{name}_{number}:", *dice.choices(words["plain"], k=dice.randrange(3))]
        following = []
        if dice.random() < 0.3:
            lines.append(words["call"].format("helper"))
        for kind in ["branch"] * dice.randrange(3) + ["jump"] * (dice.random() < 0.5):
            following.append(dice.randrange(count))
            lines.append(words[kind].format(f"{name}_{following[-1]}"))
        if not lines[-1].startswith(words["jump"].format("")):
            lines += [f"{name}_{number}_return:", dice.choice(words["return"])]
            returning.add(number)
        blocks.append(lines + [words["data"]] * (dice.random() < 0.4))
        successors.append(following)

    reached = {0}
    for _ in range(count):
        reached |= {to for number in reached for to in successors[number]}
    hot = dice.randint(1, count - 1)
    return (function(f"cuFile{name}", sum(blocks[:hot], []), exported=True)
            + function(f"{name}_cold", sum(blocks[hot:], [])),
            {f"{name}_{number}_return" for number in reached & returning})


@pytest.mark.parametrize("machine", MACHINES)
def test_just_the_reachable_returns_of_random_functions_are_found(tmp_path, machine):
    dice, words = random.Random(20261227), MACHINES[machine]
    for _ in range(25):
        made = {name: random_function(dice, words, name) for name in NAMES}
        library, labels = build(tmp_path, machine, function("helper", ["ret"])
                                + sum((lines for lines, _ in made.values()), []))
        endings, exits = scan(library, machine)
        assert endings == dict.fromkeys(NAMES.values(), "exits")
        assert sorted(exits) == sorted((NAMES[name], labels[label])
                                       for name, (_, returns) in made.items() for label in returns)


@pytest.mark.parametrize("machine, body", [
    *((machine, [words["take"].format("1f"), words["branch"].format("2f"), "ret",
                 "2:", way, "1:", words["data"]])
      for machine, words in MACHINES.items()
      for way in (words["indirect"], words["call"].format("helper"))),
    ("x86-64", ["jne 1f + 1", "1: mov $0xc3, %eax", "ret"]),
    ("x86-64", ["jne 1f", "ret", "1: .byte 0x06"]),
    ("x86-64", ["jne 1f", "ret", "1: ret $8"]),
    ("arm64", ["adr x1, 1f", "add x2, x1, w0, sxtb 2", "br x3", "1: .word 0xd65f03c0"]),
    ("arm64", ["adrp x1, 1f", "add x1, x1, :lo12:1f", "br x3", "1: .word 0xd65f03c0"]),
    ("arm64", ["cbz x0, 1f", "ret", "1: .inst 0xd65f0bff // retaa"]),
])
def test_a_doubtful_function_gets_no_exit(tmp_path, machine, body):
    library, _ = build(tmp_path, machine, function("cuFileRead", body, exported=True)
                       + function("helper", ["ret"]))
    assert scan(library, machine) == ({"read": "unknown"}, [])


@pytest.mark.parametrize("jump", [["add x0, x1, w0, sxtb 2", "br x0"],
                                  ["ldrb w2, [x3, x0]", "add x1, x1, x2, lsl 2", "br x1"]],
                         ids=["gcc", "clang"])
def test_the_cases_of_a_switch_on_arm64_are_found(tmp_path, jump):
    body = ["adr x1, one", *jump, "one: ret", "mov x0, 2", "two: ret"]
    library, labels = build(tmp_path, "arm64", function("cuFileRead", body, exported=True))
    assert scan(library, "arm64") == ({"read": "jumps"},
                                      [("read", labels["one"]), ("read", labels["two"])])


@pytest.mark.parametrize("start", [["endbr64", "probed: push %rbp"],
                                   ["endbr64", "probed: push %r15"],
                                   ["probed: endbr64", "1: dec %rdi", "jne 1b"],
                                   ["probed: endbr64", "pop %r15"],
                                   ["probed: push %rbp", "push %rbx"]])
def test_an_entry_probe_passes_over_endbr64_only_to_a_push(tmp_path, start):
    library, labels = build(tmp_path, "x86-64",
                            function("cuFileRead", [*start, "ret"], exported=True))
    assert f"entry read {labels['probed']} " in scan_file(library, "x86-64").stdout


@pytest.mark.parametrize("to, ending", [("back", "exits"), ("helper", "jumps")])
def test_a_veneer_on_arm64_is_followed_if_it_comes_back(tmp_path, to, ending):
    library, labels = build(tmp_path, "arm64", [
        *function("cuFileRead", ["b veneer", "back: ret"], exported=True),
        "veneer: ldr w0, [x0]", f"b {to}", *function("helper", ["ret"])])
    assert scan(library, "arm64") == ({"read": ending}, [("read", labels["back"])] * (to == "back"))


@pytest.mark.parametrize("machine", MACHINES)
def test_a_file_with_two_segments_at_one_address_is_refused(tmp_path, machine):
    library, labels = build(tmp_path, machine, function("cuFileRead", ["ret"], exported=True),
                            "-z", "separate-code")
    assert scan(library, machine)[1] == [("read", labels["cuFileRead"])]
    # The first segment, which holds no code, now claims the function's address too.
    data = bytearray(library.read_bytes())
    first, = struct.unpack_from("<Q", data, 32)
    struct.pack_into("<Q", data, first + 16, labels["cuFileRead"] - 8)
    library.write_bytes(data)
    done = scan_file(library, machine, check=False)
    assert "damaged" in done.stdout + done.stderr and "entry" not in done.stdout
