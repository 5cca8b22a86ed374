"""Every extractor against an enumeration of all choices, on seeded random graphs."""

import math
from random import Random

import pytest

from extract import ExtractionError, Graph, Limits, Node, check, exact, greedy, tree
from extract.incumbent import Incumbent
from extract.model import Model
from extract.problem import Problem
from extract.solver import BY_CORES, BY_RELAXATION, solve

SEEDS = range(100, 200)
PALETTES = {
    "whole": [(0,), (0,), (1,), (1,), (2,), (3,)],
    "fractional": [(0.0,), (0.1,), (0.2,), (0.3,), (1 / 3,), (1.7e-5,), (math.inf,)],
    "far apart": [(0,), (1e-9,), (1,), (1e30,)],
    "two pipes": [(0, 0), (0, 0), (1, 0), (1, 4), (3, 0), (0, 2)],
    "three fractional pipes": [(0, 0, 0), (1 / 3, 0, 1), (0, math.pi, 0), (2, 0.1, 0), (0, 0, 1.5)],
}


def random_graph(random: Random, palette: list[tuple[float, ...]]) -> Graph:
    count = random.randint(2, 10)
    nodes = []
    for eclass in range(count):
        for _ in range(random.choice([0, 1, 1, 2, 2, 2, 3, 3, 4])):
            pool = range(count) if random.random() < 0.3 else range(eclass)
            children = random.choices(pool, k=random.choice([0, 1, 1, 1, 2, 2, 2, 3])) if pool else []
            nodes.append(Node(eclass, tuple(children), random.choice(palette)))
    random.shuffle(nodes)
    return Graph(nodes, random.choices(range(count // 2, count), k=random.randint(1, 4)))


def all_choices(graph: Graph) -> list[dict[int, int]]:
    valid, partial = [], [{}]
    while partial:
        choices = partial.pop()
        needed = set(graph.roots).union(*(graph.nodes[node].children for node in choices.values()))
        if missing := needed - choices.keys():
            eclass = min(missing)
            partial += [choices | {eclass: i} for i, node in enumerate(graph.nodes) if node.eclass == eclass]
            continue
        try:
            check(graph, choices)
        except ExtractionError:
            continue
        valid.append(choices)
    return valid


def score(graph: Graph, choices: dict[int, int]) -> tuple[float, int]:
    return max(check(graph, choices)), sum(any(graph.nodes[node].cost) for node in choices.values())


@pytest.mark.parametrize("palette", PALETTES)
def test_extractors_agree_with_brute_force(palette: str) -> None:
    for seed in SEEDS:
        random = Random(seed)
        graph = random_graph(random, PALETTES[palette])
        valid = all_choices(graph)
        if not valid:
            for extractor in (tree, greedy, exact):
                with pytest.raises(ExtractionError, match="no acyclic choice"):
                    extractor(graph)
            continue
        optimum = min(score(graph, choices) for choices in valid)
        start = random.choice(valid)
        by_tree, by_greedy, by_exact = tree(graph), greedy(graph, Limits(0.002)), exact(graph)
        started = greedy(graph, Limits(0), start)
        for found in (by_tree, by_greedy, by_exact, started, exact(graph, Limits(0.002), start)):
            assert found.choices in valid, seed
            assert found.usage == check(graph, found.choices)
            assert found.cost == max(found.usage)
            assert found.lower_bound <= optimum[0] * (1 + 1e-9), seed
            if found.stop_reason == "optimal":
                assert found.lower_bound == pytest.approx(found.cost, rel=1e-7), seed
            order = list(found.choices)
            for position, node in enumerate(found.choices.values()):
                assert set(graph.nodes[node].children) <= set(order[:position])
        assert by_greedy.cost <= by_tree.cost * (1 + 1e-12), seed
        assert started.cost <= score(graph, start)[0] * (1 + 1e-12), seed
        assert by_exact.cost == pytest.approx(optimum[0], rel=1e-7), seed
        assert by_exact.lower_bound == pytest.approx(optimum[0], rel=1e-7), seed
        if palette in ("whole", "two pipes"):
            assert score(graph, by_exact.choices) == optimum, seed


@pytest.mark.parametrize("strategy", [BY_RELAXATION, BY_CORES], ids=["relaxation", "cores"])
@pytest.mark.parametrize("palette", ["whole", "two pipes"])
def test_the_model_alone_agrees_with_brute_force(palette: str, strategy: str) -> None:
    """Pruning and search settle most small graphs, so here the solver gets them whole."""
    for seed in SEEDS[::2]:
        graph = random_graph(Random(seed), PALETTES[palette])
        if valid := all_choices(graph):
            problem = Problem(graph)
            best = Incumbent(problem, problem.space, None)
            model = Model(best, best.choices)
            answer = solve(model.text(), strategy, work=1, seconds=math.inf)
            assert score(graph, model.choices(answer.values)) == min(score(graph, c) for c in valid), seed
            best.offer(model.choices(answer.values))
            assert answer.bound == best.price, seed
