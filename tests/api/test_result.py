import json
import os
import pickle
import subprocess
import sys

import pytest
from support import ROOT, corpus

import saturate as sat

I = sat.var("index", sat.u32, (0, 783))  # noqa: E741


def test_what_no_prover_settles_is_called_tested():
    verdict = sat.optimize(sat.var("a", sat.u64) // sat.var("b", sat.u64), "rdna3", effort="fast").verify(1)
    assert verdict.status == "tested"
    assert verdict.inputs_tested > 0


def test_explain_names_rules_and_fusions_in_the_users_terms():
    explanation = sat.optimize([I // 28, (I % 28) * 1], "rdna3").explain()
    assert {"mul_one", "division_by_constant"} <= set(explanation.rules)
    assert any(step.before == "index // 28" for step in explanation.rewrites)
    [fused] = [each for each in explanation.instructions if each.instruction.startswith("v_mad_i32_i24")]
    assert "mul" in fused.operators
    assert "fuses" in str(explanation)


def test_explain_follows_a_rule_that_only_the_e_graph_runs():
    a, b, c = (sat.var(name, sat.u32) for name in "abc")
    assert "factor_sum" in sat.optimize(a * b + a * c, "rdna3").explain().rules


def test_stats_show_growth_and_rules():
    a, b, c = (sat.var(name, sat.u32) for name in "abc")
    result = sat.optimize(a * b + a * c, "agx")
    assert result.stop_reason == "saturated"
    assert result.stats.iterations[0].nodes < result.stats.iterations[-1].nodes
    assert result.stats.matches["factor_sum"] > 0
    assert "factor_sum" in str(result.stats)


def test_results_and_targets_pickle():
    target = sat.target("rdna3").with_cost("v_mad_i32_i24", 0.5)
    result = sat.optimize([I // 28, I % 28], target)
    assert (result.cost, sat.optimize([I // 28, I % 28], "rdna3").cost) == (2, 3)
    copy = pickle.loads(pickle.dumps(result))
    assert (copy.cost, copy.asm, copy.program) == (result.cost, result.asm, result.program)
    assert copy.verify().status == "proved"
    assert copy.explain() == result.explain()


def test_too_wide_a_program_gets_its_cost_and_a_message():
    result = sat.optimize([sat.var(f"x{k}", sat.u32) + 1 for k in range(200)], "agx")
    assert (result.cost, result.asm) == (200, None)
    assert "needs 200 registers and agx has 128" in result.message
    assert len(result.to_json()["instructions"]) == 200


def test_the_same_input_gives_the_same_output_in_any_process_and_order(tmp_path):
    records = corpus("kernels")[4:10]

    def listings(order, seed):
        (path := tmp_path / "programs.jsonl").write_text("\n".join(map(json.dumps, order)))
        command = [sys.executable, "-m", "saturate", "optimize", path, "-t", "agx", "--json", "-j1"]
        done = subprocess.run(
            command, env=os.environ | {"PYTHONHASHSEED": seed}, capture_output=True, check=True, cwd=ROOT
        )
        return {line["name"]: line["asm"] for line in map(json.loads, done.stdout.splitlines())}

    assert listings(records, "1") == listings(records[::-1], "2")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "rdna5"}, "unknown target 'rdna5'"),
        ({"effort": "fats"}, "did you mean 'fast'"),
        ({"math": "strikt"}, "did you mean 'strict'"),
        ({"rules": ["algebra"]}, "did you mean 'algebraic'"),
        ({"time_limit": -1}, "above 0"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(sat.InputError, match=message):
        sat.optimize(I + 1, **options)
