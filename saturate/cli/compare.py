"""Show what programs or whole kernels gain, side by side for several targets or extractors."""

import argparse
import json
import sys

import extract
from saturate.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser, files="+")
    parser.add_argument(
        "--kernel",
        action="store_true",
        help="read whole kernels, even if the LLVM IR also holds programs",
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


def run(args: argparse.Namespace) -> int:
    from saturate.api.compare import compare
    from saturate.cli.inputs import programs_or_module
    from saturate.views.document import document

    files = (programs_or_module(path, args.kernel) for path in args.file)
    comparison = compare(
        [entry for read in files for entry in (read if isinstance(read, list) else [read])],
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
