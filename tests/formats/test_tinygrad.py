import ctypes.util
import math

import numpy as np
import pytest
from tinygrad import Context, Device, Tensor, UOp, dtypes
from tinygrad.codegen import to_program
from tinygrad.dtype import truncate
from tinygrad.engine.realize import run_linear
from tinygrad.helpers import Target
from tinygrad.renderer.cstyle import CStyleLanguage
from tinygrad.uop import GroupOp, Ops
from tinygrad.uop.ops import exec_alu

import saturate
from saturate.api.tinygrad import simplify_uops
from saturate.errors import InputError
from saturate.formats.tinygrad import from_tinygrad, rewrite_uops
from saturate.formats.tinygrad.reader import ARITHMETIC, TINY_TYPES
from saturate.ir.evaluate import run_specified
from saturate.ir.sampling import same_values, sample
from saturate.ir.text.parser import parse


@pytest.fixture(autouse=True)
def emulated_device():
    """tinygrad's PYTHON device interprets UOps, and is its definition of them."""
    with Context(DEV="PYTHON", CACHELEVEL=0):
        yield


def data(*shape, type=np.float32):
    return Tensor(
        (np.random.default_rng(shape).standard_normal(shape) * 20).astype(np.int64).astype(type)
    ).realize()


TENSORS = {
    "convolution": lambda: data(1, 2, 5, 5).conv2d(data(3, 2, 3, 3), padding=1, stride=2),
    "reshape": lambda: data(3, 5, 7).permute(2, 0, 1).reshape(15, 7).flip(0).pad((1, 2)).contiguous(),
    "softmax": lambda: (data(3, 6) / 16).softmax(),
    "int4": lambda: ((data(8, 1, type=np.uint8) >> Tensor([0, 4], dtype="uint8")) & 15).half() * 0.25 - 2,
    "gather": lambda: data(9, 3)[Tensor([4, 0, -1, 7])],
    "floor division": lambda: data(12, type=np.int32) // 7 + data(12, type=np.int32) % -5,
    "argmax": lambda: data(4, 5).argmax(1),
    "bfloat16": lambda: (data(6).cast("bfloat16") * 3).float() + 1,
}


def run_rewritten(tensor, rewrite):
    """Runs the tensor's kernels as lowered for a GPU and then rewritten."""
    schedule, kernels = tensor.schedule_linear(), {}
    for kernel in (call.src[0] for call in schedule.src if call.src[0].op is Ops.SINK):
        kernels[kernel] = to_program(UOp(Ops.PROGRAM, src=(rewrite(kernel),)), Device["PYTHON"].renderer)
    assert kernels
    calls = (
        call.replace(src=(kernels.get(call.src[0], call.src[0]), *call.src[1:])) for call in schedule.src
    )
    run_linear(schedule.replace(src=tuple(calls)))
    return tensor.numpy()


@pytest.mark.parametrize("name", TENSORS)
def test_kernels_give_tinygrads_results_after_the_round_trip(name):
    expected = TENSORS[name]().numpy()
    found = run_rewritten(TENSORS[name](), lambda kernel: rewrite_uops(kernel, lambda program: program))
    np.testing.assert_allclose(found, expected, rtol=1e-6)  # the emulator fuses where C doesn't


@pytest.mark.parametrize("name", ["convolution", "reshape", "int4", "floor division"])
def test_simplified_kernels_give_tinygrads_results(name):
    expected = TENSORS[name]().numpy()
    np.testing.assert_array_equal(run_rewritten(TENSORS[name](), simplify_uops), expected)


def test_a_rewrite_reaches_the_kernel():
    def doubled(program):
        return program.with_outputs(x + x if x.type.is_float else x for x in program.outputs)

    found = run_rewritten(data(5) + 1, lambda kernel: rewrite_uops(kernel, doubled))
    np.testing.assert_array_equal(found, (data(5).numpy() + 1) * 2)


def test_a_tensors_kernels_come_with_ranges_and_leave_it_as_it_was():
    tensor = (data(5, 7).T + 1).contiguous()
    with Context(NOOPT=1):
        [program] = from_tinygrad(tensor)
    assert sorted(x.range for x in program.inputs if x.range) == [(0, 4), (0, 6)]
    row, column, value = sorted(program.inputs, key=lambda x: x.range or (9,))
    results = program.evaluate({row.name: 3, column.name: 2, value.name: 0.5})
    assert sorted(x.item() for x in results) == [1.5, 2 * 5 + 3, 3 * 7 + 2]
    np.testing.assert_array_equal(tensor.numpy(), data(5, 7).numpy().T + 1)


