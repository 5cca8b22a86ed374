"""The bits of floats, which LLVM's `fneg`, `fabs` and `select` keep exactly.

Our operators of those names may flush an f32 subnormal or change a NaN. That does no harm where the result
goes on into arithmetic, which may do the same. Where it is returned or its bits are read, they are redone
on integers.
"""

from collections.abc import Iterable

from saturate.ir.expr import Expr, bitcast, from_bits, postorder
from saturate.ir.functions import select
from saturate.ir.types import DType

_MOVES = ("neg", "abs", "select")


def sign_mask(type_: DType) -> int:
    return 1 << type_.bits - 1


def is_computed(x: Expr) -> bool:
    """Whether the float comes straight from arithmetic, so that a NaN in it has no particular bits."""
    return bool(x.args) and x.op.name not in ("bitcast", *_MOVES)


def reinterpreted(x: Expr, type_: DType) -> Expr:
    """A bitcast, which folds on a constant and on another bitcast."""
    return _viewed(_Moves(x).words[x] if x.type.is_float and not type_.is_float else x, type_)


def returned(x: Expr) -> Expr:
    """The value as an output."""
    return _Moves(x).exact[x] if x.type.is_float else x


class _Moves:
    """Follows a float back through signs and selects."""

    def __init__(self, root: Expr) -> None:
        self.words: dict[Expr, Expr] = {}
        """Each float's bits, as an unsigned integer."""
        self.exact: dict[Expr, Expr] = {}
        """Each float, in operators that flush nothing that LLVM keeps."""
        fragile = set[Expr]()
        for node in postorder([root], _NotMoves()):
            for source in _float_operands(node):
                if source not in self.words:
                    self._add_source(source, fragile)
            if fragile.intersection(node.args):
                fragile.add(node)
            self._add_move(node, node in fragile)
        if root not in self.words:
            self._add_source(root, fragile)

    def _add_source(self, x: Expr, fragile: set[Expr]) -> None:
        self.words[x], self.exact[x] = _viewed(x, x.type.unsigned), x
        is_ordinary = x.value is not None and (x.value == 0 or abs(x.value) >= x.type.format.tiny)
        if not (is_ordinary or is_computed(x)):
            fragile.add(x)

    def _add_move(self, node: Expr, is_fragile: bool) -> None:
        type_ = node.type
        if node.op.name == "select":
            condition, *arms = node.args
            words = select(condition, *(self.words[arm] for arm in arms))
            self.words[node] = words if is_fragile else bitcast(node, type_.unsigned)
            self.exact[node] = select(condition, *(self.exact[arm] for arm in arms))
        else:
            word, sign = self.words[node.args[0]], sign_mask(type_)
            self.words[node] = word ^ sign if node.op.name == "neg" else word & sign - 1
            self.exact[node] = bitcast(self.words[node], type_) if is_fragile else node


class _NotMoves:
    def __contains__(self, node: object) -> bool:
        return not (isinstance(node, Expr) and node.type.is_float and node.op.name in _MOVES)


def _float_operands(node: Expr) -> Iterable[Expr]:
    return (arg for arg in node.args if arg.type.is_float)


def _viewed(x: Expr, type_: DType) -> Expr:
    if x.op.name == "bitcast":
        x = x.args[0]
    return bitcast(x, type_) if x.bits is None else from_bits(x.bits, type_)
