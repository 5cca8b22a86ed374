"""Waits, and calls into native code, that Ctrl-C can end."""

import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress

POLL_SECONDS = 0.05
"""A wait without a timeout misses a signal that went to another thread, and any signal on Windows."""


def awaited[T](future: Future[T]) -> T:
    """Its result. Signals are handled meanwhile."""
    while not future.done():
        with suppress(TimeoutError):
            future.exception(POLL_SECONDS)
    return future.result()


def interruptibly[T](work: Callable[[], T], stop: Callable[[], object] = lambda: None) -> T:
    """The result of `work`. If a signal handler raises meanwhile, `stop` is called until the work has ended.

    Python handles signals only on the main thread and between bytecodes, and native libraries drop an
    exception that is raised in their callbacks. So another thread does the work while the main one waits.
    """
    if threading.current_thread() is not threading.main_thread():
        return work()
    outcome = Future[T]()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    def insist() -> None:
        # A solver forgets a request that comes before it has started.
        while not outcome.done() and runner.is_alive():
            stop()
            wait([outcome], POLL_SECONDS)

    runner = threading.Thread(target=run)
    try:
        runner.start()
        return awaited(outcome)
    except BaseException:
        if not outcome.done():
            threading.Thread(target=insist).start()
        raise
