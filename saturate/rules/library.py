"""Rulesets by name or from a file."""

import os
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

import rulesets
from saturate.errors import InputError, unknown
from saturate.rules.parser import WHOLE, Extent, parse_rules
from saturate.rules.rule import Rule, Ruleset, with_caveats
from saturate.rules.shipped import shipped, shipped_rulesets
from saturate.system.files import read_text

type RulesetLike = Ruleset | str | os.PathLike[str]

DEFAULT = "default"
"""Stands for all the shipped rulesets in a list."""


@lru_cache(maxsize=64)
def rules_from_text(text: str, name: str = "rules", source: str | None = None) -> Ruleset:
    """The rules in a text, checked by the prover: a wrong one is refused, an undecided one warned of."""
    from saturate.rules.checking import check_user_rules

    parsed = parse_rules(text, name, source)
    return with_caveats(parsed, check_user_rules(parsed))


def ruleset(which: RulesetLike) -> Ruleset:
    """The shipped ruleset of that name, or the checked rules of a file."""
    if isinstance(which, Ruleset):
        return which
    if not isinstance(which, str | os.PathLike):
        raise InputError(f"a ruleset is a name, a path or a Ruleset, not {which!r}")
    if isinstance(which, str) and which.lower() in rulesets.RULESETS:
        return shipped(rulesets.RULESETS[which.lower()], WHOLE)
    path = Path(which)
    if isinstance(which, str) and not path.suffix and not path.is_file():
        raise InputError(unknown("ruleset", which, [DEFAULT, *rulesets.RULESETS]))
    return rules_from_text(read_text(path), path.stem, str(path))


def loaded(choice: RulesetLike | Iterable[RulesetLike] | None) -> list[Ruleset | str]:
    """The choice as a list with its files read and checked, so that no worker process does that again."""
    if choice is None or isinstance(choice, Ruleset | str | os.PathLike):
        choice = [DEFAULT if choice is None else choice]
    if not isinstance(choice, Iterable):
        raise InputError(f"rules must be names, paths or Rulesets, not {choice!r}")
    names = (DEFAULT, *rulesets.RULESETS)
    return [x.lower() if isinstance(x, str) and x.lower() in names else ruleset(x) for x in choice]


def chosen_rulesets(
    choice: RulesetLike | Iterable[RulesetLike] | None, extent: Extent = WHOLE
) -> tuple[Ruleset, ...]:
    chosen: list[Ruleset] = []
    for item in loaded(choice):
        if isinstance(item, str):
            chosen += [each for each in shipped_rulesets(extent) if item in (DEFAULT, each.name)]
        else:
            chosen.append(item)
    return tuple(dict.fromkeys(chosen))


def licensed(families: Iterable[Ruleset], licences: frozenset[str]) -> list[Rule]:
    return [rule for family in families for rule in family.rules if rule.is_allowed(licences)]
