"""Runs a function on symbolic values, every block once."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

from saturate.errors import SaturateError, UnsupportedError
from saturate.formats.llvm import arithmetic, floats, intrinsics, syntax
from saturate.formats.llvm.constants import constant
from saturate.formats.llvm.control import EXIT, ControlFlow, targets
from saturate.formats.llvm.memory import Memory, Pointer, Region, pick
from saturate.formats.llvm.module import MAX_ELEMENTS, Module, Type
from saturate.formats.llvm.syntax import Function, Instruction, Phrase
from saturate.ir.expr import Expr, from_bits, generated
from saturate.ir.functions import select
from saturate.ir.text.json_format import MAX_NODES
from saturate.ir.types import DType, u32

type Value = list[Any]
"""The scalars of a value in order: expressions or pointers."""

MAX_CALL_DEPTH = 32
_WITHOUT_EFFECT = ("lifetime.", "dbg.", "experimental.noalias.scope.decl", "donothing")
_THREAD_IDS = {f"amdgcn.workitem.id.{axis}": (0, 1023) for axis in "xyz"}


class InstructionError(UnsupportedError):
    def __init__(self, cause: str, text: str) -> None:
        super().__init__(f"{cause}: `{text if len(text) <= 100 else text[:97] + '...'}`")
        self.text = text


@dataclass
class Run:
    """What a function and those that it calls have in common."""

    module: Module
    assumptions: list[Expr] = field(default_factory=list)
    """The conditions that hold on every path."""
    thread_ids: dict[Expr, None] = field(default_factory=dict)
    tables: dict[str, Region] = field(default_factory=dict)
    table_contents: Memory = field(default_factory=Memory)
    steps: int = 0


class Call:
    def __init__(
        self, run: Run, function: Function, args: list[Value], memory: Memory, depth: int = 0
    ) -> None:
        self.run, self.function, self.memory, self.depth = run, function, memory, depth
        self.values = {parameter[-1]: arg for parameter, arg in zip(function.parameters, args, strict=False)}
        self.flow = ControlFlow(function)
        self.label = self.flow.order[0]
        self.returned: dict[str, Value] = {}

    def result(self) -> Value:
        """What the function returns. `memory` is then as the function leaves it."""
        if EXIT not in self.flow.order:
            raise UnsupportedError("the function never returns")
        memories: dict[str, Memory] = {}
        for label in sorted(self.flow.order, key=lambda label: label == EXIT):
            self.label = label
            if sources := {source: memories[source] for source in self.flow.predecessors[label]}:
                self.memory = Memory.merge(sources, partial(self.flow.choose, label))
            for instruction in self.function.blocks.get(label, ()):
                self._execute(instruction)
            memories[label] = self.memory
        return self._merged(self.returned)

    def _execute(self, instruction: Instruction) -> None:
        self.run.steps += 1
        try:
            if self.run.steps > MAX_NODES:
                raise UnsupportedError(f"the function expands to more than {MAX_NODES:,} instructions")
            value = self._value_of(instruction)
        except InstructionError:
            raise
        except SaturateError as error:
            raise InstructionError(str(error), instruction.text) from None
        if instruction.result:
            self.values[instruction.result] = value

    def _value_of(self, instruction: Instruction) -> Value:
        opcode, operands = instruction.opcode, instruction.operands
        if opcode in arithmetic.OPERATIONS or opcode in ("icmp", "fcmp"):
            return self._arithmetic(opcode, operands, self._leeway(instruction))
        if opcode == "call":
            return self._call(operands[0], self._leeway(instruction))
        if opcode in arithmetic.CONVERSIONS or opcode in ("bitcast", "addrspacecast"):
            return self._conversion(opcode, operands[0])
        if opcode in ("br", "switch", "ret", "unreachable"):
            return self._leave(instruction)
        if handler := getattr(self, f"_do_{opcode}", None):
            return list(handler(*operands))
        raise UnsupportedError(f"the instruction {opcode} is not supported")

    # Operands

    def _type(self, phrase: Phrase) -> Type:
        return self.run.module.type(phrase)

    def _get(self, phrase: Phrase, type_: Type | None = None) -> Value:
        word = phrase[-1]
        if word in self.values:
            return self.values[word]
        if word.startswith("@"):
            return [Pointer(self._table(word))]
        if "getelementptr" in phrase:
            return self._do_getelementptr(*syntax.inside(word))
        if "addrspacecast" in phrase:
            return self._conversion("addrspacecast", syntax.inside(word)[0])
        return constant(type_ or self._type(phrase), phrase)

    def _numbers(self, phrase: Phrase, type_: Type | None = None) -> list[Expr]:
        return _without_pointers(self._get(phrase, type_))

    def _known(self, phrase: Phrase) -> int:
        [number] = self._numbers(phrase)
        if number.bits is None:
            raise UnsupportedError("a size that is not constant is not supported")
        return number.bits

    def _leeway(self, instruction: Instruction) -> floats.Leeway:
        bound = self.run.module.float_nodes.get(instruction.metadata.get("!fpmath", ""))
        ulps = constant(self._type(["float"]), [bound])[0].value if bound else 0
        return floats.Leeway(frozenset(instruction.operands[0]), ulps or 0)

    # Arithmetic

    def _arithmetic(self, opcode: str, operands: list[Phrase], leeway: floats.Leeway) -> Value:
        type_, function = self._type(operands[0]), arithmetic.operate
        columns = [self._numbers(operand, type_) for operand in operands]
        if opcode in ("icmp", "fcmp"):
            function = arithmetic.compare_integers if opcode == "icmp" else arithmetic.compare_floats  # type: ignore[assignment]
            opcode = operands[0][operands[0].index(syntax.type_word(operands[0])) - 1]
        meaning = _with_leeway(opcode, leeway, lambda _, __, *lane: function(opcode, type_.element, *lane))
        return [meaning(type_, type_, *lane)[0] for lane in zip(*columns, strict=True)]

    def _conversion(self, opcode: str, phrase: Phrase) -> Value:
        split = phrase.index("to")
        if syntax.type_word(phrase) == "ptr":
            return self._get(phrase[:split])
        source, result, lanes = (
            self._type(phrase).element,
            self._type(phrase[split:]),
            self._numbers(phrase[:split]),
        )
        if opcode == "bitcast":
            return arithmetic.regroup(lanes, source.bits, result)
        return [arithmetic.convert(opcode, source, result.element, lane) for lane in lanes]

    def _do_freeze(self, operand: Phrase) -> Value:
        return self._get(operand)

    def _do_select(self, condition: Phrase, *arms: Phrase) -> Value:
        if_true, if_false = map(self._numbers, arms)
        conditions = self._numbers(condition)
        return list(map(select, conditions * (len(if_true) // len(conditions)), if_true, if_false))

    # Aggregates

    def _span(self, aggregate: Phrase, indices: tuple[Phrase, ...]) -> slice:
        type_, start = self._type(aggregate), 0
        for index in (int(phrase[0]) for phrase in indices):
            start += sum(type_.member(k)[1].count for k in range(index))
            type_ = type_.member(index)[1]
        return slice(start, start + type_.count)

    def _do_extractvalue(self, aggregate: Phrase, *indices: Phrase) -> Value:
        return self._get(aggregate)[self._span(aggregate, indices)]

    def _do_insertvalue(self, aggregate: Phrase, member: Phrase, *indices: Phrase) -> Value:
        scalars = list(self._get(aggregate))
        scalars[self._span(aggregate, indices)] = self._get(member)
        return scalars

    def _do_extractelement(self, vector: Phrase, index: Phrase) -> Value:
        [at] = self._numbers(index)
        return [pick(at, dict(enumerate(self._numbers(vector))))]

    def _do_insertelement(self, vector: Phrase, element: Phrase, index: Phrase) -> Value:
        [at], [new], lanes = map(self._numbers, (index, element, vector))
        if at.bits is not None:
            return [new if k == at.bits else old for k, old in enumerate(lanes)]
        return [select(at == k, new, old) if k <= at.type.max else old for k, old in enumerate(lanes)]

    def _do_shufflevector(self, first: Phrase, second: Phrase, mask: Phrase) -> Value:
        lanes = self._get(first) + self._get(second)
        return [lanes[index.bits or 0] for index in self._numbers(mask)]

    # Control

    def _leave(self, terminator: Instruction) -> Value:
        first, conditions = terminator.operands[0], []
        if terminator.opcode == "ret":
            self.returned[self.label] = [] if first == ["void"] else self._get(first)
        elif terminator.opcode == "switch":
            [value], cases = self._numbers(first), syntax.inside(terminator.operands[1][2])
            conditions = [value == self._numbers(case[-2:])[0] for case in cases[:-1]]
        elif len(terminator.operands) == 3:
            conditions = self._numbers(first)
        self.flow.branches[self.label] = list(zip([*conditions, None], targets(terminator), strict=False))
        return []

    def _do_phi(self, *operands: Phrase) -> Value:
        type_, pairs = self._type(operands[0]), (syntax.inside(operand[-1]) for operand in operands)
        sources = self.flow.predecessors[self.label]
        return self._merged({label: self._get(value, type_) for value, [label] in pairs if label in sources})

    def _merged(self, incoming: dict[str, Value]) -> Value:
        if len(incoming) == 1:
            return next(iter(incoming.values()))
        columns = zip(*map(_without_pointers, incoming.values()), strict=True)
        return [self.flow.choose(self.label, dict(zip(incoming, column, strict=True))) for column in columns]

    # Memory

    def _table(self, symbol: str) -> Region:
        if symbol not in self.run.tables:
            if symbol not in self.run.module.constants:
                raise UnsupportedError(f"the global {symbol} is not supported, because it is not a constant")
            type_ = self._type(phrase := self.run.module.constants[symbol])
            region = self.run.tables[symbol] = Region(symbol, table_size=type_.size)
            for (offset, scalar), value in zip(type_.scalars, constant(type_, phrase), strict=True):
                _write(self.run.table_contents, Pointer(region, offset), value, scalar)
        return self.run.tables[symbol]

    def _pointer(self, phrase: Phrase) -> Pointer:
        pointer: Pointer = self._get(phrase)[0]
        return pointer

    def _memory_of(self, region: Region) -> Memory:
        return self.memory if region.table_size is None else self.run.table_contents

    def _do_alloca(self, *_: Phrase) -> Value:
        return [Pointer(Region("a local variable"))]

    def _do_getelementptr(self, pointee: Phrase, base: Phrase, *indices: Phrase) -> Value:
        type_ = Type(
            "", 0, members=((0, self._type(pointee)),), length=0
        )  # the first index steps over wholes
        pointer = self._pointer(base)
        for phrase in indices:
            if self._type(phrase).members:
                raise UnsupportedError("a vector of pointers is not supported")
            index = arithmetic.signed(self._numbers(phrase)[0], self._type(phrase).bits)
            offset, type_ = type_.member(int(index.value or 0))
            pointer = pointer.moved(offset)
            if index.bits is None:
                pointer = pointer.stepped(index, type_.size)
        return [pointer]

    def _do_load(self, result: Phrase, address: Phrase) -> Value:
        _refuse_ordered(result)
        if syntax.type_word(result) == "ptr":
            region, offset, index, _ = self._pointer(address)
            if index is not None or (region, offset) not in self.memory.pointers:
                raise UnsupportedError("a pointer that is loaded or chosen is not supported")
            return [self.memory.pointers[region, offset]]
        pointer, scalars = self._pointer(address), self._type(result).scalars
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

    def _do_store(self, value: Phrase, address: Phrase) -> Value:
        _refuse_ordered(value)
        pointer = self._pointer(address)
        is_local = pointer.step is None and not pointer.region.is_callers
        if syntax.type_word(value) == "ptr" and is_local:
            self.memory.cells.pop((pointer.region, pointer.offset), None)
            self.memory.pointers[pointer.region, pointer.offset] = self._pointer(value)
            return []
        for (offset, scalar), number in zip(self._type(value).scalars, self._numbers(value), strict=True):
            _write(self.memory, pointer.moved(offset), number, scalar)
        return []

    def _copy(self, name: str, target: Phrase, source: Phrase, length: Phrase) -> None:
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

    def _call(self, phrase: Phrase, leeway: floats.Leeway) -> Value:
        if "asm" in phrase or not (call := syntax.split_call(phrase)):
            raise UnsupportedError("inline assembly and indirect calls are not supported")
        head, symbol, args = call
        if callee := self.run.module.functions.get(symbol):
            return self._inline(callee, head, args)
        if (name := intrinsics.stem(symbol, [syntax.type_word(phrase) for phrase in (head, *args)])) is None:
            raise UnsupportedError(f"a call of {symbol}, which is not defined here, is not supported")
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
            return self._intrinsic(name, self._type(head), args, leeway)
        return []

    def _inline(self, callee: Function, head: Phrase, args: list[Phrase]) -> Value:
        if self.depth >= MAX_CALL_DEPTH:
            raise UnsupportedError(f"recursion, and calls more than {MAX_CALL_DEPTH} deep, are not supported")
        stated = [syntax.type_word(phrase) for phrase in (head, *args)]
        if stated != [syntax.type_word(phrase) for phrase in (callee.head, *callee.parameters)]:
            raise UnsupportedError(f"a call with other types than {callee.symbol} declares is not supported")
        if any(syntax.attribute(arg, "byval") for arg in args):
            raise UnsupportedError("an argument that is passed in memory is not supported")
        inner = Call(self.run, callee, list(map(self._get, args)), self.memory, self.depth + 1)
        result, self.memory = inner.result(), inner.memory
        return result

    def _intrinsic(self, name: str, result: Type, args: list[Phrase], leeway: floats.Leeway) -> Value:
        if name.startswith("vector.reduce.") and (step := intrinsics.REDUCTIONS.get(name.split(".")[2])):
            if step in arithmetic.OPERATIONS:
                return [reduce(partial(arithmetic.operate, step, result), self._numbers(args[0]))]
            pairwise = _with_leeway(step, leeway, intrinsics.meaning(step))
            return [reduce(lambda a, b: pairwise(result, result, a, b)[0], self._numbers(args[0]))]
        meaning, type_ = _with_leeway(name, leeway, intrinsics.meaning(name)), self._type(args[0])
        columns = list(map(self._numbers, args))
        if type_.length is None:
            return meaning(type_, result, *(column[0] for column in columns))
        if result.length is None:
            raise UnsupportedError(f"llvm.{name} on vectors is not supported")
        lanes = ([column[k % len(column)] for column in columns] for k in range(type_.length))
        return [meaning(type_.element, result.element, *lane)[0] for lane in lanes]


def _with_leeway(name: str, leeway: floats.Leeway, exact: intrinsics.Meaning) -> Callable[..., list[Expr]]:
    def meaning(type_: Type, result: Type, *args: Expr) -> list[Expr]:
        loose = floats.loosened(name, leeway, *args)
        value = exact(type_, result, *args) if loose is None else loose
        return value if isinstance(value, list) else [value]

    return meaning


def _without_pointers(value: Value) -> list[Expr]:
    if any(isinstance(scalar, Pointer) for scalar in value):
        raise UnsupportedError("comparing, choosing, storing or returning a pointer is not supported")
    return value


def _refuse_ordered(phrase: Phrase) -> None:
    if phrase[0] in ("volatile", "atomic"):
        raise UnsupportedError(f"{phrase[0]} access to memory is not supported")


def _in_memory(scalar: Type) -> DType:
    if scalar.dtype.bits != scalar.bits or scalar.bits == 1:
        raise UnsupportedError(f"{scalar.text} in memory is not supported")
    return scalar.dtype


def _write(memory: Memory, pointer: Pointer, value: Expr, scalar: Type | None = None) -> None:
    if scalar:
        _in_memory(scalar)
    if pointer.step is not None:
        raise UnsupportedError("a store to a computed address is not supported; return the value instead")
    memory.write(pointer.region, pointer.offset, value)
