"""The meaning of the instructions that only compute: arithmetic, conversions, aggregates and intrinsics."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import partial, reduce
from typing import Any

from saturate.errors import UnsupportedError
from saturate.formats.llvm import arithmetic, floats, intrinsics, packing
from saturate.formats.llvm.layout import SizedType
from saturate.formats.llvm.memory import pick
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.syntax.tree import LlvmInstruction, LlvmOperation, LlvmValue
from saturate.ir.expr import Expr
from saturate.ir.functions import select

type ScalarList = list[Any]
"""The scalars of a value in order: expressions or pointers."""


class PureInstructions(ABC):
    """A subclass says where operands come from."""

    def __init__(self, module: ParsedModule) -> None:
        self.module = module

    @abstractmethod
    def _get(self, value: LlvmValue) -> ScalarList: ...

    def _type(self, value: LlvmValue) -> SizedType:
        return self.module.sized(value.type)

    def _numbers(self, value: LlvmValue) -> list[Expr]:
        return without_pointers(self._get(value))

    def _leeway(self, instruction: LlvmInstruction) -> floats.Leeway:
        bound = self.module.error_bound(instruction)
        ulps = self._numbers(bound)[0].value if bound else 0
        return floats.Leeway(frozenset(instruction.flags), ulps or 0)

    # Arithmetic

    def _lanewise(self, instruction: LlvmInstruction, name: str, function: Callable[..., Expr]) -> ScalarList:
        """Applies `function(name, element type, *scalars)` to each lane of the operands."""
        type_, leeway = self._type(instruction.operands[0]), self._leeway(instruction)
        columns = map(self._numbers, instruction.operands)
        meaning = _with_leeway(name, leeway, lambda _, __, *lane: function(name, type_.element, *lane))
        return [meaning(type_, type_, *lane)[0] for lane in zip(*columns, strict=True)]

    def _arithmetic(self, instruction: LlvmInstruction) -> ScalarList:
        return self._lanewise(instruction, instruction.opcode, arithmetic.operate)

    def _icmp(self, instruction: LlvmInstruction) -> ScalarList:
        return self._lanewise(instruction, instruction.predicate, arithmetic.compare_integers)

    def _fcmp(self, instruction: LlvmInstruction) -> ScalarList:
        return self._lanewise(instruction, instruction.predicate, arithmetic.compare_floats)

    def _conversion(self, instruction: LlvmInstruction) -> ScalarList:
        [operand] = instruction.operands
        source, result = self._type(operand).element, self._type(instruction)
        return [
            arithmetic.convert(instruction.opcode, source, result.element, x) for x in self._numbers(operand)
        ]

    def _bitcast(self, operation: LlvmOperation) -> ScalarList:
        [operand] = operation.operands
        if operand.type.kind == "pointer":
            return self._get(operand)
        source, result = self._type(operand).element, self._type(operation)
        return arithmetic.regroup(self._numbers(operand), source.bits, result)

    def _freeze(self, instruction: LlvmInstruction) -> ScalarList:
        return self._get(instruction.operands[0])

    def _select(self, instruction: LlvmInstruction) -> ScalarList:
        condition, *arms = instruction.operands
        if_true, if_false = map(self._numbers, arms)
        conditions = self._numbers(condition)
        return list(map(select, conditions * (len(if_true) // len(conditions)), if_true, if_false))

    # Aggregates

    def _member(self, instruction: LlvmInstruction) -> slice:
        """Which of the first operand's scalars the indices choose."""
        type_, start = self._type(instruction.operands[0]), 0
        for index in instruction.indices:
            start += sum(type_.member(k)[1].count for k in range(index))
            type_ = type_.member(index)[1]
        return slice(start, start + type_.count)

    def _extractvalue(self, instruction: LlvmInstruction) -> ScalarList:
        return self._get(instruction.operands[0])[self._member(instruction)]

    def _insertvalue(self, instruction: LlvmInstruction) -> ScalarList:
        aggregate, member = instruction.operands
        scalars = list(self._get(aggregate))
        scalars[self._member(instruction)] = self._get(member)
        return scalars

    def _extractelement(self, instruction: LlvmInstruction) -> ScalarList:
        vector, index = instruction.operands
        [at] = self._numbers(index)
        return [pick(at, dict(enumerate(self._numbers(vector))))]

    def _insertelement(self, instruction: LlvmInstruction) -> ScalarList:
        [at], [new], lanes = map(self._numbers, reversed(instruction.operands))
        if at.bits is not None:
            return [new if k == at.bits else old for k, old in enumerate(lanes)]
        return [select(at == k, new, old) if k <= at.type.max else old for k, old in enumerate(lanes)]

    def _shufflevector(self, instruction: LlvmInstruction) -> ScalarList:
        first, second, mask = instruction.operands
        lanes = self._get(first) + self._get(second)
        return [lanes[index.bits or 0] for index in self._numbers(mask)]

    def _intrinsic(
        self, name: str, result: SizedType, args: Sequence[LlvmValue], leeway: floats.Leeway
    ) -> ScalarList:
        if name.startswith("vector.reduce.") and (step := intrinsics.REDUCTIONS.get(name.split(".")[2])):
            if step in arithmetic.OPERATIONS:
                return [reduce(partial(arithmetic.operate, step, result), self._numbers(args[0]))]
            pairwise = _with_leeway(step, leeway, intrinsics.meaning(step))
            return [reduce(lambda a, b: pairwise(result, result, a, b)[0], self._numbers(args[0]))]
        meaning, type_ = _with_leeway(name, leeway, intrinsics.meaning(name)), self._type(args[0])
        columns = list(map(self._numbers, args))
        if name == "ldexp":  # its exponent has a width of its own
            columns[1] = [arithmetic.signed(n, self._type(args[1]).element.bits) for n in columns[1]]
        if type_.length is None or name in packing.ACROSS_LANES:
            return meaning(type_, result, *(x for column in columns for x in column))
        if result.length is None:
            raise UnsupportedError(f"llvm.{name} on vectors is not supported")
        lanes = ([column[k % len(column)] for column in columns] for k in range(type_.length))
        return [meaning(type_.element, result.element, *lane)[0] for lane in lanes]


PURE_HANDLERS: dict[str, Callable[[PureInstructions, LlvmInstruction], ScalarList]] = {
    **dict.fromkeys(arithmetic.OPERATIONS, PureInstructions._arithmetic),
    **dict.fromkeys(arithmetic.CONVERSIONS, PureInstructions._conversion),
    **dict.fromkeys(("bitcast", "addrspacecast"), PureInstructions._bitcast),
    "icmp": PureInstructions._icmp,
    "fcmp": PureInstructions._fcmp,
    "freeze": PureInstructions._freeze,
    "select": PureInstructions._select,
    "extractvalue": PureInstructions._extractvalue,
    "insertvalue": PureInstructions._insertvalue,
    "extractelement": PureInstructions._extractelement,
    "insertelement": PureInstructions._insertelement,
    "shufflevector": PureInstructions._shufflevector,
}


def _with_leeway(name: str, leeway: floats.Leeway, exact: intrinsics.Meaning) -> Callable[..., list[Expr]]:
    def meaning(type_: SizedType, result: SizedType, *args: Expr) -> list[Expr]:
        loose = floats.loosened(name, leeway, *args)
        value = exact(type_, result, *args) if loose is None else loose
        return value if isinstance(value, list) else [value]

    return meaning


def without_pointers(value: ScalarList) -> list[Expr]:
    if not all(isinstance(scalar, Expr) for scalar in value):
        raise UnsupportedError("comparing, choosing, storing or returning a pointer is not supported")
    return value
