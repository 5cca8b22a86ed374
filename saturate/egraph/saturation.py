"""The saturation loop: one egglog iteration at a time, under back-off and limits."""

import time
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from saturate.egraph.graph import CONGRUENCE, Cause, Graph
from saturate.egraph.query import Query
from saturate.egraph.session import Match, Session
from saturate.ir.opcode import Opcode
from saturate.rules.pattern import Edge
from saturate.rules.rewrite import Rewrite

type StopReason = Literal["saturated", "iteration_limit", "node_limit", "time_limit"]

MAX_CLASS_SIZE = 64
"""A class gets no new nodes once it has this many: joins over it would grow by a power."""
MATCHES_PER_NODE = 0.5
MIN_MATCH_LIMIT = 200


class Limits(NamedTuple):
    iterations: int
    nodes: int
    deadline: float | None = None
    """On the clock of `time.monotonic`."""


class Iteration(NamedTuple):
    """The e-graph after one iteration; the first entry is the e-graph before any."""

    nodes: int
    classes: int
    matches: int
    seconds: float


@dataclass
class Stats:
    """How the e-graph grew, and which rules grew it."""

    stop_reason: StopReason = "iteration_limit"
    iterations: list[Iteration] = field(default_factory=list)
    matches: Counter[str] = field(default_factory=Counter)
    """By rule: how often its left side matched."""
    applications: Counter[str] = field(default_factory=Counter)
    """By rule: how often it changed the program or the e-graph."""
    nodes_added: Counter[str] = field(default_factory=Counter)
    bans: Counter[str] = field(default_factory=Counter)
    """By rule: how often it was held back for matching too much."""

    def __str__(self) -> str:
        lines = [f"{'iteration':>9} {'nodes':>8} {'classes':>8} {'matches':>8} {'seconds':>8}"]
        for k, row in enumerate(self.iterations):
            lines.append(f"{k:>9} {row.nodes:>8} {row.classes:>8} {row.matches:>8} {row.seconds:>8.3f}")
        lines += [
            f"stopped: {self.stop_reason}",
            "",
            f"{'matches':>9} {'applied':>8} {'nodes':>8} {'bans':>8}  rule",
        ]
        for name in sorted(self.applications, key=lambda name: (-self.nodes_added[name], name)):
            counts = self.matches[name], self.applications[name], self.nodes_added[name], self.bans[name]
            lines.append("{:>9} {:>8} {:>8} {:>8}  ".format(*counts) + name)
        return "\n".join(lines)


