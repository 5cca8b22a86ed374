"""Makes operands of mixed types agree."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, overload

from saturate.errors import InputError, TypingError, unknown
from saturate.formats.tracing import trace
from saturate.ir.expr import Expr, cast, converted, make, node_of, postorder, var, variables
from saturate.ir.program import Program, as_program
from saturate.ir.promotion import IS_PROMOTING, peers
from saturate.ir.text.json_format import from_json
from saturate.ir.text.parser import parse
from saturate.ir.types import DType, dtype

type Source = Program | Sequence[Expr] | str | Mapping[str, Any] | Callable[..., Any]
type Substitutions = Mapping[Any, Expr | DType | str]
"""By variable, or by its name."""


@overload
def legalize(source: Expr, substitutions: Substitutions | None = None) -> Expr: ...
@overload
def legalize(source: Source, substitutions: Substitutions | None = None) -> Program: ...
def legalize(source: Expr | Source, substitutions: Substitutions | None = None) -> Expr | Program:
    """The program with casts wherever operands differ in type; an expression for an expression.

    A float beats an integer, then the wider type wins, then the unsigned one. Expressions can't hold a mix,
    so it comes from text, a JSON record or a function to trace, or from `substitutions`, which maps variables
    or their names to expressions, or to the types that they are to have.
    """
    with _promoting():
        program = _read(source)
        replacements = dict(_replacement(program, *pair) for pair in (substitutions or {}).items())
        done = dict(replacements)
        for node in postorder(program.outputs, replacements):
            done[node] = _rebuilt(node, [done[arg] for arg in node.args])
    inputs = dict.fromkeys(new for x in program.inputs for new in variables([replacements.get(x, x)]))
    result = Program([done[x] for x in program.outputs], inputs, program.name)
    return result.outputs[0] if isinstance(source, Expr) else result


@contextmanager
def _promoting() -> Iterator[None]:
    token = IS_PROMOTING.set(True)
    try:
        yield
    finally:
        IS_PROMOTING.reset(token)


def _read(source: Expr | Source) -> Program:
    if isinstance(source, str):
        return from_json(source) if source.lstrip().startswith("{") else parse(source)
    if isinstance(source, Mapping):
        return from_json(source)
    return trace(source) if callable(source) else as_program(source)


def _replacement(program: Program, key: object, value: Expr | DType | str) -> tuple[Expr, Expr]:
    inputs = {str(x.name): x for x in program.inputs}
    name = key.name if isinstance(key, Expr) else key
    if not isinstance(name, str):
        raise InputError(f"only a variable can be substituted, not {key!r}")
    if name not in inputs:
        raise InputError(unknown("input", name, inputs))
    old = inputs[name]
    if not isinstance(value, Expr):
        type_ = dtype(value)
        type_ = type_ if type_.is_vector else type_.with_lanes(old.type.lanes)
        value = var(name, type_, old.range if type_.is_integer else None)
    if value.type.lanes != old.type.lanes:
        raise TypingError(f"{name!r} is {old.type}, so {value.type} can't stand for it; use with_lanes")
    return old, value


def _rebuilt(node: Expr, args: list[Expr]) -> Expr:
    op = node.op
    if not args:
        return node
    if op.name == "cast":
        return cast(args[0], op.type)
    # A bitcast, a call, an address and a condition mean something only at the types that they had.
    free = range(1) if op.name == "lane" else range(0) if op.states_type else peers(op.operator)
    args = [arg if k in free else converted(arg, op.operands[k].element) for k, arg in enumerate(args)]
    if all(arg.type is type_ for arg, type_ in zip(args, op.operands, strict=True)):
        return make(op, *args)
    try:
        return node_of(op.operator, args, lanes=1 if op.is_lanewise else op.type.lanes)
    except TypingError as error:
        raise TypingError(f"in {node!r}: {error}") from None
