"""One egglog e-graph, kept in step with a `Graph`.

egglog finds the matches, semi-naively, and closes congruences. A rule's action only files a request, which
Python answers with new rows: conditions and constants need exact arithmetic at every width, and egglog's
i64 primitives fail silently on overflow.
"""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from extract.interruptible import interruptibly
from saturate.egraph.graph import Graph
from saturate.egraph.query import Query, as_i64
from saturate.errors import EngineError
from saturate.ir.opcode import Opcode

if TYPE_CHECKING:
    from egglog.bindings import EGraph, Value

type Bindings = tuple[int, ...]
"""The class of a pattern's root, then those of its variables."""

# Rows arrive as (kind, class, a, b, c) through a file: it is twenty times as fast as program text.
MERGE, CONSTANT, FIRST_OPCODE = range(3)
PREAMBLE = f"""
(sort Term)
(constructor Class (i64) Term)
(relation Constant (Term i64))
(relation IsConstant (Term))
(relation Row (i64 i64 i64 i64 i64))
(ruleset load)
(ruleset search)
(rule ((Row {MERGE} k a b c)) ((union (Class k) (Class a))) :ruleset load)
(rule ((Row {CONSTANT} k a b c)) ((Constant (Class k) a) (IsConstant (Class k))) :ruleset load)
"""


class Session:
    def __init__(self, graph: Graph) -> None:
        self._egglog, self._graph = interruptibly(_new_egraph), graph
        self._text = [PREAMBLE]
        self._kinds: dict[Opcode, int] = {}
        self._queries: list[Query] = []
        self._arities: set[int] = set()
        self._nodes_sent = self._leaves_sent = self._merges_sent = 0

    def _kind(self, op: Opcode) -> int:
        """Declares the opcode's constructor on first use. A commuting one gets each node in both orders."""
        if op not in self._kinds:
            self._kinds[op] = FIRST_OPCODE + len(self._kinds)
            orders = ["abc", "bac"] if op.commutative else ["abc"]
            arity = len(op.operands)
            actions = [
                f"(union (Class k) ({op.label} {' '.join(f'(Class {x})' for x in order[:arity])}))"
                for order in orders
            ]
            self._text.append(f"(constructor {op.label} ({'Term ' * arity}) Term)")
            self._text.append(f"(rule ((Row {self._kinds[op]} k a b c)) ({' '.join(actions)}) :ruleset load)")
        return self._kinds[op]

    def load(self, queries: Iterable[Query]) -> None:
        for query in queries:
            for op in query.opcodes:
                self._kind(op)
            relation, columns = (
                f"Bindings{query.arity}",
                " ".join(["root", *(f"v{k}" for k in range(query.arity))]),
            )
            if query.arity not in self._arities:
                self._arities.add(query.arity)
                row = f"({relation} q {columns})"
                self._text.append(f"(relation {relation} (i64{' Term' * (query.arity + 1)}))")
                self._text.append(f"(rule ({row}) ((delete {row})) :ruleset load)")
            self._text.append(
                f"(rule ({query.atoms}) (({relation} {len(self._queries)} {columns})) :ruleset search)"
            )
            self._queries.append(query)

    def search(self) -> list[tuple[Query, Bindings]]:
        """Sends what is new, takes over egglog's merges, and gives the matches that are new."""
        rows, declarations, self._text = "".join(self._new_rows()), "\n".join(self._text), []
        tables = interruptibly(lambda: self._run(declarations, rows))

        integer, classes = self._egglog.value_to_i64, self._read_classes(tables)
        matches = []
        for arity in sorted(self._arities):
            for row in tables[f"Bindings{arity}"].rows:
                number, *terms = row.inputs
                matches.append((self._queries[integer(number)], tuple([classes[term] for term in terms])))
        return matches

    def _read_classes(self, tables: dict[str, Any]) -> dict["Value", int]:
        """The number of each of egglog's classes. Where one has several, egglog has merged them."""
        integer, classes = self._egglog.value_to_i64, dict["Value", int]()
        for row in tables["Class"].rows:
            eclass = integer(row.inputs[0])
            if (first := classes.setdefault(row.output, eclass)) != eclass:
                self._graph.merge(first, eclass)
        return classes

    def _run(self, declarations: str, rows: str) -> dict[str, Any]:
        """egglog's tables by name, after it has loaded the rows and searched once."""
        try:
            # The file has no name, so it can't outlive a process that is killed.
            with tempfile.TemporaryFile() as file:
                file.write(rows.encode())
                file.seek(0)
                path = Path(file.name).as_posix() if isinstance(file.name, str) else f"/dev/fd/{file.name}"
                commands = f'(input Row "{path}") (run load 1) (run search 1)'
                self._egglog.parse_and_run_program(f"{declarations}\n{commands}")
            return self._egglog.freeze().functions
        except OSError as error:
            raise EngineError(f"egglog's temporary file can't be written: {error.strerror}") from None
        except BaseException as error:  # a Rust panic is no Exception
            raise EngineError(f"egglog failed: {error}") from error

    def _new_rows(self) -> Iterator[str]:
        graph = self._graph
        for leaf, eclass in graph.leaves[self._leaves_sent :]:
            if leaf.bits is not None:
                yield f"{CONSTANT}\t{eclass}\t{as_i64(leaf.bits)}\t0\t0\n"
        for op, args, eclass, _ in graph.nodes[self._nodes_sent :]:
            a, b, c, *_ = (*args, 0, 0)
            yield f"{self._kind(op)}\t{eclass}\t{a}\t{b}\t{c}\n"
        for first, second, *_ in graph.merges[self._merges_sent :]:
            yield f"{MERGE}\t{first}\t{second}\t0\t0\n"
        self._leaves_sent, self._nodes_sent = len(graph.leaves), len(graph.nodes)
        self._merges_sent = len(graph.merges)


def _new_egraph() -> "EGraph":
    from egglog.bindings import EGraph

    return EGraph()
