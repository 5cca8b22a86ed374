"""Makes a translated rule fit the expressions that programs really hold."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from saturate.formats.nir.syntax import Untranslatable
from saturate.ir.expr import Expr, apply, const, postorder, substitute, variables
from saturate.ir.functions import div, select
from saturate.ir.signless import signless
from saturate.ir.types import bool_
from saturate.rules.rule import Instance, matchable_left

type Marked = tuple[Instance, list[Expr]]
"""An instance, and some nodes of its left side."""

_UNDO: dict[tuple[str, int], Callable[..., Expr]] = {
    **{(name, k): lambda result, _: result for name in ("and", "or", "min", "max") for k in (0, 1)},
    **{("add", k): lambda result, other: result - other for k in (0, 1)},
    **{("mul", k): div for k in (0, 1)},
    ("sub", 0): lambda result, other: result + other,
    ("sub", 1): lambda result, other: other - result,
    ("shl", 0): lambda result, count: result >> count,
    ("shl", 1): lambda result, shifted: apply("ctz", result) - apply("ctz", shifted),
    ("not", 0): lambda result: ~result,
    ("neg", 0): lambda result: -result,
}
"""By operator and position: a guess at an operand, from the result and the other operand."""


def spellings(instance: Instance, marked: list[Expr]) -> Iterator[Marked]:
    """The instance ready to match, and again with the `select(p, 1, 0)` that a converted bool is lowered to.

    Each comes with the signless nodes that now stand for the marked ones.
    """
    yield _matchable(instance, marked)
    selects: dict[Expr, Expr] = {}
    for node in postorder([instance.left, instance.right]):
        if node.op.name == "cast" and node.args[0].type is bool_:
            [condition] = substitute(node.args, selects)
            selects[node] = select(condition, const(1, node.type), 0)
    left, right, *marked = substitute([instance.left, instance.right, *marked], selects)
    if left is not instance.left:
        yield _matchable(replace(instance, left=left, right=right), marked)


def _matchable(instance: Instance, marked: list[Expr]) -> Marked:
    """In `extract_u8(a, #b)` a program shows only `8 * b`, so b is worked out from that.

    A wrong guess is harmless: the conditions check that it gives the constants that were matched.
    """
    left, same, constants = matchable_left(instance.left, instance.constants)
    image = {instance.left: left}
    for node in reversed(postorder([instance.left])):
        if node in image:
            image.update(zip(node.args, image[node].args, strict=False))
    bound = set(variables([left]))
    solved: dict[Expr, Expr] = {}
    computed = [(node, name) for node, name in image.items() if node.args and not name.args]
    while len(bound.intersection(instance.variables)) + len(solved) < len(instance.variables):
        guesses = (_solve(substitute([node], solved)[0], name, bound) for node, name in computed)
        if (guess := next(filter(None, guesses), None)) is None:
            raise Untranslatable("matches nothing: folding leaves no trace of one of its constants")
        solved.update([guess])
    right, *tests = substitute([instance.right, *same, *instance.conditions], solved)
    ready = Instance(left, right, tuple(tests), constants & bound)
    return ready, [node for node in signless(image[x] for x in marked if x in image) if node.args]


def _solve(node: Expr, value: Expr, bound: set[Expr]) -> tuple[Expr, Expr] | None:
    """A variable that isn't bound, and a guess at the value for which the node equals `value`."""
    while node.args:
        first = int(node.op.name == "select")
        unknown = [
            k for k, arg in enumerate(node.args) if k >= first and not bound.issuperset(variables([arg]))
        ]
        if len(unknown) != 1:
            return None
        [k] = unknown
        if node.op.operator.converts:
            value = apply(node.op.name, value, type=node.args[0].type)
        elif undo := _UNDO.get((node.op.name, k)):
            value = undo(value, *node.args[:k], *node.args[k + 1 :])
        elif not first:
            return None
        node = node.args[k]
    return node, value
