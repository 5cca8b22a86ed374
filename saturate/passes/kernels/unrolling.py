"""Makes several trips of an innermost loop in one."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from saturate.algebra.sums.forms import Forms
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.skeleton import (
    Block,
    Exit,
    Kernel,
    Note,
    Phi,
    carried,
    is_handle,
    jump,
    numbers,
    rebuilt,
)
from saturate.ir.signless import build, number
from saturate.ir.types import u32
from saturate.passes.kernels.cleaning import cleaned
from saturate.passes.kernels.loops import SimpleLoop
from saturate.passes.kernels.steps import Claim, Edit, Log, holds

TRIPS_AT_ONCE, SMALL_BODY = 4, 100
"""For a loop whose length arrives at run time. A larger body spends too little on its counters to gain."""


def _innermost(kernel: Kernel) -> list[str]:
    outer = {loop.outer for loop in kernel.flow.loops}
    return [loop.header for loop in kernel.flow.loops if loop not in outer]


def _size(simple: SimpleLoop) -> int | None:
    """Its effects and operators, if it can be copied."""
    kernel, labels = simple.kernel, simple.loop.blocks
    blocks = [kernel.blocks[label] for label in labels]
    effects = [effect for block in blocks for effect in block.effects]
    has_one_exit = all(labels.issuperset(x.exit.targets) or x.exit is simple.exit for x in blocks)
    if (
        not has_one_exit
        or any(x.name == "call" for x in effects)
        or any(is_handle(x.leaf) for x in simple.phis)
    ):
        return None
    nodes = postorder(x for label in labels for x in kernel.uses_in(label))
    return len(effects) + sum(bool(node.args) for node in nodes)


class _Trip(NamedTuple):
    """A copy of a loop's blocks, without the header's phis. Its latch has the old exit."""

    labels: dict[str, str]
    blocks: dict[str, Block]
    images: dict[Expr, Expr]


def _trip(simple: SimpleLoop, given: Mapping[Expr, Expr], keeps_labels: bool = False) -> _Trip:
    kernel, blocks = simple.kernel, dict[str, Block]()
    labels = {
        x: x if keeps_labels else kernel.names.label_from(x, "copy")
        for x in kernel.flow.order
        if x in simple.loop.blocks
    }
    images = {x: kernel.names.like(x) for label in labels for x in kernel.blocks[label].leaves} | dict(given)
    inside = (x for label in labels for x in kernel.blocks[label].expressions)
    rebuilt([simple.goes_on, *kernel.roots, *inside], images)
    for label, new in labels.items():
        block = (
            replace(kernel.blocks[label], phis=()) if label == simple.loop.header else kernel.blocks[label]
        )
        block = block.mapped(images.__getitem__).entered_from(labels)
        targets = tuple(labels.get(x, x) for x in block.exit.targets)
        blocks[new] = replace(block, exit=replace(block.exit, targets=targets))
    return _Trip(labels, blocks, images)


def _handed_on(simple: SimpleLoop, trip: _Trip) -> dict[Expr, Expr]:
    return {phi.leaf: trip.images[phi.value_from(simple.latch)] for phi in simple.phis}


def _chained(simple: SimpleLoop, trips: list[_Trip], phis: Iterator[Phi], last_exit: Exit) -> Kernel:
    """The kernel with those trips, one after the other."""
    blocks, notes = dict[str, Block](), dict[Expr, Note](simple.kernel.notes)
    exits = [*(jump(trip.labels[simple.loop.header]) for trip in trips[1:]), last_exit]
    for trip, exit_ in zip(trips, exits, strict=True):
        latch = trip.labels[simple.latch]
        blocks |= trip.blocks | {latch: replace(trip.blocks[latch], exit=exit_)}
        notes |= carried(simple.kernel.notes, trip.images)
    header = trips[0].labels[simple.loop.header]
    blocks[header] = replace(blocks[header], phis=tuple(phis))
    return replace(simple.kernel.with_blocks(blocks), notes=notes)


def _phi(leaf: Expr, incoming: Mapping[str, Expr]) -> Phi:
    return Phi(numbers(leaf), {label: numbers(value) for label, value in incoming.items()})


def unrolled(kernel: Kernel, most_operators: int, log: Log) -> Kernel:
    """The loops with a fixed number of trips, as far as their size allows."""
    for header in filter(kernel.trips.__contains__, _innermost(kernel)):
        if (simple := SimpleLoop.of(kernel, header)) and (size := _size(simple)):
            trips = kernel.trips[header]
            factor = max(k for k in range(1, max(most_operators // size, 1) + 1) if trips % k == 0)
            if factor > 1 and simple.phis and simple.phis[0].leaf.range == (0, trips - 1):
                kernel = cleaned(_repeated(simple, factor, log))
    return kernel


def _repeated(simple: SimpleLoop, factor: int, log: Log) -> Kernel:
    kernel, header = simple.kernel, simple.loop.header
    (counting, *others), count = simple.phis, kernel.trips[header] // factor
    counter = kernel.names.leaf("trip", u32, (0, count - 1))
    following, trips, given = build("add", u32, counter, 1), list[_Trip](), {x.leaf: x.leaf for x in others}
    for k in range(factor):
        given[counting.leaf] = build("add", u32, build("mul", u32, counter, factor), k)
        trips.append(_trip(simple, given, keeps_labels=not k))
        given = _handed_on(simple, trips[-1])
    goes_on, (*early, last) = build("ne", u32, following, count), trips
    claims = [*(holds(x.images[simple.goes_on]) for x in early), Claim(last.images[simple.goes_on], goes_on)]
    log.append(Edit("unroll", f"a loop makes {factor} trips in one", claims))
    values = {counter: (number(0, u32), following)}
    values |= {x.leaf: (x.value_from(simple.before), given[x.leaf]) for x in others}
    latch = last.labels[simple.latch]
    phis = (_phi(x, {simple.before: start, latch: next_}) for x, (start, next_) in values.items())
    outside = {
        label: block.mapped(lambda x: last.images.get(x, x)).entered_from({simple.latch: latch})
        for label, block in kernel.blocks.items()
        if label not in simple.loop.blocks
    }
    result = _chained(simple, trips, phis, simple.going_on_if(goes_on).exit).with_blocks(outside)
    return replace(result, trips={**kernel.trips, header: count})


def with_fast_loops(kernel: Kernel, log: Log) -> Kernel:
    """Before a small reduction of unknown length goes a loop that makes several trips while more remain.

    The last trip is always the old loop's, so nothing after it changes. A loop inside another is left,
    since those mostly run over a small window.
    """
    alone = [x for x in _innermost(kernel) if not kernel.flow.innermost[x].outer]
    for header in (x for x in alone if x not in kernel.trips):
        simple = SimpleLoop.of(kernel, header)
        if (
            simple
            and (_size(simple) or SMALL_BODY) < SMALL_BODY
            and (test := _has_trips_left(simple)) is not None
        ):
            kernel = cleaned(_with_fast_loop(simple, test, log))
    return kernel


def _has_trips_left(simple: SimpleLoop) -> Expr | None:
    """A test of the phis which says that the next trips all go on. None if all phis are only counters."""
    forms, test = Forms(narrows=False), simple.goes_on
    if test.op.name not in ("lt", "le") or not simple.is_invariant(test.args[1]):
        return None
    type_, steps = test.op.operands[0], dict[Expr, int]()
    for phi in (x for x in simple.phis if x.leaf.type.is_integer):
        step = forms.read_all(phi.value_from(simple.latch)).plus(forms.read_all(phi.leaf), -1)
        steps |= {} if step.terms else {phi.leaf: step.constant}
    terms = [(forms.atoms[atom].expr, k) for atom, k in forms.read_all(test.args[0]).terms]
    if (
        len(steps) == len(simple.phis)
        or len(terms) != 1
        or (step_ := steps.get(terms[0][0], 0) * terms[0][1]) <= 0
    ):
        return None
    ahead = (TRIPS_AT_ONCE - 1) * step_
    if bits_known(test.args[0]).interval(type_)[1] + ahead > type_.max:
        return None
    return build(test.op.name, type_, build("add", type_, test.args[0], ahead), test.args[1])


def _with_fast_loop(simple: SimpleLoop, has_trips_left: Expr, log: Log) -> Kernel:
    kernel, header, names = simple.kernel, simple.loop.header, simple.kernel.names
    starts = {phi.leaf: phi.value_from(simple.before) for phi in simple.phis}
    own, handed = ({leaf: names.like(leaf) for leaf in starts} for _ in range(2))
    trips, given = list[_Trip](), own
    for _ in range(TRIPS_AT_ONCE):
        trips.append(_trip(simple, given))
        given = _handed_on(simple, trips[-1])
    at_first, at_header, at_latch = (substitute([has_trips_left], x)[0] for x in (starts, own, given))
    claims = [holds(trip.images[simple.goes_on], [at_header]) for trip in trips]
    log.append(Edit("fast_loop", f"a loop makes {TRIPS_AT_ONCE} trips in one while more remain", claims))

    entry, join, fast, latch = (
        names.new("test"),
        names.new("rest"),
        trips[0].labels[header],
        trips[-1].labels[simple.latch],
    )

    def phis(leaves: Mapping[Expr, Expr]) -> Iterator[Phi]:
        return (_phi(new, {entry: starts[old], latch: given[old]}) for old, new in leaves.items())

    before = kernel.blocks[simple.before]
    targets = tuple(entry if x == header else x for x in before.exit.targets)
    rest = (
        _phi(x.leaf, {join: handed[x.leaf], simple.latch: x.value_from(simple.latch)}) for x in simple.phis
    )
    blocks = {
        simple.before: replace(before, exit=replace(before.exit, targets=targets)),
        entry: Block((), (), Exit("br", (fast, join), at_first)),
        join: Block(tuple(phis(handed)), (), jump(header)),
        header: replace(kernel.blocks[header], phis=tuple(rest)),
    }
    result = _chained(simple, trips, phis(own), Exit("br", (fast, join), at_latch)).with_blocks(blocks)
    return replace(result, fast_loops={**kernel.fast_loops, header: (fast, TRIPS_AT_ONCE)})
