"""Choose the cheapest program in an e-graph in egraph-serialize JSON."""

import argparse
import json

import extract
from saturate.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", metavar="EGRAPH", help="a .json or .json.gz file")
    parser.add_argument("--extractor", choices=extract.EXTRACTORS, default="exact")
    parser.add_argument("--time-limit", type=common.positive(float), metavar="SECONDS")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    record = extract.extract_file(
        args.file,
        args.extractor,
        extract.Limits(extract.FILE_LIMITS.work, args.time_limit or extract.FILE_LIMITS.seconds),
    )
    if args.json:
        print(json.dumps(record))
        return 0
    for eclass, node in record["choices"].items():
        print(f"{eclass}: {node}")
    bound = f"nothing in this e-graph costs less than {record['lower_bound']:g}"
    print(f"cost {record['cost']:g}; {bound} ({record['stop_reason']})")
    return 0
