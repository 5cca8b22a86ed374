"""Draw a program's or a kernel's e-graph: one offline page, SVG, DOT, or egraph-serialize JSON."""

import argparse
import json
from pathlib import Path
from typing import TYPE_CHECKING

from saturate.cli import common
from saturate.errors import InputError, unknown

if TYPE_CHECKING:
    from saturate.api.kernel_result import KernelReport
    from saturate.api.result import Result
    from saturate.ir.text.entries import Entry

SUFFIXES = (".html", ".htm", ".svg", ".dot", ".gv", ".json")


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser)
    parser.add_argument(
        "--target", "-t", metavar="T", help="a target's name or file (default: a kernel's own)"
    )
    parser.add_argument(
        "--kernel", action="store_true", help="read a whole kernel, even if the LLVM IR also holds programs"
    )
    parser.add_argument(
        "--output", "-o", required=True, metavar="PAGE", help="a .html, .svg, .dot or .json file"
    )
    parser.add_argument("--name", help="which program or kernel, if the file holds several")
    parser.add_argument(
        "--max-classes",
        type=common.positive(int),
        metavar="N",
        help="classes in the picture, or in a page's first view",
    )


def _program(entries: "list[Entry]", args: argparse.Namespace) -> "Result":
    from saturate.api.optimize import optimize
    from saturate.ir.text.entries import one_program
    from saturate.system.files import source_name

    source = source_name(args.file)
    if entries[1:] and args.name is None:
        raise InputError(
            f"{source}: there are {len(entries)} programs; choose one, as in --name {entries[0].name!r}"
        )
    return optimize(one_program(entries, source, args.name), args.target, **common.search_options(args))


def _kernel(source: str, data: bytes, args: argparse.Namespace) -> "KernelReport":
    from saturate.api.kernel import KernelOptions, optimized_module, retargeted
    from saturate.formats.llvm.kernels.module import has_kernels, text_of
    from saturate.machine.targets.target import target

    if not has_kernels(data, source):
        raise InputError(f"{source}: there is no AMDGPU kernel; for a program, name a target with --target")
    if args.rules:
        raise InputError("--rules is for programs, not for whole kernels")
    text, options = text_of(data, source), KernelOptions(None, None, args.effort, args.math, args.time_limit)
    result = (
        retargeted(text, source, options, target(args.target))
        if args.target
        else optimized_module(text, source, options)
    )
    kernels = {kernel.name: kernel for kernel in result.kernels}
    if args.name is None and len(kernels) != 1:
        raise InputError(f"{source}: there are {len(kernels)} kernels; choose one with --name")
    if args.name is not None and args.name not in kernels:
        raise InputError(f"{source}: {unknown('kernel', args.name, kernels)}")
    return kernels[args.name] if args.name else result.kernels[0]


def run(args: argparse.Namespace) -> int:
    from saturate.cli.inputs import programs_or_module
    from saturate.system.files import write_text
    from saturate.views.egraph import MAX_CLASSES

    if (suffix := Path(args.output).suffix.lower()) not in SUFFIXES:
        raise InputError(
            f"{args.output}: the name must end in .html, .svg, .dot or .json, to choose the format"
        )
    if Path(args.output).resolve() == Path(args.file).resolve():
        raise InputError(f"{args.output}: that is the program's own file; write to another")
    read = programs_or_module(args.file, args.kernel or args.target is None)
    result = _program(read, args) if isinstance(read, list) else _kernel(read.name, read.ir, args)
    egraph = result.egraph
    if suffix == ".json":
        text = json.dumps(egraph.to_json(result.target)) + "\n"
    elif suffix == ".svg":
        text = egraph.to_svg(max_classes=args.max_classes or MAX_CLASSES)
    elif suffix in (".dot", ".gv"):
        text = egraph.to_dot(max_classes=args.max_classes or MAX_CLASSES)
    else:
        text = egraph.to_html(max_classes=args.max_classes)
    write_text(args.output, text)
    print(f"wrote {args.output}: {result.summary}")
    return 0
