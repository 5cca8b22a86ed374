"""Expressions and programs as text."""

import itertools
import keyword
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Container, Mapping
from typing import NamedTuple

from saturate.ir.expr import Expr, postorder, splatted
from saturate.ir.program import Program, ProgramLike, as_program, is_plain
from saturate.ir.signless import typed
from saturate.ir.special import REDUCE_PREFIX
from saturate.ir.text.symbols import SYMBOLS
from saturate.ir.text.vocabulary import BEYOND_SCALARS, HELPER_PREFIX, vocabulary
from saturate.ir.types import ANY

LINE_WIDTH = 100
INLINE_WIDTH = 48
"""A value whose text is longer gets a line and a name of its own."""

_SYMBOL_OF = {symbol.operator: symbol for symbol in SYMBOLS.values() if symbol.operator}
_COMPARISON, _SHIFT, _UNARY = (_SYMBOL_OF[name].precedence for name in ("eq", "shl", "neg"))
_ATOM = _UNARY + 2
_MARKS = re.compile("(\x02\\d+:|\x03)")
"""They stand around a value's text. No name can hold them, since such a name is quoted."""

type Marked = list[str | tuple[int, Marked]]
"""Text in pieces. The text of a value is a pair of its number and its own pieces."""


class _Text(NamedTuple):
    text: str
    precedence: int = _ATOM


def describe(expr: Expr, limit: int = 160) -> str:
    """One line for a person. If it would pass `limit` characters, the deepest operands become `...`."""
    if any(
        arg.type is not t for n in postorder([expr]) for arg, t in zip(n.args, n.op.operands, strict=True)
    ):
        [expr] = typed([expr])
    levels = [{expr}]
    best = _render_levels(levels)
    while deeper := {arg for node in levels[-1] for arg in node.args if arg.args}:
        levels.append(deeper)
        if len(text := _render_levels(levels)) > limit:
            break
        best = text
    return best if len(best) <= limit else best[: limit - 3] + "..."


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "es" if noun.endswith("s") else "s")


def _render_levels(levels: list[set[Expr]]) -> str:
    below: dict[Expr, _Text] = {}
    for level in reversed(levels):
        operands = {arg: below.get(arg) or _leaf(arg) for node in level for arg in node.args}
        below = {node: _operation(node, operands) if node.args else _leaf(node) for node in level}
    return next(iter(below.values())).text


def _leaf(node: Expr) -> _Text:
    if node.name is None:
        return _Text("...") if node.args else _typed_literal(node)
    return _Text(node.name if node.name.isidentifier() or node.role == "wildcard" else repr(node.name))


def _literal(node: Expr) -> str | None:
    """A Python number that becomes this constant at its type; a NaN with a payload has none."""
    value, type_ = node.value, node.type
    if isinstance(value, float):
        shortest = float(str(type_.numpy.type(value))) if math.isfinite(value) else value
        return next((repr(x) for x in (shortest, value) if type_.encode(x) == node.bits), None)
    is_mask_like = isinstance(value, int) and (value >= 1 << 24 or (value >= 255 and _whole_nibbles(value)))
    return f"0x{value:X}" if is_mask_like else repr(value)


def _whole_nibbles(value: int) -> bool:
    return set(f"{value:X}") <= set("0F")


def _typed_literal(node: Expr) -> _Text:
    number = _literal(node)
    return _Text(f"{node.type}({number})" if number else f"from_bits(0x{node.bits:X}, {node.type})")


def _operands(node: Expr, texts: Mapping[Expr, _Text]) -> list[_Text]:
    """The operands' texts. A constant drops its type if another operand implies it: `x + 1`."""
    first = 1 if node.op.name == "select" else 0
    peers = range(first, len(node.args))
    anchor = next((k for k in peers if splatted(node.args[k]).bits is None), first)
    if node.op.name in ("eq", "ne"):  # Python would read `1 == x` back as `x == 1`
        anchor = 0
    result = [texts[arg] for arg in node.args]
    for k in peers:
        arg = node.args[k]
        if k != anchor and splatted(arg).bits is not None and arg.type is node.args[anchor].type:
            result[k] = _Text(number) if (number := _literal(splatted(arg))) else result[k]
    return result


def _special(node: Expr, operands: list[_Text]) -> str | None:
    """The text of an operator that has more to say than its name and operands."""
    name, listed = node.op.name, ", ".join(operand.text for operand in operands)
    lanes = node.type.lanes or repr(ANY)
    if name == "call":
        stated = "" if node.type is node.args[0].type else f", type={node.type}"
        return f"call({node.op.function!r}, {listed}{stated})"
    if name == "lane":
        fixed, count = node.args[1].bits, node.args[0].type.lanes
        position = operands[1].text if fixed is None or fixed >= count else fixed
        return f"{_enclosed(operands[0], _ATOM)}[{position}]"
    if name.startswith(REDUCE_PREFIX):
        groups = f", {lanes}" if node.type.is_vector else ""
        return f"reduce({name.removeprefix(REDUCE_PREFIX)!r}, {listed}{groups})"
    return f"{name}({listed}, {lanes})" if name in ("broadcast", "ramp") else None


