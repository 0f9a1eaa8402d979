# SPDX-License-Identifier: MIT
"""One self-contained page on some runs. Each section has a cell for each run, two abreast."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element

from . import charts
from .binding import duration, percent, size
from .figures import ALL_PATHS, File, Finding, Usage, Wait
from .markup import Node, document, table, tag
from .report import Report
from .timeline import Run

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
OPEN_ROWS = 10
UNMEASURED = "not measured"
NOTHING = "–"


def render(named: Sequence[Run]) -> str:
    names, runs = [run.name for run in named], [run.report for run in named]

    def section(title: str, cells: Iterable[Iterable[Node]]) -> Element:
        return tag("section", tag("h2", title), tag("div.cells", *(
            tag("div.cell", tag("p.run", name) if len(runs) > 1 else None, *cell)
            for name, cell in zip(names, cells))))

    def charted(title: str, svgs: list[bytes | None], has_data: Callable[[Run], object],
                option: str) -> Element:
        return section(title, ([_image(svg, title) if svg else _note(
            "No I/O was measured." if has_data(run) else f"Not saved: add {option}.")]
            for run, svg in zip(named, svgs)))

    timed = any(run.io_time_ns is not None for run in runs)
    levels = "-l 2" + ", without --storage" * any(run.storage for run in runs)
    return document(tag("html", tag(
        "head", tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "GPU storage I/O: " + ", ".join(names)),
        tag("style", files("gpuio").joinpath("page.css").read_text()),
    ), tag(
        "body.many" if len(runs) > 1 else "body", tag("h1", "GPU storage I/O"),
        tag("div.cells", *(tag("div.cell", *_verdict(*each[:2])) for each in named)),
        _comparison(named) if len(runs) > 1 else None,
        section("Advice", map(_advice, runs)) if timed else None,
        section("Causes and fixes", map(_causes, runs)),
        charted("Throughput by path", charts.throughput(named), lambda run: run.steps,
                "--interval 1"),
        charted("Waiting for I/O", charts.waiting(named), lambda run: run.steps, "--interval 1")
        if timed and any(run.steps for run in named) else None,
        section("Where the time went", map(_waits, runs)) if timed else None,
        section("Paths", map(_paths, runs)),
        charted("Latency", charts.latencies(runs), lambda run: run.report.latency_edges_ns, levels),
        charted("Transfer size", charts.sizes(runs), lambda run: run.report.size_edges, levels),
        section("Files", map(_files, runs)),
        section("GPUs", map(_gpus, runs)) if any(run.gpus for run in runs) else None,
    ), lang="en"))


def _note(text: str) -> Element:
    return tag("p.note", text)


def _image(svg: bytes, title: str) -> Element:
    return tag("img", src="data:image/svg+xml;base64," + base64.b64encode(svg).decode(),
               alt=f"Chart: {title}")


def _share(usage: Usage) -> str:
    if usage.share_percent is None or not usage.fastpath:
        return NOTHING if usage.share_is_exact else "unknown"
    return ("" if usage.share_is_exact else "~") + percent(usage.fastpath.bytes, usage.total_bytes)


def _rate(value: float | None) -> str:
    return NOTHING if value is None else size(value) + "/s"


def _duration(ns: float | None) -> str:
    return NOTHING if ns is None else duration(ns)


def _bar(run: Report) -> Element | None:
    if run.fastpath_percent is None and run.share_percent is None:
        return None
    return tag("div.bar", *(
        tag(f"span.{name}", style=f"flex-grow: {100 * count / run.total_bytes:.2f}",
            title=f"{name}: {size(count)}") for name, count in run.bytes_by_path.items() if count))


def _verdict(name: str, run: Report) -> Iterator[Node]:
    yield tag("p.run", name)
    yield tag("p.headline", "Fastpath share: ", tag("strong", run.headline))
    yield _bar(run)
    yield run.time_line and tag("p", run.time_line)
    if (verdict := run.required_verdict) is not None:
        yield tag("p", tag("strong", "Passed: ") if verdict else tag("strong.bad", "Failed: "),
                  verdict.detail)
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(run.unix_time_ms // 1000))
    yield tag("p.subject", run.subject, title=run.subject)
    yield _note(f"{duration(run.duration_ns)}, saved at {when}")
    yield from (tag("p.bad", note) for note in run.notes)


def _factor(before: float | None, after: float | None) -> str:
    return f"× {after / before:.3g}" if before and after else NOTHING


def _why_not(usage: Usage) -> list[str]:
    """The largest first."""
    amounts = {name: each.bytes for name, each in usage.reasons.items()}
    if usage.bypass and usage.bypass.bytes:
        amounts["bypass"] = usage.bypass.bytes
    return sorted(amounts, key=lambda name: -amounts[name])


def _p99(run: Report) -> int | None:
    """Of the libraries' transfers, unless bypass has more of the bytes."""
    return run.latency_ns(99, "bypass" if 2 * run.bytes < run.total_bytes else None)


