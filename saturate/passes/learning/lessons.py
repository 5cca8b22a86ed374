"""Learns from one term, and keeps the rules that add to what is known."""

from collections.abc import Callable, Iterable, Sequence
from itertools import batched
from typing import NamedTuple

from saturate.egraph.rulebook import Rulebook
from saturate.errors import UnsupportedError
from saturate.formats.emit.structure import extracted, plain
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.types import bool_, u32
from saturate.machine.targets.target import Target
from saturate.passes import driver
from saturate.passes.effort import Effort
from saturate.passes.layout import Layout
from saturate.passes.learning.generalising import generalised, without_ranges
from saturate.passes.learning.terms import Lesson, size_of
from saturate.passes.learning.writing import Learned, rule_of, written
from saturate.passes.run import Run
from saturate.passes.selecting import Selecting
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.rewrite import Rewrite, compile_rules

BATCH = 400
MOST_GROWTH = 3
"""A right side with more operators than this beyond the left's is an instruction spelled out, and no rule."""


class Teacher(NamedTuple):
    """It goes to worker processes, so it holds all that a lesson needs."""

    target: Target
    rulebook: Rulebook
    effort: Effort

    def _run(self, term: Expr, searches: bool = False) -> Run | None:
        layout = Layout({x: x for x in variables([term])}, [term])
        effort = self.effort if searches else self.effort._replace(searching=None)
        try:
            run = driver.run(Selecting(layout, self.target, self.rulebook), effort, None)
        except UnsupportedError:
            return None
        return run if isinstance(run, Run) else None

    def _cost(self, term: Expr) -> float:
        """By the rules alone."""
        run = self._run(term) if term.args else None
        return run.code.cost if run else float("inf") if term.args else 0

    def _found(self, term: Expr) -> Expr | None:
        run = self._run(term, searches=True)
        if not run or not run.search.tiles:
            return None
        value = extracted(run.code, run.search.graph.constants)[run.code.outputs[0]]
        [shorter] = self.rulebook.equate.run(plain([value]))
        is_on_words = all(x.type.signless in (u32, bool_) for x in postorder([shorter]))
        return shorter if is_on_words and size_of(shorter) <= size_of(term) + MOST_GROWTH else None

    def learned(self, lesson: Lesson) -> Learned | None:
        term = lesson.term
        shorter = self._found(term) if lesson.shorter is None else lesson.shorter
        if shorter is None or (before := self._cost(term)) <= (after := self._cost(shorter)):
            return None
        find = without_ranges(term, shorter)
        rule = find and (written(generalised(find)) or written(find))
        return rule and rule._replace(note=f"From {lesson.origin}, where it costs {after:g} for {before:g}.")


def learned_from(
    lessons: Sequence[Lesson],
    rulebook: Rulebook,
    learn_each: Callable[[Sequence[Lesson]], Iterable[Learned | None]],
) -> list[Learned]:
    """Small terms go first, and a term that an earlier rule rewrites is left out."""
    rules, rewrites = list[Learned](), list[Rewrite]()
    known = GreedyRewriter([])

    def is_new(lesson: Lesson) -> bool:
        return all(each.run([lesson.term])[0] is lesson.term for each in (rulebook.equate, known))

    for batch in batched(sorted(filter(is_new, lessons), key=lambda lesson: size_of(lesson.term)), BATCH):
        waiting = list(filter(is_new, batch))
        for lesson, rule in zip(waiting, learn_each(waiting), strict=True):
            if rule and is_new(lesson):
                rules.append(rule)
                rewrites += compile_rules([rule_of(rule)])
                known = GreedyRewriter(rewrites)
    return rules
