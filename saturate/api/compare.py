"""Programs or kernels side by side on several targets, or under several extractors."""

import time
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

import extract
import rulesets
from saturate.api.batch import run_each
from saturate.api.comparison import Comparison
from saturate.api.optimize import Optimizer
from saturate.api.result import Result
from saturate.errors import InputError, SaturateError, unknown
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.ir.text.entries import Entry, Failure
from saturate.ir.text.printer import to_text
from saturate.machine.targets.target import Target, TargetLike, labelled
from saturate.passes.driver import Outcome
from saturate.passes.effort import effort_named
from saturate.passes.run import Run
from saturate.passes.selecting import Compiled
from saturate.passes.vetting import vetted
from saturate.prove.verdict import Verdict, combined
from saturate.rules.library import RulesetLike, loaded
from saturate.rules.rule import licences_of
from saturate.system.deadline import deadline_of, share_of
from saturate.views.rows import Compared, Row


class ModuleFile(NamedTuple):
    """A module of whole kernels, and what errors call it."""

    name: str
    ir: bytes


def compare(
    programs: ProgramLike | str | bytes | Iterable[Program | str | bytes | ModuleFile | Failure],
    targets: TargetLike | Iterable[TargetLike] | None = None,
    *,
    extractors: str | Iterable[str] | None = None,
    effort: str = "default",
    math: str = "strict",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    time_limit: float | None = None,
    jobs: int | None = 1,
) -> Comparison:
    """Optimizes one program, or a list of programs, for each target: by default, every shipped one.

    In place of a program there may be a module of LLVM IR, as for `optimize_kernel`. Each of its kernels is
    compiled for each target, whichever it was made for. The targets are then AMD's by default.

    A list of expressions is one program. With `extractors` (`tree`, `greedy`, `exact`) there is a row for
    each, all from the same e-graph. A target that refuses a program gets a row with an `error`. `jobs` is the
    number of processes, None for all cores. A program's rows share its `time_limit`; the other options are
    those of `optimize`. Units of cost differ between targets.
    """
    entries, usual = _entries(programs), list(rulesets.TARGETS)
    if any(isinstance(entry, ModuleFile) for entry in entries):
        from saturate.api.kernel import FOR_KERNELS

        if extractors is not None or loaded(rules) != loaded(None):
            raise InputError("extractors and rules are for programs, not for whole kernels")
        usual = list(FOR_KERNELS)
    if not (gpus := labelled(usual if targets is None else _listed(targets))):
        raise InputError("there is no target to compare on")
    methods = [] if extractors is None else list(dict.fromkeys(_listed(extractors)))
    if stray := [name for name in methods if name not in extract.EXTRACTORS]:
        raise InputError(unknown("extractor", stray[0], extract.EXTRACTORS))
    # A bad option fails here, once, rather than in every row.
    effort_named(effort), licences_of(math), deadline_of(time_limit)

    options = {"effort": effort, "math": math, "rules": loaded(rules)}
    groups = list[Compared]()
    for outcome in run_each(partial(_compared, gpus, methods, options, time_limit), entries, jobs):
        groups += (
            [Compared([Row(outcome.name, error=outcome.error)])] if isinstance(outcome, Failure) else outcome
        )
    return Comparison(groups)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str | bytes) else [value]


def _entries(programs: object) -> list[Entry | ModuleFile]:
    items: list[Any] = [
        ModuleFile(f"<module {number}>", item.encode() if isinstance(item, str) else item)
        if isinstance(item, str | bytes)
        else item
        for number, item in enumerate(_listed(programs), 1)
    ]
    if not items:
        raise InputError("there is no program to compare")
    return (
        items
        if all(isinstance(item, Program | ModuleFile | Failure) for item in items)
        else [as_program(items)]
    )


def _compared(
    targets: dict[str, Target],
    extractors: Sequence[str],
    options: dict[str, Any],
    time_limit: float | None,
    program: Program | ModuleFile,
) -> list[Compared]:
    if isinstance(program, ModuleFile):
        from saturate.api.compare_kernels import compared_kernels

        return compared_kernels(targets, options["effort"], options["math"], time_limit, *program)
    compared, deadline = Compared([], to_text(program)), deadline_of(time_limit)
    for done, (label, target) in enumerate(targets.items()):
        share, optimizer = share_of(1 / (len(targets) - done), deadline), Optimizer(target, **options)
        attempt = partial(_results, optimizer, extractors, program)
        try:
            results = vetted(program.name, attempt, _weakest, optimizer.math, optimizer.has_unproved, share)
        except SaturateError as error:
            compared.rows.append(Row(program.name, label, error=str(error)))
            continue
        names: Sequence[str | None] = extractors or (None,)
        for name, result in zip(names, results, strict=True):
            shared = {field: getattr(result, field) for field in _FROM_RESULT}
            unit, seconds = result.target.machine.unit, round(result.seconds, 4)
            row = Row(program.name, label, extractor=name, unit=unit, seconds=seconds, **shared)
            if name and isinstance(last := result._last, Run):
                row = row._replace(stop_reason=last.extraction.stop_reason)
            compared.rows.append(row)
            compared.usages[row.setting] = target.machine.usage_text(result.usage.values())
    return [compared]


_FROM_RESULT = (
    *("baseline_cost", "cost", "lower_bound", "instruction_count", "depth", "registers", "usage"),
    *("stop_reason", "asm", "message"),
)


def _results(
    optimizer: Optimizer,
    extractors: Sequence[str],
    program: Program,
    licences: frozenset[str],
    deadline: float | None,
) -> list[Result]:
    """One result, or one for each extractor from that result's e-graph."""
    result = optimizer.attempt(program, licences, share_of(1 / (1 + len(extractors)), deadline))
    last, results = result._last, []
    if not extractors or not isinstance(last, Run):
        return [result] * max(len(extractors), 1)
    setting = optimizer.setting(program, licences)
    for done, name in enumerate(extractors):
        start, share = time.monotonic(), share_of(1 / (len(extractors) - done), deadline)
        run = (
            setting.extracted(
                last.search, optimizer.effort._replace(searching=None), share, extract.EXTRACTORS[name]
            )
            or last
        )
        outcome = Outcome[Compiled](run, run, result.baseline_cost, run.is_cut)
        results.append(Result(program, optimizer.math, result._layout, outcome, time.monotonic() - start))
    return results


def _weakest(results: list[Result], seconds: float) -> Verdict:
    return combined(results[0].name, [result.verify(seconds / len(results)) for result in results], 0)
