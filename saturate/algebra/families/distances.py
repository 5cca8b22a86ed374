"""The magnitude of a sum, as the distance between what it adds and what it takes away."""

from collections.abc import Iterator, Sequence

from saturate.algebra.computed import Computed, Equality
from saturate.algebra.sums.forms import Forms, form
from saturate.ir.expr import Expr
from saturate.ir.signless import build
from saturate.ir.types import i32, u32


class Distance(Computed):
    """The magnitude of a sum of naturals with either sign, in the shape of a distance instruction."""

    name, needs_machine, reads_offers = "distance_of_sums", True, False
    example = "def f(a: u8, b: u8, c: u8, d: u8): return abs(i32(a) - i32(b) + 2 * (i32(c) - i32(d)))"

    def equalities(self, roots: Sequence[Expr]) -> Iterator[Equality]:
        forms = Forms(narrows=False)
        for node in filter(lambda x: x.type.signless is u32, self.unseen(roots)):
            if node.op.label not in ("abs_i32", "max_i32", "min_u32"):
                continue
            sum_ = forms.read_all(node.args[0])
            if node.args[1:] and any(sum_.plus(forms.read_all(node.args[1])).wrapped(u32)):
                continue
            sides = [
                form([(x, k * sign) for x, k in sum_.terms if k * sign > 0], max(sum_.constant * sign, 0))
                for sign in (1, -1)
            ]
            spans = map(forms.interval, sides)
            if all(x.terms for x in sides) and all(low >= 0 and high <= i32.max for low, high in spans):
                a, b = (forms.write(side, u32) for side in sides)
                yield node, build("sub", u32, build("max", u32, a, b), build("min", u32, a, b))
