"""Reading egraph-serialize JSON."""

import gzip
import json
from pathlib import Path

import pytest

from extract import ExtractionError, extract_file

EGRAPH = {
    "nodes": {
        "x": {"op": "x", "children": [], "eclass": "X", "cost": 0},
        "mul": {"op": "*2", "children": ["x"], "eclass": "Y", "cost": 4},
        "add": {"op": "+", "children": ["x", "x"], "eclass": "Y"},
        "old": {"op": "<<1", "children": ["x"], "eclass": "Y", "cost": 0, "subsumed": True},
        "half": {"op": "/2", "children": ["mul"], "eclass": "X", "cost": 0},
    },
    "root_eclasses": ["Y", "Y"],
}
RECORD = {"cost": 1, "lower_bound": 1, "choices": {"X": "x", "Y": "add"}, "stop_reason": "optimal"}
TEXT = json.dumps(EGRAPH)


def one_node(roots: object = ("A",), **fields: object) -> bytes:
    return json.dumps({"nodes": {"a": {"eclass": "A", **fields}}, "root_eclasses": roots}).encode()


@pytest.mark.parametrize(
    "data",
    [TEXT.encode(), TEXT.encode("utf-8-sig"), gzip.compress(TEXT.encode())],
    ids=["plain", "bom", "gz"],
)
def test_files(tmp_path: Path, data: bytes) -> None:
    (path := tmp_path / "egraph").write_bytes(data)
    assert extract_file(path) == extract_file(str(path)) == extract_file(EGRAPH) == RECORD


def test_a_cost_function_sees_op_cost_and_child_classes() -> None:
    def cost(op: str, cost: float, children: tuple[str, ...]) -> tuple[float, float]:
        return cost, 9 if (op, children) == ("+", ("X", "X")) else 0

    record = extract_file(EGRAPH, "greedy", cost=cost)
    assert (record["cost"], record["choices"]["Y"]) == (4, "mul")


BROKEN = {
    "line 2, column 1: not JSON": b"{\n]",
    "byte 0: not UTF-8": b"\xff\xfe",
    "broken gzip": gzip.compress(TEXT.encode())[:-12],
    '"nodes" must map': b"[]",
    "node 'a': must be an object": one_node(eclass=None),
    "node 'a': \"children\" must be a list": one_node(children="a"),
    "node 'a': \"children\" names the node 'b', which does not exist": one_node(children=["b"]),
    "node 'a': cost must be .* not -1": one_node(cost=-1),
    "node 'a': cost must be .* not 'low'": one_node(cost="low"),
    "names the class 'B', which does not exist": one_node(roots=["B"]),
    "names no class": one_node(roots=[]),
    "root class 'A' has no acyclic choice": one_node(children=["a"]),
}


@pytest.mark.parametrize("message", BROKEN)
def test_broken_files_name_place_and_cause(tmp_path: Path, message: str) -> None:
    (path := tmp_path / "bad.json").write_bytes(BROKEN[message])
    with pytest.raises(ExtractionError, match=rf"bad\.json: .*{message}"):
        extract_file(path)


def test_a_missing_file(tmp_path: Path) -> None:
    with pytest.raises(ExtractionError, match=r"absent\.json: cannot read"):
        extract_file(tmp_path / "absent.json")


def test_an_unknown_extractor() -> None:
    with pytest.raises(ExtractionError, match="choose from tree, greedy, exact"):
        extract_file(EGRAPH, "best")
