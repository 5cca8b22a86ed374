"""How often each node of a DAG is used, kept up while nodes are replaced."""

from collections import Counter
from collections.abc import Iterable

from saturate.ir.expr import Expr


class Uses:
    """A user that still names a replaced node counts as a user of the replacement. So does a root."""

    def __init__(self, roots: Iterable[Expr]) -> None:
        self._counts: Counter[Expr] = Counter()
        self._replacements: dict[Expr, Expr] = {}
        for root in roots:
            self._add(root, 1)

    def __getitem__(self, node: Expr) -> int:
        return self._counts[self._current(node)]

    def replace(self, old: Expr, new: Expr) -> None:
        if self._current(old) is old and self._current(new) is not old:
            count = self._counts[old]
            self._add(new, count)
            self._add(old, -count)
            if not self._counts[old]:
                self._replacements[old] = new

    def _current(self, node: Expr) -> Expr:
        while node in self._replacements:
            node = self._replacements[node]
        return node

    def _add(self, root: Expr, count: int) -> None:
        waiting = [(root, count)]
        while waiting:
            node, count = waiting.pop()
            node = self._current(node)
            was_alive = self._counts[node] > 0
            self._counts[node] += count
            if was_alive != (self._counts[node] > 0):
                waiting += [(arg, -1 if was_alive else 1) for arg in node.args]
