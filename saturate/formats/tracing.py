"""Programs from typed Python functions."""

import inspect
import re
import sys
import typing
from collections.abc import Callable
from typing import Any

from saturate.errors import InputError, SaturateError
from saturate.ir.program import Program
from saturate.ir.text.signature import declared_input, declared_outputs
from saturate.ir.types import DType, Ranged, find_type


def trace(function: Callable[..., Any]) -> Program:
    """A decorator that calls a function once, on symbolic inputs, and gives the program that it built.

    Each parameter is annotated with its type, as in `i: u32` or `i: u32[0, 783]`. One that has a default
    and no annotation keeps its default. The function returns an expression, or a tuple or list of them.
    """
    if not inspect.isfunction(inspect.unwrap(function)):
        raise InputError(f"trace takes a Python function, not {type(function).__name__}")
    # Postponed annotations may use the names around the `def`, which the function itself doesn't keep.
    own_names = inspect.unwrap(function).__globals__
    caller = sys._getframe(1)
    written = " ".join(x for x in inspect.get_annotations(function).values() if isinstance(x, str))
    types = {word: type_ for word in re.findall(r"\w+", written) if (type_ := find_type(word))}
    names = types | own_names | (dict(caller.f_locals) if caller.f_globals is own_names else {})
    try:
        signature = inspect.signature(function, globals=names, eval_str=True)
    except (NameError, AttributeError, SyntaxError) as error:
        raise InputError(f"{_place(function)}: an annotation can't be evaluated: {error}") from None
    try:
        inputs = {
            name: declared_input(name, _annotation(parameter.annotation))
            for name, parameter in signature.parameters.items()
            if _is_input(parameter)
        }
    except SaturateError as error:
        raise type(error)(f"{_place(function)}: {error}") from None
    arguments = signature.bind_partial()
    arguments.arguments.update(inputs)
    arguments.apply_defaults()
    result = function(*arguments.args, **arguments.kwargs)  # its errors keep their tracebacks
    try:
        outputs = declared_outputs(result, _result_types(_annotation(signature.return_annotation)))
        return Program(outputs, inputs.values(), function.__name__)
    except SaturateError as error:
        raise type(error)(f"{_place(function)}: {error}") from None


def _is_input(parameter: inspect.Parameter) -> bool:
    if parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        raise InputError(f"*{parameter.name} can't be traced; name each input")
    return parameter.annotation is not parameter.empty or parameter.default is parameter.empty


def _annotation(annotation: object) -> object:
    return None if annotation is inspect.Parameter.empty else annotation


def _result_types(annotation: object) -> object:
    """The types that a return annotation states; None if it is only for a type checker, as `Expr` is."""
    types = typing.get_args(annotation) if typing.get_origin(annotation) is tuple else (annotation,)
    return types if all(isinstance(type_, DType | Ranged) or type_ is bool for type_ in types) else None


def _place(function: Callable[..., Any]) -> str:
    code = inspect.unwrap(function).__code__
    return f"{code.co_filename}:{code.co_firstlineno}: {function.__name__}"
