"""The operators: one entry each, with its typing and its meanings."""

from __future__ import annotations

import operator as python
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from saturate.errors import InputError, TypingError, unknown
from saturate.ir import numerics, smtlib
from saturate.ir.numerics import Array, is_float, rounded_once
from saturate.ir.smtlib import Smt, unless_by_zero
from saturate.ir.types import DType, bool_, f64

type Typing = Callable[[tuple[DType, ...], DType | None], DType]
"""From the operands' types, and the result type if one was asked for, to the result type."""


@dataclass(frozen=True, eq=False)
class Operator:
    name: str
    arity: int
    typing: Typing
    numpy: Callable[..., Any]
    """On arrays of the operands' types. A converting operator gets the result's dtype first."""
    smt: Smt | None = None
    """As SMT-LIB text. Only leaves and derived operators have none."""
    unspecified: Callable[..., Any] | None = None
    """The lanes whose result the language leaves open, with the arguments of `numpy`."""
    commutative: bool = False
    """The first two operands may be swapped."""
    signless: bool = False
    """Signed and unsigned operands with the same bits give the same bits."""
    converts: bool = False
    """The result type is the caller's choice."""
    approximate: bool = False
    """It stands for the target's native approximation, whose exact bits nobody publishes."""
    scope: Literal["core", "extension", "machine", "condition"] = "core"
    """`core`: every reader of the JSON format knows it. `extension`: only saturate does.

    `machine`: only rules and targets name it. `condition`: it may stand only in the condition of a rule.
    """
    definition: Callable[..., Any] | None = None
    """For a derived operator: builds the expression over other operators that it stands for."""
    model: Callable[..., Any] | None = None
    """For an approximation: builds an expression that equals it if nothing rounds."""
    signature: tuple[DType | None, ...] = ()
    """The type of each operand, where it always has one. A Python number there takes that type."""

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return operator, (self.name,)


OPERATORS: dict[str, Operator] = {}
DIVISIONS = ("div", "rem", "floordiv", "mod")
COMPARISONS = ("eq", "ne", "lt", "le")


def operator(name: object) -> Operator:
    if not isinstance(name, str) or name not in OPERATORS:
        raise InputError(unknown("operator", name, OPERATORS))
    return OPERATORS[name]


def define(
    name: str, arity: int, typing: Typing, numpy: Callable[..., Any], smt: Smt | None = None, **traits: Any
) -> None:
    OPERATORS[name] = Operator(name, arity, typing, numpy, smt, **traits)


def _alike(*kinds: str, result: DType | None = None) -> Typing:
    def typing(operands: tuple[DType, ...], _: DType | None) -> DType:
        first = operands[0]
        if other := next((type_ for type_ in operands if type_ is not first), None):
            raise TypingError(f"needs operands of one type, not {first} and {other}; cast one of them")
        if first.kind not in kinds:
            raise TypingError(f"is not defined on {first}")
        return result or first

    return typing


def _select(operands: tuple[DType, ...], _: DType | None) -> DType:
    if operands[0] is not bool_:
        raise TypingError(f"needs a bool condition, not {operands[0]}")
    return _ANY(operands[1:], None)


def _stated(_: tuple[DType, ...], result: DType | None) -> DType:
    if result is None:
        raise TypingError("needs a result type")
    return result


def _same_width(operands: tuple[DType, ...], result: DType | None) -> DType:
    result = _stated(operands, result)
    is_nibble_in_byte = {result.bits, operands[0].bits} == {4, 8} and result.kind != operands[0].kind
    if result.bits != operands[0].bits and not is_nibble_in_byte:
        raise TypingError(f"needs types of one width, not {operands[0]} and {result}")
    if result.is_float and operands[0].is_float and result.format != operands[0].format:
        raise TypingError(f"from {operands[0]} to {result} must go through {result.unsigned}")
    return result


def _double(operands: tuple[DType, ...], _: DType | None) -> DType:
    if operands[0] is not f64:
        raise TypingError(f"is not defined on {operands[0]}")
    return f64


_INTEGER, _FLOAT = _alike("int", "uint"), _alike("float")
_NUMBER, _LOGIC = _alike("int", "uint", "float"), _alike("int", "uint", "bool")
_ANY = _alike("int", "uint", "float", "bool")
_COMPARISON = _alike("int", "uint", "float", "bool", result=bool_)
_PREDICATE = _alike("int", "uint", "float", result=bool_)


def _zero_divisor(a: Array, b: Array) -> Any:
    return False if is_float(a) else b == 0


