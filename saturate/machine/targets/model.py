"""What a target is made of."""

from __future__ import annotations

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import Enum
from functools import cached_property
from typing import Literal, NamedTuple

from saturate.ir.expr import Expr, substitute
from saturate.ir.types import DType, bool_
from saturate.machine.targets.template import Template

type Role = Literal["instruction", "alias", "form", "modifier"]
"""instruction  Computes a value into a register.
alias        Names words that are already in registers as a value of another type. It emits nothing.
form         One way to write an operand, such as a half register, a negation or an immediate.
modifier     Changes what an instruction does with its result, such as clamping it.
"""

DESTINATION = "d"


class Bank(Enum):
    """The kinds of register that a value can live in."""

    VECTOR = "vector"
    """A word for each lane."""
    SCALAR = "scalar"
    """One word for all lanes, and so only for a uniform value."""
    MASK = "mask"
    """A bit for each lane."""


class Cost(NamedTuple):
    usage: tuple[float, ...]
    """Use of each of the target's resources."""
    source: str


class Hazard(NamedTuple):
    """What must come between an instruction and a use of its result, where the hardware doesn't see to it."""

    slots: int = 0
    """So many other instructions, for which no-ops stand in."""
    readers: str = ""
    """How the mnemonics that must wait begin."""
    wait: str = ""
    """An instruction that listings leave out, but that inline assembly needs."""


@dataclass(frozen=True, eq=False)
class OperandKind:
    """A set of forms that an operand may take."""

    type: DType
    includes: tuple[OperandKind, ...] = ()
    """Kinds whose forms are allowed here too."""

    @cached_property
    def closure(self) -> tuple[OperandKind, ...]:
        return (*dict.fromkeys(inner for kind in self.includes for inner in kind.closure), self)


@dataclass(frozen=True, eq=False)
class Parameter:
    name: str
    variable: Expr
    """Stands for the operand in the meaning."""
    kind: OperandKind | None = None
    """None for a plain register or a constant."""
    is_constant: bool = False


@dataclass(frozen=True, eq=False)
class Definition:
    """The one entry of an instruction, alias, form or modifier."""

    name: str
    role: Role
    parameters: tuple[Parameter, ...]
    """A modifier's first is the result that it modifies, and one named `keep` starts out in its register."""
    meaning: Expr
    requirements: tuple[Expr, ...]
    """The limits on its operands. Outside them the meaning claims nothing."""
    place: str
    syntax: Template = field(default_factory=lambda: Template(""))
    """A modifier has one if some float modes ignore it: the instruction that does its work in any mode."""
    fields: Mapping[str, str] = field(default_factory=dict)
    """Text that a form or modifier lends to the instruction's syntax."""
    cost: Cost | None = None
    kind: OperandKind | None = None
    """The kind that a form belongs to."""
    is_literal: bool = False
    """A form that takes one of an instruction's few literal slots."""
    modifiers: tuple[Definition, ...] = ()
    """Those that an instruction takes, in the order in which they act."""
    needs_modifier: bool = False
    """The instruction writes half a register, so a modifier must say which half."""
    part: str | None = None
    """The half of the destination that a modifier has the instruction write."""
    temporaries: tuple[DType, ...] = ()
    twin: Definition | None = None
    """The entry with the same text, whose result is this one's temporary and the other way round."""
    words: tuple[int, ...] = ()
    """For each word of an alias, its position among the words of the operands."""
    licences: frozenset[str] = frozenset()
    """What the math mode must grant for the instruction to count as having its meaning."""
    is_scalar: bool = False
    """The instruction runs once for all lanes, on scalar registers."""
    cpp: Template | None = None
    """HIP C++ over its operands, where clang would not find it in its meaning."""
    llvm: Template | None = None
    """Lines of LLVM IR, where llc would not find it in its meaning. `{t0}` is the first line's result."""

    def __repr__(self) -> str:
        return f"<{self.role} {self.mnemonic or self.name}>"

    @property
    def type(self) -> DType:
        return self.meaning.type.signless

    @cached_property
    def kinds(self) -> tuple[OperandKind | None, ...]:
        return tuple(parameter.kind for parameter in self.parameters)

    @cached_property
    def positions(self) -> dict[str, int]:
        return {parameter.name: position for position, parameter in enumerate(self.parameters)}

    @property
    def mnemonic(self) -> str:
        return self.syntax.mnemonic if self.role == "instruction" else ""

    def can_follow(self, modifiers: Sequence[Definition]) -> bool:
        """Whether this modifier can act after those: none names a half, or fills a field that it needs."""
        mine = {name for name, text in self.fields.items() if text}
        return not any(other.part or any(map(other.fields.get, mine)) for other in modifiers)

    def instantiate(self, args: Sequence[Expr]) -> list[Expr]:
        """The meaning, then the requirements, for these operands."""
        given = {parameter.variable: arg for parameter, arg in zip(self.parameters, args, strict=True)}
        return substitute([self.meaning, *self.requirements], given)


