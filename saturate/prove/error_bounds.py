"""Proves that a float expression truncates to an integer quotient, from a bound on each rounding's error."""

from collections.abc import Iterator
from fractions import Fraction

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.floats import Reals
from saturate.ir.facts.known import bits_known, facts_of
from saturate.ir.types import f32, u32
from saturate.prove.arithmetic import is_unsatisfiable
from saturate.prove.budget import Budget
from saturate.prove.goal import Goal
from saturate.prove.polynomial import rational

ROUNDING = Fraction(1, 1 << 24)
RECIPROCAL = 3 * ROUNDING
"""One ulp away from the correctly rounded value."""
NORMAL = Fraction(1 << 100)
"""Between this and its reciprocal, nothing overflows or is subnormal."""
_EXACT = {"add": "(+ {} {})", "mul": "(* {} {})", "rcp": "(/ 1.0 {})"}


def is_a_float_quotient(goal: Goal) -> bool:
    left, right = goal.left, goal.right
    return (
        left.op.name == "floordiv"
        and left.type is u32
        and right.op.name == "cast"
        and right.args[0].type is f32
    )


def by_error_bounds(goal: Goal, budget: Budget) -> bool:
    """The integers are relaxed to reals. All that is kept of them is `a <= q * b + b - 1`."""
    terms = dict(zip(goal.left.args, "ab", strict=True))
    facts = ["(<= 0.0 q)", "(<= (* q b) a)", "(<= a (+ (* q b) (- b 1.0)))", *_bounds(goal, terms)]
    if not any(
        x.op.name == "ne" and x.args[0] is goal.left.args[1] and x.args[1].bits == 0 for x in goal.assumptions
    ):
        return False
    names, needs = ["a", "b", "q"], []
    for node in postorder(goal.right.args, terms):
        args, error = [terms[arg] for arg in node.args], f"e{len(names)}"
        if node.type is not f32 or not (node.value or node.op.name in _EXACT or node.op.operands == (u32,)):
            return False
        if node.value:
            terms[node] = rational(Fraction(node.value))
            continue
        names.append(error)
        bound = rational(
            RECIPROCAL if node.op.name == "rcp" else Fraction(0) if _is_exact_sum(node) else ROUNDING
        )
        facts.append(f"(<= (- {bound}) {error} {bound})")
        if node.op.name == "cast":
            facts.append(f"(=> (<= {args[0]} {rational(1 / ROUNDING)}) (= {error} 0.0))")
        elif node.op.name not in _EXACT:
            return False
        else:
            needs.append(
                f"(<= {rational(1 / NORMAL)} {_EXACT[node.op.name].format(*args)} {rational(NORMAL)})"
            )
        terms[node] = f"(* {_EXACT.get(node.op.name, '{}').format(*args)} (+ 1.0 {error}))"
    estimate = terms[goal.right.args[0]]
    needs += f"(<= q {estimate})", f"(< {estimate} (+ q 1.0))"
    script = "".join([*(f"(declare-const {x} Real)" for x in names), *(f"(assert {x})" for x in facts)])
    return all(is_unsatisfiable(f"{script}(assert (not {need}))", budget, seed=1) for need in needs)


def _bounds(goal: Goal, terms: dict[Expr, str]) -> Iterator[str]:
    for value, name in terms.items():
        yield f"(<= {bits_known(value).low}.0 {name} {bits_known(value).high}.0)"
    for x in goal.assumptions:
        if x.op.name == "lt" and x.op.operands[0] is u32 and x.args[0] in terms and x.args[1].bits:
            yield f"(<= {terms[x.args[0]]} {x.args[1].bits - 1}.0)"


def _is_exact_sum(node: Expr) -> bool:
    facts = [x for x in map(facts_of, node.args) if isinstance(x, Reals)]
    return node.op.name == "add" and max(x.ceiling for x in facts) + 1 - min(x.grain for x in facts) <= 24
