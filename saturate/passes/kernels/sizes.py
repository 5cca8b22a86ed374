"""Works out how small a kernel's sizes and ids must be for its arithmetic to become cheap.

Each wish, such as an offset below 2**31, is handed down to the uniform values that it comes from. It is
dropped if it would need one of them smaller than launches usually have it.
"""

import math
from collections.abc import Callable, Container, Iterator

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.facts.scopes import clauses
from saturate.ir.kernel.guards import Guards
from saturate.ir.kernel.skeleton import SHARED, Kernel, is_handle
from saturate.ir.kernel.uniformity import Uniformity
from saturate.passes.kernels.buffers import LARGEST_CONSTANT, RECORDS, offset_position
from saturate.passes.kernels.divisions import SMALL_DIVIDEND

NATURAL, OFFSET, FACTOR = (1 << 31) - 1, RECORDS - 4 * LARGEST_CONSTANT - 1, (1 << 23) - 1
"""The wishes: a signed word that is not negative, an address offset, and a factor of a 24-bit product."""
USUAL_SIZE, USUAL_PRODUCT, USUAL_GROUPS, USUAL_ITEMS = 1 << 14, 1 << 18, 1 << 8, 1 << 20
"""The least that a test allows: of a size, a product of sizes, an axis of a grid, and a flat grid's items."""
USUAL_ROWS = 1 << 12
"""... of the items along an axis, ..."""
USUAL_LONG = 1 << 20
"""... and of a 64-bit size, which is mostly a stride or a count of elements."""
NEAR_WIDTHS = 3
"""Widths that differ by no more share the smaller, and so a part of the test, ..."""
AMPLE_WIDTH = 20
"""... if that is at least this."""

type Parts = tuple[str, list[Expr], list[Expr]]
"""How a value's size follows from others': `sum`, `product` or `max`, of which, and which must not wrap."""
_COMBINED: dict[str, Callable[[list[float]], float]] = {"sum": sum, "product": math.prod, "max": max}


def _magnitude(value: Expr) -> int:
    if not value.type.is_integer:
        return 1
    facts = bits_known(value)
    return min(facts.high, max(-facts.signed_low, facts.signed_high))