def _opposite_zeros(a: Array, b: Array) -> Any:
    return (a == b) & (np.signbit(a) != np.signbit(b)) if is_float(a) else False


def _out_of_range(result: np.dtype[Any], x: Array) -> Any:
    if not is_float(x) or result.kind not in "iu":
        return False
    limits, whole = np.iinfo(result), np.trunc(x.astype(np.float64))
    return ~((float(limits.min) <= whole) & (whole < float(limits.max + 1)))


def _amount(n: Array) -> Array:
    return n & (numerics.width(n) - 1)


def _leaf() -> None:
    raise AssertionError("a leaf's value is in the expression, not in its operator")


define("var", 0, _stated, _leaf)
define("const", 0, _stated, _leaf, signless=True)

_NATIVE = Smt(float="({unknown} {0})")
_FLOOR, _CEILING = "(to_int {0})", "(- (to_int (- {0})))"
_ROUNDED_DOWN = "(bvsub (bvsdiv {0} {1}) (ite (= (bvsrem {0} {1}) (bvsmod {0} {1})) {zero} (_ bv1 {bits})))"

# fmt: off
define("add", 2, _NUMBER, np.add, commutative=True, signless=True,
       smt=Smt("(bvadd {0} {1})", float="(fp.add RNE {0} {1})", real="(+ {0} {1})"))
define("sub", 2, _NUMBER, np.subtract, signless=True,
       smt=Smt("(bvsub {0} {1})", float="(fp.add RNE {0} (fp.neg {1}))", real="(- {0} {1})"))
define("mul", 2, _NUMBER, np.multiply, commutative=True, signless=True,
       smt=Smt("(bvmul {0} {1})", float="(fp.mul RNE {0} {1})", real="(* {0} {1})"))
define("neg", 1, _NUMBER, np.negative, signless=True,
       smt=Smt("(bvneg {0})", float="(fp.neg {0})", real="(- {0})"))
define("abs", 1, _NUMBER, np.abs,
       smt=Smt("{0}", "(ite (bvslt {0} {zero}) (bvneg {0}) {0})", "(fp.abs {0})", "(abs {0})"))
define("div", 2, _NUMBER, numerics.divide, unspecified=_zero_divisor,
       smt=Smt(unless_by_zero("(bvudiv {0} {1})"), unless_by_zero("(bvsdiv {0} {1})"),
               "(fp.div RNE {0} {1})", "(/ {0} {1})"))
define("rem", 2, _INTEGER, np.fmod, unspecified=_zero_divisor,
       smt=Smt(unless_by_zero("(bvurem {0} {1})"), unless_by_zero("(bvsrem {0} {1})")))
define("floordiv", 2, _INTEGER, np.floor_divide, unspecified=_zero_divisor,
       smt=Smt(unless_by_zero("(bvudiv {0} {1})"), unless_by_zero(_ROUNDED_DOWN)))
define("mod", 2, _INTEGER, np.mod, unspecified=_zero_divisor,
       smt=Smt(unless_by_zero("(bvurem {0} {1})"), unless_by_zero("(bvsmod {0} {1})")))
define("min", 2, _NUMBER, numerics.minimum, unspecified=_opposite_zeros, commutative=True,
       smt=smtlib.extreme("lt", "<"))
define("max", 2, _NUMBER, numerics.maximum, unspecified=_opposite_zeros, commutative=True,
       smt=smtlib.extreme("gt", ">"))

define("and", 2, _LOGIC, np.bitwise_and, Smt("(bvand {0} {1})"), commutative=True, signless=True)
define("or", 2, _LOGIC, np.bitwise_or, Smt("(bvor {0} {1})"), commutative=True, signless=True)
define("xor", 2, _LOGIC, np.bitwise_xor, Smt("(bvxor {0} {1})"), commutative=True, signless=True)
define("not", 1, _LOGIC, np.invert, Smt("(bvnot {0})"), signless=True)
define("shl", 2, _INTEGER, lambda x, n: x << _amount(n), Smt("(bvshl {0} (bvand {1} {last}))"), signless=True)
define("shr", 2, _INTEGER, lambda x, n: x >> _amount(n),
       smt=Smt("(bvlshr {0} (bvand {1} {last}))", "(bvashr {0} (bvand {1} {last}))"))

define("eq", 2, _COMPARISON, np.equal, commutative=True, signless=True,
       smt=smtlib.comparison("=", "=", "fp.eq", "="))
