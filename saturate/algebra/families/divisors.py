"""Divisions that need no quotient: by a single bit, however it was moved about, and tests of divisibility."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Equality, Tidy
from saturate.algebra.lanes.fields import Dependences
from saturate.ir.expr import Expr, postorder, with_args
from saturate.ir.facts.known import bits_known
from saturate.ir.operators import DIVISIONS
from saturate.ir.signless import build, convert, number
from saturate.ir.types import DType, u32

DEPTH = 6


def _position(node: Expr, depth: int = DEPTH) -> Expr | None:
    """Where the only bit is that a value can have set. That means nothing if the value is 0."""
    name, args, type_ = node.op.name, node.args, node.type.signless
    if (possible := type_.mask & ~bits_known(node).zeros).bit_count() <= 1:
        return number(possible.bit_length() - 1, type_)
    if not depth or not args:
        return None
    if name in ("shl", "shr") and not node.op.operands[0].is_signed:
        start = _position(args[0], depth - 1)
        return None if start is None else build("add" if name == "shl" else "sub", type_, start, args[1])
    if name == "cast" and args[0].type.is_integer and not node.op.operands[0].is_signed:
        inner = _position(args[0], depth - 1)
        source = args[0].type.signless
        return None if inner is None else convert(build("and", source, inner, source.bits - 1), source, type_)
    if name == "and":
        for x, other in (args, args[::-1]):
            if other.op.name == "neg" and other.args[0] is x:
                return build("ctz", type_, x)
        return next((x for x in (_position(arg, depth - 1) for arg in args) if x is not None), None)
    if name in ("select", "min", "max"):
        first, second = (_position(arg, depth - 1) for arg in args[-2:])
        if first is not None and second is not None:
            return (
                build("select", type_, args[0], first, second)
                if name == "select"
                else build("ctz", type_, node)
            )
    return None


def _has_only_single_bits(word: Expr) -> bool:
    """By its table, if a few bits decide it."""
    tables = Dependences().tables([(word, 0)], 32, 4) if word.type.signless is u32 else None
    return tables is not None and not (tables[0].values & (tables[0].values - 1)).any()


def _shifted(node: Expr) -> Expr:
    type_ = node.op.operands[0] if node.args else node.type
    if node.op.name not in DIVISIONS or not type_.is_integer or node.args[1].bits is not None:
        return node
    x, divisor = node.args
    if (position := _position(divisor)) is None:
        if not _has_only_single_bits(divisor):
            return node
        position = build("ctz", u32, divisor)
    is_quotient, word = node.op.name in ("div", "floordiv"), type_.unsigned

    def of_natural(value: Expr) -> Expr:
        return (
            build("shr", word, value, position)
            if is_quotient
            else build("and", word, value, build("add", word, divisor, -1))
        )

    if not type_.is_signed or min(bits_known(arg).signed_low for arg in node.args) >= 0:
        return of_natural(x)
    if node.op.name in ("floordiv", "mod"):
        return node
    # A single bit is its own magnitude, even the sign bit.
    sign = build("shr", type_, build("xor", word, x, divisor) if is_quotient else x, type_.bits - 1)
    return build("xor", word, build("add", word, of_natural(build("abs", type_, x)), sign), sign)


class SingleBitDivisor(Computed):
    """A division by a value with at most one bit set, as a shift or a mask."""

    name, needs_machine, refines = "single_bit_divisor", True, True
    example = "def f(x: u32, n: u32, y: u32): return x // (256 << n), x % (y & -y)"

    def improved(self, roots: Sequence[Expr], tidy: Tidy) -> Sequence[Expr]:
        done: dict[Expr, Expr] = {}
        for node in postorder(roots):
            done[node] = _shifted(with_args(node, [done[arg] for arg in node.args]))
        return roots if all(done[x] is x for x in roots) else tidy([done[x] for x in roots])


class Divisibility(Computed):
    """Whether a constant divides a word, from one product with its inverse and no remainder."""

    name, needs_machine = "divisibility", True
    example = "def f(x: u32[0, 9999], y: i32): return x % 12 == 0, rem(y, 16) != 0"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        for node in self.unseen(roots):
            if node.op.name in ("eq", "ne") and node.args[1].bits == 0:
                rest = node.args[0]
                if rest.op.name in ("rem", "mod") and rest.type.signless is u32 and rest.args[1].bits:
                    for value, most in _multiples(rest.args[0], rest.op.operands[0], rest.args[1].bits):
                        yield (
                            node,
                            build("le", u32, value, most)
                            if node.op.name == "eq"
                            else build("lt", u32, most, value),
                        )


def _multiples(x: Expr, type_: DType, divisor: int) -> Iterator[tuple[Expr, int]]:
    """Values that are at most a bound exactly if the divisor divides x."""
    divisor, (low, high) = abs(type_.wrap(divisor)), bits_known(x).interval(type_)
    twos = (divisor & -divisor).bit_length() - 1
    if divisor.bit_count() == 1:
        yield build("and", u32, x, divisor - 1), 0
        return
    if low >= 0 and high * divisor < 1 << 32:
        # The product is the fraction of x / divisor, and that is below one step only for multiples.
        step = -(-(1 << 32) // divisor)
        yield build("mul", u32, x, step), step - 1
    # The inverse takes the multiples to their quotients, so it takes all other words to all the others.
    below = -(-type_.min // divisor)
    quotient = build("mul", u32, x, pow(divisor >> twos, -1, 1 << 32))
    quotient = build("add", u32, quotient, -below << twos) if below else quotient
    if twos:
        quotient = build("or", u32, build("shr", u32, quotient, twos), build("shl", u32, quotient, 32 - twos))
    yield quotient, type_.max // divisor - below
