"""One iteration of an e-graph with the code that is extracted from it, as a card for each class."""

from __future__ import annotations

from functools import cached_property, partial

import extract
from saturate.egraph.graph import Node
from saturate.ir.expr import Expr
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.signless import number
from saturate.ir.text.printer import counted, describe
from saturate.machine.code import Code, Step
from saturate.machine.targets.model import amount
from saturate.machine.tiling import Tiling
from saturate.passes.effort import DEFAULT
from saturate.passes.run import Run
from saturate.views.alternatives import Alternative, Alternatives, name_of
from saturate.views.diagram import Card, CardRow, Emphasis, printable
from saturate.views.history import Key, Snapshot, key_of
from saturate.views.labels import WIDTH, class_prefix, operation, signless_type_and_range
from saturate.views.subjects import Listed, ViewSubject


def _readable(op: Opcode) -> Opcode:
    """Arithmetic at the signed type, which has the same bits but shows 0xFFFFFFE4 as -28."""
    if op.name in ("add", "sub", "mul") and op.type.is_integer:
        return opcode(op.operator, (op.type.signed,) * 2)
    return op


class Frame:
    def __init__(self, subject: ViewSubject, iteration: int) -> None:
        self.subject, self.snapshot = subject, Snapshot(subject.run.search, iteration)
        self._graph, self._prefix = self.snapshot.graph, class_prefix(self.snapshot.graph)
        self._costs, self._inputs = subject.costs(self._graph), list(subject.layout.inputs)
        run = subject.run if self.snapshot.is_last else self._extracted()
        self.listed = subject.listed(run) if run else Listed(None, [])
        self._code = run.code if run else Code(self._costs.target, {}, [], [])

        self._covering: dict[Key, Step] = {}
        """The instruction that computes each extracted e-node: its own, else one that fuses it."""
        self.used = {self._graph.find(value.eclass) for value in self._code.outputs}
        """The classes that the code computes or reads, also inside fused instructions."""
        for step in self._code.steps:
            self.used.add(self.class_of(step))
            for eclass, op, args in step.use.all_covered():
                self.used.update(map(self._graph.find, [eclass, *args]))
                key = key_of(op, map(self._graph.find, args))
                if eclass == step.result.eclass or key not in self._covering:
                    self._covering[key] = step
        self._mnemonics = {step: text.split()[0] for text, step in self.listed.lines if step}
        """Of each step's last line; a step that only renames a register has none."""

    def _extracted(self) -> Run | None:
        """What a search of the default effort would have given, had it stopped at this iteration."""
        try:
            solve = partial(DEFAULT.extraction, deadline=None)
            return Run.extracted(self.snapshot.search, self._costs, self._inputs, solve)
        except extract.NoChoiceError:
            return None

    @cached_property
    def _alternatives(self) -> Alternatives:
        search = self.snapshot.search
        tiling = Tiling(
            self._graph, self._costs, self._inputs, search.roots, (), search.tiles, keeps_beaten=True
        )
        return Alternatives(tiling, self._code)

    def class_of(self, step: Step) -> int:
        return self._graph.find(step.result.eclass)

    def reads(self, node: Node) -> list[int]:
        """Its operands, and the constants that its own instruction takes in registers, if it has one."""
        sources = step.sources if (step := self._own_step(node)) else []
        constants = (k for x in sources if self._graph.constants[k := self._graph.find(x.eclass)] is not None)
        return list(dict.fromkeys([*node.args, *constants]))

    def step_of(self, node: Node) -> Step | None:
        return self._covering.get(key_of(node.op, node.args))

    def _own_step(self, node: Node) -> Step | None:
        """Its instruction, unless it is fused into that of another class."""
        step = self.step_of(node)
        return step if step and self.class_of(step) == node.eclass else None

    @property
    def headline(self) -> str:
        """The cost of this iteration's code, and that of the result if it comes from elsewhere."""
        subject, cost = self.subject, self.listed.cost
        if cost is None:
            return "no code can be made from this iteration"
        text = amount(cost, printable(subject.unit))
        is_unused = self.snapshot.is_last and cost != subject.cost
        return f"{text}; the result is other code, at {subject.cost:.10g}" if is_unused else text

    @property
    def size(self) -> str:
        snapshot = self.snapshot
        moment = f"After iteration {snapshot.iteration}" if snapshot.iteration else "At the start"
        return (
            f"{moment}: {counted(len(snapshot.classes), 'class')} and {counted(snapshot.node_count, 'node')}."
        )

    def nodes(self, eclass: int) -> list[Node]:
        """The extracted ones, then those with the best instructions; last, those that need themselves."""

        def rank(node: Node) -> tuple[object, ...]:
            best = [x.rank() for x in self.alternatives(node)[:1]]
            return not self.step_of(node), eclass in node.args, not best, best

        return sorted(self.snapshot.nodes.get(eclass, ()), key=rank)

    def alternatives(self, node: Node) -> list[Alternative]:
        """The instructions for a node. If one of them is extracted, it is the first."""
        found = self._alternatives.of(node.eclass, key_of(node.op, node.args))
        if not (step := self._own_step(node)):
            return found
        own = Alternative(self._mnemonics.get(step, "free"), self._alternatives.costs[node.eclass], 0)
        return [own, *(x for x in found if x.instruction != name_of(step.definition))]

    def card(self, eclass: int, nodes: list[Node]) -> Card:
        """With a row for each input or constant in the class, and then for those of its nodes."""
        emphasis: Emphasis = "chosen" if eclass in self.used else "plain"
        leaves = self.snapshot.leaves.get(eclass) or self._derived_constant(eclass)
        rows = [CardRow(describe(x, WIDTH), (), emphasis, "input" if x.name else "") for x in leaves]
        kind = signless_type_and_range(self._graph.types[eclass], self._graph.facts[eclass])
        title = f"{self._prefix}{eclass} {kind}"
        if outputs := self._outputs.get(eclass):
            title = f"out {','.join(outputs[:3])}{',...' if outputs[3:] else ''}: {title}"
        cost = self._alternatives.costs.get(eclass)
        remark = "" if cost is None else f"cost {cost:.10g}"
        return Card(title, remark, (*rows, *map(self._row, nodes)), bool(outputs))

    def _derived_constant(self, eclass: int) -> list[Expr]:
        """The snapshot lacks those that selection has worked out for an operand."""
        bits = self._graph.constants[eclass]
        return [] if bits is None else [number(bits, self._graph.types[eclass])]

    @cached_property
    def _outputs(self) -> dict[int, list[str]]:
        outputs: dict[int, list[str]] = {}
        for position, root in enumerate(self.snapshot.roots):
            outputs.setdefault(root, []).append(str(position))
        return outputs

    def _row(self, node: Node) -> CardRow:
        snapshot = self.snapshot
        operands = [f"{self._prefix}{k}" if (x := snapshot.leaf(k)) is None else x for k in node.args]
        if node.op.commutative and snapshot.constant(node.args[0]) is not None:
            operands[:2] = operands[1], operands[0]
        text = operation(_readable(node.op), operands)
        if node.op.operands[0].is_signed and node.op.operands[0].is_integer:
            text += " signed"
        emphasis: Emphasis = "new" if node.cause.iteration >= snapshot.iteration > 0 else "plain"
        remark = ""
        if step := self._own_step(node):
            emphasis, remark = "chosen", self._mnemonics.get(step, "free")
        elif step := self.step_of(node):
            emphasis, remark = "fused", "fused"
        # An input's name is in the text, and edges to it from every alternative would bury the rest.
        edges = (k for k in node.args if snapshot.constant(k) is None and (step or snapshot.leaf(k) is None))
        return CardRow(text, tuple(edges), emphasis, remark)

    def origin(self, node: Node) -> str:
        """What added a node, and when."""
        reason, iteration = node.cause.reason, min(node.cause.iteration, self.snapshot.iteration)
        when = f"iteration {iteration}" if iteration else "at the start"
        return f"{reason}, {when}" if reason else "the lowered program"
