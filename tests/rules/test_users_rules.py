"""A user's rule runs only as far as the prover vouches for it."""

import warnings

import pytest

import saturate as sat
from saturate.rules.parser import parse_rules
from saturate.rules.proving import prove_rule

x, f = sat.var("x", sat.u32), sat.var("f", sat.f32)
NEEDLE = "select(x * 3 == 0x12345677, 0, x // 641)"
"""A quotient but for one value, which neither testing nor a short search finds."""
FALSE_RULE = f"x = var(u32)\nneedle: {NEEDLE} = u32((u64(x) * 6700417) >> 32)"
AT_NEEDLE = 1533462397
CLAIMS_MORE = "f = var(f32)\ndrop_half: f32(f16(f)) = f, needs(contract)"


def needle():
    return sat.parse(f"def f(x: u32):\n    return {NEEDLE}")


def quietly(load, *args):
    with warnings.catch_warnings(action="ignore"):
        return load(*args)


@pytest.mark.parametrize(
    "text", [CLAIMS_MORE, "f = var(f32)\ndrop_round: (f + 12582912.0) - 12582912.0 = f, needs(contract)"]
)
def test_prove_holds_contract_to_fusion(text):
    [rule] = parse_rules(text, "own").rules
    verdict = prove_rule(rule)
    assert verdict.status == "refuted"
    assert "fusing a product into a sum, and no more" in str(verdict)


@pytest.mark.parametrize("is_in_target", [False, True])
def test_a_rule_that_claims_more_than_fusion_runs_only_under_fast(is_in_target):
    with pytest.warns(UserWarning, match='drop_half runs only under math="fast"'):
        if is_in_target:
            options = {"target": sat.target("rdna3").extended(CLAIMS_MORE).with_cost("v_xor_b32", 2)}
        else:
            options = {"rules": [sat.rules_from_text(CLAIMS_MORE, "claims")]}
    program = sat.f32(sat.f16(f))
    costs = [sat.optimize(program, math=math, **options).cost for math in ("strict", "contract", "fast")]
    assert costs == [2, 2, 0]


@pytest.fixture
def undecided(monkeypatch):
    """The prover gets no time for a rule, so that it is the result's proof that must find the fault."""
    monkeypatch.setattr("saturate.rules.checking.USER_RULE_SECONDS", 1e-6)


@pytest.fixture
def brief_proof(monkeypatch):
    """Unlike a time limit, this leaves the search whole on a busy machine."""
    monkeypatch.setattr("saturate.passes.vetting.PROOF_SECONDS", 0.7)


def test_a_false_rule_gives_no_wrong_listing(undecided, brief_proof):
    rules = ["default", quietly(sat.rules_from_text, FALSE_RULE, "false")]
    with pytest.warns(UserWarning, match=r"unproved rule needle .* uses no unproved rule"):
        result = sat.optimize(needle(), rules=rules)
    assert result.asm == sat.optimize(needle()).asm


def test_a_false_rule_gives_no_wrong_simplification(undecided, brief_proof):
    rules = ["default", quietly(sat.rules_from_text, f"x = var(u32)\nneedle: {NEEDLE} = x // 641", "false")]
    with pytest.warns(UserWarning, match="unproved rule needle"):
        simpler = sat.simplify(needle(), rules=rules)
    assert simpler.evaluate(x=AT_NEEDLE) == needle().evaluate(x=AT_NEEDLE)


def test_a_false_selection_gives_no_wrong_listing(undecided, brief_proof):
    text = """
@instruction("v_by_641 {d}, {a}", cost(1))
def by_641(a: u32):
    return u32((u64(a) * 6700417) >> 32)

x = var(u32)
needle: select(x * 3 == 0x12345677, 0, mulhi(x, 6700417)) = by_641(x)
"""
    target = quietly(sat.target("rdna3").extended, text)
    program = sat.select(x * 3 == 0x12345677, 0, sat.mulhi(x, 6700417))
    with pytest.warns(UserWarning, match="unproved rule needle"):
        result = sat.optimize(program, target)
    assert "v_cndmask" in result.asm


def test_a_result_that_is_proved_may_use_an_unproved_rule(undecided):
    text = "x, y = var(u32)\nboth: (x & y) * x + (x | y) * x = (x + y) * x"
    with pytest.warns(UserWarning, match="not proved"):
        rules = sat.rules_from_text(text, "true")
    small, y = sat.var("x", sat.u32, (0, 15)), sat.var("y", sat.u32, (1, 7))
    with warnings.catch_warnings(action="error"):
        result = sat.optimize((small & y) * small + (small | y) * small, rules=[rules])
    assert "both" in result.explain().rules


def test_a_refinement_runs_on_any_operator():
    text = "x = var(u32)\nwith refine:\n    own: popcount(x) + popcount(~x) = 32"
    result = sat.optimize(
        sat.popcount(x) + sat.popcount(~x), effort="fast", rules=[sat.rules_from_text(text, "own")]
    )
    assert "own" in result.explain().rules
