"""Make the kernels in modules of AMDGPU LLVM IR cheaper."""

import argparse
import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from saturate.cli import common
from saturate.errors import InputError, SaturateError
from saturate.ir.text.entries import Failure

NOTE = "Slots are counted in LLVM's assembly for a wave, not timed on a GPU."


class _Input(NamedTuple):
    name: str
    data: bytes


class _Done(NamedTuple):
    record: dict[str, Any]
    report: str


def _promise(text: str) -> tuple[str, tuple[int, int]]:
    if not (found := re.fullmatch(r"(.+?)\s*=\s*(-?\d{1,30})\s*\.\.\s*(-?\d{1,30})", text.strip())):
        raise argparse.ArgumentTypeError(f"write NAME=LOW..HIGH, as in n=1..4096, not {text!r}")
    return found[1], (int(found[2]), int(found[3]))


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", metavar="FILE", help="text or bitcode, or - for standard input")
    parser.add_argument(
        "--target", "-t", metavar="T", help="a target's name or file (default: the module's own)"
    )
    common.add_effort(parser)
    parser.add_argument(
        "--assume",
        type=_promise,
        action="append",
        default=[],
        metavar="NAME=LOW..HIGH",
        help="the range of an integer argument, by name or position, or of an id; repeatable",
    )
    parser.add_argument(
        "--without", action="append", default=[], metavar="PASS", help="a pass to leave out; repeatable"
    )
    parser.add_argument(
        "--back-end", metavar="PROGRAM", help="the llc or clang that judges (default: the module's own)"
    )
    parser.add_argument("--verify", action="store_true", help="prove the result against the input")
    parser.add_argument("--explain", action="store_true", help="show the changes and rules that led to it")
    parser.add_argument("--output", "-o", metavar="OUT", help="a file for the IR, a folder for several, or -")
    common.add_jobs(parser)
    common.add_json(parser)


def _one(args: argparse.Namespace, file: _Input) -> _Done | Failure:
    from saturate.api.kernel import KernelOptions, optimized_module

    try:
        options = args.target, dict(args.assume), args.effort, args.math, args.time_limit
        result = optimized_module(file.data, file.name, KernelOptions(*options, args.without, args.back_end))
    except SaturateError as error:
        return Failure(file.name, str(error))
    record, verdict = result.to_json(), result.verify() if args.verify else None
    if verdict:
        record |= {"verified": verdict.status, "verification": str(verdict), "caveats": verdict.caveats}
    if args.json:
        return _Done(record | ({"rules": result.explain().rules} if args.explain else {}), "")
    lines = [line for x in result.kernels for line in (x.summary, *(f"  {offer}" for offer in x.offers))]
    return _Done(
        record, "\n".join(map(str, filter(None, [*lines, verdict, args.explain and result.explain()])))
    )


def _destinations(args: argparse.Namespace) -> list[str | None]:
    if args.output is None:
        return [None] * len(args.files)
    if args.output == "-" and args.json:
        raise InputError("--json already prints the code; leave out -o -")
    is_folder = Path(args.output).is_dir()
    if args.files[1:] and not is_folder:
        raise InputError(f"{args.output}: for several files, -o must name a folder that exists")
    paths = [str(Path(args.output, Path(x).stem + ".ll")) if is_folder else args.output for x in args.files]
    read = {Path(x).resolve() for x in (*args.files, args.target) if x not in (None, "-")}
    for k, path in enumerate(paths):
        if Path(path).resolve() in read:
            raise InputError(f"{path}: that is one of the files to read; write to another")
        if path in paths[:k]:
            raise InputError(f"{path}: two of the files would be written there")
    return list(paths)


def _loaded(path: str) -> _Input | Failure:
    from saturate.system.files import read_bytes, source_name

    try:
        return _Input(source_name(path), read_bytes(path))
    except InputError as error:
        return Failure(path, str(error))


def run(args: argparse.Namespace) -> int:
    from saturate.api.batch import run_each
    from saturate.system.files import write_text

    destinations, status = _destinations(args), 0
    if len(dict(args.assume)) < len(args.assume):
        raise InputError("--assume names one value twice")
    reports = sys.stderr if args.output == "-" else sys.stdout
    outcomes = run_each(partial(_one, args), list(map(_loaded, args.files)), args.jobs)
    for path, destination, outcome in zip(args.files, destinations, outcomes, strict=True):
        record = {"error": outcome.error} if isinstance(outcome, Failure) else outcome.record
        if args.json:
            print(json.dumps({"file": path} | record), flush=True)
        if isinstance(outcome, Failure):
            print(f"saturate: {outcome.error}", file=sys.stderr)
        elif not args.json:
            print(outcome.report, file=reports, flush=True)
        if "error" in record or record.get("verified") == "refuted":
            status = 1
        elif destination == "-":
            print(record["code"], end="")
        elif destination:
            write_text(destination, record["code"])
    if not (args.json or status):
        print(NOTE + " Add -o FILE to write the IR." * (args.output is None), file=reports)
    return status
