"""Rewrite each program with the fewest operators, for no target."""

import argparse
from functools import partial
from typing import Any

from saturate.cli import common
from saturate.ir.program import Program


def configure(parser: argparse.ArgumentParser) -> None:
    common.add_search(parser)
    common.add_jobs(parser)
    common.add_json(parser)


def _one(as_json: bool, options: dict[str, Any], program: Program) -> str | dict[str, Any]:
    from textwrap import indent

    from saturate.api.simplify import simplify
    from saturate.ir.text.json_format import to_json

    simpler = simplify(program, **options)
    if as_json:
        return to_json(simpler)
    # The old program is a comment, so that the output reads back as the new one.
    before = indent(repr(program).rstrip(), "# ", lambda _: True)
    return f"{before}\n# {len(program.nodes)} operators -> {len(simpler.nodes)}\n{simpler!r}"


def run(args: argparse.Namespace) -> int:
    from saturate.api.batch import run_each
    from saturate.formats.files import read_programs

    job = partial(_one, args.json, common.search_options(args))
    return common.report(run_each(job, read_programs(args.file), args.jobs), args.json)
