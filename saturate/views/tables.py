"""A comparison as a table, for the terminal and for a notebook."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from html import escape
from typing import Any

from rich.columns import Columns
from rich.text import Text

from saturate.ir.text.printer import counted
from saturate.views.chart import chart
from saturate.views.diagram import printable
from saturate.views.grids import Grid, rendered
from saturate.views.notebook import image, side_by_side
from saturate.views.rows import Row

type Programs = Sequence[Sequence[Row]]

FIGURES = {
    "baseline": "baseline_cost",
    "cost": "cost",
    "bound": "lower_bound",
    "instrs": "instruction_count",
    "depth": "depth",
    "regs": "registers",
}
MAX_BARS = 16


def totals(programs: Programs) -> list[Row]:
    """Sums over the programs that every target took, so that all rows count the same ones."""
    whole = [rows for rows in programs if not any(row.error for row in rows)]
    if len(whole) < 2:
        return []
    sums = []
    for rows in zip(*whole, strict=True):
        fields = ("baseline_cost", "cost", "lower_bound", "instruction_count")
        figures: dict[str, Any] = {field: sum(getattr(row, field) for row in rows) for field in fields}
        sums.append(Row(f"total of {len(rows)}", rows[0].target, rows[0].extractor)._replace(**figures))
    return sums


def _number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def _grid(programs: Programs) -> Grid:
    has_extractors = any(row.extractor for rows in programs for row in rows)
    headings = ["program", "target", *["extractor"] * has_extractors, *FIGURES, "pipe use"]
    lines = []
    for rows in [*programs, totals(programs)]:
        for position, row in enumerate(rows):
            usage = ", ".join(f"{name} {_number(use)}" for name, use in (row.usage or {}).items())
            cells = ["" if position else row.name, row.target or "", *[row.extractor or ""] * has_extractors]
            cells += ["-" if row.error else _number(getattr(row, field)) for field in FIGURES.values()]
            cells.append(usage)
            if has_extractors:
                cells += [row.stop_reason or "", "" if row.seconds is None else f"{row.seconds:.3f}"]
            lines.append(cells)
    return Grid(headings + ["stopped", "seconds"] * has_extractors, lines, FIGURES)


def _notes(programs: Programs) -> Iterator[str]:
    by_unit: dict[str, dict[str, None]] = defaultdict(dict)
    for rows in programs:
        for row in rows:
            if row.unit and row.target:
                by_unit[row.unit][row.target] = None
            if problem := row.error or row.message:
                yield f"{row.name} on {row.setting}: {problem}" if row.target else problem
    units = "; ".join(f"{', '.join(targets)}: {unit}" for unit, targets in by_unit.items())
    yield f"Costs are modelled, not measured. Units differ between targets{f' ({units})' if units else ''}."
    yield "A baseline is saturate's own unoptimized expansion, not what another compiler gives."
    yield "A bound holds for the e-graph that was built, not for all equal programs."


def _listings(rows: Sequence[Row]) -> list[tuple[str, str]]:
    def body(row: Row) -> str:
        return "(no listing)" if row.asm is None else row.asm or "(no instructions)"

    return [(printable(row.setting), body(row)) for row in rows if not row.error]


def as_text(programs: Programs, listings: bool, width: int | None) -> str:
    parts = [_grid(programs).as_text(), "\n".join(map(printable, _notes(programs)))]
    for rows in programs if listings else ():
        if blocks := [
            Text(f"{printable(rows[0].name)} on {title}:\n{body}") for title, body in _listings(rows)
        ]:
            widest = max(line.cell_len for block in blocks for line in block.split())
            room = max(width or shutil.get_terminal_size((120, 0)).columns, widest)
            parts.append(rendered(Columns(blocks, padding=(1, 4)), room))
    return "\n\n".join(parts)


def as_html(programs: Programs) -> str:
    solved = [row for rows in programs for row in rows if not row.error]
    charted = solved if len(solved) <= MAX_BARS else totals(programs) or solved[:MAX_BARS]
    parts = [image(chart(charted), "Each cost as a share of its baseline")] if charted else []
    parts += [
        _grid(programs).as_html(),
        f"<p>{'<br>'.join(escape(printable(note)) for note in _notes(programs))}</p>",
    ]
    for rows in programs:
        if columns := _listings(rows):
            title = f"{escape(printable(rows[0].name))}: {counted(len(columns), 'listing')}"
            state = " open" if len(programs) == 1 else ""
            parts.append(f"<details{state}><summary>{title}</summary>{side_by_side(columns)}</details>")
    return "<div>" + "\n".join(parts) + "</div>"
