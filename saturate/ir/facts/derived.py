"""The facts of a derived operator are those of its definition."""

from functools import cache
from typing import Any

from saturate.ir.expr import Expr, postorder, var
from saturate.ir.facts import floats, integers
from saturate.ir.facts.known import Facts, anything, exactly, transfer
from saturate.ir.opcode import Opcode
from saturate.ir.operators import OPERATORS


@cache
def _body(op: Opcode) -> tuple[list[Expr], list[Expr]]:
    assert op.operator.definition
    parameters = [var(f"operand {k}", type_) for k, type_ in enumerate(op.operands)]
    return parameters, postorder([op.operator.definition(*parameters)], set(parameters))


def _through_definition(op: Opcode, *operands: Facts) -> Any:
    if op.operator.unspecified and any(getattr(x, "may_be_nan", False) for x in operands):
        return anything(op.type)
    parameters, nodes = _body(op)
    known = dict(zip(parameters, operands, strict=True))
    for node in nodes:
        args = [known[arg] for arg in node.args]
        if node.bits is not None:
            known[node] = exactly(node.bits, node.type)
        elif node.op.name == "bitcast" and getattr(args[0], "may_be_nan", False):
            known[node] = anything(node.type)  # a computed NaN has no particular bits
        else:
            known[node] = transfer(node.op, *args)
    return known[nodes[-1]]


for _name, _entry in OPERATORS.items():
    if _entry.definition:
        integers.TRANSFERS[_name] = floats.TRANSFERS[_name] = _through_definition
