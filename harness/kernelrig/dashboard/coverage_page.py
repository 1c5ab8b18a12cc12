"""coverage.html: each file's figures and, if the user asks for it, its source."""

import html
from collections.abc import Iterator, Mapping
from pathlib import Path

from kernelrig.coverage.reached import Share
from kernelrig.coverage.tracefile import Coverage, FileCoverage, tracefile
from kernelrig.files import replacing
from kernelrig.results.stored import COVERAGE_PAGE, TRACEFILE
from kernelrig.results.text import printable

MAX_SOURCE_BYTES = 4 << 20
_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>kernelrig</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem }
td, th { padding: 0.15rem 0.7rem; text-align: right }
td:first-child, th:first-child { text-align: left; padding-left: 0 }
pre span { display: block }
.ran { background: #2da44e30 } .never { background: #cf222e40 } .partly { background: #d4a72c50 }
</style>
<h1>Coverage</h1>
"""
_KEY = (
    "<p>Before each line, + says that it ran, - that it never did, and ~ that a branch in it "
    "went only one way.</p>"
)
_MARKS = {"ran": "+", "never": "-", "partly": "~", "": " "}


def write_coverage(
    folder: Path,
    coverage: Coverage,
    without_lines: Mapping[str, Mapping[str, Share]],
    with_source: bool,
) -> None:
    """Writes coverage.info and coverage.html, for a run or for several together."""
    with replacing(folder / TRACEFILE) as draft:
        draft.write_bytes(tracefile(coverage))
    with replacing(folder / COVERAGE_PAGE) as draft:
        draft.write_bytes(_page(coverage, without_lines, with_source))


def _page(
    coverage: Coverage, without_lines: Mapping[str, Mapping[str, Share]], with_source: bool
) -> bytes:
    """`without_lines` has, by target, the functions that have no line table."""
    parts = [
        _HEAD,
        _KEY if with_source else "<p>To see the source here, give --include-source.</p>",
    ]
    for number, (target, files) in enumerate(coverage.items()):
        shown = {
            path: f"f{number}-{i}"
            for i, (path, each) in enumerate(files.items())
            if with_source and each.counts["lines"][0]
        }
        parts.append(
            f"<h2>{_text(target)}</h2><table><tr><th>File<th>Lines<th>Functions<th>Branches"
        )
        for path, each in files.items():
            name = f'<a href="#{shown[path]}">{_text(path)}</a>' if path in shown else _text(path)
            parts.append(
                f"<tr><td>{name}" + "".join(f"<td>{share(*c)}" for c in each.counts.values())
            )
        parts.append("</table>")
        if functions := without_lines.get(target):
            parts.append("<table><tr><th>Function with no line table<th>Instructions")
            parts += [
                f"<tr><td>{_text(name)}<td>{share(*each)}" for name, each in functions.items()
            ]
            parts.append("</table>")
        for path, anchor in shown.items():
            source = "".join(_source(Path(path), files[path]))
            parts.append(f'<h3 id="{anchor}">{_text(path)}</h3><pre>{source}</pre>')
    return "\n".join(parts).encode()


def share(reached: int, total: int) -> str:
    """Rounded down, so that 100% means all."""
    return f"{reached}/{total} {reached * 100 // total:3}%" if total else "-"


def _text(text: str) -> str:
    return html.escape(printable(text))


def _source(path: Path, file: FileCoverage) -> Iterator[str]:
    if not path.is_file() or path.stat().st_size > MAX_SOURCE_BYTES:
        yield f"This file is not on this machine, or is over {MAX_SOURCE_BYTES >> 20} MB."
        return
    partly = {line for (line, _, _), taken in file.branches.items() if not taken}
    # As bytes, since a compiler ends no line at a form feed.
    for number, line in enumerate(path.read_bytes().splitlines(), 1):
        ran = file.lines.get(number)
        state = (
            "" if ran is None else "never" if not ran else "partly" if number in partly else "ran"
        )
        text = _text(line.decode("utf-8-sig", "replace").expandtabs(4))
        yield f'<span class="{state}">{number:5} {_MARKS[state]} {text}</span>'
