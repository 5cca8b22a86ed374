import gc
from concurrent.futures import ThreadPoolExecutor

import pytest
from random_programs import random_program
from support import corpus

import saturate as sat
from saturate.egraph.session import Session
from saturate.ir import expr
from saturate.passes import driver
from saturate.passes.driver import run as one_run

EXPLOSIVE = """
x, y, z = var(u32)
with explore:
    associate: x + y + z = x + (y + z)
    distribute: x * (y + z) = x * y + x * z
    grow: x + y = x + 1 + (y - 1)
"""
LOOPING = """
x, y = var(u32)
there: x + x = x << 1
back: x << 1 = x + x
endless: x ^ y = (x ^ y) + 0 * x ^ 0
"""


def long_sum():
    terms = [sat.var(f"x{k}", sat.u32) for k in range(12)]
    return terms[0] * sum(terms[1:], terms[0])


def test_an_exploding_ruleset_stops_and_is_named(assert_right):
    result = sat.optimize(long_sum(), "rdna3", rules=["default", sat.rules_from_text(EXPLOSIVE)])
    assert result.stop_reason == "node_limit"
    assert result.stats.nodes_added.most_common(1)[0][0] in ("associate", "distribute", "grow")
    assert_right(result)


def test_a_rule_that_matches_too_much_is_held_back():
    result = sat.optimize(
        long_sum(), "rdna3", effort="max", rules=sat.rules_from_text(EXPLOSIVE), time_limit=3
    )
    assert "associate" in +result.stats.bans


def test_rules_that_loop_end(assert_right):
    x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)
    assert_right(sat.optimize((x + x) ^ y, "agx", rules=sat.rules_from_text(LOOPING)))


@pytest.mark.parametrize("limit", [1e-6, 0.2])
def test_a_time_limit_leaves_the_best_so_far(limit, assert_right):
    result = sat.optimize(sat.from_json(corpus("kernels")[2]), "agx", effort="max", time_limit=limit)
    assert result.stop_reason == "time_limit"
    assert result.cost <= result.baseline_cost
    assert_right(result)


def chain(depth):
    value = x = sat.var("x", sat.u32)
    for step in range(depth // 2):
        value = (value ^ step) + x
    return value


@pytest.mark.parametrize("depth", [3_000, pytest.param(100_000, marks=pytest.mark.slow)])
def test_a_deep_chain(depth, assert_right):
    result = sat.optimize(chain(depth), "rdna3")
    assert result.cost == depth // 2  # each pair is one v_xad_u32
    assert_right(result, lanes=4)


def test_an_egglog_panic_is_an_ordinary_exception(monkeypatch):
    class Panic(BaseException):
        pass

    class Broken:
        def parse_and_run_program(self, text):
            raise Panic("index out of bounds")

    start = Session.__init__
    monkeypatch.setattr(
        Session, "__init__", lambda self, *args: start(self, *args) or setattr(self, "_egglog", Broken())
    )
    with pytest.raises(sat.EngineError, match="index out of bounds"):
        sat.optimize(long_sum())


def test_threads_get_what_one_thread_gets():
    programs = [random_program(seed) for seed in range(500, 524)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(lambda program: sat.optimize(program).asm, programs))
    assert together == [sat.optimize(program).asm for program in programs]


def test_calls_leave_nothing_behind():
    def living_after(constants):
        for k in constants:
            sat.optimize(sat.var(f"x{k}", sat.u32, (0, k)) * k // 3, "agx")
        gc.collect()
        expr._living.sweep()
        return len(expr._living)

    warm = living_after(range(1000, 1030))
    assert living_after(range(1030, 1090)) <= warm + 30


def digit_chain(length, factor):
    value = sat.var("o", sat.u32)
    for k in range(length):
        value = value // (k + 3) + value % (k + 3) * factor(k)
    return value


@pytest.mark.parametrize("factor", [lambda k: 7, lambda k: k * k + 7, lambda k: 1000003, lambda k: 2 * k + 7])
@pytest.mark.parametrize("length", [3, 20])
def test_a_chain_of_shared_values_beats_the_baseline_at_fast(length, factor, assert_right):
    result = sat.optimize(digit_chain(length, factor), "rdna3", effort="fast")
    assert result.cost < result.baseline_cost
    assert_right(result)


@pytest.mark.slow
def test_a_chain_whose_tree_is_too_heavy_for_a_float_beats_the_baseline():
    result = sat.optimize(digit_chain(750, lambda k: k * k + 7), "rdna3")
    assert result.cost < 0.7 * result.baseline_cost


def test_a_baseline_listing_is_not_called_saturated(monkeypatch):
    def ruinous(*arguments):
        run = one_run(*arguments)
        run.code.__dict__["usage"] = (1000,)
        return run

    program = sat.var("x", sat.u32) * 5 + 1
    assert sat.optimize(program).stop_reason == "saturated"
    monkeypatch.setattr(driver, "run", ruinous)
    result = sat.optimize(program)
    assert result.cost == result.baseline_cost
    assert result.stop_reason != "saturated"


def test_an_extractor_that_is_lost_in_the_saturated_e_graph_gets_the_first_one():
    program = sat.from_json(next(x for x in corpus("reports") if x["name"] == "subtract_bytes_saturating"))
    assert sat.optimize(program, "agx").cost <= sat.optimize(program, "agx", effort="fast").cost
