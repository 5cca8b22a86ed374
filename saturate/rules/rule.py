"""Rules as data: named equalities between expressions."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, get_args

from saturate.errors import InputError, RuleError, unknown
from saturate.ir.expr import Expr, postorder, substitute, var, variables
from saturate.ir.types import bool_

type Stage = Literal["simplify", "explore", "prepare", "lower", "expand", "select"]
"""When a rule runs.

simplify  Always an improvement: the greedy rewriter and the e-graph both run it.
explore   Offers another form for extraction to weigh: only the e-graph runs it.
prepare   Only the greedy rewriter runs it, because the reverse direction must never be taken.
lower     Replaces what no target has, for good. Its right side may settle what the left leaves open.
expand    Breaks a wide operator into machine words; the e-graph keeps both forms.
select    Says that an instruction implements a pattern. It too may settle what the pattern leaves open.
"""
STAGES: tuple[Stage, ...] = get_args(Stage.__value__)
REFINING_STAGES = ("lower", "select")

LICENCES = ("contract", "nsz", "nnan", "ninf", "reassoc", "native")
"""What a float rule may assume. `native` spells out an approximate operator, and is always granted."""
MATH_MODES = {
    "strict": frozenset({"native"}),
    "contract": frozenset({"native", "contract"}),
    "fast": frozenset(LICENCES),
}


def licences_of(math: str) -> frozenset[str]:
    if math not in MATH_MODES:
        raise InputError(unknown("math mode", math, MATH_MODES))
    return MATH_MODES[math]


@dataclass(frozen=True, eq=False)
class Instance:
    """A rule at particular types: `left` equals `right` for all values that meet every condition."""

    left: Expr
    right: Expr
    conditions: tuple[Expr, ...] = ()
    constants: frozenset[Expr] = frozenset()
    """The variables that match only constants."""

    def __post_init__(self) -> None:
        if self.left.type is not self.right.type:
            raise RuleError(f"the left side is {self.left.type} but the right side is {self.right.type}")
        for condition in self.conditions:
            if condition.type is not bool_:
                raise RuleError(f"a condition must be bool, not {condition.type}")
        bound = set(variables([self.left]))
        for variable in variables([self.right, *self.conditions]):
            if variable not in bound:
                raise RuleError(f"{variable.name} does not occur on the left side")

    @property
    def variables(self) -> list[Expr]:
        return variables([self.left])

    def matchable(self) -> Instance:
        """The same rule with each computed constant on the left made a variable and a condition."""
        computed = list(self._computed_constants())
        if not computed:
            return self
        names = {node: var(f"computed {k}", node.type) for k, node in enumerate(computed)}
        [left] = substitute([self.left], names)
        same = tuple(_bits(name) == _bits(node) for node, name in names.items())
        return Instance(left, self.right, same + self.conditions, self.constants | set(names.values()))

    def _computed_constants(self) -> Iterator[Expr]:
        order, fixed = postorder([self.left]), set(self.constants)
        for node in order:
            if node.name is None and all(arg in fixed for arg in node.args):
                fixed.add(node)
        below_operators = (arg for node in order if node not in fixed for arg in node.args)
        yield from dict.fromkeys(arg for arg in below_operators if arg in fixed and arg.args)


def _bits(expr: Expr) -> Expr:
    return expr.view(expr.type.unsigned)


@dataclass(frozen=True, eq=False)
class Rule:
    """One named equality, with an instance for each choice of types."""

    name: str
    instances: tuple[Instance, ...]
    stage: Stage = "simplify"
    licences: frozenset[str] = frozenset()
    place: str = ""
    """Where it is defined, as `file:line`."""
    text: str = ""
    """Its definition as written."""

    def __repr__(self) -> str:
        return f"Rule({self.text or self.name})"


@dataclass(frozen=True, eq=False)
class Ruleset:
    """A named family of rules, in order of preference."""

    name: str
    rules: tuple[Rule, ...]
    description: str = ""

    def __repr__(self) -> str:
        return f"Ruleset({self.name!r}, {len(self.rules)} rules)"
