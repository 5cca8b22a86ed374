"""`match` and `match_all`."""

from __future__ import annotations

import numbers
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from saturate.api.matching.subjects import Classes, Expressions, Subject
from saturate.api.matching.wildcards import wildcard_name
from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr, Operand, postorder, typed_operands
from saturate.ir.program import Program, expressions
from saturate.rules.pattern import Pattern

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


def _unshared(pattern: Expr) -> set[Expr]:
    """The nodes that may match another term at each occurrence.

    Those are positional wildcards, operators and constants that choose an open width or number of lanes, and
    what lies above them. A constant takes its type from its user, which is therefore not affected.
    """
    occurrences, constants, found = dict[Expr, int](), set[Expr](), set[Expr]()
    for node in postorder([pattern]):
        chooses = node.type.is_wild and node.name is None and (node.op.states_type or not node.op.is_lanewise)
        if node.name is None and constants.issuperset(node.args):
            constants.add(node)
        count = (wildcard_name(node) == "") + sum(occurrences[arg] for arg in node.args)
        occurrences[node] = 0 if node in constants else count or chooses
        if count > MAX_POSITIONAL:
            raise InputError(f"the pattern has over {MAX_POSITIONAL:,} positional wildcards; name them")
        if occurrences[node] or (node in constants and node.type.is_wild):
            found.add(node)
    return found


class _Search[T: Hashable]:
    """Runs the matcher with wildcards and open types, which the subject decides about."""

    def __init__(self, pattern: Expr, subject: Subject[T], bindings: Mapping[str, Expr] | None) -> None:
        if not isinstance(pattern, Expr):
            raise TypingError(f"a pattern is an expression, not {type(pattern).__name__}")
        self._root, self._subject, self._given = pattern, subject, dict(bindings or {})
        for name, value in self._given.items():
            if not isinstance(name, str) or not isinstance(value, Expr):
                raise TypingError(f"bindings map names to expressions, not {name!r} to {value!r}")
        self._pattern = Pattern(pattern, unshared=_unshared(pattern))
        used = self._given.keys() & set(map(wildcard_name, self._pattern.slots))
        self._fixed = {name: {subject.term(self._given[name])} for name in used}

    def _operands(self, term: T, node: Expr) -> Sequence[Sequence[T]]:
        if not self._subject.has_type(term, node.type):
            return []
        if (name := wildcard_name(node)) is None:
            return self._subject.operands(term, node)
        return [()] if name not in self._fixed or term in self._fixed[name] else []

    def at(self, terms: Iterable[T]) -> Iterator[Match]:
        for term in terms:
            seen = set[tuple[T, ...]]()
            for row in self._pattern.match(term, self._operands, lambda _: None):
                bound = [
                    (node, each) for each, node, _ in self._pattern.covered(row) if node.role == "wildcard"
                ]
                if (key := tuple(each for _, each in bound)) not in seen:
                    seen.add(key)
                    if found := self._found(term, bound):
                        yield found

    def _found(self, term: T, bound: list[tuple[Expr, T]]) -> Match | None:
        """None if two wildcards of one name, but of different types, stand for different terms."""
        expression, terms = self._subject.expression, dict[str, T]()
        positional, named = list[Expr](), dict[str, Expr]()
        for wildcard, each in bound:
            if not (name := wildcard_name(wildcard)):
                positional.append(expression(each, wildcard.type))
            elif terms.setdefault(name, each) in {each}:  # == would build a comparison
                named.setdefault(name, expression(each, wildcard.type))
            else:
                return None
        return Match(expression(term, self._root.type), tuple(positional), named | self._given)
