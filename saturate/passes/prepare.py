"""From a program to simplified expressions over machine words, one for each output register."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from saturate.algebra import demanded, tables
from saturate.algebra.check import Checker
from saturate.algebra.sums import divisions as divmod
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.facts.known import anything, bits_known
from saturate.ir.program import Program
from saturate.ir.signless import build, signless
from saturate.ir.types import f64, u8, u16, u32
from saturate.machine import convention
from saturate.machine.targets.target import Target
from saturate.passes.phases import Phases
from saturate.passes.vectors.words import in_words
from saturate.rules.greedy import Step

PLAINLY_BETTER = 0.75
"""A normal form replaces the original if it weighs at most this share of it; else both are kept."""


@dataclass(frozen=True, eq=False)
class Layout:
    """A program as it meets the registers."""

    inputs: dict[Expr, Expr]
    """A variable for each input register, and its value in terms of the program's inputs."""
    roots: list[Expr]
    """A signless expression over those variables for each output register."""


def lay_out(program: Program, target: Target) -> Layout:
    inputs, outputs = in_words(program, target)
    if not any(instruction.type is f64 for instruction in target.instructions):
        doubles = (node for node in postorder([*outputs, *inputs]) if node.type is f64)
        if (double := next(doubles, None)) is not None:
            raise UnsupportedError(
                f"{target.name} has no f64, the type of {double!r}; compute in f32 instead"
            )
    arrivals = [convention.arrival(variable) for variable in inputs]
    changed = {x: each.value for x, each in zip(inputs, arrivals, strict=True) if each.value is not x}
    words = [word for output in substitute(outputs, changed) for word in convention.departure(output)]
    return Layout({word: value for each in arrivals for word, value in each.words.items()}, signless(words))


@dataclass(eq=False)
class Draft:
    """The expressions on their way through the passes."""

    roots: list[Expr]
    trace: list[Step] = field(default_factory=list)
    """The rewrites that replaced one form by another."""
    equalities: list[Step] = field(default_factory=list)
    """Forms that the e-graph should hold side by side."""
    checker: Checker = field(default_factory=Checker)

    def expressions(self) -> list[Expr]:
        """The roots, then both sides of each equality."""
        return [*self.roots, *(side for step in self.equalities for side in step[1:])]

    def offer(self, steps: Sequence[Step]) -> None:
        self.checker.check(steps)
        self.equalities += steps

    def replace(self, reason: str, roots: list[Expr]) -> None:
        """Takes new roots from a computed rewrite."""
        steps = [Step(reason, old, new) for old, new in zip(self.roots, roots, strict=True) if old is not new]
        self.checker.check(steps)
        self.trace += steps
        self.roots = roots

    def normalize_indices(self, phases: Phases, keeps_both: bool) -> None:
        """Takes the div/mod normal form if it is plainly better; else `keeps_both` offers it as well."""
        normal = divmod.Normalizer().normalize(self.roots)
        if all(normal[root] is root for root in self.roots):
            return
        cleaned: dict[Expr, Expr] = {}
        roots = (phases.lower if keeps_both else phases.simplify).run(
            [normal[x] for x in self.roots], done=cleaned
        )
        old, new = set(normal), set(postorder(roots))
        if sum(map(divmod.weight, new - old)) <= PLAINLY_BETTER * sum(map(divmod.weight, old - new)):
            self.replace(divmod.REASON, roots)
        elif keeps_both:
            pairs = ((node, cleaned.get(result, node)) for node, result in normal.items())
            self.offer([Step(divmod.REASON, a, b) for a, b in pairs if a is not b and a.type.signless is u32])


def prepare(layout: Layout, phases: Phases, is_plain: bool) -> Draft:
    """`is_plain` leaves out the computed rewrites."""
    draft = Draft(layout.roots)
    # Lowering would hide the shapes that rules for 64-bit types, and users' rules for small ones, look for.
    ops = {node.op for node in postorder(draft.roots)}
    is_wide = any(op.type.is_integer and op.type.bits == 64 for op in ops)
    if is_wide or not ops.isdisjoint(phases.small):
        draft.roots = phases.simplify.run(draft.roots, draft.trace)
    if is_wide and not is_plain:
        draft.normalize_indices(phases, keeps_both=False)
    lowered = phases.lower.run(draft.roots, draft.trace)
    draft.roots = [convention.in_register(root) for root in lowered]
    if not is_plain:
        if lines := tables.lines(draft.roots):
            draft.replace(tables.REASON, substitute(draft.roots, lines))
            draft.roots = phases.lower.run(draft.roots, draft.trace)
        _drop_idle_bits(draft, [root.type.signless is u8 for root in lowered], phases)
        if any(map(_may_have_normal_form, postorder(draft.roots))):
            draft.normalize_indices(phases, keeps_both=True)

    steps, sides = list[Step](), draft.expressions()
    if phases.expanded.isdisjoint(node.op for node in postorder(sides)):
        return draft
    done: dict[Expr, Expr] = {}
    sides = phases.expand.run(sides, steps, done)
    count = len(draft.roots)
    draft.roots = sides[:count]
    pairs = zip(draft.equalities, sides[count::2], sides[count + 1 :: 2], strict=True)
    draft.equalities = [Step(step.reason, before, after) for step, before, after in pairs]
    # A target may have an instruction that beats the expansion, so each form on the way is kept.
    kept = [step for step in steps if step.reason in phases.expansions or _is_wide(step.before)]
    draft.equalities += [
        Step(reason, before, done[before])
        for reason, before, _ in kept
        if reason not in phases.lowering_names
    ]
    draft.trace += steps
    return draft


def _may_have_normal_form(node: Expr) -> bool:
    """Divisions, and comparisons of two sums. Other sums are dealt with later."""
    if node.op.name in ("lt", "le", "eq", "ne"):
        return node.args[0].type.is_integer and all(arg.bits is None for arg in node.args)
    if node.op.name == "shr":  # a shift of what may have wrapped divides no sum
        return node.args[0].op.name in ("add", "sub", "mul", "shl") and bits_known(node.args[0]) != anything(
            node.type
        )
    return node.op.name in ("floordiv", "mod")


def _is_wide(node: Expr) -> bool:
    return any(type_.bits == 64 for type_ in (node.type, *node.op.operands))


def _drop_idle_bits(draft: Draft, is_byte: list[bool], phases: Phases) -> None:
    demands = [u8.mask if byte else demanded.ALL for byte in is_byte]
    roots = demanded.without_idle_bits(draft.roots, demands)
    steps = []
    for old, new, byte in zip(draft.roots, roots, is_byte, strict=True):
        if old is not new:
            sides = [build("and", u16, side, u8.mask) if byte else side for side in (old, new)]
            steps.append(Step(demanded.REASON, *sides))
    if steps:
        draft.checker.check(steps)
        draft.trace += steps
        draft.roots = phases.lower.run(roots, draft.trace)
