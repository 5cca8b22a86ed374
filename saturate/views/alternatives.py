"""Why a form won: what each class costs, and what the program would cost with another instruction for it."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import reduce
from graphlib import TopologicalSorter
from operator import or_
from typing import NamedTuple

import networkx as nx

import extract
from extract.space import Space
from saturate.machine.code import Code
from saturate.machine.costs import Usage
from saturate.machine.targets.model import Definition
from saturate.machine.tiling import Tiling, class_in
from saturate.views.history import Key, key_of


class Alternative(NamedTuple):
    """An instruction that computes a class."""

    instruction: str
    cost: float
    """With all that it needs."""
    change: float | None
    """What the program costs more with it than as extracted. None if the class is not extracted."""

    def rank(self) -> tuple[float, float]:
        """Less is better."""
        return self.change or 0, self.cost


def name_of(definition: Definition) -> str:
    return definition.mnemonic or "free"


class _Way(NamedTuple):
    """How a value is computed. Values are the tiling's classes, or `~eclass` for one that is extracted."""

    usage: Usage
    operands: tuple[int, ...]


class _Plan:
    """One way for each value. A set of values is the bits of an int, so that a shared one is paid once."""

    def __init__(self, ways: Mapping[int, _Way]) -> None:
        self.bits: dict[int, int] = {}
        self.needs: dict[int, int] = {}
        """By value, itself and all below it."""
        self._by_usage = defaultdict[Usage, int](int)
        for value, (usage, operands) in ways.items():
            bit = self.bits[value] = 1 << len(self.bits)
            self.needs[value] = bit | self.needs_of(operands)
            self._by_usage[usage] |= bit if any(usage) else 0

    def needs_of(self, values: Iterable[int]) -> int:
        return reduce(or_, map(self.needs.__getitem__, values), 0)

    def cost(self, values: int, extra: Usage) -> float:
        counts = [((values & members).bit_count(), usage) for usage, members in self._by_usage.items()]
        return max(use + sum(count * usage[k] for count, usage in counts) for k, use in enumerate(extra))


class Alternatives:
    """Prices other choices than the code's. The rest of the code stays as it is, but for what only the
    replaced instruction needed."""

    def __init__(self, tiling: Tiling, code: Code) -> None:
        pricer, cheapest = _Pricer(tiling, code), dict[int, float]()
        self._by_form = defaultdict[tuple[int, Key], dict[str, Alternative]](dict)
        for node, tile in zip(tiling.problem.nodes, tiling.tiles, strict=True):
            if not tile:
                continue
            eclass = class_in(tiling.keys[node.eclass])
            priced = pricer.priced(eclass, node, tile[0].definition)
            if not (found := min(priced, key=Alternative.rank, default=None)):
                continue
            cheapest[eclass] = min(cheapest.get(eclass, found.cost), found.cost)
            for own, op, args in tile[-1].pattern.covered(tile[-1].row):
                if own == eclass:
                    known = self._by_form[eclass, key_of(op, args)]
                    known[found.instruction] = min(
                        known.get(found.instruction, found), found, key=Alternative.rank
                    )
        self.costs = cheapest | pricer.extracted_costs()
        """Of each class with all that it needs: as extracted, or else by its cheapest instruction. A class
        has none if no instruction that could be part of the program leaves it in a register."""

    def of(self, eclass: int, form: Key) -> list[Alternative]:
        """The instructions that compute a class in that form, the best first."""
        return sorted(self._by_form.get((eclass, form), {}).values(), key=Alternative.rank)


class _Pricer:
    def __init__(self, tiling: Tiling, code: Code) -> None:
        self._tiling, self._free = tiling, (0,) * len(tiling.target.machine.resources)
        self._extracted = self._ways_of(code)
        # New operands are best built on what is at hand, unless that needs the very class that they are for.
        self._plans = [_Plan(self._extracted | self._trees(x)) for x in (self._extracted, {})]
        outputs = [~tiling.graph.find(value.eclass) for value in code.outputs]
        self._whole = self._plans[0].needs_of(outputs)
        self._whole_cost = self._plans[0].cost(self._whole, self._free)
        self._dying = self._dominated(outputs)

    def extracted_costs(self) -> dict[int, float]:
        plan = self._plans[0]
        return {~value: plan.cost(plan.needs[value], self._free) for value in self._extracted}

    def _ways_of(self, code: Code) -> dict[int, _Way]:
        """Operands come first."""
        find, costs = self._tiling.graph.find, self._tiling.costs
        ways = {~find(value.eclass): _Way(self._free, ()) for value in code.inputs if value.eclass >= 0}
        for step in code.steps:
            twin = code.twins.get(step)  # its line gives this result too
            usage = self._free if twin else costs.usage(step.definition, find(step.result.eclass))
            operands = tuple(~find(value.eclass) for value in ([twin.result] if twin else step.sources))
            ways.setdefault(~find(step.result.eclass), _Way(usage, operands))
        order = TopologicalSorter({value: way.operands for value, way in ways.items()}).static_order()
        return {value: ways[value] for value in order}

    def _value(self, number: int) -> int:
        eclass = class_in(self._tiling.keys[number])
        return ~eclass if eclass >= 0 and ~eclass in self._extracted else number

    def _trees(self, at_hand: Mapping[int, _Way]) -> dict[int, _Way]:
        """The cheapest tree for each value that is not extracted, if those `at_hand` are free."""
        numbers = range(len(self._tiling.keys))
        given = (extract.Node(k, (), self._free) for k in numbers if self._value(k) in at_hand)
        nodes = [*self._tiling.problem.nodes, *given]
        children = [tuple(set(node.children)) for node in nodes]
        space = Space(len(numbers), [node.eclass for node in nodes], children, range(len(nodes)), numbers)
        return {
            number: _Way(nodes[node].cost, tuple(map(self._value, children[node])))
            for number, node in space.cheapest_trees([sum(node.cost) for node in nodes]).items()
            if self._value(number) == number
        }

    def _dominated(self, outputs: list[int]) -> dict[int, int]:
        """For each value that the outputs need: itself, and the values that they need only through it."""
        graph = nx.from_dict_of_lists(
            {0: outputs} | {x: way.operands for x, way in self._extracted.items()}, nx.DiGraph
        )
        parents, dying = nx.immediate_dominators(graph, 0), defaultdict[int, int](int)
        for value in (value for value in self._extracted if value in parents):
            dying[value] |= self._plans[0].bits[value]
            dying[parents[value]] |= dying[value]
        return dying

    def priced(self, eclass: int, node: extract.Node, definition: Definition) -> Iterator[Alternative]:
        operands = list(map(self._value, node.children))
        for plan in (plan for plan in self._plans if all(x in plan.needs for x in operands)):
            needs, change = plan.needs_of(operands), None
            if dying := self._dying.get(~eclass):
                if needs & plan.bits[~eclass]:
                    continue
                change = plan.cost(self._whole & ~dying | needs, node.cost) - self._whole_cost
            yield Alternative(name_of(definition), plan.cost(needs, node.cost), change)
