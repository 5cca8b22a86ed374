"""Gives each pure value its place in the skeleton."""

from collections import defaultdict

from saturate.errors import UnsupportedError
from saturate.ir.expr import AllBut, Expr, postorder
from saturate.ir.kernel.skeleton import Effect, Kernel


def placed(kernel: Kernel) -> dict[str, list[Effect | Expr]]:
    """Each block's effects and operators, in order. An operator is computed once.

    It goes to the latest block that dominates its uses, unless an earlier one lies in fewer loops. There it
    follows a result of that block at once, which frees the result's register, and else waits for its use.
    """
    nodes = [node for node in postorder(kernel.roots) if node.args]
    by_block = defaultdict[str, list[Expr]](list)
    for node, label in reversed(_blocks_of(kernel, nodes).items()):
        by_block[label].append(node)
    return {label: _ordered(kernel, label, by_block[label]) for label in kernel.flow.order}


def _blocks_of(kernel: Kernel, nodes: list[Expr]) -> dict[Expr, str]:
    """Users first."""
    flow, earliest = kernel.flow, dict(kernel.homes)
    for node in nodes:
        earliest[node] = max((earliest.get(arg, flow.entry) for arg in node.args), key=flow.rank.__getitem__)
    latest: dict[Expr, str] = {}

    def use(value: Expr, label: str) -> None:
        latest[value] = flow.common_dominator(latest.get(value, label), label)

    for label in flow.order:
        for value in kernel.uses_in(label):
            use(value, label)
    chosen: dict[Expr, str] = {}
    for node in reversed(nodes):
        label = latest[node]
        for loop in flow.loops_around(label):
            if earliest[node] not in loop.blocks:
                label = flow.parents[loop.header]
        chosen[node] = label
        for arg in node.args:
            use(arg, label)
    if any(leaf in latest and not flow.dominates(home, latest[leaf]) for leaf, home in kernel.homes.items()):
        raise UnsupportedError("a value is needed where it is not defined")
    return chosen


def _ordered(kernel: Kernel, label: str, nodes: list[Expr]) -> list[Effect | Expr]:
    effects, waiting = kernel.blocks[label].effects, set(nodes)
    ready = {leaf: k for k, effect in enumerate(effects) if not effect.is_pure for leaf in effect.results}
    pure = {leaf: k for k, effect in enumerate(effects) if effect.is_pure for leaf in effect.results}
    following = defaultdict[int, list[Expr]](list)
    for node in nodes:
        if any(arg in ready for arg in node.args):
            ready[node] = max(ready.get(arg, pure.get(arg, -1)) for arg in node.args)
            following[ready[node]].append(node)
        else:
            pure[node] = max(pure.get(arg, -1) for arg in node.args)

    order: list[Effect | Expr] = []

    def compute(values: list[Expr]) -> None:
        found = postorder(values, AllBut(waiting))
        waiting.difference_update(found)
        order.extend(found)

    for position, effect in enumerate(effects):
        if any(ready.get(value, pure.get(value, -1)) >= position for value in effect.uses):
            raise UnsupportedError("a value is needed before it is defined")
        compute(effect.uses)
        order.append(effect)
        compute(following[position])
    compute(nodes)
    return order
