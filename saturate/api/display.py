"""How expressions, programs and verdicts show themselves at a prompt and in a notebook."""

from saturate.ir.expr import Expr
from saturate.ir.program import Program
from saturate.ir.text.printer import describe, to_text
from saturate.prove.verdict import Verdict


def as_text(value: object) -> str:
    if isinstance(value, Verdict):
        return str(value)
    assert isinstance(value, Expr | Program)
    return describe(value) if isinstance(value, Expr) else to_text(value)


def as_html(value: object) -> str:
    from saturate.views.notebook import dag_html, verdict_html

    if isinstance(value, Verdict):
        return verdict_html(value)
    assert isinstance(value, Expr | Program)
    return dag_html(as_text(value), [value] if isinstance(value, Expr) else value.outputs)
