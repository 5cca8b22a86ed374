"""Vectors, storage floats and the functions, through each language and back against the evaluator.

A caller passes parameter or result number n in the cell of 32 bytes at n, and a bool lane as a byte.
"""

import ctypes
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from formats.emit.compiled import AMD, INPUTS, OUTPUTS, STACK, bodies, clang, tool
from formats.emit.hardware import as_modelled
from formats.emit.lane import Lane

import saturate as sat
from saturate.formats.emit.hip import HIP
from saturate.formats.emit.llvm import declared
from saturate.formats.emit.metal import METAL
from saturate.formats.emit.ports import Port
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import variables
from saturate.ir.lanes import lane_variables, scalarized
from saturate.ir.numerics import bits_of, reinterpret
from saturate.ir.sampling import same_values, sample
from saturate.ir.types import u8, u32, u64

CELL, LANES = 32, 200
EXACT = [
    ("a: f16x2, b: f16x2", "fma(a, b[1], -a)"),
    ("a: f16x3, b: i16x3", "a + a, b >> 1"),
    ("a: i16x4, b: u8x4", "max(a, i16(b)), b + 1, i8(a)[3]"),
    ("a: u8x2, b: i8x3", "a * 3, b - 1, vector(a[0], a[1], u8(b[2]))"),
    ("a: f32x4, n: i32x4[0, 99]", "a * f32(n), n // 7"),
    ("a: u64x2, p: boolx2", "select(p, a + 1, a), a < 5"),
    ("a: bf16, b: bf16x2", "a * b, -a, f32(a)"),
    ("a: f8e4m3x4, b: f8e5m2", "f32(a), f16(b)"),
    ("a: f32x4", "f8e4m3(a), f8e5m2(a[0]), f4e2m1(a), f4e2m1(a[1]), f8e5m2(vector(a[2], a[3]))"),
    ("a: f4e2m1x8, b: f4e2m1x3, c: f4e2m1", "f16(a[7]), -a, abs(b), f32(c)"),
    ("x: f32, h: f16, n: i32, k: i16", "ldexp(x, n), ldexp(h, n), ldexp(h, i32(k)), x * f32(1 << u32(n))"),
    ("x: f32, y: f32, g: f16, h: f16", "copysign(x, y), copysign(g, h), med3(x, y, 1.0), med3(g, h, -g)"),
    ("x: f32, y: f32", "pack_f16_rtz(x, y), pack_snorm16(x, -y), pack_unorm16(x, y), min(max(x, 1.0), 6.0)"),
    ("a: u32, b: i32", "pack_u16_sat(a, u32(b)), pack_i16_sat(i32(a), b), pack_u8_sat(a)"),
    ("a: f16x2, b: f16x2, c: f32", "dot2(a, b, c)"),
    ("a: u8x2, b: i8x2, c: f32", "dot2_bf16(bf16(a), bf16(b), c)"),
]
APPROXIMATE = [("x: f32, y: f32, h: f16", "exp(x), log(x), cos(x), tanh(x), pow(x, y), cos(h), exp(h)")]


@cache
def optimized(target, cases):
    texts = (f"def f{k}({inputs}): return {outputs}" for k, (inputs, outputs) in enumerate(cases))
    return [sat.optimize(sat.parse(text), target, effort="fast") for text in texts]


def cpp_caller(k, program, dialect, header, space=""):
    def name(type_):
        element = dialect.types[type_.element.name]
        return f"{element} __attribute__((ext_vector_type({type_.lanes})))" if type_.is_vector else element

    types = [Port.of(x.type).declared for x in (*program.inputs, *program.outputs)]
    count, lines = len(program.inputs), []
    for n, type_ in enumerate(types):
        lines.append(f"typedef {name(type_)} T{n}; T{n} x{n};")
    moves = []
    for n, type_ in enumerate(types):
        cell = f"in + {CELL * n}" if n < count else f"out + {CELL * (n - count)}"
        places = [f"(({space} {name(type_.element)}*)({cell}))[{j}]" for j in range(type_.lanes)]
        lanes = [f"x{n}[{j}]" for j in range(type_.lanes)] if type_.is_vector else [f"x{n}"]
        listed = f"x{n} = T{n}{{{', '.join(places)}}};"
        moves += [listed] if n < count else [" ".join(map("{} = {};".format, places, lanes))]
    names = [f"x{n}" for n in range(len(types))]
    assigned = f"{names.pop()} = " if len(program.outputs) == 1 else ""
    call = f"[[clang::always_inline]] {assigned}optimized::{program.name}({', '.join(names)});"
    head = f'extern "C" {header} void run_{k}({space} char* in, {space} char* out) {{'
    return "\n".join([head, *lines, *moves[:count], call, *moves[count:], "}\n"])


