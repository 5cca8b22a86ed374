"""Compares a listing's text with the program that it was made for."""

import time
from collections.abc import Sequence
from dataclasses import replace

from saturate.egraph.rulebook import rulebook_of
from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, postorder, substitute, with_args
from saturate.ir.functions import select
from saturate.ir.program import Program
from saturate.ir.signless import signless
from saturate.ir.storage import in_bits
from saturate.ir.types import bool_, u32
from saturate.machine import convention
from saturate.machine.reading import ListingError, read_listing
from saturate.machine.targets.target import Target
from saturate.passes.layout import Layout
from saturate.passes.vectors.words import in_lanes, unpacked
from saturate.prove.goal import is_approximate, normal_node
from saturate.prove.programs import equivalent
from saturate.prove.verdict import Verdict, about_approximations
from saturate.rules.rewrite import Rewrite
from saturate.system.deadline import deadline_of

ROUNDED = ("div", "sqrt")


class Sequences:
    """Writes the operators that a target builds from approximations as the lowering rules do.

    No solver can show that such a sequence is right, so a proof compares the listing with the sequence.
    """

    def __init__(self, target: Target) -> None:
        self._rewrites = [
            rewrite
            for rewrite in rulebook_of((), target.licences, target.opcodes).rewrites("lower", "expand")
            if "native" in rewrite.rule.licences
            or (
                rewrite.left.op.name in ROUNDED
                and rewrite.left.type.is_float
                and "afn" not in target.licences
            )
        ]
        self._ops = {rewrite.left.op for rewrite in self._rewrites}
        self._done: dict[Expr, Expr] = {}
        self.used: list[Rewrite] = []
        self.folded: list[Expr] = []
        """The approximations of constants that were replaced by their values, each after its operands."""

    def of(self, roots: Sequence[Expr]) -> list[Expr]:
        """The signless roots, spelled out."""
        for node in postorder(roots, self._done):
            args = [self._done[arg] for arg in node.args]
            current = normal_node(node, args)
            if is_approximate(node) and current.bits is not None:
                self.folded += [*args, with_args(node, args)]
            spelled = self._rewritten(current) if current.op in self._ops else None
            self._done[node] = current if spelled is None else self.of([spelled])[0]
            self._done[self._done[node]] = self._done[node]
        return [self._done[root] for root in roots]

    def _rewritten(self, node: Expr) -> Expr | None:
        for rewrite in self._rewrites:
            if (spelled := rewrite.applied(node)) is not None:
                if node.op.name == "div" and spelled.op.name == "mul" and spelled.args[0] is node.args[0]:
                    return None  # a quotient by a power of two, which the solvers can prove
                self.used.append(rewrite)
                return spelled
        return None

    def qualified(self, verdict: Verdict) -> Verdict:
        """The verdict, with what it rests on. It is no proof if one of those rules is only tested."""
        caveats, status = dict.fromkeys(verdict.caveats), verdict.status
        for rewrite in self.used:
            op = rewrite.left.op
            if "native" in rewrite.rule.licences:
                caveats[f"{op.name} on {op.type} is taken to mean what the rule {rewrite.name} gives"] = None
            else:
                caveats[f"that the rule {rewrite.name} rounds correctly is tested, not proved"] = None
                status = "tested"
        return (
            verdict
            if verdict.status == "refuted"
            else replace(verdict, status=status, caveats=tuple(caveats))
        )


def listing_outputs(
    program: Program, layout: Layout, target: Target, lines: Sequence[str]
) -> tuple[list[Expr], list[Expr]]:
    """What the text gives for each lane of the outputs, and its operand limits, over the program's inputs."""
    words, obligations = read_listing(lines, target, layout.inputs, convention.register_types(layout.roots))
    types = [x.type for x in program.outputs]
    leaving = [each for type_ in types for each in convention.leaving_types(type_)]
    outputs = unpacked(convention.gather(signless(words), leaving), types)
    arrived = {word: value for word, value in layout.inputs.items() if word is not value}
    both = signless(substitute([*outputs, *obligations], arrived))
    return both[: len(outputs)], both[len(outputs) :]


def verify(
    program: Program, layout: Layout, target: Target, lines: Sequence[str], time_limit: float
) -> Verdict:
    """`target` is under the licences of the math mode that the listing was made in."""
    deadline = deadline_of(time_limit) or 0
    try:
        candidate, obligations = listing_outputs(program, layout, target, lines)
    except ListingError as error:
        return Verdict(program.name, "refuted", str(error))
    # A bool must leave as exactly 0 or 1.
    lanes = inline_derived(in_bits(in_lanes(program).outputs, native=target.opcodes), kept=target.opcodes)
    expected = signless(select(x, u32(1), 0) if x.type is bool_ else x for x in lanes)
    sequences = Sequences(target)
    reference = sequences.of(expected)
    verdict = equivalent(
        reference, candidate, obligations, target.licences, max(deadline - time.monotonic(), 0.01)
    )
    caveats = (*verdict.caveats, *about_approximations(sequences.folded))
    if any(hazard.slots or hazard.wait for hazard in map(target.hazard_after, lines)):
        caveats += ("waits for hazards are not checked",)
    return sequences.qualified(replace(verdict, name=program.name, caveats=caveats))
