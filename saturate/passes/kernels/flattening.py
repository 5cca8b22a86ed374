"""Removes short branches: both ways are computed, accesses get a guard, and phis become selects.

A branch that lanes disagree on costs about as much as a few instructions, and both ways run anyway.
"""

from dataclasses import replace
from typing import NamedTuple

from saturate.ir.expr import Expr
from saturate.ir.kernel.frequencies import chances
from saturate.ir.kernel.placing import placed
from saturate.ir.kernel.skeleton import Block, Effect, Kernel, Phi, is_handle, jump, numbers
from saturate.ir.kernel.uniformity import Uniformity
from saturate.ir.signless import build
from saturate.ir.text.printer import counted
from saturate.ir.types import bool_
from saturate.passes.kernels.addressing import Offsets
from saturate.passes.kernels.buffers import can_be_guarded
from saturate.passes.kernels.cleaning import cleaned
from saturate.passes.kernels.steps import Edit, Log

BRANCH_SLOTS = 3
"""To narrow the lanes, skip if none is left, and widen them again."""
LONGEST_ARM = 24
"""Operators and effects. A longer arm is worth skipping on the chance that no lane takes it."""
LONGEST_BLOCK = 2000
"""The time that llc takes grows with the square of a block's size."""
MAX_DEPTH = 3


class _Arm(NamedTuple):
    last: str
    """The block from which it reaches the join: its own, or for an empty arm the branch's."""
    effects: tuple[Effect, ...]
    join: str


def flattened(kernel: Kernel, guards_accesses: bool, log: Log) -> Kernel:
    count = 0
    for _ in range(MAX_DEPTH):
        flattening = _Flattening(kernel, guards_accesses)
        if not (found := sum(map(flattening.flatten, kernel.flow.order))):
            break
        kernel, count = cleaned(replace(kernel, blocks=flattening.blocks)), count + found
    if count:
        log.append(Edit("flatten", f"no branch for {counted(count, 'short guard')}"))
    return kernel


class _Flattening:
    def __init__(self, kernel: Kernel, guards_accesses: bool) -> None:
        self._kernel, self._guards_accesses, self.blocks = kernel, guards_accesses, dict(kernel.blocks)
        self._uniform, self._offsets, self._chances = (
            Uniformity(kernel),
            Offsets(),
            chances(kernel),
        )
        self._sizes = {
            label: sum(getattr(x, "kind", "") != "assume" for x in items)
            for label, items in placed(kernel).items()
        }

    def _arm(self, label: str, target: str) -> _Arm:
        block = self._kernel.blocks[target]
        if self._kernel.flow.predecessors[target] != [label] or len(block.exit.targets) != 1 or block.phis:
            return _Arm(label, (), target)
        return _Arm(target, tuple(x for x in block.effects if x.kind != "assume"), block.exit.targets[0])

    def _may_always_run(self, effect: Effect) -> bool:
        return effect.is_pure or (
            self._guards_accesses and can_be_guarded(effect, self._offsets, self._uniform)
        )

    def _pays(self, label: str, arm: _Arm, is_uniform: bool) -> bool:
        if arm.last == label:
            return True
        size, chance = self._sizes[arm.last], self._chances[arm.last] / self._chances[label]
        wasted = size * (0.5 if is_uniform else 1 - chance)
        return size <= LONGEST_ARM and wasted <= BRANCH_SLOTS and all(map(self._may_always_run, arm.effects))

    def flatten(self, label: str) -> bool:
        exit_ = self._kernel.blocks[label].exit
        if (condition := exit_.condition) is None:
            return False
        yes, no = arms = [self._arm(label, target) for target in exit_.targets]
        join = self.blocks[yes.join]
        if yes.join != no.join or self._kernel.flow.rank[yes.join] <= self._kernel.flow.rank[label]:
            return False
        if any(is_handle(phi.leaf) for phi in join.phis):
            return False
        if not all(self._pays(label, arm, condition in self._uniform) for arm in arms):
            return False
        is_last = not join.effects and join.exit.opcode == "ret"  # so the lanes need not be widened again
        if is_last and not all(x.is_pure for arm in arms for x in arm.effects):
            return False
        if (size := sum(self._sizes[x] for x in {label, yes.last, no.last, yes.join})) > LONGEST_BLOCK:
            return False
        self._sizes[yes.join] = size
        effects = [*_guarded(yes, condition), *_guarded(no, build("not", bool_, condition))]
        loaded = {
            leaf
            for effect in effects
            if effect.kind == "load" and not effect.is_pure
            for leaf in effect.results
        }
        phis = []
        for phi in join.phis:
            values = [phi.value_from(arm.last) for arm in arms]
            chosen = build("select", phi.leaf.type.signless, condition, *values)
            for arm, value, other in zip(arms, values, reversed(values), strict=True):
                if other.bits == 0 and value in loaded and any(value in set(x.results) for x in arm.effects):
                    chosen = value
            others = {source: x for source, x in phi.incoming.items() if source not in (yes.last, no.last)}
            phis.append(Phi(phi.result, others | {label: numbers(chosen)}))
        self.blocks[yes.join] = replace(join, phis=tuple(phis))
        block = self.blocks[label]
        self.blocks[label] = Block(block.phis, (*block.effects, *effects), jump(yes.join))
        return True


def _guarded(arm: _Arm, condition: Expr) -> list[Effect]:
    def guard(effect: Effect) -> Expr:
        return condition if effect.guard is None else build("and", bool_, effect.guard, condition)

    return [effect if effect.is_pure else replace(effect, guard=guard(effect)) for effect in arm.effects]
