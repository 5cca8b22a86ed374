"""`rules_from_nir`: syntax, sizes, conditions, verdicts, and the two engines that run the result."""

import pickle

import pytest

import saturate as sat
from saturate.api.rewrite import rewrite
from saturate.formats.nir import rules_from_nir
from saturate.formats.nir.options import CompilerOptions

x, y, z = (sat.var(name, sat.u32) for name in "xyz")
f, g = sat.var("f", sat.f32), sat.var("g", sat.f32)
p = sat.var("p", sat.bool_)


def outcome(*entry):
    return rules_from_nir([entry]).outcomes[0]


def applied(entry, expr, math="strict", **keywords):
    imported = rules_from_nir([entry], **keywords)
    assert imported.rules, imported.outcomes[0]
    return rewrite(expr, imported, math=math).outputs[0]


def left_types(*entry):
    return {instance.left.type.signless.name for instance in outcome(*entry).rule.instances}


def test_each_entry_is_imported_skipped_or_refuted():
    table = [
        (("ixor", ("ixor", "a", "b"), "b"), "a"),
        (("fdot2", "a", "b"), ("fdot2", "b", "a")),
        (("ishr", ("ishl", "a@32", 4), 4), "a"),
    ]
    imported = rules_from_nir(table, "mine")
    assert repr(imported) == "NirRuleset('mine', 1 proved, 0 tested, 1 refuted, 1 skipped)"
    assert [rule.name for rule in imported.rules] == ["mine_0_ixor"]
    assert [(each.index, each.reason) for each in imported.skipped] == [(1, "vector: fdot2")]
    [refuted] = imported.refuted
    value = refuted.counterexample.values["a"]
    assert refuted.entry is table[2] and refuted.rule is None
    assert sat.evaluate(sat.u32(sat.i32(x << 4) >> 4), x=value) != value
    assert repr(pickle.loads(pickle.dumps(imported))) == repr(imported)


@pytest.mark.parametrize(
    ("search", "reason"),
    [
        (("fneg", "a.y"), "vector: 'a.y'"),
        (("fneg", ("vec2", "a", "a")), "vector: vec2"),
        (
            ("iand(only_lower_8_bits_used)", "a", 255),
            "depends on which bits are used: only_lower_8_bits_used",
        ),
        (("iadd3", *(("imad", *names) for names in ("abc", "def", "ghi"))), "too large"),
        (("fwobble", "a"), "unknown opcode: fwobble"),
        (("ineg", "a(is_lucky)"), "unknown condition: is_lucky"),
        (("fadd", "a@8", "a"), "matches nothing: no size"),
        (("iabs", "a(is_odd,is_unsigned_multiple_of_2)"), "matches nothing: its condition"),
    ],
)
def test_skips_with_the_reason(search, reason):
    found = outcome(search, "a")
    assert found.status == "skipped" and found.reason.startswith(reason)


def test_sizes_are_inferred():
    assert left_types(("ineg", ("ineg", "a")), "a") == {"u8", "u16", "u32", "u64"}
    assert left_types(("inot", ("inot", "a")), "a") == {"bool", "u8", "u16", "u32", "u64"}
    assert left_types(("inot", ("inot", "a@bool")), "a") == {"bool"}
    assert left_types(("iadd", "a", ("ineg@16", "b")), ("isub", "a", "b")) == {"u16"}
    assert left_types(("fneg", ("fneg", "a")), "a") == {"f16", "f32", "f64"}
    assert left_types(("bcsel", "a", "b@32", "b"), "b") == {"u32", "f32"}
    assert left_types(("fmul", "a", 2.0**100), ("fmul", 2.0**100, "a")) == {"f32", "f64"}


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ((("iadd", "a@32", "b@16"), "a"), "of iadd differ in size: 32 bits against 16 bits"),
        ((("iadd", "a@32", "a@64"), "a"), "two sizes: 32 bits against 64 bits"),
        ((("ishl", "a", "b@8"), "a"), "'b@8' of ishl has the wrong size: 8 bits against 32 bits"),
        ((("u2u16", "a@32"), "a"), "replacement differ in size: 16 bits against 32 bits"),
        ((("ieq", "a@32", 0), ("iand", "a", True)), "32 bits against 1 bit"),
        ((("bcsel", "a", "b", 0), ("iand", "a", "b")), "1 bit against the size of"),
        ((("ineg", "a"), ("u2u32", "a")), "the size of 'a' against 32 bits"),
        ((("ieq", "a", "a"), ("ieq", 0, 0)), "nothing decides the size of 0"),
        ((("iadd", "a@24", 0), "a"), "has 24 bits"),
        ((("iadd", "a"), "a"), "iadd takes 2 operands, not 1"),
        ((("ineg", "a"), "b"), "'b' does not occur in the search"),
        ((("ineg", "a b"), "a"), "'a b' is no variable"),
        ((("ineg", None), 0), "None is no variable"),
        (("a", "a"), "must be an operation"),
        ((("ineg", "a"),), "expected \\(search, replace"),
        ((("mov", "a"), "a", "options->x &&"), "can't read the condition"),
    ],
)
def test_a_malformed_entry_is_an_error_with_its_place(entry, message):
    with pytest.raises(sat.RuleError, match=rf"^nir\[1\]: .*{message}"):
        rules_from_nir([(("iadd", "a", 0), "a"), entry])


