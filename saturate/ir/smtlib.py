"""SMT-LIB text for the operators' meanings. Integers and bools are bit-vectors, floats are IEEE floats."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import reduce

from saturate.ir.types import DType, bool_

type Template = str | Callable[[DType, DType], str]
"""A format string, or a function that makes one from the last operand's type and the result's type.

{0}, {1} and {2} are the operands. {bits}, {zero} and {last} are the last operand's width, zero and
greatest shift. {unknown} names the unknown function that gives this opcode's unspecified results.
"""


@dataclass(frozen=True)
class Smt:
    """An operator's meaning by the kind of its last operand."""

    unsigned: Template | None = None
    signed: Template | None = None
    """Only where it differs from `unsigned`."""
    float: Template | None = None
    real: str | None = None
    """What it means on floats if nothing rounds. Here a bool is SMT-LIB's own."""

    def template(self, operand: DType, result: DType) -> str:
        found = self.float if operand.is_float else (operand.is_signed and self.signed) or self.unsigned
        assert found
        return found if isinstance(found, str) else found(operand, result)


def float_format(type_: DType) -> str:
    return f"{type_.format.exponent_bits} {type_.format.digits}"


def sort(type_: DType) -> str:
    return f"(_ FloatingPoint {float_format(type_)})" if type_.is_float else f"(_ BitVec {type_.bits})"


def vector(value: int, width: int) -> str:
    return f"(_ bv{value % (1 << width)} {width})"


def reinterpreted(bits: str, type_: DType) -> str:
    """The value of that type which has these bits."""
    return f"((_ to_fp {float_format(type_)}) {bits})" if type_.is_float else bits


def literal(bits: int, type_: DType) -> str:
    return reinterpreted(vector(bits, type_.bits), type_)


def flag(formula: str) -> str:
    return f"(ite {formula} #b1 #b0)"


def comparison(unsigned: str, signed: str, float_: str, real: str) -> Smt:
    on_unsigned, on_signed, on_floats = (flag(f"({name} {{0}} {{1}})") for name in (unsigned, signed, float_))
    return Smt(on_unsigned, on_signed, on_floats, f"({real} {{0}} {{1}})")


def unless_by_zero(quotient: str) -> str:
    return f"(ite (= {{1}} {{zero}}) ({{unknown}} {{0}} {{1}}) {quotient})"


def extreme(first_wins: str, real: str) -> Smt:
    """`min` or `max`, given the comparison under which the first operand wins: "lt" and "<" for `min`.

    Of -0 and +0 either may win. The sign of `unknown(0, 0)` says which, so the operands' order doesn't.
    """
    wins = f"(or (fp.isNaN {{1}}) (fp.{first_wins} {{0}} {{1}}))"
    zero = "(ite (fp.isNegative ({unknown} {zero} {zero})) (fp.neg {zero}) {zero})"
    are_opposite = "(and (fp.isZero {0}) (fp.isZero {1}) (distinct {0} {1}))"
    return Smt(
        f"(ite (bvu{first_wins} {{0}} {{1}}) {{0}} {{1}})",
        f"(ite (bvs{first_wins} {{0}} {{1}}) {{0}} {{1}})",
        f"(ite {are_opposite} {zero} (ite {wins} {{0}} {{1}}))",
        f"(ite ({real} {{0}} {{1}}) {{0}} {{1}})",
    )


def rounding(mode: str, real: str | None = None) -> Smt:
    return Smt(float=f"(fp.roundToIntegral {mode} {{0}})", real=real and f"(to_real {real})")


def _extended(operand: str, type_: DType, more: int) -> str:
    return f"((_ {'sign' if type_.is_signed else 'zero'}_extend {more}) {operand})"


def integer_cast(source: DType, result: DType) -> str:
    if result is bool_:
        return flag("(distinct {0} {zero})")
    if result.is_float:
        return f"((_ to_fp{'' if source.is_signed else '_unsigned'} {float_format(result)}) RNE {{0}})"
    more = result.bits - source.bits
    return _extended("{0}", source, more) if more > 0 else f"((_ extract {result.bits - 1} 0) {{0}})"


def float_cast(source: DType, result: DType) -> str:
    if result is bool_:
        return flag("(not (fp.isZero {0}))")
    if result.is_float:
        return f"((_ to_fp {float_format(result)}) RNE {{0}})"
    # Each bound rounds away from zero, so no float lies between it and the integer it stands for.
    below, above = (
        f"((_ to_fp {float_format(source)}) {mode} {vector(bound, result.bits + 2)})"
        for mode, bound in (("RTN", result.min - 1), ("RTP", result.max + 1))
    )
    whole = f"((_ fp.to_{'s' if result.is_signed else 'u'}bv {result.bits}) RTZ {{0}})"
    return f"(ite (fp.lt {below} {{0}} {above}) {whole} ({{unknown}} {{0}}))"


def multiply_high(type_: DType, _: DType) -> str:
    a, b = (_extended(operand, type_, type_.bits) for operand in ("{0}", "{1}"))
    return f"((_ extract {2 * type_.bits - 1} {type_.bits}) (bvmul {a} {b}))"


def _bit(place: int) -> str:
    return f"((_ extract {place} {place}) {{0}})"


def count_ones(type_: DType, _: DType) -> str:
    counts, width = [_bit(place) for place in range(type_.bits)], 1
    while len(counts) > 1:
        pairs = zip(counts[::2], counts[1::2], strict=True)
        counts, width = [f"(bvadd (concat #b0 {a}) (concat #b0 {b}))" for a, b in pairs], width + 1
    return f"((_ zero_extend {type_.bits - width}) {counts[0]})"


def count_zeros(from_top: bool) -> Template:
    def template(type_: DType, _: DType) -> str:
        def stop_at(otherwise: str, count: int) -> str:
            place = type_.bits - 1 - count if from_top else count
            return f"(ite (= {_bit(place)} #b1) {vector(count, type_.bits)} {otherwise})"

        return reduce(stop_at, reversed(range(type_.bits)), vector(type_.bits, type_.bits))

    return template


def fits(name: str) -> Smt:
    """That `add`, `sub` or `mul` is exact: integers don't wrap, and floats round up as they round down."""
    special = " ".join(f"(fp.is{kind} {{{k}}})" for kind in ("NaN", "Infinite") for k in (0, 1))
    up, down = (f"(fp.{name} {mode} {{0}} {{1}})" for mode in ("RTP", "RTN"))
    unsigned, signed = (flag(f"(not (bv{sign}{name}o {{0}} {{1}}))") for sign in "us")
    return Smt(unsigned, signed, flag(f"(or {special} (fp.eq {up} {down}))"), "true")
