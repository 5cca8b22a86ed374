"""Find the cheapest instructions for each program."""

import argparse
import io
import sys
from contextlib import redirect_stdout
from dataclasses import replace
from functools import partial
from pathlib import Path
from textwrap import indent
from typing import Any

from saturate.cli import common
from saturate.errors import InputError
from saturate.formats.emit.languages import LANGUAGES
from saturate.ir.program import Program


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser)
    parser.add_argument("--target", "-t", required=True, metavar="T", help="a target's name or file")
    parser.add_argument("--verify", action="store_true", help="compare the instructions with the program")
    parser.add_argument("--explain", action="store_true", help="show the rules that led to the result")
    parser.add_argument("--emit", type=str.lower, choices=LANGUAGES, help="print only code, in this language")
    parser.add_argument("--output", "-o", metavar="FILE", help="write here, and only if all went well")
    common.add_jobs(parser)
    common.add_json(parser)


def _one(
    args: argparse.Namespace, options: dict[str, Any], program: Program
) -> tuple[str | dict[str, Any], bool]:
    """What to print, and whether the result was refuted."""
    from saturate.api.optimize import optimize

    result = optimize(program, **options)
    verdict = result.verify() if args.verify else None
    if verdict and args.emit not in (None, "asm"):
        verdict = replace(
            verdict, caveats=(*verdict.caveats, f"this is about the listing, not the {args.emit} code")
        )
    is_refuted = verdict is not None and verdict.status == "refuted"
    if args.json:
        record = result.to_json() | ({"code": result.emit(args.emit)} if args.emit else {})
        if verdict:
            record |= {"verified": verdict.status, "verification": str(verdict), "caveats": verdict.caveats}
        return record | ({"rules": result.explain().rules} if args.explain else {}), is_refuted
    if args.emit:
        for note in filter(None, [verdict, args.explain and result.explain()]):
            print(note, file=sys.stderr)
        return result.emit(args.emit), is_refuted
    listing = "\n".join(result.instructions) or "(no instructions)"
    lines = [
        "program:",
        indent(repr(program).rstrip(), "    "),
        f"on {result.target.name}:",
        indent(listing, "    "),
    ]
    notes = [result.message, result.summary, verdict, args.explain and result.explain()]
    return "\n".join([*lines, *(str(note) for note in notes if note)]), is_refuted


def run(args: argparse.Namespace) -> int:
    from saturate.system.files import write_text

    if args.output in (None, "-"):
        return _print(args)
    if Path(args.output).resolve() in [
        Path(x).resolve() for x in (args.file, args.target, *(args.rules or ()))
    ]:
        raise InputError(f"{args.output}: that is one of the files to read; write to another")
    with redirect_stdout(io.StringIO()) as text:
        status = _print(args)
    if status:
        print(f"saturate: {args.output} was not written", file=sys.stderr)
    else:
        write_text(args.output, text.getvalue())
    return status


def _print(args: argparse.Namespace) -> int:
    from saturate.api.batch import run_each
    from saturate.formats.emit.names import apart
    from saturate.formats.files import read_programs
    from saturate.ir.text.entries import Failure
    from saturate.machine.targets.target import target

    options = {"target": target(args.target), **common.search_options(args)}
    job, refuted = partial(_one, args, options), []

    def shown(outcome: tuple[str | dict[str, Any], bool] | Failure) -> str | dict[str, Any] | Failure:
        if isinstance(outcome, Failure):
            return outcome
        refuted.append(outcome[1])
        return outcome[0]

    entries = read_programs(args.file)
    if args.emit and not args.json:  # the functions share one file
        entries = apart(entries)
    return common.report(map(shown, run_each(job, entries, args.jobs)), args.json) or any(refuted)
