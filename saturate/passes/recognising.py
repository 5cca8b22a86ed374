"""Searches the windows of extracted code for cheaper instructions, and adds what it proves to the e-graph."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

from saturate.algebra.recognition import Recognition
from saturate.egraph.graph import Cause, Graph
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.opcode import opcode
from saturate.ir.signless import build, convert, signless
from saturate.ir.types import bool_, u8, u16, u32
from saturate.machine.code import Code, Covered, Value
from saturate.machine.patterns import Selected
from saturate.machine.search.finding import Finder, Rounds
from saturate.machine.search.memory import remembered_rounds
from saturate.machine.search.question import Answer, Applied, Puzzle, meaning, terms_of
from saturate.machine.search.vocabulary import vocabulary
from saturate.machine.search.windows import Window, Windows
from saturate.passes.driver import Search
from saturate.passes.effort import Searching
from saturate.passes.run import Run
from saturate.rules.rule import Change
from saturate.system.deadline import OutOfTime, abandoning_at


class _Nodes(NamedTuple):
    """What a found instruction covers, in place of the pattern that a selected one has matched."""

    nodes: Sequence[Covered]

    def covered(self, _: object) -> Sequence[Covered]:
        return self.nodes


def recognised(
    run: Run,
    cheapest: Callable[[Search], Run],
    searching: Searching,
    are_bytes: Sequence[bool],
    deadline: float | None,
) -> Run:
    """Searches and extracts in turn while that pays. `are_bytes` says of which outputs only a byte counts."""
    recogniser = _Recogniser(run.code, searching)
    try:
        with abandoning_at(deadline):
            while search := recogniser.extended(
                run.search, run.code, list(compress(run.code.outputs, are_bytes))
            ):
                if (better := cheapest(search)).rank >= run.rank:
                    return better if better.rank == run.rank else run
                run = better
    except OutOfTime:
        run.stats.stop_reason = "time_limit"
    return run


class _Recogniser:
    """One object serves one run."""

    def __init__(self, code: Code, searching: Searching) -> None:
        self._operations, self._searching = code.target.derived(vocabulary), searching
        self._work_left = searching.work_for(code.cost, len(code.inputs))
        self._finders: dict[Puzzle, Finder] = {}

    def extended(self, search: Search, code: Code, byte_outputs: Sequence[Value]) -> Search | None:
        """The search with the finds in its e-graph. None if there are none."""
        graph, settled, has_found = search.graph, set[Value](), False
        least = self._searching.least_part * code.cost * (code.cost > 2 * self._searching.short)
        windows = [x for x in Windows(code, graph.facts, byte_outputs) if x.cost >= least]
        windows.sort(key=lambda window: -window.promise)
        for stage, share in enumerate(self._searching.shares, 1):
            reserve = (1 - share) * self._work_left
            for window in (x for x in windows if x.root not in settled and self._work_left > reserve):
                if (answer := self._answer(window.asked[0], stage)) is not None:
                    settled.update(step.result for step in window.dying)
                    search, has_found = _with_answer(search, window, answer), True
            if has_found:
                break
        graph.refresh()
        return search._replace(roots=list(map(graph.find, search.roots))) if has_found else None

    def _answer(self, question: Puzzle, stage: int) -> Answer | None:
        if question not in self._finders:
            searching = self._searching
            rounds = remembered_rounds if searching.remembers else Rounds
            found = rounds(question, self._operations, searching.breadth, searching.proof_steps)
            self._finders[question] = Finder(iter(found))
        finder = self._finders[question]
        self._work_left -= finder.advance(stage, self._work_left)
        return finder.answer


def _with_answer(search: Search, window: Window, answer: Answer) -> Search:
    graph, (question, atoms) = search.graph, window.asked
    iteration, name, root = len(search.stats.iterations), Recognition.name, window.root
    classes = {x: _class_of(graph, value, x) for x, value in atoms.items()}
    graph.cause = Cause(
        name, iteration, question.value, tuple(classes[x] for x in variables([question.value]))
    )
    size = graph.size
    search = search._replace(tiles=[*search.tiles, *(_tile(graph, x, classes) for x in terms_of(answer))])
    [value] = signless([meaning(answer, [])])
    if root.type is not value.type.signless:
        value = convert(value, u32, u16) if root.type is u16 else build("ne", u32, value, 0)
    found = _inserted(graph, value, classes)
    search.stats.applications[name] += 1
    search.stats.nodes_added[name] += graph.size - size
    if not window.is_byte:
        graph.merge(root.eclass, found)
        return search
    # The two agree only in the byte that leaves, so the one replaces the other.
    firsts = graph.first_expressions()
    change = Change(name, convert(firsts[root.eclass], u16, u8), convert(firsts[found], u16, u8))
    roots = [found if graph.find(k) == graph.find(root.eclass) else k for k in search.roots]
    return search._replace(roots=roots, trace=[*search.trace, change])


def _class_of(graph: Graph, value: Value, atom: Expr) -> int:
    if value.type is atom.type.signless:
        return value.eclass
    one, zero = (graph.constant(bits, u32) for bits in (1, 0))
    return graph.add(opcode("select", (bool_, u32, u32)), (value.eclass, one, zero))


def _inserted(graph: Graph, root: Expr, classes: dict[Expr, int]) -> int:
    for node in postorder([root], classes):
        classes[node] = (
            graph.add(node.op, tuple(classes[x] for x in node.args)) if node.args else graph.insert(node)
        )
    return classes[root]


def _tile(graph: Graph, term: Applied, classes: dict[Expr, int]) -> tuple[int, Selected]:
    """Its pattern might not match again: with constant operands, parts of it fold away."""
    definition = term.operation.definition
    arguments = signless(term.operation.arguments([meaning(x, []) for x in term.operands]))
    operands = [
        x if parameter.is_constant else _inserted(graph, x, classes)
        for x, parameter in zip(arguments, definition.parameters, strict=True)
    ]
    [value] = signless([meaning(term, [])])
    eclass = _inserted(graph, value, classes)
    own = reversed(postorder([value], set(arguments)))
    nodes = [(classes[x], x.op, tuple(classes[arg] for arg in x.args)) for x in own if x.args]
    return eclass, Selected(definition, tuple(operands), _Nodes(nodes), ())
