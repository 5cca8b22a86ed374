"""Show what programs or whole kernels gain, side by side for several targets or extractors."""

import argparse
import json
import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

import extract
from saturate.cli import common
from saturate.errors import SaturateError
from saturate.ir.text.entries import Entry, Failure

if TYPE_CHECKING:
    from saturate.api.compare import ModuleFile


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser, files="+")
    parser.add_argument(
        "--kernel",
        action="store_true",
        help="read whole kernels, as is done for LLVM IR that has no programs",
    )
    parser.add_argument(
        "--targets",
        "--target",
        "-t",
        nargs="+",
        action="extend",
        metavar="T",
        help="targets' names or files, with spaces or commas between (default: all; for kernels, AMD's)",
    )
    parser.add_argument(
        "--extractors",
        nargs="*",
        metavar="E",
        help=f"compare these on one e-graph for each target (with no names: {', '.join(extract.EXTRACTORS)})",
    )
    parser.add_argument(
        "--listings", action=argparse.BooleanOptionalAction, help="show them (default: for a single program)"
    )
    common.add_jobs(parser)
    formats = parser.add_mutually_exclusive_group()
    formats.add_argument("--json", action="store_true", help="print one JSON object a line")
    formats.add_argument("--csv", action="store_true", help="print CSV")
    formats.add_argument("--html", action="store_true", help="print a page with a chart")


def _names(words: list[str]) -> list[str]:
    return [name for word in words for name in word.split(",") if name]


def _entries(path: str, is_kernel: bool) -> "Sequence[Entry | ModuleFile]":
    from saturate.api.compare import ModuleFile
    from saturate.formats.files import programs_in
    from saturate.formats.llvm.kernels.module import has_kernels
    from saturate.system.files import decoded, read_bytes, source_name

    data, source, entries = read_bytes(path), source_name(path), list[Entry]()
    if not is_kernel and not has_kernels(data, source):
        return programs_in(decoded(data, source), source)
    with suppress(SaturateError):
        entries = [] if is_kernel else programs_in(decoded(data, source), source)
    return [ModuleFile(source, data)] if all(isinstance(x, Failure) for x in entries) else entries


def run(args: argparse.Namespace) -> int:
    from saturate.api.compare import compare
    from saturate.views.document import document

    comparison = compare(
        [entry for path in args.file for entry in _entries(path, args.kernel)],
        args.targets and _names(args.targets),
        extractors=None if args.extractors is None else _names(args.extractors) or extract.EXTRACTORS,
        jobs=args.jobs,
        **common.search_options(args),
    )
    if args.json:
        print("\n".join(map(json.dumps, comparison.to_json())))
    elif args.csv:
        sys.stdout.write(comparison.to_csv())
    elif args.html:
        print(document("What saturate gains", "", comparison.to_html()))
    else:
        print(comparison.to_text(args.listings))
    return int(any(row.error for row in comparison))
