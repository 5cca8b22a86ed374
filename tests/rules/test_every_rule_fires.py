"""No shipped rule is dead: for each, the facts can establish its conditions and its engine applies it."""

import math
import random

import pytest

import rulesets
import saturate as sat
from saturate.egraph.graph import seeded
from saturate.egraph.query import queries_of
from saturate.egraph.scheduler import Scheduler
from saturate.egraph.stats import Stats
from saturate.ir.expr import postorder, substitute, variables
from saturate.ir.facts.known import facts_of
from saturate.ir.signless import number, signless
from saturate.machine.patterns import Selector
from saturate.rules.greedy import GreedyRewriter
from saturate.rules.parser import parse_rules
from saturate.rules.rewrite import compile_rules
from saturate.rules.rule import licences_of

ATTEMPTS = 6000
FILES = sorted(rulesets.PRELUDE.parent.rglob("*.rules"))
INTEGERS = [
    0,
    1,
    1,
    2,
    3,
    4,
    5,
    7,
    8,
    15,
    16,
    20,
    24,
    31,
    32,
    40,
    70,
    255,
    0xFF00,
    0xFFFF,
    -1,
    -2,
    -8,
    -256,
    -65536,
]
REALS = [0.0, -0.0, 1.0, -1.0, 2.0, 0.5, 3.0, 6.0, math.inf]
RANGES = [
    (0, 1),
    (0, 3),
    (0, 15),
    (0, 255),
    (1, 100),
    (3, 4),
    (130, 150),
    (300, 900),
    (0, 65535),
    (-100, 100),
    (-9, -1),
]


def some_constant(type_, chosen, rng):
    if type_.is_float:
        related = [-x.value for x in chosen if x.type is type_]
        return sat.const(rng.choice(REALS + related * 4), type_)
    related = [
        f(x.bits)
        for x in chosen
        for f in (
            lambda k: ~k,
            lambda k: -k,
            lambda k: 32 - k,
            lambda k: k + 1,
            lambda k: k - 1,
            lambda k: k * 2,
            lambda k: k,
        )
    ]
    return number(rng.choice(related if related and rng.random() < 0.6 else INTEGERS), type_)


def some_value(variable, rng):
    name, type_ = variable.name, variable.type
    if type_ is sat.bool_ or rng.random() < 0.15:
        return sat.var(name, type_)
    if type_.is_float:
        low, high = rng.choice(RANGES)
        return (
            type_(sat.var(name, sat.i32, (low, high))) * rng.choice([1.0, 1.0, 2.0**-10])
            if high > 3
            else type_(sat.var(name, sat.u8, (low, high)) if low >= 0 else sat.var(name, sat.i8))
        )
    low, high = rng.choice(RANGES)
    kind = type_.signed if low < 0 else type_.unsigned
    value = sat.var(name, kind, (min(low, kind.max - 1), min(high, kind.max)))
    return value << min(rng.choice([4, 8, 16]), type_.bits - 1) if rng.random() < 0.25 else value


def examples(left, constants, seed):
    """The pattern with constants and values of many ranges in place of its variables."""
    rng, free = random.Random(seed), variables([left])
    for _ in range(ATTEMPTS if free else 1):
        chosen = {}
        for variable in free:
            if variable in constants or rng.random() < 0.15:
                chosen[variable] = some_constant(
                    variable.type, list(filter(is_constant, chosen.values())), rng
                )
            else:
                [chosen[variable]] = signless([some_value(variable, rng)])
        [example] = signless(substitute([left], chosen))
        # What folds to a constant never reaches a rule.
        if all(facts_of(node).constant is None for node in postorder([example]) if variables([node])):
            yield example, chosen


def is_constant(expr):
    return expr.bits is not None


def fires_in(rewrite, example):
    if rewrite.rule.stage not in ("explore", "shorten"):
        trace = []
        GreedyRewriter([rewrite]).run([example], trace)
        return any(step.reason == rewrite.name for step in trace)
    stats, (graph, _) = Stats(), seeded([example])
    graph.refresh()
    Scheduler(graph, queries_of([rewrite]), 1000, stats).take_turn(1)
    return stats.applications[rewrite.name] > 0


def fires(rule):
    for rewrite in reversed(compile_rules([rule])):
        for example, chosen in examples(rewrite.left, rewrite.constants, rule.name):
            if rewrite.guard.holds([facts_of(chosen[x]) for x in rewrite.variables]) and fires_in(
                rewrite, example
            ):
                return True
    return False


def selects(selection):
    matcher = Selector(selection, (0,))
    for example, _ in examples(selection.left, selection.constants, selection.name):
        graph, [root] = seeded([example], [])
        graph.refresh()
        matcher.collect(found := [], graph, root, graph.operands, graph.operands)
        if found:
            return True
    return False


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_each_rule_of_a_family_fires(path):
    rules = parse_rules(path.read_text(), path.stem).rules
    assert rules
    assert [rule.name for rule in rules if not (rule.is_computed or fires(rule))] == []


def test_each_rule_of_a_target_fires():
    """Targets share files, so a rule counts if it fires on any target that includes it."""
    rules, alive = set(), set()
    for target in (sat.target(name).under(licences_of("fast")) for name in rulesets.TARGETS):
        for rule in target.ruleset.rules:
            rules.add(key := (rule.place, rule.name))
            selections = [each for each in target.selections if each.name == rule.name]
            if key not in alive and (
                any(map(selects, selections)) if rule.stage == "select" else fires(rule)
            ):
                alive.add(key)
    assert rules == alive
