# SPDX-License-Identifier: GPL-2.0
"""What Python's measure() and a scrape cost, at a usual size and at ten times that."""

import sys
from pathlib import Path

import guest
from common import reader, row
from exporter import Exporter, request
from guest import KIB, TOP, run
from scaling import bounded, timed
from vendors import parameter

READERS = 4242
ROUNDS = 5

# It has read so many files while it was measured, and then has so many empty blocks.
PROGRAM = """
import sys, gpuio
with gpuio.measure():
    for number in range(int(sys.argv[1])):
        open(str(number), "rb").read()
    for _ in range(int(sys.argv[2])):
        with gpuio.measure():
            pass
"""


def measure() -> None:
    """The cost is of both Python and the gpuio-getstats that it runs."""
    def cost(files: int, blocks: int) -> int:
        return timed("env", "-C", directory, f"PYTHONPATH={TOP}/python", sys.executable, "-c",
                     PROGRAM, files, blocks)

    guest.load_module()
    with guest.mounted() as directory:
        for number in range(1000):
            (directory / str(number)).write_bytes(bytes(4 * KIB))
        # The first run also reads the programs from the drive.
        cost(0, 0)
        for files in 0, 100, 1000:
            row(f"an empty measure(), after {files:,} files",
                (cost(files, ROUNDS) - cost(files, 0)) / ROUNDS)
    guest.unload_module()


def scrape_cost(*options: str) -> float:
    def used() -> int:
        return sum(int((task / "schedstat").read_text().split()[0])
                   for task in Path(f"/proc/{exporter.process.pid}/task").iterdir())

    with Exporter(*options, groups=[READERS]) as exporter:
        request()
        start = used()
        for _ in range(ROUNDS):
            assert "\ngpuio_up 1\n" in request()[1]
        return (used() - start) / ROUNDS


def scrapes() -> None:
    """Each process has read once."""
    guest.load_module()
    parameter("gpuio_acct", "reader_gid").write_text(str(READERS))
    run("ip", "link", "set", "lo", "up")
    started, costs = 0, []
    with reader() as program:
        for count in 50, 500:
            program("processes", count - started)
            started = count
            row(f"a scrape, {count} processes", scrape_cost())
            costs.append(scrape_cost("--cgroups", "--processes", "--split"))
            bounded("  with --cgroups --processes --split", costs[-1], costs[0] * count / 50 * 1.1)
    guest.unload_module()
