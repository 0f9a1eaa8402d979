# SPDX-License-Identifier: MIT
"""One self-contained page on some runs. Each section has a cell for each run, two abreast."""

from __future__ import annotations

import base64
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib.resources import files
from xml.etree.ElementTree import Element

from . import charts, units
from .figures import File, Finding, Usage
from .markup import Node, document, table, tag
from .report import Report

POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:"
OPEN_FILES = 10
UNMEASURED = "not measured"
NOTHING = "–"


def render(named: Sequence[tuple[str, Report]]) -> str:
    names, runs = [name for name, _ in named], [run for _, run in named]

    def section(title: str, cells: Iterable[Iterable[Node]]) -> Element:
        return tag("section", tag("h2", title), tag("div.cells", *(
            tag("div.cell", tag("p.run", name) if len(runs) > 1 else None, *cell)
            for name, cell in zip(names, cells))))

    def charted(title: str, svgs: list[bytes | None], has_data: Callable[[Report], object],
                option: str) -> Element:
        return section(title, ([_image(svg, title) if svg else _note(
            "No I/O was measured." if has_data(run) else f"Not saved: add {option}.")]
            for run, svg in zip(runs, svgs)))

    levels = "-l 2" + ", without --storage" * any(run.storage for run in runs)
    return document(tag("html", tag(
        "head", tag("meta", charset="utf-8"),
        tag("meta", **{"http-equiv": "Content-Security-Policy", "content": POLICY}),
        tag("meta", name="viewport", content="width=device-width, initial-scale=1"),
        tag("title", "GPU storage I/O: " + ", ".join(names)),
        tag("style", files("gpuio").joinpath("page.css").read_text()),
    ), tag(
        "body.many" if len(runs) > 1 else "body", tag("h1", "GPU storage I/O"),
        tag("div.cells", *(tag("div.cell", *_verdict(*each)) for each in named)),
        _comparison(named) if len(runs) > 1 else None,
        section("Causes and fixes", map(_causes, runs)),
        charted("Throughput by path", charts.throughput(runs), lambda run: run.intervals,
                "--interval 1"),
        section("Paths", map(_paths, runs)),
        charted("Latency", charts.latencies(runs), lambda run: run.latency_edges_ns, levels),
        charted("Transfer size", charts.sizes(runs), lambda run: run.size_edges, levels),
        section("Files", map(_files, runs)),
        section("GPUs", map(_gpus, runs)) if any(run.gpus for run in runs) else None,
    ), lang="en"))


def _note(text: str) -> Element:
    return tag("p.note", text)


def _image(svg: bytes, title: str) -> Element:
    return tag("img", src="data:image/svg+xml;base64," + base64.b64encode(svg).decode(),
               alt=f"Chart: {title}")


def _share(usage: Usage, whole: bool = True) -> str:
    if not (usage.fastpath and usage.fallback):
        return "unknown"
    if not usage.total_bytes:
        return NOTHING
    return ("" if whole else "~") + units.percent(usage.fastpath.bytes, usage.total_bytes)


def _percent(run: Report) -> float | None:
    """A run from before bypass was counted has only the libraries' bytes."""
    return run.share_percent if run.bypass else run.fastpath_percent


def _rate(value: float | None) -> str:
    return NOTHING if value is None else units.size(value) + "/s"


def _duration(ns: float | None) -> str:
    return NOTHING if ns is None else units.duration(ns)


def _bar(run: Report) -> Element | None:
    if _percent(run) is None:
        return None
    parts = {name: path.bytes for name, path in run.paths.items() if path}
    parts["bypass"] = run.bypass.bytes if run.bypass else 0
    return tag("div.bar", *(
        tag(f"span.{name}", style=f"flex-grow: {100 * count / sum(parts.values()):.2f}",
            title=f"{name}: {units.size(count)}") for name, count in parts.items() if count))


