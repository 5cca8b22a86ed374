"""What the LLVM importer makes of each instruction and intrinsic, against LLVM's own machine code."""

import ctypes
import math
import re
import subprocess

import numpy as np
import pytest
from formats.llvm_cases import ARITIES, C_FUNCTIONS, FLOATS, GROUPS, bits_in
from formats.llvm_functions import FUNCTIONS
from support import require_tool

import saturate as sat
from saturate.formats.llvm import from_llvm, intrinsics, read_functions
from saturate.formats.llvm.execution import HANDLERS
from saturate.formats.llvm.layout import holder
from saturate.formats.pcode import opcode_program
from saturate.ir.evaluate import run, run_specified
from saturate.ir.numerics import bits_of, is_subnormal
from saturate.ir.sampling import same_values, sample

RANDOM_LANES = 1000
WORDS_A_LANE = 4
"""Three operands and the result, in 64 bits each."""
PRELUDE = f"""
define void @each(ptr %case, ptr %lanes, i64 %count) {{
entry: br label %loop
loop:
  %k = phi i64 [0, %entry], [%next, %loop]
  %lane = getelementptr [{WORDS_A_LANE} x i64], ptr %lanes, i64 %k
  call void %case(ptr %lane)
  %next = add i64 %k, 1
  %more = icmp ult i64 %next, %count
  br i1 %more, label %loop, label %done
done: ret void
}}
"""
C_DECLARATIONS = "".join(
    f"declare {t} @{symbol}{suffix}({', '.join([t] * ARITIES[name])})\n"
    for symbol, name in C_FUNCTIONS.items()
    for t, suffix in (("float", "f"), ("double", ""))
)


def held(type_):
    return type_ if type_ in FLOATS else f"i{holder(bits_in(type_)).bits}"


def function(name, case, body):
    """The body as a function of whole integers and floats."""
    operands = list(zip(case.operands, "abc", strict=False))
    parameters = ", ".join(f"{held(t)} %{x}0" for t, x in operands)
    narrowing = (
        f"%{x} = {'bitcast' if held(t) == t else 'trunc'} {held(t)} %{x}0 to {t}" for t, x in operands
    )
    result = held(case.result)
    widening = f"%out = {'bitcast' if result == case.result else 'zext'} {case.result} %r to {result}"
    lines = [f"define {result} @{name}({parameters}) {{", "entry:", *narrowing, body, widening]
    return "\n".join([*lines, f"ret {result} %out", "}\n"])


def on_lane(name, case):
    """A function that runs the case on a lane in memory."""
    lines = [f"%p{k} = getelementptr i64, ptr %lane, i64 {k}" for k in range(WORDS_A_LANE)]
    lines += [f"%x{k} = load {held(t)}, ptr %p{k}" for k, t in enumerate(case.operands)]
    args, result = ", ".join(f"{held(t)} %x{k}" for k, t in enumerate(case.operands)), held(case.result)
    lines += [f"%r = call {result} @{name}({args})", f"store {result} %r, ptr %p{WORDS_A_LANE - 1}"]
    return "\n".join([f"define void @run_{name}(ptr %lane) {{", *lines, "ret void", "}\n"])


