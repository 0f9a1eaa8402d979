# SPDX-License-Identifier: GPL-2.0
"""A job on NVIDIA's own libcufile in a given set-up, and what the tools make of it."""

import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from client import TOOL
from guest import MIB, Json, drive, run
from setups import configuration, container, saved_symbols, scratch, volume
from vendors import CUFILE_NEW, NVFS_DISK, nvidia_fs

SIZE = 2 * MIB
NEW = {"LD_LIBRARY_PATH": str(CUFILE_NEW.parent)}

type Provider[T] = Callable[[], AbstractContextManager[T]]


@dataclass
class Job:
    """prefix puts a command where the job runs. The job reads all SIZE bytes of path."""

    prefix: list[str]
    path: Path
    settings: str
    size: int

    @property
    def command(self) -> list[object]:
        return [*self.prefix, "cufile-read", self.path, self.size]

    def check(self, *options: object) -> tuple[int, Json]:
        done = run(*saved_symbols(), *self.prefix, TOOL, "--json", "--check", self.path, *options,
                   check=False)
        return done.returncode, json.loads(done.stdout)


@contextmanager
def job(driver: Provider[None] | None = nvidia_fs, device: str | Provider[str] = NVFS_DISK,
        settings: dict[str, Any] | None = None, env: dict[str, str] | None = None,
        without: str = "", then: str = "", size: int = MIB, library: dict[str, str] = NEW,
        **mount: Any) -> Iterator[Job]:
    """With no arguments, all is sound. In settings and then, {path} and {mount} are the file's."""
    with ExitStack() as stack:
        if driver:
            stack.enter_context(driver())
        if not isinstance(device, str):
            device = stack.enter_context(device())
        path = stack.enter_context(volume(device if "/" in device else drive(device), **mount))
        text = json.dumps(settings).replace("{mount}", str(path.parent))
        variables = stack.enter_context(configuration(json.loads(text))) | library | (env or {})
        own = variables["CUFILE_ENV_PATH_JSON"]
        script = then.format(path=path, json=own) or "true"
        yield Job([*(container(without, script) if without or then else []), "env",
                   *(f"{name}={value}" for name, value in variables.items())], path, own, size)


def launched(command: list[object], *options: object, user: int | None = None) -> Json:
    with scratch() as directory:
        run(TOOL, "--json", "-o", directory / "report", *options, "--", *command, input="",
            check=False, user=user)
        report: Json = json.loads((directory / "report").read_text())
    return report


def told(cause: Json) -> str:
    return f"{cause['finding']} {cause['remedy']}"


def deciding(report: Json) -> str:
    assert report["diagnosis"][0]["deciding"]
    return told(report["diagnosis"][0])
