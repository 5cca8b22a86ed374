"""The process that optimizes for the hooks. It may hang or die without harm to the build."""

import atexit
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from saturate.formats.llvm.kernels.programs import CRASHED
from saturate.system.deadline import TOO_LATE
from saturate.system.stopping import undone_on_exit
from saturate.system.workers import Worker, WorkerDied
from saturate.toolchains.request import Outcome, Request, failure, reason_of

GRACE_SECONDS = 10
"""A worker that has not kept to its time limit by then is killed."""


def _work(task: tuple[Request, str]) -> Outcome:
    from saturate.toolchains.work import outcome_of  # so that only the worker loads the optimizer

    return outcome_of(*task)


class _Service:
    def __init__(self) -> None:
        self._worker: Worker[tuple[Request, str], Outcome] | None = None
        self._thread = ThreadPoolExecutor(1)  # a worker dies with the thread that made it
        self._lock = threading.Lock()
        atexit.register(self._close, os.getpid())

    def _close(self, owner: int) -> None:
        if self._worker and os.getpid() == owner:
            self._worker.close()

    def ask(self, request: Request, symbol: str) -> tuple[Outcome, bool]:
        """Also tells whether the outcome is about the kernel, and so may be cached."""
        seconds = min(max(0, request.settings.time_limit) + GRACE_SECONDS, threading.TIMEOUT_MAX)
        try:
            with self._lock:
                outcome = self._answer((request, symbol), seconds)
        except TimeoutError:
            return (None, failure(symbol, request.processor, TOO_LATE)), True
        except Exception as error:
            return (None, failure(symbol, request.processor, reason_of(error))), False
        return outcome, not outcome[1].reason.endswith(CRASHED)  # it may have been killed

    def _answer(self, task: tuple[Request, str], seconds: float) -> Outcome:
        """The worker is only kept if it answers."""
        worker, self._worker = self._worker or self._thread.submit(Worker, _work).result(), None
        try:
            with undone_on_exit(lambda: None if self._worker else worker.kill()):
                outcome = self._thread.submit(worker.ask, task).result(seconds).outcome
                self._worker = None if isinstance(outcome, WorkerDied) else worker
        finally:
            if not self._worker:
                self._thread.submit(worker.close)
        if isinstance(outcome, Exception):
            raise outcome
        return outcome


@cache
def service(_process: int) -> _Service:
    """One for each process, so that a fork doesn't share its parent's."""
    return _Service()