def test_bad_arguments():
    deep = "a"
    for _ in range(5000):
        deep = ("ineg", deep)
    for table, keywords in [("text", {}), (3, {}), ([], {"options": ["x"]}), ([], {"seconds_per_rule": 0})]:
        with pytest.raises(sat.InputError):
            rules_from_nir(table, **keywords)
    with pytest.raises(sat.RuleError, match="levels deep"):
        rules_from_nir([(deep, "a")])


def test_constants_and_their_conditions():
    entry = ("imul", "a", "#b(is_pos_power_of_two)"), ("ishl", "a", ("find_lsb", "b"))
    assert applied(entry, 8 * x) is x << 3
    assert applied(entry, x * 12) is x * 12
    short = sat.var("short", sat.i16)
    assert applied(entry, short * 4) is short << 2


def test_a_variable_that_must_not_be_constant():
    entry = ("isub", "a", "b(is_not_const)"), ("iadd", "a", ("ineg", "b"))
    assert applied(entry, x - y).op.name == "add"
    assert applied(entry, x - 3) is x - 3


def test_a_constant_is_worked_out_from_what_folding_leaves_of_it():
    entry = (
        ("ieq", ("extract_u8", "a@32", "#b"), 0),
        ("ieq", ("iand", "a", ("ishl", 255, ("imul", "b", 8))), 0),
    )
    assert applied(entry, x >> 16 & 255 == 0) is (x & 0xFF0000 == 0)
    assert applied(entry, x >> 12 & 255 == 0) is (x >> 12 & 255 == 0)


def test_a_shift_count_matches_at_the_operands_width():
    entry = ("ushr", ("ushr", "a", "b"), 0), ("ushr", "a", "b")
    for type_ in (sat.u8, sat.u64):
        value, count = sat.var("value", type_), sat.var("count", type_)
        assert applied(entry, value >> count >> 0) is value >> count


def test_a_float_condition_is_met_by_ranges():
    entry = ("fmax", "a(is_a_number_gt_zero)", 0.0), "a"
    positive = sat.f32(x) + 1
    assert applied(entry, sat.maximum(positive, 0.0)) is positive
    assert applied(entry, sat.maximum(f, 0.0)) is sat.maximum(f, 0.0)


@pytest.mark.parametrize("opcode", ["~fadd", "fadd(nsz)", "fadd(is_only_used_as_float_nsz)"])
def test_float_flags_become_licences(opcode):
    [rule] = rules_from_nir([((opcode, "a@32", 0.0), "a")]).rules
    assert "nsz" in rule.licences
    assert sat.simplify(f + 0.0, rules=sat.Ruleset("one", (rule,))).outputs[0] is f + 0.0
    assert sat.simplify(f + 0.0, rules=sat.Ruleset("one", (rule,)), math="fast").outputs[0] is f


def test_a_float_rule_without_its_flag_is_refuted():
    assert str(outcome(("fadd", "a@32", 0.0), "a").counterexample.values["a"]) == "-0.0"
    assert outcome(("feq(nnan)", "a", "a"), True).status == "proved"
    assert outcome(("feq", "a", "a"), True).status == "refuted"


def test_contraction_and_exact_replacements():
    entry = ("fadd@32(contract)", ("fmul", "a", "a"), "b"), ("!ffma", "a", "a", "b")
    assert applied(entry, f * f + g).op.name == "add"
    assert applied(entry, f * f + g, "contract") is sat.fma(f, f, g)


