"""What a picture shows, before layout: a card for each class, with a row for each of its nodes."""

from html import escape
from typing import Literal, NamedTuple

type Emphasis = Literal["chosen", "fused", "plain", "new", "note"]

FILLS: dict[Emphasis, str] = {
    "chosen": "#ffd37a",
    "fused": "#fff0cc",
    "new": "#d9f2e0",
    "plain": "#ffffff",
    "note": "#ffffff",
}
INK, FAINT, ACCENT, HEADER, OUTPUT = "#1f2933", "#9aa5b1", "#c76a00", "#e9eef4", "#cfe0fa"


class CardRow(NamedTuple):
    text: str
    operands: tuple[int, ...] = ()
    """The classes that it has an edge to, where those have a card."""
    emphasis: Emphasis = "plain"
    remark: str = ""
    """Stands at the right, such as an instruction's name."""

    @property
    def is_extracted(self) -> bool:
        return self.emphasis in ("chosen", "fused")


class Card(NamedTuple):
    title: str
    remark: str
    rows: tuple[CardRow, ...]
    is_output: bool = False

    @property
    def fill(self) -> str:
        return OUTPUT if self.is_output else HEADER


class Edge(NamedTuple):
    source: int
    row: int
    target: int


class Diagram(NamedTuple):
    cards: dict[int, Card]
    caption: tuple[str, ...]

    @property
    def edges(self) -> list[Edge]:
        return [
            Edge(number, position, operand)
            for number, card in self.cards.items()
            for position, row in enumerate(card.rows)
            for operand in dict.fromkeys(row.operands)
            if operand in self.cards and operand != number
        ]

    def is_extracted(self, edge: Edge) -> bool:
        return self.cards[edge.source].rows[edge.row].is_extracted


def printable(name: str) -> str:
    """The name, quoted if it holds what a terminal would obey or XML forbids."""
    return name if name.isprintable() else repr(name)


def escaped(name: str) -> str:
    """As text in HTML."""
    return escape(printable(name))


def _label(text: str) -> str:
    return escape(text).replace("\\", "\\\\")  # Graphviz expands \N and the like even in HTML labels


def to_dot(diagram: Diagram) -> str:
    def row_of(text: str, remark: str, fill: str, port: str) -> str:
        return (
            f'    <tr><td align="left" bgcolor="{fill}" port="{port}_left">{_label(text)}</td>'
            f'<td align="right" bgcolor="{fill}" port="{port}_right">{_label(remark)}</td></tr>'
        )

    lines = [
        "digraph egraph {",
        '  graph [rankdir=LR, fontname="Helvetica", fontsize=11, labeljust=l];',
        '  node [shape=plain, fontname="Courier", fontsize=11];',
        f'  edge [arrowsize=0.6, color="{FAINT}"];',
    ]
    if diagram.caption:
        lines.append("  label=<" + "".join(_label(x) + '<br align="left"/>' for x in diagram.caption) + ">;")
    for number, card in diagram.cards.items():
        lines += [
            f'  c{number} [label=<<table cellborder="0" cellspacing="0" cellpadding="3" color="{FAINT}">',
            row_of(card.title, card.remark, card.fill, "head"),
            *(row_of(row.text, row.remark, FILLS[row.emphasis], f"r{k}") for k, row in enumerate(card.rows)),
            "  </table>>];",
        ]
    for edge in diagram.edges:
        style = f' [color="{ACCENT}", penwidth=2]' if diagram.is_extracted(edge) else ""
        lines.append(f"  c{edge.source}:r{edge.row}_right:e -> c{edge.target}:head_left:w{style};")
    return "\n".join([*lines, "}", ""])
