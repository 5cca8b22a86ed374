"""Programs side by side on several targets, or under several extractors."""

import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Any

import extract
import rulesets
from saturate.api.batch import run_each
from saturate.api.optimize import deadline_of, optimize
from saturate.api.result import Result
from saturate.backend.decoding import decode
from saturate.backend.registers import allocate
from saturate.backend.tiling import Tiling
from saturate.errors import InputError, SaturateError, unknown
from saturate.frontends.batch import Entry, Failure
from saturate.ir.program import Program, ProgramLike, as_program
from saturate.pipeline.effort import effort_named
from saturate.rules.library import RulesetLike, chosen_rulesets
from saturate.rules.rule import licences_of
from saturate.targets.target import TargetLike
from saturate.targets.target import target as find_target
from saturate.views.comparison import Comparison, Row


def compare(
    programs: ProgramLike | Iterable[Program | Failure],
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

    A list of expressions is one program. With `extractors` (`tree`, `greedy`, `exact`) there is a row for
    each, all from the same e-graph. A target that refuses a program gets a row with an `error`. `jobs` is the
    number of processes, None for all cores. The other options are those of `optimize`. Units of cost differ
    between targets.
    """
    gpus = _labelled(rulesets.TARGETS if targets is None else _listed(targets))
    methods = [] if extractors is None else list(dict.fromkeys(_listed(extractors)))
    if stray := [name for name in methods if name not in extract.EXTRACTORS]:
        raise InputError(unknown("extractor", stray[0], extract.EXTRACTORS))
    # A bad option fails here, once, rather than in every row.
    rules = None if rules is None else _listed(rules)
    effort_named(effort), licences_of(math), chosen_rulesets(rules), deadline_of(time_limit)

    options = {"effort": effort, "math": math, "rules": rules, "time_limit": time_limit}
    groups = []
    for outcome in run_each(partial(_rows, gpus, methods, options), _entries(programs), jobs):
        groups.append([Row(outcome.name, error=outcome.error)] if isinstance(outcome, Failure) else outcome)
    return Comparison(groups)


def _listed(value: Any) -> list[Any]:
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _entries(programs: ProgramLike | Iterable[Entry]) -> list[Entry]:
    items = _listed(programs)
    if not items:
        raise InputError("there is no program to compare")
    return items if all(isinstance(item, Program | Failure) for item in items) else [as_program(items)]


def _labelled(targets: Iterable[TargetLike]) -> dict[str, TargetLike]:
    """A changed copy of a target may have kept its name."""
    seen, labelled = Counter[str](), {}
    for target, given in {find_target(given): given for given in targets}.items():
        seen[target.name] += 1
        labelled[target.name if seen[target.name] == 1 else f"{target.name} ({seen[target.name]})"] = given
    if not labelled:
        raise InputError("there is no target to compare on")
    return labelled


def _rows(
    targets: dict[str, TargetLike], extractors: Sequence[str], options: dict[str, Any], program: Program
) -> list[Row]:
    rows = []
    for label, target in targets.items():
        try:
            result = optimize(program, target, **options)
        except SaturateError as error:
            rows.append(Row(program.name, label, error=str(error)))
            continue
        shared = {field: getattr(result, field) for field in _FROM_RESULT}
        row = Row(
            program.name, label, unit=result.target.machine.unit, seconds=round(result.seconds, 4), **shared
        )
        rows += _by_extractor(row, result, extractors, options) if extractors else [row]
    return rows


_FROM_RESULT = (
    *("baseline_cost", "cost", "lower_bound", "instruction_count", "depth", "registers", "usage"),
    *("stop_reason", "asm", "message"),
)


def _by_extractor(
    row: Row, result: Result, extractors: Sequence[str], options: dict[str, Any]
) -> Iterator[Row]:
    run, target = result._last, result.target
    tiling = Tiling(run.graph, target, list(result._layout.inputs), run.roots)
    work = effort_named(options["effort"]).extraction_limits(len(tiling.problem.nodes)).work
    for name in extractors:
        start = time.monotonic()
        found = extract.EXTRACTORS[name](tiling.problem, extract.Limits(work, options["time_limit"]))
        seconds, code = time.monotonic() - start, decode(tiling, found.choices)
        listing = allocate(code)
        yield row._replace(
            extractor=name,
            cost=code.cost,
            lower_bound=found.lower_bound,
            instruction_count=code.instruction_count,
            depth=code.depth,
            registers=listing.registers,
            usage=dict(zip(target.machine.resources, code.usage, strict=True)),
            stop_reason=found.stop_reason,
            seconds=round(seconds, 4),
            asm=listing.text if listing.fits else None,
            message=None if listing.fits else f"no listing: {target.name} has too few registers for it",
        )
