"""What was done to a kernel, and where in its source."""

from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

from saturate.formats.llvm.kernels.locations import source_line
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.ir.expr import Expr, postorder, substitute
from saturate.ir.text.printer import describe
from saturate.passes.explain import WIDTH, rewrites_of
from saturate.passes.kernels.search import Candidate


class KernelChange(NamedTuple):
    kernel: str
    name: str
    """Of a pass over the skeleton, or of a rule."""
    what: str
    source: str = ""
    """As `file:line`, where there is debug information."""


@dataclass(frozen=True)
class KernelExplanation:
    """The changes in the order they were made."""

    changes: tuple[KernelChange, ...]

    @property
    def rules(self) -> list[str]:
        return list(dict.fromkeys(change.name for change in self.changes))

    def __repr__(self) -> str:
        lines = []
        for kernel, changes in groupby(self.changes, lambda change: change.kernel):
            lines.append(f"{kernel}:")
            lines += [f"  {x.name}: {x.what}" + f"  ({x.source})" * bool(x.source) for x in changes]
        return "\n".join(lines)


def changes_of(name: str, module: KernelModule, candidate: Candidate) -> list[KernelChange]:
    run, setting, locations = (
        candidate.run,
        candidate.setting,
        candidate.setting.locations(candidate.run.search),
    )
    found = [(step.name, step.what, step.location) for step in candidate.log if step.what]

    def location(*sides: Expr) -> str:
        classes = (run.search.graph.class_of(x) for x in reversed(postorder(sides)) if x.bits is None)
        return next((locations[k] for k in classes if k in locations), "")

    for rule, before, after in rewrites_of(run, run.search.graph.first_expressions()):
        sides = [describe(x, WIDTH) for x in substitute([before, after], setting.parts)]
        if sides[0] != sides[1]:
            found.append((rule, "  ->  ".join(sides), location(before, after)))
    changes = (KernelChange(name, rule, what, source_line(module.tree, at)) for rule, what, at in found)
    return list(dict.fromkeys(changes))
