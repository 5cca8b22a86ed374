import ctypes.util
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from support import require_tool

from saturate.errors import InputError
from saturate.frontends.files import Failure, load, read_programs
from saturate.frontends.llvm import from_llvm, read_functions
from saturate.frontends.text import parse
from saturate.ir.evaluate import run_specified
from saturate.ir.sampling import same_values, sample

KERNELS = (Path(__file__).parent / "kernels.c").read_text()
HOST = ["--target=x86_64-linux-gnu"]
GPU = ["--target=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-nogpulib"]
HIP = ["--offload-arch=gfx1100", "--cuda-device-only", "-fgpu-rdc", "-nogpuinc", "-nogpulib"]
EXACT = ["-fwrapv", "-ffp-contract=off"]


def clang(source, *flags, language="c"):
    command = [require_tool("clang-22"), "-x", language, "-S", "-emit-llvm", *flags, "-o", "-", "-"]
    return subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout


def compiled(text):
    """LLVM's own machine code for a module."""
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    ctypes.CDLL(ctypes.util.find_library("m"), ctypes.RTLD_GLOBAL)
    machine = llvm.Target.from_default_triple().create_target_machine(opt=0)
    engine = llvm.create_mcjit_compiler(llvm.parse_assembly(text), machine)
    engine.finalize_object()
    return engine


def assert_runs_alike(program, engine, lanes=200):
    inputs = sample(program.inputs, lanes)
    [ours], [is_specified] = run_specified(program.outputs, inputs)
    types = [np.ctypeslib.as_ctypes_type(x.type.numpy) for x in (*program.outputs, *program.inputs)]
    native = ctypes.CFUNCTYPE(*types)(engine.get_function_address(program.name))
    theirs = np.array(list(map(native, *(x.tolist() for x in inputs.values()))), ours.dtype)
    assert np.mean(is_specified) > 0.5, program
    assert np.all(same_values(ours, theirs) | ~is_specified), program


@pytest.fixture(scope="module")
def native_kernels():
    return compiled(clang(KERNELS, "-O0", *EXACT))


@pytest.mark.parametrize(
    "flags", [[*HOST, "-O0", "-g"], [*HOST, "-O2"], [*GPU, "-O0"], [*GPU, "-O3", "-g"]], ids=str
)
def test_c_functions_compute_what_their_machine_code_does(native_kernels, flags):
    programs = read_functions(clang(KERNELS, *flags, *EXACT), "kernels.ll")
    assert [entry for entry in programs if isinstance(entry, Failure)] == []
    assert len(programs) == 22
    for program in programs:
        assert_runs_alike(program, native_kernels)


def integer_cases():
    for bits in (1, 5, 8, 24, 32, 64):
        t = f"i{bits}"
        for op in ("add", "sub", "mul", "and", "or", "xor"):
            yield t, t, f"%r = {op} {t} %a, %b"
        for op in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"):
            yield t, "i1", f"%r = icmp {op} {t} %a, %b"
        yield t, "i64", f"%r = {'sext' if bits < 64 else 'bitcast'} {t} %a to i64"
        if bits == 1:
            continue
        for op in ("udiv", "urem", "sdiv", "srem"):
            yield t, t, f"%c = or {t} %b, 1\n%d = and {t} %c, -3\n%r = {op} {t} %a, %d"
        for op in ("shl", "lshr", "ashr"):
            yield t, t, f"%c = urem {t} %b, {bits}\n%r = {op} {t} %a, %c"
        whole = ["sadd.sat", "ssub.sat", "uadd.sat", "usub.sat"] if bits % 8 == 0 and bits != 24 else []
        for op in ("smin", "smax", "umin", "umax", *whole):
            yield t, t, f"%r = call {t} @llvm.{op}.{t}({t} %a, {t} %b)"
        for op in ("sadd", "uadd", "ssub", "usub", "smul", "umul") if whole else ():
            call = f"%c = call {{{t}, i1}} @llvm.{op}.with.overflow.{t}({t} %a, {t} %b)"
            yield t, "i1", f"{call}\n%r = extractvalue {{{t}, i1}} %c, 1"
        for op in ("abs", "ctlz", "cttz"):
            yield t, t, f"%r = call {t} @llvm.{op}.{t}({t} %a, i1 false)"
        for op in ("ctpop", "bitreverse", *(["bswap"] if bits % 16 == 0 else [])):
            yield t, t, f"%r = call {t} @llvm.{op}.{t}({t} %a)"
        for op, amount in ("fshl", "%b"), ("fshr", "%b"), ("fshl", 3), ("fshr", 3), ("fshr", 0):
            yield t, t, f"%r = call {t} @llvm.{op}.{t}({t} %a, {t} %b, {t} {amount})"
        for op in ("scmp", "ucmp"):
            yield t, "i8", f"%r = call i8 @llvm.{op}.i8.{t}({t} %a, {t} %b)"


