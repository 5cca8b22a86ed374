"""Gains as bars. A gain is a share of its own baseline, so that targets with different units compare."""

from collections.abc import Sequence
from html import escape

from saturate.views.diagram import printable
from saturate.views.rows import Row, percent
from saturate.views.svg import MUTED

BAR_WIDTH, BAR_HEIGHT, GAP = 360, 12, 8
CHARACTER_WIDTH, LONGEST_LABEL = 7.4, 36
COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00")
"""From Okabe and Ito's palette for colour-blind readers."""


def colour_of(setting: int) -> str:
    return COLOURS[setting % len(COLOURS)]


def _short(name: str) -> str:
    name = printable(name)
    return name if len(name) <= LONGEST_LABEL else name[: LONGEST_LABEL - 3] + "..."


def _text(x: float, y: float, text: str) -> str:
    return f'<text x="{x:.0f}" y="{y + 10:.0f}">{escape(text)}</text>'


def _bar(kind: str, x: float, y: float, width: float, fill: str) -> str:
    return (
        f'<rect class="{kind}" x="{x:.1f}" y="{y}" width="{width:.1f}" height="{BAR_HEIGHT}" fill="{fill}"/>'
    )


def chart(programs: Sequence[Sequence[Row]], settings: Sequence[str]) -> str:
    """A bar for each row that has a gain. One that lost, as under a weak extractor, has only its figure."""
    left = (max(len(_short(rows[0].name)) for rows in programs) + 2) * CHARACTER_WIDTH
    parts, y = [], 0
    for rows in programs:
        y += GAP
        parts.append(_text(0, y, _short(rows[0].name)))
        for row in rows:
            if row.gain is not None:
                parts += [
                    _bar("baseline", left, y, BAR_WIDTH, "#8883"),
                    _bar(
                        "gain", left, y, max(row.gain, 0) * BAR_WIDTH, colour_of(settings.index(row.setting))
                    ),
                    _text(left + BAR_WIDTH + GAP, y, f"{percent(row.gain)} on {_short(row.setting)}"),
                ]
                y += BAR_HEIGHT + 2
    width = left + BAR_WIDTH + GAP + (max(len(_short(x)) for x in settings) + 10) * CHARACTER_WIDTH
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{y + GAP}" '
        f'font-family="Menlo, Consolas, monospace" font-size="12" fill="{MUTED}">{"".join(parts)}</svg>'
    )