def _comparison(named: Sequence[Run]) -> Element:
    runs = [run.report for run in named]
    timed = all(run.io_time_ns is not None for run in runs)
    columns: dict[str, tuple[Sequence[float | None], Callable[[float], str]]] = {
        "Bytes": ([run.total_bytes for run in runs], size),
        "Throughput": ([run.io_bytes_per_sec if timed else run.bytes_per_sec() for run in runs],
                       _rate),
        "Waited": ([run.io_time_ns for run in runs], duration),
        "Duration": ([run.duration_ns for run in runs], duration),
        "p99": (list(map(_p99, runs)), duration),
    }
    cells = zip(*([NOTHING if value is None else spell(value) for value in values]
                  for values, spell in columns.values()))
    rows = [[name, _share(run), *figures, next(iter(_why_not(run)), NOTHING)]
            for (name, run, _), figures in zip(named, cells)]
    if len(runs) == 2:
        points, was, now = NOTHING, runs[0].share_percent, runs[1].share_percent
        if was is not None and now is not None:
            exact = all(run.share_is_exact for run in runs)
            points = f"{'' if exact else '~'}{now - was:+.1f} points"
        rows.append(["Change", points, *(_factor(*values) for values, _ in columns.values()), ""])
    return tag("section", tag("h2", "Side by side"), tag(
        "div.cell", table(["Run", "Fastpath", *columns, "Main reason"], rows),
        _note("Throughput is over the time waited for I/O." if timed else
              "Throughput leaves bypass out. It is from the first transfer to the last, or over "
              "the whole of a block or of a log without totals.")))


def _advice(run: Report) -> list[Node]:
    if run.advice is None:
        return [_note("None, as this report has no job's time.")]
    return [_cause(f"{each.title}: {duration(each.time_ns)}", each.evidence, each.remedy)
            for each in run.advice] or [_note("Change nothing.")]


def _folded(headings: Sequence[str], rows: Sequence[Sequence[Node]]) -> Iterator[Node]:
    if rows:
        yield table(headings, rows[:OPEN_ROWS])
    if more := rows[OPEN_ROWS:]:
        yield tag("details", tag("summary", f"{len(more):,} more"), table(headings, more))


def _wait(each: Wait) -> list[str]:
    return [each.name if each.host in (None, each.name) else f"{each.host}: {each.name}",
            _duration(each.io_time_ns), size(each.bytes), _rate(each.io_bytes_per_sec),
            NOTHING if each.mean_in_flight is None else f"{each.mean_in_flight:.1f}"]


def _waits(run: Report) -> Iterator[Node]:
    for title in "Node", "Rank", "Path", "Storage":
        yield from _folded([title, "Waited", "Bytes", "Throughput", "In flight"],
                           list(map(_wait, run.time_by[title.lower()])))
    if run.setup_time_ns:
        yield tag("p", f"Starting the library and registering took {duration(run.setup_time_ns)}.")
    yield _note("This report has no times." if run.io_time_ns is None else
                "The longest comes first. Nodes, ranks and storage wait side by side.")


def _cause(title: str, cause: str | None, remedy: str | None, *more: Node) -> Element:
    return tag("div.cause", tag("p", tag("strong", title)), cause and tag("p", cause),
               remedy and tag("p.fix", tag("strong", "Fix: "), remedy), *more)


