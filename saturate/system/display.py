"""Lets a value of a low layer show itself, though the code that prints and draws it lies above."""

from collections.abc import Callable
from typing import ClassVar, Protocol


class Renderer(Protocol):
    def as_text(self, value: object) -> str: ...

    def as_html(self, value: object) -> str: ...


class Displayed:
    __slots__ = ()

    _renderer: ClassVar[Callable[[], Renderer]]
    """The package sets this as it is imported."""

    def __repr__(self) -> str:
        return Displayed._renderer().as_text(self)

    def _repr_html_(self) -> str:
        return Displayed._renderer().as_html(self)
