"""A check of emitted code on this CPU against the evaluator."""

import ctypes
from pathlib import Path

import numpy as np
from formats.emit.compiled import tool

from saturate.ir.evaluate import run_specified
from saturate.ir.expr import postorder
from saturate.ir.sampling import same_values
from saturate.prove.testing import draw

LANES = 256


def exact(results):
    """Approximations differ between the evaluator and this CPU's library."""
    nodes = (postorder(result.program.outputs) for result in results)
    rough = [any(x.op.operator.approximate and x.type.is_float for x in each) for each in nodes]
    return [result for result, is_rough in zip(results, rough, strict=True) if not is_rough]


def check_on_cpu(source, results, tmp_path, *options):
    """`run_K(columns, lane)` reads each input from its column, and writes each output to its own."""
    flags = ["-fPIC", "-w", *options, "-fsigned-char", "-I", Path(__file__).parent]
    # Linked on its own, so that -ffast-math doesn't change this process's float mode.
    tool("clang++-22", *flags, "-c", source, "-o", tmp_path / "functions.o")
    tool("clang++-22", "-shared", tmp_path / "functions.o", "-o", tmp_path / "functions.so")
    library = ctypes.CDLL(str(tmp_path / "functions.so"))
    for k, result in enumerate(results):
        program = result.program
        drawn = draw(postorder([*program.inputs, *program.outputs]), LANES)
        inputs = [np.resize(drawn[x], LANES) for x in program.inputs]
        outputs = [np.zeros(LANES, x.type.numpy) for x in program.outputs]
        columns = (ctypes.c_void_p * len(inputs + outputs))(*(x.ctypes.data for x in inputs + outputs))
        for lane in range(LANES):
            library[f"run_{k}"](columns, lane)
        expected, masks = run_specified(program.outputs, dict(zip(program.inputs, inputs, strict=True)))
        # Under fast math the caller promises that no NaN or infinity goes in or out.
        edges = [x for x in (*inputs, *expected) if x.dtype.kind == "f" and "-ffast-math" in options]
        is_promised = np.logical_and.reduce([np.isfinite(np.resize(x, LANES)) for x in edges])
        for got, wanted, mask in zip(outputs, expected, masks, strict=True):
            assert (same_values(wanted, got) | ~(mask & is_promised)).all(), program.name
