"""Expressions, programs, results and verdicts as HTML for a notebook."""

from __future__ import annotations

from collections import deque
from collections.abc import Mapping, Sequence
from html import escape
from typing import Any

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import facts_of
from saturate.ir.program import Program
from saturate.ir.text.printer import counted, describe
from saturate.machine.targets.model import Machine
from saturate.passes.kernels.blocks import BlockPair
from saturate.prove.verdict import Verdict
from saturate.views.assembly import blocks_html
from saturate.views.diagram import Card, CardRow, Diagram, escaped, printable
from saturate.views.egraph import MAX_CLASSES
from saturate.views.labels import WIDTH, free_prefix, operation, type_and_range
from saturate.views.markup import code, image, scrolling, side_by_side
from saturate.views.svg import to_svg

MAX_LINES = 2000
"""Of a program's own text."""
STATUS_COLOURS = {"proved": "#188038", "tested": "#a86400", "refuted": "#d93025"}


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
    lines = text.splitlines()
    if lines[MAX_LINES:]:
        lines[MAX_LINES:] = [f"... and {counted(len(lines) - MAX_LINES, 'more line')}"]
    return code("\n".join(lines)) + image(to_svg(dag(outputs)), "The expression's DAG, with types and ranges")


def result_html(program: Program, machine: Machine, record: Mapping[str, Any], summary: str) -> str:
    """`record` is a result's JSON record, with its instructions."""
    figures = (
        f"{counted(record['instruction_count'], 'instruction')}, depth {record['depth']}, "
        f"{counted(record['registers'], 'register')}; it uses {machine.usage_text(record['usage'].values())}"
    )
    notes = "<br>".join(map(escape, filter(None, [summary, figures, record.get("message")])))
    target = printable(record["target"])
    before = f"program: cost {record['baseline_cost']:.10g} unoptimized", repr(program)
    after = (
        f"on {target}: cost {record['cost']:.10g}",
        "\n".join(record["instructions"]) or "(no instructions)",
    )
    heading = f"<div><b>{escaped(program.name)} on {escape(target)}</b>: {notes}</div>"
    return heading + side_by_side([before, after])


def kernel_html(summary: str, pairs: Sequence[BlockPair]) -> str:
    note = f"<div>{escaped(summary)}<br>Slots are counted, not timed on a GPU.</div>"
    return note + scrolling(blocks_html(pairs))


def verdict_html(verdict: Verdict) -> str:
    status = verdict.status
    style = f"background:{STATUS_COLOURS[status]};color:#fff;padding:1px 8px;border-radius:4px"
    meaning = {
        "proved": f"for all inputs ({verdict.method})",
        "tested": f"on {verdict.inputs_tested:,} inputs, but not proved ({verdict.method})",
        "refuted": str(verdict.counterexample or verdict.method),
    }[status]
    name, meaning = (escaped(text) for text in (verdict.name, meaning))
    caveats = "".join(f"<li>{escaped(caveat)}</li>" for caveat in verdict.caveats)
    listed = caveats and f"<ul>{caveats}</ul>"
    return f'<div><b>{name}</b> <b style="{style}">{status}</b> {meaning}{listed}</div>'
