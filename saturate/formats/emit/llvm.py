"""A function in LLVM IR with the optimized structure."""

from typing import NoReturn

from saturate.formats.emit.function import Function
from saturate.formats.llvm.instructions import InstructionWriter, constant_text
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import spelled
from saturate.ir.types import f16, f32


def _parameter(variable: Expr, name: str) -> str:
    type_, promise = variable.type, ""
    if variable.range and variable.range != (type_.min, type_.max):
        low, end = (constant_text(x & type_.mask, type_) for x in (variable.range[0], variable.range[1] + 1))
        promise = f" range({spelled(type_)} {low}, {end})"
    return f"{spelled(type_)}{promise} %{name}"


class _LlvmBody(InstructionWriter):
    def __init__(self, function: Function) -> None:
        super().__init__(is_for_amd=function.code.target.machine.processor.startswith("gfx"))
        self._function = function
        self.texts |= {x: f"%{name}" for x, name in function.inputs.items()}

    def _new_name(self) -> str:
        return f"%{self._function.names.temporary()}"

    def _refuse(self, what: str) -> NoReturn:
        self._function.refuse(what)

    def _operand(self, node: Expr, position: int) -> str:
        text, [*_, source] = self.texts[node.args[position]], node.op.operands
        if (
            node.op.name == "cast"
            and (source, node.type) == (f32, f16)
            and node.args[0].args
            and self.is_for_amd
        ):
            # llc would merge a product into v_fma_mixlo_f16, which rounds once and loses a -0.
            return self.add(f'call float asm "", "=v,0"(float {text}) memory(none) nounwind willreturn')
        return text


def write(function: Function) -> list[str]:
    body, types = _LlvmBody(function), list(map(spelled, function.types))
    results = list(map(body.value, function.structure()))
    returned, result = types[0], results[0]
    if results[1:]:
        returned, result = f"{{ {', '.join(types)} }}", "poison"
        for k, (type_, value) in enumerate(zip(types, results, strict=True)):
            result = body.add(f"insertvalue {returned} {result}, {type_} {value}, {k}")
    processor = function.code.target.machine.processor
    notes = ["LLVM selects the instructions anew."]
    notes += [f"Compile with llc -mtriple=amdgcn -mcpu={processor}."] * processor.startswith("gfx")
    parameters = ", ".join(map(_parameter, function.inputs, function.inputs.values()))
    return [
        *function.heading(";", notes),
        f"define {returned} @{function.name}({parameters}) {{",
        *body.lines,
        f"  ret {returned} {result}",
        "}",
    ]
