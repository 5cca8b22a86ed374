"""A program: named inputs in order, and one or more outputs."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from saturate.errors import InputError, TypingError
from saturate.ir.evaluate import evaluate_named
from saturate.ir.expr import Expr, Row, flatten, postorder, unflatten, variables
from saturate.ir.numerics import Array
from saturate.ir.outside import Functions, Memory, Outside
from saturate.system.display import Displayed

type ProgramLike = Program | Expr | Sequence[Expr]


@dataclass(frozen=True, eq=False, init=False, repr=False)
class Program(Displayed):
    """An expression DAG with ordered inputs and outputs.

    The order of `inputs` is the order of the listing's registers; it defaults to the order of first use.
    """

    outputs: tuple[Expr, ...]
    inputs: tuple[Expr, ...]
    name: str
    _is_plain: bool

    def __init__(
        self, outputs: Expr | Iterable[Expr], inputs: Iterable[Expr] | None = None, name: str = "program"
    ) -> None:
        outputs = expressions(outputs, "output")
        if not outputs:
            raise InputError("a program needs at least one output")
        nodes = postorder(outputs)
        used = [node for node in nodes if node.name is not None]
        inputs = tuple(used) if inputs is None else expressions(inputs, "input")
        _check_inputs(inputs, used)
        opcodes = {node.op: None for node in (*inputs, *nodes)}
        if stray := next((op.name for op in opcodes if op.operator.scope == "condition"), None):
            raise InputError(f"{stray} is for the conditions of rules, not for programs")
        if wild := next((op.type for op in opcodes if op.type.is_wild), None):
            raise TypingError(f"the type {wild} is for patterns, not for programs")
        object.__setattr__(self, "outputs", outputs)
        object.__setattr__(self, "inputs", inputs)
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "_is_plain", all(op.is_plain for op in opcodes))

    @property
    def nodes(self) -> list[Expr]:
        """The operator nodes, operands first."""
        return [node for node in postorder(self.outputs) if node.args]

    def evaluate(
        self,
        inputs: Mapping[str, Any] | None = None,
        /,
        *,
        memory: Memory | None = None,
        functions: Functions | None = None,
        **named: Any,
    ) -> list[Array]:
        """One array an output, from numbers or arrays by input name. A vector's lanes are the last axis.

        Loads read `memory`: arrays or bytes by address, or one at address 0. Calls run `functions`, by name.
        """
        idle = {x.name for x in self.inputs if x.type.is_vector} - {x.name for x in variables(self.outputs)}
        given = {name: value for name, value in {**(inputs or {}), **named}.items() if name not in idle}
        return evaluate_named(self.outputs, given, Outside(memory, functions))

    def with_outputs(self, outputs: Iterable[Expr]) -> Program:
        """A program with this one's name and inputs."""
        return Program(outputs, self.inputs, self.name)

    def _identity(self) -> tuple[object, ...]:
        return self.name, tuple(x.serial for x in self.inputs), tuple(x.serial for x in self.outputs)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Program) and self._identity() == other._identity()

    def __hash__(self) -> int:
        return hash(self._identity())

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle, (*flatten([*self.inputs, *self.outputs]), len(self.inputs), self.name)


def expressions(values: object, role: str) -> tuple[Expr, ...]:
    items = tuple(values) if isinstance(values, Iterable) and not isinstance(values, str) else (values,)
    for number, item in enumerate(items):
        if not isinstance(item, Expr):
            raise TypingError(f"{role} {number} is {type(item).__name__}, not an expression")
    return items


def _check_inputs(inputs: tuple[Expr, ...], used: list[Expr]) -> None:
    names = set()
    for number, variable in enumerate(inputs):
        if variable.name is None:
            raise InputError(f"input {number} is not a variable")
        if (variable.name, variable.origin) in names:
            raise InputError(f"two inputs are named {variable.name!r}")
        names.add((variable.name, variable.origin))
    listed = set(inputs)
    for variable in used:
        if variable not in listed:
            raise InputError(f"the variable {variable.name!r} is used but is not among the inputs")


def _unpickle(rows: list[Row], roots: list[int], input_count: int, name: str) -> Program:
    exprs = unflatten(rows, roots)
    return Program(exprs[input_count:], exprs[:input_count], name)


def is_plain(program: Program) -> bool:
    """Whether it is all scalar arithmetic: no vectors, loads or calls."""
    return program._is_plain


def as_program(source: ProgramLike) -> Program:
    return source if isinstance(source, Program) else Program(source)


def evaluate(source: ProgramLike, inputs: Mapping[str, Any] | None = None, /, **named: Any) -> Any:
    """Run on numbers or NumPy arrays by input name: an array for an expression, else a list of arrays.

    `memory` and `functions` are as for `Program.evaluate`.
    """
    results = as_program(source).evaluate(inputs, **named)
    return results[0] if isinstance(source, Expr) else results
