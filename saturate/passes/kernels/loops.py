"""Loops: their counters, their tests, and unrolling."""

from dataclasses import replace

import numpy as np

from saturate.algebra.sums.forms import Form, Forms
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, postorder, substitute, variables
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.flow import Loop
from saturate.ir.kernel.guards import Given, Guards
from saturate.ir.kernel.skeleton import Block, Kernel, Phi, carried, is_handle, jump, numbers, rebuilt
from saturate.ir.signless import build, convert, number
from saturate.ir.types import bool_, u32
from saturate.passes.kernels.cleaning import cleaned
from saturate.passes.kernels.steps import Claim, Edit, Log, holds

MAX_TRIPS = 1 << 16


class _Simple:
    """A loop that is entered from one block, and whose only latch decides whether to go on."""

    def __init__(self, kernel: Kernel, loop: Loop, before: str, condition: Expr) -> None:
        self.kernel, self.loop, self.before, self.latch = kernel, loop, before, loop.latches[0]
        self.exit = kernel.blocks[self.latch].exit
        self.stays_if_true = self.exit.targets[0] == loop.header
        self.goes_on = condition if self.stays_if_true else build("not", bool_, condition)
        self.after = self.exit.targets[self.stays_if_true]
        self.phis = kernel.blocks[loop.header].phis

    @staticmethod
    def of(kernel: Kernel, header: str) -> "_Simple | None":
        loop = kernel.flow.innermost[header]
        entries = [x for x in kernel.flow.predecessors[header] if x not in loop.blocks]
        exit_ = kernel.blocks[loop.latches[0]].exit
        if (
            entries[1:]
            or loop.latches[1:]
            or exit_.condition is None
            or loop.blocks.issuperset(exit_.targets)
        ):
            return None
        return _Simple(kernel, loop, entries[0], exit_.condition)

    def is_invariant(self, value: Expr) -> bool:
        return all(self.kernel.homes.get(x, self.latch) not in self.loop.blocks for x in variables([value]))

    def going_on_if(self, condition: Expr) -> Block:
        """The latch with another test."""
        targets = (self.loop.header, self.after)
        attachments = "" if "!prof" in self.exit.attachments else self.exit.attachments
        exit_ = replace(self.exit, operand=condition, targets=targets, attachments=attachments)
        return replace(self.kernel.blocks[self.latch], exit=exit_)


def _form(forms: Forms, value: Expr) -> Form:
    for node in postorder([value], forms.of):
        forms.of[node] = forms.read(node) if node.type.is_integer else Form()
    return forms.of[value]


def with_counters(kernel: Kernel, log: Log) -> Kernel:
    """A loop with a fixed number of trips counts them from 0, and its other counters follow from that."""
    for header in [loop.header for loop in kernel.flow.loops]:
        if header not in kernel.trips and (simple := _Simple.of(kernel, header)):
            kernel = _counted(simple, log) or _counted_at_run_time(simple, log) or kernel
    return kernel


def _in_steps(simple: _Simple, counter: Expr) -> dict[Expr, Expr]:
    """The phis that grow by a constant in each trip, in terms of the number of the trip."""
    phis = [x for x in simple.phis if x.leaf.type.is_integer and not is_handle(x.leaf)]
    forms, images = Forms(narrows=False), dict[Expr, Expr]()

    def line(phi: Phi, step: int) -> Expr:
        type_ = phi.leaf.type.signless
        return build(
            "add",
            type_,
            phi.value_from(simple.before),
            build("mul", type_, convert(counter, counter.type, type_), step),
        )

    for phi in phis:
        if not (step := _form(forms, phi.value_from(simple.latch)).plus(_form(forms, phi.leaf), -1)).terms:
            images[phi.leaf] = line(phi, step.constant)
    for phi in (phi for phi in phis if phi.leaf not in images):  # one that trails another by a trip
        [following] = substitute([phi.value_from(simple.latch)], images)
        [second] = substitute([following], {counter: number(0, counter.type)})
        step = _form(forms, second).plus(_form(forms, phi.value_from(simple.before)), -1)
        expected = _form(forms, line(phi, step.constant)).offset(step.constant).wrapped(phi.leaf.type)
        if not step.terms and _form(forms, following) == expected:
            images[phi.leaf] = line(phi, step.constant)
    return images


