"""`enable`, and the handle that it returns."""

import importlib
from collections.abc import Iterable
from contextlib import ExitStack
from typing import Self

from saturate.errors import InputError, unknown
from saturate.passes.effort import effort_named
from saturate.passes.kernels.optional import left_out
from saturate.system.deadline import deadline_of
from saturate.toolchains.report import GainReport
from saturate.toolchains.request import HookSettings, KernelGain, is_switched_off
from saturate.toolchains.session import HookSession

FRAMEWORKS = ("triton", "tinygrad")
"""Each is a module here with a context manager `hooked(session)`."""

_handles: dict[str, list["HookHandle"]] = {name: [] for name in FRAMEWORKS}
"""Those that are not disabled. Only the last has its hooks in place."""


def checked_settings(
    effort: str | None, time_limit: float | None, without: Iterable[str] | None
) -> HookSettings:
    settings = HookSettings.of(effort, time_limit, without)
    effort_named(settings.effort), deadline_of(settings.time_limit), left_out(settings.without)
    return settings


def enable(
    framework: str,
    *,
    effort: str | None = None,
    time_limit: float | None = None,
    without: Iterable[str] | None = None,
) -> "HookHandle":
    """From now on, `triton` or `tinygrad` has its kernels for AMD made cheaper as it compiles them.

    `time_limit` is in seconds for a kernel, and `without` names passes to leave out. The defaults come from
    the environment. A kernel that fails, is late or is not shown equal stays as it was, with a warning.
    """
    if framework not in FRAMEWORKS:
        raise InputError(unknown("framework", framework, FRAMEWORKS))
    return HookHandle(framework, checked_settings(effort, time_limit, without))


class HookHandle:
    """What `enable` returns. As a context manager it disables itself at the end, and still reports then."""

    def __init__(self, framework: str, settings: HookSettings) -> None:
        self.framework, self._session, self._hooks = framework, HookSession.new(settings), ExitStack()
        handles = _handles[framework]
        for earlier in handles[-1:]:
            earlier._hooks.close()
        self._put_in_place()
        handles.append(self)

    def _put_in_place(self) -> None:
        if not is_switched_off():
            module = importlib.import_module(f"{__package__}.{self.framework}")
            self._hooks.enter_context(module.hooked(self._session))

    def disable(self) -> None:
        """Later compiles are the framework's own again, or those of an earlier handle."""
        handles = _handles[self.framework]
        is_last = self in handles[-1:]
        handles[:] = [handle for handle in handles if handle is not self]
        self._hooks.close()
        if is_last and handles:
            handles[-1]._put_in_place()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.disable()

    def report(self) -> GainReport:
        """What was gained so far, also on kernels that came from a cache on disk."""
        return GainReport(self._session.journal.gains(), self.framework)

    @property
    def kernels(self) -> tuple[KernelGain, ...]:
        return self.report().kernels

    def __str__(self) -> str:
        return str(self.report())

    def __repr__(self) -> str:
        return f"HookHandle({self.report().summary})"

    def _repr_html_(self) -> str:
        return self.report()._repr_html_()