@dataclass(frozen=True, eq=False)
class Selection:
    """Says that a definition applied to `args` implements `left` wherever the conditions hold."""

    name: str
    left: Expr
    conditions: tuple[Expr, ...]
    constants: frozenset[Expr]
    definition: Definition
    args: tuple[Expr, ...]
    """Each is a part of `left` or is computed from its constants."""
    licences: frozenset[str] = frozenset()


def amount(cost: float, unit: str) -> str:
    """As in "2 issue slots" and "1 issue slot"."""
    return f"{cost:.10g} " + (re.sub(r"(?<=\w{3})s\b", "", unit, count=1) if cost == 1 else unit)


@dataclass(frozen=True)
class Machine:
    """A target's settings."""

    resources: tuple[str, ...] = ("cycles",)
    """A listing costs as much as its busiest resource."""
    unit: str = "cycles"
    resource_units: tuple[str, ...] = ()
    """What each of several resources is counted in, where its name doesn't say."""
    registers: int = 0
    word: str = ""
    """The syntax of register `{n}`; `low` and `high` are its halves, and `pair` joins it to `{m}`."""
    low: str = ""
    high: str = ""
    pair: str = ""
    pair_alignment: int = 1
    copy: str = ""
    """The free move of word `{s}` to word `{d}`."""
    masks: int = 0
    """How many bools fit in lane masks; with none, a bool is a word that holds 0 or 1."""
    mask: str = ""
    mask_words: int = 1
    """The registers of one lane mask."""
    nop: str = ""
    """Idles for `{n}` + 1 slots."""
    literals: int = 0
    """Distinct literals that one instruction may hold."""
    shift_add: int = 0
    """The longest shift that an add takes for free, if multiplies are dear enough to search for chains."""
    subnormal_integers: bool = False
    """Whether to offer integer arithmetic on f16 subnormals, if the float unit is the cheap one."""
    upper_case_hex: bool = False
    """Whether listings write 0x200B20 rather than 0x200b20."""
    processor: str = ""
    """LLVM's name for it, if LLVM knows it."""
    siblings: tuple[str, ...] = ("",)
    """How the names of the processors begin whose whole kernels it optimizes."""
    kernels: str = ""
    """The part to include for whole kernels, if it can optimize them."""
    wave: int = 32
    """The lanes of a wave, unless a kernel asks for another number."""
    register_file: int = 0
    """The vector registers of a lane that all waves of a SIMD share, ..."""
    register_granule: int = 1
    """... how many are given out at a time, ..."""
    most_waves: int = 0
    """... and the waves that it holds at most."""
    buffer_format: int = 0
    """The last word of the descriptor of a raw buffer."""
    load_reach: int = 0
    """A global access adds a constant from minus this to one less than this for free."""
    has_row_swaps: bool = False
    """Whether lanes can swap by `row_xmask` and `v_permlanex16_b32`."""
    before_asm: str = ""
    """The lines that keep inline assembly clear of the hazards of any code before it, ..."""
    after_asm: str = ""
    """... and after it."""

    def usage_text(self, usage: Iterable[float]) -> str:
        """As in "5 issue slots, 4 IC-pipe cycles"."""
        units = self.resource_units if len(self.resource_units) == len(self.resources) else self.resources
        pairs = zip(usage, units if units[1:] else [self.unit], strict=True)
        return ", ".join(amount(use, unit) for use, unit in pairs)

    def in_mask(self, type_: DType) -> bool:
        return type_ is bool_ and self.masks > 0

    def style_of(self, type_: DType, style: str | None) -> str:
        """The setting that spells the register of such a value, in a hole of that style."""
        if style:
            return "word" if style in ("0", "1") else style
        return {64: "pair", 16: "low"}.get(type_.bits, "mask" if self.in_mask(type_) else "word")

    def with_its_hex(self, text: str) -> str:
        """The text with its hexadecimal digits in the case that this machine's assembler needs."""
        if not self.upper_case_hex:
            return text
        return re.sub(r"(?<=\b0x)[0-9a-fA-F]+\b", lambda digits: digits[0].upper(), text)

    def naming(self, setting: str, register: int) -> str:
        """A register as that setting spells it."""
        number, syntax = register * (self.mask_words if setting == "mask" else 1), str(getattr(self, setting))
        return syntax.replace("{n}", str(number)).replace("{m}", str(number + 1))

    def copying(self, to: int, source: int) -> str:
        return self.copy.replace("{d}", self.naming("word", to)).replace("{s}", self.naming("word", source))

    def idle(self, slots: int) -> str:
        return self.nop.replace("{n}", str(slots - 1))
