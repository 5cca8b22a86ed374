"""Puts rewritten arithmetic back into the UOp graph that it came from."""

import itertools
import math
import operator
from collections.abc import Sequence

from tinygrad.dtype import dtypes
from tinygrad.uop import Ops
from tinygrad.uop.ops import UOp

from saturate.formats.tinygrad.reader import SAME_MEANING, SATURATING, TINY_TYPES, Arithmetic, saturated
from saturate.ir.derived import inline_derived, modelled
from saturate.ir.expr import Expr, apply, cast, const, postorder, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.facts.traps import guards, hazards, users_of
from saturate.ir.functions import div, rem, select, sin, sqrt, trunc
from saturate.ir.types import bool_

_OPS = {name: op for op, name in SAME_MEANING.items()} | {"shl": Ops.SHL, "shr": Ops.SHR, "fma": Ops.MULACC}
_IN_EVERY_RENDERER = {Ops.ADD, Ops.MUL, Ops.CDIV, Ops.CMOD, Ops.AND, Ops.OR, Ops.XOR, Ops.SHL, Ops.SHR}
_IN_EVERY_RENDERER |= {Ops.CMPNE, Ops.CMPLT, Ops.WHERE}


def with_outputs(arithmetic: Arithmetic, outputs: Sequence[Expr]) -> UOp:
    """The graph with other expressions for its program's outputs.

    It gains no kind of UOp that its renderer may lack. An output that would need one stays as it was.
    """
    writer, originals = _UOpWriter(arithmetic), arithmetic.program.outputs
    # The C renderers compute a value inside `?:` only if it has one use, so even more sharing undoes a guard.
    guarded = users_of(guards(users_of(hazards(originals), originals)), originals)
    exposed = users_of(hazards(outputs), outputs)
    rows = zip(arithmetic.roots, originals, outputs, writer.lowered(outputs), strict=True)
    replacements = {
        root: (old, lowered) for root, old, new, lowered in rows if not (old in guarded and new in exposed)
    }
    improved: dict[UOp, UOp] = {}
    for uop in arithmetic.order:
        # What is kept of the old arithmetic goes on using the old arithmetic.
        choices = {} if uop in arithmetic.computed else improved
        writer.rebuilt[uop] = uop.replace(src=tuple(choices.get(x, writer.rebuilt[x]) for x in uop.src))
        if uop in arithmetic.computed and uop in replacements:
            written = writer.write(*replacements[uop])
            if written is not None:
                improved[uop] = written.cast(uop.dtype)
    return improved.get(arithmetic.graph, writer.rebuilt[arithmetic.graph])


def _may_overflow(node: Expr) -> bool:
    if not node.type.is_signed or node.op.name not in ("add", "sub", "mul", "neg"):
        return False
    corners = itertools.product(*(bits_known(arg).interval(node.type) for arg in node.args))
    exact = getattr(operator, node.op.name)
    return any(not node.type.min <= exact(*corner) <= node.type.max for corner in corners)


