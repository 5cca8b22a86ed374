"""Find, generalise and prove rules that make these programs or kernels cheaper."""

import argparse
import sys
from collections.abc import Sequence

from saturate.cli import common
from saturate.errors import InputError
from saturate.ir.program import Program
from saturate.ir.text.entries import Failure


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="*", metavar="FILE", help="programs, or modules of LLVM IR with kernels"
    )
    parser.add_argument("--target", "-t", metavar="T", default="rdna3", help="a target's name or file")
    parser.add_argument("--output", "-o", metavar="OUT", help="a file for the rules (default: print them)")
    parser.add_argument("--nir", metavar="OUT", help="also write them as tuples for Mesa's nir_algebraic")
    parser.add_argument(
        "--enumerate", type=int, default=0, metavar="N", help="also learn from all terms of up to N operators"
    )
    parser.add_argument(
        "--most-terms",
        type=common.positive(int),
        default=1000,
        metavar="N",
        help="of the files' parts to search",
    )
    parser.add_argument("--effort", type=str.lower, choices=("default", "max"), default="default")
    parser.add_argument(
        "--rules",
        action="append",
        metavar="R",
        help="what counts as known (default: all shipped); repeatable",
    )
    common.add_jobs(parser)


def _read(files: Sequence[str]) -> tuple[list[Program], list[str]]:
    from saturate.formats.files import read_programs
    from saturate.formats.llvm.kernels.module import KernelModule, has_kernels, text_of
    from saturate.system.files import read_bytes, source_name

    programs, kernels = list[Program](), list[str]()
    for file in files:
        data = b"" if file == "-" else read_bytes(file)
        if has_kernels(data, source_name(file)):
            kernels.append(text_of(data, source_name(file)))
            KernelModule(kernels[-1], source_name(file))  # so that an error names the file
            continue
        for entry in read_programs(file):
            if isinstance(entry, Failure):
                raise InputError(entry.error)
            programs.append(entry)
    return programs, kernels


def run(args: argparse.Namespace) -> int:
    from saturate.api.learn import learn
    from saturate.formats.nir.export import rules_to_nir
    from saturate.system.files import write_text

    if not args.files and not args.enumerate:
        raise InputError("name some files to learn from, or give --enumerate")
    programs, kernels = _read(args.files)
    learned = learn(
        programs,
        args.target,
        kernels=kernels,
        enumerate_up_to=args.enumerate,
        most_terms=args.most_terms,
        effort=args.effort,
        rules=args.rules,
        jobs=args.jobs,
    )
    if args.output in (None, "-"):
        print(learned.text, end="")
    else:
        write_text(args.output, learned.text)
    if args.nir:
        write_text(args.nir, rules_to_nir(learned.ruleset))
    print(repr(learned).strip("<>"), file=sys.stderr)
    return 0