def _counted(simple: _Simple, log: Log) -> Kernel | None:
    trial = simple.kernel.names.leaf("trip", u32)
    [test] = substitute([simple.goes_on], _in_steps(simple, trial))
    if set(variables([test])) != {trial}:
        return None
    if (going := run([test], {trial: np.arange(MAX_TRIPS, dtype=np.uint32)})[0]).all():
        return None
    trips = int(going.argmin()) + 1
    counter = simple.kernel.names.leaf("trip", u32, (0, trips - 1))
    kernel, claims = _with_counter(
        simple, counter, build("ne", u32, build("add", u32, counter, 1), trips), []
    )
    log.append(Edit("counter", f"a loop runs {trips} times", claims))
    return replace(kernel, trips={**kernel.trips, simple.loop.header: trips})


def _counted_at_run_time(simple: _Simple, log: Log) -> Kernel | None:
    """`i + step != end` gives i no range. `trip + 1 < count` bounds all that grows in steps."""
    condition = simple.exit.operand
    if condition is None or condition.op.name != ("ne" if simple.stays_if_true else "eq"):
        return None
    if not (type_ := condition.op.operands[0].unsigned).is_integer:
        return None
    counter, forms = simple.kernel.names.leaf("trip", type_), Forms(narrows=False)
    [gap] = substitute([build("sub", type_, *condition.args)], _in_steps(simple, counter))
    sum_ = _form(forms, gap)
    step = next((k for atom, k in sum_.terms if forms.atoms[atom].expr is counter), 0)
    rest = sum_.plus(forms.atom(counter).offset(1), -step).times(-1 if step > 0 else 1)
    if abs(step).bit_count() != 1 or not simple.is_invariant(distance := forms.write(rest, type_)):
        return None
    guards, shift = (
        Guards(simple.kernel).on_edge(simple.before, simple.loop.header),
        abs(step).bit_length() - 1,
    )
    if bits_known(distance).trailing_zeros < shift or not Given(guards).bits(distance).low:
        return None
    count = build("shr", type_, distance, shift)
    goes_on, is_below = (build("lt", type_, x, count) for x in (build("add", type_, counter, 1), counter))
    kernel, claims = _with_counter(simple, counter, goes_on, [is_below])
    log.append(
        Edit("counter", "a loop counts its trips", [holds(build("lt", type_, 0, count), guards), *claims])
    )
    return kernel


def _with_counter(
    simple: _Simple, counter: Expr, goes_on: Expr, known: list[Expr]
) -> tuple[Kernel, list[Claim]]:
    """The loop with that counter and test, and the claims for that, given what is `known` in each trip."""
    header, lines = simple.loop.header, _in_steps(simple, counter)
    zero, following = number(0, counter.type), build("add", counter.type, counter, 1)
    claims = [Claim(substitute([simple.goes_on], lines)[0], goes_on, known)]
    for phi in (phi for phi in simple.phis if phi.leaf in lines):
        first, next_ = (substitute([lines[phi.leaf]], {counter: x})[0] for x in (zero, following))
        claims += (
            Claim(phi.value_from(simple.before), first),
            Claim(substitute([phi.value_from(simple.latch)], lines)[0], next_),
        )
    counting = Phi(numbers(counter), {simple.before: numbers(zero), simple.latch: numbers(following)})
    kernel = simple.kernel.with_blocks({simple.latch: simple.going_on_if(goes_on)})
    phis = (counting, *(phi for phi in simple.phis if phi.leaf not in lines))
    return kernel.with_blocks({header: replace(kernel.blocks[header], phis=phis)}).substituted(lines), claims


