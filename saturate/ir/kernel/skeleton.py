"""A kernel as a skeleton that keeps its order, whose operands are pure expressions that have no place yet.

The leaves of those expressions are the kernel's arguments and the results of its phis and effects. So in
`x = load(p + 4 * i); store(q, x * 2 + 1)` the skeleton is the load and the store, and `4 * i` and `x * 2 + 1`
float. All expressions are signless.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from saturate.ir.expr import Expr, generated, postorder
from saturate.ir.kernel.flow import Flow
from saturate.ir.signless import with_ordered_args
from saturate.ir.types import DType, u32, u64

GLOBAL, SHARED, CONSTANT, BUFFER = 1, 3, 4, 8
"""AMDGPU's address spaces."""
INDEX_TYPES = {0: u64, GLOBAL: u64, SHARED: u32, CONSTANT: u64, 5: u32}
"""The type of an offset, in the spaces whose pointers are plain addresses."""
END = "amdgcn.endpgm"
"""The intrinsic that ends a wave."""
USUALLY = ', !prof !{!"branch_weights", i32 4096, i32 1}'
"""The attachment of a branch whose second target is only for values that hardly ever occur."""
IDS = tuple(f"amdgcn.{kind}.id.{axis}" for kind in ("workitem", "workgroup") for axis in "xyz")


def id_name(intrinsic: str) -> str:
    """What users call one of `IDS`, as in `workgroup_id_x`."""
    return intrinsic.removeprefix("amdgcn.").replace(".", "_")


class KernelValue(NamedTuple):
    """An operand or result in the skeleton.

    A number has one part, and a vector one for each lane, or for each word if its lanes are smaller.
    A pointer is a handle and then offsets in bytes, which are zero-extended and added to it.
    Anything else is only a handle.
    """

    type: str
    """As LLVM spells it."""
    parts: tuple[Expr, ...]

    @property
    def space(self) -> int | None:
        """A pointer's address space."""
        if not self.type.startswith("ptr"):
            return None
        return int(self.type.removeprefix("ptr").removeprefix(" addrspace(").removesuffix(")") or 0)

    @property
    def size(self) -> int:
        """The bytes of a number or vector."""
        return sum(part.type.bits for part in self.parts) // 8


def handle(name: str) -> Expr:
    """Stands for a value that no expression reads. It is a result, or the constant that the name spells."""
    return generated("handle", name, u64)


def is_handle(part: Expr) -> bool:
    return part.role == "handle"


def spelled(type_: DType) -> str:
    """LLVM's name for the type."""
    return {16: "half", 32: "float", 64: "double"}[type_.bits] if type_.is_float else f"i{type_.bits}"


def numbers(*parts: Expr) -> KernelValue:
    """The scalar or vector of these parts, which have one type."""
    element = spelled(parts[0].type)
    return KernelValue(f"<{len(parts)} x {element}>" if parts[1:] else element, parts)


type Kind = Literal["load", "store", "divide", "view", "assume", "other"]
"""load    Reads plain memory at its operand.
store   Writes its first operand to its second.
divide  An integer division by a variable, which must not run where the divisor may be 0.
view    Its operand under a new name, whose range holds only where the view dominates.
assume  Its operand is true, or the kernel's behaviour is undefined.
other   An instruction that is passed through.
"""
type Lanes = Literal["same", "as operands", "differ"]


@dataclass(frozen=True, eq=False)
class Effect:
    kind: Kind
    result: KernelValue | None
    operands: tuple[KernelValue, ...]
    name: str = ""
    """The opcode, or the intrinsic without `llvm.` and its types."""
    text: tuple[str, ...] = ()
    """For `other`, what stands before, between and after the operands. For an access, its attachments."""
    alignment: int = 1
    is_pure: bool = False
    """It may run anywhere, or not at all."""
    writes: bool = False
    """Accesses must not pass it."""
    lanes: Lanes = "as operands"
    """Whether its result is the same in all lanes."""
    guard: Expr | None = None
    """An access is made only where this is true. Elsewhere a load gives zeros."""
    location: str = ""
    """Its debug location, such as `!7`; in a kernel without any, its offset in the module's text."""

    @property
    def pointer(self) -> KernelValue:
        """That of an access."""
        return self.operands[-1]

    @property
    def data(self) -> KernelValue:
        """What an access loads or stores."""
        return self.result or self.operands[0]

    @property
    def is_access(self) -> bool:
        return self.kind in ("load", "store")

    @property
    def results(self) -> tuple[Expr, ...]:
        return self.result.parts if self.result else ()

    @property
    def uses(self) -> list[Expr]:
        parts = [part for operand in self.operands for part in operand.parts]
        return parts if self.guard is None else [*parts, self.guard]

    def mapped(self, image: Callable[[Expr], Expr]) -> Effect:
        return replace(
            self,
            result=self.result and _renamed(self.result, image),
            operands=tuple([_mapped(operand, image) for operand in self.operands]),
            guard=None if self.guard is None else image(self.guard),
        )


