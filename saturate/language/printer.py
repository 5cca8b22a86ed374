"""Expressions and programs as text."""

from saturate.ir.expr import Expr
from saturate.ir.program import Program


def describe(expr: Expr, depth: int = 6) -> str:
    """One line for a person, cut off below `depth` levels."""
    if not expr.args:
        return expr.name or str(expr.value)
    return f"{expr.op.label}({', '.join(describe(arg, depth - 1) for arg in expr.args) if depth else '...'})"


def to_text(program: Program) -> str:
    return "\n".join(map(describe, program.outputs))