def unrolled(kernel: Kernel, most_operators: int, log: Log) -> Kernel:
    """Each innermost counted loop makes several trips in one, as far as its size allows."""
    outer = {loop.outer for loop in kernel.flow.loops}
    for header in [x.header for x in kernel.flow.loops if x not in outer and x.header in kernel.trips]:
        simple = _Simple.of(kernel, header)
        if not simple or any(is_handle(phi.leaf) for phi in simple.phis):
            continue
        blocks = [kernel.blocks[label] for label in simple.loop.blocks]
        has_one_exit = all(
            simple.loop.blocks.issuperset(x.exit.targets) or x.exit is simple.exit for x in blocks
        )
        effects = [effect for block in blocks for effect in block.effects]
        if not has_one_exit or any(effect.name == "call" for effect in effects):
            continue
        nodes = postorder(x for label in simple.loop.blocks for x in kernel.uses_in(label))
        size, trips = len(effects) + sum(bool(node.args) for node in nodes), kernel.trips[header]
        factor = max(k for k in range(1, max(most_operators // size, 1) + 1) if trips % k == 0)
        if factor > 1 and simple.phis and simple.phis[0].leaf.range == (0, trips - 1):
            kernel = cleaned(_repeated(simple, factor, log))
    return kernel


def _repeated(simple: _Simple, factor: int, log: Log) -> Kernel:
    kernel, header, names = simple.kernel, simple.loop.header, simple.kernel.names
    (counting, *phis), trips = simple.phis, simple.kernel.trips[header] // factor
    inside = [label for label in kernel.flow.order if label in simple.loop.blocks]
    counter, blocks, notes = names.leaf("trip", u32, (0, trips - 1)), dict[str, Block](), dict(kernel.notes)
    goes_on = build("ne", u32, build("add", u32, counter, 1), trips)
    copies = [{label: names.new("copy") if k else label for label in inside} for k in range(factor)]
    carried_over, claims = {phi.leaf: phi.leaf for phi in phis}, []
    for k, labels in enumerate(copies):
        images = {leaf: names.like(leaf) for label in inside for leaf in kernel.blocks[label].leaves}
        images |= carried_over | {counting.leaf: build("add", u32, build("mul", u32, counter, factor), k)}
        rebuilt(
            [
                simple.goes_on,
                *kernel.roots,
                *(x for label in inside for x in kernel.blocks[label].expressions),
            ],
            images,
        )
        notes |= carried(kernel.notes, images)
        for label in inside:
            block = replace(kernel.blocks[label], phis=()) if label == header else kernel.blocks[label]
            block = block.mapped(images.__getitem__).entered_from(labels)
            targets = tuple(labels.get(x, x) for x in block.exit.targets)
            blocks[labels[label]] = replace(block, exit=replace(block.exit, targets=targets))
        is_last = k + 1 == factor
        exit_ = simple.going_on_if(goes_on).exit if is_last else jump(copies[k + 1][header])
        blocks[labels[simple.latch]] = replace(blocks[labels[simple.latch]], exit=exit_)
        claims.append(Claim(images[simple.goes_on], goes_on) if is_last else holds(images[simple.goes_on]))
        carried_over = {phi.leaf: images[phi.value_from(simple.latch)] for phi in phis}
    log.append(Edit("unroll", f"a loop makes {factor} trips in one", claims))

    latch = labels[simple.latch]
    starts = {counter: number(0, u32)} | {phi.leaf: phi.value_from(simple.before) for phi in phis}
    carried_over[counter] = build("add", u32, counter, 1)
    new_phis = (
        Phi(numbers(x), {simple.before: numbers(start), latch: numbers(carried_over[x])})
        for x, start in starts.items()
    )
    blocks[header] = replace(blocks[header], phis=tuple(new_phis))
    for label in kernel.blocks.keys() - simple.loop.blocks:
        blocks[label] = (
            kernel.blocks[label].mapped(lambda x: images.get(x, x)).entered_from({simple.latch: latch})
        )
    return replace(kernel.with_blocks(blocks), notes=notes, trips={**kernel.trips, header: trips})