def debug_attachment(location: str) -> str:
    """What an instruction from that location ends in."""
    return f", !dbg {location}" if location.startswith("!") else ""


def view(result: Expr, operand: Expr, location: str = "") -> Effect:
    return Effect("view", numbers(result), (numbers(operand),), location=location)


@dataclass(frozen=True, eq=False)
class Phi:
    result: KernelValue
    """It has one part."""
    incoming: Mapping[str, KernelValue]

    @property
    def leaf(self) -> Expr:
        return self.result.parts[0]

    def value_from(self, label: str) -> Expr:
        """The number that comes from that block."""
        return self.incoming[label].parts[0]

    def mapped(self, image: Callable[[Expr], Expr]) -> Phi:
        return Phi(_renamed(self.result, image), {k: _mapped(x, image) for k, x in self.incoming.items()})


def _renamed(result: KernelValue, image: Callable[[Expr], Expr]) -> KernelValue:
    """A result stays a leaf, even if its uses become a constant."""
    return _mapped(result, lambda leaf: image(leaf) if image(leaf).name else leaf)


def _mapped(value: KernelValue, image: Callable[[Expr], Expr]) -> KernelValue:
    return KernelValue(value.type, tuple(map(image, value.parts)))


@dataclass(frozen=True, eq=False)
class Exit:
    """How a block ends. A branch goes to its first target if true; a switch has its default first."""

    opcode: str
    """`br`, `switch`, `ret` or `unreachable`."""
    targets: tuple[str, ...] = ()
    operand: Expr | None = None
    cases: tuple[int, ...] = ()
    attachments: str = ""

    @property
    def condition(self) -> Expr | None:
        return self.operand if self.opcode == "br" else None


def jump(target: str) -> Exit:
    return Exit("br", (target,))


@dataclass(frozen=True, eq=False)
class Block:
    phis: tuple[Phi, ...]
    effects: tuple[Effect, ...]
    exit: Exit

    @property
    def leaves(self) -> list[Expr]:
        """Those that it defines, in order."""
        return [*(phi.leaf for phi in self.phis), *(x for effect in self.effects for x in effect.results)]

    @property
    def uses(self) -> list[Expr]:
        """The operands of its effects and its exit. Those of its phis are used in other blocks."""
        parts = [part for effect in self.effects for part in effect.uses]
        return parts if self.exit.operand is None else [*parts, self.exit.operand]

    @property
    def expressions(self) -> list[Expr]:
        """All that it mentions."""
        incoming = (x for phi in self.phis for value in phi.incoming.values() for x in value.parts)
        return [*self.leaves, *incoming, *self.uses]

    def mapped(self, image: Callable[[Expr], Expr]) -> Block:
        operand = self.exit.operand
        return Block(
            tuple([phi.mapped(image) for phi in self.phis]),
            tuple([effect.mapped(image) for effect in self.effects]),
            self.exit if operand is None else replace(self.exit, operand=image(operand)),
        )

    def entered_from(self, renamed: Mapping[str, str]) -> Block:
        """The block after its predecessors got other labels."""
        phis = (Phi(x.result, {renamed.get(k, k): v for k, v in x.incoming.items()}) for x in self.phis)
        return replace(self, phis=tuple(phis))


class Note(NamedTuple):
    """What is remembered of the instructions that an expression was read from."""

    flags: frozenset[str] = frozenset()
    """The fast-math flags that all of them carry."""
    location: str = ""
    block: str = ""

    def joined(self, other: Note | None) -> Note:
        return other._replace(flags=self.flags & other.flags) if other else self


class Launch(NamedTuple):
    """What the kernel's attributes say about how it is run."""

    wave: int
    group: tuple[int, ...] | None
    """The work-items of a workgroup along each axis, if that is fixed."""
    flushes: bool
    """Whether subnormal f32 results become zero."""


class FreshNames:
    """Makes names that no value of the kernel's text has."""

    def __init__(self, prefix: str) -> None:
        self.prefix, self._numbers = prefix, itertools.count()
        self._origins: dict[str, str] = {}

    def new(self, stem: str = "") -> str:
        return f"{self.prefix}{stem}{next(self._numbers)}"

    def label_from(self, label: str, stem: str) -> str:
        """That of a new block which does all or part of another's work."""
        self._origins[new := self.new(stem)] = self.origin(label)
        return new

    def origin(self, label: str) -> str:
        """The block of the input whose work a block does. Any other label is its own origin."""
        return self._origins.get(label, label)

    def leaf(self, stem: str, type_: DType, bounds: tuple[int, int] | None = None) -> Expr:
        """A new result, called `load_7` or the like in explanations. It is signed if its range needs that."""
        type_ = type_.signed if bounds and bounds[0] < 0 else type_.signless
        return generated("unknown", f"{stem}_{next(self._numbers)}", type_, bounds)

    def like(self, value: Expr, bounds: tuple[int, int] | None = None) -> Expr:
        """A new result that takes the value's place, perhaps with another range."""
        if is_handle(value):
            return handle(self.new())
        return self.leaf((value.name or "value_").rpartition("_")[0], value.type, bounds or value.range)


