"""The instructions and intrinsics that compute addresses or touch memory. Each takes the machine first."""

import numpy as np

from .arithmetic import BITWISE, FLOATING
from .intrinsics import INTRINSICS
from .memory import APERTURES
from .values import I64, Unsupported, from_bytes, join, make, to_bytes

ATOMICS = {
    "xchg": lambda old, new: new.bits,
    "add": lambda old, new: old.bits + new.bits,
    "sub": lambda old, new: old.bits - new.bits,
    "nand": lambda old, new: ~(old.bits & new.bits),
    "uinc_wrap": lambda old, new: np.where(old.bits >= new.bits, 0, old.bits + 1),
    "udec_wrap": lambda old, new: np.where((old.bits == 0) | (old.bits > new.bits), new.bits, old.bits - 1),
    **{name: lambda old, new, f=function: f(old.bits, new.bits) for name, function in BITWISE.items()},
    **{name: lambda old, new, f=FLOATING[name]: f(old.floats, new.floats) for name in ("fadd", "fsub")},
    **{name: INTRINSICS[f"s{name}"] for name in ("min", "max")},
    **{name: INTRINSICS[name] for name in ("umin", "umax")},
    **{f"f{name}": INTRINSICS[f"{name}num"] for name in ("min", "max")},
}


def flat(pointer):
    return pointer.bits.view(np.int64) + APERTURES.get(pointer.type.space, 0)


def cast_space(_, instruction, pointer):
    return make(instruction.type, flat(pointer), pointer.poison)


def element_pointer(machine, instruction, pointer, *indices):
    type_, width = None, pointer.type.width
    for index in indices:
        if type_ is not None and type_.kind in ("struct", "packed"):
            number = int(index.bits[0, 0])
            steps, size, type_ = np.ones_like(index.signed), type_.offset(number), type_.members[number]
        else:
            type_ = instruction.subject if type_ is None else (*type_.members, type_.times(1))[0]
            steps, size = make(pointer.type, index.signed).signed, type_.size
        bits = pointer.bits + (steps * size).view(np.uint64)
        moved = make(pointer.type.times(bits.shape[1]), bits, pointer.poison | index.poison)
        if instruction.words:
            is_broken = abs(steps * float(size)) >= 2.0 ** (width - 1)
            if "nuw" in instruction.words:
                is_broken = is_broken | (steps * size < 0) | (moved.bits < pointer.bits)
            if "inbounds" in instruction.words:
                is_broken = is_broken | (steps != 0) & ~machine.memory.share_a_region(
                    flat(pointer), flat(moved)
                )
            moved = moved.poisoned(is_broken)
        pointer = moved
    return pointer


def addresses_of(machine, pointer, align=1):
    machine.forbid(pointer.poison, "the address is poison")
    machine.forbid(pointer.bits & align - 1 != 0, "the address is not aligned as promised")
    return flat(pointer)[:, 0]


def load(machine, instruction, pointer):
    addresses, type_ = addresses_of(machine, pointer, instruction.align), instruction.type
    if type_.members:
        raise Unsupported("a load of an array or a structure")
    is_atomic = "atomic" in instruction.words
    return from_bytes(machine.memory.load(machine.rows, addresses, type_.stored_bytes, is_atomic), type_)


def store(machine, instruction, value, pointer):
    addresses = addresses_of(machine, pointer, instruction.align)
    machine.memory.store(machine.rows, addresses, to_bytes(value), "atomic" in instruction.words)


def atomic(machine, instruction, pointer, value):
    """Work-items with the same address take turns, the lowest first."""
    [name] = instruction.words & ATOMICS.keys()
    addresses, waiting = addresses_of(machine, pointer, instruction.align), machine.rows
    result = make(value.type, np.zeros_like(value.bits))
    while len(waiting):
        turn = np.unique(addresses[waiting], return_index=True)[1]
        rows, waiting = waiting[turn], np.delete(waiting, turn)
        old = from_bytes(machine.memory.load(rows, addresses, value.type.stored_bytes, True), value.type)
        new = make(value.type, ATOMICS[name](old, value), value.poison | old.poison & (name != "xchg"))
        machine.memory.store(rows, addresses, to_bytes(new), True)
        result.bits[rows], result.poison[rows] = old.bits[rows], old.poison[rows]
    return result


def by_length(machine, length):
    machine.forbid(length.poison, "the length is poison")
    lengths = length.signed[machine.rows, 0]
    return [(machine.rows[lengths == size], int(size)) for size in np.unique(lengths) if size]


def copy(machine, _, target, source, length, volatile):
    for rows, size in by_length(machine, length):
        copied = machine.memory.load(rows, addresses_of(machine, source), size)
        machine.memory.store(rows, addresses_of(machine, target), copied)


def fill(machine, _, target, byte, length, volatile):
    for rows, size in by_length(machine, length):
        machine.memory.store(rows, addresses_of(machine, target), byte.columns([0] * size))


def make_descriptor(machine, instruction, pointer, stride, size, flags):
    if machine.target.startswith("gfx9"):
        # A data format, and nothing that adds the lane's number to the address.
        is_plain = (flags.bits >> 15 & 15 != 0) & (flags.bits >> 19 == 0)
    else:
        # A format, and the mode that checks offsets in bytes.
        is_plain = (flags.bits >> 12 & 63 != 0) & (flags.bits >> 28 == 3)
    machine.forbid(~is_plain | (stride.bits != 0), f"this is no raw buffer's descriptor on {machine.target}")
    return join(instruction.type, [pointer, make(I64, size.bits & 0xFFFFFFFF, size.poison)])


def buffer_addresses(machine, type_, descriptor, offset, scalar_offset):
    """The work-items that are in range, and every work-item's address."""
    machine.forbid(descriptor.poison | offset.poison | scalar_offset.poison, "the address is poison")
    base, size = np.hsplit(descriptor.signed, 2)
    start = offset.exact(False) + scalar_offset.exact(False)
    is_inside = start + type_.stored_bytes <= size
    # GPUs differ in whether soffset counts, and in what they do with a part of an access.
    machine.forbid(~is_inside & (offset.exact(False) < size), "not every GPU finds this out of range")
    return np.flatnonzero(is_inside[:, 0] & machine.active), (base + start)[:, 0]


def buffer_load(machine, instruction, descriptor, offset, scalar_offset, _):
    rows, addresses = buffer_addresses(machine, instruction.type, descriptor, offset, scalar_offset)
    return from_bytes(machine.memory.load(rows, addresses, instruction.type.stored_bytes), instruction.type)


def buffer_store(machine, instruction, value, descriptor, offset, scalar_offset, _):
    rows, addresses = buffer_addresses(machine, value.type, descriptor, offset, scalar_offset)
    machine.memory.store(rows, addresses, to_bytes(value))


ACCESSES = {
    "getelementptr": element_pointer,
    "addrspacecast": cast_space,
    "load": load,
    "store": store,
    "atomicrmw": atomic,
    **dict.fromkeys(("memcpy", "memcpy.inline", "memmove"), copy),
    "memset": fill,
    "amdgcn.make.buffer.rsrc": make_descriptor,
    "amdgcn.raw.ptr.buffer.load": buffer_load,
    "amdgcn.raw.ptr.buffer.store": buffer_store,
}
