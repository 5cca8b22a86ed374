"""Rules as data: named equalities between expressions."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple, get_args

from saturate.errors import InputError, RuleError, unknown
from saturate.ir.expr import Expr, generated, postorder, redeclared, substitute, variables
from saturate.ir.signless import signless
from saturate.ir.types import bool_

type Stage = Literal["simplify", "explore", "shorten", "prepare", "refine", "lower", "expand", "select"]
"""When a rule runs.

simplify  Always an improvement: the greedy rewriter and the e-graph both run it.
explore   Offers another form for extraction to weigh: only the e-graph runs it.
shorten   As `explore`, but only where operators are counted, as by `simplify`.
prepare   Only the greedy rewriter runs it, because the reverse direction must never be taken.
refine    Removes what would be dear to lower. Its right side may settle what the left leaves open.
lower     Replaces what no target has, for good. It too may settle that.
expand    Breaks a wide operator into machine words; the e-graph keeps both forms.
select    Says that an instruction implements a pattern. It too may settle what the pattern leaves open.
"""
STAGES: tuple[Stage, ...] = get_args(Stage.__value__)
REFINING_STAGES = ("refine", "lower", "select")

LICENCES = ("contract", "nsz", "nnan", "ninf", "reassoc", "afn", "native")
"""What a float rule may assume. `native` spells out an approximate operator, and is always granted."""
UNPROVED = "unproved"
"""What a rule that is only tested needs besides. It is granted only where the result is then verified."""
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
        if self.left.type.signless is not self.right.type.signless:
            raise RuleError(f"the left side is {self.left.type} but the right side is {self.right.type}")
        for condition in self.conditions:
            if condition.type is not bool_:
                raise RuleError(f"a condition must be bool, not {condition.type}")
        bound = set(variables([self.left]))
        for variable in variables([self.right, *self.conditions]):
            if variable not in bound:
                name = variable.name
                where = "as an operand of its own on" if variable in self.constants else "on"
                raise RuleError(f"{name} does not occur {where} the left side, so no match gives it a value")

    @property
    def variables(self) -> list[Expr]:
        return variables([self.left])

    def matchable(self) -> Instance:
        """The same rule with each computed constant on the left made a variable and a condition."""
        left, same, constants = matchable_left(self.left, self.constants)
        return Instance(left, self.right, same + self.conditions, constants) if same else self

    def signless(self) -> Instance:
        """The same rule, matchable and in the signless form."""
        instance = self.matchable()
        plain = {x: redeclared(x, x.type.signless) for x in instance.variables if x.type.is_signed}
        sides = [instance.left, instance.right, *instance.conditions]
        left, right, *conditions = signless(substitute(sides, plain) if plain else sides)
        constants = frozenset(plain.get(x, x) for x in instance.constants).intersection(variables([left]))
        return Instance(left, right, tuple(conditions), constants)


def matchable_left(left: Expr, constants: frozenset[Expr]) -> tuple[Expr, tuple[Expr, ...], frozenset[Expr]]:
    """Replaces what a pattern computes from constants, which no matcher can see, by a new constant variable.

    `x << (32 - c)` becomes `x << k` with the condition `k == 32 - c`. Gives the pattern, those conditions,
    and all the constant variables.
    """
    order, fixed = postorder([left]), set(constants)
    for node in order:
        if node.name is None and fixed.issuperset(node.args):
            fixed.add(node)
    computed = dict.fromkeys(arg for node in order if node not in fixed for arg in node.args if arg in fixed)
    names = {
        node: generated("constant", f"#{k}", node.type)
        for k, node in enumerate(computed)
        if _is_computed(node)
    }
    if not names:
        return left, (), constants
    same = tuple(_bits(name) == _bits(node) for node, name in names.items())
    return substitute([left], names)[0], same, constants.union(names.values())


def is_lone_operator(pattern: Expr) -> bool:
    """Whether a pattern is one operator on different variables, such as `x * y`."""
    return bool(pattern.args) and len({arg for arg in pattern.args if arg.name}) == len(pattern.args)


def _is_computed(node: Expr) -> bool:
    while node.args and node.op.signless is None:  # a change of sign leaves the bits alone
        node = node.args[0]
    return bool(node.args)


def _bits(expr: Expr) -> Expr:
    return expr.view(expr.type.unsigned)


@dataclass(frozen=True, eq=False)
class Rule:
    """One named equality, with an instance for each choice of types; or a computed rewrite, with none."""

    name: str
    instances: tuple[Instance, ...]
    stage: Stage = "simplify"
    licences: frozenset[str] = frozenset()
    place: str = ""
    """Where it is defined, as `file:line`."""
    text: str = ""
    """Its definition as written."""
    is_unproved: bool = field(default=False, kw_only=True)
    """Whether it is a user's rule that the prover could only test."""

    is_computed: bool = field(default=False, kw_only=True)
    """Whether it stands for the code of that name, which works out equalities from normal forms."""

    @cached_property
    def _runnable(self) -> list[Instance]:
        """The instances as the optimizer runs them, where those that differ only in sign are one."""
        plain = (instance.signless() for instance in self.instances)
        distinct = {tuple(x.serial for x in (i.left, i.right, *i.conditions)): i for i in plain}
        return [i for i in distinct.values() if i.left.args and i.left is not i.right]

    def is_allowed(self, licences: frozenset[str]) -> bool:
        return self.licences <= licences and (UNPROVED in licences or not self.is_unproved)

    def __repr__(self) -> str:
        return f"Rule({self.text or self.name})"


class Change(NamedTuple):
    """One use of a rule or a computed rewrite, on signless expressions."""

    reason: str
    """The rule's name."""
    before: Expr
    after: Expr
    stage: Stage = "simplify"


class Caveat(NamedTuple):
    """What the prover found of a user's rule that loads, but not as it is written."""

    rule: str
    licences: frozenset[str]
    """Those that it really needs."""
    is_unproved: bool


@dataclass(frozen=True, eq=False)
class Ruleset:
    """A named family of rules, in order of preference."""

    name: str
    rules: tuple[Rule, ...]
    description: str = ""

    def __repr__(self) -> str:
        return f"Ruleset({self.name!r}, {len(self.rules)} rules)"


def with_caveats(ruleset: Ruleset, caveats: Iterable[Caveat]) -> Ruleset:
    rules = {rule.name: rule for rule in ruleset.rules}
    for name, licences, is_unproved in caveats:
        rules[name] = replace(rules[name], licences=licences, is_unproved=is_unproved)
    return replace(ruleset, rules=tuple(rules.values()))


def has_unproved(families: Iterable[Ruleset]) -> bool:
    return any(rule.is_unproved for family in families for rule in family.rules)
