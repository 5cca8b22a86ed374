"""How expressions and programs show themselves at a prompt and in a notebook."""

from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.text.printer import describe, to_text


def as_text(value: object) -> str:
    assert isinstance(value, Expr | Program)
    return describe(value) if isinstance(value, Expr) else to_text(value)


def as_html(value: object) -> str:
    from saturate.views.notebook import dag_html

    assert isinstance(value, Expr | Program)
    return dag_html(as_text(value), [value] if isinstance(value, Expr) else value.outputs)
