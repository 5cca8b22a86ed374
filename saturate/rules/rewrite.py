"""A rule instance made ready to run: its pattern, a test of its conditions, and its right side."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import Any

from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.facts.known import Facts, facts_of, transfer
from saturate.ir.opcode import Opcode, fold
from saturate.ir.signless import number, ordered
from saturate.ir.types import DType
from saturate.rules.automaton import Automaton
from saturate.rules.pattern import Pattern, bits_of, operands_of
from saturate.rules.rule import Instance, Rule
from saturate.rules.unproved import note_applied
from saturate.system.memo import Memo

REMEMBERED_ANSWERS = 512


class Formula:
    """Expressions over a rule's variables, as straight-line steps over a list of values."""

    def __init__(self, roots: Sequence[Expr], given: Sequence[Expr]) -> None:
        order = postorder(roots, set(given))
        self.literals = [node for node in order if not node.args]
        operators = [node for node in order if node.args]
        index = {node: k for k, node in enumerate([*given, *self.literals, *operators])}
        self.steps = [(node.op, [index[arg] for arg in node.args]) for node in operators]
        self.results = [index[root] for root in roots]

    @cached_property
    def _literal_facts(self) -> list[Facts]:
        return list(map(facts_of, self.literals))

    def facts(self, given: list[Facts]) -> list[Facts]:
        """What is known of the roots, given what is known of the variables."""
        values = given + self._literal_facts
        for op, args in self.steps:
            values.append(transfer(op, *[values[k] for k in args]))
        return [values[k] for k in self.results]


class Guard:
    """A rule's conditions. They count as met only where the facts prove them."""

    def __init__(self, conditions: Sequence[Expr], given: Sequence[Expr]) -> None:
        self._tests = [Formula([condition], given) for condition in conditions]
        asked = set(variables(conditions))
        self._asked = [k for k, x in enumerate(given) if x in asked]
        self._answers = Memo[tuple[Facts, ...], bool](REMEMBERED_ANSWERS)
        self._varying = [k for k, x in enumerate(given) if x.role == "varying"]

    def holds(self, given: list[Facts]) -> bool:
        if self._varying and any(given[k].constant is not None for k in self._varying):
            return False
        key = tuple([given[k] for k in self._asked])
        if (answer := self._answers.get(key)) is None:
            answer = self._answers.remember(
                key, all(test.facts(given)[0].constant == 1 for test in self._tests)
            )
        return answer


class Rewrite:
    def __init__(self, rule: Rule, instance: Instance) -> None:
        self.rule, self.name = rule, rule.name
        self.left, self.right, self.conditions = instance.left, instance.right, instance.conditions
        self.constants = instance.constants
        self.variables = instance.variables

    @cached_property
    def pattern(self) -> Pattern:
        return Pattern(self.left, self.constants)

    @cached_property
    def guard(self) -> Guard:
        return Guard(self.conditions, self.variables)

    @cached_property
    def _right(self) -> Formula:
        return Formula([self.right], self.variables)

    def applied(self, node: Expr, allows: Callable[[tuple[Expr, ...]], bool] | None = None) -> Expr | None:
        """What the node becomes by the first match that meets the conditions, and that `allows` accepts."""
        slots = self.pattern.slots
        for row in self.pattern.match(node, operands_of, bits_of):
            bindings = [row[slots[variable]] for variable in self.variables]
            facts = list(map(facts_of, bindings))
            if (not allows or allows(row)) and self.guard.holds(facts):
                after = self.build(bindings, facts, ordered, number)
                if after is not node:
                    return after
        return None

    def build[T](
        self,
        bindings: Sequence[T],
        facts: Sequence[Facts],
        node: Callable[[Opcode, tuple[T, ...]], T],
        constant: Callable[[int, DType], T],
    ) -> T:
        """The right side, with its constant parts folded."""
        if self.rule.is_unproved:
            note_applied(self.rule)
        right = self._right
        terms: list[Any] = [*bindings, *[None] * len(right.literals)]
        bits = [known.constant for known in facts] + [literal.bits for literal in right.literals]
        for op, args in right.steps:
            operands = [bits[k] for k in args]
            bits.append(None if None in operands else fold(op, *operands))
            if bits[-1] is None:
                parts = [
                    constant(bits[k] or 0, type_) if terms[k] is None else terms[k]
                    for k, type_ in zip(args, op.operands, strict=True)
                ]
                terms.append(node(op, tuple(parts)))
            else:
                terms.append(None)
        [result] = right.results
        term: T | None = terms[result]
        return constant(bits[result] or 0, self.right.type) if term is None else term


def compile_rules(rules: Iterable[Rule]) -> list[Rewrite]:
    """The rules' distinct signless instances, in order."""
    return [Rewrite(rule, instance) for rule in rules for instance in rule._runnable]


def index_of(rewrites: Iterable[Rewrite]) -> Automaton[Rewrite]:
    return Automaton((each, each.left, each.constants) for each in rewrites)
