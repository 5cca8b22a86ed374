"""What the hooks in one process share with those in its workers."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple

from saturate.toolchains.journal import Journal
from saturate.toolchains.optimizing import complaints, warn
from saturate.toolchains.request import HookSettings, KernelGain

_warned: set[tuple[Journal, str]] = set()


class HookSession(NamedTuple):
    settings: HookSettings
    journal: Journal

    @classmethod
    def new(cls, settings: HookSettings) -> "HookSession":
        return cls(settings, Journal.new(next(iter(getattr(sys, "argv", ())), "") or "python"))

    def record(self, gains: Iterable[KernelGain]) -> None:
        """A reason for failing is told once, since a model has hundreds of kernels."""
        self.journal.append(gains := list(gains))
        for reason, message in complaints(gains):
            if (self.journal, reason) not in _warned:
                _warned.add((self.journal, reason))
                warn(message)


@contextmanager
def replaced(owner: object, name: str, value: object) -> Iterator[None]:
    """What someone else has put there in the meantime stays."""
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        if getattr(owner, name) is value:
            setattr(owner, name, before)
