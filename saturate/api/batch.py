"""Many programs at once: results in order, and one failure costing one result."""

import os
import sys
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from concurrent.futures import Executor, Future
from contextlib import closing
from functools import partial
from typing import Any, Protocol

from extract.interruptible import awaited
from saturate.api.optimize import optimize
from saturate.api.result import Result
from saturate.errors import InputError, SaturateError
from saturate.ir.expr import const
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.text.entries import Failure
from saturate.ir.types import u32
from saturate.machine.targets.target import TargetLike
from saturate.machine.targets.target import target as find_target
from saturate.rules.library import loaded
from saturate.system.stopping import undone_on_exit
from saturate.system.workers import WorkerDied, in_workers


class Named(Protocol):
    @property
    def name(self) -> str: ...


type Job[P, T] = Callable[[P], T]

PROGRAMS_PER_PROCESS = 4
"""Starting a process takes as long as a few programs, so by default a small batch gets fewer processes."""


def _guarded[P: Named, T](job: Job[P, T], program: P) -> T | Failure:
    try:
        return job(program)
    except SaturateError as error:
        is_named = str(error).startswith(f"{program.name}:")
        return Failure(program.name, str(error) if is_named else f"{program.name}: {error}")
    except Exception as error:
        return _crash(program, error)


def _crash(program: Named, error: BaseException) -> Failure:
    return Failure(program.name, f"{program.name}: saturate failed with {type(error).__name__}: {error}")


def _on_executor[P: Named, T](
    job: Job[P, T], programs: Sequence[P], executor: Executor
) -> Generator[T | Failure, None, None]:
    futures: list[Future[T | Failure]] = [executor.submit(_guarded, job, program) for program in programs]
    try:
        for program, future in zip(programs, futures, strict=True):
            try:
                yield awaited(future)
            except Exception as error:
                yield _crash(program, error)
    finally:
        for future in futures:
            future.cancel()


def _in_processes[P: Named, T](
    job: Job[P, T], programs: Sequence[P], count: int
) -> Generator[T | Failure, None, None]:
    with closing(in_workers(partial(_guarded, job), programs, count)) as outcomes:
        for program, outcome in zip(programs, outcomes, strict=True):
            if isinstance(outcome, WorkerDied):
                yield Failure(program.name, f"{program.name}: {outcome}")
            else:
                yield _crash(program, outcome) if isinstance(outcome, Exception) else outcome


def run_each[P: Named, T](
    job: Job[P, T], entries: Sequence[P | Failure], jobs: int | None, executor: Executor | None = None
) -> Iterator[T | Failure]:
    """The job's result for each program in order, or a `Failure` in its place."""
    if jobs is not None and not (isinstance(jobs, int) and jobs > 0):
        raise InputError(f"jobs must be a whole number above 0, not {jobs!r}")
    programs = [entry for entry in entries if not isinstance(entry, Failure)]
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
    bar = Progress(
        *columns,
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
    )
    with undone_on_exit(bar.stop), bar:  # it hides the cursor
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

    The work goes to `executor` if there is one, else to `jobs` processes (default: all cores).
    """
    entries = [as_program(program) for program in programs]
    options["rules"] = loaded(options.get("rules"))
    job: Job[Program, Result] = partial(_optimize, find_target(target), options)
    job(Program(const(0, u32)))  # a bad option is one error, not a failure for each program
    return list(run_each(job, entries, jobs, executor))
