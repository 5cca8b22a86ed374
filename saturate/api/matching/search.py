"""The matcher: a depth-first search with an explicit stack, from left to right."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from saturate.api.matching.subjects import Classes, Expressions, Subject
from saturate.api.matching.wildcards import wildcard_name
from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr, Operand, postorder, typed_operands
from saturate.ir.program import Program, expressions

if TYPE_CHECKING:
    from saturate.views.egraph import EGraph

MAX_POSITIONAL = 10_000
"""Each path to a positional wildcard binds anew, so sharing in a pattern multiplies them."""


@dataclass(frozen=True, eq=False)
class Match:
    """What a pattern matched. `found[0]` is the first positional wildcard's, `found["a"]` a named one's."""

    expr: Expr
    """The whole of what was matched."""
    positional: tuple[Expr, ...]
    named: Mapping[str, Expr]

    def __getitem__(self, key: int | str) -> Expr:
        return self.named[key] if isinstance(key, str) else self.positional[key]


def match(
    pattern: Expr, subject: Operand | EGraph, bindings: Mapping[str, Expr] | None = None
) -> Match | None:
    """The match of a pattern at the root of an expression, or the first anywhere in an e-graph; else None.

    `bindings` fixes named wildcards in advance. Other variables match only themselves; floats go by bits.
    """
    if isinstance(subject, Expr | numbers.Real | np.generic):
        return next(_Search(pattern, Expressions(), bindings).at(typed_operands([subject])), None)
    return next(_in_egraph(pattern, subject, bindings, "an expression or an e-graph"), None)


def match_all(
    pattern: Expr,
    subject: Expr | Iterable[Expr] | Program | EGraph,
    bindings: Mapping[str, Expr] | None = None,
) -> list[Match]:
    """Every match at any node of expressions or a program, operands first, or in any class of an e-graph."""
    if not isinstance(subject, Expr | Iterable | Program):
        return list(_in_egraph(pattern, subject, bindings, "expressions, a program or an e-graph"))
    roots = subject.outputs if isinstance(subject, Program) else expressions(subject, "subject")
    return list(_Search(pattern, Expressions(), bindings).at(postorder(roots)))


def _in_egraph(
    pattern: Expr, subject: object, bindings: Mapping[str, Expr] | None, expected: str
) -> Iterator[Match]:
    from saturate.views.egraph import EGraph

    if not isinstance(subject, EGraph):
        raise TypingError(f"a pattern is matched against {expected}, not {type(subject).__name__}")
    classes = Classes(subject._graph)
    return _Search(pattern, classes, bindings).at(classes.every_term())


@dataclass
class _Attempt[T]:
    goals: list[tuple[Expr, T]]
    """The parts of the pattern that are still to match, the next one last."""
    named: dict[str, tuple[Expr, T]]
    positional: list[tuple[Expr, T]] = field(default_factory=list)
    settled: set[tuple[Expr, T]] = field(default_factory=set)

    def copy(self) -> _Attempt[T]:
        return _Attempt(list(self.goals), dict(self.named), list(self.positional), set(self.settled))


class _Search[T: Hashable]:
    def __init__(self, pattern: Expr, subject: Subject[T], bindings: Mapping[str, Expr] | None) -> None:
        if not isinstance(pattern, Expr):
            raise TypingError(f"a pattern is an expression, not {type(pattern).__name__}")
        self._pattern, self._subject, self._given = pattern, subject, dict(bindings or {})
        for name, value in self._given.items():
            if not isinstance(name, str) or not isinstance(value, Expr):
                raise TypingError(f"bindings map names to expressions, not {name!r} to {value!r}")
        self._positions: dict[Expr, int] = {}
        for node in postorder([pattern]):
            count = (wildcard_name(node) == "") + sum(self._positions[arg] for arg in node.args)
            if count > MAX_POSITIONAL:
                raise InputError(f"the pattern has over {MAX_POSITIONAL:,} positional wildcards; name them")
            self._positions[node] = count

    def at(self, terms: Iterable[T]) -> Iterator[Match]:
        subject, given = self._subject, dict[str, tuple[Expr, T]]()
        for name in self._given.keys() & set(map(wildcard_name, self._positions)):
            if (known := subject.term(self._given[name])) is None:
                return
            given[name] = self._given[name], known
        for term in terms:
            attempts, seen = [_Attempt([(self._pattern, term)], dict(given))], set[tuple[T, ...]]()
            while attempts:
                if self._finish(attempt := attempts.pop(), attempts):
                    key = tuple(bound for _, bound in (*attempt.positional, *attempt.named.values()))
                    if key not in seen:
                        seen.add(key)
                        yield self._found(term, attempt)

    def _finish(self, attempt: _Attempt[T], others: list[_Attempt[T]]) -> bool:
        """Follows the first way of each choice, and leaves the other ways in `others`."""
        while attempt.goals:
            goal = pattern, term = attempt.goals.pop()
            name = wildcard_name(pattern)
            if not self._subject.has_type(term, pattern.type):
                return False
            if name == "":
                attempt.positional.append(goal)
            elif name is not None:
                if attempt.named.setdefault(name, goal)[1] not in {term}:  # `==` would build a comparison
                    return False
            elif self._positions[pattern] or goal not in attempt.settled:
                attempt.settled.add(goal)
                ways = [
                    list(zip(pattern.args, args, strict=True))[::-1]
                    for args in self._subject.operands(term, pattern)
                ]
                if not ways:
                    return False
                for way in ways[:0:-1]:
                    others.append(attempt.copy())
                    others[-1].goals += way
                attempt.goals += ways[0]
        return True

    def _found(self, term: T, attempt: _Attempt[T]) -> Match:
        expression = self._subject.expression
        named = {name: expression(bound, wildcard.type) for name, (wildcard, bound) in attempt.named.items()}
        positional = tuple(expression(bound, wildcard.type) for wildcard, bound in attempt.positional)
        return Match(expression(term, self._pattern.type), positional, named | self._given)
