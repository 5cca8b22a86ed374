"""Draw a program's e-graph: one offline page, SVG, DOT, or egraph-serialize JSON."""

import argparse
import json
from pathlib import Path

from saturate.cli import common
from saturate.errors import InputError

SUFFIXES = (".html", ".htm", ".svg", ".dot", ".gv", ".json")


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser)
    parser.add_argument("--target", "-t", required=True, metavar="T", help="a target's name or file")
    parser.add_argument(
        "--output", "-o", required=True, metavar="PAGE", help="a .html, .svg, .dot or .json file"
    )
    parser.add_argument("--name", help="which program, if the file holds several")
    parser.add_argument(
        "--max-classes",
        type=common.positive(int),
        metavar="N",
        help="classes to draw around the extracted program",
    )


def run(args: argparse.Namespace) -> int:
    from saturate.api.optimize import optimize
    from saturate.formats.files import read_programs
    from saturate.ir.text.entries import one_program
    from saturate.system.files import source_name, write_text
    from saturate.views.egraph import MAX_CLASSES

    if (suffix := Path(args.output).suffix.lower()) not in SUFFIXES:
        raise InputError(
            f"{args.output}: the name must end in .html, .svg, .dot or .json, to choose the format"
        )
    if Path(args.output).resolve() == Path(args.file).resolve():
        raise InputError(f"{args.output}: that is the program's own file; write to another")
    entries, source = read_programs(args.file), source_name(args.file)
    if entries[1:] and args.name is None:
        raise InputError(
            f"{source}: there are {len(entries)} programs; choose one, as in --name {entries[0].name!r}"
        )
    result = optimize(one_program(entries, source, args.name), args.target, **common.search_options(args))

    egraph = result.egraph
    if suffix == ".json":
        text = json.dumps(egraph.to_json(result.target)) + "\n"
    elif suffix == ".svg":
        text = egraph.to_svg(max_classes=args.max_classes or MAX_CLASSES)
    elif suffix in (".dot", ".gv"):
        text = egraph.to_dot(max_classes=args.max_classes or MAX_CLASSES)
    else:
        text = egraph.to_html(max_classes=args.max_classes or MAX_CLASSES)
    write_text(args.output, text)
    print(f"wrote {args.output}: {result.summary}")
    return 0
