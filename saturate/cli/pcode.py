"""Turn AMD's pseudocode for vector ALU opcodes into programs."""

import argparse

from saturate.cli import common


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("opcodes", nargs="*", metavar="OPCODE", help="default: all of them")
    parser.add_argument("--arch", default="rdna3", help="rdna3, rdna4 or cdna")
    common.add_json(parser)


def run(args: argparse.Namespace) -> int:
    from saturate.formats.pcode import lower_opcodes
    from saturate.ir.text.entries import Failure
    from saturate.ir.text.json_format import to_json

    show = to_json if args.json else repr
    entries = lower_opcodes(args.opcodes, args.arch)
    status = common.report(
        (entry if isinstance(entry, Failure) else show(entry) for entry in entries), args.json
    )
    return status if args.opcodes else 0  # among all opcodes, some are known not to lower