def test_a_lowering_that_rounds_differently_needs_fast_math():
    found = outcome(("fdiv", "a@32", "b"), ("fmul", "a", ("frcp", "b")))
    assert found.restriction == "only under fast math" and "reassoc" in found.rule.licences


def test_no_wrap_flags_are_proved_from_ranges():
    entry = ("ushr", ("imul(no_unsigned_wrap)", "a@32", 4), 2), "a"
    small = sat.var("small", sat.u32, (0, 1000))
    assert applied(entry, small * 4 >> 2) is small
    assert applied(entry, x * 4 >> 2) is x * 4 >> 2


def test_a_converted_bool_matches_in_both_spellings():
    entry = ("fneu", ("b2f", "a@1"), 0.0), "a"
    assert applied(entry, sat.f32(p) != 0) is p
    assert applied(entry, sat.select(p, 1.0, 0.0) != 0) is p


FACTOR = ("iadd", ("imul(is_used_once)", "a@32", "b"), "a"), ("imul", "a", ("iadd", "b", 1))


def test_is_used_once_binds_the_greedy_rewriter():
    imported = rules_from_nir([FACTOR, (("iand", "a", ("ior", "a", "b")), "a")])
    product = x * y
    assert rewrite(product + x, imported).outputs[0].op.name == "mul"
    assert rewrite([product + x, product], imported).outputs[0].op.name == "add"
    assert rewrite([product + x, product ^ z], imported).outputs[0].op.name == "add"
    assert rewrite([z & (z | product), product + x], imported).outputs[1].op.name == "mul"


def test_is_used_once_does_not_bind_the_e_graph():
    entry = ("isub", ("iadd(is_used_once)", "a", "b"), "b"), "a"
    imported, program = rules_from_nir([entry]), [x + y - y, x + y]
    assert rewrite(program, imported).outputs[0].op.name == "sub"
    assert sat.simplify(program, rules=imported).outputs[0] is x


def test_options_choose_the_greedy_rules():
    entry = ("ineg", "a"), ("isub", 0, "a"), "options->lower_ineg"
    assert applied(entry, -x) is -x
    assert applied(entry, -x, options={"lower_ineg": True}) is 0 - x


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("true", True),
        ("!options->on || options->off", False),
        ("options->off && options->off || options->on", True),
        ("(options->flags & (first | second)) == first", True),
        ("(options->off & (third | fourth)) == third", False),
        ("!flushes(info->mode, 32) && info->stage != FRAGMENT && options->flags >= 0x1", True),
    ],
)
def test_option_conditions(condition, expected):
    assert CompilerOptions({"on": True, "flags": 1, "first": 1, "second": 2}).satisfy(condition) is expected


def test_an_imported_rule_lowers_the_optimizers_cost():
    search = ("iadd", ("imul", ("iand", "a", "b"), "a"), ("imul", ("ior", "a", "b"), "a"))
    imported = rules_from_nir([(search, ("imul", ("iadd", "a@32", "b"), "a"))])
    program = (x & y) * x + (x | y) * x
    cost = sat.optimize(program, rules=["algebraic", imported]).cost
    assert cost == sat.optimize((x + y) * x).cost < sat.optimize(program, rules="algebraic").cost


def test_no_result_rests_on_an_imported_rule_that_is_only_tested(monkeypatch):
    monkeypatch.setattr("saturate.passes.vetting.PROOF_SECONDS", 0.7)
    search = (
        "iadd",
        ("imul", ("iand", "a", "b"), ("ior", "a", "b")),
        ("imul", ("iand", "a", ("inot", "b")), ("iand", ("inot", "a"), "b")),
    )
    imported = rules_from_nir([(search, ("imul", "a@32", "b"))], seconds_per_rule=0.1)
    program = (x & y) * (x | y) + (x & ~y) * (~x & y)
    with pytest.warns(UserWarning, match="unproved rule nir_0_iadd"):
        result = sat.optimize(program, target="agx", rules=["default", imported])
    assert result.cost == sat.optimize(program, target="agx").cost > sat.optimize(x * y, target="agx").cost


def test_a_constant_that_must_not_be_zero():
    entry = ("ieq", ("iand", "a", "#b(is_not_const_zero)"), ("inot", ("ior", "a", ("inot", "b")))), False
    assert outcome(*entry).status == "proved"
