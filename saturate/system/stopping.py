"""Ends the command at once on Ctrl-C or SIGTERM, and leaves nothing behind.

An exception can't be relied on for that: finalizers drop it, and an import that it cuts short raises another.
"""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from types import FrameType

INTERRUPTED = 128 + signal.SIGINT

_cleanups: dict[object, Callable[[], object]] = {}


@contextmanager
def undone_on_exit(cleanup: Callable[[], object]) -> Iterator[None]:
    """Calls `cleanup` when the block ends, or when a signal ends the command inside it. It may run twice."""
    key = object()
    try:
        _cleanups[key] = cleanup
        yield
    finally:
        try:
            cleanup()
        finally:
            _cleanups.pop(key, None)


def _exit(number: int, _: FrameType | None) -> None:
    for cleanup in reversed(list(_cleanups.values())):
        with suppress(Exception):
            cleanup()
    if number != signal.SIGINT:
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)
    os._exit(INTERRUPTED)


@contextmanager
def exiting_on_signals(for_good: bool) -> Iterator[None]:
    """Signals that are ignored or have a caller's handler stay so. `for_good` keeps ours after the block."""
    usual = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: signal.SIG_DFL}
    is_allowed = threading.current_thread() is threading.main_thread()
    taken = [number for number in usual if is_allowed and signal.getsignal(number) == usual[number]]
    before = {number: signal.signal(number, _exit) for number in taken}
    try:
        yield
    finally:
        for number in () if for_good else taken:
            signal.signal(number, before[number])
