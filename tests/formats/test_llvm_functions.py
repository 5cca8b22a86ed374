"""Functions, `bfloat` and vectors on their way in from LLVM IR."""

import numpy as np
import pytest
from formats.llvm_functions import FUNCTIONS, INPUTS, PARAMETERS

import saturate as sat
from saturate.ir.lanes import lane_variables
from saturate.ir.sampling import same_values, sample


def assert_same(found, expected):
    inputs = {}
    for seed, x in enumerate(expected.inputs):
        columns = np.stack(list(sample(lane_variables(x), 300, seed).values()), -1)
        inputs[x.name] = columns if x.type.is_vector else columns[:, 0]
    given = {x.name: inputs[x.name].view(x.type.numpy) for x in found.inputs}
    for got, wanted in zip(found.evaluate(given), expected.evaluate(inputs), strict=True):
        assert same_values(got.view(wanted.dtype), wanted).all()


def calling(result, name, arguments, attributes=""):
    body = f"%r = call {result} @llvm.{name}{arguments}\nret {result} %r"
    return f"define {result} @f({PARAMETERS}) {attributes} {{\n{body}\n}}"


@pytest.mark.parametrize(("result", "name", "arguments", "text"), FUNCTIONS, ids=[x[1] for x in FUNCTIONS])
def test_an_intrinsic_is_its_operator(result, name, arguments, text):
    found = sat.from_llvm(calling(result, name, arguments), vectors=True)
    assert_same(found, sat.parse(f"def f({INPUTS}): return {text}"))


def test_calls_of_the_c_library():
    program = sat.from_llvm("""
declare double @pow(double, double)
declare double @ldexp(double, i32)
define double @f(double %x, double %y) {
  %power = call double @pow(double %x, double %y)
  %r = call double @ldexp(double %power, i32 -1)
  ret double %r
}""")
    assert program.evaluate(x=[-2, 0, 4], y=[3, 0, 0.5])[0].tolist() == [-4, 0.5, 1]


def test_the_fp8_of_gfx942_is_refused():
    text = calling("float", "amdgcn.cvt.f32.fp8", "(i32 %a, i32 0)", '"target-cpu"="gfx942"')
    with pytest.raises(sat.InputError, match="FNUZ"):
        sat.from_llvm(text)


def test_a_dot_product_of_another_type_is_not_taken_for_that_of_halves():
    with pytest.raises(sat.InputError, match=r"llvm\.amdgcn\.fdot2\.f16\.f16 is not supported"):
        sat.from_llvm(calling("half", "amdgcn.fdot2.f16.f16", "(<2 x half> %g, <2 x half> %h, half 0.0)"))


BFLOAT = """
define { bfloat, float, i16, bfloat, i1 } @f(bfloat %a, bfloat %b, double %d) {
  %narrow = fptrunc double %d to bfloat
  %sum = fadd bfloat %a, %narrow
  %fused = call bfloat @llvm.fma(bfloat %sum, bfloat %b, bfloat 1.5)
  %wide = fpext bfloat %b to float
  %negated = fneg bfloat %a
  %bits = bitcast bfloat %negated to i16
  %signed = call bfloat @llvm.copysign(bfloat %a, bfloat %b)
  %is_nan = call i1 @llvm.is.fpclass(bfloat %a, i32 3)
  %r0 = insertvalue { bfloat, float, i16, bfloat, i1 } poison, bfloat %fused, 0
  %r1 = insertvalue { bfloat, float, i16, bfloat, i1 } %r0, float %wide, 1
  %r2 = insertvalue { bfloat, float, i16, bfloat, i1 } %r1, i16 %bits, 2
  %r3 = insertvalue { bfloat, float, i16, bfloat, i1 } %r2, bfloat %signed, 3
  %r4 = insertvalue { bfloat, float, i16, bfloat, i1 } %r3, i1 %is_nan, 4
  ret { bfloat, float, i16, bfloat, i1 } %r4
}"""


def test_bfloat():
    outputs = "fma(a + bf16(d), b, 1.5), f32(b), bitcast(a, u16) ^ 0x8000, copysign(a, b), a != a"
    assert_same(sat.from_llvm(BFLOAT), sat.parse(f"def f(a: bf16, b: bf16, d: f64): return {outputs}"))


PAIRS = """
define <2 x half> @f(<2 x half> %a, half %s, <2 x half> %b) {
  %one = insertelement <2 x half> poison, half %s, i32 0
  %both = shufflevector <2 x half> %one, <2 x half> poison, <2 x i32> zeroinitializer
  %r = call <2 x half> @llvm.fma(<2 x half> %a, <2 x half> %both, <2 x half> %b)
  ret <2 x half> %r
}"""


def test_vectors_stay_vectors_if_asked(tmp_path):
    (path := tmp_path / "f.ll").write_text(PAIRS)
    program = sat.load(path, vectors=True)
    assert program == sat.parse("def f(a: f16x2, s: f16, b: f16x2): return fma(a, s, b)")
    assert sat.optimize(program).cost == 1
    assert [x.name for x in sat.load(path).inputs] == ["a_0", "a_1", "s", "b_0", "b_1"]


@pytest.mark.parametrize(
    "text",
    [
        "def f(a: f16x2, b: i16x4): return a * a[1], max(b, 3), f32(a[0])",
        "def f(a: u8x3[0, 9], p: boolx3, c: bf16x2): return select(p, a, 7), f32(c), a[2] < 4",
    ],
)
def test_what_was_emitted_reads_back(text):
    program = sat.parse(text)
    found = sat.from_llvm(sat.optimize(program, "agx", effort="fast").emit("llvm"), vectors=True)
    assert [x.type.signless for x in found.outputs] == [x.type.signless for x in program.outputs]
    assert [x.range for x in found.inputs] == [x.range for x in program.inputs]
    assert_same(found, program)
