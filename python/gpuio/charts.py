# SPDX-License-Identifier: MIT
"""The page's charts, as SVG. They hold no text from users.

Each function draws one chart for each run, on the same scales, or None for a run without the data.
"""

from __future__ import annotations

import io
import math
from collections.abc import Callable, Iterable, Sequence

from matplotlib import style
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from . import binding, timeline
from .figures import ALL_PATHS
from .report import Report

# Also in page.css. People who confuse red and green can tell these apart.
COLOURS = {"fastpath": "#0072b2", "fallback": "#e07b00", "unclassified": "#8a8f98",
           "bypass": "#b0569a"}
STYLE = {
    "svg.hashsalt": "gpuio", "font.size": 9, "axes.spines.top": False, "axes.spines.right": False,
    "axes.edgecolor": "#8a8f98", "axes.grid": True, "axes.grid.axis": "y", "axes.axisbelow": True,
    "grid.color": "#e4e6ea", "legend.frameon": False,
}
MOST_STEPS = 400
MOST_TICKS = 6

Histograms = dict[str, list[int]]


def _draw(height: float, plot: Callable[..., None], *data: object) -> bytes:
    with style.context(STYLE, after_reset=True):
        figure = Figure(figsize=(6, height), layout="constrained")
        axes = figure.add_subplot()
        plot(axes, *data)
        axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=len(COLOURS), borderaxespad=0)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()


def _thinned(runs: Sequence[timeline.Run]) -> tuple[list[list[timeline.Step]], int]:
    """Each run's steps, and the longest run's time."""
    series = [list(timeline.thinned(run.steps, MOST_STEPS)) for run in runs]
    return series, max((each[-1].end_ns - each[0].start_ns for each in series if each), default=0)


def _time_axis(axes: Axes, steps: list[timeline.Step], span_ns: int) -> list[float]:
    """The edges of each step and of the gap after it, which is seldom more than nothing."""
    tick, unit = (3600e9, "hours") if span_ns > 7200e9 else (1e9, "seconds")
    axes.set(xlim=(0, span_ns / tick), xlabel=unit)
    return [(time - steps[0].start_ns) / tick for step in steps for time in step[:2]]


def throughput(runs: Sequence[timeline.Run]) -> list[bytes | None]:
    series, span = _thinned(runs)
    peaks = [max((sum(step.rate(path) or 0 for path in ALL_PATHS) for step in steps), default=0)
             for steps in series]
    return [_draw(2.2, _rates, steps, max(peaks), span) if peak else None
            for steps, peak in zip(series, peaks)]


def _rates(axes: Axes, steps: list[timeline.Step], peak: float, span_ns: int) -> None:
    power = min(int(math.log(max(peak, 1), 1024)), 4)
    edges = _time_axis(axes, steps, span_ns)
    below = [0.0] * (len(edges) - 1)
    for path, colour in COLOURS.items():
        rates = [rate for step in steps for rate in ((step.rate(path) or 0) / 1024 ** power, 0)]
        if any(rates):
            above = [low + rate for low, rate in zip(below, rates)]
            axes.stairs(above, edges, baseline=below, fill=True, color=colour, label=path)
            below = above
    axes.set(ylim=(0, 1.05 * peak / 1024 ** power),
             ylabel=("B", "KiB", "MiB", "GiB", "TiB")[power] + "/s")


def waiting(runs: Sequence[timeline.Run]) -> list[bytes | None]:
    series, span = _thinned(runs)
    return [_draw(1.5, _waits, steps, span) if any(step.io_time_ns for step in steps) else None
            for steps in series]


def _waits(axes: Axes, steps: list[timeline.Step], span_ns: int) -> None:
    shares = [share for step in steps for share in (step.waiting_percent or 0, 0)]
    axes.stairs(shares[:-1], _time_axis(axes, steps, span_ns), fill=True, color="#565d68",
                label="some I/O under way")
    axes.set(ylim=(0, 100), ylabel="% of the time")


def latencies(runs: Sequence[Report]) -> list[bytes | None]:
    return _histograms([(run.latency_edges_ns, _by_path(run, "latency_hist")) for run in runs],
                       binding.duration)


def sizes(runs: Sequence[Report]) -> list[bytes | None]:
    return _histograms([(run.size_edges, _by_path(run, "size_hist")) for run in runs], binding.size)


def _stacked(histograms: Iterable[Sequence[int]]) -> list[int]:
    return [sum(bucket) for bucket in zip(*histograms)]


def _by_path(run: Report, key: str) -> Histograms:
    totals = {path: _stacked([getattr(each.read, key), getattr(each.write, key)])
              for path in ALL_PATHS if (each := run.transfers(path))}
    return {path: counts for path, counts in totals.items() if any(counts)}


def _histograms(runs: Sequence[tuple[Sequence[int], Histograms]],
                spell: Callable[[float], str]) -> list[bytes | None]:
    used = [bucket for _, paths in runs for counts in paths.values()
            for bucket, count in enumerate(counts) if count]
    peak = max((max(_stacked(paths.values())) for _, paths in runs if paths), default=0)
    return [_draw(1.7, _bars, [*map(spell, edges), "more"], paths, peak,
                  range(max(0, min(used) - 1), min(len(edges), max(used) + 2) + 1))
            if paths else None for edges, paths in runs]


def _bars(axes: Axes, labels: list[str], paths: Histograms, peak: int, shown: range) -> None:
    """A bar lies between its bucket's edges."""
    below = [0] * (len(labels) - 1)
    for path, counts in paths.items():
        axes.bar([bucket + 0.5 for bucket in range(len(counts))], list(map(float, counts)), 0.9,
                 list(map(float, below)), color=COLOURS[path], label=path)
        below = _stacked([below, counts])
    ticks = shown[::math.ceil(len(shown) / MOST_TICKS) or 1]
    axes.set_xticks(ticks, [labels[tick] for tick in ticks])
    axes.set(xlim=(shown.start, shown.stop - 1), ylim=(0, 1.05 * peak), ylabel="ops")
    axes.yaxis.set_major_locator(MaxNLocator(4, integer=True))
    axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,.0f}"))
