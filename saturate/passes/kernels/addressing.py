"""Splits each address into what an access adds for free: a uniform base, a 32-bit offset and a constant."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import groupby

from saturate.algebra.sums.forms import Form, Forms, are_disjoint, form
from saturate.ir.expr import Expr, substitute, variables
from saturate.ir.kernel.levels import Levels, leaf_levels
from saturate.ir.kernel.skeleton import CONSTANT, GLOBAL, SHARED, Effect, Kernel, KernelValue, Phi, handle
from saturate.ir.signless import build, convert, number
from saturate.ir.text.printer import counted
from saturate.ir.types import DType, u32, u64
from saturate.machine.targets.model import Machine
from saturate.passes.kernels.steps import Claim, Edit, Log

SCALAR_REACH = 1 << 19
"""A load from a uniform address adds a constant below this."""


class Offsets(Forms):
    """Reads sums through changes of width, wherever nothing wraps."""

    def interpreted(self, node: Expr) -> Form | None:
        if node.op.name == "cast" and (source := node.op.operands[0]).is_integer:
            if source.bits < node.type.bits:
                return self.exact(node.args[0], source)
            return self.of[node.args[0]].wrapped(node.type)
        if node.op.name in ("or", "xor") and are_disjoint(*node.args):
            return self.of[node.args[0]].plus(self.of[node.args[1]]).wrapped(node.type)
        return self.linear(node)

    def span(self, sum_: Form) -> int:
        low, high = self.interval(sum_)
        return high - low


def total(parts: tuple[Expr, ...], type_: DType) -> Expr:
    """The sum of a pointer's offsets."""
    terms = (convert(x, x.type.unsigned, type_.unsigned) for x in parts)
    return reduce(lambda a, b: build("add", type_, a, b), terms)


