"""Finds the ranges of phis and quotients, from the guards on the way to them."""

from saturate.ir.expr import Expr, postorder
from saturate.ir.facts import integers
from saturate.ir.facts.known import Facts, facts_of, transfer
from saturate.ir.kernel.guards import Given, Guards
from saturate.ir.kernel.skeleton import Effect, Kernel, Phi, is_handle
from saturate.ir.sampling import bounds
from saturate.ir.signless import build
from saturate.ir.text.printer import counted
from saturate.passes.kernels.divisions import meaning_of
from saturate.passes.kernels.steps import Claim, Edit, Log, in_range_of

type Interval = tuple[int, int]
"""Of a value that is read as signed."""
type Intervals = dict[Expr, Interval]

MAX_SWEEPS = 6


def _hull(*intervals: Interval) -> Interval:
    return min(low for low, _ in intervals), max(high for _, high in intervals)


def _signed(facts: Facts) -> Interval:
    assert isinstance(facts, integers.Bits)
    return facts.signed_low, facts.signed_high


def _numeric_phis(kernel: Kernel, label: str) -> list[Phi]:
    return [x for x in kernel.blocks[label].phis if x.leaf.type.is_integer and not is_handle(x.leaf)]


class _Sweep:
    """One pass over the blocks, given what comes back around each loop; nothing, if a phi has no entry."""

    def __init__(self, kernel: Kernel, guards: Guards, around: Intervals) -> None:
        self.intervals: Intervals = {}
        self._facts: dict[Expr, Facts] = {}
        self._guards, self._edges = guards, dict[tuple[str, str], Given]()
        flow, returning = kernel.flow, list[tuple[Phi, str, list[str]]]()
        for label in flow.order:
            forward = [x for x in flow.predecessors[label] if flow.rank[x] < flow.rank[label]]
            latches = [x for x in flow.predecessors[label] if x not in forward]
            for phi in _numeric_phis(kernel, label):
                arriving = self._arriving(phi, label, forward)
                self._learn(phi.leaf, _hull(arriving, around.get(phi.leaf, arriving)))
                returning += [(phi, label, latches)] * bool(latches)
            for effect in (x for x in kernel.blocks[label].effects if x.kind == "divide"):
                self._learn(
                    effect.results[0], self._divided(effect, Given(guards.at_start[label], self._known))
                )
        self.around = {phi.leaf: self._arriving(phi, label, latches) for phi, label, latches in returning}
        """What does come back, if that is so."""

    def _known(self, value: Expr) -> Facts:
        facts = self._facts
        for node in () if value in facts else postorder([value], facts):
            is_plain = not node.args or node.op.operands[0].is_float
            facts[node] = (
                facts_of(node) if is_plain else transfer(node.op, *[facts[arg] for arg in node.args])
            )
        return facts[value]

    def _learn(self, leaf: Expr, interval: Interval) -> None:
        low, high = _signed(facts_of(leaf))
        if max(low, interval[0]) <= min(high, interval[1]):
            low, high = max(low, interval[0]), min(high, interval[1])
        self.intervals[leaf], self._facts[leaf] = (low, high), integers.within(leaf.type.bits, (low, high))

    def _arriving(self, phi: Phi, label: str, sources: list[str]) -> Interval:
        for source in sources:
            if (source, label) not in self._edges:
                self._edges[source, label] = Given(self._guards.on_edge(source, label), self._known)
        return _hull(*(_signed(self._edges[x, label].facts(phi.value_from(x))) for x in sources))

    def _divided(self, effect: Effect, given: Given) -> Interval:
        op, (dividend, divisor) = meaning_of(effect).op, map(given.bits, effect.uses)
        if divisor.low == 0 < divisor.high:
            nonzero = integers.within(op.type.bits, (1, divisor.high))
            divisor = integers.meet(divisor, nonzero, op.type.bits)
        return _signed(transfer(op, dividend, divisor))


def _solved(kernel: Kernel, guards: Guards) -> Intervals:
    """Starts from what enters each loop. A bound that moves jumps to where the loop's own test holds it."""
    anything = {x.leaf: _signed(facts_of(x.leaf)) for k in kernel.blocks for x in _numeric_phis(kernel, k)}
    headers = {phi.leaf for loop in kernel.flow.loops for phi in kernel.blocks[loop.header].phis}
    safe = _Sweep(kernel, guards, {leaf: x for leaf, x in anything.items() if leaf in headers})
    for _ in range(len({len(list(kernel.flow.loops_around(x.header))) for x in kernel.flow.loops})):
        limits, around = safe.around, dict[Expr, Interval]()
        for _ in range(MAX_SWEEPS):
            sweep, is_stable = _Sweep(kernel, guards, around), True
            for leaf, (low, high) in sweep.around.items():
                least, most = sweep.intervals[leaf]
                if low < least or high > most:
                    widest = _hull(limits[leaf], (low, high))
                    around[leaf] = widest[0] if low < least else least, widest[1] if high > most else most
                    is_stable = False
            if is_stable:
                safe = sweep
                break
    return safe.intervals


def with_ranges(kernel: Kernel, log: Log) -> Kernel:
    guards = Guards(kernel)
    images = {
        leaf: kernel.names.like(leaf, interval)
        for leaf, interval in _solved(kernel, guards).items()
        if interval != _signed(facts_of(leaf))
        and interval[1] - interval[0] < bounds(leaf)[1] - bounds(leaf)[0]
    }
    if not images:
        return kernel
    ranged, kernel = set(images.values()), kernel.substituted(images)
    log.append(Edit("ranges", f"bounded {counted(len(images), 'value')}", _claims(kernel, ranged)))
    return kernel


def _claims(kernel: Kernel, ranged: set[Expr]) -> list[Claim]:
    """Each value that arrives is in range, if all that arrived before were."""
    guards, claims = Guards(kernel), []
    for label, block in kernel.blocks.items():
        for phi in (phi for phi in block.phis if phi.leaf in ranged):
            claims += [
                in_range_of(phi.leaf, phi.value_from(x), guards.on_edge(x, label)) for x in phi.incoming
            ]
        for effect in (x for x in block.effects if not ranged.isdisjoint(x.results)):
            is_defined = build("ne", effect.uses[1].type, effect.uses[1], 0)
            claims.append(
                in_range_of(effect.results[0], meaning_of(effect), [*guards.at_start[label], is_defined])
            )
    return claims