class SizeWishes:
    def __init__(self, kernel: Kernel, only: Container[Expr] | None = None) -> None:
        """With `only`, no other value is bounded."""
        self._kernel, self._uniform, self._bounds_products = kernel, Uniformity(kernel), only is None
        ids = (x for x in kernel.blocks[kernel.entry].effects if x.name.startswith("amdgcn.workgroup.id"))
        self._group_ids = {effect.results[0]: "xyz".index(effect.name[-1]) for effect in ids}
        """Each with its axis."""
        self._usual = {x: least for x, least in self._inputs().items() if only is None or x in only}
        """The values that can be tested, each with the least that a test may allow."""
        self._definitions = dict(self._defined())
        self._least: dict[Expr, float] = {}
        self._is_open: dict[Expr, bool] = {}
        """Whether a test can bound it."""
        self._is_early: dict[Expr, bool] = {}
        for node in (nodes := postorder(kernel.roots)):
            is_input = node in self._usual or node.bits is not None
            self._is_early[node] = all(self._is_early[arg] for arg in node.args) if node.args else is_input
        self._clamps = {arg for node in nodes if node.op.name == "min" for arg in node.args}
        self._limits: dict[Expr, float] = {}
        for node in nodes:
            self._wish_for_operator(node)
        for _, effect in kernel.effects():
            if effect.kind == "divide":
                self._wish(effect.uses[0], SMALL_DIVIDEND - 1, NATURAL)
                self._wish(effect.uses[1], FACTOR, NATURAL)
            elif effect.is_access and effect.pointer.space != SHARED:
                self._wish_for_offset(effect.pointer.parts[1])
            elif position := offset_position(effect):
                self._wish_for_buffer(effect.operands[position].parts[0])

    def widths(self) -> dict[Expr, int]:
        widths = {x: int(limit + 1).bit_length() - 1 for x, limit in self._limits.items() if x in self._usual}
        shared = 0
        for value in sorted(widths, key=widths.__getitem__):
            is_near = shared >= AMPLE_WIDTH or widths[value] <= shared + NEAR_WIDTHS
            widths[value] = shared = (
                shared if is_near and 1 << shared >= self._usual[value] else widths[value]
            )
        return widths

    def _inputs(self) -> dict[Expr, int]:
        kernel = self._kernel
        arguments = (x for value in kernel.arguments.values() for x in value.parts)
        usual = {x: USUAL_LONG if x.type.bits == 64 else USUAL_SIZE for x in arguments}
        flat = min(max(USUAL_ITEMS // math.prod(kernel.launch.group or [256]), USUAL_GROUPS), USUAL_SIZE)
        for leaf, axis in self._group_ids.items():
            items = kernel.launch.group[axis] if kernel.launch.group else 16
            usual[leaf] = max(USUAL_ROWS // items, USUAL_GROUPS) if len(self._group_ids) > 1 else flat
        is_untouched = True
        for label, effect in kernel.effects():
            is_untouched = is_untouched and label == kernel.entry and not effect.writes
            may_move_up = effect.is_pure or (effect.kind == "load" and is_untouched)
            leaves = (x for x in postorder(effect.uses) if x.name and x in kernel.homes)
            if may_move_up and effect.lanes == "as operands" and all(x in usual for x in leaves):
                # A count of workgroups, which is loaded from the hidden arguments, is as large as an id.
                usual |= {x: flat if effect.is_pure else USUAL_LONG for x in effect.results if x not in usual}
        return usual

    def _defined(self) -> Iterator[tuple[Expr, Parts]]:
        kernel, guards = self._kernel, Guards(self._kernel)
        for _, effect in kernel.effects():
            if effect.kind == "divide":
                a, b = effect.uses
                yield (
                    effect.results[0],
                    ("max", [a], [b]) if effect.name.endswith("div") else ("max", [b], [a]),
                )
        for label, block in kernel.blocks.items():
            for phi in (x for x in block.phis if x.leaf.type.is_integer and not is_handle(x.leaf)):
                bounds, steps = [], []
                for source in phi.incoming:
                    value = phi.value_from(source)
                    if kernel.flow.rank[source] < kernel.flow.rank[label]:
                        bounds.append(value)
                        continue
                    bounds.append(
                        _end(value, guards.on_edge(source, label)) if value.op.name == "add" else value
                    )
                    steps += [x for x in value.args if x is not phi.leaf and value.op.name == "add"]
                yield phi.leaf, ("max", bounds, steps)

    def _parts(self, node: Expr) -> Parts | None:
        name, args = node.op.name, list(node.args)
        if not args or not node.op.operands[-1].is_integer or not node.type.is_integer:
            return self._definitions.get(node)
        if name in ("add", "sub", "or", "xor", "neg", "not"):
            return "sum", args, []
        if name == "min" and len(early := [x for x in args if self._is_early.get(x)]) == 1:
            return "max", early, [x for x in args if x is not early[0]]
        if name in ("max", "abs", "cast", "select", "min"):
            return "max", args[name == "select" :], []
        if name == "mul" or (name in ("shl", "shr", "div", "floordiv") and args[1].bits):
            return "product", args if name == "mul" else args[:1], []
        return ("max", args[:1], []) if name == "and" else None

    def _scale(self, node: Expr) -> float:
        """What a shift or a division multiplies by."""
        name, amount = node.op.name, node.args[1].bits or 1 if len(node.args) == 2 else 1
        return {
            "shl": 2.0 ** min(amount, 64),
            "shr": 2.0 ** -min(amount, 64),
            "div": 1 / amount,
            "floordiv": 1 / amount,
        }.get(name, 1)

    def _measure(self, root: Expr) -> float:
        """How large a value gets if all that can be tested is as small as usual."""
        least, is_open = self._least, self._is_open
        for node in postorder([root], least):
            if node in least:
                continue
            least[node], is_open[node] = _magnitude(node), False
            if self._bounds_products and (usual := self._usual_product(node) or self._usual_last(node)):
                self._usual[node] = usual
            if node in self._usual and node.type.is_integer and node.type.bits >= 32 and not is_handle(node):
                least[node], is_open[node] = (
                    min(self._usual[node] - 1, least[node]),
                    least[node] >= self._usual[node],
                )
            elif parts := self._parts(node):
                sizes = list(map(self._measure, parts[1]))
                size = _COMBINED[parts[0]](sizes) * self._scale(node)
                if size < least[node]:
                    least[node], is_open[node] = size, any(is_open[x] for x in parts[1])
        return least[root]

    def _usual_product(self, node: Expr) -> int | None:
        """Testing a product of sizes itself allows one factor to be large where the other is small."""
        if not (node.op.name == "mul" and node.type.is_integer and self._is_early.get(node)):
            return None
        closed = [x for x in node.args if not self._is_open[x]]
        if len(closed) == 1 and closed[0].bits is None and self._group_ids.keys() & set(node.args):
            return (
                USUAL_ROWS if len(self._group_ids) > 1 else USUAL_ITEMS
            )  # the other is the workgroup's size
        is_long = any(self._least[x] >= USUAL_LONG - 1 for x in node.args)
        return USUAL_PRODUCT if not closed and (node.type.bits == 32 or is_long) else None

    def _usual_last(self, node: Expr) -> int | None:
        """Testing the `size - 1` that an index is clamped to also tells that the size is not 0."""
        is_last = node in self._clamps and node.op.name == "add" and node.args[1].bits == node.type.mask
        return self._usual.get(node.args[0]) if is_last else None

    def _wish(self, value: Expr, *limits: float) -> bool:
        """Asks for the first of the limits that can be met."""
        limit = next((x for x in limits if self._measure(value) <= x), None)
        waiting = [] if limit is None else [(value, limit)]
        while waiting:
            node, most = waiting.pop()
            if (
                not self._is_open[node]
                or _magnitude(node) <= most
                or self._limits.get(node, math.inf) <= most
            ):
                continue
            self._limits[node] = most = min(most, NATURAL)
            if node not in self._usual and (parts := self._parts(node)):
                waiting += self._shares(parts[0], parts[1], most / self._scale(node))
                waiting += [(x, NATURAL // 2) for x in parts[2] if self._measure(x) <= NATURAL // 2]
        return limit is not None

    def _shares(self, kind: str, parts: list[Expr], limit: float) -> list[tuple[Expr, float]]:
        """A part that is small enough by its nature needs no test. The others share what is left."""
        if kind == "max":
            return [(x, limit) for x in parts]
        sizes, combined = [self._least[x] for x in parts], _COMBINED[kind]
        tested = [k for k, x in enumerate(parts) if self._is_open[x]]
        for k in sorted(tested, key=lambda k: _magnitude(parts[k])):
            if combined(untested := [*sizes[:k], _magnitude(parts[k]), *sizes[k + 1 :]]) <= limit:
                sizes = untested
                tested.remove(k)
        if kind == "sum":
            slack = 1 + (limit - sum(sizes)) / max(sum(sizes[k] for k in tested), 1)
        else:
            slack = (limit / max(math.prod(sizes), 1)) ** (1 / max(len(tested), 1))
        return [(parts[k], sizes[k] * max(slack, 1)) for k in tested]

    def _wish_for_operator(self, node: Expr) -> None:
        name, type_ = node.op.name, node.op.operands[-1] if node.args else node.type
        if not type_.is_integer:
            return
        if name == "mul" and node not in self._uniform and node.args[1].bits is None:
            if all(self._measure(x) <= FACTOR for x in node.args) or type_.bits == 64:
                for factor in node.args:
                    self._wish(factor, FACTOR, NATURAL)
        elif name in ("div", "rem", "floordiv", "mod") and node not in self._uniform:
            self._wish(node.args[0], FACTOR, NATURAL)
        elif type_.bits == 64 and name in ("mul", "lt", "le") and node.args[1].bits is None:
            for operand in node.args:
                self._measure(operand)
                if operand not in self._usual or not operand.args:
                    self._wish(operand, NATURAL)

    def _wish_for_offset(self, offset: Expr) -> None:
        """Its uniform 64-bit terms go to the base in any case."""
        terms, waiting = [], [offset]
        self._measure(offset)
        while waiting:
            term = waiting.pop()
            if term.op.name == "add":
                waiting += term.args
            elif term not in self._uniform or not any(map(self._is_long_product, postorder([term]))):
                terms.append(term)
        if sum(map(self._measure, terms)) > OFFSET:
            terms = [term for term in terms if term not in self._uniform]
        if terms and sum(map(self._measure, terms)) <= OFFSET:
            for term, limit in self._shares("sum", terms, OFFSET):
                self._wish(term, limit)

    def _is_long_product(self, node: Expr) -> bool:
        return node.op.name == "mul" and node.type.bits == 64 and node in self._usual

    def _wish_for_buffer(self, offset: Expr) -> None:
        self._wish(offset.args[1] if offset.op.name == "select" else offset, OFFSET)


def _end(following: Expr, conditions: list[Expr]) -> Expr:
    """What a counter's next value stays below, if the loop goes on; else that value."""
    for clause, holds in (x for condition in reversed(conditions) for x in clauses(condition, True)):
        if holds and clause.op.name in ("lt", "le") and clause.args[0] in {following, *following.args}:
            return clause.args[1]
    return following
