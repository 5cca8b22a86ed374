"""A diagram as SVG. It has no script or style sheet, so GitHub and LaTeX show it as a browser does."""

import textwrap
from collections.abc import Iterator
from html import escape

from saturate.views.diagram import ACCENT, FAINT, FILLS, HEADER, INK, OUTPUT, Card, Diagram, Edge
from saturate.views.layout import CHARACTER_WIDTH, FONT_SIZE, PADDING, ROW_HEIGHT, Point, lay_out, size_of

MARGIN, CAPTION_HEIGHT, CAPTION_CHARACTERS = 10, 16, 80
FONTS = "Menlo, Consolas, 'DejaVu Sans Mono', monospace"
MUTED, PAPER = "#52606d", "#fff"
DARK = {
    INK: "#e4e7eb",
    HEADER: "#323b45",
    OUTPUT: "#1f4070",
    FILLS["plain"]: "#1b1f24",
    FILLS["chosen"]: "#7a4d00",
    FILLS["fused"]: "#43341a",
    FILLS["new"]: "#1b432b",
}
"""What each fill becomes in a dark theme."""
ON_ANY_PAGE = {PAPER: "none", MUTED: "#78828c"}
"""A picture can't always tell the theme, so the page shows through, and text on it is grey."""


def themed(svg: str) -> str:
    """The picture for a page that may be light or dark."""
    always, dark = ("".join(f'[fill="{a}"]{{fill:{b}}}' for a, b in x.items()) for x in (ON_ANY_PAGE, DARK))
    return svg.replace(">", f"><style>{always}@media (prefers-color-scheme: dark){{{dark}}}</style>", 1)


def to_svg(diagram: Diagram) -> str:
    layout = lay_out(diagram)
    room = max(CAPTION_CHARACTERS, int(layout.width / CHARACTER_WIDTH))
    caption = [line for text in diagram.caption for line in textwrap.wrap(text, room)]
    width = max([layout.width, *(len(line) * CHARACTER_WIDTH for line in caption)]) + 2 * MARGIN
    height = layout.height + (len(caption) + bool(caption)) * CAPTION_HEIGHT + 2 * MARGIN
    parts = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:.0f}" height="{height:.0f}" '
        f'viewBox="0 0 {width:.0f} {height:.0f}" font-family="{FONTS}" font-size="{FONT_SIZE}">',
        f'<rect width="100%" height="100%" fill="{PAPER}"/>',
        f'<g transform="translate({MARGIN} {MARGIN})" fill="{INK}">',
    ]
    for edge in sorted(layout.curves, key=diagram.is_extracted):
        parts.append(_edge(edge, layout.curves[edge], diagram.is_extracted(edge)))
    for number, card in diagram.cards.items():
        parts += _card(number, card, layout.corners[number])
    for k, line in enumerate(caption, 2):
        parts.append(
            f'<text y="{layout.height + k * CAPTION_HEIGHT:.0f}" fill="{MUTED}">{escape(line)}</text>'
        )
    return "\n".join([*parts, "</g></svg>", ""])


def _edge(edge: Edge, points: list[Point], is_extracted: bool) -> str:
    start, *rest = (f"{x:.0f} {y:.0f}" for x, y in points)
    return (
        f'<path class="edge" data-from="{edge.source}" data-to="{edge.target}" '
        f'd="M{start}C{" ".join(rest)}m-5 -3l5 3l-5 3" fill="none" '
        + (f'stroke="{ACCENT}" stroke-width="2"/>' if is_extracted else f'stroke="{FAINT}"/>')
    )


def _card(number: int, card: Card, corner: Point) -> Iterator[str]:
    width, height = size_of(card)

    def line(position: int, kind: str, fill: str, text: str, remark: str, style: str) -> str:
        top = position * ROW_HEIGHT
        right = f'<text x="{width - PADDING}" y="{top + 14}" text-anchor="end">{escape(remark)}</text>'
        return (
            f'<g class="{kind}"><rect y="{top}" width="{width}" height="{ROW_HEIGHT}" fill="{fill}"/>'
            f'<text x="{PADDING}" y="{top + 14}"{style}>{escape(text)}</text>{right if remark else ""}</g>'
        )

    yield f'<g class="eclass" data-class="{number}" transform="translate({corner[0]:.0f} {corner[1]:.0f})">'
    yield line(0, "head", card.fill, card.title, card.remark, ' font-weight="bold"')
    for position, row in enumerate(card.rows, 1):
        style = f' fill="{MUTED}" font-style="italic"' if row.emphasis == "note" else ""
        yield line(position, f"enode {row.emphasis}", FILLS[row.emphasis], row.text, row.remark, style)
    stroke = ACCENT if any(row.is_extracted for row in card.rows) else FAINT
    yield f'<rect class="border" width="{width}" height="{height}" rx="2" fill="none" stroke="{stroke}"/></g>'
