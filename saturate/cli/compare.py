"""Show costs and listings side by side, for several targets or extractors."""

import argparse
import json
import sys

import extract
from saturate.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser)
    parser.add_argument(
        "--targets",
        "--target",
        "-t",
        nargs="+",
        action="extend",
        metavar="T",
        help="targets' names or files, with spaces or commas between (default: every shipped target)",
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
    from saturate.formats.files import read_programs

    comparison = compare(
        read_programs(args.file),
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
        head = '<!DOCTYPE html><meta charset="utf-8"><title>Modelled costs</title>'
        print(f'{head}<body style="font:14px system-ui,sans-serif">{comparison.to_html()}')
    else:
        print(comparison.to_text(args.listings))
    return int(any(row.error for row in comparison))
