"""Reads a kernel into a skeleton and expressions. What has no meaning here becomes an effect, as it is."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Literal

from saturate.errors import SaturateError, UnsupportedError
from saturate.formats.llvm import arithmetic, intrinsics, packing
from saturate.formats.llvm.kernels import attributes, poison
from saturate.formats.llvm.kernels.locations import location_of
from saturate.formats.llvm.kernels.operands import Opaque, Operands, element_of, is_numeric
from saturate.formats.llvm.layout import SizedType
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.pure import PURE_HANDLERS, ScalarList
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.formats.llvm.syntax.tree import LlvmInstruction, LlvmValue
from saturate.ir.expr import Expr, bitcast, cast, postorder
from saturate.ir.facts.known import bits_known, facts_of
from saturate.ir.functions import select
from saturate.ir.kernel.flow import Flow
from saturate.ir.kernel.skeleton import (
    CONSTANT,
    IDS,
    INDEX_TYPES,
    Block,
    Effect,
    Exit,
    FreshNames,
    Kernel,
    KernelValue,
    Kind,
    Lanes,
    Launch,
    Note,
    Phi,
    handle,
    id_name,
    is_handle,
    numbers,
)
from saturate.ir.signless import signless
from saturate.ir.types import u32

MAX_CONDITIONS = 6
"""Of those under which a value is not poison, so many are remembered."""
DIVISIONS = ("udiv", "sdiv", "urem", "srem")
_ARGUMENT_POINTERS = ("amdgcn.implicitarg.ptr", "amdgcn.dispatch.ptr")
_MOVES = ("select", "bitcast", "freeze", "extractelement", "insertelement", "shufflevector")
_BY_LANE = ("fdiv", "sqrt", "exp2")
"""Passes shorten these, one lane at a time."""
_LEFT_TO_LLVM = {"sqrt", "sin", "log2", "round", "copysign", "canonicalize", "is.fpclass", "ctlz", "cttz"}
_LEFT_TO_LLVM |= {"minimum", "maximum", "minimumnum", "maximumnum", "fptosi.sat", "fptoui.sat"}
_LEFT_TO_LLVM |= {"cos", "exp", "log", "tanh", "pow", "amdgcn.fmed3", *packing.ON_FP8}
_LEFT_TO_LLVM |= {"amdgcn.cvt.pkrtz", "amdgcn.cvt.pknorm.i16", "amdgcn.cvt.pknorm.u16"}
"""LLVM has an instruction or a careful sequence for each, which their spelled-out meanings would hide."""


def read_kernel(module: ParsedModule, function: tree.LlvmFunction, names: FreshNames, wave: int) -> Kernel:
    """Raises UnsupportedError for control flow that has no skeleton, such as `invoke`."""
    return KernelReader(module, names, function, wave).kernel()


class KernelReader(Operands):
    def __init__(
        self, module: ParsedModule, names: FreshNames, function: tree.LlvmFunction, wave: int
    ) -> None:
        super().__init__(module, names)
        self._launch = Launch(
            wave, attributes.group_size(module.tree, function), attributes.flushes(module.tree, function)
        )
        self._function, self._tree = function, module.tree
        self._ids: dict[str, Effect] = {}
        self._effects: list[Effect] = []
        self._notes: dict[Expr, Note] = {}
        self._conditions: dict[str, list[Expr]] = {}
        """By local, what must be true if it is not poison."""
        self._assumed: set[Expr] = set()
        self._argument_pointers: set[Expr] = set()
        self._tables: dict[Expr, bytes] = {}
        self._kept = _narrowed_products(function)
        self._label, self._surely_runs = "", True

    def kernel(self) -> Kernel:
        function = self._function
        written = {block.label: block.instructions for block in function.blocks}
        flow = Flow({label: instructions[-1].labels for label, instructions in written.items()})
        if not flow.is_reducible:
            raise UnsupportedError("it has a loop with two entries")
        arguments = {
            x.name: self.result(x.name, f"arg{k}", x.type, self._range(x.attributes, x.type))
            for k, x in enumerate(function.parameters)
        }
        blocks = {label: self._block(label, written[label]) for label in flow.order}
        for label, block in blocks.items():
            blocks[label] = replace(block, phis=tuple(self._phis(written[label], block, flow)))
        entry = blocks[flow.entry]
        blocks[flow.entry] = replace(entry, effects=(*self._ids.values(), *self._multiples(), *entry.effects))

        kernel = Kernel(plain_name(function.name), arguments, blocks, self._launch, self.names, self._notes)
        unaliased = (arguments[x.name].parts[0] for x in function.parameters if "noalias" in x.attributes)
        kernel = replace(kernel, tables=self._tables, unaliased=frozenset(unaliased))
        nodes = postorder(kernel.roots)
        return kernel.mapped(dict(zip(nodes, signless(nodes), strict=True)))

    def _multiples(self) -> Iterable[Effect]:
        for x in self._function.parameters:
            factor = str(next(iter(x.attributes.arguments(attributes.MULTIPLE)), ""))
            if factor.isdecimal() and int(factor).bit_count() == 1 and x.type.text in ("i32", "i64"):
                [value] = self._numbers(tree.LocalName(x.type, x.name))
                yield Effect("assume", None, (numbers(value & (int(factor) - 1 & value.type.mask) == 0),))

    def _block(self, label: str, instructions: Iterable[LlvmInstruction]) -> Block:
        self._effects, self._assumed, self._label, self._surely_runs = [], set(), label, True
        *body, last = instructions
        phis = []
        for instruction in body:
            self._look_at(instruction)
            if instruction.opcode == "phi":
                phis.append(Phi(self.result(str(instruction.result), "phi", instruction.type), {}))
            elif not self._is_modelled(instruction):
                self._pass_through(instruction)
        self._look_at(last)
        exit_ = self._exit(last)
        return Block(tuple(phis), tuple(self._effects), exit_)

    def _look_at(self, instruction: LlvmInstruction) -> None:
        pairs = zip(instruction.operands, instruction.operand_spans, strict=True)
        self.spellings = {id(operand): self._tree.text[span] for operand, span in pairs}
        for record in instruction.debug_records:
            self._debug_record(record)

    def _debug_record(self, record: tree.DebugRecord) -> None:
        """Its value may be gone or moved in the end, so only a constant or an argument is kept."""
        text, parameters = self._tree.text[record.span], {x.name for x in self._function.parameters}
        values = [x for x in record.arguments if isinstance(x, tree.MetadataNode) and x.kind == "!DIArgList"]
        for value in (*record.arguments, *(x for node in values for x in node.arguments)):
            if isinstance(value, tree.LocalName) and value.name not in parameters:
                typed = f"{value.type.text} {value.name}"
                for end in ",)":
                    text = text.replace(typed + end, f"{value.type.text} poison{end}")
        self._effects.append(Effect("other", None, (), record.kind, (text,)))

    def _phis(self, instructions: Iterable[LlvmInstruction], block: Block, flow: Flow) -> Iterable[Phi]:
        for instruction, whole in zip(instructions, block.phis, strict=False):
            self.spellings = {
                id(x): self._tree.text[span]
                for x, span in zip(instruction.operands, instruction.operand_spans, strict=True)
            }
            pairs = zip(instruction.labels, instruction.operands[::2], strict=True)
            incoming = {label: self.operand(value) for label, value in pairs if label in flow.rank}
            if is_handle(whole.leaf):
                yield Phi(whole.result, incoming)
            elif any(is_handle(value.parts[0]) for value in incoming.values()):
                raise UnsupportedError("a phi takes a constant expression")
            else:
                for k, leaf in enumerate(whole.result.parts):
                    yield Phi(numbers(leaf), {label: numbers(x.parts[k]) for label, x in incoming.items()})

    def _exit(self, instruction: LlvmInstruction) -> Exit:
        opcode, operands, targets = instruction.opcode, instruction.operands, tuple(instruction.labels)
        attachments = _attachments(instruction)
        if opcode in ("ret", "unreachable"):
            return Exit(opcode, attachments=attachments)
        if opcode not in ("br", "switch"):
            raise UnsupportedError(f"it has the instruction {opcode}")
        if len(operands) == 1:
            return Exit(opcode, targets, attachments=attachments)
        self._require_defined(operands[0])
        [operand], cases = self._numbers(operands[0]), operands[2::2] if opcode == "switch" else ()
        return Exit(
            opcode, targets, operand, tuple(self._numbers(x)[0].bits or 0 for x in cases), attachments
        )

    # Instructions with a meaning

    def _is_modelled(self, instruction: LlvmInstruction) -> bool:
        """Reads the instruction, unless it is one to pass through."""
        try:
            if instruction.opcode in ("load", "store"):
                self._access(instruction)
            elif self._name(instruction) == "assume":
                self._assume(self._numbers(instruction.operands[1]))
            elif instruction.result:
                self.values[instruction.result] = scalars = self._computed(instruction)
                self._remember(instruction, scalars)
            else:
                return False
        except SaturateError:
            return False
        return True

    def _name(self, instruction: LlvmInstruction) -> str:
        callee = attributes.callee_of(instruction)
        return (callee.startswith("@llvm.") and intrinsics.stem(callee, [])) or instruction.opcode

    def _computed(self, instruction: LlvmInstruction) -> ScalarList:
        name, flags = self._name(instruction), attributes.fast_math_flags(instruction)
        operands = instruction.call.arguments if instruction.call else instruction.operands
        if name in IDS:
            return [self._id(instruction, name)]
        if name == "getelementptr":
            return [self._stepped(instruction)]
        if name == "amdgcn.readfirstlane" and isinstance(operands[0], tree.IntegerConstant):
            return self._numbers(operands[0])
        if name == "annotation" or (instruction.call and self._is_our(instruction, "view")):
            return self._viewed(instruction, operands[0])
        elements = {element_of(x.type).text for x in (instruction, *operands)}
        is_left = name in _LEFT_TO_LLVM or instruction.result in self._kept
        is_exact_quotient = name == "fdiv" and ("afn" not in flags or "double" in elements)
        if (
            not all(is_numeric(x.type) for x in (instruction, *operands))
            or ("bfloat" in elements and name not in _MOVES)
            or (name == "exp2" and elements != {"half"})
            or (name == "ldexp" and not elements <= {"float", "double", "i32"})
            or is_exact_quotient
            or (is_left and not self._is_our(instruction, "t"))
        ):
            raise UnsupportedError(name)
        if instruction.call and name != "call":
            return self._intrinsic(name, self._type(instruction), operands, self._leeway(instruction))
        if name in DIVISIONS and (
            self._is_our(instruction, "divide") or not all(x.bits for x in self._numbers(operands[1]))
        ):
            return self._divided(instruction)
        if name == "bitcast" and operands[0].type == instruction.type and instruction.type.kind == "integer":
            return self._viewed(instruction, operands[0])
        if name == "or" and "disjoint" in instruction.flags and instruction.type.text != "i1":
            return list(map(_disjoint, *map(self._numbers, operands)))
        if name not in PURE_HANDLERS:
            raise UnsupportedError(name)
        scalars = PURE_HANDLERS[name](self, instruction)
        return list(map(_keeping_nan, scalars)) if name == "select" else scalars

    def _remember(self, instruction: LlvmInstruction, scalars: ScalarList) -> None:
        note = Note(
            attributes.fast_math_flags(instruction), location_of(self._function, instruction), self._label
        )
        is_move = instruction.opcode in _MOVES[1:]
        for scalar in scalars:
            if isinstance(scalar, Expr) and scalar.args and not is_move:
                self._notes[scalar] = note.joined(self._notes.get(scalar))
        if instruction.opcode in poison.PROPAGATING and len(scalars) == 1:
            inherited = [x for value in instruction.operands for x in self._conditions_of(value)]
            if isinstance(scalars[0], Expr) and instruction.operands[0].type.text in (
                "i8",
                "i16",
                "i32",
                "i64",
            ):
                operands = [self._numbers(x)[0] for x in instruction.operands]
                own = poison.conditions(instruction, operands, scalars[0].type)
                inherited += [x for x in own if facts_of(x).constant is None]
            elif instruction.opcode == "getelementptr":
                inherited += self._within_object(instruction, scalars[0])
            self._conditions[str(instruction.result)] = list(dict.fromkeys(inherited))[-MAX_CONDITIONS:]

    def _conditions_of(self, value: LlvmValue) -> list[Expr]:
        return self._conditions.get(value.name, []) if isinstance(value, tree.LocalName) else []

    def _require_defined(self, value: LlvmValue) -> None:
        self._assume(self._conditions_of(value))

    def _assume(self, conditions: Iterable[Expr]) -> None:
        """An assumption counts for its whole block, so none is taken after a call that may not return."""
        for condition in conditions:
            if self._surely_runs and condition not in self._assumed:
                self._assumed.add(condition)
                self._effects.append(Effect("assume", None, (numbers(condition),)))

    def _range(self, keywords: tree.LlvmKeywords, type_: tree.LlvmType) -> tuple[int, int] | None:
        """Without `noundef`, a value outside its `range` is only poison."""
        if "noundef" not in keywords or type_.kind != "integer":
            return None
        return attributes.promised_range(keywords.arguments("range"), int(type_.text[1:]))

    def _id(self, instruction: LlvmInstruction, name: str) -> Expr:
        """All calls give one value, which the entry block defines."""
        promised = self._range(instruction.flags, instruction.type)
        low, high = promised if promised and promised[0] >= 0 else (0, u32.max)
        if name not in self._ids:
            most = (attributes.id_range(self._tree, self._function, name) or (0, u32.max))[1]
            holds_everywhere = (
                self._label == self._function.blocks[0].label and self._surely_runs and low <= most
            )
            leaf = self.names.leaf(
                id_name(name), u32, (low, min(high, most)) if holds_everywhere else (0, most)
            )
            lanes: Lanes = "as operands" if "workgroup" in name else "differ"
            if (
                lanes == "differ"
                and self._launch.group
                and not math.prod(self._launch.group[: "xyz".index(name[-1])]) % self._launch.wave
            ):
                lanes = "same"
            self._ids[name] = Effect("other", numbers(leaf), (), name, is_pure=True, lanes=lanes)
        [leaf] = self._ids[name].results
        self._assume(x for x in (leaf >= low, leaf <= high) if facts_of(x).constant is None)
        return leaf

    def _is_our(self, instruction: LlvmInstruction, kind: Kind | Literal["t"]) -> bool:
        """In a result: whether it was written from such an effect, or with `t` from an operator."""
        return str(instruction.result).startswith(self.names.prefix + kind)

    def _viewed(self, instruction: LlvmInstruction, operand: LlvmValue) -> ScalarList:
        if not self._is_our(instruction, "view"):
            return self._numbers(operand)
        given, result = self.operand(operand), self.result(str(instruction.result), "view", instruction.type)
        self._effects.append(Effect("view", result, (given,)))
        return self.values[str(instruction.result)]

    def _divided(self, instruction: LlvmInstruction) -> ScalarList:
        if self._type(instruction).element.bits < 8:
            raise UnsupportedError("a division of bools")
        self._require_defined(instruction.operands[1])
        results, location = [], location_of(self._function, instruction)
        for lane in zip(*map(self._numbers, instruction.operands), strict=True):
            results.append(leaf := self.names.leaf(instruction.opcode, lane[0].type))
            operands = tuple(map(numbers, lane))
            self._effects.append(
                Effect("divide", numbers(leaf), operands, instruction.opcode, location=location)
            )
        return results

    # Memory

    def _stepped(self, instruction: LlvmInstruction) -> Opaque:
        base, *indices = instruction.operands
        if instruction.type.kind != "pointer" or instruction.type.address_space not in INDEX_TYPES:
            raise UnsupportedError("no plain pointer")
        assert instruction.stated_type
        type_ = SizedType("", 0, members=((0, self.module.sized(instruction.stated_type)),), length=0)
        start, offset = self._get(base)[0].parts
        for operand in indices:
            index = arithmetic.signed(self._numbers(operand)[0], self._type(operand).bits)
            step, type_ = type_.member(int(index.value or 0))
            term = cast(index, offset.type) * type_.size if index.bits is None else step & offset.type.mask
            offset = offset + term
        return Opaque((start, offset))

    def _within_object(self, instruction: LlvmInstruction, pointer: Opaque) -> list[Expr]:
        """What `inbounds` says: of an array whose size is known, or with `nuw` of one index."""
        (start, offset), operands = pointer.parts, instruction.operands
        if "inbounds" not in instruction.flags:
            return []
        found = []
        array = self._tree.by_name.get(str(start.name))
        is_defined = isinstance(array, tree.LlvmGlobal) and array.initializer is not None
        if isinstance(array, tree.LlvmGlobal) and is_defined and isinstance(operands[0], tree.GlobalName):
            found.append(offset <= self.module.sized(array.value_type).size)
        if "nuw" in instruction.flags and len(operands) == 2 and instruction.stated_type:
            index = arithmetic.signed(self._numbers(operands[1])[0], self._type(operands[1]).bits)
            found += [index >= 0] * bool(self.module.sized(instruction.stated_type).size)
        return [x for x in found if facts_of(x).constant is None]

    def _access(self, instruction: LlvmInstruction) -> None:
        *stored, address = instruction.operands
        data = stored[0] if stored else instruction
        if {"volatile", "atomic"} & {*instruction.flags} or self._type(data).element.bits == 1:
            raise UnsupportedError("no plain access")
        if address.type.address_space not in INDEX_TYPES:
            raise UnsupportedError("no plain pointer")
        operands = tuple(map(self.operand, instruction.operands))
        self._require_defined(address)
        [alignment] = instruction.flags.arguments("align")
        assert isinstance(alignment, int)
        base, offset = operands[-1].parts
        if contents := self.module.small_table(str(base.name)):
            self._tables[base] = contents
        is_argument = base in self._argument_pointers and facts_of(offset).constant is not None
        has_promise = "!noundef" in instruction.attachments and data.type.kind == "integer"
        ends = attributes.metadata(self._tree, instruction.attachments, "!range") if has_promise else ()
        bounds = attributes.promised_range(ends, self._type(data).bits)
        self._effects.append(
            Effect(
                "store" if stored else "load",
                None if stored else self.result(str(instruction.result), "load", data.type, bounds),
                operands,
                text=(_attachments(instruction),),
                alignment=alignment,
                is_pure=is_argument and not stored and address.type.address_space == CONSTANT,
                writes=bool(stored),
                lanes="differ" if address.type.address_space in (0, 5) else "as operands",
                location=location_of(self._function, instruction),
            )
        )

    # Instructions without one

    def _pass_through(self, instruction: LlvmInstruction) -> None:
        text, name = self._tree.text, self._name(instruction)
        start = instruction.span.start + (len(instruction.result) + len(" = ") if instruction.result else 0)
        pieces, operands = [], []
        is_by_lane = (
            name in _BY_LANE and is_numeric(type_ := instruction.type) and type_.text.endswith("float>")
        )
        for operand, span in zip(instruction.operands, instruction.operand_spans, strict=True):
            if isinstance(operand, tree.MetadataNode) and "%" in text[span]:
                raise UnsupportedError("it passes a value as metadata")
            is_number = is_by_lane or isinstance(operand, tree.IntegerConstant | tree.FloatConstant)
            pieces.append(text[start : span.start])
            if isinstance(operand, tree.LocalName) or (is_number and is_numeric(operand.type)):
                operands.append(self.operand(operand))
            else:
                operands.append(KernelValue(operand.type.text, (handle(text[span]),)))
            start = span.stop
        pieces.append(text[start : instruction.span.stop])
        result = (
            self.result(instruction.result, name.rpartition(".")[2], instruction.type)
            if instruction.result
            else None
        )
        is_pure, writes, lanes = attributes.behaviour(self._tree, instruction, name)
        location = location_of(self._function, instruction)
        effect = Effect("other", result, tuple(operands), name, tuple(pieces), 1, is_pure, writes, lanes)
        effect = replace(effect, location=location)
        self._effects += _by_lane(effect) if is_by_lane else [effect]
        if result and name in _ARGUMENT_POINTERS:
            self._argument_pointers.add(result.parts[0])
        if instruction.call and "willreturn" not in attributes.call_attributes(self._tree, instruction):
            self._surely_runs = False


def _narrowed_products(function: tree.LlvmFunction) -> set[str | None]:
    """The products without fast-math flags that are narrowed to f16, and those narrowings.

    llc makes one instruction of both, which rounds once and loses the sign of a zero. Only if they stay as
    they are does the result keep the bits that the input gave.
    """
    instructions = {x.result: x for block in function.blocks for x in block.instructions}
    found = set[str | None]()
    for name, narrowing in instructions.items():
        if narrowing.opcode == "fptrunc" and element_of(narrowing.type).text == "half":
            source = instructions.get(getattr(narrowing.operands[0], "name", ""))
            is_product = source and (source.opcode == "fmul" or "llvm.fma." in attributes.callee_of(source))
            if source and is_product and not attributes.fast_math_flags(source):
                found |= {name, source.result} if element_of(source.type).text == "float" else set()
    return found


def _by_lane(effect: Effect) -> Iterable[Effect]:
    """An operation on vectors of f32 as one on each lane."""

    def lane(value: KernelValue, k: int) -> KernelValue:
        if is_handle(callee := value.parts[0]):
            return value._replace(parts=(handle(re.sub(r"\.v\d+f32", ".f32", str(callee.name))),))
        return numbers(value.parts[k])

    text = tuple(piece.replace(effect.data.type, "float") for piece in effect.text)
    for k in range(len(effect.results)):
        operands = tuple(lane(x, k) for x in effect.operands)
        yield replace(effect, result=lane(effect.data, k), operands=operands, text=text)


def _attachments(instruction: LlvmInstruction) -> str:
    """As in `, !tbaa !4, !dbg !9`."""
    named = ((entry.name, entry.arguments[0]) for entry in instruction.attachments.entries)
    return "".join(f", {kind} {node.name}" for kind, node in named if isinstance(node, tree.MetadataName))


def _disjoint(a: Expr, b: Expr) -> Expr:
    """Where it is not poison, a disjoint `or` is a sum. It stays an `or` if the facts tell as much."""
    is_plain = b.bits is None and bits_known(a).zeros | bits_known(b).zeros == a.type.mask
    return a | b if is_plain or a.type.bits == 1 else a + b


def _keeping_nan(choice: Expr) -> Expr:
    """Rules take all NaNs as equal, so a choice of a particular one is made on its bits."""
    if not (choice.type.is_float and any(math.isnan(arm.value or 0) for arm in choice.args[1:])):
        return choice
    word = choice.type.unsigned
    return bitcast(select(choice.args[0], *(bitcast(arm, word) for arm in choice.args[1:])), choice.type)
