"""Pickles an object that holds many expressions and a target's definitions.

On its own each expression would carry all that lies below it, and a definition would come back as a copy that
the target doesn't know.
"""

import io
import pickle
from typing import Any

from saturate.ir.expr import Expr, Row, flatten, unflatten
from saturate.machine.targets.model import Definition
from saturate.machine.targets.target import Target


def reduce_result(holder: object, target: Target) -> tuple[Any, ...]:
    exprs: dict[Expr, int] = {}
    definitions = {definition: number for number, definition in enumerate(target.definitions)}

    class Pickler(pickle.Pickler):
        def persistent_id(self, item: object) -> int | None:
            if isinstance(item, Expr):
                return exprs.setdefault(item, len(exprs))
            return ~definitions[item] if isinstance(item, Definition) else None

    Pickler(state := io.BytesIO()).dump(vars(holder))
    return _restore, (type(holder), target, *flatten(exprs), state.getvalue())


def _restore(kind: type, target: Target, rows: list[Row], roots: list[int], state: bytes) -> object:
    exprs = unflatten(rows, roots)

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> object:
            return exprs[number] if number >= 0 else target.definitions[~number]

    holder: object = object.__new__(kind)
    vars(holder).update(Unpickler(io.BytesIO(state)).load())
    return holder
