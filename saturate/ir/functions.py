"""The operators that Python has no symbol for, as functions."""

from saturate.ir.expr import Expr, Operand, apply


def select(condition: Operand, if_true: Operand, if_false: Operand) -> Expr:
    """One of two values. Two Python numbers are taken as i32, or as f32 if either is a float."""
    return apply("select", condition, if_true, if_false)


def div(a: Operand, b: Operand) -> Expr:
    """Division as in C: toward zero on integers."""
    return apply("div", a, b)


def rem(a: Operand, b: Operand) -> Expr:
    """The remainder of `div`, with the sign of `a`."""
    return apply("rem", a, b)


def minimum(a: Operand, b: Operand) -> Expr:
    """The lesser value; a NaN loses."""
    return apply("min", a, b)


def maximum(a: Operand, b: Operand) -> Expr:
    """The greater value; a NaN loses."""
    return apply("max", a, b)


def fma(a: Operand, b: Operand, c: Operand) -> Expr:
    """a * b + c, rounded once."""
    return apply("fma", a, b, c)


def floor(x: Operand) -> Expr:
    """A float rounded down to a whole number."""
    return apply("floor", x)


def trunc(x: Operand) -> Expr:
    """A float rounded toward zero to a whole number."""
    return apply("trunc", x)


def rcp(x: Operand) -> Expr:
    """The target's approximation of 1 / x."""
    return apply("rcp", x)


def sqrt(x: Operand) -> Expr:
    """The target's approximation of the square root."""
    return apply("sqrt", x)


def exp2(x: Operand) -> Expr:
    """The target's approximation of 2 to the power x."""
    return apply("exp2", x)


def log2(x: Operand) -> Expr:
    """The target's approximation of the binary logarithm."""
    return apply("log2", x)


def sin(x: Operand) -> Expr:
    """The target's approximation of the sine of an angle in radians."""
    return apply("sin", x)
