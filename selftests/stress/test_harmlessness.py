# SPDX-License-Identifier: GPL-2.0
"""Programs that unwind, and file systems that come and go, while probes are placed and removed."""

import hashlib
import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from guest import KIB, drive, make_filesystem, run, wait_for
from meter import probed_bytes
from netlink import Family, total
from tasks import SCALE, SEED, memory_used
from vendors import Library, Unwinding, attach, shape
from volumes import call_once, install, is_free, unmount

pytestmark = pytest.mark.usefixtures("module")

SIZE = 1000
# What each command answers, and the bytes of its calls that return.
COMMANDS = {
    "read": ([SIZE], SIZE), "deep-read": ([SIZE], SIZE), "backtrace": ([SIZE, 1], SIZE),
    "throw": ([1, 2], 0), "longjmp": ([1], 0), "cancel": ([1], 0), "migrate": ([SIZE], SIZE),
    "fibers 3": ([SIZE, SIZE - 1, SIZE - 2], 3 * SIZE - 3),
    "altstack": ([SIZE, SIZE - 1], 2 * SIZE - 1),
}


def unwind(program, dice, count):
    """Returns the bytes that the program read."""
    commands = dice.choices(list(COMMANDS), k=count)
    for command in commands:
        assert program(command) == COMMANDS[command][0], command
    return sum(COMMANDS[command][1] for command in commands)


@contextmanager
def meanwhile(action):
    stop = threading.Event()

    def repeat():
        action()
        while not stop.is_set():
            action()

    with ThreadPoolExecutor() as pool:
        done = pool.submit(repeat)
        try:
            yield
        finally:
            stop.set()
        done.result()


def test_unwinding_and_fibers(tmp_path):
    library, dice = install(tmp_path), random.Random(SEED)

    def detach_and_attach():
        run("gpuio-getstats", "--detach", library)
        attach(library)

    attach(library)
    with Family() as family:
        with Unwinding(library, shape("plain"), SIZE) as program:
            assert unwind(program, dice, 100 * SCALE) == probed_bytes(program.pid)[0]
            with meanwhile(detach_and_attach):
                unwind(program, dice, 100 * SCALE)
            before = probed_bytes(program.pid)[0]
            assert unwind(program, dice, 20) == probed_bytes(program.pid)[0] - before
            busy = memory_used(family)
            assert program.finish() == 0
        wait_for(lambda: memory_used(family) < busy, "the process's memory")
        assert not total(family.do("system-get")["stats"], "in-flight")


def test_mount_cycles_lose_no_data(tmp_path):
    device, dice, sums = drive("md1"), random.Random(SEED), {}
    make_filesystem("ext4", device)
    attach(shape("plain"))
    with Unwinding(shape("plain"), shape("plain"), SIZE) as bystander, \
            meanwhile(lambda: unwind(bystander, random.Random(SEED), len(COMMANDS))):
        for cycle in range(2 + SCALE):
            run("mount", device, tmp_path)
            assert {name: hashlib.sha256((tmp_path / name).read_bytes()).digest()
                    for name in sums} == sums
            library = install(tmp_path, "new").rename(tmp_path / "libhipfile.so")
            attach(library)
            with Library(library) as program:
                call_once(program)
                if dice.randrange(2):
                    library.unlink()
                assert probed_bytes(program.pid) == (1000, "complete")
            name, data = f"data{cycle % 4}", dice.randbytes(64 * KIB)
            (tmp_path / name).write_bytes(data)
            sums[name] = hashlib.sha256(data).digest()
            unmount(tmp_path)
            assert is_free(device)
    run("e2fsck", "-fn", device)
