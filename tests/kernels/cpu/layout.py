"""A kernel's memory other than its buffers: variables, allocas, and what the runtime says of the launch."""

import struct

import numpy as np

from .values import LDS, PRIVATE, pointer


def constant_bytes(operand):
    type_, source = operand.type, operand.source
    if not isinstance(source, list):
        return (source if isinstance(source, int) else 0).to_bytes(type_.size, "little")
    data = b""
    for number, member in enumerate(source):
        start = type_.offset(number) if type_.kind in ("struct", "packed") else 0
        data = data.ljust(start, b"\0") + constant_bytes(member)
    return data.ljust(type_.size, b"\0")


def place_own_memory(machine):
    def place(data, space):
        return machine.uniform(
            pointer(space), machine.memory.add(np.frombuffer(data, np.uint8), space).address
        )

    grid, block, shared_bytes = (machine.launch[key] for key in ("grid", "block", "shared_bytes"))
    junk = bytes([machine.junk & 255])
    dynamic = place(junk * shared_bytes, LDS)  # first, as a kernel with no other LDS may count on address 0
    for name, variable in machine.kernel.variables.items():
        if variable.space == LDS:
            machine.values[name] = place(junk * variable.type.size, LDS) if variable.contents else dynamic
        else:
            machine.values[name] = place(constant_bytes(variable.contents), variable.space)
    for instruction in machine.blocks[0]:
        if instruction.opcode == "alloca":
            count = instruction.operands[0].source if instruction.operands else 1
            machine.constants[instruction] = place(junk * instruction.subject.size * count, PRIVATE)

    # The hidden arguments of code object version 5, and HSA's dispatch packet.
    implicit = struct.pack("<3I3H46xH54xI132x", *grid, *block, 3, shared_bytes)
    packet = struct.pack("<2x4H2x3I40x", 3, *block, *np.multiply(grid, block))
    machine.given["amdgcn.implicitarg.ptr"] = place(implicit, 4)
    machine.given["amdgcn.dispatch.ptr"] = place(packet, 4)