class _UOpWriter:
    def __init__(self, arithmetic: Arithmetic) -> None:
        self.sources = arithmetic.sources
        self.available = _IN_EVERY_RENDERER | {uop.op for uop in arithmetic.order}
        self._original = set(postorder(arithmetic.program.outputs))
        self.rebuilt: dict[UOp, UOp] = {}
        self._written: dict[Expr, UOp | None] = {}
        self._unsaturated: dict[Expr, Expr] = {}
        """For a cast of a saturated number, that number. Only such a cast is tinygrad's own."""
        self._bit_of = {variable: 1 << k for k, variable in enumerate(self.sources)}
        self._inputs_below: dict[Expr, int] = {}

    def lowered(self, roots: Sequence[Expr]) -> list[Expr]:
        roots, done = inline_derived(modelled(roots)), dict[Expr, Expr]()
        for node in postorder(roots):
            args = [done[arg] for arg in node.args]
            if node.type in SATURATING and node.op.name == "cast" and node.args[0].op.name == "select":
                source = node.args[0].args[2]
                if node.args[0] is saturated(source, node.type):
                    self._unsaturated[with_args(node, args)] = done[source]
            if node not in self._original and _may_overflow(node):  # which C leaves undefined
                unsigned = (cast(x, node.type.unsigned) for x in args)
                done[node] = cast(self._lower(apply(node.op.name, *unsigned)), node.type)
            else:
                done[node] = self._lower(with_args(node, args))
        return [done[root] for root in roots]

    def _lower(self, node: Expr) -> Expr:
        """The node in the operators that tinygrad has, and with their meaning."""
        name, type_ = node.op.name, node.type
        if not node.args or (_OPS.get(name) in self.available and name not in ("shl", "shr")):
            return node
        a, b, lower = node.args[0], node.args[-1], self._lower
        match name:
            case "shl" | "shr":
                amount = b & type_.bits - 1 if b.bits is None else const(b.bits % type_.bits, type_)
                return node if bits_known(b).high < type_.bits else with_args(node, [a, amount])
            case "not":
                return a != const(True, bool_) if type_ is bool_ else a ^ type_.wrap(-1)
            case "neg":
                return a * (-1.0 if type_.is_float else type_.wrap(-1))
            case "sub":
                return a + lower(-b)
            case "eq":
                return lower(~(a != b))
            case "le":
                return (a < b) | lower(a == b) if a.type.is_float else lower(~(b < a))
            case "abs":  # adding zero turns -0 into +0
                return select(a < 0, lower(-a), a + 0.0 if type_.is_float else a)
            case "min" | "max":
                takes_b = b < a if name == "min" else a < b
                return select(takes_b | (a != a) if type_.is_float else takes_b, b, a)
            case "floordiv" | "mod":
                value, remainder = (div if name == "floordiv" else rem)(a, b), rem(a, b)
                if not type_.is_signed:
                    return value
                rounded_up = (remainder != 0) & ((a < 0) != (b < 0))
                return select(rounded_up, value + (-1 if name == "floordiv" else b), value)
            # The exact operation is as good as any approximation of it.
            case "approx_div":
                return a / b if Ops.FDIV in self.available or a.value == 1 else a * (1.0 / b)
            case "approx_sqrt":
                return sqrt(a)
            case "rcp" | "rcp_estimate":
                return 1.0 / a
            case "rsqrt" | "rsqrt_estimate":
                return 1.0 / sqrt(a)
            case "cos":
                return sin(a + math.pi / 2)
            case "floor":
                return select(a < trunc(a), trunc(a) + -1.0, trunc(a))
            case "ceil":
                return select(trunc(a) < a, trunc(a) + 1.0, trunc(a))
        return node

    def write(self, old: Expr, new: Expr) -> UOp | None:
        for node in postorder([old, new], self._inputs_below):
            self._inputs_below[node] = self._bit_of.get(node, 0)
            for arg in node.args:
                self._inputs_below[node] |= self._inputs_below[arg]
        # An input that the old expression didn't use may belong to another loop, or be loaded later.
        if self._inputs_below[new] & ~self._inputs_below[old]:
            return None
        for node in postorder([new], self._written):
            self._written[node] = self._uop(node)
        return self._written[new]

    def _uop(self, node: Expr) -> UOp | None:
        name, type_ = node.op.name, TINY_TYPES.get(node.type)
        if type_ is None:
            return None
        if node.value is not None:
            literal: UOp = UOp.cconst(type_.const(node.value), type_)
            return literal
        if node.name is not None:
            return self.rebuilt[self.sources[node]].cast(type_)
        if node.type in SATURATING and name not in ("bitcast", "select", "neg"):
            source = self._unsaturated.get(node)
            wide = None if source is None else self._written[source]
            return None if wide is None else wide.cast(type_)
        args = tuple(uop for arg in node.args if (uop := self._written[arg]) is not None)
        if len(args) < len(node.args):
            return None
        if name in ("cast", "bitcast"):
            return UOp(Ops.CAST if name == "cast" else Ops.BITCAST, src=args, arg=type_)
        if (
            name == "div"
            and node.args[0].value == 1
            and node.type.is_float
            and Ops.RECIPROCAL in self.available
        ):
            return UOp(Ops.RECIPROCAL, type_, args[1:])
        op = Ops.CDIV if name == "div" and not dtypes.is_float(type_) else _OPS.get(name)
        return UOp(op, type_, args) if op is not None and op in self.available else None
