"""Learned rules as text, for all widths at which they are proved."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from saturate.errors import InputError
from saturate.ir.expr import Expr, postorder, redeclared, substitute, var, variables
from saturate.ir.signless import typed
from saturate.ir.text.printer import describe
from saturate.ir.types import u32
from saturate.passes.learning.generalising import CONSTANTS, Find
from saturate.passes.learning.terms import CONDITIONS, WORDS, size_of
from saturate.rules.parser import parse_rules
from saturate.rules.proving import prove_rule
from saturate.rules.rule import Rule

BY_WIDTH = {u32.mask: "ones", 1 << 31: "top", 31: "last", 32: "width"}
"""The constants that stand for something else at each width."""
LONGEST = 400
PROOF_SECONDS = 3.0
HEAD = f"""\
{", ".join(CONDITIONS)} = var(bool)
for T in uints:
    S = T.signed
    {", ".join(WORDS)} = var(T)
    {", ".join(CONSTANTS)} = const(T)
    ones, top, last, width = ~T(0), T(1 << (T.bits - 1)), T(T.bits - 1), T(T.bits)
"""


class Learned(NamedTuple):
    stem: str
    """Of its name."""
    claim: str
    is_for_all_widths: bool
    always_pays: bool
    note: str = ""

    def lines(self, name: str) -> list[str]:
        return [f"# {self.note}"] * bool(self.note) + [f"{name}: {self.claim}"]


def _claim(find: Find) -> str:
    sides = [find.left, find.right, *find.conditions]
    named = {x: var(BY_WIDTH[x.bits], u32) for x in postorder(sides) if x.type is u32 and x.bits in BY_WIDTH}
    named |= {x: redeclared(x, x.type) for x in variables(sides)}
    plain = typed(substitute(sides, named), [x.type.signless for x in sides])
    left, right, *conditions = (describe(x, LONGEST) for x in plain)
    text = f"{left} = {right}" + (f", when({', '.join(conditions)})" if conditions else "")
    return re.sub(
        r"\b([ui])32\(",
        lambda found: "T(" if found[1] == "u" else "S(",
        re.sub(r"bool\((True|False)\)", r"\1", text),
    )


def _stem(left: Expr) -> str:
    inner = dict.fromkeys(node.op.name for node in reversed(postorder([left])[:-1]) if node.args)
    return f"{left.op.name}_of_{'_'.join(list(inner)[:2])}" if inner else left.op.name


def written(find: Find) -> Learned | None:
    """None if the prover doesn't confirm the text, which is what will be used."""
    always_pays = size_of(find.right) <= 1 < size_of(find.left) or not find.right.args
    for is_for_all_widths in (True, False):
        learned = Learned(_stem(find.left), _claim(find), is_for_all_widths, always_pays)
        try:
            if prove_rule(rule_of(learned), PROOF_SECONDS).status == "proved":
                return learned
        except InputError:  # as when a constant doesn't fit a byte
            continue
    return None


def rule_of(learned: Learned) -> Rule:
    [rule] = parse_rules(rule_file([learned], "")).rules
    return rule


def rule_file(rules: Sequence[Learned], description: str) -> str:
    counts, groups = dict[str, int](), dict[tuple[bool, bool], list[str]]()
    for rule in rules:
        counts[rule.stem] = count = counts.get(rule.stem, 0) + 1
        name = f"{rule.stem}_{count}" if count > 1 else rule.stem
        groups.setdefault((not rule.is_for_all_widths, not rule.always_pays), []).extend(rule.lines(name))
    body = list[str]()
    for (is_for_words, is_a_choice), lines in sorted(groups.items()):
        heads = ["if T == u32:"] * is_for_words + ["with explore:"] * is_a_choice
        body += ["", *("    " * (depth + 1) + head for depth, head in enumerate(heads))]
        body += ["    " * (len(heads) + 1) + line for line in lines]
    return f'"""{description}"""\n\nversion = 2\n\n' + (HEAD + "\n".join(body) + "\n" if rules else "")
