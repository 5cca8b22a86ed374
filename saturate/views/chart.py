"""Costs as bars. Each is drawn as a share of its own baseline, since units differ between targets."""

from collections.abc import Sequence
from html import escape

from saturate.views.diagram import INK, printable
from saturate.views.rows import Row

BAR_WIDTH, BAR_HEIGHT, PITCH, GAP = 320, 14, 20, 10
CHARACTER_WIDTH, LONGEST_LABEL = 7.4, 36
BASELINE = "#d5dbe1"
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
"""From Okabe and Ito's palette for colour-blind readers."""


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 3] + "..."


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 11:.0f}">{escape(text)}</text>'


def _bar(kind: str, x: float, y: float, width: float, fill: str) -> str:
    return (
        f'<rect class="{kind}" x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{fill}"/>'
    )


def chart(rows: Sequence[Row]) -> str:
    settings = list(dict.fromkeys(row.setting for row in rows))
    middle = GAP + (max(len(_short(row.name)) for row in rows) + 2) * CHARACTER_WIDTH
    left = middle + (max(len(_short(setting)) for setting in settings) + 1) * CHARACTER_WIDTH
    parts, y = [], 0
    for position, row in enumerate(rows):
        if not position or row.name != rows[position - 1].name:
            y += GAP
            parts.append(_text(GAP, y, _short(row.name)))
        baseline, cost, bound = row.baseline_cost or 0, row.cost or 0, row.lower_bound or 0
        scale = BAR_WIDTH / (max(baseline, cost) or 1)  # a weak extractor may do worse than the baseline
        parts += [
            _text(middle, y, _short(row.setting)),
            _bar("baseline", left, y, baseline * scale, BASELINE),
            _bar("cost", left, y, cost * scale, COLOURS[settings.index(row.setting) % len(COLOURS)]),
            _bar("bound", left + bound * scale - 1, y, 2, INK),
            _text(left + BAR_WIDTH + GAP, y, f"{baseline:g} \N{RIGHTWARDS ARROW} {cost:g}"),
        ]
        y += PITCH
    legend = "grey: own unoptimized expansion; colour: best cost; tick: bound in this e-graph"
    width = max(left + BAR_WIDTH + 20 * CHARACTER_WIDTH, len(legend) * CHARACTER_WIDTH + 2 * GAP)
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y + PITCH + GAP}" '
        f'font-family="Menlo, Consolas, monospace" font-size="12" fill="{INK}">'
        f'<rect width="100%" height="100%" fill="#fff"/>{"".join(parts)}{_text(GAP, y + 6, legend)}</svg>'
    )
