"""Loops: their counters and their tests."""

from dataclasses import replace

import numpy as np

from saturate.algebra.sums.forms import Forms
from saturate.ir.evaluate import run
from saturate.ir.expr import Expr, substitute, variables
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.flow import Loop
from saturate.ir.kernel.guards import Given, Guards
from saturate.ir.kernel.skeleton import Block, Kernel, Phi, is_handle, numbers
from saturate.ir.signless import build, convert, number
from saturate.ir.types import bool_, u32
from saturate.passes.kernels.steps import Claim, Edit, Log, holds

MAX_TRIPS = 1 << 16


class SimpleLoop:
    """A loop that is entered from one block, and whose only latch decides whether to go on."""

    def __init__(self, kernel: Kernel, loop: Loop, before: str, condition: Expr) -> None:
        self.kernel, self.loop, self.before, self.latch = kernel, loop, before, loop.latches[0]
        self.exit = kernel.blocks[self.latch].exit
        self.stays_if_true = self.exit.targets[0] == loop.header
        self.goes_on = condition if self.stays_if_true else build("not", bool_, condition)
        self.after = self.exit.targets[self.stays_if_true]
        self.phis = kernel.blocks[loop.header].phis

    @staticmethod
    def of(kernel: Kernel, header: str) -> "SimpleLoop | None":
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
        return SimpleLoop(kernel, loop, entries[0], exit_.condition)

    def is_invariant(self, value: Expr) -> bool:
        return all(self.kernel.homes.get(x, self.latch) not in self.loop.blocks for x in variables([value]))

    def going_on_if(self, condition: Expr) -> Block:
        """The latch with another test."""
        targets = (self.loop.header, self.after)
        attachments = "" if "!prof" in self.exit.attachments else self.exit.attachments
        exit_ = replace(self.exit, operand=condition, targets=targets, attachments=attachments)
        return replace(self.kernel.blocks[self.latch], exit=exit_)


def with_counters(kernel: Kernel, log: Log) -> Kernel:
    """A loop with a fixed number of trips counts them from 0, and its other counters follow from that."""
    for header in [loop.header for loop in kernel.flow.loops]:
        if header not in kernel.trips and (simple := SimpleLoop.of(kernel, header)):
            kernel = _counted(simple, log) or _counted_at_run_time(simple, log) or kernel
    return kernel


def _in_steps(simple: SimpleLoop, counter: Expr) -> dict[Expr, Expr]:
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
        if not (
            step := forms.read_all(phi.value_from(simple.latch)).plus(forms.read_all(phi.leaf), -1)
        ).terms:
            images[phi.leaf] = line(phi, step.constant)
    for phi in (phi for phi in phis if phi.leaf not in images):  # one that trails another by a trip
        [following] = substitute([phi.value_from(simple.latch)], images)
        [second] = substitute([following], {counter: number(0, counter.type)})
        step = forms.read_all(second).plus(forms.read_all(phi.value_from(simple.before)), -1)
        expected = forms.read_all(line(phi, step.constant)).offset(step.constant).wrapped(phi.leaf.type)
        if not step.terms and forms.read_all(following) == expected:
            images[phi.leaf] = line(phi, step.constant)
    return images


def _counted(simple: SimpleLoop, log: Log) -> Kernel | None:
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


def _counted_at_run_time(simple: SimpleLoop, log: Log) -> Kernel | None:
    """`i + step != end` gives i no range. `trip + 1 < count` bounds all that grows in steps."""
    condition = simple.exit.operand
    if condition is None or condition.op.name != ("ne" if simple.stays_if_true else "eq"):
        return None
    if not (type_ := condition.op.operands[0].unsigned).is_integer:
        return None
    counter, forms = simple.kernel.names.leaf("trip", type_), Forms(narrows=False)
    [gap] = substitute([build("sub", type_, *condition.args)], _in_steps(simple, counter))
    sum_ = forms.read_all(gap)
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
    simple: SimpleLoop, counter: Expr, goes_on: Expr, known: list[Expr]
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
