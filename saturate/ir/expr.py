"""Expressions: immutable DAG nodes, shared wherever they are the same."""

from __future__ import annotations

import itertools
import numbers
import threading
import weakref
import zlib
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from operator import is_
from typing import Any, Literal, NoReturn

import numpy as np

from saturate.errors import InputError, TypingError
from saturate.ir.opcode import Opcode, fold, opcode
from saturate.ir.operators import Operator, operator
from saturate.ir.promotion import IS_PROMOTING, common_type, peers
from saturate.ir.special import lane_operator
from saturate.ir.types import DType, Number, bool_, dtype, f32, i32, u32
from saturate.system.display import Displayed

type Operand = Expr | Number | np.generic
type Role = Literal["input", "part", "unknown", "constant", "varying", "wildcard", "handle"]
"""What a variable is for.

input     It has the name that a user gave it: a program's input, or a rule's variable for any value.
part      A lane or register word of another variable.
unknown   A value that a proof or a pass leaves open.
constant  In a rule, it matches only constants.
varying   In a rule, it matches only what isn't constant.
wildcard  In a pattern for `match`, it matches any expression.
handle    In a kernel, a value that no expression reads, such as a pointer.
"""
type Origin = tuple[Role, object]
"""A variable's role, and a key for the expression that it was generated from (None if there is none)."""


def _binary(name: str, swapped: bool = False) -> Callable[[Expr, Operand], Expr]:
    def method(self: Expr, other: Operand) -> Expr:
        if not isinstance(other, Expr | numbers.Real | np.generic):
            return NotImplemented  # type: ignore[no-any-return]
        return apply(name, other, self) if swapped else apply(name, self, other)

    return method


class Expr(Displayed):
    """A typed expression. Python's operators build new ones, as they do on NumPy arrays.

    The same structure is always the same object, so compare with `is`; `==` builds a comparison.
    """

    __slots__ = (
        "__weakref__",
        "args",
        "bits",
        "digest",
        "memo",
        "name",
        "op",
        "origin",
        "range",
        "serial",
        "type",
    )
    __array_ufunc__ = None  # so that `np.float32(2) * x` comes here

    op: Opcode
    args: tuple[Expr, ...]
    type: DType
    bits: int | None
    """A constant's bit pattern."""
    name: str | None
    """A variable's name."""
    origin: Origin | None
    """Part of a variable's identity, so that a generated one differs from any other of its name."""
    range: tuple[int, int] | None
    """A variable's promised range, inclusive."""
    digest: int
    """A hash of the structure that is the same in every process, for stable orders."""
    serial: int
    memo: list[Any]
    """Empty, until `facts_of` caches this node's facts in it."""

    @property
    def value(self) -> Number | None:
        """A constant's number."""
        return None if self.bits is None else self.type.decode(self.bits)

    @property
    def role(self) -> Role | None:
        """What a variable is for."""
        return self.origin and self.origin[0]

    def astype(self, type: DType | str) -> Expr:
        """The value converted to another type."""
        return cast(self, type)

    def view(self, type: DType | str) -> Expr:
        """The same bits as another type of the same width."""
        return bitcast(self, type)

    def __getitem__(self, position: int | slice | Expr) -> Expr:
        """A vector's lane, or a slice of its lanes. A position that is a u32 counts modulo their number."""
        count = self.type.lanes
        if not self.type.is_vector:
            raise TypingError(f"only a vector has lanes, not {self.type}")
        if isinstance(position, slice):
            lanes = [self[k] for k in range(count)[position]]
            return lanes[0] if len(lanes) == 1 else node_of(lane_operator("vector", len(lanes)), lanes)
        if not isinstance(position, Expr):
            if not isinstance(position, numbers.Integral) or (count and not -count <= position < count):
                raise TypingError(f"{self.type} has no lane {position!r}")
            position = const(position % count if count else position, u32)
        return make(opcode(lane_operator("lane", 2), (self.type, position.type)), self, position)

    __iter__ = None  # so that nothing takes an expression for a sequence of lanes

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError("expressions are immutable")

    def __bool__(self) -> NoReturn:
        raise TypingError(
            "an expression has no truth value; use select(condition, if_true, if_false) in place of `if`, "
            "and & | ~ in place of `and`, `or`, `not`"
        )

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, flatten([self])

    __hash__ = object.__hash__
    __add__, __radd__ = _binary("add"), _binary("add", True)
    __sub__, __rsub__ = _binary("sub"), _binary("sub", True)
    __mul__, __rmul__ = _binary("mul"), _binary("mul", True)
    __floordiv__, __rfloordiv__ = _binary("floordiv"), _binary("floordiv", True)
    __mod__, __rmod__ = _binary("mod"), _binary("mod", True)
    __and__, __rand__ = _binary("and"), _binary("and", True)
    __or__, __ror__ = _binary("or"), _binary("or", True)
    __xor__, __rxor__ = _binary("xor"), _binary("xor", True)
    __lshift__, __rlshift__ = _binary("shl"), _binary("shl", True)
    __rshift__, __rrshift__ = _binary("shr"), _binary("shr", True)
    __lt__, __gt__ = _binary("lt"), _binary("lt", True)
    __le__, __ge__ = _binary("le"), _binary("le", True)
    __eq__ = _binary("eq")  # type: ignore[assignment]
    __ne__ = _binary("ne")  # type: ignore[assignment]

    def __truediv__(self, other: Operand) -> Expr:
        return apply("div", self._float_for_division(), other)

    def __rtruediv__(self, other: Operand) -> Expr:
        return apply("div", other, self._float_for_division())

    def _float_for_division(self) -> Expr:
        if not self.type.is_float:
            raise TypingError(f"/ is for floats, not {self.type}; // rounds down and div() toward zero")
        return self

    def __divmod__(self, other: Operand) -> tuple[Expr, Expr]:
        return self // other, self % other

    def __neg__(self) -> Expr:
        return apply("neg", self)

    def __pos__(self) -> Expr:
        return self

    def __abs__(self) -> Expr:
        return apply("abs", self)

    def __invert__(self) -> Expr:
        return apply("not", self)


