"""The e-graph behind a result."""

from __future__ import annotations

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING, Any

from saturate.errors import InputError, SaturateError
from saturate.machine.costs import CostModel
from saturate.machine.targets.target import Target, TargetLike, labelled
from saturate.machine.targets.target import target as find_target
from saturate.machine.tiling import Tiling
from saturate.views.history import Snapshot, last_iteration
from saturate.views.subjects import ViewSubject

if TYPE_CHECKING:
    from anywidget import AnyWidget

    from saturate.views.diagram import Diagram
    from saturate.views.frames import Frame

MAX_CLASSES = 30


class EGraph:
    """The e-graph that a result was extracted from. It shows itself in a notebook.

    For another `target`, costs and pictures are those of the same source optimized anew for that target.
    """

    def __init__(self, subject: ViewSubject) -> None:
        self._subject, self._graph = subject, subject.run.search.graph
        self._others: dict[Target, EGraph] = {}
        self._frames: dict[int, Frame] = {}

    @property
    def iterations(self) -> int:
        """How many rounds of rewriting grew it."""
        return last_iteration(self._subject.run.search)

    @property
    def class_count(self) -> int:
        return len(self._final.classes)

    @property
    def node_count(self) -> int:
        return self._final.node_count

    def cost(self, target: TargetLike | None = None, *, iteration: int | None = None) -> float | None:
        """That of the code extracted after an iteration, by default the last. None if there is no code."""
        return self._frame(target, iteration).listed.cost

    def to_json(self, target: TargetLike | None = None) -> dict[str, Any]:
        """In egraph-serialize form, which `saturate extract` reads. Every operator costs 1.

        With a `target` the nodes are its instructions for this same e-graph, at their costs: a list, if the
        target has several resources.
        """
        from saturate.views import serialize

        if target is None:
            return serialize.operators(self._final)
        subject, (graph, roots, _, _, tiles) = self._subject, self._final.search
        costs = subject.costs(graph) if (gpu := find_target(target)) is subject.target else CostModel(gpu)
        return serialize.instructions(Tiling(graph, costs, list(subject.layout.inputs), roots, given=tiles))

    def to_svg(
        self,
        target: TargetLike | None = None,
        *,
        iteration: int | None = None,
        max_classes: int = MAX_CLASSES,
        alternatives: bool = True,
    ) -> str:
        """A picture of at most `max_classes` classes. Without `alternatives`, only of extracted nodes."""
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

    def to_html(self, targets: Iterable[TargetLike] | None = None, *, max_classes: int | None = None) -> str:
        """The interactive view as one page that needs no network.

        It has the result's target and `targets`, which for a program are agx and rdna3 by default. It opens
        with `max_classes` classes, by default as many as can be read. All others can be reached from there.
        """
        from saturate.views.viewer import page

        return page(self._subject.name, self._html(self._scene(targets, max_classes)))

    def widget(
        self, targets: Iterable[TargetLike] | None = None, *, max_classes: int | None = None
    ) -> AnyWidget:
        """What `to_html` shows, for a notebook."""
        from saturate.views.widget import EGraphWidget

        scene = self._scene(targets, max_classes)
        return EGraphWidget(scene=scene, bundle=self._bundle(scene))

    def __repr__(self) -> str:
        return (
            f"EGraph({self._subject.name!r} for {self._subject.target.name}: classes={self.class_count}, "
            f"nodes={self.node_count}, iterations={self.iterations})"
        )

    def _repr_mimebundle_(self, **_: Any) -> tuple[dict[str, Any], dict[str, Any]]:
        return self._bundle(self._scene(None, None)), {}

    def _bundle(self, scene: str) -> dict[str, Any]:
        """The picture on its own is for what shows no HTML, such as an export to PDF."""
        return {"text/html": self._html(scene), "image/svg+xml": self._still, "text/plain": repr(self)}

    @cached_property
    def _still(self) -> str:
        return self.to_svg(alternatives=False)

    def _html(self, scene: str) -> str:
        from saturate.views.markup import image
        from saturate.views.viewer import fragment

        return fragment(scene, image(self._still, "The extracted part of the e-graph"))

    @cached_property
    def _final(self) -> Snapshot:
        return Snapshot(self._subject.run.search, self.iterations)

    def _for(self, target: TargetLike | None) -> EGraph:
        if target is None or (gpu := find_target(target)) is self._subject.target:
            return self
        if gpu not in self._others:
            self._others[gpu] = EGraph(self._subject.made_for(gpu))
        return self._others[gpu]

    def _frame(self, target: TargetLike | None, iteration: int | None) -> Frame:
        """Another target's e-graph may stop growing sooner. It then stays as it is."""
        from saturate.views.frames import Frame

        egraph = self._for(target)
        most = max(self.iterations, egraph.iterations)
        if iteration is not None and iteration not in range(most + 1):
            raise InputError(f"the iteration must be from 0 to {most}, not {iteration!r}")
        number = min(most if iteration is None else int(iteration), egraph.iterations)
        if number not in egraph._frames:
            egraph._frames[number] = Frame(egraph._subject, number)
        return egraph._frames[number]

    def _figure(
        self, target: TargetLike | None, iteration: int | None, max_classes: int, alternatives: bool
    ) -> Diagram:
        from saturate.views.excerpt import excerpt

        _check(max_classes)
        return excerpt(self._frame(target, iteration), max_classes, alternatives)

    def _scene(self, targets: Iterable[TargetLike] | None, max_classes: int | None) -> str:
        from saturate.views.scene import target_scene
        from saturate.views.viewer import packed

        if max_classes is not None:
            _check(max_classes)
        subject, views = self._subject, []
        given = [targets] if isinstance(targets, str | Target) else targets
        usual = (name for name in subject.usual_targets if name != subject.target.name)
        for name, target in labelled([subject.target, *(usual if given is None else given)]).items():
            try:
                egraph = self._for(target)
            except SaturateError as error:
                views.append({"name": name, "error": str(error)})
            else:
                views.append(
                    target_scene(name, [egraph._frame(None, k) for k in range(egraph.iterations + 1)])
                )
        return packed({"name": subject.name, "classCount": max_classes, "targets": views})


def _check(max_classes: int) -> None:
    if not (isinstance(max_classes, int) and max_classes > 0):
        raise InputError(f"max_classes must be a whole number above 0, not {max_classes!r}")
