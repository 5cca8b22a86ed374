import ctypes.util
import subprocess
from pathlib import Path

import llvmlite.binding as llvm
import numpy as np
import pytest
from support import require_tool

from saturate.errors import InputError
from saturate.formats.files import load, read_programs
from saturate.formats.llvm import from_llvm, read_functions
from saturate.ir.evaluate import run_specified
from saturate.ir.sampling import same_values, sample
from saturate.ir.text.entries import Failure
from saturate.ir.text.parser import parse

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
        ("float f(float x) { return __builtin_elementwise_tan(x); }", "the intrinsic llvm.tan"),
        ('int f(int x) { __asm__("" : "+r"(x)); return x; }', "inline assembly"),
        ("int f(int x) { return x < 2 ? x : f(x - 1) * f(x - 2); }", "recursion"),
        ("int copysignf(int); int f(int x) { return copysignf(x); }", "a call of @copysignf"),
        ("_BitInt(5) f(int x) { return x; }", "an argument or result of type i5"),
        (
            "struct S { int *p; }; int f(int x) { struct S a = {&x}, b = a; return *b.p; }",
            "a copy of memory that holds a pointer",
        ),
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
