"""What a computed rewrite may ask about costs. No pass keeps a table of its own."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from functools import cached_property, lru_cache
from statistics import fmean
from typing import NamedTuple

from saturate.ir.expr import Expr, generated, make, postorder, variables
from saturate.ir.opcode import Opcode
from saturate.ir.signless import build, number
from saturate.ir.types import DType, u32

TYPICAL_CONSTANT = 7
TYPICAL_FACTOR = 45
"""It is no power of two, and not next to one."""
SPARE_BITS = 12
"""A typical operand is an index, which leaves so many bits of its word unused."""


LOGIC = ("and", "or", "xor", "not")


class Gate(NamedTuple):
    """A bitwise formula that is one instruction."""

    formula: Expr
    operands: tuple[Expr, ...]
    """In order of first use."""
    cost: int
    """As a multiple of the cheapest gate's."""

    @property
    def on_words(self) -> Expr:
        words = {x: generated("unknown", f"word {k}", u32) for k, x in enumerate(self.operands)}
        for node in postorder([self.formula], words):
            words[node] = build(node.op.name, u32, *[words[arg] for arg in node.args])
        return words[self.formula]


def _typical(type_: DType, position: int) -> Expr:
    bounds = (0, type_.unsigned.max >> SPARE_BITS) if type_.is_integer and type_.bits >= 32 else None
    return generated("unknown", f"operand {position}", type_.signless, bounds)


class Prices(ABC):
    """Estimates for choosing which forms to offer. All derive from `usage`; extraction has the last word."""

    is_of_a_machine = False
    shift_add = 0
    subnormal_integers = False
    """These two are the settings of the same names in a target file."""

    def __init__(self) -> None:
        self.of_term = lru_cache(1 << 12)(self._of_term)
        self.gates = lru_cache(None)(self._gates)
        self._of_expression = lru_cache(None)(self._mean_usage)
        self._of_opcode = lru_cache(None)(self._with_typical_operands)

    @abstractmethod
    def usage(self, expr: Expr) -> tuple[float, ...]:
        """The use of each resource for computing a small signless expression as it is written."""

    def has(self, operator: str) -> bool:
        """Whether an operator from outside the core, such as `dot4`, is worth offering."""
        return False

    def _formulas(self, type_: DType) -> Iterable[tuple[Expr, float]]:
        """Some expressions that are one instruction, with their prices."""
        a, b = (generated("unknown", name, type_) for name in "ab")
        return [(build("not", type_, a), 1), *((build(name, type_, a, b), 1) for name in LOGIC[:3])]

    def _gates(self, type_: DType) -> tuple[Gate, ...]:
        def is_gate(formula: Expr) -> bool:
            nodes = postorder([formula])
            is_logic = all(x.type.signless is type_ and (x.name or x.op.name in LOGIC) for x in nodes)
            return is_logic and bool(formula.args) and len(variables([formula])) <= 3

        found = [(formula, price) for formula, price in self._formulas(type_) if is_gate(formula)]
        unit = min((price for _, price in found), default=1) or 1
        return tuple(Gate(x, tuple(variables([x])), max(round(price / unit), 1)) for x, price in found)

    def _mean_usage(self, expr: Expr) -> float:
        """Which resource will be the busiest isn't known yet, so all that the expression uses count alike."""
        return fmean([use for use in self.usage(expr) if use] or [0])

    def of_operator(self, node: Expr) -> float:
        """The price of the node's own operator, on typical operands."""
        return self._of_opcode(node.op, *[arg.bits is not None for arg in node.args]) if node.args else 0

    def _with_typical_operands(self, op: Opcode, *are_constant: bool) -> float:
        operands = [
            number(TYPICAL_CONSTANT, type_) if is_constant and type_.is_integer else _typical(type_, k)
            for k, (type_, is_constant) in enumerate(zip(op.operands, are_constant, strict=True))
        ]
        return self._mean_usage(make(op, *operands))

    def _of_term(self, k: int) -> float:
        """The price of adding `k` times a value to a sum."""
        return min(map(self._of_expression, _term_spellings(k)))

    @cached_property
    def multiplies(self) -> tuple[float, float, float]:
        """What a multiply-add costs in adds: on the resource that it uses least, on average, and at most."""
        uses = [
            use / (self.of_term(1) or 1) for use in self.usage(_term_spellings(TYPICAL_FACTOR)[0]) if use
        ] or [0]
        return min(uses), fmean(uses), max(uses)


def _term_spellings(k: int) -> list[Expr]:
    total, x = _typical(u32, 0), _typical(u32, 1)
    spellings = [build("add", u32, total, build("mul", u32, x, TYPICAL_FACTOR))]
    if abs(k).bit_count() == 1:
        shifted = x if abs(k) == 1 else build("shl", u32, x, abs(k).bit_length() - 1)
        spellings.append(build("add" if k > 0 else "sub", u32, total, shifted))
    return spellings


class OperatorCount(Prices):
    """The prices of `simplify`: every operator costs one."""

    def usage(self, expr: Expr) -> tuple[float, ...]:
        return (sum(bool(node.args) for node in postorder([expr])),)
