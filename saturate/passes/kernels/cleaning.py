"""Removes from a skeleton what has no effect: decided branches, idle phis, unused results and bare jumps."""

from dataclasses import replace

from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import (
    INDEX_TYPES,
    Block,
    Effect,
    Exit,
    Kernel,
    KernelValue,
    Phi,
    is_handle,
    numbers,
    rebuilt,
)
from saturate.ir.signless import build


def cleaned(kernel: Kernel) -> Kernel:
    kernel = _reachable(kernel.with_blocks({label: _decided(x) for label, x in kernel.blocks.items()}))
    return _without_unused(_joined(_without_idle_phis(kernel)))


def _decided(block: Block) -> Block:
    exit_ = block.exit
    if exit_.operand is None or (exit_.operand.bits is None and len(set(exit_.targets)) > 1):
        return block
    bits = exit_.operand.bits
    position = (
        int(not bits) if exit_.opcode == "br" else exit_.cases.index(bits) + 1 if bits in exit_.cases else 0
    )
    return replace(block, exit=Exit("br", (exit_.targets[position],)))


def _reachable(kernel: Kernel) -> Kernel:
    blocks, sources = {}, kernel.flow.predecessors
    for label in kernel.flow.order:
        block = kernel.blocks[label]
        phis = (Phi(phi.result, {x: phi.incoming[x] for x in sources[label]}) for phi in block.phis)
        blocks[label] = replace(block, phis=tuple(phis))
    return replace(kernel, blocks=blocks)


def _without_idle_phis(kernel: Kernel) -> Kernel:
    """A phi that only ever takes one number is that number."""
    images, blocks = dict[Expr, Expr](), {}
    for label, block in kernel.blocks.items():
        for phi in block.phis:
            others = {value.parts for value in phi.incoming.values()} - {phi.result.parts}
            if len(others) == 1 and len(only := others.pop()) == 1:
                images[phi.leaf] = rebuilt(only, images)[only[0]]
        blocks[label] = replace(block, phis=tuple(phi for phi in block.phis if phi.leaf not in images))
    kernel = replace(kernel, blocks=blocks)
    return kernel.substituted(images)


def _joined(kernel: Kernel) -> Kernel:
    """A block takes in the next, if that is the only way there."""
    blocks, owners = dict[str, Block](), dict[str, str]()
    for label, block in kernel.blocks.items():
        sources = kernel.flow.predecessors[label]
        if len(sources) == 1 and kernel.blocks[sources[0]].exit.targets == (label,) and not block.phis:
            owner = owners[label] = owners.get(sources[0], sources[0])
            blocks[owner] = Block(blocks[owner].phis, blocks[owner].effects + block.effects, block.exit)
        else:
            blocks[label] = block
    return (
        replace(kernel, blocks={label: x.entered_from(owners) for label, x in blocks.items()})
        if owners
        else kernel
    )


def _is_removable(effect: Effect) -> bool:
    return effect.is_pure or effect.kind in ("load", "divide", "view")


def _without_unused(kernel: Kernel) -> Kernel:
    needs: dict[Expr, list[Expr]] = {}
    waiting: list[Expr] = []
    for block in kernel.blocks.values():
        needs |= {phi.leaf: [x for value in phi.incoming.values() for x in value.parts] for phi in block.phis}
        for effect in block.effects:
            needs |= dict.fromkeys(effect.results, effect.uses)
            waiting += () if _is_removable(effect) else effect.uses
        waiting += [] if block.exit.operand is None else [block.exit.operand]
    used: set[Expr] = set()
    while found := postorder(waiting, used):
        used.update(found)
        waiting = [x for node in found for x in needs.get(node, ())]
    return kernel.with_blocks(
        {
            label: Block(
                tuple(phi for phi in block.phis if phi.leaf in used),
                tuple(x for x in block.effects if not (_is_removable(x) and used.isdisjoint(x.results))),
                block.exit,
            )
            for label, block in kernel.blocks.items()
        }
    )


def with_offset_phis(kernel: Kernel) -> Kernel:
    """A phi of pointers into one object becomes a phi of offsets, which are arithmetic like any other."""
    phis = {
        x.leaf: x for block in kernel.blocks.values() for x in block.phis if x.result.space in INDEX_TYPES
    }
    bases: dict[Expr, tuple[Expr, Expr]] = {}
    for leaf, phi in phis.items():
        web = [leaf]
        for member in web:
            sources = (value.parts[0] for value in phis[member].incoming.values()) if member in phis else ()
            web += [x for x in dict.fromkeys(sources) if x not in set(web)]
        if len(objects := [x for x in web if x not in phis]) == 1:
            bases[leaf] = objects[0], kernel.names.leaf("offset", INDEX_TYPES[phi.result.space or 0])

    def moved(value: KernelValue) -> KernelValue:
        if not (is_handle(value.parts[0]) and value.parts[0] in bases):
            return value
        base, offset = bases[value.parts[0]]
        return KernelValue(value.type, (base, build("add", offset.type, offset, value.parts[1])))

    def converted(phi: Phi) -> Phi:
        incoming = {label: moved(value) for label, value in phi.incoming.items()}
        if phi.leaf not in bases:
            return Phi(phi.result, incoming)
        return Phi(numbers(bases[phi.leaf][1]), {label: numbers(x.parts[1]) for label, x in incoming.items()})

    if not bases:
        return kernel
    kernel = kernel.with_effects(lambda _, x: [replace(x, operands=tuple(map(moved, x.operands)))])
    return kernel.with_blocks(
        {k: replace(x, phis=tuple(map(converted, x.phis))) for k, x in kernel.blocks.items()}
    )
