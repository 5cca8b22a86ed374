"""Show what `saturate cc` or `enable` gained in a build or a run."""

import argparse
import json

from saturate.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "place", nargs="?", metavar="FOLDER|SCRIPT", help="where it ran (default: here, or else the last one)"
    )
    parser.add_argument("--output", "-o", metavar="PAGE.html", help="also write it as a page")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from saturate.system.files import write_text
    from saturate.toolchains.report import recorded

    report = recorded(args.place)
    if args.output == "-":
        print(report.to_html(), end="")
        return 0
    if args.output:
        write_text(args.output, report.to_html())
    for line in map(json.dumps, report.to_json()) if args.json else [report]:
        print(line)
    return 0
