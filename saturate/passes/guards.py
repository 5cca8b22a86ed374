"""Keeps a rewritten program from trapping on a division where the original doesn't.

A division by zero is only unspecified here, so rules freely move it past its guard. But a simplified program
goes on to languages where it traps. Some compute one arm of a select, as C's `?:` does, and some both.
"""

from collections.abc import Callable, Iterable, Sequence
from functools import reduce

from saturate.algebra.guessing.solver import MAX_WORK, LinearSolver
from saturate.algebra.sums.terms import Terms
from saturate.ir.expr import Expr, generated, postorder, splatted, substitute, variables, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.facts.traps import guards, hazards, is_division, lanes_below, requirements, users_of
from saturate.ir.program import Program
from saturate.prove.goal import FALSE, TRUE, Goal
from saturate.prove.specified import throughout

type Rewriter = Callable[[Program], Program]

MAX_PROOFS = 40
"""The solver's work for a whole program, in proofs of the greatest length."""


def without_new_traps(program: Program, rewrite: Rewriter) -> Program:
    """The rewritten program, if it is shown to add no trap; else the program rewritten between its guards."""
    result = rewrite(program)
    return result if _adds_no_trap(program.outputs, result.outputs) else _between_guards(program, rewrite)


def _adds_no_trap(before: Sequence[Expr], after: Sequence[Expr]) -> bool:
    """True only if each new output is safe to compute wherever the old one is, lazily and eagerly."""
    exposed = users_of(hazards(after), after)
    pairs = [(old, new) for old, new in zip(before, after, strict=True) if new is not old and new in exposed]
    solver = LinearSolver(Terms(), MAX_PROOFS * MAX_WORK)
    given, needed = _safety([old for old, _ in pairs]), _safety([new for _, new in pairs])
    for assumption, conclusion in zip(given, needed, strict=True):
        goal = Goal.implication([assumption], conclusion)
        if not goal.is_trivial and not solver.are_equal(_all([~goal.right, *goal.assumptions]), FALSE):
            return False
    return True


def _safety(roots: list[Expr]) -> list[Expr]:
    """That nothing traps: in each lane of each root if selects are lazy, then in each root if they aren't."""
    lanes, eager = lanes_below(roots), dict[Expr, Expr]()
    for node in postorder(roots):
        own = [test for lane in lanes[node] for test in requirements(lane)] if is_division(node) else []
        eager[node] = _all([*(eager[arg] for arg in node.args), *own])
    lazy = throughout([lane for root in roots for lane in lanes[root]], requirements)
    return [*lazy, *(eager[root] for root in roots)]


def _all(conditions: Iterable[Expr]) -> Expr:
    parts = [part for part in dict.fromkeys(conditions) if part is not TRUE]
    return reduce(lambda a, b: a & b, parts) if parts else TRUE


def _between_guards(program: Program, rewrite: Rewriter) -> Program:
    """The divisions that may trap and the selects above them stay, and the pieces between are rewritten."""
    risky = hazards(program.outputs)
    fixed = risky | guards(users_of(risky, program.outputs))
    nodes = postorder(program.outputs)
    has_facts = not any(node.type.is_vector for node in nodes)
    stand_ins = {x: _stand_in(x, k, has_facts) for k, x in enumerate(nodes) if x in fixed}
    ends = list(dict.fromkeys([*program.outputs, *(arg for node in stand_ins for arg in node.args)]))
    pieces, unknowns = substitute(ends, stand_ins), set(stand_ins.values())
    rewritten = rewrite(Program(pieces, [*program.inputs, *stand_ins.values()])).outputs
    exposed = users_of(hazards(rewritten), rewritten)
    # A piece that gained a stand-in would compute that division on its own paths too.
    chosen = {
        end: old if new in exposed or unknowns.intersection(variables([new])) - set(variables([old])) else new
        for end, old, new in zip(ends, pieces, rewritten, strict=True)
    }
    restored: dict[Expr, Expr] = {}
    for node, stand_in in stand_ins.items():
        args = [_restored(chosen[arg], restored) for arg in node.args]
        truth = None if node in risky else splatted(args[0]).bits
        restored[stand_in] = with_args(node, args) if truth is None else args[2 - truth]
    return program.with_outputs(_restored(chosen[output], restored) for output in program.outputs)


def _restored(piece: Expr, done: dict[Expr, Expr]) -> Expr:
    for node in postorder([piece], done):
        done[node] = with_args(node, [done[arg] for arg in node.args])
    return done[piece]


def _stand_in(node: Expr, number: int, has_facts: bool) -> Expr:
    bounds = bits_known(node).interval(node.type) if has_facts and node.type.is_integer else None
    return generated("unknown", f"guarded {number}", node.type, bounds, node)
