"""A time limit that any loop can honour without being handed it."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from numbers import Real

from saturate.errors import InputError

TOO_LATE = "time ran out"

_deadline: ContextVar[float | None] = ContextVar("deadline", default=None)


class OutOfTime(Exception):
    """Raised by `checkpoint`; whoever set the deadline falls back on what it already has."""


def deadline_of(time_limit: float | None) -> float | None:
    if time_limit is not None and not (isinstance(time_limit, Real) and time_limit > 0):
        raise InputError(f"the time limit must be a number of seconds above 0, not {time_limit!r}")
    return None if time_limit is None else time.monotonic() + time_limit


@contextmanager
def abandoning_at(deadline: float | None) -> Iterator[None]:
    """`deadline` is on the clock of `time.monotonic`. An earlier one that is already set stays in force."""
    token = _deadline.set(min((x for x in (deadline, _deadline.get()) if x is not None), default=None))
    try:
        yield
    finally:
        _deadline.reset(token)


def checkpoint() -> None:
    if (deadline := _deadline.get()) is not None and time.monotonic() > deadline:
        raise OutOfTime


def seconds_left() -> float:
    """Until `checkpoint` raises."""
    return seconds_until(_deadline.get())


def seconds_until(deadline: float | None) -> float:
    return math.inf if deadline is None else max(deadline - time.monotonic(), 0)


def share_of(share: float, deadline: float | None) -> float | None:
    """The moment at which that share of the time that is left will have passed."""
    return None if deadline is None else time.monotonic() + share * seconds_until(deadline)
