"""LLVM's constants as expressions."""

from saturate.errors import UnsupportedError
from saturate.formats.llvm.layout import SizedType
from saturate.formats.llvm.syntax import tree
from saturate.ir.expr import Expr, const, from_bits
from saturate.ir.types import u8


def constant(type_: SizedType, value: tree.LlvmValue) -> list[Expr]:
    """The scalars of a constant. Undefined ones are taken as zero."""
    match value:
        case tree.IntegerConstant():
            return [from_bits(value.value % (1 << type_.bits), type_.dtype)]
        case tree.FloatConstant():
            return [from_bits(value.bits, type_.dtype)]
        case tree.WordConstant():
            return [from_bits(0, scalar.dtype) for _, scalar in type_.scalars]
        case tree.StringConstant():
            return [const(byte, u8) for byte in value.data]
        case tree.AggregateConstant():
            return [x for k, item in enumerate(value.elements) for x in constant(type_.member(k)[1], item)]
        case tree.LlvmOperation(opcode="splat"):
            return constant(type_.element, value.operands[0]) * len(type_.scalars)
        case tree.GlobalName():
            raise UnsupportedError(f"the constant {value.type.text} {value.name} is not supported")
        case tree.LlvmOperation():
            raise UnsupportedError(f"the constant {value.text} is not supported")
    raise UnsupportedError(f"a value of type {value.type.text} is not supported")
