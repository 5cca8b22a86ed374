"""Where an integer division would trap in C and its like: on a zero divisor, and on MIN / -1."""

from collections.abc import Iterable

from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.facts.known import bits_known
from saturate.ir.lanes import Lanes, lane_variables, scalarized
from saturate.ir.operators import DIVISIONS


def is_division(node: Expr) -> bool:
    return node.op.name in DIVISIONS and node.type.is_integer


def lanes_below(roots: Iterable[Expr]) -> Lanes:
    """The scalar expressions for the lanes of every node below the roots."""
    roots = list(roots)
    return scalarized(roots, {x: lane_variables(x) for x in variables(roots)})


def requirements(node: Expr) -> list[Expr]:
    """What must hold for a scalar operator not to trap, such as `b != 0`, unless facts prove it already."""
    if not is_division(node):
        return []
    (dividend, divisor), type_ = node.args, node.type

    def may_be(value: Expr, number: int) -> bool:
        return bits_known(value).admits(number & type_.mask, type_.bits)

    found = [divisor != 0] if may_be(divisor, 0) else []
    if type_.is_signed and may_be(dividend, type_.min) and may_be(divisor, -1):
        found.append((dividend != type_.min) | (divisor != -1))
    return found


def hazards(roots: Iterable[Expr]) -> set[Expr]:
    """The divisions below the roots that may trap in some lane."""
    divisions = list(filter(is_division, postorder(roots)))
    if not any(node.type.is_vector for node in postorder(divisions)):
        return set(filter(requirements, divisions))
    lanes = lanes_below(divisions)
    return {node for node in divisions if any(map(requirements, lanes[node]))}


def users_of(nodes: set[Expr], roots: Iterable[Expr]) -> set[Expr]:
    """The nodes, and all below the roots that is computed from one of them."""
    found = set(nodes)
    for node in postorder(roots) if nodes else ():
        if not found.isdisjoint(node.args):
            found.add(node)
    return found


def guards(exposed: set[Expr]) -> set[Expr]:
    """The selects that may guard a division. `exposed` is `users_of` the hazards; an arm must be in it."""
    return {node for node in exposed if node.op.name == "select" and not exposed.isdisjoint(node.args[1:])}
