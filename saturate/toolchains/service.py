"""The process that optimizes for the hooks. It may hang or die without harm to the build."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from saturate.system.deadline import TOO_LATE
from saturate.system.stopping import undone_on_exit
from saturate.system.workers import Worker
from saturate.toolchains.request import Outcome, Request, failure

GRACE_SECONDS = 10
"""A worker that has not kept to its time limit by then is killed."""


def _work(task: tuple[Request, str]) -> Outcome:
    from saturate.toolchains.work import outcome_of  # so that only the worker loads the optimizer

    return outcome_of(*task)


class _Service:
    def __init__(self) -> None:
        self._worker: Worker[tuple[Request, str], Outcome] | None = None
        self._thread = ThreadPoolExecutor(1)  # a worker dies with the thread that made it
        self._lock, self._is_sound = threading.Lock(), True

    def ask(self, request: Request, symbol: str) -> tuple[Outcome, bool]:
        """Also tells whether the outcome is about the kernel, and so may be cached."""
        seconds = min(max(0, request.settings.time_limit) + GRACE_SECONDS, threading.TIMEOUT_MAX)
        with self._lock, undone_on_exit(self._dismiss_unless_sound):
            self._is_sound = False
            try:
                worker = self._worker = self._worker or self._thread.submit(Worker, _work).result()
                outcome = self._thread.submit(worker.ask, (request, symbol)).result(seconds).outcome
            except TimeoutError:
                return (None, failure(symbol, request.processor, TOO_LATE)), True
            except Exception as error:
                outcome = error
            if isinstance(outcome, Exception):
                return (None, failure(symbol, request.processor, outcome)), False
            self._is_sound = True
            return outcome, True

    def _dismiss_unless_sound(self) -> None:
        if not self._is_sound and (worker := self._worker):
            self._worker = None
            worker.kill()
            self._thread.submit(worker.close)


@cache
def service(_process: int) -> _Service:
    """One for each process, so that a fork doesn't share its parent's."""
    return _Service()
