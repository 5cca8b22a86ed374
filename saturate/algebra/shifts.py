"""Multiples and sums as a machine wants them: with a shift where the factor is a power of two."""

from collections.abc import Iterable

from saturate.ir.expr import Expr
from saturate.ir.signless import build, number
from saturate.ir.types import DType, u32


def scaled(expr: Expr, k: int, type_: DType = u32) -> Expr:
    k &= type_.mask
    if k == 1:
        return expr
    return (
        build("shl", type_, expr, k.bit_length() - 1) if k.bit_count() == 1 else build("mul", type_, expr, k)
    )


def accumulate(total: Expr | None, expr: Expr, k: int, type_: DType = u32) -> Expr:
    """total + k * expr, as a subtraction where that saves a multiply."""
    if total is None:
        return build("neg", type_, expr) if k == -1 else scaled(expr, k, type_)
    if k < 0 and (-k).bit_count() == 1:
        return build("sub", type_, total, scaled(expr, -k, type_))
    return build("add", type_, total, scaled(expr, k, type_))


def plain_sum(terms: Iterable[tuple[Expr, int]], constant: int, type_: DType = u32) -> Expr:
    total: Expr | None = None
    for expr, k in sorted(terms, key=lambda term: (term[1] < 0, abs(term[1]))):
        total = accumulate(total, expr, k, type_)
    if total is None:
        return number(constant, type_)
    return build("add", type_, total, constant) if constant else total
