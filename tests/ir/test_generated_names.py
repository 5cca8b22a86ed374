"""Whatever a user calls an input, it never meets a variable that saturate generates."""

import pickle

import numpy as np
import pytest
from random_programs import random_program

import saturate as sat
from saturate import f16, f32, u8, u32, u64, var
from saturate.ir import expr
from saturate.ir.expr import distinct_names, generated, redeclared, substitute
from saturate.ir.lanes import lane_variables
from saturate.prove.programs import equivalent


@pytest.fixture
def made(monkeypatch):
    """Gathers each variable that is made in another role than a user's."""
    found, original = {}, expr._variable

    def recording(*arguments):
        variable = original(*arguments)
        if variable.role != "input":
            found[variable] = None
        return variable

    monkeypatch.setattr(expr, "_variable", recording)
    return found


def test_role_and_source_are_part_of_a_variables_identity():
    a, b = var("a", u64), var("b", u64)
    alike = [
        var("w", u32),
        generated("unknown", "w", u32),
        *(generated("part", "w", u32, source=source) for source in (None, a, b, a + b, a - b)),
    ]
    assert len(set(alike)) == len(alike)
    assert generated("part", "w", u32, source=a) is alike[3]
    assert all(redeclared(redeclared(x, u8), u32) is x for x in alike)
    assert all(pickle.loads(pickle.dumps(x)) is x for x in alike)
    names = distinct_names(alike[::-1])
    assert names[alike[0]] == "w" and len(set(names.values())) == len(alike)


@pytest.mark.parametrize("target", ["rdna3", "agx"])
@pytest.mark.parametrize("name", ["a.low", "a.high", "a.low#0", "a.high#0"])
def test_an_input_named_like_a_word_of_another(target, name):
    a, other = var("a", u64), var(name, u32)
    best = sat.optimize(sat.Program([u32(a) - other, u32(a >> 32) - other], [a, other]), target)
    assert best.cost == 2 and best.verify().status == "proved"


def test_an_input_named_like_a_lane_of_another():
    v, other = var("v", "u32x2"), var("v[0]", u32)
    program = sat.Program(v[0] - other, [v, other])
    assert program.evaluate({"v": [7, 1], "v[0]": 2}) == [5]
    assert sat.simplify(program) == program
    found = equivalent([lane_variables(v)[0]], [other]).counterexample
    assert (found.values["v[0]'"], found.values["v[0]"]) == (found.left, found.right)


def test_an_input_named_like_a_cut_gives_no_false_proof(made):
    shared = var("x", u32) * var("y", u32)

    def verdict(other):
        is_rare = (shared ^ 0x5BD1E995) + 0x2545F491 == 0x1B873593  # so that no sample refutes it
        return equivalent(*[[sat.select(is_rare, value, 0)] for value in (shared, other)], seconds=10)

    verdict(var("z", u32))
    stand_ins = [x for x in made if x.role == "unknown" and x.type is u32]
    assert stand_ins
    for stand_in in stand_ins[:3]:
        assert verdict(var(stand_in.name, u32, stand_in.range)).status == "refuted"


def test_marks_in_a_users_name_mean_nothing():
    marked = [var(name, u32) for name in ("#x", "?y", "*z")]
    found = equivalent([marked[0] + marked[1]], [marked[2]]).counterexample
    assert set(found.values) == {"#x", "?y", "*z"}
    assert sat.match(marked[2] + 1, marked[0] + 1) is None
    assert sat.match(marked[2] + sat.wild(u32, "z"), marked[2] + marked[0])["z"] is marked[0]


def test_llvm_arguments_named_like_those_that_we_name():
    program = sat.from_llvm(r"""
    define [8 x i32] @f(i32 %0, i32 %arg0, <1 x i32> %v, i32 %v_0,
        i32 %workitem_id_x, i32 %"\FE", i32 %"\FF") {
      %id = call i32 @llvm.amdgcn.workitem.id.x()
      %lane = extractelement <1 x i32> %v, i32 0
      %r0 = insertvalue [8 x i32] undef, i32 %0, 0
      %r1 = insertvalue [8 x i32] %r0, i32 %arg0, 1
      %r2 = insertvalue [8 x i32] %r1, i32 %lane, 2
      %r3 = insertvalue [8 x i32] %r2, i32 %v_0, 3
      %r4 = insertvalue [8 x i32] %r3, i32 %workitem_id_x, 4
      %r5 = insertvalue [8 x i32] %r4, i32 %"\FE", 5
      %r6 = insertvalue [8 x i32] %r5, i32 %"\FF", 6
      %r7 = insertvalue [8 x i32] %r6, i32 %id, 7
      ret [8 x i32] %r7
    }""")
    assert all(x is y for x, y in zip(program.inputs, program.outputs, strict=True))
    assert [x.name for x in program.inputs[:5]] == ["arg0'", "arg0", "v_0'", "v_0", "workitem_id_x"]


def programs():
    yield from (random_program(seed, doubles=False) for seed in range(8))
    wide, halves, x = var("wide", u64), var("halves", "f16x4"), var("x", f32)
    yield sat.Program([wide * wide >> 7, wide // 10])
    yield sat.Program([halves * halves[1], f16(x) + halves[2], u32(sat.minimum(abs(x), 9.0))])


def with_extra_inputs(program, extras):
    """The program with one more output for each extra input, which its first input takes part in too."""
    first = program.inputs[0]
    first = first.view(u64) if first.type.is_vector else first
    outputs = [u32(first) - u32(extra) for extra in extras]
    return sat.Program([*program.outputs, *outputs], [*program.inputs, *extras])


@pytest.mark.parametrize("program", list(programs()), ids=lambda program: program.name)
def test_renaming_inputs_to_generated_names_changes_nothing(program, made):
    sat.optimize(program, "rdna3").verify()
    sat.simplify(program)
    taken = {x.name for x in program.inputs}
    models = {x.name: x for x in made if x.role in ("part", "unknown") and x.name not in taken}
    hostile = [var(x.name, x.type, x.range) for x in list(models.values())[:6]]
    hostile += [var(name, u32) for name in ("#0", "?x", "*")]
    plain = [var(f"extra{k}", x.type, x.range) for k, x in enumerate(hostile)]
    ordinary, renamed = (with_extra_inputs(program, extras) for extras in (plain, hostile))

    first, second = (sat.optimize(each, "rdna3") for each in (ordinary, renamed))
    assert first.cost == second.cost
    assert first.verify().status == second.verify().status == "proved"
    simpler = substitute(sat.simplify(renamed).outputs, dict(zip(hostile, plain, strict=True)))
    assert len(ordinary.with_outputs(simpler).nodes) == len(sat.simplify(ordinary).nodes)
    values = {x.name: x.range[1] if x.range else 1 for x in ordinary.inputs}
    for ours, expected in zip(sat.evaluate(simpler, values), ordinary.evaluate(values), strict=True):
        np.testing.assert_array_equal(ours, expected)