def _verdict(name: str, run: Report) -> Iterator[Node]:
    yield tag("p.run", name)
    yield tag("p.headline", "Fastpath share: ", tag("strong", run.headline))
    yield _bar(run)
    if (verdict := run.required_verdict) is not None:
        yield tag("p", tag("strong", "Passed: ") if verdict else tag("strong.bad", "Failed: "),
                  verdict.detail)
    when = time.strftime("%Y-%m-%d %H:%M:%S UTC", time.gmtime(run.unix_time_ms // 1000))
    yield tag("p.subject", run.subject, title=run.subject)
    yield _note(f"{units.duration(run.duration_ns)}, saved at {when}")
    yield from (tag("p.bad", note) for note in run.notes)


def _factor(before: float | None, after: float | None) -> str:
    return f"× {after / before:.3g}" if before and after else NOTHING


def _why_not(usage: Usage) -> list[str]:
    """The largest first."""
    amounts = {name: each.bytes for name, each in usage.reasons.items()}
    if usage.bypass and usage.bypass.bytes:
        amounts["bypass"] = usage.bypass.bytes
    return sorted(amounts, key=lambda name: -amounts[name])


def _comparison(named: Sequence[tuple[str, Report]]) -> Element:
    rows = [[name, _share(run, run.share_is_whole), units.size(run.total_bytes),
             _rate(run.bytes_per_sec()), _duration(run.latency_ns(99)),
             units.duration(run.duration_ns), next(iter(_why_not(run)), NOTHING)]
            for name, run in named]
    if len(named) == 2:
        (_, before), (_, after) = named
        points, was, now = NOTHING, _percent(before), _percent(after)
        if was is not None and now is not None:
            points = (("" if before.share_is_whole and after.share_is_whole else "~")
                      + f"{now - was:+.1f} points")
        rows.append(["Change", points, _factor(before.total_bytes, after.total_bytes),
                     _factor(before.bytes_per_sec(), after.bytes_per_sec()),
                     _factor(before.latency_ns(99), after.latency_ns(99)),
                     _factor(before.duration_ns, after.duration_ns), ""])
    timed = {bool(each.first_time_ns) for _, run in named for each in run.counters() if each.bytes}
    return tag("section", tag("h2", "Side by side"), tag(
        "div.cell",
        table(["Run", "Fastpath", "Bytes", "Throughput", "p99", "Duration", "Main reason"], rows),
        _note("The throughput of a block, or of a log without totals, is over its whole length. "
              "The others' is from the first transfer to the last.") if len(timed) > 1 else None))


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
    causes += [told(f"{units.size(each.bytes)} fell back: {each.reason}", each.cause, each.remedy)
               for each in run.reasons.values()]
    refusals = [told(f"The library refused {each.path or each.event}: {each.meaning or each.code}",
                     each.cause, each.remedy) for each in run.refusals]
    causes += refusals[:OPEN_FILES]
    if more := refusals[OPEN_FILES:]:
        causes.append(tag("details", tag("summary", f"{len(more)} more refusals"), *more))
    causes += [_cause("Also in the way", each.finding, each.remedy, *_evidence(each))
               for each in untold.values()]
    return causes or [_note("Nothing fell back.")]


def _paths(run: Report) -> Iterator[Node]:
    rows: list[list[Node]] = []
    for name, path in run.paths.items():
        label = tag(f"span.key.{name}", name)
        if name == "unclassified" and not (path and (path.bytes or path.errors)):
            continue
        rows.append([label, UNMEASURED] if not path else [
            label, units.size(path.read.bytes), units.size(path.write.bytes), f"{path.ops:,}",
            f"{path.errors:,}", _rate(run.bytes_per_sec(name)),
            _duration(run.latency_ns(99, name))])
    if run.bypass:
        past = run.bypass.transfers
        rows.append([tag("span.key.bypass", "bypass"),
                     units.size(run.bypass.bytes - run.bypass.write_bytes),
                     units.size(run.bypass.write_bytes),
                     *([f"{past.ops:,}", f"{past.errors:,}", _rate(run.bytes_per_sec("bypass")),
                        _duration(run.latency_ns(99, "bypass"))] if past else [])])
    yield table(["Path", "Read", "Written", "Ops", "Errors", "Throughput", "p99"], rows)
    if run.bypass:
        yield _note("Bypass is file I/O outside the libraries. It may never have reached a GPU.")


def _bytes_by_path(usage: Usage) -> list[str]:
    return [units.size(path.bytes) if path else UNMEASURED
            for path in (usage.fastpath, usage.fallback, usage.bypass)]


def _file(file: File) -> list[str]:
    trouble = ["refused by the library"] * bool(file.refusals) + _why_not(file)
    if file.errors:
        trouble.append(units.plural(file.errors, "error"))
    return [file.path or "(hidden)", _share(file), *_bytes_by_path(file), ", ".join(trouble)]


def _files(run: Report) -> Iterator[Node]:
    headings = ["File", "Share", "Fastpath", "Fallback", "Bypass", "Why not"]
    rows = list(map(_file, run.files))
    if rows:
        yield table(headings, rows[:OPEN_FILES])
    if more := rows[OPEN_FILES:]:
        yield tag("details", tag("summary", f"{len(more)} more"), table(headings, more))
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
                [[name, _share(gpu, run.share_is_whole), *_bytes_by_path(gpu),
                  ", ".join(_why_not(gpu))] for name, gpu in run.gpus.items()])