def float_cases():
    for op in "false oeq ogt oge olt ole one ord ueq ugt uge ult ule une uno true".split():  # noqa: SIM905
        yield "float", "i1", f"%r = fcmp {op} float %a, %b"
    for op in ("minimum", "maximum", "copysign"):
        yield "double", "double", f"%r = call double @llvm.{op}.f64(double %a, double %b)"
    for op in ("round", "ceil", "rint", "trunc"):
        yield "double", "double", f"%r = call double @llvm.{op}.f64(double %a)"
    for op, t in (("fptosi", "i8"), ("fptoui", "i8"), ("fptosi", "i64"), ("fptoui", "i32"), ("fptosi", "i5")):
        yield "double", t, f"%r = call {t} @llvm.{op}.sat.{t}.f64(double %a)"
    for mask in (3, *(1 << k for k in range(2, 10)), 0x1F8):
        yield "double", "i1", f"%r = call i1 @llvm.is.fpclass.f64(double %a, i32 {mask})"


def wrapped(name, operand, result, body):
    """A function of two words or floats that runs the body on them at the operand type."""
    outer = "i64" if operand[0] == "i" else operand
    step = "bitcast" if outer == operand else "trunc"
    returned = "i64" if result[0] == "i" else result
    return f"""define {returned} @{name}({outer} %x, {outer} %y) {{
        %a = {step} {outer} %x to {operand}
        %b = {step} {outer} %y to {operand}
        {body}
        %out = {"bitcast" if returned == result else "zext"} {result} %r to {returned}
        ret {returned} %out\n}}\n"""


def test_each_instruction_and_intrinsic_computes_what_llvm_makes_of_it():
    cases = [*integer_cases(), *float_cases()]
    text = "".join(wrapped(f"case{k}", *case) for k, case in enumerate(cases))
    engine, programs = compiled(text), read_functions(text, "cases.ll")
    assert [entry for entry in programs if isinstance(entry, Failure)] == []
    assert len(programs) == len(cases)
    for program in programs:
        assert_runs_alike(program, engine, lanes=150)


@pytest.mark.parametrize("flags", [[*HOST, "-O0"], [*HOST, "-O2"], [*GPU, "-O0"], [*GPU, "-O2"]], ids=str)
def test_struct_fields_and_stores_through_pointers_are_outputs(flags):
    source = """
        struct S { unsigned a; float b; unsigned char c; int d, e; };
        struct S fields(unsigned i, float x) {
            struct S s = {i / 28, x * x, i};
            if (i > 99) s.e = 7;
            return s;
        }
        void pointers(unsigned i, unsigned *row, unsigned *rest) {
            if (i & 1) *row = i / 28; else *row = 5;
            rest[1] = *row + 1;
            rest[0] = i % 28;
        }"""
    text = clang(source, *flags)
    fields, pointers = from_llvm(text, "fields"), from_llvm(text, "pointers")
    assert [x.tolist() for x in fields.evaluate(arg0=[57, 281], arg1=1.5)] == [
        [2, 10], [2.25, 2.25], [57, 25], [0, 0], [0, 7]
    ]  # fmt: skip
    assert [x.tolist() for x in pointers.evaluate(arg0=[57, 58])] == [[2, 5], [1, 2], [3, 6]]


def test_a_hip_device_function_keeps_its_names_and_its_assumed_range(tmp_path):
    source = """
        struct Place { unsigned row, col; };
        __attribute__((device)) Place place(unsigned i, int shift) {
            __builtin_assume(i < 784);
            __builtin_assume(shift >= -4 && shift <= 4);
            unsigned lane = __builtin_amdgcn_workitem_id_x();
            unsigned bytes = __builtin_amdgcn_perm(i, lane, 0x0c0c0400);
            return {i / 28 + shift, bytes + __builtin_amdgcn_ubfe(i, 2, 3)};
        }"""
    path = tmp_path / "place.LL"
    path.write_text(clang(source, *HIP, "-O2", "-fno-discard-value-names", language="hip"))
    program = load(path)
    assert program.name == "place"
    assert [(x.name, x.range) for x in program.inputs] == [
        ("i", (0, 783)), ("shift", (-4, 4)), ("workitem_id_x", (0, 1023))
    ]  # fmt: skip
    assert program.evaluate(i=0x123, shift=-3, workitem_id_x=0x245) == [7, 0x2345]