@dataclass(frozen=True, eq=False)
class Kernel:
    name: str
    arguments: Mapping[str, KernelValue]
    """By their names in the text."""
    blocks: Mapping[str, Block]
    """By label. The entry block is the first."""
    launch: Launch
    names: FreshNames
    notes: Mapping[Expr, Note] = field(default_factory=dict)
    trips: Mapping[str, int] = field(default_factory=dict)
    """By the label of a loop's header, how often the loop runs, where that is fixed."""
    fast_loops: Mapping[str, tuple[str, int]] = field(default_factory=dict)
    """By a loop's header, that of the loop which makes most of its trips, and how many at once."""
    tables: Mapping[Expr, bytes] = field(default_factory=dict)
    """By handle, the contents of the small constant arrays that it reads."""
    unaliased: frozenset[Expr] = frozenset()
    """The handles of its `noalias` arguments."""

    @cached_property
    def flow(self) -> Flow:
        return Flow({label: block.exit.targets for label, block in self.blocks.items()})

    @property
    def entry(self) -> str:
        return next(iter(self.blocks))

    def effects(self) -> Iterator[tuple[str, Effect]]:
        """Each with its block's label. Definitions come before their uses."""
        return ((label, effect) for label in self.flow.order for effect in self.blocks[label].effects)

    def uses_in(self, label: str) -> list[Expr]:
        """The operands of a block, and what it hands to the phis of the next."""
        phis = (phi for x in dict.fromkeys(self.blocks[label].exit.targets) for phi in self.blocks[x].phis)
        return [*self.blocks[label].uses, *(part for phi in phis for part in phi.incoming[label].parts)]

    @cached_property
    def roots(self) -> list[Expr]:
        """The numbers that the skeleton uses."""
        uses = dict.fromkeys(part for label in self.flow.order for part in self.uses_in(label))
        return [part for part in uses if not is_handle(part)]

    @cached_property
    def homes(self) -> dict[Expr, str]:
        """For each leaf, the block that defines it. They are in the order of their definitions."""
        homes = {part: self.entry for value in self.arguments.values() for part in value.parts}
        return homes | {leaf: label for label in self.flow.order for leaf in self.blocks[label].leaves}

    def are_apart(self, first: KernelValue, second: KernelValue) -> bool:
        """Whether no byte that is written through one of these pointers is reached through the other."""
        bases, spaces = {first.parts[0], second.parts[0]}, {first.space, second.space}
        arguments = {value.parts[0] for value in self.arguments.values()}
        return (
            spaces in ({GLOBAL, SHARED}, {CONSTANT, SHARED})
            or not bases.isdisjoint(self.tables)
            or (len(bases & arguments) == 2 and not bases.isdisjoint(self.unaliased))
        )

    def with_blocks(self, changed: Mapping[str, Block]) -> Kernel:
        return replace(self, blocks={**self.blocks, **changed})

    def with_effects(self, replacing: Callable[[str, Effect], Iterable[Effect]]) -> Kernel:
        """Each effect replaced by any number of others. Definitions are visited before their uses."""
        blocks = {label: self.blocks[label] for label in self.flow.order}
        for label, block in blocks.items():
            effects = tuple([new for effect in block.effects for new in replacing(label, effect)])
            blocks[label] = replace(block, effects=effects)
        return self.with_blocks(blocks)

    def mapped(self, images: Mapping[Expr, Expr]) -> Kernel:
        """The kernel with each of its operands and results as its image, if it has one."""

        def image(expr: Expr) -> Expr:
            return images.get(expr, expr)

        return replace(
            self,
            arguments={name: _renamed(value, image) for name, value in self.arguments.items()},
            blocks={label: block.mapped(image) for label, block in self.blocks.items()},
            notes=carried(self.notes, images),
        )

    def substituted(self, replacements: Mapping[Expr, Expr]) -> Kernel:
        """With some nodes replaced wherever they occur. The replacements are taken as they are."""
        return self.mapped(rebuilt(self.roots, dict(replacements))) if replacements else self


def rebuilt(roots: Sequence[Expr], images: dict[Expr, Expr]) -> dict[Expr, Expr]:
    """Adds to `images` what each node below the roots becomes, given what some of them do."""
    for node in postorder(roots, images):
        images[node] = with_ordered_args(node, [images[arg] for arg in node.args]) if node.args else node
    return images


def carried(notes: Mapping[Expr, Note], images: Mapping[Expr, Expr]) -> dict[Expr, Note]:
    """The notes for what the expressions became. One that became another kind of node has no flags."""
    moved: dict[Expr, Note] = {}
    for old, note in notes.items():
        if (new := images.get(old, old)).args:
            note = note if new.op is old.op or not note.flags else Note(location=note.location)
            moved[new] = note.joined(moved.get(new))
    return moved
