"""Instructions as expressions from which llc selects them again.

Most are just the operators that they cover. One with a spelling in its target is a call whose function is
that spelling, with its operands as `{0}`, `{1}` and so on.
"""

from saturate.ir.expr import Expr, make
from saturate.ir.opaque import any_operator
from saturate.ir.opcode import opcode
from saturate.ir.types import DType, u32
from saturate.machine.code import Step, Use, Value

_FENCE = (
    "bitcast i32 {0} to float\ncall float @llvm.arithmetic.fence.f32(float {t0})\nbitcast float {t1} to i32"
)


def _call(text: str, type_: DType, *args: Expr) -> Expr:
    return make(
        opcode(any_operator("call", len(args), text), tuple(x.type.signless for x in args), type_), *args
    )


def spelled_step(step: Step, known: dict[Value, Expr]) -> Expr | None:
    """None if no part of the instruction has a spelling."""

    def spelled(arg: Use | Value | Expr) -> Expr:
        if not isinstance(arg, Use):
            return known[arg] if isinstance(arg, Value) else arg
        definition, args = arg.definition, list(map(spelled, arg.args))
        if definition.llvm is None:
            return definition.instantiate(args)[0]
        text = definition.llvm.fill(lambda hole: f"{{{definition.positions.get(hole.name, hole.name)}}}")
        return args[0] if text == "{0}" else _call(text, definition.type, *args)

    return spelled(step.use) if step.definition.llvm or step.use.definition.llvm else None


def fenced(step: Step, value: Expr) -> Expr:
    """Keeps llc from regrouping a word that a vector instruction gives with what uses it. It costs nothing."""
    definition = step.definition
    is_vector_word = step.result.type is u32 and definition.role == "instruction" and not definition.is_scalar
    return _call(_FENCE, u32, value) if is_vector_word and value.args else value