def test_an_index_expression_is_as_wide_as_it_needs():
    i = UOp.variable("i", 0, 783)
    assert from_tinygrad(UOp.sink(i // 28, i % 28)) == parse(
        "def program(i: i32[0, 783]): return i // 28, i % 28"
    )
    assert from_tinygrad(i * 2**30 // 7).evaluate(i=783) == [783 * 2**30 // 7]
    assert from_tinygrad((i ^ i >> 2) + 1).outputs[0].type.name == "i32"
    assert from_tinygrad(i % 2**40).evaluate(i=783) == [783]


def test_simplify_uops_shortens_an_index_expression():
    i = UOp.variable("i", 0, 783, dtypes.int32)
    assert simplify_uops((i ^ 5) + 3 - 3 ^ 5) is i
    assert saturate.evaluate(from_tinygrad(simplify_uops(i // 28 * 28 + i % 28)), i=500) == [500]


libm = ctypes.CDLL(ctypes.util.find_library("m"))
fma, fmaf = libm.fma, libm.fmaf
fma.argtypes, fma.restype = [ctypes.c_double] * 3, ctypes.c_double
fmaf.argtypes, fmaf.restype = [ctypes.c_float] * 3, ctypes.c_float
AS_IN_C = {Ops.FDIV: np.divide, Ops.TRUNC: np.trunc, Ops.EXP2: np.exp2, Ops.MULACC: fma}
"""Where the emulator lacks a UOp, or departs from the code that tinygrad renders for it."""


def emulate(root, values):
    """A scalar graph's value by tinygrad's own meaning of each UOp."""
    values = dict(values)
    for uop in root.toposort(gate=lambda uop: uop not in values):
        args = [values[operand] for operand in uop.src]
        if uop.op is Ops.MULACC and uop.dtype == dtypes.float32:
            values[uop] = fmaf(*args)  # through a double it would round twice
        elif uop.op in AS_IN_C and dtypes.is_float(uop.dtype):
            with np.errstate(all="ignore"):
                args = list(map(np.float32, args)) if uop.dtype in dtypes.fp8s else args  # it may overflow
                values[uop] = truncate[uop.dtype](float(AS_IN_C[uop.op](*args)))
        elif uop.op in GroupOp.ALU:
            values[uop] = exec_alu(uop.op, uop.dtype, args)
        else:
            values[uop] = uop.val if uop.op is Ops.CONST else truncate[uop.dtype](uop.dtype.const(args[0]))
    return values[root]


def assert_means(graph, variables, program):
    inputs = sample(program.inputs, 300)
    [ours], [is_specified] = run_specified(program.outputs, inputs)
    lanes = zip(*(inputs[x].tolist() for x in program.inputs), strict=True)
    keys = [variables[x.name] for x in program.inputs]
    theirs = np.array([emulate(graph, zip(keys, lane, strict=True)) for lane in lanes], ours.dtype)
    assert np.mean(is_specified) > 0.5
    assert np.all(same_values(ours, theirs) | ~is_specified)


ON_FLOATS = {Ops.FDIV, Ops.RECIPROCAL, Ops.SQRT, Ops.EXP2, Ops.LOG2, Ops.SIN, Ops.TRUNC}
ON_BITS = {Ops.AND, Ops.OR, Ops.XOR}
ON_INTEGERS = {Ops.SHL, Ops.SHR, Ops.CDIV, Ops.CMOD, Ops.FLOORDIV, Ops.FLOORMOD}


def is_defined(op, type_):
    if type_.is_float:
        return op not in ON_BITS | ON_INTEGERS
    return op not in ON_FLOATS and (type_.is_integer or op not in ON_INTEGERS)


@pytest.mark.parametrize("op", sorted(ARITHMETIC - {Ops.POW}), ids=str)
def test_uops_keep_tinygrads_meaning_at_the_edges(op):
    for type_ in (tiny for ours, tiny in TINY_TYPES.items() if is_defined(op, ours)):
        a, b, c = (UOp.variable(name, type_.min, type_.max, type_) for name in "abc")
        if op in (Ops.SHL, Ops.SHR):
            b = UOp.variable("b", 0, 127, type_)
        if op is Ops.WHERE:
            a = UOp.variable("a", False, True, dtypes.bool)
        graph = UOp(op, src=(a, b, c)[: 1 if op in GroupOp.Unary else 3 if op in GroupOp.Ternary else 2])
        program = from_tinygrad(graph)
        assert_means(graph, {"a": a, "b": b, "c": c}, program)
        assert_means(rewrite_uops(graph, lambda same: same), {"a": a, "b": b, "c": c}, program)


def test_a_power_has_the_special_cases_of_c():
    a, b = (UOp.variable(name, -math.inf, math.inf, dtypes.float32) for name in "ab")
    [found] = from_tinygrad(a.alu(Ops.POW, b)).evaluate(a=[-2, 0, 4, -1], b=[3, 0, 0.5, 0.5])
    np.testing.assert_array_equal(found, [-8, 1, 2, math.nan])


@pytest.mark.parametrize("narrow", [dtypes.bfloat16, dtypes.fp8e4m3, dtypes.fp8e5m2], ids=str)
def test_casts_to_narrow_floats_saturate_where_tinygrads_do(narrow):
    a = UOp.variable("a", -math.inf, math.inf, dtypes.float32)
    graph = (a * 1.0).cast(narrow).cast(dtypes.float32)
    assert_means(graph, {"a": a}, from_tinygrad(graph))
    assert simplify_uops(graph) is a.cast(narrow).cast(dtypes.float32)


def test_functions_are_written_with_those_that_tinygrad_has():
    a = UOp.variable("a", -math.inf, math.inf, dtypes.float32)
    graph, program = a.exp2() + a.log2() + a.sin(), parse("def f(a: f32): return exp(a) + log(a) * cos(a)")
    written = from_tinygrad(rewrite_uops(graph, lambda _: program))
    np.testing.assert_allclose(written.evaluate(a=[0.5, 3]), program.evaluate(a=[0.5, 3]), rtol=1e-6)
    for text in ("f32(f4e2m1(a))", "f32(f8e4m3(a))"):  # it has no fp4, and its fp8 saturates
        assert rewrite_uops(graph, lambda _, text=text: parse(f"def f(a: f32): return {text}")) is graph


def test_quotients_and_roots_are_the_correctly_rounded_ones():
    a, b = (UOp.variable(name, -math.inf, math.inf, dtypes.float32) for name in "ab")
    graph = UOp.sink(a.alu(Ops.FDIV, b), a.reciprocal(), b.sqrt())
    assert from_tinygrad(graph) == parse("def program(a: f32, b: f32): return a / b, 1 / a, sqrt(b)")


@pytest.mark.parametrize(
    ("text", "written"),
    [
        ("approx_div(a, b)", "a * (1 / b)"),
        ("rcp(a) + approx_sqrt(b)", "1 / a + sqrt(b)"),
        ("a * rsqrt(b)", "a * (1 / sqrt(b))"),
        ("a / b", "1 / a * sqrt(b)"),  # there is no FDIV, and a product with 1 / b rounds twice
    ],
)
def test_an_approximation_may_be_written_exactly_but_not_the_reverse(text, written):
    a, b = (UOp.variable(name, -math.inf, math.inf, dtypes.float32) for name in "ab")
    given, expected = (parse(f"def program(a: f32, b: f32): return {body}") for body in (text, written))
    assert from_tinygrad(rewrite_uops(a.reciprocal() * b.sqrt(), lambda _: given)).outputs == expected.outputs


@pytest.mark.parametrize(
    ("type_name", "text"),
    [("i8", text) for text in ("a << b", "a >> b", "a >> 9", "a // b", "a % b", "abs(a) - b", "min(a, ~b)")]
    + [
        ("u8", text)
        for text in ("a // b", "a - b", "max(a, -b)", "select(a <= b, a, b)", "select(a == b, a, 1)")
    ]
    + [("u32", text) for text in ("signed_add_sat(a, b)", "signed_sub_sat(a, b)")]
    + [("f64", text) for text in ("min(a, b)", "max(a, b)", "abs(a)", "a - b", "select(a <= b, a, b)")],
)
def test_written_uops_keep_our_meaning_at_the_edges(type_name, text):
    program = parse(f"def program(a: {type_name}, b: {type_name}): return {text}")
    type_ = TINY_TYPES[program.inputs[0].type]
    a, b = (UOp.variable(name, type_.min, type_.max, type_) for name in "ab")
    graph = rewrite_uops(a + b, lambda _: program)
    assert {uop.op for uop in graph.toposort()} & GroupOp.ALU <= set(CStyleLanguage(Target()).code_for_op)
    assert_means(graph, {"a": a, "b": b}, program)


def test_a_rewrite_adds_no_signed_overflow():
    a = UOp.variable("a", 0, 99, dtypes.int32)
    graph = rewrite_uops(a * a, lambda _: parse("def f(a: i32[0, 99]): return (a + 1) * 0x7FFFFFFF"))
    types = {uop.op: uop.dtype for uop in graph.toposort()}
    assert (types[Ops.ADD], types[Ops.MUL]) == (dtypes.int32, dtypes.uint32)


def test_an_output_that_tinygrad_cannot_express_stays_as_it_was():
    a = UOp.variable("a", 0, 1, dtypes.uint32)
    graph = a * a
    assert rewrite_uops(graph, lambda _: parse("def f(a: u32[0, 1]): return popcount(a)")) is graph


def test_simplify_uops_keeps_a_guarded_division_as_it_is():
    x, y = (UOp.variable(name, 0, 99, dtypes.int32) for name in "xy")
    quotient = x.alu(Ops.CDIV, y)
    guarded = y.ne(0).where(quotient * y + (x ^ x), 0)
    assert simplify_uops(guarded) is guarded
    assert from_tinygrad(simplify_uops(quotient + (x ^ x))) == from_tinygrad(quotient)


def test_a_variable_keeps_its_name_beside_a_value_that_we_name():
    a, named = UOp.variable("a", 0, 1, dtypes.fp8e4m3fnuz), UOp.variable("ld0", 0, 9, dtypes.int32)
    program = from_tinygrad(UOp(Ops.ADD, src=(a.cast(dtypes.int32), named)))
    assert [(x.name, x.range) for x in program.inputs] == [("ld0_", None), ("ld0", (0, 9))]


def test_other_things_are_refused():
    with pytest.raises(InputError, match="pass the Tensor"):
        from_tinygrad((data(4) + 1).uop)
    with pytest.raises(InputError, match="not list"):
        from_tinygrad([1])