class _Addressing:
    def __init__(self, kernel: Kernel, machine: Machine) -> None:
        self._offsets, self._levels, self._machine = Offsets(), Levels(leaf_levels(kernel)), machine
        self.claims: list[Claim] = []
        self._kernel, self.narrowed = kernel, 0
        self.pointers: dict[object, tuple[str, Phi]] = {}
        """The new phis, each with its block."""
        self._constants = defaultdict[Form, set[int]](set)
        """By the 32-bit part of their addresses, the constants that accesses add to it."""
        self._biases = defaultdict[Expr, int](int)
        """By base, the lowest offset that intervals allow, if it is negative."""
        for _, effect in kernel.effects():
            if effect.is_access and effect.pointer.space in (GLOBAL, CONSTANT):
                sum_ = self._offsets.read_all(effect.pointer.parts[1])
                self._constants[part := self._narrow_part(sum_)].add(sum_.constant)
                base, least = effect.pointer.parts[0], self._offsets.interval(part)[0] + sum_.constant
                self._biases[base] = min(self._biases[base], least)
        self._anchors = {part: self._anchored(part) for part in self._constants}

    def _level(self, atom: int) -> float:
        return self._levels(self._offsets.atoms[atom].expr)

    def _is_uniform(self, atom: int) -> bool:
        return not self._level(atom) % 1

    def _narrow_part(self, sum_: Form) -> Form:
        """All terms if they fit a word, or else those that differ between lanes, or else none."""
        per_lane = form(term for term in sum_.terms if not self._is_uniform(term[0]))
        return next((x for x in (Form(sum_.terms), per_lane) if self._offsets.span(x) <= u32.max), Form())

    def _by_level(self, sum_: Form) -> list[Form]:
        """The terms in groups, first those that are computed least often, so that the base takes them in."""
        terms = sorted(sum_.terms, key=lambda term: self._level(term[0]))
        return [form(group) for _, group in groupby(terms, lambda term: self._level(term[0]))]

    def _stepping(self, label: str, pointer: KernelValue, groups: list[Form]) -> KernelValue | None:
        """A pointer that a phi carries around the block's loop, if only that loop's counter moves it."""
        offsets, kernel, loop = self._offsets, self._kernel, self._kernel.flow.innermost.get(label)
        if not loop or not groups or groups[-1].terms[1:]:
            return None
        key, counter = (pointer.parts, *groups), offsets.atoms[groups[-1].terms[0][0]].expr
        phi = next((x for x in kernel.blocks[loop.header].phis if x.leaf is counter), None)
        homes = (kernel.homes.get(x) for x in variables(pointer.parts) if x is not counter)
        if not phi or not loop.blocks.isdisjoint(homes):
            return None
        if key not in self.pointers:
            own, moving, incoming = handle(kernel.names.new()), pointer.parts[-1], {}
            for source in phi.incoming:
                [value] = substitute([moving], {counter: phi.value_from(source)})
                incoming[source] = pointer._replace(parts=(*pointer.parts[:-1], value))
                if source in loop.blocks:
                    if (step := offsets.read_all(value).plus(groups[-1], -1)).terms:
                        return None
                    self.claims.append(Claim(value, build("add", u64, moving, step.constant)))
                    incoming[source] = pointer._replace(parts=(own, number(step.constant, u64)))
            self.pointers[key] = loop.header, Phi(pointer._replace(parts=(own,)), incoming)
        return self.pointers[key][1].result

    def _reach(self, part: Form) -> range:
        is_scalar = all(self._is_uniform(atom) for atom, _ in part.terms)
        return (
            range(SCALAR_REACH) if is_scalar else range(-self._machine.load_reach, self._machine.load_reach)
        )

    def _anchored(self, part: Form) -> dict[int, int]:
        """What of each constant goes into the 32-bit offset, so that few offsets serve and none wraps."""
        (low, high), reach, anchors = self._offsets.interval(part), self._reach(part), dict[int, int]()
        least, most = -low, u32.max - high
        constants, known = sorted(self._constants[part]), [min(max(0, least), most)]
        for constant in constants:
            if not any(constant - anchor in reach for anchor in known):
                is_spread = any(reach.stop <= other - constant < len(reach) for other in constants)
                known.append(min(max(constant - reach.start * is_spread, least), most))
            anchors[constant] = next((x for x in known if constant - x in reach), known[0])
        return anchors

    def split(self, label: str, effect: Effect) -> Iterator[Effect]:
        if not effect.is_access or effect.pointer.space not in (GLOBAL, CONSTANT, SHARED):
            yield effect
            return
        (base, offset), offsets = effect.pointer.parts, self._offsets
        sum_, type_ = offsets.read_all(offset), offset.type.unsigned
        parts: tuple[Expr, ...]
        if type_ is u32:
            parts = offsets.write(Form(sum_.terms), u32), number(sum_.constant, u32)
        elif not (part := self._narrow_part(sum_)).terms:
            groups = self._by_level(sum_)
            parts = *(offsets.write(x, u64) for x in groups), number(sum_.constant, u64)
            if stepping := self._stepping(
                label, KernelValue(effect.pointer.type, (base, *parts[:-1])), groups
            ):
                self.claims.append(Claim(offset, total(parts, u64)))
                base, offset, parts = stepping.parts[0], parts[-1], parts[-1:]
        else:
            narrow = part.offset(self._anchors[part][sum_.constant])
            wide = sum_.plus(narrow, -1)
            if wide.constant not in self._reach(part):  # all accesses that move this base move it alike
                bias = self._biases[base]
                moved = part.offset(sum_.constant - bias)
                narrow = (
                    moved
                    if 0 <= offsets.interval(moved)[0] <= offsets.interval(moved)[1] <= u32.max
                    else narrow
                )
                wide = sum_.plus(narrow, -1)
            free = wide.constant if wide.constant in self._reach(part) else 0
            parts = offsets.write(wide.offset(-free), u64), offsets.write(narrow, u32), number(free, u64)
            self.narrowed += 1
        self.claims.append(Claim(offset, total(parts, type_)))
        yield replace(
            effect, operands=(*effect.operands[:-1], KernelValue(effect.pointer.type, (base, *parts)))
        )


def with_split_addresses(kernel: Kernel, machine: Machine, log: Log) -> Kernel:
    addressing = _Addressing(kernel, machine)
    kernel = kernel.with_effects(addressing.split)
    for label, phi in addressing.pointers.values():
        kernel = kernel.with_blocks(
            {label: replace(kernel.blocks[label], phis=(*kernel.blocks[label].phis, phi))}
        )
    what = f"a 32-bit offset for {counted(addressing.narrowed, 'access')}" * bool(addressing.narrowed)
    log.append(Edit("addresses", what, addressing.claims))
    return kernel
