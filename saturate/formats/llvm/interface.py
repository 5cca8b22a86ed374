"""A function's inputs and outputs, with the signs and ranges that its IR gives away."""

from collections import defaultdict
from collections.abc import Iterator

from saturate.errors import UnsupportedError
from saturate.formats.llvm import syntax
from saturate.formats.llvm.execution import Call, Run, Value
from saturate.formats.llvm.float_bits import returned
from saturate.formats.llvm.memory import Memory, Pointer, Region
from saturate.formats.llvm.module import Module, Type
from saturate.formats.llvm.syntax import Function, Phrase
from saturate.ir.expr import (
    Expr,
    Role,
    cast,
    distinct_names,
    from_bits,
    generated,
    postorder,
    substitute,
    var,
)
from saturate.ir.program import Program
from saturate.ir.signless import signless, typed
from saturate.ir.types import DType, u8

type Arc = tuple[int, int]
"""The bit patterns from the first up to the last, which may wrap round."""


def translate(module: Module, function: Function, name: str) -> Program:
    if ["..."] in function.parameters:
        raise UnsupportedError("a variable number of arguments is not supported")
    first = -sum(bool(syntax.attribute(parameter, "sret")) for parameter in function.parameters[:1])
    args = [_argument(module, parameter, k) for k, parameter in enumerate(function.parameters, first)]
    run = Run(module)
    call = Call(run, function, args, Memory())
    outputs = call.result()
    if any(isinstance(output, Pointer) for output in outputs):
        raise UnsupportedError("returning a pointer is not supported")
    _whole(module.type(function.head))
    outputs = list(map(returned, [*outputs, *_stored(module, function, args, call.memory)]))
    if not outputs:
        raise UnsupportedError("the function returns nothing and stores nothing through its arguments")

    arcs = defaultdict[Expr, list[Arc]](list)
    for variable, arc in _assumed(run.assumptions):
        arcs[variable].append(arc)
    read_signed = {
        node.args[0] for node in postorder(outputs) if node.op.name == "cast" and node.type.is_signed
    }
    parameters = {
        x: parameter
        for parameter, arg in zip([*function.parameters, []], [*args, list(run.thread_ids)], strict=True)
        for x in arg
        if isinstance(x, Expr)
    }
    names = distinct_names(parameters)
    inputs = {
        x: var(names[x], x.type, x.range)
        if x.range
        else _declared(names[x], x.type, parameter, arcs[x], x in read_signed)
        for x, parameter in parameters.items()
    }
    # The detour through the signless form drops the casts to and from the unsigned types.
    bare = signless(substitute(outputs, {x: cast(declared, x.type) for x, declared in inputs.items()}))
    types = [output.type for output in typed(bare)]
    if types[0].is_integer and {"signext", "zeroext"} & set(function.head):
        types[0] = types[0].signed if "signext" in function.head else types[0].unsigned
    return Program(typed(bare, types), inputs.values(), name)


def _argument(module: Module, parameter: Phrase, number: int) -> Value:
    is_numbered = parameter[-1][1:].isdigit()
    name = f"arg{number}" if is_numbered else syntax.plain_name(parameter[-1])
    if syntax.type_word(parameter) == "ptr":
        if syntax.attribute(parameter, "byval"):
            raise UnsupportedError(f"{name} is passed in memory, which is not supported; pass its fields")
        return [Pointer(Region(name, is_callers=not syntax.attribute(parameter, "sret")))]
    type_ = _whole(module.type(parameter))
    role: Role = "part" if is_numbered or type_.members else "input"
    source = var(parameter[-1], u8)  # only LLVM's own spelling is sure to differ between parameters
    return [
        generated(role, f"{name}_{k}" if type_.members else name, scalar.dtype, source=source)
        for k, (_, scalar) in enumerate(type_.scalars)
    ]


def _whole(type_: Type) -> Type:
    if odd := next((scalar for _, scalar in type_.scalars if scalar.dtype.bits != scalar.bits), None):
        raise UnsupportedError(f"an argument or result of type {odd.text} is not supported")
    return type_


def _stored(module: Module, function: Function, args: list[Value], memory: Memory) -> Iterator[Expr]:
    """The fields of a struct that is returned in memory, and what was stored through other pointers."""
    for parameter, arg in zip(function.parameters, args, strict=True):
        if syntax.type_word(parameter) != "ptr":
            continue
        region = arg[0].region
        if struct := syntax.attribute(parameter, "sret"):
            for offset, scalar in module.type(struct[0]).scalars:
                value = memory.read(region, offset, scalar.dtype)
                yield from_bits(0, scalar.dtype) if value is None else value
        else:
            offsets = sorted(offset for owner, offset in memory.cells if owner is region)
            yield from (memory.cells[region, offset] for offset in offsets)


def _assumed(conditions: list[Expr]) -> Iterator[tuple[Expr, Arc]]:
    """The bounds on single inputs among the conditions, in the shapes that clang leaves them."""
    waiting, seen = signless(conditions), set[Expr]()
    while waiting:
        if (node := waiting.pop()) in seen:
            continue
        seen.add(node)
        if node.op.name == "and" or (node.op.name == "select" and node.args[2].bits == 0):
            waiting += node.args[:2]
        elif node.op.name in ("lt", "le") and (type_ := node.op.operands[0]).is_integer:
            (low, high), gap = node.args, int(node.op.name == "lt")
            if high.bits is not None:
                value, first, last = low, type_.min, type_.wrap(high.bits) - gap
            elif low.bits is not None:
                value, first, last = high, type_.wrap(low.bits) + gap, type_.max
            else:
                continue
            if value.op.name == "add" and (shift := value.args[1].bits) is not None:
                value, first, last = value.args[0], first - shift, last - shift
            yield value, (first, last)


def _declared(name: str, type_: DType, parameter: Phrase, arcs: list[Arc], is_read_signed: bool) -> Expr:
    """The input at the sign that an attribute states, that keeps its range tight, or that it is read at."""
    if not type_.is_integer:
        return var(name, type_)
    if stated := syntax.attribute(parameter, "range"):
        arcs = [*arcs, (int(stated[0][-1]), int(stated[1][-1]) - 1)]
    choices = [type_.signed, type_] if is_read_signed else [type_, type_.signed]
    if {"signext", "zeroext"} & set(parameter):
        choices = [type_.signed if "signext" in parameter else type_]
    type_, (low, high) = min(((t, _bounds(t, arcs)) for t in choices), key=lambda c: c[1][1] - c[1][0])
    return var(name, type_, None if high - low == type_.mask else (low, high))


def _bounds(type_: DType, arcs: list[Arc]) -> tuple[int, int]:
    low, high = type_.min, type_.max
    for first, last in ((type_.wrap(first), type_.wrap(last)) for first, last in arcs):
        if max(low, first) <= min(high, last):
            low, high = max(low, first), min(high, last)
    return low, high
