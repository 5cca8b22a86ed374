"""Instructions as expressions from which llc selects them again.

Most are just the operators that they cover. One with a spelling in its target is a call whose function is
that spelling, with its operands as `{0}`, `{1}` and so on.
"""

from collections.abc import Container, Iterable

from saturate.ir.expr import Expr, make, postorder, with_args
from saturate.ir.kernel.skeleton import spelled
from saturate.ir.opaque import any_operator
from saturate.ir.opcode import opcode
from saturate.ir.types import DType, f16, f32, u32
from saturate.machine.code import Code, Step, Use, Value
from saturate.machine.targets.template import HIDDEN_CONSTANT

_FENCE = (
    "bitcast i32 {0} to float\ncall float @llvm.arithmetic.fence.f32(float {t0})\nbitcast float {t1} to i32"
)
NARROWING = opcode("cast", (f32,), f16)
_FLOAT_FENCE = "call float @llvm.arithmetic.fence.f32(float {0})"


def _call(text: str, type_: DType, *args: Expr) -> Expr:
    return make(
        opcode(any_operator("call", len(args), text), tuple(x.type.signless for x in args), type_), *args
    )


def hidden(value: Expr) -> Expr:
    return _call(hiding(spelled(value.type), "{0}"), value.type.signless, value)


def hiding(type_: str, text: str) -> str:
    """The same value, which LLVM's passes over IR can't tell from any other. It costs no instruction."""
    return f"call {type_} @llvm.annotation.{type_}.p0({type_} {text}, ptr null, ptr null, i32 0)"


def in_scalar_registers(constant: Expr) -> Expr:
    return _call("call i64 @llvm.amdgcn.readfirstlane.i64(i64 {0})", constant.type, constant)


def spelled_step(step: Step, known: dict[Value, Expr]) -> Expr | None:
    """None if no part of the instruction has a spelling."""

    def written(arg: Use | Value | Expr) -> Expr:
        if not isinstance(arg, Use):
            return known[arg] if isinstance(arg, Value) else arg
        definition, args = arg.definition, list(map(written, arg.args))
        if definition.llvm is None:
            return definition.instantiate(args)[0]
        for hole in (hole for hole in definition.llvm.holes if hole.style == HIDDEN_CONSTANT):
            if args[position := definition.positions[hole.name]].value in (1, -1):  # it would become a sum
                args[position] = _call(_FLOAT_FENCE, f32, args[position])
        text = definition.llvm.fill(lambda hole: f"{{{definition.positions.get(hole.name, hole.name)}}}")
        return args[0] if text == "{0}" else _call(text, definition.type, *args)

    return written(step.use) if step.definition.llvm or step.use.definition.llvm else None


def fenced(code: Code, values: dict[Value, Expr], also: Iterable[Expr]) -> dict[Value, Expr]:
    """The values, with a fence on each word between two vector instructions, and on the words in `also`.

    llc can't look through a fence, and so can't regroup what was chosen. A fence costs nothing.
    """
    steps = [x for x in code.steps if x.result.type is u32 and x.definition.role == "instruction"]
    results = {step.result for step in steps if step.sources and not step.definition.is_scalar}
    inner = results.intersection(
        source for step in steps if step.result in results for source in step.sources
    )
    words, images = (
        {values[value] for value in inner.difference(code.outputs)}.union(also),
        dict[Expr, Expr](),
    )
    for node in postorder(values.values()):
        image = with_args(node, [images[arg] for arg in node.args])
        images[node] = _call(_FENCE, u32, image) if node in words else image
    return {value: images[expr] for value, expr in values.items()}


def rounded_twice(code: Code, values: dict[Value, Expr], merging: Container[int | None]) -> dict[Value, Expr]:
    """The values, with a fence before each narrowing to f16, but for those of the classes `merging`.

    llc would merge a product and its narrowing into one instruction, which rounds only once.
    """
    exempt, images = set[Expr](), dict[Expr, Expr]()
    for step in code.steps:
        if all(eclass in merging for eclass, op, _ in step.use.all_covered() if op is NARROWING):
            exempt.update(postorder([values[step.result]], {values[source] for source in step.sources}))
    for node in postorder(values.values()):
        args = [images[arg] for arg in node.args]
        if node.op is NARROWING and node not in exempt and args[0].op.name in ("mul", "fma", "call"):
            args[0] = _call(_FLOAT_FENCE, f32, args[0])
        images[node] = with_args(node, args)
    return {value: images[expr] for value, expr in values.items()}
