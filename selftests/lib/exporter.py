# SPDX-License-Identifier: GPL-2.0
"""A running gpuio-exporter, and a strict reader of its pages."""

import http.client
import re
import subprocess
from collections.abc import Sequence
from typing import Self

from guest import NOBODY, PATIENCE_S, as_user

PORT = 9449
LABEL = r'(\w+)="((?:[^"\\\n]|\\["\\n])*)"'
SAMPLE = re.compile(rf'(\w+)(?:\{{({LABEL}(?:,{LABEL})*)\}})? (?P<value>[0-9.]+)')


class Page:
    """The samples of one scrape, as (name, labels, value)."""

    def __init__(self, text: str) -> None:
        assert text.endswith("\n")
        self.samples: list[tuple[str, dict[str, str], float]] = []
        lines = [line for line in text[:-1].split("\n") if not line.startswith("#")]
        assert len({line.rpartition(" ")[0] for line in lines}) == len(lines), "a series repeats"
        for line in lines:
            match = SAMPLE.fullmatch(line)
            assert match, line
            labels = {name: re.sub(r"\\(.)", r"\1", value)
                      for name, value in re.findall(LABEL, match[2] or "")}
            self.samples.append((match[1], labels, float(match["value"])))

    def select(self, name: str, **wanted: str) -> list[tuple[dict[str, str], float]]:
        return [(labels, value) for found, labels, value in self.samples
                if found == name and wanted.items() <= labels.items()]

    def sum(self, name: str, **wanted: str) -> float | None:
        """As in PromQL, a sum of no series is nothing rather than zero."""
        values = [value for _, value in self.select(name, **wanted)]
        return sum(values) if values else None

    def by(self, label: str, name: str, **wanted: str) -> dict[str, float]:
        """The sums for each value of a label, without the zeros."""
        sums: dict[str, float] = {}
        for labels, value in self.select(name, **wanted):
            if value:
                sums[labels.get(label, "")] = sums.get(labels.get(label, ""), 0) + value
        return sums


def request(path: str = "/metrics", method: str = "GET", host: str = "127.0.0.1",
            port: int = PORT) -> tuple[int, str]:
    """The status and the body, which must be valid UTF-8."""
    connection = http.client.HTTPConnection(host, port, timeout=PATIENCE_S)
    try:
        connection.request(method, path)
        response = connection.getresponse()
        return response.status, response.read().decode()
    finally:
        connection.close()


def scrape(host: str = "127.0.0.1", port: int = PORT) -> Page:
    status, text = request(host=host, port=port)
    assert status == 200
    return Page(text)


class Exporter:
    """gpuio-exporter, listening. It runs as nobody, in the given groups."""

    def __init__(self, *arguments: str, groups: Sequence[int] = ()) -> None:
        self.process = subprocess.Popen(["gpuio-exporter", *arguments], stderr=subprocess.PIPE,
                                        text=True, **as_user(NOBODY) | {"extra_groups": groups})
        assert self.process.stderr
        self.log = self.process.stderr.readline()
        assert "listening on" in self.log

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        self.log += self.process.communicate(timeout=PATIENCE_S)[1]
        assert self.process.returncode == 0, self.log