def llvm_caller(k, program, pointer):
    lines, args = [f"define void @run_{k}({pointer} %in, {pointer} %out) {{"], []
    for n, type_ in enumerate(Port.of(x.type).declared for x in program.inputs):
        held = declared(u8.with_lanes(type_.lanes) if type_.kind == "bool" else type_)
        lines += [f"%p{n} = getelementptr i8, {pointer} %in, i32 {CELL * n}"]
        lines += [f"%h{n} = load {held}, {pointer} %p{n}, align 4"]
        lines += [
            f"%x{n} = {'trunc' if type_.kind == 'bool' else 'bitcast'} {held} %h{n} to {declared(type_)}"
        ]
        args.append(f"{declared(type_)} %x{n}")
    types = [Port.of(x.type).declared for x in program.outputs]
    returned = f"{{ {', '.join(map(declared, types))} }}" if types[1:] else declared(types[0])
    lines.append(f"%r = call {returned} @{program.name}({', '.join(args)}) alwaysinline")
    for n, type_ in enumerate(types):
        held = declared(u8.with_lanes(type_.lanes) if type_.kind == "bool" else type_)
        lines += [f"%r{n} = extractvalue {returned} %r, {n}" if types[1:] else f"%r0 = freeze {returned} %r"]
        lines += [
            f"%s{n} = {'zext' if type_.kind == 'bool' else 'bitcast'} {declared(type_)} %r{n} to {held}"
        ]
        lines += [f"%q{n} = getelementptr i8, {pointer} %out, i32 {CELL * n}"]
        lines += [f"store {held} %s{n}, {pointer} %q{n}, align 4"]
    return "\n".join([*lines, "ret void", "}\n"])


def in_cell(columns, type_, rng):
    """A row of bytes for each test: the lanes' bits, and then garbage."""
    width = 8 if type_.kind == "bool" else type_.bits
    bits = rng.integers(0, 2, (LANES, 8 * CELL), np.uint8)
    for k, column in enumerate(columns):
        unpacked = np.unpackbits(column.reshape(LANES, 1).view(np.uint8), axis=1, bitorder="little")
        bits[:, k * width : (k + 1) * width] = unpacked[:, :width]
    return np.packbits(bits, axis=1, bitorder="little")


def from_cell(rows, type_):
    if type_.bits == 4:
        rows = np.stack([rows, rows >> 4], -1).reshape(LANES, -1)
    return reinterpret(type_.numpy, rows.view(type_.unsigned.numpy)).T[: type_.lanes]


def check(result, execute, model=list):
    """`execute` maps the rows of the inputs' cells to those of the outputs'."""
    program, rng = result.program, np.random.default_rng(0)
    parts = {x: lane_variables(x) for x in program.inputs}
    inputs = sample([lane for lanes in parts.values() for lane in lanes], LANES)
    cells = [in_cell([inputs[lane] for lane in parts[x]], x.type, rng) for x in program.inputs]
    rows = execute(np.hstack(cells), len(program.outputs))
    lanes = scalarized(program.outputs, parts)
    for n, output in enumerate(program.outputs):
        wanted, masks = run_specified(model(lanes[output]), inputs)
        got = from_cell(np.ascontiguousarray(rows[:, CELL * n : CELL * (n + 1)]), output.type)
        for a, b, mask in zip(wanted, got, masks, strict=True):
            assert np.mean(mask) > 0.5
            assert (same_values(a, np.ascontiguousarray(b)) | ~mask).all(), (program, n)


