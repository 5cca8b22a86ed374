"""A kernel's assembly before and after, block by block, as HTML."""

from collections.abc import Callable, Sequence
from html import escape

from saturate.formats.llvm.kernels.writing import FALLBACK
from saturate.machine.assembly import PricedBlock
from saturate.machine.targets.model import amount
from saturate.passes.kernels.blocks import BlockPair, slots_of
from saturate.views.diagram import escaped
from saturate.views.markup import PRE

type PlaceOf = Callable[[str], int | None]
"""The source line that LLVM's remark on an instruction names."""

CELL = "text-align:left;vertical-align:top;padding:2px 12px 2px 0"
FALLBACK_TITLE = "The original kernel, for launches that fail the test at its entry. It is not counted."


def _block(block: PricedBlock, place_of: PlaceOf) -> str:
    def line(text: str, remark: str, slots: float) -> str:
        place = place_of(remark)
        attribute = ' style="color:#888"' if not slots else "" if place is None else f' data-place="{place}"'
        return f"  <span{attribute}>{escape(text)}</span>"

    slots = amount(block.slots, "slots")
    times = "" if block.runs == 1 else f" \N{MULTIPLICATION SIGN} {round(block.runs, 2):g} runs"
    return "\n".join(
        [f"<b>{escape(block.label)}:</b> <i>{slots}{times}</i>", *(line(*x) for x in block.lines)]
    )


def _rows(pair: BlockPair, place_of: PlaceOf) -> str:
    before, after = (
        f'<pre style="{PRE}">{"\n".join(_block(block, place_of) for block in blocks)}</pre>'
        for blocks in (pair.before, pair.after)
    )
    if pair.name == FALLBACK:
        folded = f"<details><summary>{FALLBACK_TITLE}</summary>{after}</details>"
        return f'<tbody><tr><td style="{CELL}"></td><td style="{CELL}">{folded}</td></tr></tbody>'
    name = escaped(pair.name)
    titles = (
        f'<th style="{CELL}">Block {name}: {amount(slots_of(x), "slots")}</th>'
        for x in (pair.before, pair.after)
    )
    cells = (f'<td style="{CELL}">{text}</td>' for text in (before, after))
    return f'<tbody class="sat-block"><tr>{"".join(titles)}</tr><tr>{"".join(cells)}</tr></tbody>'


def blocks_html(pairs: Sequence[BlockPair], place_of: PlaceOf = lambda _: None) -> str:
    sides = {
        "Before": [x for pair in pairs for x in pair.before],
        "After": [x for pair in pairs for x in pair.after],
    }
    head = "".join(
        f'<th style="{CELL}">{side}: {amount(slots_of(x), "slots")}</th>' for side, x in sides.items()
    )
    body = "\n".join(_rows(pair, place_of) for pair in pairs)
    return f'<table class="sat-blocks" style="margin:8px 0"><thead><tr>{head}</tr></thead>{body}</table>'
