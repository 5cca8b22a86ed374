"""Emitted Metal runs as C++ on this CPU against the evaluator, with and without fast math."""

from pathlib import Path

import pytest
from formats.emit.compiled import tool
from formats.emit.on_cpu import check_on_cpu, exact
from formats.emit.programs import awkwardly_named, optimized, results

import saturate as sat
from saturate.errors import UnsupportedError
from saturate.formats.emit.metal import METAL
from saturate.formats.emit.names import Names
from saturate.ir.expr import var

# Metal's compiler lets a pragma turn contraction off, as clang does in this mode.
FAST_MATH = ("-O2", "-ffast-math", "-ffp-contract=fast-honor-pragmas")


def check(chosen, tmp_path, options, edit=str):
    text = ""
    for k, result in enumerate(chosen):
        program, name = result.program, Names().take(result.name)
        types = [METAL.types[x.type.name] for x in (*program.inputs, *program.outputs)]
        cells = [f"(({type_}*)c[{n}])[i]" for n, type_ in enumerate(types)]
        assigned = f"{cells.pop()} = " if len(program.outputs) == 1 else ""
        call = f"{assigned}optimized::{name}({', '.join(cells)})"
        text += f'{edit(result.emit("metal"))}extern "C" void run_{k}(void** c, int i) {{ {call}; }}\n'
    (tmp_path / "metal.cpp").write_text(text)
    check_on_cpu(tmp_path / "metal.cpp", chosen, tmp_path, *options)


def without_pragmas(text):
    return text.replace("#pragma", "//")


@pytest.mark.parametrize("options", [(), FAST_MATH], ids=["default", "fast math"])
def test_it_equals_the_evaluator(options, tmp_path):
    check(exact(results("agx", 150)), tmp_path, options)


def test_floats_need_the_pragmas(tmp_path):
    result = optimized("x: f32", "(x + 8388608.0) - 8388608.0", "agx")
    assert "#pragma METAL fp math_mode(safe)\n#pragma METAL fp contract(off)" in result.emit("metal")
    with pytest.raises(AssertionError):
        check([result], tmp_path, FAST_MATH, without_pragmas)


def test_integers_are_not_computed_in_floats(tmp_path):
    result = optimized("i: u32[0, 783]", "i // 28 * 40 + i % 28", "agx")
    assert "fmadd" in result.asm
    assert f"The listing costs {result.cost:g}" in result.emit("metal")
    assert not any(word in result.emit("metal").partition("#include")[2] for word in ("float", "half"))
    whole = [x for x in results("agx", 0) if not any(node.type.is_float for node in x.program.nodes)]
    check([result, *whole], tmp_path, FAST_MATH, without_pragmas)


def test_any_name_and_a_load_give_valid_code():
    for result in awkwardly_named():
        tool(
            "clang-22", "-xc++", "-fsyntax-only", "-I", Path(__file__).parent, "-", text=result.emit("metal")
        )


def test_doubles_are_refused():
    with pytest.raises(UnsupportedError, match="f64"):
        sat.optimize(var("x", "f64") + 1.0).emit("metal")
