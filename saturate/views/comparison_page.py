"""A comparison as HTML: who gains most, a table with a line for each program, and the listings."""

from collections.abc import Iterator, Sequence
from statistics import fmean

from saturate.ir.text.printer import counted
from saturate.machine.targets.model import amount
from saturate.system.disk_cache import digest
from saturate.views.assembly import blocks_html
from saturate.views.chart import chart, colour_of
from saturate.views.diagram import escaped, printable
from saturate.views.document import asset, script
from saturate.views.markup import image, scrolling, side_by_side
from saturate.views.rows import Compared, Row, percent
from saturate.views.tables import listing_of, notes, number, totals

MAX_BARS = 24
COLUMNS = ("before", "after", "gain")


def _mean_gain(program: Compared) -> float:
    gains = [row.gain for row in program.rows if row.gain is not None]
    return fmean(gains) if gains else -float("inf")


def _headlines(programs: Sequence[Compared], settings: Sequence[str]) -> Iterator[str]:
    overall = {row.setting: f"{percent(row.gain)} of the total cost is saved. " for row in totals(programs)}
    for setting in settings if programs[1:] else ():
        rows = [row for x in programs for row in x.rows if row.setting == setting and row.gain is not None]
        if best := max(rows, key=lambda row: row.gain or 0, default=None):
            most = f"<b>{escaped(best.name)}</b> gains most, {percent(best.gain)}." if best.gain else ""
            yield f"<div><b>{escaped(setting)}</b>: {overall.get(setting, '')}{most}</div>"


def _chart(programs: Sequence[Compared], settings: Sequence[str]) -> str:
    solved = [x.rows for x in programs if any(row.gain is not None for row in x.rows)]
    if not (shown := solved[: max(MAX_BARS // max(len(settings), 1), 1)]):
        return ""
    which = f" for the {len(shown)} of {len(solved)} that gain most" if solved[len(shown) :] else ""
    title = f"The share of the cost that is saved{which}"
    return f"<p>{title}:<br>{image(chart(shown, settings), title)}</p>"


def _cells(rows: Sequence[Row], settings: Sequence[str]) -> str:
    by_setting, cells = {row.setting: row for row in rows}, []
    for position, setting in enumerate(settings):
        row = by_setting.get(setting, rows[0])
        if row.gain is None:
            cells.append(f'<td></td><td></td><td title="{escaped(row.error or "")}">failed</td>')
            continue
        cells += [f'<td data-value="{x}">{number(x)}</td>' for x in (row.baseline_cost, row.cost)]
        bar = f"--share:{max(row.gain, 0):.1%};--colour:{colour_of(position)}88"
        cells.append(f'<td class="sat-gain" data-value="{row.gain}" style="{bar}">{percent(row.gain)}</td>')
    return "".join(cells)


def _table(programs: Sequence[Compared], settings: Sequence[str], anchor: str) -> str:
    units = {row.setting: f" ({row.unit})" for x in programs for row in x.rows if row.unit}
    groups = "".join(f'<th colspan="{len(COLUMNS)}">{escaped(x + units.get(x, ""))}</th>' for x in settings)
    headings = "".join(f"<th>{heading}</th>" for heading in ("program", *COLUMNS * len(settings)))
    lines = [
        f'<tr id="{anchor}-row-{k}"><th><a href="#{anchor}-{k}">{escaped(x.name)}</a></th>'
        f"{_cells(x.rows, settings)}</tr>"
        for k, x in enumerate(programs)
    ]
    sums = totals(programs)
    foot = f"<tfoot><tr><th>{sums[0].name}</th>{_cells(sums, settings)}</tr></tfoot>" if sums else ""
    head = f"<thead><tr><td></td>{groups}</tr><tr>{headings}</tr></thead>"
    return f'<div class="sat-gains"><table>{head}<tbody>{"\n".join(lines)}</tbody>{foot}</table></div>'


def _figures(program: Compared, row: Row) -> str:
    """Those that the table has no room for."""
    if row.error:
        return f"{row.setting}: {row.error}" if row.target else row.error
    parts = [
        f"{number(row.baseline_cost)} \N{RIGHTWARDS ARROW} {amount(row.cost or 0, row.unit or '')}",
        row.lower_bound is not None and f"bound {number(row.lower_bound)}",
        row.instruction_count is not None
        and f"{counted(row.instruction_count, 'instruction')}, depth {row.depth}",
        counted(row.registers or 0, "register"),
        len(row.usage or ()) > 1 and f"it uses {program.usage_of(row)}",
        row.extractor and f"{row.stop_reason} after {row.seconds:.3f} s",
        row.message,
    ]
    return f"{row.setting}: {'; '.join(str(part) for part in parts if part)}"


def _listings(program: Compared, anchor: str, position: int, is_open: bool) -> str:
    parts = [f'<p><a href="#{anchor}-row-{position}">Back to the table</a></p>'] * (not is_open)
    columns = [("program", program.source)] * bool(program.source)
    for row in program.rows:
        parts.append(f"<div>{escaped(_figures(program, row))}</div>")
        if pairs := program.blocks.get(row.setting):
            parts.append(scrolling(blocks_html(pairs)))
        elif not row.error:
            columns.append((printable(row.setting), listing_of(row)))
    # A link to what is inside opens it, also without a script.
    body = f'<div id="{anchor}-{position}">{"".join(parts)}{side_by_side(columns)}</div>'
    return f"<details{' open' * is_open}><summary>{escaped(program.name)}</summary>{body}</details>"


def as_html(programs: Sequence[Compared]) -> str:
    settings = list(dict.fromkeys(row.setting for x in programs for row in x.rows if row.target))
    # A notebook may hold several comparisons, whose links must stay apart.
    content = ascii([(row.name, row.setting, row.asm) for x in programs for row in x.rows])
    anchor = f"sat-{digest(content)[:8]}"
    ranked = sorted(programs, key=_mean_gain, reverse=True)
    parts = [
        f"<style>{asset('comparison.css')}</style>",
        *_headlines(ranked, settings),
        _chart(ranked, settings),
        _table(ranked, settings, anchor),
        f"<p>{'<br>'.join(map(escaped, notes(programs)))}</p>",
        *(_listings(program, anchor, k, not ranked[1:]) for k, program in enumerate(ranked)),
    ]
    # A fragment can't name its encoding.
    body = "\n".join(parts).encode("ascii", "xmlcharrefreplace").decode()
    return f'<div class="sat-comparison">{body}</div>\n{script(asset("comparison.js"))}'
