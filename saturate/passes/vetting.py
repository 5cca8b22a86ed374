"""No result rests on an unproved rule: it is proved itself, or it is made again without such rules."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import TYPE_CHECKING

from saturate.errors import SaturateError, UnsupportedError
from saturate.ir.program import Program
from saturate.ir.signless import signless
from saturate.passes.vectors.words import in_lanes
from saturate.rules.rule import UNPROVED, licences_of
from saturate.rules.unproved import noting_unproved
from saturate.system.deadline import seconds_until, share_of

if TYPE_CHECKING:
    from saturate.prove.verdict import Verdict

type Attempt[T] = Callable[[frozenset[str], float | None], T]
"""Makes a result with the rules that these licences allow, by a deadline."""

PROOF_SECONDS = 10.0
LEAST_PROOF_SECONDS = 0.01


def vetted[T](
    name: str,
    attempt: Attempt[T],
    verify: Callable[[T, float], Verdict],
    math: str,
    has_unproved: bool,
    deadline: float | None = None,
) -> T:
    """The attempt's result for the program of that name. `verify` gets a result and a number of seconds.

    With unproved rules, half of the time goes to the first attempt and up to a quarter to its proof.
    """
    licences = licences_of(math)
    if not has_unproved:
        return attempt(licences, deadline)
    with noting_unproved() as applied:
        try:
            result = attempt(licences | {UNPROVED}, share_of(0.5, deadline))
        except SaturateError as error:  # a false rule can lead anywhere
            if not applied:
                raise
            finding = f"that failed ({error})"
        else:
            if not applied:
                return result
            seconds = min(seconds_until(deadline) / 2, PROOF_SECONDS)
            verdict = verify(result, seconds) if seconds >= LEAST_PROOF_SECONDS else None
            if verdict and verdict.status == "proved":
                return result
            if verdict and verdict.status == "refuted":
                finding = f"the result was wrong ({verdict.counterexample})"
            else:
                finding = f"the result could not be proved{'' if verdict else ' in time'}"

    rules = ", ".join(f"{rule.name} ({rule.place})" for rule in applied)
    cause = f"the unproved rule{'s' * (len(applied) > 1)} {rules} applied, and {finding}"
    try:
        safe = attempt(licences, deadline)
    except UnsupportedError as error:
        raise UnsupportedError(f"{cause}; without unproved rules, {error}") from None
    warnings.warn(f"{name}: {cause}; this result uses no unproved rule", stacklevel=3)
    return safe


def vetted_program(
    program: Program, attempt: Attempt[Program], math: str, has_unproved: bool, deadline: float | None = None
) -> Program:
    """`vetted`, for an attempt that gives a program equal to this one."""

    def verify(result: Program, seconds: float) -> Verdict:
        from saturate.prove.programs import equivalent

        # As one program, so that both sides' lanes are the same variables.
        lanes = signless(in_lanes(program.with_outputs([*program.outputs, *result.outputs])).outputs)
        half = len(lanes) // 2
        return equivalent(lanes[:half], lanes[half:], licences=licences_of(math), seconds=seconds)

    return vetted(program.name, attempt, verify, math, has_unproved, deadline)
