# SPDX-License-Identifier: GPL-2.0
"""node.py PORT: a GPU server for Prometheus to scrape.

It runs a job whenever the test leaves one in /out/order, and answers in /out/answer with what the
job's own program says that it moved.
"""

import json
import os
import sys
import time
from pathlib import Path

from exporter import Exporter
from guest import GPUS, MIB, Json, drive, fio, load_module, run
from vendors import CUFILE, Library, attach, describe_to_udev, nvidia

OUT = Path("/out")
DATA = Path("/mnt/data")
READERS = 4242


def answer(result: Json) -> None:
    (OUT / "answer.new").write_text(json.dumps(result))
    (OUT / "answer.new").rename(OUT / "answer")


def run_job(order: Json) -> Json:
    cgroup = Path("/sys/fs/cgroup", order["cgroup"])
    cgroup.mkdir(parents=True, exist_ok=True)
    (cgroup / "cgroup.procs").write_text("0")
    size, count = order["size"], order["count"]
    if order["program"] == "fio":
        [job] = fio({"filename": drive(order["drive"]), "memory": GPUS[order["gpu"]], "rw": "read",
                     "bs": size, "size": size * count, "rate_iops": 10}, check=False)
        return {"bytes": job["read"]["io_bytes"], "errors": int(job["error"] != 0),
                "operations": 0 if job["error"] else job["read"]["total_ios"]}
    if order["probes"]:
        attach(CUFILE)
    moved = 0
    with Library(CUFILE) as program:
        handle, buffer = program.open(DATA), program.alloc(order["gpu"], size)
        for _ in range(count):
            moved += program("read", handle, buffer, size)[0]
            time.sleep(0.1)
    return {"bytes": moved, "operations": count, "errors": 0}


def main() -> None:
    run("mkfs.ext4", "-qF", "-b4096", "-Enodiscard", "-Jsize=4", drive("md0"))
    run("mount", drive("md0"), DATA.parent)
    DATA.write_bytes(bytes(MIB))
    os.sync()
    describe_to_udev(DATA.parent)
    load_module(f"reader_gid={READERS}")
    with nvidia(), Exporter(f"--listen=:{sys.argv[1]}", "--cgroups", "--processes",
                            groups=[READERS]):
        answer({})
        while not (OUT / "stop").exists():
            if (OUT / "order").exists():
                order = json.loads((OUT / "order").read_text())
                (OUT / "order").unlink()
                result = run_job(order)
                run("gpuio-exporter", "--once", "--textfile", OUT / "gpuio.prom")
                answer(result)
            time.sleep(0.1)


if __name__ == "__main__":
    main()
