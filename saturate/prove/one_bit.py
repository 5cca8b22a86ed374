"""Proves two words equal by proving that their bit number `place` is, for a variable `place`.

Bit `place` of `(x >> a) >> b` is bit `place + a + b` of `x`. So a chain of shifts, which is a large circuit,
becomes a sum of small numbers.
"""

from saturate.ir.expr import Expr, generated
from saturate.ir.functions import select
from saturate.ir.signless import build, convert
from saturate.ir.types import bool_, u8
from saturate.prove.goal import FALSE, Goal

MAX_QUESTIONS = 200
SHIFTS = ("shl", "shr")


def _sources(node: Expr, place: Expr) -> list[tuple[Expr, Expr]]:
    """The (operand, place) pairs whose bits decide bit `place` of the node.

    Places are u8. One may pass the width only where `_bit` ignores that source.
    """
    name, type_ = node.op.name, node.type
    if name in ("and", "or", "xor", "not", "select"):
        return [(arg, place) for arg in node.args if arg.type is not bool_]
    if name not in SHIFTS:
        return []
    source = build("sub" if name == "shl" else "add", u8, place, _amount(node))
    return [(node.args[0], build("min", u8, source, type_.bits - 1) if type_.is_signed else source)]


def _amount(shift: Expr) -> Expr:
    return build("and", u8, convert(shift.args[1], shift.type, u8), shift.type.bits - 1)


def _bit(node: Expr, place: Expr, sources: list[Expr]) -> Expr:
    name, type_ = node.op.name, node.type.unsigned
    if not sources:
        moved = build("shr", type_, node, convert(place, u8, type_))
        return build("ne", type_, build("and", type_, moved, 1), 0)
    if name == "select":
        return select(node.args[0], *sources)
    if name not in SHIFTS:
        return build(name, bool_, *sources)
    if node.type.is_signed:
        return sources[0]
    if name == "shl":
        return select(build("le", u8, _amount(node), place), sources[0], FALSE)
    return select(build("lt", u8, build("add", u8, place, _amount(node)), type_.bits), sources[0], FALSE)


def of_one_bit(goal: Goal) -> Goal | None:
    """A goal that implies this one, if it has shifts by variable amounts that this helps with."""
    type_ = goal.left.type
    if not type_.is_integer:
        return None
    place = generated("unknown", "place", u8, (0, type_.bits - 1), goal.left)
    # Keyed by serial numbers, because tuples of expressions would compare them with `==`.
    bits: dict[tuple[int, int], Expr] = {}
    waiting, asked = [(goal.left, place), (goal.right, place)], []
    while waiting:
        node, at = waiting[-1]
        sources = _sources(node, at)
        asked += [node, *(where for _, where in sources)]
        if missing := [(arg, where) for arg, where in sources if (arg.serial, where.serial) not in bits]:
            waiting += missing
        else:
            bits[node.serial, at.serial] = _bit(
                *waiting.pop(), [bits[x.serial, k.serial] for x, k in sources]
            )
        if len(asked) > MAX_QUESTIONS:
            return None
    if not any(node.op.name in SHIFTS and node.args[1].bits is None for node in asked):
        return None
    return Goal.of(
        bits[goal.left.serial, place.serial], bits[goal.right.serial, place.serial], goal.assumptions
    )
