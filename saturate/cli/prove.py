"""Prove rules: those of the files given, or all that are shipped."""

import argparse
import json
import sys
from collections import Counter
from pathlib import Path

import rulesets
from saturate.cli import common
from saturate.rules.rule import Rule


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="RULE_FILE", help="a rule or .target file, or a shipped one's name"
    )
    common.add_jobs(parser)
    common.add_json(parser)


def _rules(name: str) -> tuple[Rule, ...]:
    """Unchecked, because a wrong rule should get its line like the others."""
    from saturate.machine.targets.target import Target
    from saturate.rules.parser import parse_rules
    from saturate.system.files import read_text, source_name

    path = (rulesets.RULESETS | rulesets.LOWERINGS | rulesets.TARGETS).get(name, name)
    source = path.name if isinstance(path, Path) else source_name(name)
    if Path(path).suffix.lower() == ".target":
        target = Target(Path(path).stem, ((read_text(path), source),))
        return (*target.ruleset.rules, *(target.for_kernels.ruleset.rules if target.machine.kernels else ()))
    return parse_rules(read_text(path), Path(path).stem, source).rules


def run(args: argparse.Namespace) -> int:
    from saturate.passes.proving import prove_rules

    names = args.files or [*rulesets.RULESETS, *rulesets.LOWERINGS, *rulesets.TARGETS]
    # Targets include each other, so the same rule turns up more than once.
    distinct = {
        (rule.place, *(x.right.serial for x in rule.instances)): rule
        for name in names
        for rule in _rules(name)
    }
    counts, computed = Counter[str](), 0
    for rule, verdict in zip(distinct.values(), prove_rules(distinct.values(), args.jobs), strict=True):
        counts[verdict.status] += 1
        computed += rule.is_computed
        record = {"name": rule.name, "status": verdict.status, "place": rule.place, "detail": str(verdict)}
        record |= {"kind": "computed" if rule.is_computed else "rule"}
        print(json.dumps(record) if args.json else f"{rule.place}: {verdict}", flush=True)
    tally = ", ".join(f"{counts[status]} {status}" for status in ("proved", "tested", "refuted"))
    print(f"{len(distinct)} rules: {tally}", file=sys.stderr)
    if computed:
        print(f"{computed} of them are computed rewrites: code, which can only be tested", file=sys.stderr)
    return 1 if counts["refuted"] else 0
