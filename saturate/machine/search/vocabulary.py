"""A target's integer instructions as functions on arrays of words, and what running them shows about each."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial, reduce
from itertools import combinations, product
from operator import methodcaller
from typing import NamedTuple

import numpy as np

from saturate.ir.derived import inline_derived
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, generated, postorder, substitute, variables
from saturate.ir.numerics import Array
from saturate.ir.opcode import lane
from saturate.ir.signless import number, signless
from saturate.ir.types import DType, bool_, u32
from saturate.machine.search.probes import Solver, learned_solver
from saturate.machine.targets.model import Definition, OperandKind, Parameter
from saturate.machine.targets.target import Target
from saturate.prove.goal import normalized
from saturate.prove.testing import draw

OUT_OF_LIMITS = np.uint32(0x9E3779B9)
"""What an operation gives where an operand is outside its limits."""
FEW_VALUES = 5
"""An immediate with at most so many values, such as AGX's shift in an add, makes an operation of each."""
TRIALS = 192
HOLES = [{type_: generated("unknown", f"operand {k}", type_) for type_ in (u32, bool_)} for k in range(4)]


class Blank(NamedTuple):
    """An operand that the search fills."""

    variable: Expr
    is_constant: bool


class Operation:
    """An instruction with one way to write each operand. On arrays, a bool is a word that holds 0 or 1."""

    def __init__(
        self, definition: Definition, operands: Sequence[Expr], holes: Sequence[Blank], usage: Sequence[float]
    ) -> None:
        """`operands` has an expression over the holes for each of the definition's parameters."""
        self.definition, self.operands, self.holes, self.usage = (
            definition,
            operands,
            holes,
            tuple(map(float, usage)),
        )
        self.is_bool = definition.type is bool_
        value, *limits = normalized(definition.instantiate(operands))
        limits = [limit for limit in limits if limit.bits != 1]
        self.nodes = postorder([value, *limits], {hole.variable for hole in holes})
        self.size = sum(bool(node.args) for node in self.nodes)
        self.has_limits = bool(limits)
        self._compile([value, *limits])
        self._bools = [k for k, hole in enumerate(holes) if hole.variable.type is bool_]
        self._solvers: dict[int, Solver | None] = {}

    def __repr__(self) -> str:
        return f"<{self.definition.mnemonic}>"

    def _compile(self, roots: Sequence[Expr]) -> None:
        """Into NumPy calls on a list of values. `Opcode.compute` would take longer than most of those do."""
        constants = [x for x in self.nodes if not x.args]
        given = [*(hole.variable for hole in self.holes), *constants]
        self._constants = [lane(x.bits or 0, x.type).reshape(()) for x in constants]
        self._steps: list[tuple[Callable[..., Array], list[int]]] = []
        slots = {(x, x.type): k for k, x in enumerate(given)}

        def computed(key: tuple[Expr, DType], function: Callable[..., Array], args: list[int]) -> None:
            slots[key] = len(given) + len(self._steps)
            self._steps.append((function, args))

        def slot(node: Expr, type_: DType) -> int:
            if (node, type_) not in slots:
                computed((node, type_), methodcaller("view", type_.numpy), [slots[node, node.type]])
            return slots[node, type_]

        for node in (x for x in self.nodes if x.args):
            function = node.op.operator.numpy
            function = partial(function, node.type.numpy) if node.op.states_type else function
            computed((node, node.type), function, list(map(slot, node.args, node.op.operands)))
        self._results = [slots[x, x.type] for x in roots]

    def __call__(self, *operands: Array) -> Array:
        values = [*operands, *self._constants]
        for k in self._bools:
            values[k] = values[k] != 0
        for compute, args in self._steps:
            values.append(compute(*map(values.__getitem__, args)))
        result, *limits = (values[k] for k in self._results)
        result = result.astype(np.uint32) if self.is_bool else result.view(np.uint32)
        return np.where(reduce(np.logical_and, limits), result, OUT_OF_LIMITS) if limits else result

    def arguments(self, fillings: Sequence[Expr]) -> list[Expr]:
        """What the definition's parameters are, with the holes filled."""
        return substitute(self.operands, {x.variable: y for x, y in zip(self.holes, fillings, strict=True)})

    @cached_property
    def _trials(self) -> list[Array]:
        return [_TRIALS[hole.variable] for hole in self.holes]

    @cached_property
    def behaviour(self) -> tuple[object, ...]:
        """The same for two operations that differ only in how they are written."""
        return self.is_bool, *self.holes, self(*self._trials).tobytes()

    @cached_property
    def swaps(self) -> tuple[tuple[int, int], ...]:
        """The pairs of operands that can change places."""

        def commute(first: int, second: int) -> bool:
            swapped = self._trials.copy()
            swapped[first], swapped[second] = swapped[second], swapped[first]
            are_alike = self.holes[first].variable.type is self.holes[second].variable.type
            return are_alike and self(*swapped).tobytes() == self.behaviour[-1]

        return tuple(pair for pair in combinations(range(len(self.holes)), 2) if commute(*pair))

    @cached_property
    def positions(self) -> list[int]:
        """One of each set of operands that can change places."""
        return [k for k in range(len(self.holes)) if all(k != second for _, second in self.swaps)]

    def solver(self, position: int) -> Solver | None:
        if position not in self._solvers:
            within = self(*self._trials) != OUT_OF_LIMITS
            self._solvers[position] = learned_solver(self, position, [x[within] for x in self._trials])
        return self._solvers[position]