def edges(type_):
    """Bit patterns, with both signs."""
    bits = bits_in(type_)
    if type_ not in FLOATS:
        near = [0, 1, 2, 3, bits - 1, bits, bits + 1, 1 << bits // 2, (1 << bits - 1) - 1, 1 << bits - 1]
        ties = [(1 << bits - 1) + (1 << bits - 1 >> digits) + k for digits in (11, 24, 53) for k in (0, 1)]
        return sorted({sign * x % (1 << bits) for x in (*near, *ties) for sign in (1, -1)})
    kind = sat.dtype(f"f{bits}")
    info = np.finfo(kind.numpy)
    values = [0, info.tiny, 0.5, 1, 1.5, 2.5, 2.0**info.nmant, math.inf, math.nan, 65520, 1 + 2**-11, 2**-25]
    values += [2.0**k for k in (-126, 4, 7, 8, 31, 32, 63, 64)]
    sizes = {(kind.encode(float(x)) + nudge) % (1 << bits - 1) for x in values for nudge in (-1, 0, 1)}
    return sorted(size | sign << bits - 1 for size in sizes for sign in (0, 1))


def operands_for(case, program):
    """Random values, then every pair of edge values, beside a random third one."""
    rng, pools = np.random.default_rng(0), [np.array(edges(t), np.uint64) for t in case.operands]
    paired = [grid.ravel() for grid in np.meshgrid(*pools[:2])]
    paired += [rng.choice(pool, len(paired[0])) for pool in pools[2:]]
    return {
        x: np.concatenate([drawn, words.astype(x.type.unsigned.numpy).view(x.type.numpy)])
        for (x, drawn), words in zip(sample(program.inputs, RANDOM_LANES).items(), paired, strict=True)
    }


def natively(library, name, inputs, result_type):
    lanes = np.zeros((len(next(iter(inputs.values()))), WORDS_A_LANE), np.uint64)
    for k, values in enumerate(inputs.values()):
        lanes[:, k] = bits_of(values)
    library.each(library[f"run_{name}"], ctypes.c_void_p(lanes.ctypes.data), ctypes.c_long(len(lanes)))
    return lanes[:, -1].astype(result_type.unsigned.numpy).view(result_type.numpy)


def wrong_lanes(case, inputs, ours, is_specified, theirs):
    if case.keeps_bits:
        return (bits_of(ours) != bits_of(theirs)) | ~is_specified
    is_close = same_values(ours, theirs)
    if case.ulps:
        is_close |= bits_of(ours) - bits_of(theirs) + case.ulps <= 2 * case.ulps
    may_be_open = np.zeros(len(theirs), bool)
    for values in (*inputs.values(), theirs):
        if values.dtype == np.float32:  # a target may flush it
            may_be_open |= is_subnormal(values)
    if "%sum" in case.body:
        with np.errstate(all="ignore"):
            may_be_open |= is_subnormal(sum(inputs.values())) & (case.operands[0] == "float")
    if re.search(r"fm(in|ax)f?\(|m(in|ax)num", case.body):  # these leave open which zero wins
        may_be_open |= sum(values == 0 for values in inputs.values()) > 1
    return ~is_close | ~(is_specified | may_be_open)


@pytest.mark.parametrize("group", GROUPS)
def test_each_case_computes_what_llvm_makes_of_it(group, tmp_path):
    cases = {f"case{k}": case for k, case in enumerate(GROUPS[group])}
    native = [function(name, c, c.reference or c.body) + on_lane(name, c) for name, c in cases.items()]
    command = [
        require_tool("clang-22"),
        "-x",
        "ir",
        "-",
        "-w",
        "-fPIC",
        "-shared",
        "-lm",
        "-o",
        tmp_path / "a.so",
    ]
    subprocess.run(command, input="".join([PRELUDE, C_DECLARATIONS, *native]), text=True, check=True)
    library = ctypes.CDLL(tmp_path / "a.so")
    text = "".join([C_DECLARATIONS, *(function(name, case, case.body) for name, case in cases.items())])
    faults = []
    for program, (name, case) in zip(read_functions(text, "cases.ll"), cases.items(), strict=True):
        assert isinstance(program, sat.Program), program.error
        inputs = operands_for(case, program)
        theirs = natively(library, name, inputs, program.outputs[0].type)
        [ours], [is_specified] = run_specified(program.outputs, inputs)
        ours = np.broadcast_to(ours, theirs.shape)
        if (wrong := np.flatnonzero(wrong_lanes(case, inputs, ours, is_specified, theirs))).size:
            *given, found, expected = (hex(bits_of(x)[wrong[0]]) for x in (*inputs.values(), ours, theirs))
            faults.append(f"{case.body}\nat {given} gives {found}, or leaves it open; LLVM has {expected}")
    assert not faults, "\n\n".join(faults)


def instructions_in(result):
    return re.findall(r"\bv_(?!mov_)\w+", result.asm)


AMD_INSTRUCTIONS = [
    ("amdgcn.mul.i24", "i32", 2, "", "v_mul_i32_i24"),
    ("amdgcn.mul.u24", "i32", 2, "", "v_mul_u32_u24"),
    ("amdgcn.mulhi.i24", "i32", 2, "", "v_mul_hi_i32_i24"),
    ("amdgcn.mulhi.u24", "i32", 2, "", "v_mul_hi_u32_u24"),
    ("amdgcn.sad.u8", "i32", 3, "", "v_sad_u8"),
    ("amdgcn.sad.u16", "i32", 3, "", "v_sad_u16"),
    ("amdgcn.alignbyte", "i32", 3, "", "v_alignbyte_b32"),
    ("amdgcn.sbfe", "i32", 3, "", "v_bfe_i32"),
    ("amdgcn.ubfe", "i32", 3, "", "v_bfe_u32"),
    ("amdgcn.perm", "i32", 3, "", "v_perm_b32"),
    ("amdgcn.lerp", "i32", 3, "", "v_lerp_u8"),
    ("amdgcn.sdot4", "i32", 3, ", i1 false", "v_dot4_i32_i8"),
    ("amdgcn.udot4", "i32", 3, ", i1 false", "v_dot4_u32_u8"),
    *(
        (f"amdgcn.{name}", t, 1, "", f"v_{name.removesuffix('2')}_f{FLOATS[t]}")
        for name in ("rcp", "rsq", "sqrt", "exp2", "log")
        for t in FLOATS
        if t != "double" or name in ("rcp", "rsq")
    ),
]


@pytest.mark.parametrize(("name", "t", "arity", "tail", "instruction"), AMD_INSTRUCTIONS)
def test_an_amd_intrinsic_is_the_instruction_that_llvm_picks(name, t, arity, tail, instruction):
    """No CPU runs these, so AMD's pseudocode stands in for the GPU."""
    parameters = ", ".join(f"{t} %{x}" for x in "abc"[:arity])
    text = f"define {t} @f({parameters}) {{\n%r = call {t} @llvm.{name}({parameters}{tail})\nret {t} %r\n}}"
    command = [require_tool("llc-22"), "-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx950"]
    listing = subprocess.run(command, input=text, capture_output=True, text=True, check=True).stdout
    assert instruction in listing.replace("dot4c", "dot4")
    program = from_llvm(text)
    if t != "i32":
        assert instructions_in(sat.optimize(program, target="cdna3")) == [instruction]
        return
    meaning, inputs = opcode_program(instruction, "cdna"), sample(program.inputs, 5000)
    given = {x: values.view(x.type.numpy) for x, values in zip(meaning.inputs, inputs.values(), strict=True)}
    [ours], [theirs] = run(program.outputs, inputs), run(meaning.outputs, given)
    assert np.array_equal(bits_of(ours), bits_of(theirs))


def test_nothing_that_the_importer_reads_lacks_a_case():
    text = "\n".join(case.body for cases in GROUPS.values() for case in cases)
    opcodes = set(re.findall(r"(?:= |^ *)(\w+) ", text, re.MULTILINE))
    assert HANDLERS.keys() - opcodes == {"ret", "unreachable"}  # a case is a body that goes on to its `ret`
    called = {*re.findall(r"@llvm\.([\w.]+)\(", text), *(name for name, *_ in AMD_INSTRUCTIONS)}
    called |= {name for _, name, *_ in FUNCTIONS}
    assert intrinsics.MEANINGS.keys() - called == {"amdgcn.sudot4"}  # the next test has it


@pytest.mark.parametrize(("flag", "plain"), [("true", "sdot4"), ("false", "udot4")])
def test_a_dot_product_with_stated_signs_is_the_plain_one(flag, plain):
    def outputs(call):
        return imported(
            f"%r = call i32 @llvm.amdgcn.{call}, i32 %c, i1 false)", "i32 %a, i32 %b, i32 %c", "i32"
        ).outputs

    [stated], [expected] = (
        outputs(f"sudot4(i1 {flag}, i32 %a, i1 {flag}, i32 %b"),
        outputs(f"{plain}(i32 %a, i32 %b"),
    )
    assert stated is expected


def imported(body, parameters="float %a, float %b", result="float", ulps=None):
    metadata = f"!0 = !{{float {ulps}}}" if ulps else ""
    return from_llvm(f"define {result} @f({parameters}) {{\n{body}\nret {result} %r\n}}\n{metadata}")


@pytest.mark.parametrize(
    ("body", "ulps", "expected"),
    [
        ("fdiv float %a, %b", None, "a / b"),
        ("fdiv nnan ninf nsz arcp contract float %a, %b", None, "a / b"),
        ("fdiv float %a, %b, !fpmath !0", 1.0, "a / b"),
        ("fdiv afn float %a, %b", None, "approx_div(a, b)"),
        ("fdiv fast float %a, %b", None, "approx_div(a, b)"),
        ("call float @llvm.sqrt(float %a)", None, "sqrt(a)"),
        ("call float @llvm.sqrt(float %a), !fpmath !0", 0.5, "sqrt(a)"),
        ("call float @llvm.sqrt(float %a), !fpmath !0", 3.0, "approx_sqrt(a)"),
        ("tail call afn float @llvm.sqrt(float %a)", None, "approx_sqrt(a)"),
        ("call nsz float @llvm.minimumnum(float %a, float %b)", None, "min(a, b)"),
        ("call float @llvm.maximumnum(float %a, float 1.0)", None, "max(a, 1.0)"),
    ],
)
def test_only_flags_and_fpmath_loosen_a_meaning(body, ulps, expected):
    assert imported(f"%r = {body}", ulps=ulps) == sat.parse(f"def f(a: f32, b: f32): return {expected}")


def test_a_quotient_keeps_its_fpmath_bound_where_the_reciprocal_would_be_flushed():
    program = imported("%r = fdiv float %a, %b, !fpmath !0", ulps=2.5)
    [quotient] = (node for node in program.nodes if node.op.name == "approx_div")
    b = np.float32([3e38, -1e38, 2.0**126, 3, 2.0**-126])
    assert np.all(abs(sat.evaluate(quotient.args[1], b=b)) <= 2.0**126)
    assert program.evaluate(a=b * np.float32(0.5 + 0.5 * (b < 1)), b=b)[0].tolist() == [0.5, 1, 0.5, 0.5, 1]
    narrow = imported("%r = fdiv half %a, %b, !fpmath !0", "half %a, half %b", "half", ulps=2.5)
    assert narrow.outputs[0].op.name == "div"


@pytest.mark.parametrize(
    ("body", "t", "result", "instructions"),
    [
        ("%r = call i32 @llvm.sadd.sat(i32 %a, i32 %b)", "i32", "i32", ["v_add_nc_i32"]),
        ("%r = call i32 @llvm.ssub.sat(i32 %a, i32 %b)", "i32", "i32", ["v_sub_nc_i32"]),
        ("%r = fneg float %a", "float", "float", ["v_xor_b32"]),
        ("%r = call float @llvm.fabs(float %a)", "float", "float", ["v_and_b32"]),
        ("%r = call float @llvm.copysign(float %a, float %b)", "float", "float", ["v_bfi_b32"]),
        ("%n = fneg float %a\n%r = fmul float %n, %b", "float", "float", ["v_mul_f32"]),
        ("%r = call float @llvm.minimumnum(float %a, float %b)", "float", "float", ["v_min_f32"]),
        (
            "%n = fneg float %a\n%r = call float @llvm.maxnum(float %b, float %n)",
            "float",
            "float",
            ["v_max_f32"],
        ),
        (
            "%p = fmul float %a, %b\n%q = call float @llvm.maxnum(float %p, float 0.0)\n"
            "%r = call float @llvm.minnum(float %q, float 1.0)",
            "float",
            "float",
            ["v_mul_f32"],
        ),
    ],
)
def test_exact_meanings_still_take_one_instruction(body, t, result, instructions):
    best = sat.optimize(imported(body, f"{t} %a, {t} %b", result), target="rdna3")
    assert instructions_in(best) == instructions
    assert best.verify().status == "proved"


@pytest.mark.parametrize("target", ["rdna3", "agx"])
def test_a_test_for_subnormals_uses_no_float_instruction(target):
    program = imported("%r = call i1 @llvm.is.fpclass.f32(float %a, i32 144)", "float %a", "i1")
    assert program.evaluate(a=[1e-40, -1e-45, 0.0, 2.0**-126])[0].tolist() == [True, True, False, False]
    assert not re.search(r"_f32|\bf[a-z]", sat.optimize(program, target=target).asm)


def test_canonicalize_quiets_a_signalling_nan():
    body = "%x = bitcast i32 %a to float\n%y = call float @llvm.canonicalize(float %x)"
    body += "\n%r = bitcast float %y to i32"
    assert imported(body, "i32 %a", "i32").evaluate(a=0xFF800001) == [0xFFC00001]
