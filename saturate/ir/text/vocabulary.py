"""The names that a program in the text syntax can use without defining them."""

from saturate.errors import InputError
from saturate.ir.expr import cast
from saturate.ir.functions import dot2, dot2_bf16, from_bits
from saturate.ir.opaque import call, load
from saturate.ir.operators import OPERATORS
from saturate.ir.packed import PACKED
from saturate.ir.text.interpreter import Scope, builtins
from saturate.ir.vectors import broadcast, ramp, reduce, vector

MAX_RANGE = 1_000_000
HELPER_PREFIX = "_"
"""A def whose name begins so is there to be called, and is not a program."""
BEYOND_SCALARS: Scope = {each.__name__: each for each in (broadcast, ramp, vector, reduce, call, load)}


def _range(*bounds: int) -> tuple[int, ...]:
    if (numbers := range(*bounds))[MAX_RANGE:]:
        raise InputError(f"a range may hold at most {MAX_RANGE:,} numbers")
    return tuple(numbers)


def vocabulary() -> Scope:
    for_rules = {
        *PACKED,
        *(name for name, entry in OPERATORS.items() if entry.scope in ("machine", "condition")),
    }
    scope = {name: value for name, value in builtins().items() if name not in for_rules}
    as_in_python = {"minimum": scope["min"], "maximum": scope["max"], "cast": cast, "range": _range}
    return (
        scope | as_in_python | BEYOND_SCALARS | {"from_bits": from_bits, "dot2": dot2, "dot2_bf16": dot2_bf16}
    )
