"""Which type operands of mixed types agree on. Only `legalize` promotes; elsewhere a mix is an error."""

from collections.abc import Iterable
from contextvars import ContextVar

from saturate.ir.operators import Operator
from saturate.ir.types import FLOATS, DType

IS_PROMOTING = ContextVar("is_promoting", default=False)


def common_type(types: Iterable[DType]) -> DType:
    """A float beats an integer. Of integers the wider wins, then the unsigned one.

    Of floats, the one that holds the others wins; if none does, the first of `FLOATS` that holds them all.
    """
    elements = [type_.element for type_ in types]
    if floats := [type_ for type_ in elements if type_.is_float]:
        return next(x for x in (*floats, *FLOATS) if all(x.format.holds(y.format) for y in floats))
    return max(elements, key=lambda type_: (type_.bits, not type_.is_signed))


def peers(entry: Operator) -> range:
    """The positions of the operands that must have one type."""
    is_fixed = any(entry.signature) or entry.name in ("lane", "call", "load")
    return range(0) if is_fixed else range(entry.name == "select", entry.arity)
