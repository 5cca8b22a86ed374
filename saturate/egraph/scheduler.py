"""Gives the rules their turn in a round: egglog finds the matches, and those that are due are applied."""

from collections.abc import Iterator

from saturate.egraph.graph import CONGRUENCE, Cause, Graph
from saturate.egraph.query import Query
from saturate.egraph.session import Bindings, Session
from saturate.egraph.stats import Stats
from saturate.rules.automaton import Automaton
from saturate.rules.rewrite import Rewrite
from saturate.system.deadline import checkpoint

MAX_CLASS_SIZE = 64
"""A class gets no new nodes once it has this many: joins over it would grow by a power."""
MATCHES_PER_NODE = 0.5
MIN_MATCH_LIMIT = 200
LENIENCE = 8
"""A rule that simplifies, or whose conditions refuse most matches, may match this many times as often."""


class Scheduler:
    def __init__(self, graph: Graph, queries: Automaton[Query], new_nodes: int, stats: Stats) -> None:
        """The rules may add `new_nodes` nodes in all."""
        self._graph, self._queries, self._stats = graph, queries, stats
        self._session: Session | None = None
        self._nodes_left = new_nodes
        self._match_limit = max(MIN_MATCH_LIMIT, int(graph.size * MATCHES_PER_NODE))
        self._loaded: set[Query] = set()
        self._seen: set[tuple[Query, Bindings]] = set()
        self._waiting: dict[Rewrite, list[Bindings]] = {}
        self._refused: list[tuple[Rewrite, Bindings]] = []
        """Matches whose conditions the facts didn't prove; sharper facts may."""
        self._banned_until: dict[Rewrite, int] = {}
        self.met_a_limit = False
        """Whether a match was dropped because the graph or a class was full."""

    @property
    def has_work(self) -> bool:
        """Whether matches wait for a later round."""
        return bool(self._waiting) and self._nodes_left > 0

    def take_turn(self, iteration: int) -> int:
        """Searches once, applies what is due, and gives the number of new matches."""
        graph = self._graph
        if self._nodes_left <= 0:
            return 0
        if not (new := self._unloaded_queries()) and not self._session:
            return 0
        self._session = self._session or Session(graph)
        self._session.load(new)
        merges, graph.cause = len(graph.merges), Cause(CONGRUENCE, iteration)
        matches = self._session.search()
        if len(graph.merges) > merges:
            self.reconsider(graph.refresh())
        self._queue(matches)
        for rewrite in list(self._due(iteration)):
            self._apply(rewrite, iteration)
        return len(matches)

    def reconsider(self, sharpened: set[int]) -> None:
        """Queues again the refused matches that bind a class whose facts have become sharper."""
        refused, self._refused = (self._refused, []) if sharpened else ([], self._refused)
        for rewrite, match in refused:
            if sharpened.isdisjoint(map(self._graph.find, match[1:])):
                self._refused.append((rewrite, match))
            else:
                self._waiting.setdefault(rewrite, []).append(match)

    def _unloaded_queries(self) -> list[Query]:
        """The new queries whose shape occurs in the graph. Loading one costs egglog more than running it."""
        states = dict.fromkeys(self._graph.states(self._queries))
        fitting = dict.fromkeys(query for state in states for query in self._queries.candidates(state))
        new = [query for query in fitting if query not in self._loaded]
        self._loaded.update(new)
        return new

    def _queue(self, matches: list[tuple[Query, Bindings]]) -> None:
        """Files each match under the rules that share its query, unless it was seen before."""
        for query, found in matches:
            match = tuple(map(self._graph.find, found))
            if (query, match) not in self._seen:
                self._seen.add((query, match))
                for rewrite in query.rewrites:
                    self._waiting.setdefault(rewrite, []).append(match)
                    self._stats.matches[rewrite.name] += 1

    def _due(self, iteration: int) -> Iterator[Rewrite]:
        """The rules to apply in this round: first those that simplify, and those with few matches.

        A rule with more matches than the limit is banned for a round. Each ban doubles both its limit and the
        length of its next ban, so a rule that matches everywhere is delayed but not lost.
        """
        waiting, bans = self._waiting, self._stats.bans
        for rewrite in sorted(waiting, key=lambda each: (each.rule.stage != "simplify", len(waiting[each]))):
            if self._banned_until.get(rewrite, 0) > iteration:
                continue
            doubling = 2 ** bans[rewrite.name]
            is_harmless = rewrite.rule.stage == "simplify" or rewrite.conditions
            if len(waiting[rewrite]) > self._match_limit * doubling * (LENIENCE if is_harmless else 1):
                bans[rewrite.name] += 1
                self._banned_until[rewrite] = iteration + doubling
            else:
                yield rewrite

    def _apply(self, rewrite: Rewrite, iteration: int) -> None:
        graph, may_grow = self._graph, bool(rewrite.right.args)
        for match in self._waiting.pop(rewrite):
            checkpoint()
            root, *bindings = map(graph.find, match)
            if graph.constants[root] is not None:
                continue
            is_full = may_grow and sum(map(len, graph.tables.get(root, {}).values())) > MAX_CLASS_SIZE
            if is_full or self._nodes_left <= 0:
                self.met_a_limit = True
                continue
            facts = [graph.facts[eclass] for eclass in bindings]
            if not rewrite.guard.holds(facts):
                self._refused.append((rewrite, match))
                continue
            graph.cause, size = Cause(rewrite.name, iteration, rewrite.left, tuple(bindings)), graph.size
            if graph.merge(root, rewrite.build(bindings, facts, graph.add, graph.constant)):
                self._stats.applications[rewrite.name] += 1
                self._stats.nodes_added[rewrite.name] += graph.size - size
            self._nodes_left -= graph.size - size
            self.met_a_limit |= self._nodes_left <= 0