def on_gpu(body, processor):
    def execute(rows, count):
        lane, given = Lane(processor, ieee=True), {}
        for token, value in {"v[0:1]": u64(INPUTS), "v[2:3]": u64(OUTPUTS), "s32": u32(STACK)}.items():
            lane.write(token, value)
        for k, column in enumerate(rows.view(np.uint32).T):
            given[word := sat.var(f"word {k}", u32)] = np.ascontiguousarray(column)
            lane.store(INPUTS + 4 * k, word)
        lane.run(body)
        stored = [lane.word(OUTPUTS + at) for at in range(0, CELL * count, 4)]
        words = run(stored, sample(variables(stored), LANES) | given)
        return np.stack([np.resize(bits_of(x), LANES) for x in words], -1).view(np.uint8)

    return execute


def check_on_cpu(source, results, tmp_path):
    options = ["-fPIC", "-w", "-O1", "-fsigned-char", "-I", Path(__file__).parent]
    tool("clang++-22", *options, "-shared", source, "-o", tmp_path / "functions.so")
    library = ctypes.CDLL(str(tmp_path / "functions.so"))
    for k, result in enumerate(results):

        def execute(rows, count, k=k):
            outputs = np.zeros((LANES, CELL * count), np.uint8)
            for given, written in zip(rows, outputs, strict=True):
                library[f"run_{k}"](*(ctypes.c_void_p(x.ctypes.data) for x in (given, written)))
            return outputs

        check(result, execute)


@pytest.mark.parametrize("language", ["hip", "llvm"])
@pytest.mark.parametrize("target", AMD)
def test_what_llvm_makes_of_it_equals_the_evaluator(target, language):
    results, processor = optimized(target, (*EXACT, *APPROXIMATE)), sat.target(target).machine.processor
    if language == "hip":
        options = HIP, "__device__ __attribute__((used))", "__attribute__((address_space(1)))"
        text = "".join(x.emit("hip") + cpp_caller(k, x.program, *options) for k, x in enumerate(results))
        assembly = clang(text, processor)
    else:
        pointer, options = "ptr addrspace(1)", ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={processor}", "-O3"]
        text = "".join(x.emit("llvm") + llvm_caller(k, x.program, pointer) for k, x in enumerate(results))
        assembly = tool("llc-22", *options, text=tool("opt-22", *options, "-S", text=text))
    for result, body in zip(results, bodies(assembly), strict=True):
        check(result, on_gpu(body, processor), as_modelled)
    wanted = ["v_pk_fma_f16", "v_ldexp_f32", "v_med3", "v_dot2", "v_cos_f32", "rtz_f16_f32", "norm_i16_f32"]
    wanted += ["v_cvt_f32_fp8", "v_cvt_pk_bf8_f32"] * (target == "rdna4")
    assert [mnemonic for mnemonic in wanted if mnemonic not in assembly] == []


def test_metal_equals_the_evaluator_on_this_cpu(tmp_path):
    results = optimized("agx", tuple(EXACT))
    text = "".join(x.emit("metal") + cpp_caller(k, x.program, METAL, "") for k, x in enumerate(results))
    (tmp_path / "metal.cpp").write_text(text + optimized("agx", tuple(APPROXIMATE))[0].emit("metal"))
    check_on_cpu(tmp_path / "metal.cpp", results, tmp_path)


def test_llvm_ir_for_no_amd_gpu_equals_the_evaluator_on_this_cpu(tmp_path):
    results = optimized("agx", tuple(EXACT))
    text = "".join(x.emit("llvm") + llvm_caller(k, x.program, "ptr") for k, x in enumerate(results))
    (tmp_path / "functions.ll").write_text(text)
    check_on_cpu(tmp_path / "functions.ll", results, tmp_path)


def test_a_pair_of_halves_is_declared_as_each_language_does():
    result = optimized("rdna3", (*EXACT, *APPROXIMATE))[0]
    assert "f16x2 f0(f16x2 a, f16x2 b)" in result.emit("hip")
    assert "half2 f0(half2 a, half2 b)" in result.emit("metal")
    assert "<2 x half> @f0(<2 x half> %a, <2 x half> %b)" in result.emit("llvm")
