"""Imports the rule tables of a Mesa checkout and counts what became of the rules.

    python benchmarks/nir_import.py PATH/TO/mesa [--table agx] [--seconds 0.5] [--list refuted]

Mesa's tables are Python programs, so this runs them: give it only a checkout that you trust.
"""

import argparse
import enum
import os
import runpy
import sys
import time
from collections import Counter
from pathlib import Path
from types import SimpleNamespace
from unittest import mock

from saturate.formats.nir import NirRuleset, rules_from_nir
from saturate.formats.nir.importer import is_identity

NIR = "src/compiler/nir"
TABLES = {
    "agx": ("src/asahi/compiler/agx_nir_algebraic.py", ["--import-path", os.curdir]),
    "nir": (f"{NIR}/nir_opt_algebraic.py", ["--out", os.devnull]),
}


def read_table(mesa: Path, name: str) -> list[object]:
    """The rules of all the passes that a generator defines, caught by a stand-in for Mesa's compiler."""
    entries: list[object] = []

    def catch(_name: str, rules: list[object], *_: object, **__: object) -> SimpleNamespace:
        entries.extend(rules)
        return SimpleNamespace(render=str)

    compiler = SimpleNamespace(
        AlgebraicPass=catch, TestStatus=enum.Enum("TestStatus", "PASS XFAIL UNSUPPORTED")
    )
    script, arguments = TABLES[name]
    with (
        mock.patch.dict(sys.modules, nir_algebraic=compiler),
        mock.patch.multiple(sys, argv=[script, *arguments], path=[str(mesa / NIR), *sys.path]),
        mock.patch("builtins.print"),
    ):
        runpy.run_path(str(mesa / script), run_name="__main__")
    return entries


def counts(ruleset: NirRuleset) -> dict[str, int]:
    outcomes = ruleset.outcomes
    statuses = Counter(outcome.status for outcome in outcomes)
    reasons = Counter(outcome.reason.partition(":")[0] for outcome in ruleset.skipped)
    restrictions = Counter(outcome.restriction for outcome in outcomes if outcome.restriction)
    return {
        "rules": len(outcomes),
        "scalar": len(outcomes) - reasons["vector"],
        "imported": len(ruleset.rules),
        "  proved": statuses["proved"],
        "    with one expression on both sides": sum(
            all(map(is_identity, r.instances)) for r in ruleset.rules
        ),
        "  tested": statuses["tested"],
        **{f"  {restriction}": count for restriction, count in restrictions.most_common()},
        "refuted": statuses["refuted"],
        "skipped": statuses["skipped"],
        **{f"  {reason}": count for reason, count in reasons.most_common()},
    }


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("mesa", type=Path)
    parser.add_argument("--table", choices=TABLES, action="append")
    parser.add_argument("--seconds", type=float, default=0.5, help="the provers' time for each rule")
    parser.add_argument(
        "--list", choices=("tested", "refuted", "skipped", "restricted"), action="append", default=[]
    )
    args = parser.parse_args()
    for name in args.table or TABLES:
        if not (script := args.mesa / TABLES[name][0]).is_file():
            parser.error(f"{script} is missing; give the root of a Mesa checkout")
        start = time.process_time()
        ruleset = rules_from_nir(read_table(args.mesa, name), name, seconds_per_rule=args.seconds)
        print(f"{script.name}, {time.process_time() - start:.0f} s of processor time")
        for label, count in counts(ruleset).items():
            print(f"{count:>6}  {label}")
        for outcome in ruleset.outcomes:
            if outcome.status in args.list or (outcome.restriction and "restricted" in args.list):
                print(f"{outcome}\n    {outcome.entry}")


if __name__ == "__main__":
    main()