class _Table(dict[tuple[object, ...], "weakref.ref[Expr]"]):
    """The expressions by structure, held weakly. Sweeping now and then is quicker than a callback each."""

    limit = 1 << 15

    def sweep(self) -> None:
        for key in [key for key, entry in self.items() if entry() is None]:
            del self[key]
        self.limit = max(2 * len(self), _Table.limit)


# Keys hold serial numbers, not operands, so that the table keeps nothing alive.
_living = _Table()
_lock = threading.RLock()
_serials = itertools.count()
_assign = object.__setattr__


def _intern(
    key: tuple[object, ...],
    op: Opcode,
    args: tuple[Expr, ...] = (),
    bits: int | None = None,
    name: str | None = None,
    range: tuple[int, int] | None = None,
    origin: Origin | None = None,
) -> Expr:
    if (entry := _living.get(key)) and (found := entry()) is not None:
        return found
    expr = object.__new__(Expr)
    payload = zlib.crc32(ascii(name).encode()) if name else bits or 0
    _assign(expr, "op", op)
    _assign(expr, "args", args)
    _assign(expr, "type", op.type)
    _assign(expr, "bits", bits)
    _assign(expr, "name", name)
    _assign(expr, "range", range)
    _assign(expr, "origin", origin)
    _assign(expr, "digest", hash((op.digest, payload, *[arg.digest for arg in args])))
    _assign(expr, "serial", next(_serials))
    _assign(expr, "memo", [])
    with _lock:
        if (entry := _living.get(key)) and (found := entry()) is not None:  # another thread was quicker
            return found
        _living[key] = weakref.ref(expr)
        if len(_living) > _living.limit:
            _living.sweep()
    return expr


def make(op: Opcode, *args: Expr) -> Expr:
    """A node, without a check of its operands' types."""
    return _intern((op, *[arg.serial for arg in args]), op, args)


def from_bits(bits: int, type: DType) -> Expr:
    """The constant with this bit pattern."""
    op = opcode("const", (), type)
    return _intern((op, bits), op, bits=bits)


def splat(scalar: Expr, lanes: int) -> Expr:
    if lanes == 1:
        return scalar
    return make(opcode(lane_operator("broadcast", 1), (scalar.type,), scalar.type.with_lanes(lanes)), scalar)


def splatted(node: Expr) -> Expr:
    """The scalar of a broadcast; any other node itself."""
    return node.args[0] if node.op.name == "broadcast" else node


def const(value: Operand | Sequence[Number], type: DType | str) -> Expr:
    """A constant. A float is rounded to the type; an integer must fit it.

    A vector type takes one number for all lanes, or a list with one for each.
    """
    type = dtype(type)
    if type.is_vector:
        if not isinstance(value, list | tuple | np.ndarray):
            return splat(const(value, type.element), type.lanes)
        return node_of(lane_operator("vector", len(value)), [const(x, type.element) for x in value], type)
    return from_bits(type.encode(value), type)


def var(name: str, type: DType | str, range: tuple[int, int] | None = None) -> Expr:
    """An input. `range` is inclusive and the caller's promise: results outside it are unspecified."""
    return _variable(name, dtype(type), range, ("input", None))


