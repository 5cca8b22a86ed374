"""A rule's left side as an egglog query. Rules that differ only past their left side share one."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from saturate.ir.expr import Expr, postorder
from saturate.ir.opcode import Opcode
from saturate.rules.automaton import Automaton
from saturate.rules.rewrite import Rewrite


@dataclass(eq=False)
class Query:
    atoms: str
    """The body of an egglog rule. It binds `root`, and `v0`, `v1`, ... for the variables."""
    arity: int
    opcodes: list[Opcode]
    rewrites: list[Rewrite] = field(default_factory=list)


def as_i64(bits: int) -> int:
    """egglog's f64 sort merges the zeros and the NaNs, so every constant travels as 64 bits."""
    return bits - ((bits >> 63) << 64)


def _query(rewrite: Rewrite) -> Query:
    order = postorder([rewrite.left])
    names: dict[Expr, str] = {node: f"t{k}" for k, node in enumerate(order)}
    names |= {variable: f"v{k}" for k, variable in enumerate(rewrite.variables)} | {rewrite.left: "root"}
    atoms = []
    for node in order:
        if node.args:
            atoms.append(f"(= {names[node]} ({node.op.label} {' '.join(names[arg] for arg in node.args)}))")
        elif node.bits is not None:
            atoms.append(f"(Constant {names[node]} {as_i64(node.bits)})")
        elif node in rewrite.constants:
            atoms.append(f"(IsConstant {names[node]})")
    opcodes = [node.op for node in order if node.args]
    return Query(" ".join(atoms), len(rewrite.variables), opcodes)


def queries_of(rewrites: Iterable[Rewrite]) -> Automaton[Query]:
    """The queries, indexed so that only those whose shape occurs in an e-graph need be loaded."""
    shared: dict[str, Query] = {}
    for rewrite in rewrites:
        query = _query(rewrite)
        shared.setdefault(query.atoms, query).rewrites.append(rewrite)
    return Automaton((each, each.rewrites[0].left, each.rewrites[0].constants) for each in shared.values())
