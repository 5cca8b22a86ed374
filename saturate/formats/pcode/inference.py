"""Types that flow backwards, from where a variable is used to the untyped registers it is computed from."""

from contextlib import suppress

from saturate.errors import UnsupportedError
from saturate.formats.pcode.arithmetic import COMPARISONS, LOGICAL
from saturate.formats.pcode.syntax import Node, name_of
from saturate.formats.pcode.values import PcodeType, parse_type


def expected_types(block: Node) -> dict[str, PcodeType]:
    """For each name, the type that a later statement expects of it."""
    expected: dict[str, PcodeType] = {}
    for node in reversed(list(block.iter_subtrees_topdown())):  # type: ignore[no-untyped-call]
        if node.data == "view":
            _expect(expected, node.children[0], _written_type(node))
        elif node.data in ("assign", "update"):
            target = node.children[0]
            _expect(expected, node.children[-1], _written_type(target) or expected.get(name_of(target) or ""))
    return expected


def _written_type(node: Node) -> PcodeType | None:
    with suppress(UnsupportedError):  # reported with its line if the statement runs
        return parse_type(str(node.children[1])) if node.data == "view" else None
    return None


def _expect(expected: dict[str, PcodeType], root: Node, type_: PcodeType | None) -> None:
    pending = [root]
    while type_ and pending:
        node = pending.pop()
        if name := name_of(node):
            expected.setdefault(name, type_)
        elif node.data == "chain" and node.children[1] not in COMPARISONS | LOGICAL:
            pending += node.children[::2]
        elif node.data in ("prefix", "choice", "call"):
            pending += node.children[1:]
