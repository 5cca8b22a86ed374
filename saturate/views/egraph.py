"""The e-graph behind a result."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from saturate.errors import InputError, UnsupportedError
from saturate.ir.expr import Expr
from saturate.machine.costs import CostModel
from saturate.machine.registers import Line
from saturate.machine.targets.target import Target, TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.machine.tiling import Tiling
from saturate.passes.run import Run

if TYPE_CHECKING:
    from anywidget import AnyWidget

    from saturate.views.choice import Choice
    from saturate.views.diagram import Diagram
    from saturate.views.history import Snapshot

MAX_CLASSES = 30
USUAL_TARGETS = ("agx", "rdna3")


class Own(NamedTuple):
    """How a kernel's e-graph is priced and listed, for which the target alone doesn't tell."""

    costs: CostModel
    lines: list[Line]


class EGraph:
    """The e-graph that a result was extracted from. It shows itself in a notebook.

    Pictures hold at most `max_classes` classes, those around the extracted program, and say what is left out.
    A `target` other than the result's extracts from this same e-graph, so `optimize` may do better for it.
    """

    def __init__(self, name: str, run: Run, inputs: Iterable[Expr], own: Own | None = None) -> None:
        self._name, self._run, self._graph, self._inputs = name, run, run.search.graph, list(inputs)
        self._own = own
        self._choices: dict[Target, Choice] = {}

    @property
    def iterations(self) -> int:
        """How many rounds of rewriting grew it."""
        return max(len(self._run.search.stats.iterations) - 1, 0)

    @property
    def class_count(self) -> int:
        return len(self._final.classes)

    @property
    def node_count(self) -> int:
        return self._final.node_count

    def to_json(self, target: TargetLike | None = None) -> dict[str, Any]:
        """In egraph-serialize form, which `saturate extract` reads. Every operator costs 1.

        With a `target` the nodes are its instructions at their costs: a list, if it has several resources.
        """
        from saturate.views import serialize

        if target is None:
            return serialize.operators(self._final)
        return serialize.instructions(self._tiling(find_target(target)))

    def to_svg(
        self,
        target: TargetLike | None = None,
        *,
        iteration: int | None = None,
        max_classes: int = MAX_CLASSES,
        alternatives: bool = True,
    ) -> str:
        """A picture, by default of the last iteration. Without `alternatives`, only extracted nodes."""
        from saturate.views.svg import to_svg

        return to_svg(self._figure(target, iteration, max_classes, alternatives))

    def to_dot(
        self,
        target: TargetLike | None = None,
        *,
        iteration: int | None = None,
        max_classes: int = MAX_CLASSES,
        alternatives: bool = True,
    ) -> str:
        """What `to_svg` shows, in Graphviz's language."""
        from saturate.views.diagram import to_dot

        return to_dot(self._figure(target, iteration, max_classes, alternatives))

    def to_html(self, targets: Iterable[TargetLike] | None = None, *, max_classes: int = MAX_CLASSES) -> str:
        """The interactive view as one page that needs no network."""
        from saturate.views.viewer import page

        return page(self._scene(targets, max_classes))

    def widget(
        self, targets: Iterable[TargetLike] | None = None, *, max_classes: int = MAX_CLASSES
    ) -> AnyWidget:
        """The interactive view for a notebook, for the result's target and `targets` (or agx and rdna3)."""
        from saturate.views.widget import EGraphWidget

        return EGraphWidget(scene=self._scene(targets, max_classes))

    def __repr__(self) -> str:
        return (
            f"EGraph({self._name!r} for {self._run.code.target.name}: classes={self.class_count}, "
            f"nodes={self.node_count}, iterations={self.iterations})"
        )

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        data, metadata = self.widget()._repr_mimebundle_(**options) or ({}, {})
        # Where no kernel runs, as on GitHub, the picture stands in for the widget.
        return data | {"text/plain": repr(self), "image/svg+xml": self.to_svg()}, metadata

    @cached_property
    def _final(self) -> Snapshot:
        from saturate.views.history import Snapshot

        return Snapshot(self._graph, self._run.search.roots, self.iterations)

    def _snapshot(self, iteration: int | None) -> Snapshot:
        from saturate.views.history import Snapshot

        if iteration is None or iteration == self.iterations:
            return self._final
        if iteration not in range(self.iterations):
            raise InputError(f"the iteration must be from 0 to {self.iterations}, not {iteration!r}")
        return Snapshot(self._graph, self._run.search.roots, iteration)

    def _tiling(self, target: Target) -> Tiling:
        costs = self._own.costs if self._own and target is self._run.code.target else CostModel(target)
        search = self._run.search
        return Tiling(self._graph, costs, self._inputs, search.roots, given=search.tiles)

    def _choice(self, target: Target) -> Choice:
        from saturate.views.choice import Choice

        if target not in self._choices:
            code, lines = self._run.code, self._own and self._own.lines
            tiling = self._tiling(target)
            self._choices[target] = Choice(tiling, code, lines) if target is code.target else Choice(tiling)
        return self._choices[target]

    def _headline(self, choice: Choice) -> str:
        from saturate.views.diagram import printable

        target, own = choice.target, self._run.code.target
        text = f"{printable(target.name)}: modelled cost {choice.code.cost:g} {target.machine.unit}"
        return text if target is own else f"{text}, in the e-graph that was built for {printable(own.name)}"

    def _figure(
        self, target: TargetLike | None, iteration: int | None, max_classes: int, alternatives: bool
    ) -> Diagram:
        from saturate.views.diagram import printable
        from saturate.views.excerpt import Excerpt

        choice = self._choice(self._run.code.target if target is None else find_target(target))
        diagram = Excerpt(self._snapshot(iteration), choice, _checked(max_classes), alternatives).diagram()
        title = f"{printable(self._name)} on {self._headline(choice)}. Orange nodes are extracted."
        return diagram._replace(caption=(title, *diagram.caption))

    def _scene(self, targets: Iterable[TargetLike] | None, max_classes: int) -> dict[str, Any]:
        from saturate.views import viewer

        usual = () if self._own else USUAL_TARGETS
        wanted = [targets] if isinstance(targets, str | Target) else usual if targets is None else targets
        snapshots, views = list(map(self._snapshot, range(self.iterations + 1))), []
        for target in dict.fromkeys([self._run.code.target, *map(find_target, wanted)]):
            try:
                choice = self._choice(target)
            except UnsupportedError as error:
                views.append({"name": target.name, "error": str(error)})
            else:
                views.append(
                    viewer.target_view(choice, self._headline(choice), snapshots, _checked(max_classes))
                )
        return {"name": self._name, "targets": views}


def _checked(max_classes: int) -> int:
    if not (isinstance(max_classes, int) and max_classes > 0):
        raise InputError(f"max_classes must be a whole number above 0, not {max_classes!r}")
    return max_classes
