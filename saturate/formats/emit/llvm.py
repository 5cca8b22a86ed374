"""A function in LLVM IR with the optimized structure."""

from collections.abc import Iterator
from typing import NoReturn

from saturate.formats.emit.function import Function
from saturate.formats.emit.ports import Port
from saturate.formats.llvm.instructions import InstructionWriter, constant_text
from saturate.formats.llvm.kernels.spelling import spelled_step
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import spelled
from saturate.ir.packed import PACKED
from saturate.ir.types import DType, bf16, f16, f32
from saturate.machine.code import Step, Value


def declared(type_: DType) -> str:
    element = "bfloat" if type_.element is bf16 else spelled(type_.element)
    return f"<{type_.lanes} x {element}>" if type_.is_vector else element


def _parameter(variable: Expr, name: str) -> str:
    type_, promise = Port.of(variable.type).declared, ""
    if variable.range and variable.range != (type_.min, type_.max):
        low, end = (
            constant_text(x & type_.mask, type_.element) for x in (variable.range[0], variable.range[1] + 1)
        )
        promise = f" range({spelled(type_.element)} {low}, {end})"
    return f"{declared(type_)}{promise} %{name}"


class _LlvmBody(InstructionWriter):
    def __init__(self, function: Function) -> None:
        super().__init__(is_for_amd=function.code.target.machine.processor.startswith("gfx"))
        self._function = function
        for variable, name in function.inputs.items():
            port = Port.of(variable.type)
            text = self._bitcast(f"%{name}", port.declared, port.held)
            for k, lane in enumerate(function.lanes[variable]):
                taken = f"extractelement {declared(port.held)} {text}, i32 {k}"
                self.texts[lane] = self.add(taken) if port.held.is_vector else text

    def result(self, port: Port, lanes: Iterator[Expr]) -> str:
        text, held = "poison", port.held
        for k in range(held.lanes):
            lane = self.value(next(lanes))
            placed = f"insertelement {declared(held)} {text}, {spelled(held.element)} {lane}, i32 {k}"
            text = self.add(placed) if held.is_vector else lane
        return self._bitcast(text, held, port.declared)

    def _bitcast(self, text: str, source: DType, result: DType) -> str:
        old, new = declared(source), declared(result)
        return text if old == new else self.add(f"bitcast {old} {text} to {new}")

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


def _as_spelled(step: Step, known: dict[Value, Expr]) -> Expr | None:
    """The target's spelling of an instruction that llc might not find again in an operator's definition."""
    ops = [op for _, op, _ in step.use.all_covered()]
    on_floats = any(t.is_float for op in ops if op.operator.signature for t in (op.type, *op.operands))
    return spelled_step(step, known) if on_floats or any(op.name in PACKED for op in ops) else None


def write(function: Function) -> list[str]:
    body, types = _LlvmBody(function), [declared(port.declared) for port in function.results]
    lanes = iter(function.structure(_as_spelled, kept=("med3",) if body.is_for_amd else ()))
    results = [body.result(port, lanes) for port in function.results]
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
