"""Results to emit."""

from functools import cache

from random_programs import random_program
from support import ROOT

import saturate as sat
from saturate.formats.files import read_programs
from saturate.ir.expr import bitcast, var
from saturate.ir.opaque import load
from saturate.ir.program import Program
from saturate.ir.types import f64, i32, u8, u32, u64


@cache
def corpus_results(target):
    paths = (ROOT / "benchmarks" / "corpus" / f"{name}.jsonl" for name in ("idioms", "kernels", "traps"))
    programs = (program for path in paths for program in read_programs(path))
    legal = (x for x in programs if target != "agx" or all(node.type is not f64 for node in x.nodes))
    return [sat.optimize(program, target, effort="fast") for program in legal]


def results(target, count):
    """For the corpora, and for so many random programs."""
    programs = (random_program(seed, target != "agx", extensions=True) for seed in range(count))
    return corpus_results(target) + [sat.optimize(program, target, effort="fast") for program in programs]


def optimized(parameters, output, target, **options):
    return sat.optimize(sat.parse(f"def f({parameters}):\n    return {output}"), target, **options)


def awkwardly_named():
    """Results with a load, whose names are no identifiers or are taken."""
    names = [
        "int",
        "t0",
        "a b",
        "a_b",
        "0",
        "é\n*/\\",
        "NULL",
        "thread",
        "out0",
        "__x",
        "float4",
        "llvm.x",
        "%",
    ]
    total = sum((var(name, u32) for name in names), u32(load(var("main", u64) + 4, u8)))
    programs = (Program([total, bitcast(total, i32) >> 1], name=name) for name in ("main", "class", '"\n'))
    return [sat.optimize(program, effort="fast") for program in programs]
