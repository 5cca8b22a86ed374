"""Verdicts on the members of rulesets: rules, and computed rewrites."""

import os
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial

import rulesets
from saturate.algebra.computed import Context, Equality
from saturate.algebra.prices import OperatorCount, Prices
from saturate.algebra.recognition import Recognition
from saturate.algebra.rewrites import COMPUTED
from saturate.egraph.rulebook import rulebook_of
from saturate.errors import EngineError
from saturate.ir.signless import signless
from saturate.ir.text.parser import parse
from saturate.machine.targets.target import target
from saturate.machine.unfused import TargetPrices
from saturate.passes.driver import run
from saturate.passes.effort import DEFAULT
from saturate.passes.layout import lay_out
from saturate.passes.run import Run
from saturate.passes.selecting import Selecting
from saturate.prove.programs import equivalent
from saturate.prove.verdict import Verdict
from saturate.rules.proving import RULE_SECONDS, prove_rule
from saturate.rules.rule import Rule, Ruleset
from saturate.system.workers import WorkerDied, in_workers


def prove_rules(
    rules: Iterable[Rule], jobs: int | None = None, seconds: float = RULE_SECONDS
) -> Iterator[Verdict]:
    """The rules' verdicts in order, each as soon as it is known. `jobs` defaults to one for each core."""
    rules, prove = list(rules), partial(_verdict, seconds=seconds)
    jobs = min(jobs or os.cpu_count() or 1, len(rules))
    if jobs <= 1:
        yield from map(prove, rules)
        return
    with closing(in_workers(prove, rules, jobs)) as verdicts:
        for rule, verdict in zip(rules, verdicts, strict=True):
            if isinstance(verdict, WorkerDied):
                raise EngineError(f"{rule.place or 'rules'}: {rule.name}: {verdict}")
            if isinstance(verdict, Exception):
                raise verdict
            yield verdict


def _verdict(rule: Rule, seconds: float) -> Verdict:
    return _prove_computed(rule, seconds) if rule.is_computed else prove_rule(rule, seconds)


def _prove_computed(rule: Rule, seconds: float) -> Verdict:
    """Code can't be proved once and for all, so the best verdict is `tested`: on its example it is proved."""
    befores, afters = zip(
        *(_recognised() if rule.name == Recognition.name else _instances(rule.name)), strict=True
    )
    verdict = equivalent(befores, afters, seconds=seconds)
    if verdict.status == "refuted":
        return Verdict(rule.name, "refuted", verdict.method, counterexample=verdict.counterexample)
    method = f"computed; what it makes of its example is {verdict.status}"
    caveat = "each use is tested before it counts, and verify() proves the result"
    return Verdict(rule.name, "tested", method, verdict.inputs_tested, caveats=(caveat,))


def _instances(name: str) -> list[Equality]:
    """What a computed rewrite makes of its example, under the prices of each shipped target."""
    kind, found = COMPUTED[name], dict[tuple[int, int], Equality]()
    targets = map(target, rulesets.TARGETS if kind.needs_machine else ())
    all_prices: list[Prices] = [
        TargetPrices(x, rulebook_of((x.ruleset,), x.licences, x.opcodes)) for x in targets
    ]
    tidy = rulebook_of((), frozenset()).equate.remembering()
    for prices in all_prices or [OperatorCount()]:
        rewrite = kind(Context(prices, DEFAULT.breadth, DEFAULT.spare_work, tidy))
        roots = signless(parse(kind.example).outputs)
        for before, after in (
            *zip(roots, rewrite.improved(roots, tidy), strict=True),
            *rewrite.equalities(roots),
        ):
            if before is not after:
                found[before.serial, after.serial] = before, after
    return list(found.values())


def _recognised() -> Iterator[Equality]:
    """The search works on code, so its instances are the example's outputs and the code for them."""
    own = Ruleset(Recognition.name, (Rule(Recognition.name, (), "explore", is_computed=True),))
    for gpu in map(target, rulesets.TARGETS):
        rulebook = rulebook_of((own, gpu.ruleset), gpu.licences, gpu.opcodes)
        layout = lay_out(parse(Recognition.example), gpu, partial(getattr, rulebook, "simplify"))
        result = run(Selecting(layout, gpu, rulebook), DEFAULT, None)
        assert isinstance(result, Run)
        known = dict(result.code.inputs)
        for step in result.code.steps:
            known[step.result] = step.use.meaning(known, [])
        yield from zip(layout.roots, signless(known[x] for x in result.code.outputs), strict=True)
