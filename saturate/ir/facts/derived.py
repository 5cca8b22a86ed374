"""The facts of a derived operator are those of its definition."""

from functools import cache

from saturate.ir.expr import Expr, postorder, var
from saturate.ir.facts import integers
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import transfer
from saturate.ir.opcode import Opcode
from saturate.ir.operators import OPERATORS


@cache
def _body(op: Opcode) -> tuple[list[Expr], list[Expr]]:
    assert op.operator.definition
    parameters = [var(f"operand {k}", type_) for k, type_ in enumerate(op.operands)]
    return parameters, postorder([op.operator.definition(*parameters)], set(parameters))


def _through_definition(op: Opcode, *operands: Bits) -> Bits:
    parameters, nodes = _body(op)
    known = dict(zip(parameters, operands, strict=True))
    for node in nodes:
        if node.bits is None:
            facts = transfer(node.op, *[known[arg] for arg in node.args])
        else:
            facts = integers.exactly(node.bits, node.type.bits)
        assert isinstance(facts, Bits)
        known[node] = facts
    return known[nodes[-1]]


integers.TRANSFERS.update({name: _through_definition for name, op in OPERATORS.items() if op.definition})
