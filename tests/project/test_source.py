"""What keeps the source easy to find one's way in. import-linter holds the layers."""

import ast
from collections import Counter

from support import ROOT

from saturate.ir.opaque import any_operator

TREES = {path: ast.parse(path.read_text()) for path in (ROOT / "saturate").rglob("*.py")}


def test_no_two_classes_have_one_name():
    names = Counter(
        node.name for tree in TREES.values() for node in tree.body if isinstance(node, ast.ClassDef)
    )
    assert len(names) > 100
    assert [name for name, count in names.items() if count > 1] == []


def test_the_tests_mirror_the_layers():
    def folders(path):
        return {each.name for each in path.iterdir() if any(each.rglob("*.py"))}

    assert folders(ROOT / "tests") == folders(ROOT / "saturate") | {"extract", "kernels", "project"}


def test_each_name_that_an_operator_is_compared_with_exists():
    """A misspelt one would just never match."""
    comparisons = (
        node for tree in TREES.values() for node in ast.walk(tree) if isinstance(node, ast.Compare)
    )
    names = {
        part.value
        for node in comparisons
        if ast.unparse(node.left).endswith("op.name")
        for part in ast.walk(node.comparators[0])
        if isinstance(part, ast.Constant) and isinstance(part.value, str)
    }
    assert len(names) > 25
    assert {any_operator(name, 2, "f").name for name in names} == names
