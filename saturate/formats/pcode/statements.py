"""Running statements on symbolic values: branches become selects, loops unroll and lambdas are inlined."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace

from saturate.errors import InputError, SaturateError, TypingError, UnsupportedError
from saturate.formats.pcode import values
from saturate.formats.pcode.arithmetic import choose, common_type
from saturate.formats.pcode.expressions import Evaluator, check_within_lane, lane_bit
from saturate.formats.pcode.functions import CONSTANTS, NEAREST_EVEN, TOWARD_ZERO
from saturate.formats.pcode.inference import expected_types
from saturate.formats.pcode.storage import (
    INSTRUCTION_FIELDS,
    Array,
    Fields,
    Held,
    Lambda,
    as_fields,
    initial,
    merge,
)
from saturate.formats.pcode.syntax import Node, name_of, parse
from saturate.formats.pcode.values import BIT, PcodeType, PcodeValue, coerce, parse_type, typed
from saturate.formats.pcode.wide import Wide
from saturate.ir.expr import Expr, const
from saturate.ir.types import bool_, i64

MAX_ITERATIONS = 1024
ALWAYS, NEVER = const(True, bool_), const(False, bool_)

type Path = tuple[Expr, dict[str, Held]]
"""The condition under which a point is reached, and what the names hold there."""


@dataclass
class _Frame:
    """The state of one run of an opcode or lambda."""

    expected: dict[str, PcodeType]
    declared: dict[str, PcodeType] = field(default_factory=dict)
    outer: frozenset[str] | None = None
    """In a lambda, the names that belong to its caller."""
    result_type: PcodeType | None = None
    reached: Expr = field(default_factory=lambda: ALWAYS)
    breaks: list[Path] | None = None
    returns: list[tuple[Expr, Held]] = field(default_factory=list)


class StatementRunner(Evaluator):
    def __init__(self, opcode_text: Callable[[str], str], ieee: bool) -> None:
        super().__init__(ieee)
        self.opcode_text = opcode_text
        self.frame = _Frame({})
        self.callers: list[dict[str, Held]] = []
        self.line = 1

    def run(self, text: str, names: dict[str, Held]) -> dict[str, Held]:
        """What the names hold after the text has run."""
        block = parse(text)
        caller = self.names, self.frame, self.line
        self.names, self.frame = names, _Frame(expected_types(block))
        try:
            self.block(block)
        except SaturateError as error:
            line, self.line = self.line, caller[2]
            raise type(error)(f"line {line}: {error}") from None
        names = self.names
        self.names, self.frame, self.line = caller
        return names

    def run_opcode(self, name: str, args: Sequence[Held]) -> PcodeValue:
        text = self.opcode_text(name)
        sources: dict[str, Held] = {f"S{number}": arg for number, arg in enumerate(args)}
        # No register of the caller may stand in for a missing argument.
        absent: dict[str, Held] = {key: Fields(key) for key in ("S0", "S1", "S2", "D0", "VCC[laneId]")}
        try:
            names = self.run(text, absent | sources)
        except SaturateError as error:
            raise type(error)(f"in {name}, {error}") from None
        return self.resolve(names.get("D0[laneId]") or names["D0"])

    def inline(self, function: Lambda, args: Sequence[Held], expected: PcodeType | None) -> Held:
        caller = self.names, self.frame, self.line
        self.callers.append(self.names)
        visible = self.callers[function.level]
        outer = frozenset(visible) - set(function.parameters)
        frame = self.frame = _Frame({}, outer=outer, result_type=expected)
        self.names = visible | dict(zip(function.parameters, args, strict=True))
        self.block(function.body)
        if frame.reached is not NEVER or not frame.returns:
            raise InputError("the lambda may end without a result")
        self.callers.pop()
        result = frame.returns[-1][1]
        if isinstance(result, Lambda):
            raise UnsupportedError("a lambda that gives a lambda is not supported")
        for condition, held in reversed(frame.returns[:-1]):
            result = choose(condition, *self.together([held, result], expected))
        self.names, self.frame, self.line = caller
        return result

    def block(self, node: Node) -> None:
        self.depth += 1
        for statement in node.children:
            if self.frame.reached is NEVER:
                break
            self.line = statement.meta.line
            self.spend()
            if statement.data == "bare" and (self.frame.outer is None or statement is not node.children[-1]):
                self.evaluate(statement.children[0])  # a fault inside it says more
                raise InputError("this expression is assigned to nothing")
            getattr(self, f"_{statement.data}")(statement)
        self.depth -= 1

    def _join(self, paths: Sequence[Path], reached: Expr | None) -> None:
        """Continue from whichever path was taken: the first whose condition holds, or else the last."""
        self.frame.reached = NEVER if reached is None else reached
        if not paths:
            return
        self.names = dict(paths[-1][1])
        for condition, names in reversed(paths[:-1]):
            self.spend(len(names))
            for key in {**self.names, **names}:
                a, b = names.get(key) or initial(key), self.names.get(key) or initial(key)
                merged = merge(key, condition, a, b)
                self.names[key] = self.folded(merged) if isinstance(merged, PcodeValue) else merged

    def _branch(self, node: Node) -> None:
        frame, parts, line, rounding = self.frame, node.children, self.line, self.rounding
        before, remaining, entry = frame.reached, frame.reached, self.names
        exits = len(frame.returns), len(frame.breaks or ())
        paths, survivors = [], NEVER
        for at in range(0, len(parts) + 1, 2):
            self.names, tested = dict(entry), at + 1 < len(parts)
            if tested:
                self.line = parts[at].meta.line
            condition = self.condition(parts[at]) if tested else ALWAYS
            frame.reached = self.fold(remaining & condition)
            if at < len(parts):
                self.block(parts[at + tested])
            if self.rounding is not rounding:
                raise UnsupportedError("a branch that changes ROUND_MODE is not supported")
            if frame.reached is not NEVER:
                paths.append((condition, self.names))
                survivors = self.fold(survivors | frame.reached)
            if (remaining := self.fold(remaining & ~condition)) is NEVER:
                break
        self.line = line
        self._join(paths, before if exits == (len(frame.returns), len(frame.breaks or ())) else survivors)

    def _loop(self, node: Node) -> None:
        name, first, last, body = node.children
        start, stop = self.constant(first, "a loop bound"), self.constant(last, "a loop bound")
        if stop < start - 1:
            raise UnsupportedError(f"a loop that counts down, from {start} to {stop}, is not supported")
        if stop - start >= MAX_ITERATIONS:
            raise UnsupportedError(
                f"the loop runs {stop - start + 1:,} times; at most {MAX_ITERATIONS:,} unroll"
            )
        if initial(str(name)).is_register:
            raise InputError(f"{name} is a register and can't count a loop")
        frame, to, rounding = self.frame, common_type(self.value(first), self.value(last)), self.rounding
        before, returns, outer_breaks = frame.reached, len(frame.returns), frame.breaks
        paths: list[Path] = []
        frame.breaks = paths
        for count in range(start, stop + 1):
            if frame.reached is NEVER:
                break
            self.spend()
            self.names[str(name)] = self.folded(values.resize(typed(const(i64.wrap(count), i64)), to))
            self.block(body)
            if self.rounding is not rounding:
                raise UnsupportedError("a loop that changes ROUND_MODE is not supported")
        frame.breaks = outer_breaks
        if frame.reached is not NEVER:
            paths.append((frame.reached, self.names))
        survivors = NEVER
        for condition, _ in paths:
            survivors = self.fold(survivors | condition)
        self._join(paths, before if returns == len(frame.returns) else survivors)

    def _leave(self, _: Node) -> None:
        if self.frame.breaks is None:
            raise InputError("break is outside a loop")
        self.frame.breaks.append((self.frame.reached, dict(self.names)))
        self.frame.reached = NEVER

    def _result(self, node: Node) -> None:
        if self.frame.outer is None:
            raise InputError("return is outside a lambda")
        self.frame.returns.append(
            (self.frame.reached, self.evaluate(node.children[0], self.frame.result_type))
        )
        self.frame.reached = NEVER

    _bare = _result  # the last expression of a lambda is its result

    def _define(self, node: Node) -> None:
        target, parameters, body = node.children
        name = name_of(target)
        if name is None or initial(name).is_register:
            raise InputError("a lambda can only be assigned to a plain name")
        self.names[name] = Lambda(tuple(map(str, parameters.children)), body, len(self.callers))

    def _declare(self, node: Node) -> None:
        name, to = str(node.children[0]), parse_type(str(node.children[1]))
        if initial(name).is_register:
            raise InputError(f"{name} is a register and can't be declared")
        if self.frame.outer is not None:
            self.frame.outer -= {name}
        if len(node.children) == 2:
            self.frame.declared[name], self.names[name] = to, Fields(name, type=to)
            return
        length = self.constant(node.children[2], "an array length")
        if not 0 < length <= MAX_ITERATIONS:
            raise InputError(f"an array has 1 to {MAX_ITERATIONS:,} elements, not {length}")
        self.spend(length)
        items = [Fields(f"{name}[{index}]") for index in range(length)]
        if name == "S":  # AMD's way to index the sources
            items = [
                as_fields(key, self.names.get(key) or initial(key))
                for key in map("S{}".format, range(length))
            ]
        self.names[name] = Array(name, to, tuple(items))

    def _assign(self, node: Node) -> None:
        *targets, source = node.children
        if targets[0].data == "view" and name_of(targets[0].children[0]) == "TRAPSTS":
            return  # exception flags are no result
        expected = self._type_of(targets[-1]) or self.frame.expected.get(name_of(targets[-1]) or "")
        held = self.evaluate(source, expected)
        for target in reversed(targets):
            held = self._store(target, held)

    def _update(self, node: Node) -> None:
        target, symbol, source = node.children
        expected = self._type_of(target)
        old, new = self.evaluate(target), self.evaluate(source, expected)
        self._store(target, self.operate(str(symbol)[:-1], old, new, expected))

    def _array(self, target: Node) -> Array | None:
        held = self.names.get(name_of(target.children[0]) or "") if target.data == "index" else None
        return held if isinstance(held, Array) else None

    def _type_of(self, target: Node) -> PcodeType | None:
        if array := self._array(target):
            return array.type
        if lane_bit(target) or name_of(target) == "SCC":
            return BIT
        if target.data in ("index", "slice"):
            high, low = self.span(target)
            return PcodeType("b", abs(high - low) + 1)
        if target.data == "view":
            return parse_type(str(target.children[1]))
        return self.frame.declared.get(name_of(target) or "")

    def _store(self, target: Node, held: Held) -> Held:
        """Assign, and give the value as the target holds it."""
        self.spend()
        if target.data == "concatenation":
            self._scatter(target, held)
            return held
        to, name = self._type_of(target), name_of(target)
        if name and to is None and not initial(name).is_register:
            self._bind(name, held)
            return held
        if isinstance(held, Wide) and to and to.is_integer:
            held = held.field(0, to.width)
        value = self.resolve(held, to)
        value = self.folded(coerce(value, to or value.type))
        if array := self._array(target):
            at = self.position_in(array, self.constant(target.children[1], "an assigned index"))
            self._bind(array.name, replace(array, items=(*array.items[:at], value, *array.items[at + 1 :])))
        elif name and not initial(name).is_register:
            self._bind(name, value)
        else:
            self._write(target, value)
        return value

    def _scatter(self, target: Node, held: Held) -> None:
        low = 0
        for part in reversed(target.children):
            if (to := self._type_of(part)) is None:
                raise TypingError("each part of an assigned concatenation needs a type")
            self._store(part, self.field(held, low, to.width))
            low += to.width

    def _write(self, target: Node, value: PcodeValue) -> None:
        """Assign to some bits of a name."""
        low, width = 0, value.type.width
        while not (name := lane_bit(target) or name_of(target)):
            if target.data not in ("view", "index", "slice"):
                raise InputError("only names, their fields and concatenations of those can be assigned")
            if target.data != "view":
                high, first = self.span(target)
                if high < first:
                    raise UnsupportedError("an assignment to a reversed slice is not supported")
                if low > high - first:
                    raise InputError(f"the assigned bits lie outside [{high} : {first}]")
                low, width = low + first, min(width, high - first + 1 - low)
            target = target.children[0]
        width = 1 if initial(name).is_flag else width
        declared = self.frame.declared.get(name)
        if declared and low + width > declared.width:
            raise TypingError(f"{name} is declared {declared} and has no bit {low + width - 1}")
        if width < value.type.width:
            value = values.field(values.integer(value), 0, width)
        self._bind(name, as_fields(name, self.names.get(name) or initial(name)).write(low, value))

    def _bind(self, name: str, held: Held) -> None:
        check_within_lane(name)
        outer = self.frame.outer
        if outer is not None and (name in outer or initial(name).is_register or name == "ROUND_MODE"):
            raise UnsupportedError(f"a lambda that assigns {name}, which is not its own, is not supported")
        if name in CONSTANTS or name in (*INSTRUCTION_FIELDS, "laneId", "SIMM16", "SIMM32"):
            raise InputError(f"{name} can't be assigned")
        if name == "ROUND_MODE":
            self.rounding = self.resolve(held).expr
            if self.rounding not in {NEAREST_EVEN, TOWARD_ZERO}:
                raise UnsupportedError("ROUND_MODE must be ROUND_NEAREST_EVEN or ROUND_TOWARD_ZERO")
        else:
            self.names[name] = held
