"""A table with each kind of rule that Mesa's AGX back end has, and the side conditions that they need."""

import pytest

import saturate as sat
from saturate.api.rewrite import rewrite
from saturate.formats.nir import rules_from_nir

x, n = sat.var("x", sat.u32), sat.var("n", sat.u32)
NEAREST = ("f2f16_rtne", "v")
SPARE = ("isub", 32, "n")


def offset(value):
    return ("iadd", "base@64", ("u2u64", value))


def signed_field(value):
    top = ("ishl", "v", ("isub", SPARE, "at"))
    return ("ibitfield_extract", value, "at", "n(is_not_const)"), (
        "bcsel",
        ("ine", "n", 0),
        ("ishr", top, SPARE),
        0,
    )


def funnel(count):
    return ("ior", ("ishl", "hi@32", 32 - count), ("ushr", "lo", count)), ("extr_agx", "lo", "hi", count, 0)


EQUALITIES = [
    (("ushr", "v@16", "n"), ("ushr", "v", ("iand", 15, "n"))),
    (("pack_half_2x16_split", "l", "h"), ("pack_32_2x16_split", ("f2f16", "l"), ("f2f16", "h"))),
    (("extract_i16", "v@32", 1), ("i2i32", ("unpack_32_2x16_split_y", "v"))),
    (("u2f32", ("u2u32", "v@16")), ("u2f32", "v")),
    (
        ("f2f16_rtz", "v@32"),
        (
            "bcsel",
            ("fge", ("fabs", "v"), ("fabs", ("f2f32", NEAREST))),
            NEAREST,
            ("bcsel", ("feq", "v", "v"), ("iadd", NEAREST, -1), NEAREST),
        ),
    ),
    signed_field("v@32"),
    (("ubitfield_extract", "v", "at", 0), 0),
    (("b2b16", ("inot", "p@1")), ("bcsel", "p", 0, -1)),
    (("bcsel", ("iand(is_used_once)", "p", "q"), "s", "t"), ("bcsel", "q", ("bcsel", "p", "s", "t"), "t")),
    (("ior", "p@1", "q"), ("bcsel", "p", True, "q")),
    funnel(9),
    (("iand", 0x3F, ("ushr", "v@32", "at")), ("ubitfield_extract", "v", "at", 6)),
    (("isub", ("imul", "u", "v"), ("ishl", "w", 3)), ("imsubshl_agx", "u", "v", "w", 3)),
    (("imul", "v", -7), ("imsubshl_agx", "v", 1, "v", 3)),
    (("ixor", "#k", ("bcsel", "p", "#s", "#t")), ("bcsel", "p", ("ixor", "k", "s"), ("ixor", "k", "t"))),
    (("iadd", "base@64", ("amul", 8, ("i2i64", "i@32"))), ("ilea_agx", "base", "i", 3)),
]
GUARDED = [
    (("f2i8", "v@32"), ("i2i8", ("f2i16", "v"))),
    (offset(("amul", "i@32", 4)), ("ulea_agx", "base", "i", 2)),
    (
        offset(("iadd", ("amul", "i@32", 24), "#k(is_unsigned_multiple_of_8)")),
        ("ulea_agx", "base", ("iadd", ("amul", "i", 3), ("ishr", "k", 3)), 3),
    ),
]
WRONG = [funnel(0), (("u2f32", ("u2u32", "v")), ("u2f32", "v")), signed_field("v")]


@pytest.mark.parametrize("entry", EQUALITIES + GUARDED, ids=lambda entry: entry[0][0])
def test_is_proved(entry):
    [outcome] = rules_from_nir([entry], seconds_per_rule=20).outcomes
    assert outcome.status == "proved"
    assert (outcome.restriction is not None) == (entry in GUARDED)


def test_what_lacks_its_side_condition_is_refuted():
    imported = rules_from_nir(WRONG)
    assert not imported.rules and len(imported.refuted) == len(WRONG)
    assert imported.refuted[1].counterexample.types["v"] is sat.u64


def test_an_address_multiply_is_split_only_if_it_cannot_wrap():
    imported, base = rules_from_nir(GUARDED[1:2]), sat.var("base", sat.u64)
    for index, splits in ((x, False), (sat.var("i", sat.u32, (0, 2**28)), True)):
        names = {node.op.name for node in rewrite(base + sat.u64(index * 4), imported).nodes}
        assert ("mul" not in names) == splits


def test_a_lowering_that_matches_its_own_result_runs_once():
    imported = rules_from_nir([(("ishl", "v@32", "n"), ("ishl", "v", ("iand", "n", 31)))])
    assert rewrite(x << n, imported).outputs[0] is x << (n & 31)
    assert sat.optimize(x << n, "agx", rules=["default", imported]).cost == sat.optimize(x << n, "agx").cost
