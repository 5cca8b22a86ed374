"""E-graphs in egraph-serialize JSON, the format of egg, egglog and extraction-gym."""

import gzip
import json
import math
import os
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypedDict

from extract.graph import ExtractionError, Graph, NoChoiceError, Node, cost_fault
from extract.limits import Limits
from extract.registry import EXTRACTORS

type Source = str | os.PathLike[str] | Mapping[str, Any]
type CostFunction = Callable[[str, float, tuple[str, ...]], float | Sequence[float]]
"""From a node's op, its cost in the file and its children's class ids, to its use of each resource."""

FILE_LIMITS = Limits(work=10.0)
GZIP_MAGIC = b"\x1f\x8b"


class Record(TypedDict):
    cost: float
    lower_bound: float
    choices: dict[str, str]
    stop_reason: str


@dataclass(frozen=True)
class NamedGraph:
    """A graph with the ids that its classes and nodes have in the file."""

    graph: Graph
    class_ids: tuple[str, ...]
    node_ids: tuple[str, ...]

    def named(self, choices: Mapping[int, int]) -> dict[str, str]:
        return {self.class_ids[eclass]: self.node_ids[node] for eclass, node in choices.items()}


def load(source: Source, cost: CostFunction | None = None) -> NamedGraph:
    """Reads a JSON file, gzipped or not, or takes its parsed content."""
    try:
        return _convert(_read(Path(source)) if isinstance(source, str | os.PathLike) else source, cost)
    except ExtractionError as error:
        raise _located(source, error) from None


def extract_file(
    source: Source, extractor: str = "exact", limits: Limits = FILE_LIMITS, cost: CostFunction | None = None
) -> Record:
    """Loads and extracts. The record is ready for `json.dumps`; its choices map class ids to node ids."""
    if extractor not in EXTRACTORS:
        raise ExtractionError(f"unknown extractor {extractor!r}; choose from {', '.join(EXTRACTORS)}")
    loaded = load(source, cost)
    try:
        found = EXTRACTORS[extractor](loaded.graph, limits)
    except NoChoiceError as error:
        raise _located(source, NoChoiceError(loaded.class_ids[int(error.root)])) from None
    return Record(
        cost=found.cost,
        lower_bound=found.lower_bound,
        choices=loaded.named(found.choices),
        stop_reason=found.stop_reason,
    )


def _located(source: Source, error: ExtractionError) -> ExtractionError:
    return ExtractionError(f"{source}: {error}") if isinstance(source, str | os.PathLike) else error


def _read(path: Path) -> object:
    try:
        data = path.read_bytes()
        return json.loads(
            (gzip.decompress(data) if data.startswith(GZIP_MAGIC) else data).decode("utf-8-sig")
        )
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ExtractionError(f"broken gzip data: {error}") from None
    except OSError as error:
        raise ExtractionError(f"cannot read: {error.strerror}") from None
    except UnicodeDecodeError as error:
        raise ExtractionError(f"byte {error.start}: not UTF-8 text") from None
    except json.JSONDecodeError as error:
        raise ExtractionError(f"line {error.lineno}, column {error.colno}: not JSON: {error.msg}") from None
    except (RecursionError, ValueError) as error:
        raise ExtractionError(f"unreadable JSON: {error}") from None


def _convert(document: object, cost_function: CostFunction | None) -> NamedGraph:
    if not isinstance(document, Mapping) or not isinstance(entries := document.get("nodes"), Mapping):
        raise ExtractionError('not an egraph-serialize e-graph: "nodes" must map node ids to nodes')
    classes: dict[str, int] = {}
    for name, entry in entries.items():
        if not isinstance(entry, Mapping) or not isinstance(entry.get("eclass"), str):
            raise ExtractionError(f'node {name!r}: must be an object with a string "eclass"')
        classes.setdefault(entry["eclass"], len(classes))

    nodes: list[Node] = []
    for name, entry in entries.items():
        children = _ids(entry.get("children", []), entries, f'node {name!r}: "children"', "node")
        child_classes = tuple(entries[child]["eclass"] for child in children)
        cost = entry.get("cost", 1.0)
        if cost_function is not None:
            cost = cost_function(entry.get("op", ""), cost, child_classes)
        uses = tuple(cost) if isinstance(cost, list | tuple) else (cost,)
        if fault := cost_fault(uses, len(nodes[0].cost if nodes else uses)):
            raise ExtractionError(f"node {name!r}: {fault}")
        if entry.get("subsumed"):
            uses = (math.inf,) * len(uses)
        nodes.append(Node(classes[entry["eclass"]], tuple(classes[child] for child in child_classes), uses))

    roots = _ids(document.get("root_eclasses", []), classes, '"root_eclasses"', "class")
    if not roots:
        raise ExtractionError('"root_eclasses" names no class, so there is nothing to extract')
    return NamedGraph(Graph(nodes, [classes[root] for root in roots]), tuple(classes), tuple(entries))


def _ids(value: object, known: Mapping[str, object], place: str, kind: str) -> Sequence[str]:
    if not isinstance(value, list | tuple):
        raise ExtractionError(f"{place} must be a list of {kind} ids")
    for name in value:
        if not isinstance(name, str) or name not in known:
            raise ExtractionError(f"{place} names the {kind} {name!r}, which does not exist")
    return value
