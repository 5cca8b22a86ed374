"""The part of an e-graph that gets drawn: the extracted program first, then what lies nearest to it."""

from collections import deque
from collections.abc import Iterator

from saturate.egraph.graph import Node
from saturate.ir.opcode import Opcode, opcode
from saturate.ir.text.printer import counted, describe
from saturate.machine.code import Step
from saturate.views.choice import Choice
from saturate.views.diagram import Card, CardRow, Diagram, Emphasis
from saturate.views.history import Snapshot, key_of
from saturate.views.labels import WIDTH, free_prefix, operation, signless_type_and_range

MAX_ROWS = 6
"""Of one class, unless more are extracted."""


def _readable(op: Opcode) -> Opcode:
    """Arithmetic at the signed type, which has the same bits but shows 0xFFFFFFE4 as -28."""
    if op.name in ("add", "sub", "mul") and op.type.is_integer:
        return opcode(op.operator, (op.type.signed,) * 2)
    return op


class Excerpt:
    def __init__(self, snapshot: Snapshot, choice: Choice, max_classes: int, alternatives: bool) -> None:
        self._snapshot, self._graph, self._choice = snapshot, snapshot.graph, choice
        self._alternatives = alternatives
        self._prefix = free_prefix("e", (leaf for leaf, _ in self._graph.leaves))
        self._shown = self._nearest(max_classes)

    def _step(self, node: Node) -> Step | None:
        return self._choice.covering.get(key_of(node.op, map(self._graph.find, node.args)))

    def _rows(self, eclass: int) -> list[Node]:
        """The extracted nodes, then the oldest; last come those that hold their own class."""
        nodes = self._snapshot.nodes.get(eclass, [])
        extracted = [node for node in nodes if self._step(node)]
        others = sorted((node for node in nodes if not self._step(node)), key=lambda x: eclass in x.args)
        return extracted + others[: max(MAX_ROWS - len(extracted), 0) if self._alternatives else 0]

    def _nearest(self, limit: int) -> dict[int, list[Node]]:
        snapshot, shown = self._snapshot, dict[int, list[Node]]()
        near = deque(snapshot.roots)
        # In an early iteration, part of the extraction may not yet be joined to the outputs.
        apart = deque(
            eclass
            for eclass in snapshot.classes
            if self._graph.find(eclass) in self._choice.classes and snapshot.constant(eclass) is None
        )
        far = deque[int]()
        while len(shown) < limit and (queue := near or apart or far):
            if (eclass := queue.popleft()) not in shown:
                shown[eclass] = self._rows(eclass)
                for node in shown[eclass]:
                    operands = [arg for arg in node.args if snapshot.constant(arg) is None]
                    (near if self._step(node) else far).extend(operands)
        return shown

    def _row(self, node: Node) -> CardRow:
        operands = [f"{self._prefix}{k}" if (x := self._snapshot.leaf(k)) is None else x for k in node.args]
        if node.op.commutative and self._snapshot.constant(node.args[0]) is not None:
            operands[:2] = operands[1], operands[0]
        text = operation(_readable(node.op), operands)
        if node.op.operands[0].is_signed and node.op.operands[0].is_integer:
            text += " signed"
        reason, iteration, *_ = node.cause
        origin = f"{reason}, " + (f"iteration {iteration}" if iteration else "at the start") if reason else ""
        emphasis: Emphasis = "new" if iteration == self._snapshot.iteration > 0 else "plain"
        remark = ""
        if step := self._step(node):
            is_own = step.result.eclass == self._graph.find(node.eclass)
            emphasis = "chosen" if is_own else "fused"
            remark = self._choice.mnemonics.get(step, "free") if is_own else "fused"
        # An input's name is in the text, and edges to it from every alternative would bury the rest.
        edges = tuple(arg for arg in node.args if step or self._snapshot.leaf(arg) is None)
        return CardRow(text, edges, emphasis, remark, origin or "the lowered program")

    def _card(self, eclass: int) -> Card:
        snapshot, final = self._snapshot, self._graph.find(eclass)
        is_used = final in self._choice.classes
        rows = [
            CardRow(describe(leaf, WIDTH), (), "chosen" if is_used else "plain", "input" if leaf.name else "")
            for leaf in snapshot.leaves.get(eclass, ())
        ]
        rows += map(self._row, self._shown[eclass])
        if more := len(snapshot.nodes.get(eclass, ())) - len(self._shown[eclass]):
            rows.append(CardRow(f"+ {more} more", emphasis="note"))
        kind = signless_type_and_range(self._graph.types[final], self._graph.facts[final])
        title = f"{self._prefix}{eclass} {kind}"
        outputs = [str(k) for k, root in enumerate(snapshot.roots) if root == eclass]
        if outputs:
            title = f"out {','.join(outputs[:3])}{',...' if outputs[3:] else ''}: {title}"
        cost = self._choice.cost(final)
        return Card(title, "" if cost is None else f"cost {cost:g}", tuple(rows), bool(outputs))

    def _caption(self) -> Iterator[str]:
        snapshot = self._snapshot
        # Constants have no card: they stand in the rows that use them.
        hidden = [k for k in snapshot.classes if k not in self._shown and snapshot.constant(k) is None]
        nodes = sum(map(len, snapshot.nodes.values())) - sum(map(len, self._shown.values()))
        size = f"{counted(len(snapshot.classes), 'class')} and {counted(snapshot.node_count, 'node')}"
        yield (
            f"After iteration {snapshot.iteration}" if snapshot.iteration else "At the start"
        ) + f": {size}."
        if hidden or nodes:
            needed = sum(self._graph.find(eclass) in self._choice.classes for eclass in hidden)
            yield (
                f"Left out: {counted(len(hidden), 'class')} ({needed or 'none'} of them extracted) "
                f"and {counted(nodes, 'node')}."
            )

    def diagram(self) -> Diagram:
        return Diagram({eclass: self._card(eclass) for eclass in self._shown}, (" ".join(self._caption()),))