def generated(
    role: Role, name: str, type: DType, range: tuple[int, int] | None = None, source: Expr | None = None
) -> Expr:
    """A variable that saturate makes up, such as a `part` for the high word of the input `source`.

    Variables that differ in role or source are different variables, whatever their names.
    """
    if source is None:
        return _variable(name, type, range, (role, None))
    # A serial number means nothing in another process, and the parts of inputs are pickled with results.
    identity = source.serial if source.name is None else (source.name, source.type, source.origin)
    return _variable(name, type, range, (role, identity))


def redeclared(variable: Expr, type: DType, range: tuple[int, int] | None = None) -> Expr:
    """The variable of the same name and origin, with another type and range."""
    assert variable.name and variable.origin
    return _variable(variable.name, type, range, variable.origin)


def _variable(name: str, type: DType, range: tuple[int, int] | None, origin: Origin) -> Expr:
    if not isinstance(name, str) or not name:
        raise InputError(f"a variable needs a name, not {name!r}")
    op, bounds = opcode("var", (), type), None if range is None else _checked_range(name, type, range)
    return _intern((op, name, bounds, origin), op, name=name, range=bounds, origin=origin)


def _checked_range(name: str, type: DType, bounds: object) -> tuple[int, int]:
    if not type.is_integer:
        raise TypingError(f"{name!r} is {type}; only integers take a range")
    match bounds:
        case [numbers.Integral() as first, numbers.Integral() as last] if isinstance(bounds, tuple | list):
            low, high = int(first), int(last)
        case _:
            raise InputError(f"the range of {name!r} must be two integers, low and high, not {bounds!r}")
    if low > high:
        raise InputError(f"the range of {name!r} is empty: {low} is above {high}")
    if low < type.min or high > type.max:
        raise TypingError(f"the range of {name!r} leaves {type}, which holds {type.min} to {type.max}")
    return low, high


def apply(name: str, *operands: Operand, type: DType | None = None) -> Expr:
    """The operator applied to operands. Python numbers take the type of the operands beside them."""
    return node_of(operator(name), operands, type)


def node_of(entry: Operator, operands: Sequence[Operand], type: DType | None = None, lanes: int = 1) -> Expr:
    """As `apply`, given the operator's entry.

    `lanes` is the result's number of lanes, where the operands don't decide it, as for `ramp`.
    """
    if entry.signature:
        operands = _by_signature(operands, entry.signature)
    args = typed_operands(operands, entry.name == "select")
    if lanes == 1 and entry.name != "call":
        try:
            return make(opcode(entry, tuple([arg.type for arg in args]), type), *args)
        except TypingError:
            pass
    args = _adapted(entry, args)
    if entry.name == "call":
        type = type if type and type.is_vector else (type or args[0].type).with_lanes(args[0].type.lanes)
    elif lanes != 1:
        type = args[0].type.with_lanes(lanes)
    return make(opcode(entry, tuple([arg.type for arg in args]), type), *args)


def _by_signature(operands: Sequence[Operand], signature: Sequence[DType | None]) -> list[Operand]:
    """Python numbers take the type that is fixed for their position. An exponent lends its type to none."""
    pairs = list(zip(operands, itertools.chain(signature, itertools.repeat(None)), strict=False))
    free = iter(typed_operands([x for x, fixed in pairs if not fixed]))
    return [
        next(free) if not fixed else x if isinstance(x, Expr | np.generic) else const(x, fixed)
        for x, fixed in pairs
    ]


def typed_operands(operands: Sequence[Operand], has_condition: bool = False) -> list[Expr]:
    args = [const(x, x.dtype.name) if isinstance(x, np.generic) else x for x in operands]
    if has_condition and args and isinstance(args[0], bool):
        args[0] = const(args[0], bool_)
    beside = args[1:] if has_condition else args
    shared = next((arg.type for arg in beside if isinstance(arg, Expr)), None) or _default_type(beside)
    return [arg if isinstance(arg, Expr) else const(arg, shared) for arg in args]


def _adapted(entry: Operator, args: list[Expr]) -> list[Expr]:
    """The operands, with scalars beside a vector broadcast, and under `IS_PROMOTING` cast to one type."""
    if IS_PROMOTING.get() and len(args) == entry.arity and (positions := peers(entry)):
        common = common_type(args[k].type for k in positions)
        args = [converted(arg, common) if k in positions else arg for k, arg in enumerate(args)]
    if getattr(entry, "crosses_lanes", False):
        return args
    lanes = next((arg.type.lanes for arg in args if arg.type.is_vector), 1)
    return [arg if arg.type.is_vector else splat(arg, lanes) for arg in args]