class _Run:
    def __init__(
        self, graph: Graph, queries: Mapping[Opcode, Sequence[Query]], limits: Limits, stats: Stats
    ) -> None:
        self.graph, self.queries, self.limits, self.stats = graph, queries, limits, stats
        self.match_limit = max(MIN_MATCH_LIMIT, int(graph.size * MATCHES_PER_NODE))
        self.loaded: set[Query] = set()
        self.seen: set[tuple[Query, Match]] = set()
        self.waiting: dict[Rewrite, list[Match]] = {}
        self.refused: list[tuple[Rewrite, Match]] = []
        """Matches whose conditions the facts didn't prove; sharper facts may."""
        self.banned_until: dict[Rewrite, int] = {}

    def reachable_queries(self) -> Iterator[Query]:
        """The queries not yet loaded that have a chance to match. Loading one costs more than running it."""
        tables, constants = self.graph.tables, self.graph.constants
        edges: set[Edge] = set()
        below: dict[Opcode, set[int]] = {}
        for table in tables.values():
            for op, rows in table.items():
                below.setdefault(op, set()).update(*rows)
        for op, classes in below.items():
            inner = {constants[k] for k in classes}.union(*[tables.get(k, ()) for k in classes])
            if all(constants[k] is None for k in classes):
                inner.discard(None)
            else:
                inner.add(None)
            edges.update([(op, part) for part in inner])
        for op in below:
            for query in self.queries.get(op, ()):
                if query not in self.loaded and query.edges <= edges:
                    self.loaded.add(query)
                    yield query

    def file(self, matches: list[tuple[Query, Match]], sharpened: set[int]) -> None:
        find = self.graph.find
        for query, found in matches:
            match = tuple(map(find, found))
            if (query, match) not in self.seen:
                self.seen.add((query, match))
                for rewrite in query.rewrites:
                    self.waiting.setdefault(rewrite, []).append(match)
                    self.stats.matches[rewrite.name] += 1
        if sharpened:
            refused, self.refused = self.refused, []
            for rewrite, match in refused:
                if sharpened.isdisjoint(map(find, match[1:])):
                    self.refused.append((rewrite, match))
                else:
                    self.waiting.setdefault(rewrite, []).append(match)

    def due(self, iteration: int) -> Iterator[Rewrite]:
        """Simplifications first, then exploration. A rule that matches too much waits, longer each time."""
        for rewrite in sorted(self.waiting, key=lambda r: (r.rule.stage == "explore", len(self.waiting[r]))):
            bans = self.stats.bans[rewrite.name]
            if self.banned_until.get(rewrite, 0) > iteration:
                continue
            is_cheap = rewrite.rule.stage != "explore" or rewrite.conditions
            if len(self.waiting[rewrite]) > self.match_limit << bans + 3 * bool(is_cheap):
                self.stats.bans[rewrite.name] += 1
                self.banned_until[rewrite] = iteration + (1 << bans)
            else:
                yield rewrite

    def apply(self, rewrite: Rewrite, iteration: int) -> StopReason | None:
        graph, may_grow = self.graph, bool(rewrite.right.args)
        for match in self.waiting.pop(rewrite):
            root, *bindings = map(graph.find, match)
            if graph.constants[root] is not None:
                continue
            if may_grow and sum(map(len, graph.tables.get(root, {}).values())) > MAX_CLASS_SIZE:
                self.stats.stop_reason = "node_limit"
                continue
            facts = [graph.facts[eclass] for eclass in bindings]
            if not rewrite.guard.holds(facts):
                self.refused.append((rewrite, match))
                continue
            graph.cause, before = (
                Cause(rewrite.name, iteration, rewrite.left, tuple(bindings)),
                len(graph.nodes),
            )
            result = rewrite.build(bindings, facts, graph.add, graph.constant)
            if graph.merge(root, result):
                self.stats.applications[rewrite.name] += 1
                self.stats.nodes_added[rewrite.name] += len(graph.nodes) - before
            if stop := self.exceeded():
                return stop
        return None

    def exceeded(self) -> StopReason | None:
        if self.graph.size >= self.limits.nodes:
            return "node_limit"
        deadline = self.limits.deadline
        return "time_limit" if deadline is not None and time.monotonic() > deadline else None


def saturate(graph: Graph, queries: Mapping[Opcode, Sequence[Query]], limits: Limits, stats: Stats) -> None:
    """Grows the graph until no rule adds anything or a limit is reached; `stats` says which."""
    run, start = _Run(graph, queries, limits, stats), time.monotonic()
    graph.refresh()
    stats.iterations.append(Iteration(graph.size, graph.class_count, 0, 0.0))
    stats.stop_reason, stop = "saturated", run.exceeded() if limits.iterations else "iteration_limit"
    if stop:
        stats.stop_reason = stop
        return
    egglog = Session(graph)
    for iteration in range(1, limits.iterations + 1):
        merges, graph.cause = len(graph.merges), Cause(CONGRUENCE, iteration)
        egglog.load(run.reachable_queries())
        matches = egglog.step()
        run.file(matches, graph.refresh() if len(graph.merges) > merges else set())
        for rewrite in list(run.due(iteration)):
            if stop := run.apply(rewrite, iteration):
                break
        run.file([], graph.refresh())
        now = time.monotonic()
        stats.iterations.append(Iteration(graph.size, graph.class_count, len(matches), now - start))
        start, stop = now, stop or run.exceeded()
        if stop or (len(graph.merges) == merges and not run.waiting):
            break
    else:
        stop = "iteration_limit"
    if stop:
        stats.stop_reason = stop
        graph.cause = Cause(CONGRUENCE, len(stats.iterations) - 1)
        egglog.step(search=False)
        graph.refresh()
