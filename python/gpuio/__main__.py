# SPDX-License-Identifier: MIT
"""python3 -m gpuio: pages and traces from runs that were saved with gpuio-getstats --json."""

from __future__ import annotations

import argparse
import json
import signal
import sys
import warnings
from pathlib import Path

from . import timeline, trace
from .errors import Error, GpuioWarning
from .report import combine

PROGRAM = "python3 -m gpuio"


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(PROGRAM, description=(
        "Show runs that were saved with gpuio-getstats --json -o RUN, or with Report.save()."))
    parser.set_defaults(profile=None, combine=False)
    commands = parser.add_subparsers(dest="command", required=True)
    for name, summary in (("report", "write one self-contained HTML page"),
                          ("trace", "write counter tracks in the Chrome trace format")):
        command = commands.add_parser(name, help=summary, description=summary)
        command.add_argument("runs", metavar="RUN", nargs="+", type=Path,
                             help="a saved report or log of intervals")
        command.add_argument("-o", "--output", metavar="FILE", default="-",
                             help="where to write (by default, standard output)")
    commands.choices["report"].add_argument(
        "--combine", action="store_true", help="add the runs up, as the nodes or ranks of one job")
    commands.choices["trace"].add_argument(
        "--profile", metavar="FILE", type=Path,
        help="a trace of PyTorch's profiler, to which the tracks are added; it may be gzipped")
    return parser


def _complain(message: object) -> None:
    print(f"gpuio: {message}", file=sys.stderr)


def _render(options: argparse.Namespace) -> str:
    runs = list(timeline.read(options.runs))
    if options.command == "trace":
        profile = trace.read_profile(options.profile) if options.profile else None
        return json.dumps(trace.build(runs, profile)) + "\n"
    if options.combine:
        runs = [timeline.Run(f"the sum of {len(runs)} runs", combine(run.report for run in runs))]
    from . import page  # Only this needs matplotlib, which takes a second to load.
    return page.render(runs)


def _run(options: argparse.Namespace) -> None:
    output = Path(options.output)
    inputs = [*options.runs, options.profile] if options.profile else options.runs
    if options.output != "-" and output.exists() and any(map(output.samefile, inputs)):
        raise Error(f"{output} is an input; give -o another file")
    data = _render(options).encode(errors="backslashreplace")
    if options.output == "-":
        sys.stdout.buffer.write(data)
        sys.stdout.flush()
    else:
        output.write_bytes(data)


def main() -> int:
    options = _parser().parse_args()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    warnings.simplefilter("always", GpuioWarning)
    warnings.showwarning = lambda message, *_, **__: _complain(f"warning: {message}")
    try:
        _run(options)
    except Error as error:
        _complain(error)
    except OSError as error:
        _complain(f"{error.filename or options.output}: {error.strerror}")
    else:
        return 0
    return 1


if __name__ == "__main__":
    sys.exit(main())
