"""Sharing, balance, ties, limits and size."""

import math
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations
from random import Random

import pytest

from extract import EXTRACTORS, ExtractionError, Graph, Limits, Node, check, exact, greedy, tree


def sums(*wanted: str) -> Graph:
    """Every way to add up each of the `wanted` sets of one-letter terms."""
    classes: dict[tuple[str, ...], int] = {}
    for terms in wanted:
        for size in range(1, len(terms) + 1):
            for subset in combinations(sorted(terms), size):
                classes.setdefault(subset, len(classes))
    nodes = [Node(eclass, (), (0,)) for subset, eclass in classes.items() if len(subset) == 1]
    for subset, eclass in classes.items():
        for size in range(1, len(subset) // 2 + 1):
            for left in combinations(subset, size):
                right = tuple(term for term in subset if term not in left)
                nodes.append(Node(eclass, (classes[left], classes[right]), (1,)))
    return Graph(nodes, [classes[tuple(sorted(terms))] for terms in wanted])


def tangled_sums(seed: int) -> Graph:
    random = Random(seed)
    return sums(*("".join(random.sample("abcdefghi", 5)) for _ in range(8)))


def test_overlapping_sums_share_their_common_part() -> None:
    graph = sums("amnop", "bmnop", "mnopz")
    assert tree(graph).cost == 9
    assert greedy(graph, Limits(0.05)).cost == 6
    found = exact(graph)
    assert (found.cost, found.lower_bound, found.stop_reason) == (6, 6, "optimal")


@pytest.mark.parametrize("name", ["greedy", "exact"])
def test_two_resources_are_balanced(name: str) -> None:
    nodes = [Node(eclass, (), cost) for eclass in range(10) for cost in [(1, 4), (3, 0)]]
    assert EXTRACTORS[name](Graph(nodes, range(10)), Limits(0.05)).usage == (20, 20)


@pytest.mark.parametrize("name", EXTRACTORS)
def test_ties_go_to_fewer_paid_nodes(name: str) -> None:
    nodes = [Node(0, (1,), (1,)), Node(1, (), (1,)), Node(0, (), (2,))]
    assert EXTRACTORS[name](Graph(nodes, [0])).choices == {0: 2}


@pytest.mark.parametrize("name", EXTRACTORS)
def test_remaining_ties_go_to_less_depth(name: str) -> None:
    graph = sums("abcd")
    depth: dict[int, int] = {}
    for eclass, node in EXTRACTORS[name](graph).choices.items():
        depth[eclass] = max((depth[child] + 1 for child in graph.nodes[node].children), default=0)
    assert depth[graph.roots[0]] == 2


@pytest.mark.parametrize("work", [0, 0.01, 0.06])
def test_exact_is_no_worse_than_greedy_with_the_same_work(work: float) -> None:
    for seed in range(3):
        graph = tangled_sums(seed)
        assert exact(graph, Limits(work)).cost <= greedy(graph, Limits(work)).cost <= tree(graph).cost


def test_a_good_start_survives_a_run_without_work() -> None:
    graph = tangled_sums(0)
    start = greedy(graph, Limits(0.1))
    assert greedy(graph, Limits(0)).cost > start.cost
    assert exact(graph, Limits(0), start).cost == greedy(graph, Limits(0), start.choices).cost == start.cost


def test_threads_give_the_same_result() -> None:
    graph = tangled_sums(1)
    with ThreadPoolExecutor(3) as pool:
        results = list(pool.map(lambda _: exact(graph, Limits(0.15)), range(3)))
    assert results == [results[0]] * 3


@pytest.mark.parametrize(
    ("limits", "reason"), [(Limits(work=0), "work_limit"), (Limits(work=100, seconds=0), "time_limit")]
)
def test_a_limit_leaves_a_valid_choice_and_is_named(limits: Limits, reason: str) -> None:
    graph = tangled_sums(2)
    found = exact(graph, limits)
    assert (found.usage, found.stop_reason) == (check(graph, found.choices), reason)


def test_a_deep_graph_whose_trees_overflow_floats() -> None:
    depth = 5000
    nodes = [Node(0, (), (1,)), Node(1, (0,), (1,)), Node(0, (depth - 1,), (0,))]
    nodes += [Node(eclass, (eclass - 1, eclass - 2), (1,)) for eclass in range(2, depth)]
    found = exact(Graph(nodes, [depth - 1]))
    assert (found.cost, found.stop_reason) == (depth, "optimal")


@pytest.mark.parametrize("name", EXTRACTORS)
def test_no_roots_cost_nothing(name: str) -> None:
    found = EXTRACTORS[name](Graph([], []))
    assert (found.choices, found.cost, found.stop_reason) == ({}, 0, "optimal")


@pytest.mark.parametrize(
    ("node", "message"),
    [
        (Node(0, (), (-1,)), "node 1: cost must be"),
        (Node(0, (), (math.nan,)), "node 1: cost must be"),
        (Node(0, (), (1, 2)), "node 1: cost has length 2"),
        (Node(0, (-1,), (1,)), "class -1"),
    ],
)
def test_bad_nodes_are_refused(node: Node, message: str) -> None:
    with pytest.raises(ExtractionError, match=message):
        Graph([Node(0, (), (1,)), node], [0])


@pytest.mark.parametrize(
    ("choices", "message"),
    [({0: 0}, "class 1 is needed"), ({0: 1}, "node 1 is not in class 0"), ({0: 0, 1: 1}, "cycle")],
)
def test_bad_choices_are_refused(choices: dict[int, int], message: str) -> None:
    graph = Graph([Node(0, (1,), (1,)), Node(1, (0,), (1,)), Node(1, (), (1,))], [0])
    with pytest.raises(ExtractionError, match=message):
        check(graph, choices)
    with pytest.raises(ExtractionError, match=message):
        greedy(graph, start=choices)


def test_importing_loads_no_heavy_library() -> None:
    code = "import sys, extract; assert not {'numpy', 'networkx', 'ortools'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)


def test_nodes_that_pay_only_in_pairs_are_taken_without_any_search():
    """Two roots cost 2 each alone, or 3 together through a class of which each is a free view."""
    nodes, roots = [], []
    for both in range(0, 600, 3):
        nodes.append(Node(both, (), (3,)))
        for half in (both + 1, both + 2):
            nodes += [Node(half, (), (2,)), Node(half, (both,), (0,))]
            roots.append(half)
    graph = Graph(nodes, roots)
    assert (tree(graph).cost, greedy(graph, Limits(work=0)).cost) == (800, 600)