define("ne", 2, _COMPARISON, np.not_equal, commutative=True, signless=True,
       smt=Smt("(bvnot (bvcomp {0} {1}))", float="(ite (fp.eq {0} {1}) #b0 #b1)", real="(distinct {0} {1})"))
define("lt", 2, _COMPARISON, np.less, smtlib.comparison("bvult", "bvslt", "fp.lt", "<"))
define("le", 2, _COMPARISON, np.less_equal, smtlib.comparison("bvule", "bvsle", "fp.leq", "<="))
define("select", 3, _select, np.where, signless=True,
       smt=Smt("(ite (= {0} #b1) {1} {2})", float="(ite (= {0} #b1) {1} {2})", real="(ite {0} {1} {2})"))

define("cast", 1, _stated, numerics.cast, unspecified=_out_of_range, converts=True,
       smt=Smt(smtlib.integer_cast, float=smtlib.float_cast))
# SMT-LIB can't take a float's bits. So they are an unknown function of the float, and the prover adds
# that reading them as a float gives it back.
define("bitcast", 1, _same_width, numerics.reinterpret, converts=True, signless=True,
       smt=Smt(lambda _, to: smtlib.reinterpreted("{0}", to),
               float=lambda _, to: "{0}" if to.is_float else "({unknown} {0})"))

define("fma", 3, _FLOAT, numerics.fma, commutative=True,
       smt=Smt(float="(fp.fma RNE {0} {1} {2})", real="(+ (* {0} {1}) {2})"))
define("floor", 1, _FLOAT, np.floor, smtlib.rounding("RTN", _FLOOR))
define("trunc", 1, _FLOAT, np.trunc, smtlib.rounding("RTZ", f"(ite (< {{0}} 0.0) {_CEILING} {_FLOOR})"))
define("sqrt", 1, _FLOAT, np.sqrt, Smt(float="(fp.sqrt RNE {0})", real="(root {0})"))

define("approx_div", 2, _FLOAT, np.divide, approximate=True,
       smt=Smt(float="({unknown} {0} {1})", real="(/ {0} {1})"))
define("approx_sqrt", 1, _FLOAT, np.sqrt, replace(_NATIVE, real="(root {0})"), approximate=True)
define("rcp", 1, _FLOAT, rounded_once(np.reciprocal), replace(_NATIVE, real="(/ 1.0 {0})"), approximate=True)
define("exp2", 1, _FLOAT, rounded_once(np.exp2), _NATIVE, approximate=True)
define("log2", 1, _FLOAT, rounded_once(np.log2), _NATIVE, approximate=True)
define("sin", 1, _FLOAT, rounded_once(np.sin), _NATIVE, approximate=True)

define("cos", 1, _FLOAT, rounded_once(np.cos), _NATIVE, approximate=True, scope="extension")
define("ceil", 1, _FLOAT, np.ceil, smtlib.rounding("RTP", _CEILING), scope="extension")
define("rint", 1, _FLOAT, np.rint, smtlib.rounding("RNE"), scope="extension")
define("rsqrt", 1, _FLOAT, rounded_once(lambda x: 1 / np.sqrt(x)), approximate=True, scope="extension",
       smt=replace(_NATIVE, real="(/ 1.0 (root {0}))"))
define("rcp_estimate", 1, _double, lambda x: numerics.to_24_bits(1 / x), _NATIVE,
       approximate=True, scope="extension")
define("rsqrt_estimate", 1, _double, lambda x: numerics.to_24_bits(1 / np.sqrt(x)), _NATIVE,
       approximate=True, scope="extension")
define("mulhi", 2, _INTEGER, numerics.multiply_high, commutative=True, scope="extension",
       smt=Smt(smtlib.multiply_high))
define("popcount", 1, _INTEGER, numerics.count_ones, Smt(smtlib.count_ones), signless=True, scope="extension")
define("clz", 1, _INTEGER, numerics.leading_zeros, signless=True, scope="extension",
       smt=Smt(smtlib.count_zeros(from_top=True)))
define("ctz", 1, _INTEGER, lambda x: numerics.count_ones(~x & (x - 1)), signless=True, scope="extension",
       smt=Smt(smtlib.count_zeros(from_top=False)))

define("add_fits", 2, _PREDICATE, numerics.fits(python.add), commutative=True, scope="condition",
       smt=smtlib.fits("add"))
define("sub_fits", 2, _PREDICATE, numerics.fits(python.sub), smtlib.fits("sub"), scope="condition")
define("mul_fits", 2, _PREDICATE, numerics.fits(python.mul), commutative=True, scope="condition",
       smt=smtlib.fits("mul"))
# fmt: on
