"""Runs a function on symbolic values, every block once."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial

from saturate.errors import SaturateError, UnsupportedError
from saturate.formats.llvm import arithmetic, intrinsics, packing
from saturate.formats.llvm.constants import constant
from saturate.formats.llvm.control import EXIT, ControlFlow, targets
from saturate.formats.llvm.layout import MAX_ELEMENTS, SizedType
from saturate.formats.llvm.memory import Pointer, Region, SymbolicMemory, pick
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.pure import PURE_HANDLERS, PureInstructions, ScalarList, without_pointers
from saturate.formats.llvm.syntax.tree import (
    CallSite,
    GlobalName,
    LlvmFunction,
    LlvmInstruction,
    LlvmOperation,
    LlvmType,
    LlvmValue,
    LocalName,
)
from saturate.ir.expr import Expr, from_bits, generated
from saturate.ir.text.json_format import MAX_NODES
from saturate.ir.types import DType, u32

MAX_CALL_DEPTH = 32
_WITHOUT_EFFECT = ("lifetime.", "dbg.", "experimental.noalias.scope.decl", "donothing")
_WITH_FNUZ = re.compile(r'"target-cpu"="gfx(94|9-4)')
_THREAD_IDS = {f"amdgcn.workitem.id.{axis}": (0, 1023) for axis in "xyz"}


class InstructionError(UnsupportedError):
    def __init__(self, cause: str, text: str) -> None:
        line = " ".join(map(str.strip, text.splitlines()))  # a switch spans lines
        super().__init__(f"{cause}: `{line if len(line) <= 100 else line[:97] + '...'}`")
        self.text = text


@dataclass
class SymbolicRun:
    """What a function and those that it calls have in common."""

    module: ParsedModule
    assumptions: list[Expr] = field(default_factory=list)
    """The conditions that hold on every path."""
    thread_ids: dict[Expr, None] = field(default_factory=dict)
    tables: dict[str, Region] = field(default_factory=dict)
    table_contents: SymbolicMemory = field(default_factory=SymbolicMemory)
    steps: int = 0


class CallFrame(PureInstructions):
    """One call of a function, and the values of its locals."""

    def __init__(
        self,
        run: SymbolicRun,
        function: LlvmFunction,
        args: list[ScalarList],
        memory: SymbolicMemory,
        depth: int = 0,
    ) -> None:
        super().__init__(run.module)
        self.run, self.memory, self.depth = run, memory, depth
        self.values = {parameter.name: arg for parameter, arg in zip(function.parameters, args, strict=False)}
        self.flow = ControlFlow(function)
        self.label = self.flow.order[0]
        self.returned: dict[str, ScalarList] = {}

    def result(self) -> ScalarList:
        """What the function returns. `memory` is then as the function leaves it."""
        if EXIT not in self.flow.order:
            raise UnsupportedError("the function never returns")
        memories: dict[str, SymbolicMemory] = {}
        for label in sorted(self.flow.order, key=lambda label: label == EXIT):
            self.label = label
            if sources := {source: memories[source] for source in self.flow.predecessors[label]}:
                self.memory = SymbolicMemory.merge(sources, partial(self.flow.choose, label))
            for instruction in self.flow.blocks.get(label, ()):
                self._execute(instruction)
            memories[label] = self.memory
        return self._merged(self.returned)

    def _execute(self, instruction: LlvmInstruction) -> None:
        self.run.steps += 1
        try:
            if self.run.steps > MAX_NODES:
                raise UnsupportedError(f"the function expands to more than {MAX_NODES:,} instructions")
            if instruction.opcode not in HANDLERS:
                raise UnsupportedError(f"the instruction {instruction.opcode} is not supported")
            value = HANDLERS[instruction.opcode](self, instruction)
        except InstructionError:
            raise
        except SaturateError as error:
            raise InstructionError(str(error), instruction.text) from None
        if instruction.result:
            self.values[instruction.result] = value

    # Operands

    def _get(self, value: LlvmValue) -> ScalarList:
        match value:
            case LocalName():
                return self.values[value.name]
            case GlobalName():
                return [Pointer(self._table(value.name))]
            case LlvmOperation(opcode="getelementptr"):
                return self._getelementptr(value)
            case LlvmOperation(opcode="addrspacecast"):
                return self._bitcast(value)
        return constant(self._type(value), value)

    def _known(self, value: LlvmValue) -> int:
        [number] = self._numbers(value)
        if number.bits is None:
            raise UnsupportedError("a size that is not constant is not supported")
        return number.bits

    # Control

    def _leave(self, terminator: LlvmInstruction, conditions: Sequence[Expr] = ()) -> ScalarList:
        """Ends the block. The conditions are those of all its targets but the last."""
        self.flow.branches[self.label] = list(zip([*conditions, None], targets(terminator), strict=False))
        return []

    def _ret(self, terminator: LlvmInstruction) -> ScalarList:
        self.returned[self.label] = self._get(terminator.operands[0]) if terminator.operands else []
        return self._leave(terminator)

    def _br(self, terminator: LlvmInstruction) -> ScalarList:
        is_conditional = len(terminator.operands) > 1
        return self._leave(terminator, self._numbers(terminator.operands[0]) if is_conditional else ())

    def _switch(self, terminator: LlvmInstruction) -> ScalarList:
        [value], *cases = map(self._numbers, terminator.operands[::2])
        return self._leave(terminator, [value == case for [case] in cases])

    def _phi(self, instruction: LlvmInstruction) -> ScalarList:
        incoming = zip(instruction.labels, instruction.operands[::2], strict=True)
        sources = self.flow.predecessors[self.label]
        return self._merged({label: self._get(value) for label, value in incoming if label in sources})

    def _merged(self, incoming: dict[str, ScalarList]) -> ScalarList:
        if len(incoming) == 1:
            return next(iter(incoming.values()))
        columns = zip(*map(without_pointers, incoming.values()), strict=True)
        return [self.flow.choose(self.label, dict(zip(incoming, column, strict=True))) for column in columns]

    # Memory

    def _table(self, symbol: str) -> Region:
        if symbol not in self.run.tables:
            if not (contents := self.run.module.constant_value(symbol)):
                raise UnsupportedError(f"the global {symbol} is not supported, because it is not a constant")
            type_ = self._type(contents)
            region = self.run.tables[symbol] = Region(symbol, table_size=type_.size)
            for (offset, scalar), value in zip(type_.scalars, constant(type_, contents), strict=True):
                _write(self.run.table_contents, Pointer(region, offset), value, scalar)
        return self.run.tables[symbol]

    def _pointer(self, value: LlvmValue) -> Pointer:
        pointer: Pointer = self._get(value)[0]
        return pointer

    def _memory_of(self, region: Region) -> SymbolicMemory:
        return self.memory if region.table_size is None else self.run.table_contents

    def _alloca(self, _: LlvmInstruction) -> ScalarList:
        return [Pointer(Region("a local variable"))]

    def _getelementptr(self, operation: LlvmOperation) -> ScalarList:
        assert operation.stated_type
        pointee, (base, *indices) = self.run.module.sized(operation.stated_type), operation.operands
        type_ = SizedType("", 0, members=((0, pointee),), length=0)  # the first index steps over wholes
        pointer = self._pointer(base)
        for operand in indices:
            if self._type(operand).members:
                raise UnsupportedError("a vector of pointers is not supported")
            index = arithmetic.signed(self._numbers(operand)[0], self._type(operand).bits)
            offset, type_ = type_.member(int(index.value or 0))
            pointer = pointer.moved(offset)
            if index.bits is None:
                pointer = pointer.stepped(index, type_.size)
        return [pointer]

    def _load(self, instruction: LlvmInstruction) -> ScalarList:
        _refuse_ordered(instruction)
        [address] = instruction.operands
        if instruction.type.kind == "pointer":
            region, offset, index, _ = self._pointer(address)
            if index is not None or (region, offset) not in self.memory.pointers:
                raise UnsupportedError("a pointer that is loaded or chosen is not supported")
            return [self.memory.pointers[region, offset]]
        pointer, scalars = self._pointer(address), self._type(instruction).scalars
        return [self._read(pointer.moved(offset), _in_memory(scalar)) for offset, scalar in scalars]

    def _read(self, pointer: Pointer, type_: DType) -> Expr:
        region, offset, index, stride = pointer
        if index is None:
            value = self._memory_of(region).read(region, offset, type_)
            if value is not None or not region.is_callers:
                return from_bits(0, type_) if value is None else value
        elif region.table_size is not None:
            starts = range(offset % stride, region.table_size, stride)
            entries = {(at - offset) // stride: self._read(Pointer(region, at), type_) for at in starts}
            return pick(index, entries) if entries else from_bits(0, type_)
        place = region.name if index is None else f"a computed address in {region.name}"
        raise UnsupportedError(f"a load from {place} is not supported; pass the value as an argument")

    def _store(self, instruction: LlvmInstruction) -> ScalarList:
        _refuse_ordered(instruction)
        value, address = instruction.operands
        pointer = self._pointer(address)
        is_local = pointer.step is None and not pointer.region.is_callers
        if value.type.kind == "pointer" and is_local:
            self.memory.cells.pop((pointer.region, pointer.offset), None)
            self.memory.pointers[pointer.region, pointer.offset] = self._pointer(value)
            return []
        for (offset, scalar), number in zip(self._type(value).scalars, self._numbers(value), strict=True):
            _write(self.memory, pointer.moved(offset), number, scalar)
        return []

    def _copy(self, name: str, target: LlvmValue, source: LlvmValue, length: LlvmValue) -> None:
        if (size := self._known(length)) > MAX_ELEMENTS:
            raise UnsupportedError(f"{name} of more than {MAX_ELEMENTS} bytes is not supported")
        if name == "memset":
            contents: list[tuple[int, Expr | None]] = list(enumerate(self._numbers(source) * size))
        else:
            region, offset, index, _ = self._pointer(source)
            contents = self._memory_of(region).spans(region, offset, size)
            if any(at[0] is region and 0 <= at[1] - offset < size for at in self.memory.pointers):
                raise UnsupportedError("a copy of memory that holds a pointer is not supported")
            if index is not None or (region.is_callers and any(value is None for _, value in contents)):
                raise UnsupportedError(f"a copy from {region.name} is not supported")
        for at, value in contents:
            if value is not None:
                _write(self.memory, self._pointer(target).moved(at), value)

    # Calls

    def _call(self, instruction: LlvmInstruction) -> ScalarList:
        call = instruction.call
        if not (call and isinstance(call.callee, GlobalName)):
            raise UnsupportedError("inline assembly and indirect calls are not supported")
        symbol, args = call.callee.name, call.arguments
        signature = [value.type for value in (instruction, *args)]
        if callee := self.run.module.functions.get(symbol):
            return self._inline(callee, call, signature)
        if (name := intrinsics.stem(symbol, [type_.text for type_ in signature])) is None:
            raise UnsupportedError(f"a call of {symbol}, which is not defined here, is not supported")
        if name in packing.ON_FP8 and _WITH_FNUZ.search(self.run.module.tree.text):
            raise UnsupportedError("on gfx942 this converts an FNUZ format, which is not supported")
        if name in _THREAD_IDS:
            thread_id = generated("part", f"workitem_id_{name[-1]}", u32, _THREAD_IDS[name])
            self.run.thread_ids[thread_id] = None
            return [thread_id]
        if name in ("memset", "memcpy", "memmove"):
            self._copy(name, *args[:3])
        elif name == "assume":
            if self.depth == 0 and self.flow.is_unavoidable(self.label):
                self.run.assumptions += self._numbers(args[0])
        elif not name.startswith(_WITHOUT_EFFECT):
            return self._intrinsic(name, self._type(instruction), args, self._leeway(instruction))
        return []

    def _inline(self, callee: LlvmFunction, call: CallSite, signature: list[LlvmType]) -> ScalarList:
        if self.depth >= MAX_CALL_DEPTH:
            raise UnsupportedError(f"recursion, and calls more than {MAX_CALL_DEPTH} deep, are not supported")
        if callee.is_variadic or signature != [callee.result_type, *(p.type for p in callee.parameters)]:
            raise UnsupportedError(f"a call with other types than {callee.name} declares is not supported")
        if any("byval" in attributes for attributes in call.argument_attributes):
            raise UnsupportedError("an argument that is passed in memory is not supported")
        inner = CallFrame(self.run, callee, list(map(self._get, call.arguments)), self.memory, self.depth + 1)
        result, self.memory = inner.result(), inner.memory
        return result


HANDLERS: dict[str, Callable[[CallFrame, LlvmInstruction], ScalarList]] = {
    **PURE_HANDLERS,
    "ret": CallFrame._ret,
    "br": CallFrame._br,
    "switch": CallFrame._switch,
    "unreachable": CallFrame._leave,
    "phi": CallFrame._phi,
    "alloca": CallFrame._alloca,
    "getelementptr": CallFrame._getelementptr,
    "load": CallFrame._load,
    "store": CallFrame._store,
    "call": CallFrame._call,
}
"""What runs each instruction that is supported, by opcode."""


def _refuse_ordered(access: LlvmInstruction) -> None:
    for flag in ("atomic", "volatile"):
        if flag in access.flags:
            raise UnsupportedError(f"{flag} access to memory is not supported")


def _in_memory(scalar: SizedType) -> DType:
    if scalar.dtype.bits != scalar.bits or scalar.bits == 1:
        raise UnsupportedError(f"{scalar.text} in memory is not supported")
    return scalar.dtype


def _write(memory: SymbolicMemory, pointer: Pointer, value: Expr, scalar: SizedType | None = None) -> None:
    if scalar:
        _in_memory(scalar)
    if pointer.step is not None:
        raise UnsupportedError("a store to a computed address is not supported; return the value instead")
    memory.write(pointer.region, pointer.offset, value)
