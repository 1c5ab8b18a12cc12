"""bench.html: the tables, and a plot for each operator and type. It has no script."""

import html
import math
from collections.abc import Iterator, Sequence

from kernelrig.results import bench_tables as tables
from kernelrig.results.bench import Bench, BenchRow, BenchTarget
from kernelrig.results.text import printable

_HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>kernelrig</title>
<style>
:root { color-scheme: light dark; font: 15px/1.4 system-ui, sans-serif }
body { margin: 2rem auto; padding: 0 1rem; max-width: 60rem }
div { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
td, th { padding: 0.15rem 1.2rem 0.15rem 0; text-align: right }
th { border-bottom: 1px solid #8886 }
.text { text-align: left }
.wrong { border-left: 4px solid #d1242f; padding-left: 0.6rem }
figure { margin: 1rem 0 } figcaption::first-letter { text-transform: uppercase }
figcaption span { margin-left: 1rem; white-space: nowrap }
svg { width: 100%; min-width: 36rem; font-size: 12px } text { fill: CanvasText }
line { stroke: #8884 } polyline { fill: none; stroke: currentColor; stroke-width: 1.5 }
rect, circle { fill: currentColor }
.t0 { color: #8a8f98 } .t1 { color: #2f81f7 } .t2 { color: #e3770e }
.t3 { color: #1f9d74 } .t4 { color: #c260b5 } .t5 { color: #b3a100 }
</style>
"""
_COLOURS, _WIDTH = 6, 900
_FOLDED_ABOVE = 20
"""The table of a group with more shapes than this starts closed."""


def bench_page(bench: Bench) -> str:
    names = ", ".join(target.name for target in bench.targets)
    commit = f", commit {bench.run.commit}" if bench.run.commit else ""
    parts = [_HEAD, f"<h1>Bench of {_text(names)}</h1><p>{_text(bench.run.started + commit)}</p>"]
    wrong = [tables.failure_in_words(*each) for each in tables.failures(bench)]
    wrong += [f"error: {each.name}: {text}" for each in bench.targets for text in each.problems]
    parts += [f'<p class="wrong">{_text(text)}</p>' for text in wrong]
    summary = tables.summary_table(bench)
    parts += [f"<h2>{_text(summary.title)}</h2>", _table(summary)]
    parts += [f"<p>{_text(note)}</p>" for note in tables.notes(bench)]
    for rows in tables.groups(bench).values():
        table = tables.shape_table(bench, rows)
        parts += [f"<h2>{_text(table.title)}</h2>", *_figures(bench, rows)]
        state = " open" * (len(rows) <= _FOLDED_ABOVE)
        parts.append(f"<details{state}><summary>Table</summary>{_table(table)}</details>")
    return "\n".join(parts)


def _text(text: str) -> str:
    return html.escape(printable(text))


def _table(table: tables.TextTable) -> str:
    def line(tag: str, cells: Sequence[str]) -> str:
        opened = [f'<{tag} class="text">'] * table.text_columns + [f"<{tag}>"] * len(cells)
        return "<tr>" + "".join(a + _text(cell) for a, cell in zip(opened, cells, strict=False))

    lines = [line("th", table.header), *(line("td", cells) for cells in table.lines)]
    return f"<div><table>{''.join(lines)}</table></div>"


def _figures(bench: Bench, rows: Sequence[BenchRow]) -> Iterator[str]:
    """Instructions and cycles never share an axis."""
    counted = [each for each in bench.targets if any(each.name in row.counts for row in rows)]
    for unit in dict.fromkeys(each.unit for each in counted):
        series = {
            f"t{bench.targets.index(each) % _COLOURS}": each
            for each in counted
            if each.unit == unit
        }
        key = "".join(
            f'<span><b class="{colour}">&#9632;</b> {_text(each.name)}</span>'
            for colour, each in series.items()
        )
        each_unit = f"{unit} for each {rows[0].work_unit}"
        if bench.sweep:
            plots = {
                f"{each_unit}, on a logarithmic scale{key}": _curves(
                    bench.sweep, rows, series, True
                )
            }
            # Each alone, or the steps of a fast kernel would be lost under a slow one's line.
            for colour, each in series.items():
                title = f"{unit} in all, on {_text(each.name)}"
                plots[title] = _curves(bench.sweep, rows, {colour: each}, False)
        else:
            plots = {each_unit + key: _bars(rows, series)}
        for title, plot in plots.items():
            yield f"<figure><figcaption>{title}</figcaption><div>{plot}</div></figure>"


def _svg(height: float, parts: Sequence[str]) -> str:
    return f'<svg viewBox="0 0 {_WIDTH} {height}" role="img">{"".join(parts)}</svg>'


def _label(x: float, y: float, anchor: str, text: str) -> str:
    return f'<text x="{x:.1f}" y="{y:.1f}" text-anchor="{anchor}">{_text(text)}</text>'


def _bars(rows: Sequence[BenchRow], series: dict[str, BenchTarget]) -> str:
    left, thickness = 300, 14
    most = max(row.counts.get(each.name, 0) / row.work for row in rows for each in series.values())
    parts, y = [], 6
    for row in rows:
        parts.append(_label(left - 8, y + len(series) * thickness / 2 + 3, "end", row.shape))
        for colour, each in series.items():
            cost = row.counts.get(each.name, 0) / row.work
            length = cost / most * (_WIDTH - left - 90)
            size = f'width="{length:.1f}" height="{thickness - 2}"'
            text = f"{cost:,.2f}" if cost else row.verdicts.get(each.name, "not run")
            parts.append(f'<rect class="{colour}" x="{left}" y="{y}" {size}/>')
            parts.append(_label(left + length + 5, y + 10, "start", text))
            y += thickness
        y += 8
    return _svg(y, parts)


def _curves(
    name: str, rows: Sequence[BenchRow], series: dict[str, BenchTarget], per_work: bool
) -> str:
    left, right, top, bottom = 80, _WIDTH - 20, 12, 280
    points = {
        colour: {
            row.value or 0: row.counts[each.name] / (row.work if per_work else 1)
            for row in rows
            if each.name in row.counts
        }
        for colour, each in series.items()
    }
    costs = [cost for curve in points.values() for cost in curve.values()]
    first, last = rows[0].value or 0, rows[-1].value or 0
    scale = math.log if per_work else float
    low, high = min(costs) / 1.1 if per_work else 0, max(costs) * 1.05

    def x_of(value: float) -> float:
        return left + (value - first) / max(1, last - first) * (right - left)

    def y_of(cost: float) -> float:
        return bottom - (scale(cost) - scale(low)) / (scale(high) - scale(low)) * (bottom - top)

    parts = [_label((left + right) / 2, bottom + 36, "middle", name)]
    for cost in _round_numbers(low, high) if per_work and high > 8 * low else _ticks(low, high):
        parts.append(
            f'<line x1="{left}" x2="{right}" y1="{y_of(cost):.1f}" y2="{y_of(cost):.1f}"/>'
        )
        parts.append(_label(left - 8, y_of(cost) + 4, "end", f"{cost:,.10g}"))
    # Tails repeat with a vector's length, which is a power of two.
    step = 2 ** math.ceil(math.log2(max(1, (last - first) / 16)))
    for value in range(first + -first % step, last + 1, step):
        parts.append(
            f'<line x1="{x_of(value):.1f}" x2="{x_of(value):.1f}" y1="{top}" y2="{bottom}"/>'
        )
        parts.append(_label(x_of(value), bottom + 16, "middle", str(value)))
    for colour, curve in points.items():
        path = " ".join(f"{x_of(value):.1f},{y_of(cost):.1f}" for value, cost in curve.items())
        parts.append(f'<polyline class="{colour}" points="{path}"/>')
        for value, cost in curve.items():
            tip = _text(f"{series[colour].name}, {name}={value}: {round(cost, 2):,.10g}")
            centre = f'cx="{x_of(value):.1f}" cy="{y_of(cost):.1f}"'
            parts.append(f'<circle class="{colour}" {centre} r="2.5"><title>{tip}</title></circle>')
    return _svg(bottom + 44, parts)


def _round_numbers(low: float, high: float) -> list[float]:
    """Those that begin with 1, 2 or 5 and go on with zeros."""
    powers = range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1)
    return [n for power in powers for d in (1, 2, 5) if low <= (n := d * 10.0**power) <= high]


def _ticks(low: float, high: float) -> list[float]:
    step = _round_numbers((high - low) / 8, high - low)[0]
    return [step * n for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
