"""The selected instructions equal the input, for random programs over all operators and types."""

import pytest
from random_programs import random_program
from support import corpus

import saturate as sat
from saturate.api.optimize import Optimizer
from saturate.passes.driver import Outcome
from saturate.rules.rule import licences_of

TARGETS = ["agx", "rdna3"]


@pytest.mark.parametrize("target", TARGETS)
@pytest.mark.parametrize(("effort", "seeds"), [("fast", range(150)), ("default", range(150, 230))])
def test_random_programs(target, effort, seeds, assert_right):
    for seed in seeds:
        result = sat.optimize(
            random_program(seed, target != "agx", extensions=seed % 2), target, effort=effort
        )
        assert_right(result)
        assert result.lower_bound <= result.cost <= result.baseline_cost
        assert result.asm is not None
        assert result.stats.iterations, "the optimizer fell back on the baseline"


@pytest.mark.parametrize("target", TARGETS)
def test_without_rules_every_program_is_still_legal(target, assert_right):
    for seed in range(300, 380):
        assert_right(
            sat.optimize(random_program(seed, target != "agx", True), target, effort="fast", rules=[])
        )


@pytest.mark.parametrize("target", TARGETS)
def test_traps(target, computes):
    for record in corpus("traps"):
        witness = {name: float(x) if isinstance(x, str) else x for name, x in record["witness"].items()}
        [[value]] = computes(sat.optimize(sat.from_json(record), target), **witness)
        assert repr(value) == repr(type(value)(record["right"])), record["name"]


@pytest.mark.parametrize(("target", "peer", "most"), [("rdna3", "llvm", 0.72), ("agx", "mesa", 0.68)])
def test_idioms_beat_the_peer(target, peer, most, assert_right):
    product, records = 1, corpus("idioms")
    for record in records:
        result = sat.optimize(sat.from_json(record), target)
        assert_right(result)
        product *= max(result.cost, 1) / max(record["peers"][peer], 1)
    assert product ** (1 / len(records)) <= most


@pytest.mark.slow
@pytest.mark.parametrize("target", TARGETS)
def test_idioms_are_proved(target):
    statuses = [sat.optimize(sat.from_json(record), target).verify().status for record in corpus("idioms")]
    assert "refuted" not in statuses
    assert statuses.count("proved") >= 0.9 * len(statuses)


@pytest.mark.parametrize("target", TARGETS)
def test_max_is_never_dearer_than_default(target):
    for seed in range(400, 406):
        program = random_program(seed, doubles=False)
        assert sat.optimize(program, target, effort="max").cost <= sat.optimize(program, target).cost


@pytest.mark.parametrize("target", TARGETS)
def test_the_baseline_is_a_real_listing_of_that_cost(target, assert_right):
    optimizer = Optimizer(target, "fast", "strict", None)
    for seed in range(600, 680):
        setting = optimizer.setting(program := random_program(seed, doubles=False), licences_of("strict"))
        run = setting.baseline()
        assert run.code.cost == setting.baseline_cost()
        assert_right(
            sat.Result(program, "strict", setting.layout, Outcome(run, run, run.code.cost, False), 0)
        )
