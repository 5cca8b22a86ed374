"""Writes rule-reference.md from the rule files."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import rulesets
import saturate as sat
from saturate.algebra.rewrites import COMPUTED
from saturate.ir.types import STORAGE_FLOATS, TYPES
from saturate.rules.parser import parse_rules

HEADER = """# Rule reference

This page lists every rule that ships with saturate. Use it to look up a name that `explain()` or `--explain`
printed, or to check whether a rule exists before you [write your own](rules.md). You can also get the same
rules from Python:

```python
import saturate as sat

rules = {rule.name: rule for rule in sat.ruleset("algebraic").rules}
assert rules["divide_by_one"].text == "divide_by_one: op(x, 1) = x"
```

The rule `divide_by_one` says that dividing by 1 changes nothing. Its file defines it in a loop over operators
and types. In such a rule, `op` stands for an operator and a capital letter such as `T` stands for a type.

Each section below is one file in `rulesets/`. First come the rulesets that you can choose with `rules=`. The
sections under `lowering/` replace operators that no GPU has, and those under `targets/` hold the rules of the
[targets](targets.md). The tables have these columns:

- **Rule** is the name that `explain()` shows.
- **Stage** says [when the rule runs](rules.md#stages). Targets also have the stage `select`, whose rules say
  which instruction computes a pattern.
- **Equality** is the rule in [the rule language](rules.md#the-language). For a
  [computed rewrite](rules.md#computed-rewrites), which is code, it says what the code does.
- **At** is the outermost operator of the left side. A rule that is defined in a loop may have several.
- **Types** lists the types that the rule's variables can have.

`docs/generate_rule_reference.py` generates this page from the rule files.
"""


def _table(rules: Sequence[sat.Rule]) -> Iterator[str]:
    yield "| Rule | Stage | Equality | At | Types |\n| --- | --- | --- | --- | --- |"
    for rule in rules:
        if rule.is_computed:
            yield f"| `{rule.name}` | {rule.stage} | Computed: {COMPUTED[rule.name].__doc__} | | |"
            continue
        roots = dict.fromkeys(instance.left.op.name for instance in rule.instances if instance.left.args)
        used = {variable.type for instance in rule.instances for variable in instance.variables}
        types = " ".join(
            type_.name for type_ in dict.fromkeys([*TYPES.values(), *STORAGE_FLOATS]) if type_ in used
        )
        equality = rule.text.partition(": ")[2].replace("|", "\\|")
        yield f"| `{rule.name}` | {rule.stage} | `{equality}` | {' '.join(roots)} | {types} |"


def reference() -> str:
    parts = [HEADER]
    for path in (rulesets.RULESETS | rulesets.LOWERINGS).values():
        family = parse_rules(path.read_text("utf-8"), path.stem)
        title = path.relative_to(rulesets.PRELUDE.parent).with_suffix("").as_posix()
        parts += [f"## {title}\n", family.description + "\n", "\n".join(_table(family.rules)) + "\n"]
    by_file: dict[str, dict[str, sat.Rule]] = {}
    for name in rulesets.TARGETS:
        for rule in sat.target(name).ruleset.rules:
            by_file.setdefault(rule.place.partition(":")[0], {}).setdefault(rule.name, rule)
    for file, rules in sorted(by_file.items()):
        parts += [f"## targets/{file}\n", "\n".join(_table(list(rules.values()))) + "\n"]
    return "\n".join(parts)


if __name__ == "__main__":
    Path(__file__).with_name("rule-reference.md").write_text(reference(), "utf-8")