@pytest.mark.parametrize(
    ("parameter", "declared"),
    [
        ("i32 range(i32 0, 784)", "u32[0, 783]"),
        ("i32 range(i32 -8, 8)", "i32[-8, 7]"),
        ("i32 range(i32 5, 0)", "u32[5, 4294967295]"),
        ("i32 range(i32 5, -2147483648)", "u32[5, 2147483647]"),
        ("i32 signext", "i32"),
        ("i32", "u32"),
    ],
)
def test_attributes_give_inputs_their_sign_and_range(parameter, declared):
    program = from_llvm(f"define i32 @f({parameter} %x) {{\n ret i32 %x\n}}")
    assert program == parse(f"def f(x: {declared}): return x")


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        ("mul.i24.i32(i32 %x, i32 3)", -3 * 0x0FFF5B),
        ("mul.u24.i32(i32 %x, i32 3)", 3 * 0xF000A5),
        ("sbfe.i32(i32 %x, i32 4, i32 4)", -6),
        ("sbfe.i32(i32 %x, i32 4, i32 0)", 0),
        ("ubfe.i32(i32 %x, i32 4, i32 4)", 10),
        ("udot4(i32 %x, i32 16843009, i32 1, i1 false)", 0x12 + 0xF0 + 0xA5 + 1),
    ],
)
def test_amd_intrinsics(call, expected):
    program = from_llvm(f"define signext i32 @f(i32 %x) {{ %r = call i32 @llvm.amdgcn.{call} ret i32 %r }}")
    assert program.evaluate(x=0x12F000A5) == [expected]


def test_an_assumption_on_one_path_is_no_range():
    source = "unsigned f(unsigned i, int c) { if (c) { __builtin_assume(i < 8); return i / 3; } return i; }"
    assert from_llvm(clang(source, *HOST, "-O0")).inputs[0].range is None


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("int f(int n) { int s = 1; while (n-- > 0) s = s * s + n; return s; }", "the loop through block"),
        ("int f(int *p) { return *p; }", "a load from arg0 is not supported"),
        ("int g(int); int f(int x) { return g(x); }", "a call of @g, which is not defined here"),
        ("void f(int *p, int i) { p[i] = 1; }", "a store to a computed address"),
        ("void f(int *p, int i) { if (i) *p = 1; }", "a store to arg0 on only some paths"),
        ("int g; int f(void) { return g; }", "the global @g is not supported"),
        ("long f(long a) { return (__int128)a * a >> 64; }", "type i128 is not supported"),
        ("float f(float x) { return __builtin_elementwise_cos(x); }", "the intrinsic llvm.cos"),
        ('int f(int x) { __asm__("" : "+r"(x)); return x; }', "inline assembly"),
        ("int f(int x) { return x < 2 ? x : f(x - 1) * f(x - 2); }", "recursion"),
        ("int copysignf(int); int f(int x) { return copysignf(x); }", "a call of @copysignf"),
        ("_BitInt(5) f(int x) { return x; }", "an argument or result of type i5"),
        ("void f(int x) {}", "returns nothing"),
    ],
)
def test_what_is_unsupported_is_named_and_costs_only_its_function(tmp_path, source, cause):
    path = tmp_path / "f.ll"
    path.write_text(clang(source + " int good(int x) { return x + 1; }", *HOST, "-O0"))
    failure, good = read_programs(path)
    assert failure.name == "f"
    assert failure.error.startswith(f"{path}:")
    assert cause in failure.error
    assert good.evaluate(arg0=4) == [5]


def test_a_refusal_points_at_the_instruction():
    with pytest.raises(InputError, match=r"<llvm>:3: f: the instruction frem is not supported: `%b = frem"):
        from_llvm(
            "define float @f(float %x) {\n  %a = fneg float %x\n  %b = frem float %a, %x\n  ret float %b\n}"
        )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("define i32 @f() {\n  ret i32 %x\n}", "<llvm>:2: use of undefined value '%x'"),
        ("define i32 @f() {\n  ret i32", "<llvm>:2: expected value"),
        ("@g = global " + "[1 x " * 100_000, "nested more than 100 deep"),
        ("declare i32 @f()", "there is no program"),
        (
            "define i32 @f() {\n %a = add i32 %a, 1\n ret i32 %a\n}\n"
            '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}',
            "invalid LLVM IR: Only PHI nodes may reference their own value",
        ),
    ],
    ids=lambda value: value[:20],
)
def test_invalid_ir_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        from_llvm(text)
