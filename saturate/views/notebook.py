"""Expressions, programs and results as HTML for a notebook."""

from __future__ import annotations

import base64
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from html import escape
from typing import Any

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import facts_of
from saturate.ir.program import Program
from saturate.ir.text.printer import counted, describe
from saturate.views.diagram import Card, CardRow, Diagram, printable
from saturate.views.egraph import MAX_CLASSES
from saturate.views.labels import WIDTH, free_prefix, operation, type_and_range

MAX_LINES = 200


def code(text: str) -> str:
    lines = text.splitlines()
    if lines[MAX_LINES:]:
        lines[MAX_LINES:] = [f"... and {counted(len(lines) - MAX_LINES, 'more line')}"]
    style = (
        "margin:0;padding:3px 0;max-height:24em;overflow:auto;white-space:pre;text-align:left;background:none"
    )
    return f'<pre style="{style}">{escape("\n".join(lines))}</pre>'


def side_by_side(columns: Iterable[tuple[str, str]]) -> str:
    """Titled blocks of code."""
    cells = "".join(
        f'<div style="max-width:100%"><b>{escape(title)}</b>{code(text)}</div>' for title, text in columns
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:8px 32px;margin:8px 0">{cells}</div>'


def image(svg: str, description: str) -> str:
    """Unlike inline SVG, this survives in a notebook that isn't trusted."""
    data = base64.b64encode(svg.encode()).decode()
    return f'<img alt="{escape(description)}" style="max-width:100%" src="data:image/svg+xml;base64,{data}">'


def dag(outputs: Sequence[Expr]) -> Diagram:
    """The values nearest to the outputs."""
    order = [node for node in postorder(outputs) if node.bits is None]
    numbers = {node: k for k, node in enumerate(dict.fromkeys([*order, *outputs]))}
    prefix, results = free_prefix("n", order), set(outputs)
    cards, waiting = dict[int, Card](), deque(outputs)
    while waiting and len(cards) < MAX_CLASSES:
        if (number := numbers[node := waiting.popleft()]) in cards:
            continue
        below = [arg for arg in node.args if arg.bits is None]
        waiting += below
        kind = type_and_range(node.type, facts_of(node))
        if node.args:
            text = operation(node.op, [f"{prefix}{numbers[x]}" if x.args else x for x in node.args])
            title, row = f"{prefix}{number} {kind}", CardRow(text, tuple(numbers[arg] for arg in below))
        else:
            title, row = kind, CardRow(describe(node, WIDTH))
        cards[number] = Card(title, "", (row,), node in results)
    hidden = len(numbers) - len(cards)
    return Diagram(
        cards, (f"Left out: {counted(hidden, 'value')} further from the outputs.",) if hidden else ()
    )


def dag_html(text: str, outputs: Sequence[Expr]) -> str:
    from saturate.views.svg import to_svg

    return code(text) + image(to_svg(dag(outputs)), "The expression's DAG, with types and ranges")


def result_html(program: Program, record: Mapping[str, Any], summary: str) -> str:
    """`record` is a result's JSON record, with its instructions."""
    usage = ", ".join(f"{name} {use:g}" for name, use in record["usage"].items())
    figures = (
        f"{counted(record['instruction_count'], 'instruction')}, depth {record['depth']}, "
        f"{counted(record['registers'], 'register')}; use: {usage}"
    )
    notes = "<br>".join(map(escape, filter(None, [summary, figures, record.get("message")])))
    target = printable(record["target"])
    after = "\n".join(record["instructions"]) or "(no instructions)"
    return f"<div><b>{escape(printable(program.name))} on {escape(target)}</b>: {notes}</div>" + side_by_side(
        [("program", repr(program)), (f"on {target}", after)]
    )


def kernel_html(summary: str, before: str, after: str) -> str:
    """`before` and `after` are assembly."""
    note = f"<div>{escape(printable(summary))}<br>Slots are counted, not timed on a GPU.</div>"
    return note + side_by_side([("LLVM's assembly for the input", before), ("for the result", after)])