def _operation(node: Expr, texts: Mapping[Expr, _Text]) -> _Text:
    name, operands = node.op.name, _operands(node, texts)
    if not node.op.is_plain and (text := _special(node, operands)):
        return _Text(text)
    symbol = None if name == "div" and not node.type.is_float else _SYMBOL_OF.get(name)
    if symbol is None:
        listed = ", ".join(operand.text for operand in operands)
        if name == "cast":
            return _Text(f"{node.type}({listed})")
        return _Text(f"{name}({listed}, {node.type})" if node.op.states_type else f"{name}({listed})")
    level = symbol.precedence
    if len(operands) == 1:
        return _Text(symbol.text + _enclosed(operands[0], level + 1), level)
    left, right = operands
    # Few readers know how shifts and bitwise operators rank, so among them brackets stand anyway.
    if level == _COMPARISON:
        tight = _SHIFT + 1
    elif level <= _SHIFT:
        tight = _UNARY
    else:
        tight = level + 1
    chains = left.precedence == level and level not in (_COMPARISON, _SHIFT)
    return _Text(
        f"{left.text if chains else _enclosed(left, tight)} {symbol.text} {_enclosed(right, tight)}", level
    )


def _enclosed(operand: _Text, least: int) -> str:
    return operand.text if operand.precedence >= least else f"({operand.text})"


def to_text(program: ProgramLike) -> str:
    """The program in the text syntax, which `parse` reads back to an equal program."""
    return _printed(as_program(program), lambda _, text: text)


def marked_lines(program: Program, numbers: Mapping[Expr, int]) -> list[Marked]:
    """The lines of `to_text`, with each mention of a numbered value set apart."""

    def marked(node: Expr, text: str) -> str:
        return f"\x02{numbers[node]}:{text}\x03" if node in numbers else text

    def pieces(line: str) -> Marked:
        nested: list[Marked] = [[]]
        for piece in filter(None, _MARKS.split(line)):
            if piece == "\x03":
                nested.pop()
            elif piece.startswith("\x02"):
                nested.append([])
                nested[-2].append((int(piece[1:-1]), nested[-1]))
            else:
                nested[-1].append(piece)
        return nested[0]

    return list(map(pieces, _printed(program, marked).split("\n")))


def _width(text: str) -> int:
    return len(_MARKS.sub("", text))


def _printed(program: Program, marked: Callable[[Expr, str], str]) -> str:
    reserved = {*vocabulary(), *keyword.kwlist, "__debug__"}
    titles = set(reserved)
    if is_plain(program):
        reserved -= BEYOND_SCALARS.keys()
    else:
        reserved |= {node.type.name for node in postorder([*program.inputs, *program.outputs])}
    taken = reserved | {str(variable.name) for variable in program.inputs}
    given = {x: str(x.name) for x in program.inputs}
    names = {x: name if _is_usable(name, reserved) else _stand_in(name, taken) for x, name in given.items()}
    texts = {x: _Text(marked(x, name)) for x, name in names.items()}
    fresh = (name for k in itertools.count() if (name := f"t{k}") not in taken)

    order, body = postorder(program.outputs, set(texts)), []
    uses = Counter([*program.outputs, *(arg for node in order for arg in node.args)])
    only_output = program.outputs[0] if len(program.outputs) == 1 else None
    for node in order:
        text = _operation(node, texts) if node.args else _typed_literal(node)
        texts[node] = _Text(marked(node, text.text), text.precedence)
        if (
            node.args
            and splatted(node).bits is None
            and node is not only_output
            and (uses[node] > 1 or _width(text.text) > INLINE_WIDTH)
        ):
            texts[node] = _Text(marked(node, name := next(fresh)))
            body.append("    " + marked(node, f"{name} = {text.text}"))

    is_title = _is_usable(program.name, titles) and not program.name.startswith(HELPER_PREFIX)
    title = program.name if is_title else _stand_in(program.name, titles)
    renamed = [f"{name}={x.name!r}" for x, name in names.items() if name != x.name]
    head = [_listing("@named(", [repr(program.name), *renamed], ")")] if renamed or not is_title else []
    parameters = [f"{texts[x].text}: {x.type}{list(x.range or ()) or ''}" for x in program.inputs]
    outputs = [texts[output].text for output in program.outputs]
    ending = "    return " + ", ".join(outputs)
    if _width(ending) > LINE_WIDTH and len(outputs) > 1:
        ending = _listing("    return (", outputs, ")", "    ")
    return "\n".join([*head, _listing(f"def {title}(", parameters, "):"), *body, ending])


def _is_usable(name: str, reserved: Container[str]) -> bool:
    # Python's parser normalizes identifiers.
    return name.isidentifier() and name not in reserved and unicodedata.is_normalized("NFKC", name)


def _stand_in(name: str, taken: set[str]) -> str:
    """A free identifier that resembles the name, such as `x_0` for "x.0". It is added to `taken`."""
    stem = re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")
    candidate = stem = stem if stem[:1].isalpha() else f"v{stem}"
    if candidate in taken:
        candidate = next(c for k in itertools.count(len(taken)) if (c := f"{stem}_{k}") not in taken)
        candidate = candidate if f"{stem}_" in taken else f"{stem}_"
    taken.add(candidate)
    return candidate


def _listing(opening: str, items: list[str], closing: str, indent: str = "") -> str:
    if _width(line := opening + ", ".join(items) + closing) <= LINE_WIDTH:
        return line
    return "\n".join([opening, *(f"{indent}    {item}," for item in items), indent + closing])
