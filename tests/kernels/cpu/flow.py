"""The order in which blocks run."""

import networkx as nx


def schedule_of(blocks, numbers):
    graph = nx.DiGraph({n: [numbers[label] for label in block[-1].labels] for n, block in enumerate(blocks)})
    preorder = list(nx.dfs_preorder_nodes(graph, 0))
    return schedule(graph.subgraph(preorder), preorder)


def schedule(graph, preorder):
    """Blocks in an order in which only loops lead back. A loop is a pair: its blocks, and their schedule."""
    components, steps = nx.condensation(graph), []
    members = nx.get_node_attributes(components, "members")
    for number in nx.lexicographical_topological_sort(components, lambda number: min(members[number])):
        head = min(members[number], key=preorder.index)
        if len(members[number]) == 1 and not graph.has_edge(head, head):
            steps.append(head)
        else:
            body = graph.subgraph(members[number]).copy()
            body.remove_edges_from(list(body.in_edges(head)))
            steps.append((list(members[number]), schedule(body, preorder)))
    return steps


def used_in_other_blocks(blocks):
    """The names that a phi uses, or a block that does not define them."""
    found = set()
    for block in blocks:
        own = {instruction.name for instruction in block}
        for instruction in block:
            names = {operand.source for operand in instruction.operands if isinstance(operand.source, str)}
            found |= names if instruction.opcode == "phi" else names - own
    return found
