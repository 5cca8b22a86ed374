"""Checks a user's rules as they load, and remembers the verdicts on disk."""

import warnings
from dataclasses import replace
from functools import cache

from saturate.errors import RuleError, unknown
from saturate.ir.expr import flatten
from saturate.prove.goal import is_approximate
from saturate.prove.verdict import Verdict
from saturate.rules.proving import FUSION_ONLY, ROUNDING_OTHERWISE, only_fuses, prove_rule
from saturate.rules.rule import Caveat, Rule, Ruleset, is_lone_operator
from saturate.rules.shipped import shipped_lowerings, shipped_rulesets
from saturate.system.disk_cache import DiskCache, source_digest

USER_RULE_SECONDS = 2.0
DECIDING_LAYERS = ("ir", "prove", "rules")
"""The code that a verdict depends on."""


def check_user_rules(ruleset: Ruleset) -> tuple[Caveat, ...]:
    """Raises RuleError for a wrong rule. One that is undecided, or no fusion, gets a warning and a caveat."""
    caveats = []
    for rule in ruleset.rules:
        if rule.is_computed:
            _check_name(rule)
            continue
        subject = f"{rule.place or ruleset.name}: the rule {rule.name}"
        is_of_a_target = rule.stage == "select" or rule.place.rpartition(":")[0].endswith(".target")
        if "native" in rule.licences and not is_of_a_target:
            raise RuleError(f"{subject} needs `native`, which only a target file may use")
        verdict, licences = _verdict(rule), rule.licences
        if verdict.status != "proved" and only_fuses(rule):
            licences |= ROUNDING_OTHERWISE
            fault = verdict.counterexample or f"{FUSION_ONLY}, and it is not proved to keep to that"
            verdict = _verdict(replace(rule, licences=licences))
            if verdict.status != "refuted":
                warnings.warn(f'{subject} runs only under math="fast": {fault}', stacklevel=2)
        if verdict.status == "refuted":
            raise RuleError(f"{subject} is wrong: {verdict.counterexample or verdict.method}")
        if verdict.status == "tested":
            message = (
                f"{subject} is not proved ({verdict.method}); it held on {verdict.inputs_tested:,} inputs"
            )
            warnings.warn(message, stacklevel=2)
        is_unproved = verdict.status == "tested" and not _defines_an_approximation(rule)
        if is_unproved or licences != rule.licences:
            caveats.append(Caveat(rule.name, licences, is_unproved))
    return tuple(caveats)


def _defines_an_approximation(rule: Rule) -> bool:
    """Whether it says what a target computes for `sin(x)` or the like, which no proof could confirm."""
    lefts = [instance.left for instance in rule.instances]
    return "native" in rule.licences and all(is_approximate(x) and is_lone_operator(x) for x in lefts)


def _check_name(rule: Rule) -> None:
    known = [
        x.name
        for family in (*shipped_rulesets(), *shipped_lowerings())
        for x in family.rules
        if x.is_computed
    ]
    if rule.name not in known:
        raise RuleError(f"{rule.place}: {unknown('computed rewrite', rule.name, known)}")


def _verdict(rule: Rule) -> Verdict:
    """A refutation is not remembered: its rule doesn't load, and will be changed."""
    verdicts, key = DiskCache("verdicts"), _fingerprint(rule)
    match verdicts.get(key):
        case ["proved" | "tested" as status, str(method), int(inputs)]:
            return Verdict(rule.name, status, method, inputs)
    verdict = prove_rule(rule, USER_RULE_SECONDS)
    if verdict.status != "refuted":
        verdicts.put(key, [verdict.status, verdict.method, verdict.inputs_tested])
    return verdict


def _fingerprint(rule: Rule) -> str:
    """All that the rule claims, with macros and loops expanded; not its name or its place."""
    claims = [flatten([each.left, each.right, *each.conditions]) for each in rule.instances]
    return repr((_prover_version(), USER_RULE_SECONDS, rule.stage, sorted(rule.licences), claims))


@cache
def _prover_version() -> str:
    return source_digest(*(f"saturate/{layer}" for layer in DECIDING_LAYERS))
