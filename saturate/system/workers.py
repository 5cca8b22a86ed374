"""Worker processes that can be killed at any moment, and that never outlive their parent.

Each is a fresh interpreter. A fork of a process that has run a solver can hang on that solver's locks, and
`multiprocessing` would run the user's script again.
"""

import ctypes
import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from queue import SimpleQueue
from typing import IO, NamedTuple

from extract.interruptible import awaited
from saturate.errors import EngineError
from saturate.system.stopping import undone_on_exit

BOOTSTRAP = "import sys; sys.path[:] = sys.argv[1:]; from saturate.system.workers import serve; serve()"
PR_SET_PDEATHSIG = 1


class WorkerDied(EngineError):
    """A worker ended before it had answered."""


class Reply[T](NamedTuple):
    outcome: T | Exception
    warned: Sequence[Warning | str] = ()


class Worker[Item, T]:
    """One process that applies a job to each item that it is sent. It dies with the thread that made it."""

    def __init__(self, job: Callable[[Item], T]) -> None:
        self._unsent = [pickle.dumps((job, gc.get_threshold()))]
        command = [sys.executable, "-c", BOOTSTRAP, *map(os.fspath, sys.path)]
        try:
            with _sigint_blocked():  # the child inherits that, and so is deaf to Ctrl-C from its first moment
                self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        except OSError as error:
            raise EngineError(f"a worker process can't be started: {error.strerror}") from None

    def ask(self, item: Item) -> Reply[T]:
        """The job's result, what it raised, or `WorkerDied`."""
        process = self._process
        assert process.stdin and process.stdout
        messages, self._unsent = [*self._unsent, pickle.dumps(item)], []
        try:
            for message in messages:
                _send(process.stdin, message)
            answer = _receive(process.stdout)
        except (OSError, EOFError):
            status = process.wait()
            how = (
                f"of signal {-status} ({signal.strsignal(-status)})"
                if status < 0
                else f"with status {status}"
            )
            return Reply(WorkerDied(f"the process that worked on it died {how}"))
        reply: Reply[T] = pickle.loads(answer)
        return reply

    def kill(self) -> None:
        """Any thread may call this, and a signal handler too."""
        self._process.kill()
        with suppress(subprocess.TimeoutExpired):  # with a timeout, it can't deadlock with another `wait`
            self._process.wait(0.2)

    def close(self) -> None:
        self.kill()
        with suppress(OSError), self._process:
            pass


def in_workers[Item, T](
    job: Callable[[Item], T], items: Sequence[Item], count: int
) -> Generator[T | Exception, None, None]:
    """For each item in order, the job's result or its exception. Its warnings are repeated here.

    A worker that dies costs only its item, which gets `WorkerDied`.
    """
    workers: list[Worker[Item, T]] = []
    own, is_over = threading.local(), threading.Event()

    def ask(item: Item) -> Reply[T]:
        try:
            if not (getattr(own, "worker", None) or is_over.is_set()):
                own.worker = Worker(job)
                workers.append(own.worker)
            # Asked again, because `kill_all` may have missed a worker that was just starting.
            reply: Reply[T] = Reply(WorkerDied()) if is_over.is_set() else own.worker.ask(item)
        except Exception as error:
            return Reply(error)
        if isinstance(reply.outcome, WorkerDied):
            own.worker = None
        return reply

    def kill_all() -> None:
        is_over.set()
        for worker in workers:
            worker.kill()

    threads = ThreadPoolExecutor(count)
    try:
        with undone_on_exit(kill_all):
            replies = deque(threads.submit(ask, item) for item in items)
            while replies:
                outcome, warned = awaited(replies.popleft())
                for warning in warned:
                    warnings.warn(warning, stacklevel=2)
                yield outcome
    finally:
        threads.shutdown(cancel_futures=True)
        for worker in workers:
            worker.close()


@contextmanager
def _sigint_blocked() -> Iterator[None]:
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [])
    try:
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _send(pipe: IO[bytes], message: bytes) -> None:
    pipe.write(len(message).to_bytes(8) + message)
    pipe.flush()


def _receive(pipe: IO[bytes]) -> bytes:
    size = int.from_bytes(header := pipe.read(8))
    if len(header) < 8 or len(message := pipe.read(size)) < size:
        raise EOFError
    return message


def serve() -> None:
    """A worker's main loop. Standard input brings the job, then the items, and ends with the parent."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform == "linux":  # this works even while a solver keeps the listening thread from running
        ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, ctypes.c_ulong(signal.SIGKILL))
    requests, replies = SimpleQueue[bytes](), os.fdopen(os.dup(1), "wb")
    os.dup2(os.open(os.devnull, os.O_WRONLY), 1)  # so that no library prints into a reply

    def listen() -> None:
        try:
            with os.fdopen(os.dup(0), "rb") as pipe:
                while True:
                    requests.put(_receive(pipe))
        finally:
            os._exit(0)

    threading.Thread(target=listen, daemon=True).start()
    setup, job = requests.get(), None
    while request := requests.get():
        with warnings.catch_warnings(record=True) as caught:
            try:
                if job is None:
                    job, thresholds = pickle.loads(setup)
                    gc.set_threshold(*thresholds)
                reply = pickle.dumps(Reply(job(pickle.loads(request)), [each.message for each in caught]))
            except Exception as error:
                reply = pickle.dumps(Reply(error))
        with suppress(BrokenPipeError):
            _send(replies, reply)
