"""Emitted LLVM IR runs against the evaluator: as llc compiles it for each AMD GPU, and on this CPU."""

import pytest
from formats.emit.compiled import AMD, faults, from_llvm, tool
from formats.emit.on_cpu import check_on_cpu, exact
from formats.emit.programs import awkwardly_named, results

from saturate.formats.emit.names import Names


@pytest.mark.parametrize("target", AMD)
def test_what_llc_makes_of_it_equals_the_evaluator(target):
    chosen = results(target, 150)
    assert faults(chosen, from_llvm(chosen)) == []


def llvm_runner(k, program):
    def kind(type_):
        return {16: "half", 32: "float", 64: "double"}[type_.bits] if type_.is_float else f"i{type_.bits}"

    types, count = [kind(x.type) for x in (*program.inputs, *program.outputs)], len(program.inputs)
    lines = [f"define void @run_{k}(ptr %c, i32 %i) {{"]
    for n, type_ in enumerate(types):
        lines += [f"%a{n} = getelementptr ptr, ptr %c, i32 {n}", f"%b{n} = load ptr, ptr %a{n}"]
        lines += [f"%p{n} = getelementptr {type_}, ptr %b{n}, i32 %i", f"%x{n} = load {type_}, ptr %p{n}"]
    returned = f"{{ {', '.join(types[count:])} }}" if program.outputs[1:] else types[-1]
    args = ", ".join(f"{types[n]} %x{n}" for n in range(count))
    lines.append(f"%r = call {returned} @{Names().take(program.name)}({args})")
    for n in range(count, len(types)):
        part = f"extractvalue {returned} %r, {n - count}" if program.outputs[1:] else f"freeze {returned} %r"
        lines += [f"%r{n} = {part}", f"store {types[n]} %r{n}, ptr %p{n}"]
    return "\n".join([*lines, "ret void", "}", ""])


def test_it_equals_the_evaluator_on_this_cpu(tmp_path):
    chosen = exact(results("agx", 100))
    text = "".join(x.emit("llvm") + llvm_runner(k, x.program) for k, x in enumerate(chosen))
    (tmp_path / "functions.ll").write_text(text)
    check_on_cpu(tmp_path / "functions.ll", chosen, tmp_path)


def test_any_name_and_a_load_give_valid_code():
    for result in awkwardly_named():
        assert "global_load_u8" in tool(
            "llc-22", "-mtriple=amdgcn", "-mcpu=gfx1100", text=result.emit("llvm")
        )
