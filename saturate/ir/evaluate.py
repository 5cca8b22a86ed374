"""Running expressions on NumPy arrays. Here a lane is an index into the arrays: one set of inputs."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.lanes import lane_variables, scalarized
from saturate.ir.numerics import Array, cast, is_subnormal
from saturate.ir.opcode import lane
from saturate.ir.outside import Outside


def value_of(node: Expr, values: Mapping[Expr, Array]) -> Array:
    """An operator's or constant's lanes, given its operands'. The caller silences NumPy's warnings."""
    if node.bits is not None:
        return lane(node.bits, node.type)
    return node.op.compute(*[values[arg] for arg in node.args])


def run(roots: Sequence[Expr], inputs: Mapping[Expr, Array]) -> list[Array]:
    """The roots' values, from one-dimensional arrays of the variables' types. A constant has one lane."""
    values, order = dict(inputs), postorder(roots, inputs)
    uses = Counter([*roots, *(arg for node in order for arg in node.args)])
    with np.errstate(all="ignore"):
        for node in order:
            values[node] = value_of(node, values)
            for arg in node.args:
                uses[arg] -= 1
                if not uses[arg]:
                    del values[arg]
    return [values[root] for root in roots]


def run_specified(roots: Sequence[Expr], inputs: Mapping[Expr, Array]) -> tuple[list[Array], list[Array]]:
    """The roots' values, and for each root the lanes in which the language fixes its value."""
    values = dict(inputs)
    open_lanes: dict[Expr, Any] = dict.fromkeys(inputs, np.zeros(1, bool))
    with np.errstate(all="ignore"):
        for node in postorder(roots, inputs):
            values[node] = value_of(node, values)
            open_lanes[node] = _inherited(node, values, open_lanes) | _unspecified(node, values)
    return [values[root] for root in roots], [~open_lanes[root] for root in roots]


def _inherited(node: Expr, values: Mapping[Expr, Array], open_lanes: Mapping[Expr, Array]) -> Any:
    """The lanes in which the node uses an operand that `open_lanes` marks. A select uses only one arm."""
    masks = [open_lanes[arg] for arg in node.args]
    if node.op.name == "select":
        return masks[0] | np.where(values[node.args[0]], masks[1], masks[2])
    result = np.zeros(1, bool)
    for mask in masks:
        result = result | mask
    return result


def _unspecified(node: Expr, values: Mapping[Expr, Array]) -> Any:
    if not node.args:
        return False
    if node.op.name == "bitcast":  # a computed NaN has no particular payload
        source = node.args[0]
        is_computed = source.type.is_float and source.op.name not in ("var", "bitcast")
        return np.isnan(values[source]) if is_computed else False
    lanes = node.op.unspecified(*[values[arg] for arg in node.args])
    for touched in [node] if node.op.name == "select" else [node, *node.args]:
        if touched.type.may_flush:
            lanes = lanes | is_subnormal(values[touched])
    return lanes


def _run_outside(roots: Sequence[Expr], inputs: Mapping[Expr, Array], outside: Outside) -> list[Array]:
    """As `run`, with the user's memory and functions. A bad address is an error only if its value is used."""
    values, nowhere = dict(inputs), np.zeros(1, bool)
    faults: dict[Expr, Array] = dict.fromkeys(inputs, nowhere)
    own_faults: dict[Expr, Array] = {}
    with np.errstate(all="ignore"):
        for node in postorder(roots, inputs):
            if node.op.name == "load":
                values[node], own_faults[node] = outside.loaded(node, values[node.args[0]])
            elif node.op.is_opaque:
                values[node] = outside.called(node, [values[arg] for arg in node.args])
            else:
                values[node] = value_of(node, values)
            faults[node] = _inherited(node, values, faults) | own_faults.get(node, nowhere)
    for root in roots:
        if faults[root].any():
            raise InputError(_bad_load(root, int(faults[root].argmax()), values, faults))
    return [values[root] for root in roots]


def _bad_load(node: Expr, at: int, values: Mapping[Expr, Array], faults: Mapping[Expr, Array]) -> str:
    def element(array: Array) -> Any:
        return array[at % len(array)]

    while True:
        used = node.args
        if node.op.name == "select":
            used = (used[0], used[1 if element(values[used[0]]) else 2])
        if (cause := next((arg for arg in used if element(faults[arg])), None)) is None:
            address = int(element(values[node.args[0]]))
            fault = "misaligned" if address % (node.type.bits // 8) else "outside the memory"
            return f"{node!r} reads the address {address:#x}, which is {fault}"
        node = cause


def evaluate_named(roots: Sequence[Expr], given: Mapping[str, Any], outside: Outside) -> list[Array]:
    """The roots' values from numbers or arrays by name, which broadcast against each other."""
    used = variables(roots)
    arrays, lanes = dict[Expr, Array](), dict[Expr, list[Expr]]()
    for variable in used:
        if variable.name not in given:
            raise InputError(f"no value was given for the input {variable.name!r}")
        array = _as_input(variable, given[str(variable.name)])
        if variable.type.is_vector:
            lanes[variable] = lane_variables(variable)
            arrays.update(zip(lanes[variable], _by_lane(variable, array), strict=True))
        else:
            arrays[variable] = array
    read = {variable.name for variable in used}
    unread = [value for name, value in given.items() if name not in read]
    try:
        shape = np.broadcast_shapes(*map(np.shape, [*arrays.values(), *unread]))
    except ValueError as error:
        raise InputError(f"the inputs' shapes don't broadcast: {error}") from None
    flat = {variable: np.broadcast_to(array, shape).ravel() for variable, array in arrays.items()}

    def shaped(result: Array) -> Array:
        return np.broadcast_to(result, int(np.prod(shape))).reshape(shape).copy()

    if all(node.op.is_plain for node in postorder(roots)):
        return list(map(shaped, run(roots, flat)))
    scalars = scalarized(roots, lanes)
    results = map(shaped, _run_outside([lane for root in roots for lane in scalars[root]], flat, outside))
    return [
        np.stack([next(results) for _ in scalars[root]], -1) if root.type.is_vector else next(results)
        for root in roots
    ]


def _by_lane(variable: Expr, array: Array) -> list[Array]:
    count = variable.type.lanes
    if array.shape[-1:] not in ((), (1,), (count,)):
        raise InputError(f"the last axis of {variable.name!r} holds its {count} lanes, not {array.shape[-1]}")
    return list(np.moveaxis(np.broadcast_to(array, (*array.shape[:-1], count)), -1, 0))


def _as_input(variable: Expr, given: Any) -> Array:
    try:
        return _converted(variable, given)
    except TypingError:
        raise
    except (TypeError, ValueError, OverflowError):
        raise TypingError(
            f"the values of {variable.name!r} must be numbers of type {variable.type}"
        ) from None


def _converted(variable: Expr, given: Any) -> Array:
    type_ = variable.type
    # Through objects, because NumPy makes floats of a list that mixes small and 64-bit integers.
    array = np.asarray(given, None if type_.is_float or isinstance(given, np.ndarray) else object)
    if not type_.is_float and array.size:
        low, high = variable.range or (type_.min, type_.max)
        if array.dtype.kind not in "biuO" or not low <= array.min() <= array.max() <= high:
            raise TypingError(f"the values of {variable.name!r} must be integers from {low} to {high}")
        if array.dtype.kind == "O" and np.any(array % 1):
            raise TypingError(f"the values of {variable.name!r} must be whole numbers")
    with np.errstate(over="ignore"):
        if type_.is_storage and array.dtype != type_.numpy:
            return cast(type_.numpy, array.astype(np.float64))
        return array.astype(type_.numpy)
