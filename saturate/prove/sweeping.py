"""Merges the nodes of a candidate into equal nodes of its reference, so that each proof stays small.

This is SAT sweeping. Sampled values suggest which nodes are equal, and a proof confirms it, with what the
two share cut off (see cuts.py). A node of the reference is a *target*; a node of the candidate, with the
merges below it made, is a *form*.

The invariant: a candidate's node equals its form wherever the form is *reliable*, which means that the
targets in it are specified and its other nodes meet no subnormal that may be flushed.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from saturate.ir.evaluate import run_specified, value_of
from saturate.ir.expr import Expr, generated, postorder, with_args
from saturate.ir.numerics import Array
from saturate.ir.sampling import same_values
from saturate.ir.signless import build, convert
from saturate.ir.types import bool_, u32, u64
from saturate.prove import testing
from saturate.prove.budget import Budget
from saturate.prove.cuts import cuts, known_bits, unshared
from saturate.prove.goal import TRUE, Goal, keeps_bits, normal_node
from saturate.prove.portfolio import decide
from saturate.prove.specified import is_normal, specified, throughout, touched_floats, unflushed
from saturate.prove.testing import Lanes

MERGE_SECONDS = 0.6
MAX_GUESSES = 3
MIN_SIGNATURE_LANES = 32


class Sweeper:
    def __init__(self, reference: Sequence[Expr], inputs: Lanes) -> None:
        self.methods: set[str] = set()
        self._inputs, self._lanes = inputs, testing.count(inputs)
        nodes = postorder(reference)
        self.targets = dict.fromkeys(
            postorder([*nodes, *(word for node in nodes for word in _in_registers(node))])
        )
        """The reference's nodes, and the forms in which registers hold them."""
        self._is_total: dict[Expr, bool] = {}
        """Whether a target is specified for every input."""
        for node in self.targets:
            self._is_total[node] = all(map(self._is_total.__getitem__, node.args)) and not any(
                True for _ in specified(node)
            )
        values, masks = run_specified(list(self.targets), inputs)
        self._values = inputs | dict(zip(self.targets, values, strict=True))
        self._masks = dict(zip(self.targets, masks, strict=True))
        everywhere = testing.meeting(reference, self._masks, self._lanes)
        are_too_few = everywhere.sum() < min(MIN_SIGNATURE_LANES, self._lanes)
        self._signature_lanes = everywhere | are_too_few
        """The samples on which the whole reference is specified, or all if those are too few."""
        self._by_signature: dict[tuple[object, int], list[Expr]] = defaultdict(list)
        for node in self.targets:
            self._by_signature[self._signature(node)].append(node)

    def _signature(self, node: Expr) -> tuple[object, int]:
        values: Array = np.broadcast_to(self._values[node], self._lanes)[self._signature_lanes]
        if node.type.is_float:
            values = np.where(np.isnan(values), values.dtype.type(np.nan), np.where(values == 0, 0, values))
        return node.type.signless, hash(values.tobytes())

    def merged(self, roots: Sequence[Expr], budget: Budget) -> list[Expr]:
        """The candidate's roots, with each node that is proved equal to a target replaced by it."""
        order, done = postorder(roots), dict[Expr, Expr]()
        viewed = {node.args[0] for node in order if node.op.name == "bitcast"}
        with np.errstate(all="ignore"):
            for node in order:
                done[node] = form = normal_node(node, [done[arg] for arg in node.args])
                if form in self.targets or budget.is_spent():
                    continue
                if form not in self._values:
                    self._values[form] = value_of(form, self._values)
                for guess in self._guesses(form):
                    # Equal floats may differ in a NaN's bits, which a bitcast would show.
                    hides_bits = node in viewed and node.type.is_float and keeps_bits(guess)
                    if not hides_bits and self.refines(guess, form, budget.part(MERGE_SECONDS)):
                        done[node] = guess
                        break
        return [done[root] for root in roots]

    def _guesses(self, node: Expr) -> Iterator[Expr]:
        """Targets that agree with it on all samples; first the most widely specified, then the latest."""
        alike = self._by_signature.get(self._signature(node), []) if node.args else []
        alike = sorted(alike, key=lambda x: np.mean(self._masks[x]))
        for guess in reversed(alike[-MAX_GUESSES:]):
            first, second = (self._values[x].view(node.type.numpy) for x in (guess, node))
            if np.all(same_values(first, second) | ~self._masks[guess]):
                yield guess

    def refines(self, target: Expr, form: Expr, budget: Budget) -> bool:
        """Whether the form is reliable and equals the target wherever that is specified."""
        if form is target:
            return True
        kept = set(postorder([form], self.targets)) if target is TRUE else unshared(target, form)
        for cut in [*cuts([target, form], kept), {}]:
            if budget.is_spent():
                break
            goals = self._goals(target, form, cut)
            if any(testing.counterexample(goal, testing.draw(goal.nodes, 256)) for goal in goals):
                continue
            methods = []
            for goal in goals:
                if not isinstance(outcome := decide(goal, budget.part(budget.left / (2 if cut else 1))), str):
                    break
                methods.append(outcome)
            else:
                self.methods.update(methods)
                return True
        return False

    def _goals(self, target: Expr, form: Expr, cut: dict[Expr, Expr]) -> list[Goal]:
        small = dict(cut)
        for node in postorder([target, form], cut):
            small[node] = with_args(node, [small[arg] for arg in node.args])
        original = {copy: node for node, copy in small.items()}

        def reliable(copy: Expr) -> Iterable[Expr]:
            node = original[copy]
            if node not in cut:
                return specified(copy) if node in self.targets else unflushed(copy)
            if self._is_total.get(node):
                return ()
            is_checked = any(value is node for value in touched_floats(node))
            is_specified = generated("unknown", f"{copy.name} is specified", bool_, source=node)
            return is_specified, *([is_normal(copy)] if is_checked else [])

        given, needed = throughout([small[target], small[form]], reliable)
        assumptions = [given, *known_bits(cut)]
        return [Goal.of(small[target], small[form], assumptions), Goal.implication(assumptions, needed)]


def _in_registers(node: Expr) -> list[Expr]:
    type_ = node.type
    if type_.is_float or type_.bits == 32 or node.bits is not None:
        return []
    if type_.bits == 64:
        return [convert(word, u64, u32) for word in (node, build("shr", u64, node, 32))]
    return [convert(node, source, u32) for source in (type_.unsigned, type_.signed)]
