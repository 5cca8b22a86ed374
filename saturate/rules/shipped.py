"""The rule files that come with saturate, each parsed once."""

from functools import cache
from pathlib import Path

import rulesets
from saturate.rules.parser import WHOLE, Extent, parse_rules
from saturate.rules.rule import Ruleset


@cache
def shipped(path: Path, extent: Extent) -> Ruleset:
    return parse_rules(path.read_text("utf-8"), path.stem, path.name, extent)


def shipped_rulesets(extent: Extent = WHOLE) -> list[Ruleset]:
    return [shipped(path, extent) for path in rulesets.RULESETS.values()]


def shipped_lowerings() -> list[Ruleset]:
    return [shipped(path, WHOLE) for path in rulesets.LOWERINGS.values()]
