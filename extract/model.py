"""Extraction as a CP-SAT model. A literal is a variable's index, or `~index` for its negation."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from extract.costs import PARTS
from extract.incumbent import Incumbent
from extract.space import Choices

# With coefficients near 2**48, CP-SAT 9.15 has called a dearer solution optimal. Stay far below that.
MAX_PRICE = 2**30


class Model:
    """Minimises the price in whole `grain`s. Prices are rounded down, so bounds stay true."""

    def __init__(self, best: Incumbent, hint: Choices) -> None:
        units, limit = best.problem.costs.units, best.problem.score(hint)[0]
        affordable = [node for node in best.space.nodes if max(units[node]) <= limit]
        self._space = space = best.space.restricted(affordable)
        self._lines: list[str] = []
        self._hints: list[int] = []
        self._chosen = {node: self._variable(1, hint.get(space.eclass[node]) == node) for node in space.nodes}
        self._needed = {
            eclass: self._chosen[space.members[eclass][0]]
            if len(space.members[eclass]) == 1
            else self._variable(1, eclass in hint)
            for eclass in space.classes
        }
        self.grain = 1 + limit * best.scale // MAX_PRICE
        self._cover_roots()
        self._forbid_cycles(hint)
        self._minimise_price(best, hint)

    def text(self) -> str:
        hint = f"solution_hint {{vars: {list(range(len(self._hints)))} values: {self._hints}}}"
        return "\n".join([*self._lines, hint])

    def choices(self, values: Sequence[int]) -> Choices:
        chosen = [node for node, variable in self._chosen.items() if values[variable]]
        return self._space.reached({self._space.eclass[node]: node for node in chosen})

    def _variable(self, largest: int, hint: int) -> int:
        self._lines.append(f"variables {{domain: [0, {largest}]}}")
        self._hints.append(int(hint))
        return len(self._hints) - 1

    def _literals(self, kind: str, literals: list[int]) -> None:
        self._lines.append(f"constraints {{{kind} {{literals: {literals}}}}}")

    def _at_least(self, terms: dict[int, int], least: int, when: list[int]) -> None:
        linear = f"vars: {list(terms)} coeffs: {list(terms.values())} domain: [{least}, {2**63 - 1}]"
        self._lines.append(f"constraints {{enforcement_literal: {when} linear {{{linear}}}}}")

    def _cover_roots(self) -> None:
        space, chosen, needed = self._space, self._chosen, self._needed
        roots = set(space.roots)
        self._literals("bool_and", [needed[root] for root in space.roots])
        for eclass in space.classes:
            members = space.members[eclass]
            if len(members) != 1:
                self._literals("exactly_one", [~needed[eclass], *(chosen[node] for node in members)])
            if eclass in roots:
                continue
            # At most one node of a parent is chosen, so its nodes can share one tighter constraint.
            by_parent = defaultdict(list)
            for user in space.users[eclass]:
                by_parent[space.eclass[user]].append(chosen[user])
            for users in by_parent.values():
                self._literals("at_most_one", [~needed[eclass], *users])
            self._literals("bool_or", [~needed[eclass], *(chosen[user] for user in space.users[eclass])])

    def _forbid_cycles(self, hint: Choices) -> None:
        """A class stands on a higher level than its children, wherever both can lie on one cycle."""
        space, component = self._space, self._space.component
        sizes = Counter(component[eclass] for eclass in space.classes)
        edges: dict[tuple[int, int], list[int]] = defaultdict(list)
        for node, variable in self._chosen.items():
            for child in space.children[node]:
                if component[child] == component[space.eclass[node]]:
                    edges[space.eclass[node], child].append(variable)

        hinted: dict[int, int] = {}
        for eclass, node in hint.items():
            below = [hinted[child] for child in space.children[node] if component[child] == component[eclass]]
            hinted[eclass] = max(below, default=-1) + 1
        level = {
            eclass: self._variable(sizes[component[eclass]] - 1, hinted.get(eclass, 0))
            for eclass in space.classes
            if sizes[component[eclass]] > 2
        }
        for (parent, child), variables in edges.items():
            if parent < child and (child, parent) in edges:
                self._literals("at_most_one", variables + edges[child, parent])
            if parent in level:
                for variable in variables:
                    self._at_least({level[parent]: 1, level[child]: -1}, 1, [variable])

    def _minimise_price(self, best: Incumbent, hint: Choices) -> None:
        """The maximum is a mean of the resources plus an excess, so the mean's bound holds at once."""
        costs = best.problem.costs
        step = best.scale // PARTS if self.grain == 1 else self.grain  # what two mixes can differ by
        mean = best.prices(best.mix)
        objective = {variable: mean[node] // self.grain for node, variable in self._chosen.items()}
        leads = [
            {node: prices[node] // step - mean[node] // step for node in self._chosen}
            for prices in (best.prices(costs.only(resource)) for resource in costs.resources)
        ]
        leads = [lead for lead in leads if any(amount > 0 for amount in lead.values())]
        if leads:
            hinted = max(0, *(sum(lead[node] for node in hint.values()) for lead in leads))
            excess = self._variable(max(hinted, best.price // step), hinted)
            objective[excess] = step // self.grain
            for lead in leads:
                terms = {self._chosen[node]: -amount for node, amount in lead.items() if amount}
                self._at_least({excess: 1, **terms}, 0, [])
        objective = {variable: price for variable, price in objective.items() if price}
        self._lines.append(f"objective {{vars: {list(objective)} coeffs: {list(objective.values())}}}")
