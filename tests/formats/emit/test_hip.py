"""Emitted HIP goes through clang, and what clang makes runs by AMD's pseudocode against the evaluator."""

import re
from statistics import geometric_mean

import pytest
from formats.emit.compiled import AMD, clang, faults, from_hip, tool
from formats.emit.programs import awkwardly_named, corpus_results, optimized, results
from random_programs import random_program

import rulesets
import saturate as sat

KERNEL = 'extern "C" __attribute__((global)) void kernel'
LANE = "__builtin_amdgcn_workitem_id_x()"


def arithmetic(assembly):
    """The mnemonics that cost something."""
    found = re.findall(r"(?:^\s*|:: )([vs]_\w+?)(?:_e32|_e64|_sdwa)?\b(?!_)", assembly, re.M)
    is_free = re.compile(
        r"[vs]_(dual_)?movk?_[bi](32|64)|s_(wait|nop|delay|clause|setpc|denorm|setreg)"
    ).match
    return [name.replace("_dual", "") for name in found if not is_free(name)]


def in_kernel(result, kernel):
    return clang(result.emit("hip") + KERNEL + kernel, result.target.machine.processor)


@pytest.mark.parametrize("target", AMD)
def test_what_clang_makes_of_it_equals_the_evaluator(target):
    chosen = results(target, 150)
    assert faults(chosen, from_hip(chosen)) == []


@pytest.mark.parametrize("target", AMD)
def test_the_same_on_uniform_inputs(target):
    chosen = results(target, 50)
    assert faults(chosen, from_hip(chosen, is_uniform=True)) == []


def test_the_check_sees_a_wrong_instruction():
    result = optimized("a: u32, b: u32", "a - b", "rdna3")
    [body] = from_hip([result])
    assert faults([result], [body.replace("v_sub_nc", "v_add_nc")])


@pytest.mark.parametrize("target", AMD)
def test_the_corpora_need_no_instruction_in_asm_and_stay_short(target):
    chosen = corpus_results(target)
    assert not any(re.search(r'asm\("[^"]', result.emit("hip")) for result in chosen)
    pairs = zip(from_hip(chosen), chosen, strict=True)
    assert geometric_mean((len(arithmetic(body)) + 1) / (x.instruction_count + 1) for body, x in pairs) < 1.08


@pytest.mark.parametrize(
    ("parameters", "output", "mnemonic"),
    [
        ("a: u32[0, 999], b: u32", "a * 77 + b", "v_mad_u32_u24"),
        ("a: i32[-99, 99], b: i32[-99, 99]", "a * b", "v_mul_i32_i24"),
        ("a: u32, b: u32, c: u32", "permute(a, b, c)", "v_perm_b32"),
        ("a: u32, b: u32, c: u32", "signed_dot4(a, b, c)", "v_dot4_i32_iu8"),
        ("a: u32, b: u32, c: u32", "byte_distance(a, b, c)", "v_sad_u8"),
        ("a: u32, b: u32", "a >> 5 | b << 27", "v_alignbit_b32"),
        ("a: u32, b: u32", "signed_add_sat(a, b)", "v_add_nc_i32"),
        ("a: f16, b: f32", "f32(a) + b", "v_fma_mix_f32"),
        ("a: f32, b: f32", "min(max(a * b, 0.0), 1.0)", "v_mul_f32"),
        ("a: f32", "exp2(a)", "v_exp_f32"),
    ],
)
def test_clang_picks_the_one_instruction(parameters, output, mnemonic):
    result = optimized(parameters, output, "rdna3")
    assert arithmetic(result.asm) == arithmetic(from_hip([result])[0]) == [mnemonic]


