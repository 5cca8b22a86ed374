"""Compiles emitted functions for an AMD GPU, and runs the assembly against the evaluator.

Each function gets a caller `run_K(in, out)`, in which input or output number n is the cell of 8 bytes at n.
"""

import re
import subprocess

import numpy as np
from formats.emit.hardware import as_modelled
from formats.emit.lane import Lane
from support import require_tool

from saturate.formats.emit.hip import HIP
from saturate.formats.emit.names import Names
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import apply, bitcast, postorder, substitute, variables
from saturate.ir.sampling import same_values, sample
from saturate.ir.signless import typed
from saturate.ir.types import bool_, u8, u32, u64
from saturate.passes.vectors.words import in_lanes
from saturate.passes.verify import listing_outputs
from saturate.prove.testing import draw

AMD = ("rdna3", "rdna4", "cdna3")
LANES = 512
CELL, INPUTS, OUTPUTS, STACK = 8, 0x7100_0000, 0x7200_0000, 0x7300_0000
DEVICE = ["-xhip", "--cuda-device-only", "-nogpulib", "-nogpuinc", "-D__device__=__attribute__((device))"]


def tool(name, *args, text=None):
    done = subprocess.run([require_tool(name), *map(str, args)], input=text, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr[:3000]
    return done.stdout


def clang(text, processor, *options):
    """The assembly of HIP code, under HIP's default options."""
    return tool(
        "clang-22", *DEVICE, f"--offload-arch={processor}", "-O3", *options, "-S", "-", "-o-", text=text
    )


def bodies(assembly):
    return re.findall(r"^run_\d+:(.*?)^\.Lfunc_end", assembly, re.S | re.M)


def hip_caller(k, program, is_uniform=False):
    """With `is_uniform` the compiler can see that all lanes get the same inputs."""
    space = "__attribute__((address_space({})))".format
    source = (4, INPUTS) if is_uniform else (1, "in")
    args = [
        f"*({space(source[0])} {HIP.types[x.type.name]}*)({source[1]} + {CELL * n}ull)"
        for n, x in enumerate(program.inputs)
    ]
    types = [HIP.types[x.type.name] for x in program.outputs]
    names = [f"r{n}" for n in range(len(types))]
    name = f"optimized::{Names().take(program.name)}"
    lines = [f"{type_} {result};" for type_, result in zip(types, names, strict=True)]
    call = f"{name}({', '.join(args + names)})" if names[1:] else f"r0 = {name}({', '.join(args)})"
    lines.append(f"[[clang::always_inline]] {call};")
    lines += [f"*({space(1)} {type_}*)(out + {CELL * n}) = r{n};" for n, type_ in enumerate(types)]
    header = (
        f'extern "C" __device__ __attribute__((used)) void run_{k}({space(1)} char* in, {space(1)} char* out)'
    )
    return "\n".join([f"{header} {{", *lines, "}", ""])


def llvm_caller(k, program, pointer="ptr addrspace(1)"):
    def kind(type_):
        return {16: "half", 32: "float", 64: "double"}[type_.bits] if type_.is_float else f"i{type_.bits}"

    lines, args = [f"define void @run_{k}({pointer} %in, {pointer} %out) {{"], []
    for n, x in enumerate(program.inputs):
        lines.append(f"%p{n} = getelementptr inbounds i8, {pointer} %in, i32 {CELL * n}")
        lines.append(f"%x{n} = load {kind(x.type)}, {pointer} %p{n}")
        args.append(f"{kind(x.type)} %x{n}")
    types = [kind(x.type) for x in program.outputs]
    returned = f"{{ {', '.join(types)} }}" if types[1:] else types[0]
    lines.append(f"%r = call {returned} @{Names().take(program.name)}({', '.join(args)}) alwaysinline")
    for n, type_ in enumerate(types):
        lines += [f"%r{n} = extractvalue {returned} %r, {n}"] if types[1:] else []
        lines.append(f"%q{n} = getelementptr inbounds i8, {pointer} %out, i32 {CELL * n}")
        lines.append(f"store {type_} %r{n if types[1:] else ''}, {pointer} %q{n}")
    return "\n".join([*lines, "ret void", "}", ""])


def from_hip(results, *options, is_uniform=False):
    """The body of each result's caller."""
    text = "".join(x.emit("hip") + hip_caller(k, x.program, is_uniform) for k, x in enumerate(results))
    return bodies(clang(text, results[0].target.machine.processor, *options))


def from_llvm(results):
    text = "".join(x.emit("llvm") + llvm_caller(k, x.program) for k, x in enumerate(results))
    options = ["-mtriple=amdgcn-amd-amdhsa", f"-mcpu={results[0].target.machine.processor}", "-O3"]
    return bodies(tool("llc-22", *options, text=tool("opt-22", *options, "-S", text=text)))


def outputs_of(body, program, processor):
    """What the assembly stores, as expressions over the program's inputs and garbage."""
    lane = Lane(processor, ieee=True)
    for token, value in {"v[0:1]": u64(INPUTS), "v[2:3]": u64(OUTPUTS), "s32": u32(STACK)}.items():
        lane.write(token, value)
    for n, x in enumerate(program.inputs):
        lane.store(INPUTS + CELL * n, u8(x) if x.type is bool_ else x)
    lane.run(body)
    stored = []
    for n, output in enumerate(program.outputs):
        cell = u64(lane.word(OUTPUTS + CELL * n)) | u64(lane.word(OUTPUTS + CELL * n + 4)) << 32
        stored.append(u8(cell) if output.type is bool_ else bitcast(output.type.unsigned(cell), output.type))
    return stored


def reference(result):
    """What the code must compute. Where the program leaves room for rounding, the listing settles it."""
    is_rough = any(x.op.operator.approximate and x.type.is_float for x in result.program.nodes)
    if result.math == "strict" and not is_rough:
        return in_lanes(result.program).outputs
    outputs, _ = listing_outputs(result.program, result._layout, result._code.target, result.instructions)
    types = [x.type for x in result.program.outputs]
    words = typed(outputs, [u32 if type_ is bool_ else type_ for type_ in types])
    return as_modelled([x != 0 if type_ is bool_ else x for x, type_ in zip(words, types, strict=True)])


def with_rsqrt(roots):
    """Clang may make one instruction of rcp(approx_sqrt(x)), which errs less than the two."""
    pairs = (x for x in postorder(roots) if x.op.name == "rcp" and x.args[0].op.name == "approx_sqrt")
    return substitute(roots, {x: apply("rsqrt", x.args[0].args[0]) for x in pairs})


def drawn_inputs(program):
    drawn = draw(postorder([*program.inputs, *in_lanes(program).outputs]), LANES)
    inputs = {x: np.resize(drawn[x], LANES) for x in program.inputs}
    for k, (x, values) in enumerate(inputs.items()):
        if x.type.is_float:  # signalling NaNs are rare among random bits
            values.view(x.type.unsigned.numpy)[k::29] = x.type.encode(np.inf) + 1
    return inputs


def differences(program, expected, inputs, got):
    """A line for each output that differs where the language fixes it."""
    wanted, masks = run_specified(expected, inputs)
    _, program_masks = run_specified(in_lanes(program).outputs, inputs)
    for n, (a, b, mask, other) in enumerate(zip(wanted, got, masks, program_masks, strict=True)):
        a, b = (np.resize(x, LANES) for x in (a.view(b.dtype), b))
        if (wrong := ~same_values(a, b) & mask & other).any():
            at = int(wrong.argmax())
            given = {x.name: values[at] for x, values in inputs.items()}
            yield f"{program.name}: output {n} is {b[at]!r}, not {a[at]!r}, at {given}"


def faults(results, compiled):
    found = []
    for result, body in zip(results, compiled, strict=True):
        program = result.program
        stored, inputs = outputs_of(body, program, result.target.machine.processor), drawn_inputs(program)
        garbage = sample([x for x in variables(stored) if x not in inputs], LANES)
        got, expected = run(stored, inputs | garbage), reference(result)
        found += min(
            (list(differences(program, x, inputs, got)) for x in (expected, with_rsqrt(expected))), key=len
        )
    return found
