"""Compares two ways to use egglog: as saturate does, and with egglog applying the rules that it can."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any
from unittest.mock import patch

import saturate as sat
from saturate.egraph import scheduler
from saturate.egraph.query import Query
from saturate.egraph.session import Session
from saturate.ir.expr import Expr, postorder
from saturate.rules.rewrite import Rewrite


def _is_plain(rewrite: Rewrite) -> bool:
    """Whether it has no condition and computes no constant, so that egglog needs no help with it."""
    operators = [node for node in postorder([rewrite.right]) if node.args]
    computes = any(all(x.bits is not None or x in rewrite.constants for x in node.args) for node in operators)
    return not (computes or rewrite.conditions)


class ApplyingSession(Session):
    """egglog applies the plain rules. Their nodes are then read back, since facts and tiling need them."""

    def load(self, queries: Iterable[Query]) -> None:
        for query in queries:
            for op in query.opcodes:
                self._kind(op)
            for rewrite in filter(_is_plain, query.rewrites):
                action = f"(union root {self._term(rewrite.right, rewrite)})"
                self._text.append(f'(rule ({query.atoms}) ({action}) :ruleset search :name "{id(rewrite)}")')
            if others := [each for each in query.rewrites if not _is_plain(each)]:
                super().load([replace(query, rewrites=others)])

    def _term(self, node: Expr, rewrite: Rewrite) -> str:
        if node.bits is not None:
            return f"(Class {self._graph.constant(node.bits, node.type)})"
        if not node.args:
            return f"v{next(k for k, x in enumerate(rewrite.variables) if x is node)}"
        self._kind(node.op)
        return f"({node.op.label} {' '.join(self._term(arg, rewrite) for arg in node.args)})"

    def _read_classes(self, tables: dict[str, Any]) -> dict[Any, int]:
        graph, classes = self._graph, super()._read_classes(tables)
        rows = [(op, row.inputs, row.output) for op in self._kinds for row in tables[op.label].rows]
        while rows:
            waiting = []
            for op, inputs, output in rows:
                if None in (args := tuple(map(classes.get, inputs))):
                    waiting.append((op, inputs, output))
                else:
                    graph.merge(eclass := graph.add(op, args), classes.setdefault(output, eclass))
            assert len(waiting) < len(rows)
            rows = waiting
        return classes


def measure(programs: Sequence[sat.Program], session: type[Session]) -> tuple[float, float, list[float]]:
    """The seconds of the rules' turns, those of the whole, and the costs."""
    spent, take_turn = [], scheduler.Scheduler.take_turn

    def timed(self: scheduler.Scheduler, iteration: int) -> int:
        size, allowed = self._graph.size, self._nodes_left
        start, matches = time.perf_counter(), take_turn(self, iteration)
        if session is ApplyingSession:  # what egglog added counts against the limit too
            self._nodes_left = allowed - (self._graph.size - size)
        spent.append(time.perf_counter() - start)
        return matches

    with patch.object(scheduler, "Session", session), patch.object(scheduler.Scheduler, "take_turn", timed):
        results = [sat.optimize(program, "rdna3") for program in programs]
    return sum(spent), sum(result.seconds for result in results), [result.cost for result in results]
