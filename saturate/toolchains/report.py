"""The gains of a build or a run, as a table and as a page."""

import os
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

from saturate.errors import InputError
from saturate.ir.text.printer import counted
from saturate.toolchains.journal import latest
from saturate.toolchains.request import KernelGain
from saturate.views.diagram import escaped, printable
from saturate.views.document import document
from saturate.views.grids import Grid

NOTE = "Slots are counted for a wave in the compiler's own assembly, not timed on a GPU."
SAVINGS_NOTE = "A pass saves what the kernel costs more without it, so savings overlap."
SHOWN_SAVINGS = 3
FIGURES = ("slots", "after", "ratio", "registers", "registers after")
STYLE = """table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th { border-bottom: 1px solid }
td:first-child, summary { overflow-wrap: anywhere; min-width: 20em }
tbody tr:nth-child(even) { background: #8881 }
details > :not(summary) { margin-left: 1.5em !important }"""


class GainReport:
    """What became of each kernel of a build or a run. It prints as a table, also in a notebook."""

    def __init__(self, kernels: Iterable[KernelGain], title: str) -> None:
        self.kernels, self.title = tuple(dict.fromkeys(kernels)), title

    @property
    def cost(self) -> float:
        """Issue slots of a wave, summed over the kernels. Each counts once, however often it runs."""
        return round(sum(kernel.cost or 0 for kernel in self.kernels), 1)

    @property
    def baseline_cost(self) -> float:
        """The same without saturate."""
        return round(sum(kernel.baseline_cost or 0 for kernel in self.kernels), 1)

    @property
    def summary(self) -> str:
        rewritten = sum(kernel.verdict in ("proved", "tested") for kernel in self.kernels)
        line = f"{self.title}: rewrote {rewritten} of {counted(len(self.kernels), 'kernel')}"
        if not self.baseline_cost:
            return line
        before, after = self.baseline_cost, self.cost
        return (
            f"{line}; {before:.10g} issue slots before, {after:.10g} after ({1 - after / before:.0%} saved)"
        )

    @cached_property
    def _names(self) -> dict[str, str]:
        """Those of C++ as in their source, where binutils can tell."""
        names = {kernel.name: kernel.name for kernel in self.kernels}
        mangled = [name for name in names if name.startswith("_Z") and name.isidentifier()]
        if mangled and shutil.which("c++filt"):
            given = "\n".join(mangled)
            done = subprocess.run(["c++filt", "-p"], input=given, capture_output=True, text=True, check=False)
            names |= zip(mangled, done.stdout.splitlines(), strict=False)
        return names

    def _grid(self) -> Grid:
        def cells(kernel: KernelGain) -> list[str]:
            before, after = kernel.baseline_cost, kernel.cost
            figures = [f"{x:.10g}" if x is not None else "-" for x in (before, after)]
            figures.append(f"{after / before:.2f}" if before and after else "-")
            figures += ["-" if x is None else str(x) for x in (kernel.baseline_registers, kernel.registers)]
            paid = ", ".join(f"{x.name} {x.slots:.10g}" for x in kernel.savings[:SHOWN_SAVINGS])
            remark = kernel.reason if kernel.cost == kernel.baseline_cost else paid
            return [
                self._names[kernel.name],
                kernel.source,
                kernel.processor,
                *figures,
                kernel.verdict,
                remark,
            ]

        headings = ["kernel", "from", "for", *FIGURES, "verdict", "slots saved by"]
        return Grid(headings, list(map(cells, self._by_gain)), FIGURES)

    @property
    def _by_gain(self) -> list[KernelGain]:
        return sorted(self.kernels, key=lambda kernel: (kernel.cost or 0) - (kernel.baseline_cost or 0))

    def __str__(self) -> str:
        table = [self._grid().as_text(), ""] if self.kernels else []
        return "\n".join([*table, printable(self.summary), *[NOTE, SAVINGS_NOTE] * bool(self.kernels)])

    __repr__ = __str__

    def _details(self) -> Iterator[str]:
        for kernel in (kernel for kernel in self._by_gain if kernel.cost != kernel.baseline_cost):
            lines = [[x.name, f"{x.slots:.10g}", x.what] for x in kernel.savings]
            title = escaped(f"{self._names[kernel.name]} for {kernel.processor}, from {kernel.source}")
            verdict = escaped(f"{kernel.verdict}; {kernel.reason}".removesuffix("; "))
            table = Grid(["rewrite", "slots saved", "what"], lines, ["slots saved"]).as_html()
            yield f"<details><summary>{title}</summary>{table}<p>{verdict}</p></details>"

    def _repr_html_(self) -> str:
        parts = [f"<p><b>{escaped(self.summary)}</b></p>", self._grid().as_html()]
        return "\n".join(["<div>", *parts, f"<p>{NOTE} {SAVINGS_NOTE}</p>", *self._details(), "</div>"])

    def to_html(self) -> str:
        """One page that needs no network."""
        return document(f"saturate: {self.title}", STYLE, self._repr_html_())

    def to_json(self) -> list[dict[str, Any]]:
        """The records that `saturate report --json` prints."""
        return [kernel.to_json() for kernel in self.kernels]


def recorded(place: str | None) -> GainReport:
    """That of what ran in a folder or below it, or of one script.

    By default the folder is the current one, or if nothing ran there, that of the last build or run.
    """
    runs, wanted = latest(), Path(place or os.curdir).resolve()

    def is_wanted(folder: str, unit: str) -> bool:
        return Path(folder).is_relative_to(wanted) or Path(folder, unit).resolve() == wanted

    if place is None and runs and not any(is_wanted(*origin[:2]) for origin in runs):
        wanted = Path([*runs][-1].folder)
    found = [gain for origin, gains in runs.items() if is_wanted(*origin[:2]) for gain in gains]
    if place is not None and not found and not wanted.exists():
        raise InputError(f"{place}: no such folder or script")
    return GainReport(found, str(wanted))
