"""The values of a kernel's locals while it is read, and their way into and out of the skeleton."""

from typing import NamedTuple

from saturate.errors import UnsupportedError
from saturate.formats.llvm import arithmetic
from saturate.formats.llvm.constants import constant
from saturate.formats.llvm.layout import SizedType
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.pure import PureInstructions, ScalarList
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.tree import LlvmType, LlvmValue
from saturate.ir.expr import Expr, cast
from saturate.ir.kernel.skeleton import INDEX_TYPES, FreshNames, KernelValue, handle
from saturate.ir.signless import number
from saturate.ir.types import DType, u32

MAX_LANES = 64
_ELEMENTS = {"i1", "i8", "i16", "i32", "i64", "half", "bfloat", "float", "double"}


class Opaque(NamedTuple):
    """A value that is no number: a handle, and for a plain pointer an offset from it."""

    parts: tuple[Expr, ...]


def element_of(type_: LlvmType) -> LlvmType:
    return type_.members[0] if type_.kind == "vector" else type_


def is_numeric(type_: LlvmType) -> bool:
    return element_of(type_).text in _ELEMENTS and (type_.length or 1) <= MAX_LANES and not type_.is_scalable


class Operands(PureInstructions):
    def __init__(self, module: ParsedModule, names: FreshNames) -> None:
        super().__init__(module)
        self.names = names
        self.values: dict[str, ScalarList] = {}
        self.spellings: dict[int, str] = {}
        """The text of the operands of the instruction at hand, by their `id`."""

    def _type(self, value: LlvmValue) -> SizedType:
        return self.sized(value.type)

    def sized(self, type_: LlvmType) -> SizedType:
        """A bfloat is held as its bits, since it is only moved."""
        if not is_numeric(type_):
            raise UnsupportedError(f"{type_.text} is no number")
        return self.module.sized(LlvmType(type_.text.replace("bfloat", "i16"), type_.kind))

    def _get(self, value: LlvmValue) -> ScalarList:
        if isinstance(value, tree.LocalName):
            return self.values[value.name]
        if is_numeric(value.type):
            return constant(self._type(value), value)
        return [self.opaque(value.type, handle(self.spellings[id(value)]))]

    def opaque(self, type_: LlvmType, base: Expr) -> Opaque:
        index = INDEX_TYPES.get(type_.address_space) if type_.kind == "pointer" else None
        return Opaque((base, number(0, index)) if index else (base,))

    def _parts(self, type_: LlvmType) -> list[DType]:
        sized = self.sized(type_)
        element, bits = sized.element, sized.element.bits * sized.count
        is_in_words = 8 <= element.bits < 32 and bits % 32 == 0
        return [u32] * (bits // 32) if is_in_words else [element.dtype] * sized.count

    def operand(self, value: LlvmValue) -> KernelValue:
        """The value as the skeleton takes it."""
        try:
            scalars = self._get(value)
        except UnsupportedError:  # a constant expression
            return KernelValue(value.type.text, (handle(self.spellings[id(value)]),))
        if isinstance(scalars[0], Opaque):
            return KernelValue(value.type.text, scalars[0].parts)
        if len(parts := self._parts(value.type)) != len(scalars):
            words = self.sized(LlvmType(f"<{len(parts)} x i32>", "vector", (LlvmType("i32", "integer"),)))
            scalars = arithmetic.regroup(scalars, self._type(value).element.bits, words)
        return KernelValue(value.type.text, tuple(scalars))

    def result(
        self, name: str, stem: str, type_: LlvmType, bounds: tuple[int, int] | None = None
    ) -> KernelValue:
        """New leaves for a local that the skeleton defines."""
        if not is_numeric(type_):
            self.values[name] = [self.opaque(type_, leaf := handle(self.names.new()))]
            return KernelValue(type_.text, (leaf,))
        is_bounded = type_.kind == "integer" and type_.text != "i1"
        leaves = [self.names.leaf(stem, part, bounds if is_bounded else None) for part in self._parts(type_)]
        self.define(name, type_, [cast(leaf, leaf.type.signless) for leaf in leaves])
        return KernelValue(type_.text, tuple(leaves))

    def define(self, name: str, type_: LlvmType, parts: list[Expr]) -> None:
        sized = self.sized(type_)
        self.values[name] = parts if len(parts) == sized.count else arithmetic.regroup(parts, 32, sized)
