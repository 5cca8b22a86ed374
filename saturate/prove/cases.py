"""Ways to split a goal into several easier ones that together imply it."""

from collections.abc import Iterator

from saturate.ir.expr import Expr, generated, postorder
from saturate.ir.signless import build, number
from saturate.prove.bitvectors import BitVectorSolver
from saturate.prove.budget import Budget
from saturate.prove.goal import COSTLY, FALSE, TRUE, Goal, conjuncts, normal_node

MAX_VALUES = 130
"""Room for every power of two of either sign."""


def is_hard(node: Expr) -> bool:
    """Whether a node is integer arithmetic whose circuit a SAT solver makes little of."""
    return node.op.name in COSTLY and node.op.operands[0].is_integer


def _values(node: Expr, goal: Goal, budget: Budget) -> list[int] | None:
    """Every value that the node can take, or None if they are many. Hard assumptions are ignored."""
    easy = [condition for condition in goal.assumptions if not any(map(is_hard, postorder([condition])))]
    return BitVectorSolver(easy, budget, [node]).values_of(node, MAX_VALUES)


def by_value(goal: Goal, budget: Budget) -> list[Goal] | None:
    """A case for each value of a factor or divisor that has few, such as a power of two."""
    operands = [arg for node in goal.nodes if is_hard(node) for arg in node.args[::-1]]
    constrained = set(postorder(goal.assumptions))
    candidates = dict.fromkeys(x for x in postorder(operands) if x.name and (x in constrained or x.range))
    for variable in candidates:
        if variable.type.is_integer and (values := _values(variable, goal, budget)) is not None:
            return [goal.replacing({variable: number(bits, variable.type)}) for bits in values]
    return None


def by_amount(goal: Goal, budget: Budget) -> list[Goal] | None:
    """A case for each amount of a shift."""
    shifts = [node for node in goal.nodes if node.op.name in ("shl", "shr") and node.args[1].bits is None]
    if not shifts:
        return None
    amount = min((shift.args[1] for shift in shifts), key=lambda node: len(postorder([node])))
    type_ = amount.type.unsigned
    if amount.name and (values := _values(amount, goal, budget)) is not None:
        return [goal.replacing({amount: number(bits, type_)}) for bits in values]
    return list(_shifted(goal, amount))


def _shifted(goal: Goal, amount: Expr) -> Iterator[Goal]:
    type_ = amount.type.unsigned
    for count in range(type_.bits):
        done: dict[Expr, Expr] = {}
        for node in goal.nodes:
            args = [done[arg] for arg in node.args]
            if node.op.name in ("shl", "shr") and node.args[1] is amount:
                args[1] = number(count, type_)
            done[node] = normal_node(node, args)
        has_count = build("eq", type_, build("and", type_, done[amount], type_.bits - 1), count)
        yield Goal(
            done[goal.left],
            done[goal.right],
            conjuncts([has_count, *map(done.__getitem__, goal.assumptions)]),
        )


def by_sign(goal: Goal, budget: Budget) -> list[Goal] | None:
    """A case for each sign of a variable in signed arithmetic."""
    signed = [node for node in goal.nodes if is_hard(node) and node.op.operands[0].is_signed]
    assumed = set(goal.assumptions)
    for x in postorder(signed):
        if x.name and x.type.is_integer:
            is_negative = build("lt", x.type.signed, x, 0)
            is_natural = build("le", x.type.signed, 0, x)
            if is_negative not in assumed and is_natural not in assumed:
                return [
                    goal.replacing({is_negative: TRUE, is_natural: FALSE}, is_negative),
                    goal.replacing({is_negative: FALSE, is_natural: TRUE}, is_natural),
                ]
    return None


def by_exponent(goal: Goal, budget: Budget) -> list[Goal] | None:
    """A case for each exponent at which a float converts to an integer, and one for all others."""
    casts = [node for node in goal.nodes if node.op.name == "cast" and node.type.is_integer]
    floats = [x for x in postorder(casts) if x.name and x.type.is_float]
    is_split = any(node.op.name == "bitcast" for node in postorder(goal.assumptions))
    if len(floats) != 1 or is_split:
        return None
    [x] = floats
    word, format_ = x.type.unsigned, x.type.format
    bits = generated("unknown", f"bits of {x.name}", word, source=x)
    end = min(format_.bias + max(node.type.bits for node in casts), 1 << format_.exponent_bits)
    fields = [exponent << format_.mantissa_bits for exponent in range(format_.bias, end)]
    sign_and_mantissa = bits & (word.mask - format_.exponent_mask)
    found = [goal.replacing({x: (sign_and_mantissa | field).view(x.type)}) for field in fields]
    own_field = x.view(word) & format_.exponent_mask
    is_outside = (own_field < fields[0]) | (own_field > fields[-1])
    return [*found, Goal.of(goal.left, goal.right, [*goal.assumptions, is_outside])]


def split(goal: Goal, budget: Budget) -> list[Goal] | None:
    ways = (way(goal, budget) for way in (by_value, by_amount, by_sign, by_exponent))
    return next((found for found in ways if found is not None), None)
