from __future__ import annotations

import pytest

from saturate.errors import InputError, TypingError
from saturate.formats.tracing import trace
from saturate.ir import types as sat
from saturate.ir.expr import Expr
from saturate.ir.text.parser import parse


def test_postponed_annotations_see_the_names_around_the_def():
    size = 28

    @trace
    def row_col(i: sat.u32[0, size * size - 1], unused: bool, /, *, width=size) -> tuple[Expr, Expr]:
        return divmod(i, width)

    assert row_col == parse("def row_col(i: u32[0, 783], unused: bool): return i // 28, i % 28")


def test_evaluated_annotations_and_typed_results():
    def scale(x):
        return [x * 2, 1]

    scale.__annotations__ = {"x": sat.i8[-3, 3], "return": tuple[sat.i8, sat.f16]}
    assert trace(scale) == parse("def scale(x: i8[-3, 3]): return x * 2, f16(1)")


def test_a_bad_function_is_refused_with_its_place():
    def untyped(x):
        return x

    def python_type(x: int):
        return x

    def wrong_result(x: sat.u8) -> sat.f32:
        return x

    def branches(x: sat.u8):
        return x if x < 3 else -x

    with pytest.raises(InputError, match=r"test_tracing.py:\d+: untyped: the input 'x' needs a type"):
        trace(untyped)
    with pytest.raises(InputError, match="must be a type such as u32"):
        trace(python_type)
    with pytest.raises(TypingError, match="output 0 is u8, but the annotation says f32"):
        trace(wrong_result)
    with pytest.raises(TypingError, match="select"):
        trace(branches)
