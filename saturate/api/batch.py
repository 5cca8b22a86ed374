"""Many programs at once: results in order, and one failure costing one result."""

import gc
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import closing
from functools import partial
from typing import Any

from saturate.api.optimize import optimize
from saturate.api.result import Result
from saturate.errors import InputError, SaturateError
from saturate.frontends.batch import Failure
from saturate.ir.expr import const
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.types import u32
from saturate.targets.target import TargetLike

type Job[T] = Callable[[Program], T]

PROGRAMS_PER_PROCESS = 4
"""Starting a process takes as long as a few programs, so by default a small batch gets fewer processes."""


def _guarded[T](job: Job[T], program: Program) -> T | Failure:
    try:
        return job(program)
    except SaturateError as error:
        return Failure(program.name, f"{program.name}: {error}")
    except Exception as error:
        return _crash(program, error)


def _crash(program: Program, error: BaseException) -> Failure:
    return Failure(program.name, f"{program.name}: saturate failed with {type(error).__name__}: {error}")


def _on_executor[T](
    job: Job[T], programs: Sequence[Program], executor: Executor
) -> Generator[T | Failure, None, None]:
    futures: list[Future[T | Failure]] = [executor.submit(_guarded, job, program) for program in programs]
    try:
        for program, future in zip(programs, futures, strict=True):
            try:
                yield future.result()
            except Exception as error:
                yield _crash(program, error)
    finally:
        for future in futures:
            future.cancel()


def _start_worker(collector_thresholds: tuple[int, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's business
    gc.set_threshold(*collector_thresholds)


class _Worker:
    """One process, in a pool of its own so that its death is put down to the one program that it had."""

    def __init__(self) -> None:
        # Spawned, because a fork of a process that has run a solver can hang on that solver's locks.
        self.pool = ProcessPoolExecutor(
            1, multiprocessing.get_context("spawn"), _start_worker, (gc.get_threshold(),)
        )

    def stop(self) -> None:
        for process in list((self.pool._processes or {}).values()):
            process.kill()
        self.pool.shutdown(cancel_futures=True)


def _in_processes[T](
    job: Job[T], programs: Sequence[Program], count: int
) -> Generator[T | Failure, None, None]:
    waiting = iter(enumerate(programs))
    running: dict[Future[T | Failure], tuple[int, _Worker]] = {}
    finished: dict[int, T | Failure] = {}
    workers = [_Worker() for _ in range(count)]

    def feed(worker: _Worker) -> None:
        if entry := next(waiting, None):
            running[worker.pool.submit(_guarded, job, entry[1])] = entry[0], worker

    try:
        for worker in workers:
            feed(worker)
        for position in range(len(programs)):
            while position not in finished:
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    number, worker = running.pop(future)
                    name = programs[number].name
                    try:
                        finished[number] = future.result()
                    except BrokenProcessPool:
                        finished[number] = Failure(name, f"{name}: the process that worked on it died")
                        workers.append(worker := _Worker())
                    except Exception as error:
                        finished[number] = _crash(programs[number], error)
                    feed(worker)
            yield finished.pop(position)
    finally:
        for worker in workers:
            worker.stop()


def run_each[T](
    job: Job[T], entries: Sequence[Program | Failure], jobs: int | None, executor: Executor | None = None
) -> Iterator[T | Failure]:
    """The job's result for each program in order, or a `Failure` in its place."""
    if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
        raise InputError(f"jobs must be a whole number above 0, not {jobs!r}")
    programs = [entry for entry in entries if isinstance(entry, Program)]
    count = (
        min(jobs, len(programs)) if jobs else min(os.cpu_count() or 1, len(programs) // PROGRAMS_PER_PROCESS)
    )
    if executor:
        outcomes = _on_executor(job, programs, executor)
    elif count > 1:
        outcomes = _in_processes(job, programs, count)
    else:
        outcomes = (_guarded(job, program) for program in programs)
    with closing(outcomes):
        yield from _with_progress(
            (e if isinstance(e, Failure) else next(outcomes) for e in entries), len(entries)
        )


def _with_progress[T](outcomes: Iterator[T], total: int) -> Iterator[T]:
    if total < 2 or not sys.stderr.isatty():
        yield from outcomes
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    # Results that go to the same terminal are printed above the bar; those that go to a file are left alone.
    with Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    ) as bar:
        yield from bar.track(outcomes, total, description="programs")


def _optimize(target: TargetLike, options: dict[str, Any], program: Program) -> Result:
    return optimize(program, target, **options)


def optimize_many(
    programs: Iterable[ProgramLike],
    target: TargetLike = "rdna3",
    *,
    jobs: int | None = None,
    executor: Executor | None = None,
    **options: Any,
) -> list[Result | Failure]:
    """`optimize` for each program, with its options, in order. A program that fails gives a `Failure`.

    The work goes to `executor` if there is one, else to `jobs` processes (default: all cores). Processes
    import the calling script, so call this under `if __name__ == "__main__":`.
    """
    entries = [as_program(program) for program in programs]
    if isinstance(options.get("rules"), Iterator):
        options["rules"] = list(options["rules"])
    job: Job[Result] = partial(_optimize, target, options)
    job(Program(const(0, u32)))  # a bad option is one error, not a failure for each program
    return list(run_each(job, entries, jobs, executor))