def _evidence(finding: Finding) -> Iterator[Node]:
    if finding.basis not in ("seen", None):
        yield _note(f"This cause is {finding.basis}, not seen.")
    if finding.log_lines:
        yield tag("details", tag("summary", finding.log or "The library's log"),
                  tag("pre", "\n".join(finding.log_lines)))


def _causes(run: Report) -> list[Node]:
    untold = {each.finding: each for each in run.diagnosis}

    def told(title: str, cause: str | None, remedy: str | None) -> Element:
        finding = untold.pop(cause or "", None)
        return _cause(title, cause, remedy, *_evidence(finding) if finding else ())

    causes: list[Node] = [
        _cause(f"The {path} is {'not' if each.state == 'none' else 'only partly'} measured: "
               f"{each.cause}", None, each.remedy)
        for path, each in run.coverage.items() if each.state != "complete"]
    if run.needs_probes:
        causes.append(_cause("Some figures need probes", None, run.needs_probes))
    if run.unwatched_library:
        causes.append(_cause("A library is not watched", run.unwatched_library, None))
    causes += [told(f"{size(each.bytes)} fell back: {each.reason}", each.cause, each.remedy)
               for each in run.reasons.values()]
    refusals = [told(f"The library refused {each.path or each.event}: {each.meaning or each.code}",
                     each.cause, each.remedy) for each in run.refusals]
    causes += refusals[:OPEN_ROWS]
    if more := refusals[OPEN_ROWS:]:
        causes.append(tag("details", tag("summary", f"{len(more)} more refusals"), *more))
    causes += [_cause("Also in the way", each.finding, each.remedy, *_evidence(each))
               for each in untold.values()]
    return causes or [_note("Nothing fell back.")]


def _paths(run: Report) -> Iterator[Node]:
    rows: list[list[Node]] = []
    for name in ALL_PATHS:
        label, path = tag(f"span.key.{name}", name), run.transfers(name)
        if path and (name != "unclassified" or path.bytes or path.errors):
            rows.append([label, size(path.read.bytes), size(path.write.bytes), f"{path.ops:,}",
                         f"{path.errors:,}", _rate(run.bytes_per_sec(name)),
                         _duration(run.latency_ns(99, name))])
        elif name == "bypass" and run.bypass:
            rows.append([label, size(run.bypass.bytes - run.bypass.write_bytes),
                         size(run.bypass.write_bytes)])
        elif name != "unclassified":
            rows.append([label, UNMEASURED])
    yield table(["Path", "Read", "Written", "Ops", "Errors", "Throughput", "p99"], rows)
    if run.bypass:
        yield _note("Bypass is file I/O outside the libraries. It may never have reached a GPU.")


def _bytes_by_path(usage: Usage) -> list[str]:
    return [size(path.bytes) if path else UNMEASURED
            for path in (usage.fastpath, usage.fallback, usage.bypass)]


def _file(file: File) -> list[str]:
    trouble = ["refused by the library"] * bool(file.refusals) + _why_not(file)
    if file.errors:
        trouble.append(f"{file.errors} error{'s' * (file.errors > 1)}")
    return [file.path or "(hidden)", _share(file), *_bytes_by_path(file),
            _duration(file.io_time_ns), ", ".join(trouble)]


def _files(run: Report) -> Iterator[Node]:
    rows = list(map(_file, run.files))
    yield from _folded(["File", "Share", "Fastpath", "Fallback", "Bypass", "Waited", "Why not"],
                       rows)
    if not run.has_all_files:
        yield _note("These are the worst: add --files for all." if rows else
                    "Not saved: add --files to a report on a process or a command.")
    elif not rows:
        yield _note("No file was used.")


def _gpus(run: Report) -> Iterator[Node]:
    if not run.gpus:
        yield _note("Not saved: add -l 3." if run.total_bytes else "No I/O was measured.")
        return
    yield table(["GPU", "Share", "Fastpath", "Fallback", "Bypass", "Why not"],
                [[name, _share(gpu), *_bytes_by_path(gpu),
                  ", ".join(_why_not(gpu))] for name, gpu in run.gpus.items()])
