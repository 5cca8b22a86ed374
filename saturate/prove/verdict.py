"""The outcome of a check."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

from saturate.ir.expr import Expr, distinct_names
from saturate.ir.types import DType, Number
from saturate.system.display import Displayed

type Status = Literal["proved", "tested", "refuted"]

ERROR_BOUNDS, DOUBLE_ROUNDING = "error bounds", "double rounding"


@dataclass(frozen=True)
class Counterexample:
    """Inputs on which two sides differ. Of two programs, the reference is the left side."""

    values: dict[str, Number]
    types: dict[str, DType]
    left: Number
    right: Number
    type: DType
    """The type of both sides."""
    where: str = ""
    """Which output or obligation of a program fails."""

    @staticmethod
    def of(inputs: Mapping[Expr, int], left: int, right: int, type_: DType, where: str) -> Counterexample:
        """From bit patterns."""
        names = distinct_names(inputs)
        values = {names[x]: x.type.decode(bits) for x, bits in inputs.items()}
        types = {names[x]: x.type for x in inputs}
        return Counterexample(values, types, type_.decode(left), type_.decode(right), type_, where)

    def __str__(self) -> str:
        inputs = ", ".join(f"{name}: {self.types[name]} = {value}" for name, value in self.values.items())
        if self.where:
            outcome = f"{self.where} is {self.right} but should be {self.left}"
        else:
            outcome = f"the left side is {self.left} but the right side is {self.right}"
        return f"with {inputs}, {outcome}" if inputs else outcome

    __repr__ = __str__


@dataclass(frozen=True, repr=False)
class Verdict(Displayed):
    """`proved` holds for all values, `tested` only for those tried, and `refuted` is known to be wrong."""

    name: str
    status: Status
    method: str
    inputs_tested: int = 0
    counterexample: Counterexample | None = None
    """Given with `refuted`, unless the fault is a condition that can never hold, or a bad listing."""
    caveats: tuple[str, ...] = ()
    """What it takes for granted, such as how it treats an approximation."""

    def __str__(self) -> str:
        if self.status == "refuted":
            return f"{self.name}: refuted: {self.counterexample or self.method}"
        extent = f" on {self.inputs_tested:,} inputs" if self.status == "tested" else ""
        return f"{self.name}: {self.status}{extent} ({self.method})" + "".join(f"; {x}" for x in self.caveats)


def about_approximations(nodes: Iterable[Expr]) -> list[str]:
    """The caveats that the approximations among these nodes call for."""
    constants: set[Expr] = set()
    names: dict[bool, set[str]] = {False: set(), True: set()}
    for node in nodes:
        if node.name is None and constants.issuperset(node.args):
            constants.add(node)
        if node.op.operator.approximate:
            names[node in constants].add(node.op.name)
    treatments = {False: "as unknown functions", True: "as correctly rounded on constants"}
    return [
        f"approximations ({', '.join(sorted(found))}) count {treatments[is_constant]}"
        for is_constant, found in names.items()
        if found
    ]


def combined(name: str, parts: Sequence[Verdict], inputs_tested: int, nodes: Iterable[Expr] = ()) -> Verdict:
    """One verdict from several: refuted if any is, else tested if any is, else proved.

    `nodes` are the checked expressions' nodes, operands first. Approximations among them add caveats.
    """
    for part in parts:
        if part.status == "refuted":
            return Verdict(name, "refuted", part.method, inputs_tested, part.counterexample)
    weakest = [part for part in parts if part.status == "tested"] or parts
    methods = sorted({method for part in weakest for method in part.method.split(", ")})
    status = weakest[0].status if weakest else "proved"
    caveats = [caveat for part in parts for caveat in part.caveats] + about_approximations(nodes)
    if ERROR_BOUNDS in methods:
        caveats.append("in an integer quotient, rcp may be one ulp from the correctly rounded value")
    if DOUBLE_ROUNDING in methods:
        caveats.append("Figueroa's theorem on rounding twice is taken as known")
    if "reals" in methods:
        caveats.append("over the reals nothing rounds, and approximations count as exact")
    method = ", ".join(methods) or "nothing to prove"
    return Verdict(name, status, method, inputs_tested, None, tuple(dict.fromkeys(caveats)))
