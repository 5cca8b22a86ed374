"""Learning rules ahead of time."""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cached_property

from saturate.api.optimize import Optimizer
from saturate.errors import InputError, UnsupportedError
from saturate.formats.llvm.kernels.module import KernelModule
from saturate.formats.llvm.kernels.reading import read_kernel
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import FreshNames
from saturate.ir.program import ProgramLike, as_program
from saturate.ir.text.printer import counted
from saturate.machine.targets.target import TargetLike
from saturate.passes.learning.lessons import Teacher, learned_from
from saturate.passes.learning.terms import Lesson, parts_of, small_terms
from saturate.passes.learning.writing import Learned, rule_file
from saturate.rules.library import RulesetLike
from saturate.rules.parser import parse_rules
from saturate.rules.rule import Ruleset, licences_of
from saturate.system.workers import in_workers

MOST_ENUMERATED = 4


@dataclass(frozen=True)
class LearnedRules:
    """What `learn` gives."""

    text: str
    """A rule file."""
    terms: int
    """How many terms were looked at."""

    @cached_property
    def ruleset(self) -> Ruleset:
        return parse_rules(self.text, "learned")

    def __repr__(self) -> str:
        return f"<{counted(len(self.ruleset.rules), 'rule')} from {counted(self.terms, 'term')}>"


def learn(
    programs: Iterable[ProgramLike] = (),
    target: TargetLike = "rdna3",
    *,
    kernels: Iterable[str] = (),
    enumerate_up_to: int = 0,
    most_terms: int = 1000,
    effort: str = "default",
    rules: RulesetLike | Iterable[RulesetLike] | None = None,
    jobs: int | None = None,
) -> LearnedRules:
    """Proved rules that make parts of these programs cheaper, beyond what `rules` reach without a search.

    `kernels` are modules of AMDGPU LLVM IR, as text. Of all their parts, the `most_terms` that occur most
    often are searched. `enumerate_up_to` also takes all terms with so many operators.
    """
    if not 0 <= enumerate_up_to <= MOST_ENUMERATED:
        raise InputError(f"terms can be enumerated up to {MOST_ENUMERATED} operators, not {enumerate_up_to}")
    optimizer, licences = Optimizer(target, effort, "strict", rules), licences_of("strict")
    if not optimizer.effort.searching:
        raise InputError(f"learning needs an effort that searches, which {effort!r} doesn't")
    rulebook = optimizer.rulebook(licences)
    named = [(x.name, optimizer.setting(x, licences).layout.roots) for x in map(as_program, programs)]
    named += [each for text in kernels for each in _kernel_roots(text, optimizer.target.machine.wave)]
    lowered = ((repr(name), rulebook.expand.run(roots)) for name, roots in named)
    lessons = [*small_terms(enumerate_up_to), *parts_of(lowered, most_terms)]
    teacher = Teacher(optimizer.target, rulebook, optimizer.effort._replace(builds_on=None))

    def learn_each(batch: Sequence[Lesson]) -> Iterator[Learned | None]:
        if (count := min(jobs or os.cpu_count() or 1, len(batch))) <= 1:
            yield from map(teacher.learned, batch)
            return
        with closing(in_workers(teacher.learned, batch, count)) as outcomes:
            for outcome in outcomes:
                if isinstance(outcome, Exception):
                    raise outcome
                yield outcome

    found = learned_from(lessons, rulebook, learn_each)
    name = "".join(x for x in optimizer.target.name if x.isalnum() or x in "_-")
    description = f"Found by `saturate learn`, and proved. Costs are modelled, for {name}."
    return LearnedRules(rule_file(found, description), len(lessons))


def _kernel_roots(text: str, wave: int) -> Iterator[tuple[str, list[Expr]]]:
    module = KernelModule(text, "<llvm>")
    for function in module.kernels:
        try:
            kernel = read_kernel(
                module, function, FreshNames(module.prefix), module.wave_of(function) or wave
            )
        except UnsupportedError:  # `optimize_kernel` would leave it as it is, so no rule could help it
            continue
        yield kernel.name, list(kernel.roots)
