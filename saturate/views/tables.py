"""A comparison as a table for the terminal, and the totals and notes that its page has too."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from rich.columns import Columns
from rich.text import Text

from saturate.views.diagram import printable
from saturate.views.grids import Grid, rendered
from saturate.views.rows import Compared, Row, percent

FIGURES = {
    "baseline": "baseline_cost",
    "cost": "cost",
    "gain": "gain",
    "bound": "lower_bound",
    "instrs": "instruction_count",
    "depth": "depth",
    "regs": "registers",
}


def totals(programs: Sequence[Compared]) -> list[Row]:
    """Sums over the programs that every target took, so that all rows count the same ones."""
    whole = [x.rows for x in programs if not any(row.error for row in x.rows)]
    if len(whole) < 2:
        return []
    sums = []
    for rows in zip(*whole, strict=True):
        fields = ("baseline_cost", "cost", "lower_bound", "instruction_count")
        columns = {field: [getattr(row, field) for row in rows] for field in fields}
        figures: dict[str, Any] = {field: sum(x) for field, x in columns.items() if None not in x}
        sums.append(Row(f"total of {len(rows)}", rows[0].target, rows[0].extractor)._replace(**figures))
    return sums


def number(value: float | None) -> str:
    return "" if value is None else f"{value:.10g}"


def listing_of(row: Row) -> str:
    return "(no listing)" if row.asm is None else row.asm or "(no instructions)"


def _cells(program: Compared, row: Row) -> dict[str, str]:
    cells = {
        "program": row.name * (row is program.rows[0]),
        "target": row.target or "",
        "extractor": row.extractor or "",
    }
    for heading, field in FIGURES.items():
        cells[heading] = "-" if row.error else (percent if field == "gain" else number)(getattr(row, field))
    cells["pipe use"] = program.usage_of(row)
    return cells | (
        {"stopped": row.stop_reason or "", "seconds": f"{row.seconds or 0:.3f}"} if row.extractor else {}
    )


def _grid(programs: Sequence[Compared]) -> Grid:
    lines = [_cells(x, row) for x in programs for row in x.rows]
    sums = Compared(totals(programs))
    lines += [_cells(sums, row) | {"seconds": ""} for row in sums.rows]
    headings = [x for x in max(lines, key=len) if any(line.get(x, "").strip("-") for line in lines)]
    return Grid(headings, [[line.get(x, "") for x in headings] for line in lines], FIGURES)


def notes(programs: Sequence[Compared]) -> Iterator[str]:
    by_unit: dict[str, dict[str, None]] = defaultdict(dict)
    for row in (row for program in programs for row in program.rows):
        if row.unit and row.target:
            by_unit[row.unit][row.target] = None
        if problem := row.error or row.message:
            yield f"{row.name} on {row.setting}: {problem}" if row.target else problem
    if any(program.blocks for program in programs):
        yield "A kernel's issue slots are counted in LLVM's assembly, not timed on a GPU."
        yield "Its baseline is what LLVM makes of it without saturate."
        yield "Each target compiles the same IR, though a front end might write other IR for it."
    if not all(program.blocks for program in programs if any(not row.error for row in program.rows)):
        units = "; ".join(f"{', '.join(targets)}: {unit}" for unit, targets in by_unit.items())
        remark = (
            f"Units differ between targets ({units})" if len(by_unit) > 1 else f"They are in {min(by_unit)}"
        )
        yield f"Costs are modelled, not measured. {remark}."
        yield "A program's baseline is saturate's own unoptimized expansion, not what another compiler gives."
        yield "A bound holds for the e-graph that was built, not for all equal programs."


def as_text(programs: Sequence[Compared], listings: bool, width: int | None) -> str:
    parts = [_grid(programs).as_text(), "\n".join(map(printable, notes(programs)))]
    for program in programs if listings else ():
        titled = (
            (printable(x.name), printable(x.setting), listing_of(x)) for x in program.rows if not x.error
        )
        if blocks := [Text(f"{name} on {setting}:\n{body.expandtabs()}") for name, setting, body in titled]:
            widest = max(line.cell_len for block in blocks for line in block.split())
            room = max(width or shutil.get_terminal_size((120, 0)).columns, widest)
            parts.append(rendered(Columns(blocks, padding=(1, 4)), room))
    return "\n\n".join(parts)
