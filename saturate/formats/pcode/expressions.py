"""Evaluating the pseudocode's expressions to IR."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import replace

from saturate.errors import InputError, TypingError, UnsupportedError, unknown
from saturate.formats.pcode import floats, values
from saturate.formats.pcode.arithmetic import (
    COMPARISONS,
    LOGICAL,
    binary,
    choose,
    common_type,
    convert,
    unary,
)
from saturate.formats.pcode.folding import Folder
from saturate.formats.pcode.functions import CONSTANTS, FUNCTIONS, NEAREST_EVEN, builtin
from saturate.formats.pcode.storage import (
    INSTRUCTION_FIELDS,
    LANE,
    REGISTERS,
    Array,
    Fields,
    Held,
    Lambda,
    initial,
)
from saturate.formats.pcode.syntax import Node, name_of
from saturate.formats.pcode.values import (
    BIT,
    U32,
    PcodeType,
    PcodeValue,
    concatenate,
    integer,
    parse_type,
    truth,
    typed,
    view,
)
from saturate.formats.pcode.wide import Wide, wide_binary, widen
from saturate.ir.expr import Expr, const, var
from saturate.ir.types import bool_, u32

MAX_STEPS = 50_000
MAX_DEPTH = 100
MAX_BITS = 128

_BEYOND_THE_LANE = {
    "VGPR": "indexed registers and other lanes",
    "SGPR": "indexed registers",
    **dict.fromkeys(["SRC0", "SRC1", "SRC2", "DST", "VDST"], "a register's number"),
    "MEM": "memory",
    "LDS": "memory",
    "PC": "the program counter",
    "WAVE32": "the whole wave",
    "WAVE64": "the whole wave",
    "VCC": "the whole lane mask; only VCC.u64[laneId] is",
    "EXEC": "the whole lane mask; only EXEC.u64[laneId] is",
    "DENORM": "any subnormal; isDENORM(x) is",
}


def lane_bit(node: Node) -> str | None:
    """The name under which `MASK.u64[laneId]` is kept."""
    if node.data != "index" or name_of(node.children[1]) != "laneId":
        return None
    mask = node.children[0]
    name = name_of(mask.children[0] if mask.data == "view" else mask)
    return name + LANE if name in REGISTERS else None


def check_within_lane(name: str) -> None:
    if name in _BEYOND_THE_LANE:
        raise UnsupportedError(f"{name} is not supported: it stands for {_BEYOND_THE_LANE[name]}")


def _is_signed_zero(node: Node) -> bool:
    if node.data != "prefix" or node.children[0] not in ("+", "-") or node.children[1].data != "number":
        return False
    number = values.literal(str(node.children[1].children[0]))
    return number.type.kind == "f" and number.expr.value == 0


class Evaluator(ABC):
    """`expected` is the type that the context wants; it only decides how untyped registers are read."""

    def __init__(self, ieee: bool) -> None:
        self.fold = Folder()
        self.constants = CONSTANTS | {"WAVE_MODE.IEEE": typed(const(ieee, bool_))}
        self.ieee = ieee
        self.names: dict[str, Held] = {}
        self.rounding = NEAREST_EVEN
        self.steps = self.depth = 0

    @abstractmethod
    def inline(self, function: Lambda, args: Sequence[Held], expected: PcodeType | None) -> Held: ...

    @abstractmethod
    def run_opcode(self, name: str, args: Sequence[Held]) -> PcodeValue: ...

    def spend(self, steps: int = 1) -> None:
        self.steps += steps
        if self.steps > MAX_STEPS:
            raise UnsupportedError(f"unrolling and inlining take more than {MAX_STEPS:,} steps")
        if self.depth > MAX_DEPTH:
            raise UnsupportedError(f"expressions, blocks and calls nest more than {MAX_DEPTH} deep")

    def evaluate(self, node: Node, expected: PcodeType | None = None) -> Held:
        self.depth += 1
        self.spend()
        result: Held = getattr(self, f"_{node.data}")(node, expected)
        self.depth -= 1
        return self.folded(result) if isinstance(result, PcodeValue) else result

    def folded(self, value: PcodeValue) -> PcodeValue:
        return replace(value, expr=self.fold(value.expr))

    def value(self, node: Node, expected: PcodeType | None = None) -> PcodeValue:
        return self.resolve(self.evaluate(node, expected), expected)

    def condition(self, node: Node) -> Expr:
        return self.fold(truth(self.value(node)))

    def constant(self, node: Node, what: str) -> int:
        number = integer(self.value(node)).expr.value
        if number is None:
            raise UnsupportedError(f"{what} that is not constant is not supported")
        return int(number)

    def span(self, node: Node) -> tuple[int, int]:
        """The first and last bit that an index or slice names."""
        bounds = [self.constant(bound, "a bit position") for bound in node.children[1:]]
        if not 0 <= min(bounds) <= max(bounds) < MAX_BITS:
            raise InputError(
                f"bit positions run from 0 to {MAX_BITS - 1}, not {' : '.join(map(str, bounds))}"
            )
        return bounds[0], bounds[-1]

    def resolve(self, held: Held, expected: PcodeType | None = None) -> PcodeValue:
        if isinstance(held, PcodeValue):
            return held
        if isinstance(held, Wide):
            raise UnsupportedError(f"this use of a {held.type.width}-bit value is not supported")
        if not isinstance(held, Fields):
            raise TypingError(
                f"a number is needed here, not {'an array' if isinstance(held, Array) else 'a lambda'}"
            )
        if held.top >= 32 or held.is_flag or not held.is_register:
            return self.folded(held.whole())
        to = expected or U32
        return self.folded(held.read(0, PcodeType(to.kind, max(to.width, 32)) if to.is_integer else to))

    def together(self, operands: Sequence[Held], expected: PcodeType | None) -> list[PcodeValue]:
        """The operands' values. Untyped registers take the type of the others, or else the expected one."""
        known = [x for x in operands if isinstance(x, PcodeValue)]
        peers = [x for x in known if x.expr.bits is None] or ([] if expected else known)
        if peers:
            expected = values.F32 if all(x.is_weak for x in peers) else common_type(*peers)
        return [self.resolve(operand, expected) for operand in operands]

    def field(self, held: Held, low: int, width: int) -> PcodeValue:
        if isinstance(held, Fields):
            return held.read(low, PcodeType("b", width))
        return (
            held.field(low, width) if isinstance(held, Wide) else values.field(self.resolve(held), low, width)
        )

    def operate(self, symbol: str, left: Held, right: Held, expected: PcodeType | None) -> Held:
        if isinstance(left, Wide) or isinstance(right, Wide):
            a, b = (x if isinstance(x, Wide) else self.resolve(x) for x in (left, right))
            return wide_binary(symbol, a, b)
        if symbol in ("<<", ">>", "**"):
            operands = [self.resolve(left, expected), self.resolve(right)]
        else:
            operands = self.together([left, right], expected)
        return self.folded(self.rounded(binary(symbol, *operands)))

    def rounded(self, result: PcodeValue) -> PcodeValue:
        if result.type.kind == "f" and self.rounding is not NEAREST_EVEN:
            raise UnsupportedError("only f32_to_f16 is supported with a ROUND_MODE other than nearest even")
        return result

    def _number(self, node: Node, _: PcodeType | None) -> Held:
        return values.literal(str(node.children[0]))

    def _name(self, node: Node, _: PcodeType | None) -> Held:
        name = str(node.children[0])
        check_within_lane(name)
        if name == "ROUND_MODE":
            return typed(self.rounding)
        if name == "laneId":
            return typed(var(name, u32, (0, 63)))
        if held := self.names.get(name) or self.constants.get(name):
            return held
        if not initial(name).is_register:
            raise InputError(
                unknown("name", name, [*self.names, *CONSTANTS, *REGISTERS, *INSTRUCTION_FIELDS])
            )
        return initial(name)

    def _view(self, node: Node, _: PcodeType | None) -> Held:
        base, suffix = node.children[0], str(node.children[1])
        if setting := self.constants.get(f"{name_of(base)}.{suffix}"):
            return setting
        if name_of(base) == "INST" and suffix in INSTRUCTION_FIELDS:
            return initial(suffix)
        held, to = self.evaluate(base), parse_type(suffix)
        if isinstance(held, Fields):
            return held.read(0, to)
        return view(held.field(0, to.width) if isinstance(held, Wide) else self.resolve(held), to)

    def _index(self, node: Node, _: PcodeType | None) -> Held:
        if name := lane_bit(node):
            return self.resolve(self.names.get(name) or initial(name))
        held, position = self.evaluate(node.children[0]), integer(self.value(node.children[1]))
        if isinstance(held, Array):
            return self._element(held, position)
        if position.expr.bits is not None:
            return self.field(held, self.span(node)[0], 1)
        return view(binary(">>", values.bits(self.resolve(held)), position), BIT)

    def position_in(self, array: Array, position: int) -> int:
        if not 0 <= position < len(array.items):
            raise InputError(f"{array.name} has {len(array.items)} elements, and none at {position}")
        return position

    def _element(self, array: Array, position: PcodeValue) -> Held:
        def read(index: int) -> PcodeValue:
            item = array.items[index]
            return item.read(0, array.type) if isinstance(item, Fields) else item

        if position.expr.value is not None:
            return read(self.position_in(array, int(position.expr.value)))
        self.spend(len(array.items))
        result = read(len(array.items) - 1)
        for index in reversed(range(len(array.items) - 1)):
            result = choose(binary("==", position, values.literal(f"{index}U")).expr, read(index), result)
        return result

    def _slice(self, node: Node, _: PcodeType | None) -> Held:
        held, (high, low) = self.evaluate(node.children[0]), self.span(node)
        if high < low:
            self.spend(low - high)
            return concatenate([self.field(held, bit, 1) for bit in range(low, high - 1, -1)])
        return self.field(held, low, high - low + 1)

    def _concatenation(self, node: Node, _: PcodeType | None) -> Held:
        return concatenate([self.value(part) for part in reversed(node.children)])

    def _cast(self, node: Node, _: PcodeType | None) -> Held:
        to, operand = parse_type(str(node.children[0])), node.children[1]
        held = self.evaluate(operand)
        if to.width > 64:
            return widen(held if isinstance(held, Wide) else self.resolve(held), to)
        if isinstance(held, Wide):
            return view(held.field(0, integer(PcodeValue(to, held.low)).type.width), to)
        if operand.data == "number" and "0x" in str(operand.children[0]):  # a bit pattern, even for a float
            return view(self.resolve(held), to)
        return self.rounded(convert(self.resolve(held, values.F32 if to.kind == "f" else None), to))

    def _prefix(self, node: Node, expected: PcodeType | None) -> Held:
        symbol = str(node.children[0])
        return unary(symbol, self.value(node.children[1], None if symbol == "!" else expected))

    def _chain(self, node: Node, expected: PcodeType | None) -> Held:
        first, *rest = node.children
        expected = None if rest[0] in COMPARISONS or rest[0] in LOGICAL else expected
        result = self.evaluate(first, expected)
        for symbol, operand in zip(map(str, rest[::2]), rest[1::2], strict=True):
            left, right = result, self.evaluate(operand, None if symbol in ("<<", ">>") else expected)
            result = self.operate(symbol, left, right, expected)
            if symbol in ("==", "!=") and _is_signed_zero(operand):  # `x == -0.0` asks for that very zero
                x, zero = self.together([left, right], None)
                same_sign = floats.sign(values.real(x)) == floats.sign(zero.expr)
                is_it = binary("==", x, zero).expr & same_sign
                result = typed(is_it if symbol == "==" else ~is_it)
        return result

    def _choice(self, node: Node, expected: PcodeType | None) -> Held:
        condition = self.condition(node.children[0])
        arms = [self.evaluate(arm, expected) for arm in node.children[1:]]
        return choose(condition, *self.together(arms, expected))

    def _call(self, node: Node, expected: PcodeType | None) -> Held:
        name, operands = str(node.children[0]), node.children[1:]
        defined, function = self.names.get(name), builtin(name, self.rounding, self.ieee)
        if isinstance(defined, Lambda):
            _check_arity(name, len(defined.parameters), len(operands))
            return self.inline(defined, [self.evaluate(operand) for operand in operands], expected)
        if function is None:
            if name.startswith("v_"):
                return self.run_opcode(name, [self.evaluate(operand) for operand in operands])
            raise UnsupportedError(unknown("function", name, [*FUNCTIONS, *self.names]))
        _check_arity(name, function.arity, len(operands))
        expected = function.operand or expected
        args = self.together([self.evaluate(operand, expected) for operand in operands], expected)
        result = function.compute(*args)
        return result if name == "f32_to_f16" else self.rounded(result)


def _check_arity(name: str, arity: int, given: int) -> None:
    if given != arity:
        raise TypingError(f"{name} takes {arity} argument{'s' * (arity != 1)}, not {given}")