def converted(value: Expr, element: DType) -> Expr:
    """The value with each lane cast to `element`. A constant is folded, and a broadcast stays outermost."""
    scalar = splatted(value)
    if scalar.type.element is element:
        return value
    result = cast(scalar, element)
    if scalar.bits is not None and (bits := fold(result.op, scalar.bits)) is not None:
        result = from_bits(bits, element)
    return result if scalar is value else splat(result, value.type.lanes)


def _default_type(values: Iterable[object]) -> DType:
    kinds = set(map(type, values))
    return f32 if float in kinds else bool_ if kinds == {bool} else i32


def cast(value: Operand, type: DType | str) -> Expr:
    """The value converted to another type; a Python number becomes a constant of that type.

    A vector keeps its lanes, and a scalar that is cast to a vector type is broadcast.
    """
    type = dtype(type)
    if not isinstance(value, Expr):
        return const(value, type)
    if type.is_vector and not value.type.is_vector:
        return splat(cast(value, type.element), type.lanes)
    if value.type.is_vector and not type.is_vector:
        type = type.with_lanes(value.type.lanes)
    is_idle = value.type is type and not type.element.is_wild  # two widths that are open may differ
    return value if is_idle else apply("cast", value, type=type)


def bitcast(value: Operand, type: DType | str) -> Expr:
    """The same bits as another type of the same total width. Lane 0 has the lowest bits."""
    type = dtype(type)
    value = value if isinstance(value, Expr) else const(value, type.unsigned)
    source = value.type
    if source.is_float and type.is_float and source.bits == type.bits and source.format != type.format:
        value = bitcast(value, source.unsigned)  # so that facts and provers know only float <-> integer
    return value if value.type is type else apply("bitcast", value, type=type)


class AllBut:
    """All nodes but these, to keep `postorder` among them."""

    def __init__(self, inside: Container[Expr]) -> None:
        self._inside = inside

    def __contains__(self, node: object) -> bool:
        return node not in self._inside


def postorder(roots: Iterable[Expr], stop: Container[Expr] = ()) -> list[Expr]:
    """Every node below the roots once, operands first. Nodes in `stop` are left out and not entered."""
    order: list[Expr] = []
    seen: set[Expr] = set()
    for root in roots:
        if root in seen or root in stop:
            continue
        seen.add(root)
        stack = [(root, iter(root.args))]
        while stack:
            for arg in stack[-1][1]:
                if arg not in seen and arg not in stop:
                    seen.add(arg)
                    if arg.args:
                        stack.append((arg, iter(arg.args)))
                        break
                    order.append(arg)
            else:
                order.append(stack.pop()[0])
    return order


def variables(roots: Iterable[Expr]) -> list[Expr]:
    """The variables below the roots, in order of first use."""
    return [node for node in postorder(roots) if node.name is not None]


def distinct_names(variables: Iterable[Expr]) -> dict[Expr, str]:
    """A unique name to show for each variable. In a clash the user's keeps `x`, and the other gets `x'`."""
    named: dict[str, Expr] = {}
    for variable in sorted(dict.fromkeys(variables), key=lambda x: x.role != "input"):
        name = str(variable.name)
        while name in named:
            name += "'"
        named[name] = variable
    return {variable: name for name, variable in named.items()}


def with_args(node: Expr, args: Iterable[Expr]) -> Expr:
    args = tuple(args)
    return node if all(map(is_, node.args, args)) else make(node.op, *args)


def substitute(roots: Iterable[Expr], replacements: Mapping[Expr, Expr]) -> list[Expr]:
    """The roots with some nodes replaced by others of the same type."""
    roots, done = list(roots), dict(replacements)
    for node in postorder(roots, replacements):
        done[node] = with_args(node, [done[arg] for arg in node.args])
    return [done[root] for root in roots]


type Row = tuple[Opcode, tuple[int, ...], int | None, str | None, tuple[int, int] | None, Origin | None]


def flatten(roots: Iterable[Expr]) -> tuple[list[Row], list[int]]:
    """A DAG as flat rows and its roots' row numbers, which pickle without recursion."""
    roots = list(roots)
    index = {node: number for number, node in enumerate(postorder(roots))}
    rows = [(n.op, tuple(index[arg] for arg in n.args), n.bits, n.name, n.range, n.origin) for n in index]
    return rows, [index[root] for root in roots]


def unflatten(rows: list[Row], roots: list[int]) -> list[Expr]:
    nodes: list[Expr] = []
    for op, args, bits, name, bounds, origin in rows:
        if bits is not None:
            nodes.append(from_bits(bits, op.type))
        elif name and origin:
            nodes.append(_variable(name, op.type, bounds, origin))
        else:
            nodes.append(make(op, *[nodes[arg] for arg in args]))
    return [nodes[root] for root in roots]


def _unpickle(rows: list[Row], roots: list[int]) -> Expr:
    return unflatten(rows, roots)[0]
