"""The options and the printing that the commands share."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable
from typing import Any

from saturate.ir.text.entries import Failure
from saturate.passes.effort import EFFORTS
from saturate.rules.rule import MATH_MODES


def positive[N: (int, float)](kind: type[N]) -> Callable[[str], N]:
    def number(text: str) -> N:
        if not (value := kind(text)) > 0:
            raise argparse.ArgumentTypeError(f"must be above 0, not {text}")
        return value

    return number


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object a line")


def add_jobs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--jobs", "-j", type=positive(int), metavar="N", help="processes (default: all cores)"
    )


def add_search(parser: argparse.ArgumentParser, files: str | None = None) -> None:
    """The file of programs, or so many `files` in argparse's terms, and how to search."""
    parser.add_argument(
        "file",
        nargs=files,
        metavar="FILE",
        help="JSON, JSON Lines, the text syntax, LLVM IR, or - for standard input",
    )
    add_effort(parser)
    parser.add_argument(
        "--rules", action="append", metavar="R", help="a ruleset's name or file, or `default`; repeatable"
    )


def add_effort(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--effort", type=str.lower, choices=EFFORTS, default="default")
    parser.add_argument(
        "--math", type=str.lower, choices=MATH_MODES, default="strict", help="strict is bit-exact"
    )
    parser.add_argument(
        "--time-limit", type=positive(float), metavar="SECONDS", help="for each program or module"
    )


def search_options(args: argparse.Namespace) -> dict[str, Any]:
    """Keyword arguments for `optimize`. Rule files are read here, so that a bad one fails once."""
    from saturate.rules.library import loaded

    return {
        "effort": args.effort,
        "math": args.math,
        "rules": loaded(args.rules),
        "time_limit": args.time_limit,
    }


def report(outcomes: Iterable[str | dict[str, Any] | Failure], as_json: bool) -> int:
    """Prints each outcome as it comes, and gives the exit status."""
    status, separator = 0, ""
    for outcome in outcomes:
        if isinstance(outcome, Failure):
            status = 1
            print(f"saturate: {outcome.error}", file=sys.stderr)
            if as_json:
                print(json.dumps({"name": outcome.name, "error": outcome.error}), flush=True)
        elif isinstance(outcome, str):
            print(separator + outcome.rstrip("\n"), flush=True)
            separator = "\n"
        else:
            print(json.dumps(outcome), flush=True)
    return status