def _trials() -> dict[Expr, Array]:
    lanes = draw([x for holes in HOLES for x in holes.values()], TRIALS)
    return {x: values.astype(np.uint32) for x, values in lanes.items()}


_TRIALS = _trials()


def vocabulary(target: Target) -> list[Operation]:
    """Get it from `target.derived(vocabulary)`."""
    allowed = {selection.definition for selection in target.selections}
    types = (u32, bool_) if target.machine.masks else (u32,)
    distinct: dict[object, Operation] = {}
    for entry in sorted(target.instructions, key=lambda entry: max(target.cost_of(entry).usage)):
        is_on_words = all(x.type.signless in types for x in (entry.meaning, *variables([entry.meaning])))
        if is_on_words and entry in allowed and not (entry.is_scalar or entry.needs_modifier):
            for operation in _operations(entry, target) if _is_integer(entry) else ():
                distinct.setdefault(operation.behaviour, operation)
    return list(distinct.values())


def _is_integer(entry: Definition) -> bool:
    nodes = postorder(inline_derived([entry.meaning]))
    return len(entry.parameters) <= len(HOLES) and not any(x.type.is_float or x.op.is_opaque for x in nodes)


def _operations(entry: Definition, target: Target) -> Iterator[Operation]:
    for choice in product(*(_few_values(entry, parameter) or [None] for parameter in entry.parameters)):
        holes, operands = list[Blank](), list[Expr | None]()
        for parameter, value in zip(entry.parameters, choice, strict=True):
            if value is not None:
                operands.append(number(value, u32))
                continue
            holes.append(Blank(HOLES[len(holes)][parameter.variable.type.signless], parameter.is_constant))
            operands.append(_read(holes[-1].variable, parameter.kind, target))
        written = [operand for operand in operands if operand is not None]
        if len(written) == len(operands) and not all(hole.is_constant for hole in holes):
            yield Operation(entry, signless(written), holes, target.cost_of(entry).usage)


def _few_values(entry: Definition, parameter: Parameter) -> list[int | None]:
    limits = [x for x in entry.requirements if set(variables([x])) == {parameter.variable}]
    if not (parameter.is_constant and limits and parameter.variable.type is u32):
        return []
    tried = np.arange(256, dtype=np.uint32)
    fitting = tried[reduce(np.logical_and, run(limits, {parameter.variable: tried}))]
    return fitting.tolist() if len(fitting) <= FEW_VALUES else []


def _read(register: Expr, kind: OperandKind | None, target: Target) -> Expr | None:
    """What an operand of that kind makes of a register, such as its low 24 bits."""
    if kind is None:
        return register
    for form in target.definitions:
        if form.kind in kind.closure and len(form.parameters) == 1 and not form.requirements:
            [only] = form.parameters
            if not only.is_constant and only.variable.type.signless is register.type:
                inner = _read(register, only.kind, target)
                return None if inner is None else form.instantiate([inner])[0]
    return None
