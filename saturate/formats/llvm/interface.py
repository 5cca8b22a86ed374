"""A function's inputs and outputs, with the signs and ranges that its IR gives away."""

from collections import defaultdict
from collections.abc import Iterator

from saturate.errors import UnsupportedError
from saturate.formats.llvm.execution import CallFrame, SymbolicRun
from saturate.formats.llvm.float_bits import returned
from saturate.formats.llvm.layout import SizedType
from saturate.formats.llvm.memory import Pointer, Region, SymbolicMemory
from saturate.formats.llvm.module import ParsedModule
from saturate.formats.llvm.pure import ScalarList
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.formats.llvm.syntax.tree import (
    IntegerConstant,
    LlvmFunction,
    LlvmKeywords,
    LlvmParameter,
    LlvmType,
)
from saturate.formats.llvm.vectors import lane_counts, with_vectors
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


def translate(module: ParsedModule, function: LlvmFunction, name: str, vectors: bool) -> Program:
    if function.is_variadic:
        raise UnsupportedError("a variable number of arguments is not supported")
    first = -sum("sret" in parameter.attributes for parameter in function.parameters[:1])
    args = [_argument(module, parameter, k) for k, parameter in enumerate(function.parameters, first)]
    run = SymbolicRun(module)
    call = CallFrame(run, function, args, SymbolicMemory())
    outputs = call.result()
    if any(isinstance(output, Pointer) for output in outputs):
        raise UnsupportedError("returning a pointer is not supported")
    _whole(module.sized(function.result_type))
    outputs = list(map(returned, [*outputs, *_stored(module, function, args, call.memory)]))
    if not outputs:
        raise UnsupportedError("the function returns nothing and stores nothing through its arguments")

    arcs = defaultdict[Expr, list[Arc]](list)
    for variable, arc in _assumed(run.assumptions):
        arcs[variable].append(arc)
    read_signed = {
        node.args[0] for node in postorder(outputs) if node.op.name == "cast" and node.type.is_signed
    }
    attributes = {
        x: parameter.attributes
        for parameter, arg in zip(function.parameters, args, strict=True)
        for x in arg
        if isinstance(x, Expr)
    }
    attributes |= dict.fromkeys(run.thread_ids, LlvmKeywords())
    names = distinct_names(attributes)
    inputs = {
        x: var(names[x], x.type, x.range)
        if x.range
        else _declared(names[x], x.type, stated, arcs[x], x in read_signed)
        for x, stated in attributes.items()
    }
    # The detour through the signless form drops the casts to and from the unsigned types.
    bare = signless(substitute(outputs, {x: cast(declared, x.type) for x, declared in inputs.items()}))
    types = [output.type for output in typed(bare)]
    if types[0].is_integer and {"signext", "zeroext"} & set(function.head):
        types[0] = types[0].signed if "signext" in function.head else types[0].unsigned
    program = Program(typed(bare, types), inputs.values(), name)
    if not vectors:
        return program
    by_value = (module.sized(x.type) for x in function.parameters if x.type.kind != "pointer")
    counts = [count for type_ in by_value for count in lane_counts(type_)]
    return with_vectors(program, counts, list(lane_counts(module.sized(function.result_type))))


def _argument(module: ParsedModule, parameter: LlvmParameter, number: int) -> ScalarList:
    is_numbered = parameter.name[1:].isdigit()
    name = f"arg{number}" if is_numbered else plain_name(parameter.name)
    if parameter.type.kind == "pointer":
        if "byval" in parameter.attributes:
            raise UnsupportedError(f"{name} is passed in memory, which is not supported; pass its fields")
        return [Pointer(Region(name, is_callers="sret" not in parameter.attributes))]
    type_ = _whole(module.sized(parameter.type))
    role: Role = "part" if is_numbered or type_.members else "input"
    source = var(parameter.name, u8)  # only LLVM's own spelling is sure to differ between parameters
    return [
        generated(role, f"{name}_{k}" if type_.members else name, scalar.dtype, source=source)
        for k, (_, scalar) in enumerate(type_.scalars)
    ]


def _whole(type_: SizedType) -> SizedType:
    if odd := next((scalar for _, scalar in type_.scalars if scalar.dtype.bits != scalar.bits), None):
        raise UnsupportedError(f"an argument or result of type {odd.text} is not supported")
    return type_


def _stored(
    module: ParsedModule, function: LlvmFunction, args: list[ScalarList], memory: SymbolicMemory
) -> Iterator[Expr]:
    """The fields of a struct that is returned in memory, and what was stored through other pointers."""
    for parameter, arg in zip(function.parameters, args, strict=True):
        if parameter.type.kind != "pointer":
            continue
        region = arg[0].region
        match parameter.attributes.arguments("sret"):
            case [LlvmType() as struct]:
                for offset, scalar in module.sized(struct).scalars:
                    value = memory.read(region, offset, scalar.dtype)
                    yield from_bits(0, scalar.dtype) if value is None else value
            case _:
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


def _declared(
    name: str, type_: DType, attributes: LlvmKeywords, arcs: list[Arc], is_read_signed: bool
) -> Expr:
    """The input at the sign that an attribute states, that keeps its range tight, or that it is read at."""
    if not type_.is_integer:
        return var(name, type_)
    match attributes.arguments("range"):
        case [IntegerConstant(value=first), int(end)]:
            arcs = [*arcs, (first, end - 1)]
    choices = [type_.signed, type_] if is_read_signed else [type_, type_.signed]
    if {"signext", "zeroext"} & set(attributes):
        choices = [type_.signed if "signext" in attributes else type_]
    type_, (low, high) = min(((t, _bounds(t, arcs)) for t in choices), key=lambda c: c[1][1] - c[1][0])
    return var(name, type_, None if high - low == type_.mask else (low, high))


def _bounds(type_: DType, arcs: list[Arc]) -> tuple[int, int]:
    low, high = type_.min, type_.max
    for first, last in ((type_.wrap(first), type_.wrap(last)) for first, last in arcs):
        if max(low, first) <= min(high, last):
            low, high = max(low, first), min(high, last)
    return low, high