@pytest.mark.parametrize("target", AMD)
@pytest.mark.parametrize(
    ("parameters", "output"),
    [
        ("a: u32, b: u32, c: u32, d: u32", "select(select(a == b, c < d, a < b), a, d)"),
        ("x: f32, y: f32", "f16(x * y), f16(x * 0.9)"),
        ("a: f16, b: u8", "f16(f32(a) * f32(b))"),
        ("x: f32, y: f32", "x * y + y, max(x, y), x / y, sqrt(x)"),
        ("x: f64, y: f64", "x / y, sqrt(x)"),
        ("a: u32, b: u32", "bitcast(bitcast(a, f16x2) * bitcast(b, f16x2), u32)"),
        ("a: u32, b: u32", "bitcast(max(bitcast(a, i16x2), bitcast(b, i16x2)) >> 3, u32)"),
    ],
)
def test_delicate_programs(parameters, output, target):
    result = optimized(parameters, output, target)
    assert faults([result], from_hip([result])) == []


@pytest.mark.parametrize(("target", "wait"), [("rdna3", "s_waitcnt_depctr"), ("cdna3", "s_nop")])
def test_clang_sees_a_hazard_with_a_neighbour(target, wait):
    result = optimized("x: f32, y: f32", "max(x, 0.0) + y", target)
    kernel = f"(float* p) {{ p[{LANE}] = optimized::f(__builtin_amdgcn_exp2f(p[{LANE}]), 2.0f); }}"
    assert re.search(rf"v_exp_f32.*\n\s*{wait}", in_kernel(result, kernel))


def test_uniform_work_is_scalar_and_leaves_the_loop():
    result = optimized("i: u32[0, 783]", "i // 28 * 40 + i % 28", "rdna3")
    loop = f"for (int k = 0; k < n; k++) p[k * {LANE}] += optimized::f(i);"
    before, _, body = in_kernel(result, f"(unsigned* p, unsigned i, int n) {{ {loop} }}").partition("Loop")
    assert "s_mul" in before and "_u24" not in before + body and "s_mul" not in body


def without_clangs_help(name):
    """The target as a user's own, of whose instructions nothing says that clang selects them."""
    text = rulesets.TARGETS[name].read_text().replace("selected_by_clang()", "")
    return sat.Target(name, ((text, "own"),))


@pytest.mark.parametrize("name", ["rdna3", "cdna3"])
def test_inline_assembly_equals_the_evaluator(name):
    target = without_clangs_help(name)
    programs = [random_program(seed, extensions=True) for seed in range(150)]
    programs += [x.program for x in corpus_results(name)[:48]]
    chosen = [sat.optimize(program, target, effort="fast") for program in programs]
    bodies = from_hip(chosen)
    assert sum("ASMSTART" in body for body in bodies) > 130
    assert faults(chosen, bodies) == []
    tool("llvm-mc-22", "-triple=amdgcn", f"-mcpu={target.machine.processor}", text="".join(bodies))


OWN = """
@instruction("v_sub_u32 {t0}, {a}, {b}\\nv_mul_hi_u32 {d}, {t0}, {t0}", cost(1), temporaries=(u32,))
def own(a: u32, b: u32):
    return high_word(mul_wide(a - b, a - b))
"""


@pytest.mark.parametrize(
    ("target", "before", "after"),
    [
        ("rdna3", r"s_waitcnt_depctr 0xfff\n\t", ""),
        ("rdna4", "", ""),
        ("cdna3", r"s_nop 7\n\ts_nop 7\n\ts_nop 2\n\t", r"\n\ts_nop 2"),
    ],
)
def test_an_own_instruction_declares_what_it_writes_and_waits_on_both_sides(target, before, after):
    own = sat.target(target).extended(OWN)
    text = optimized("a: u32, b: u32", "mulhi(a - b, a - b)", own).emit("hip")
    lines = r"v_sub_u32 %0, %2, %3\n\tv_mul_hi_u32 %1, %0, %0"
    assert f'asm("{before}{lines}{after}" : "=&v"(t0), "=&v"(t1) : "v"(a), "v"(b));' in text


def test_any_name_and_a_load_give_valid_code():
    chosen = awkwardly_named()
    assert faults(chosen, from_hip(chosen)) == []
