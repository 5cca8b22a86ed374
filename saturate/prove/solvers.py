"""Runs z3 and Bitwuzla on SMT-LIB text, so that Ctrl-C ends them and is never taken for an answer.

It imports little, because a worker process starts with it.
"""

import math
import threading
import time
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from extract.interruptible import interruptibly
from saturate.errors import EngineError
from saturate.system.stopping import undone_on_exit
from saturate.system.workers import Worker, WorkerDied


def ask_z3(script: str, steps: int, milliseconds: int, seed: int) -> tuple[bool, float]:
    """Whether z3 shows within those limits that the script is unsatisfiable, and its processor time."""
    contexts: list[Any] = []

    def check() -> tuple[bool, float]:
        start = time.thread_time()
        import z3

        contexts.append(z3.Context())
        try:
            solver = (z3.Solver if seed % 2 else z3.SimpleSolver)(ctx=contexts[0])
            solver.set(rlimit=steps, timeout=milliseconds, random_seed=seed, ctrl_c=False)
            solver.from_string(script)
            return solver.check() == z3.unsat, time.thread_time() - start
        finally:
            contexts.clear()  # so that z3's finalizers run here too: they would drop a KeyboardInterrupt

    return interruptibly(check, lambda: [context.interrupt() for context in contexts[:]])


class Question(NamedTuple):
    """Asks for up to `most` models of a script. If that is several, they differ in the first of `terms`."""

    script: str
    terms: Sequence[str]
    most: int
    processor_seconds: float
    clock_seconds: float
    most_steps: float = math.inf
    """How often the solver may ask whether to go on. Unlike a time, that is the same in every run."""


class Models(NamedTuple):
    values: list[list[int]]
    """For each model, the bits of each term."""
    are_all: bool
    """Whether it is proved that there is no other."""
    seconds: float
    """The processor time that it took."""
    steps: int = 0


def _models(question: Question, is_stopped: Callable[[], bool] = lambda: False) -> Models:
    start, clock_end = time.thread_time(), time.monotonic() + question.clock_seconds
    import bitwuzla

    steps = 0

    def is_over() -> bool:
        nonlocal steps
        steps += 1
        is_spent = time.thread_time() - start >= question.processor_seconds or steps > question.most_steps
        return is_spent or time.monotonic() >= clock_end or is_stopped()

    options = bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(bitwuzla.TermManager(), options)
    parser.parse(question.script, True, False)
    solver, found, answer = parser.bitwuzla(), list[list[int]](), ""
    solver.configure_terminator(is_over)  # on the parser it would cut the script short
    while len(found) < question.most and (answer := str(solver.check_sat())) == "sat":
        digits = [solver.get_value(parser.parse_term(term)).value(2, False) for term in question.terms]
        found.append([int(each, 2) for each in digits])
        if len(found) < question.most:
            solver.assert_formula(parser.parse_term(f"(distinct {question.terms[0]} #b{digits[0]})"))
    return Models(found, answer == "unsat", time.thread_time() - start, steps)


def ask_bitwuzla(question: Question) -> Models:
    """In this process, where nothing else runs while Bitwuzla builds its circuit."""
    stopped = threading.Event()
    return interruptibly(lambda: _models(question, stopped.is_set), stopped.set)


def ask_bitwuzla_apart(question: Question) -> Models:
    """In a process of its own, which is killed when the time on the clock is up."""
    start, worker = time.monotonic(), Worker(_models)
    timer = threading.Timer(min(question.clock_seconds, threading.TIMEOUT_MAX), worker.kill)
    try:
        with undone_on_exit(worker.kill):
            timer.start()
            outcome = worker.ask(question).outcome
    finally:
        timer.cancel()
        worker.close()
    if isinstance(outcome, WorkerDied) and (seconds := time.monotonic() - start) >= question.clock_seconds:
        return Models([], False, seconds)
    if isinstance(outcome, Exception):
        raise EngineError(f"Bitwuzla failed: {outcome}")
    return outcome
