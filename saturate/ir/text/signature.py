"""What the annotations of a function mean, in the text syntax and in traced Python alike."""

import reprlib
from typing import Any

import numpy as np

from saturate.errors import InputError, TypingError
from saturate.ir.expr import Expr, const, var
from saturate.ir.types import DType, Ranged, dtype


def declared_input(name: str, annotation: object) -> Expr:
    if isinstance(annotation, Ranged):
        return var(name, *annotation)
    if annotation is None:
        raise InputError(f"the input {name!r} needs a type, as in `{name}: u32` or `{name}: u32[0, 783]`")
    return var(name, _type(annotation))


def declared_outputs(result: Any, annotation: object) -> list[Expr]:
    """The returned values. An annotation checks their types, and gives plain numbers one."""
    values = list(result) if isinstance(result, tuple | list) else [result]
    if annotation is None:
        return [_output(number, value, None) for number, value in enumerate(values)]
    types = annotation if type(annotation) is tuple else (annotation,)
    if len(types) != len(values):
        raise TypingError(f"{len(values)} values are returned, but the annotation has {len(types)}")
    return [_output(number, value, _type(types[number])) for number, value in enumerate(values)]


def _type(annotation: object) -> DType:
    if isinstance(annotation, Ranged):
        raise InputError("only inputs take a range")
    if isinstance(annotation, type) and (annotation is bool or issubclass(annotation, np.generic)):
        return dtype(annotation.__name__)
    if not isinstance(annotation, DType | str):
        raise InputError(f"an annotation must be a type such as u32 or f32, not {reprlib.repr(annotation)}")
    return dtype(annotation)


def _output(number: int, value: Any, type_: DType | None) -> Expr:
    if isinstance(value, np.generic):
        value = const(value, value.dtype.name)
    if isinstance(value, Expr):
        if type_ not in (None, value.type):
            raise TypingError(f"output {number} is {value.type}, but the annotation says {type_}")
        return value
    if not isinstance(value, int | float):
        raise TypingError(f"output {number} is {type(value).__name__}, not an expression")
    if type_ is None and not isinstance(value, bool):
        raise TypingError(f"output {number} is a plain number; give it a type, as in u32(1) or f32(0.5)")
    return const(value, type_ or "bool")
