"""Rows of text under headings, for the terminal and for a page."""

import io
from collections.abc import Container, Sequence
from typing import NamedTuple

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from saturate.views.diagram import escaped, printable

UNLIMITED_WIDTH = 10_000


def rendered(item: RenderableType, width: int) -> str:
    Console(file=(out := io.StringIO()), width=width, color_system=None, force_jupyter=False).print(item)
    return "\n".join(line.rstrip() for line in out.getvalue().splitlines())


class Grid(NamedTuple):
    headings: Sequence[str]
    lines: Sequence[Sequence[str]]
    figures: Container[str]
    """The headings of the columns that are aligned to the right."""

    def as_text(self) -> str:
        table = Table(box=None, pad_edge=False)
        for heading in self.headings:
            table.add_column(heading, justify="right" if heading in self.figures else "left")
        for cells in self.lines:  # a plain string would be read as markup
            table.add_row(*(Text(printable(cell)) for cell in cells))
        return rendered(table, UNLIMITED_WIDTH)

    def as_html(self) -> str:
        sides = ["right" if heading in self.figures else "left" for heading in self.headings]

        def line(tag: str, cells: Sequence[str]) -> str:
            items = (
                f'<{tag} style="text-align:{side};padding:3px 8px">{escaped(cell)}</{tag}>'
                for side, cell in zip(sides, cells, strict=True)
            )
            return f"<tr>{''.join(items)}</tr>"

        head = f'<table style="margin:8px 0"><thead>{line("th", self.headings)}</thead>'
        return f"{head}\n<tbody>{''.join(line('td', cells) for cells in self.lines)}</tbody></table>"
