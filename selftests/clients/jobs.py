# SPDX-License-Identifier: GPL-2.0
"""jobs.py NAME FOLDER: a job as its users write it. It prints its own count of each file's bytes.

Each imports only what it uses, since an emulated guest takes long over PyTorch.
"""

import json
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

MIB = 1 << 20
counts: dict[str, int] = {}


def characters_read() -> tuple[int, int]:
    """By the kernel's own count, and what asking adds to that."""
    text = Path("/proc/self/io").read_text()
    return int(text.split()[1]), len(text)


@contextmanager
def reading(path: Path) -> Iterator[None]:
    before = sum(characters_read())
    yield
    counts[f"bypass read {path}"] = characters_read()[0] - before


def checkpoint(folder: Path) -> None:
    import torch

    state = {f"layer{number}": torch.rand(MIB // 4) for number in range(4)}
    # The first load imports more of PyTorch.
    torch.save(state, folder / "first.pt")
    torch.load(folder / "first.pt")
    path = folder / "model.pt"
    for _ in range(3):
        torch.save(state, path)
    counts[f"bypass write {path}"] = 3 * path.stat().st_size
    with reading(path):
        loaded = torch.load(path)
    assert all(loaded[name].equal(tensor) for name, tensor in state.items())


def tensors(folder: Path) -> None:
    from safetensors.numpy import load_file

    path = folder / "model.safetensors"
    counts[f"bypass read {path}"] = sum(each.nbytes for each in load_file(path).values())


class Samples:
    def __init__(self, folder: Path) -> None:
        self.paths = sorted(folder.iterdir())

    def __len__(self) -> int:
        return len(self.paths)

    def __getitem__(self, index: int) -> tuple[str, int]:
        return str(self.paths[index]), len(self.paths[index].read_bytes())


def loader(folder: Path) -> None:
    from torch.utils.data import DataLoader

    for method in "fork", "spawn", "forkserver":
        for path, size in DataLoader(Samples(folder / method), batch_size=None, num_workers=1,
                                     multiprocessing_context=method):
            counts[f"bypass read {path}"] = size


def checked(answer: tuple[Any, ...]) -> Any:
    assert not answer[0], answer
    return answer[-1]


def bindings(folder: Path) -> None:
    from cuda.bindings import cufile, driver

    path = folder / f"shard{os.environ.get('RANK', 0)}"
    size = path.stat().st_size
    checked(driver.cuInit(0))
    checked(driver.cuCtxSetCurrent(checked(driver.cuDevicePrimaryCtxRetain(0))))
    buffer = int(checked(driver.cuMemAlloc(size)))
    cufile.driver_open()
    description = cufile.Descr()
    description.type = cufile.FileHandleType.OPAQUE_FD
    description.handle.fd = os.open(path, os.O_RDONLY | os.O_DIRECT)
    description.fs_ops = 0
    handle = cufile.handle_register(description.ptr)
    cufile.buf_register(buffer, size, 0)
    counts[f"fastpath read {path}"] = cufile.read(handle, buffer, size, 0, 0)
    counts[f"bypass read {path}"] = len(path.read_bytes())


def rank(folder: Path) -> None:
    import torch.distributed

    torch.distributed.init_process_group("gloo")
    bindings(folder)
    torch.distributed.barrier()
    torch.distributed.destroy_process_group()


if __name__ == "__main__":
    globals()[sys.argv[1]](Path(sys.argv[2]))
    print(json.dumps(counts) + "\n", end="")
