"""Guarded accesses through buffers need no branch: out of range, a load gives 0 and a store is lost."""

from collections.abc import Iterator
from dataclasses import replace

from saturate.algebra.sums.forms import Form
from saturate.formats.llvm.kernels.calls import call_effect
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import BUFFER, GLOBAL, Effect, Kernel, KernelValue, handle, numbers
from saturate.ir.kernel.uniformity import Uniformity
from saturate.ir.signless import build, number
from saturate.ir.text.printer import counted
from saturate.ir.types import DType, bool_, u16, u32, u64
from saturate.machine.targets.model import Machine
from saturate.passes.kernels.addressing import Offsets, total
from saturate.passes.kernels.steps import Claim, Edit, Log, holds

RECORDS = 1 << 31
"""The bytes in a buffer that is made here, and so the first offset that is out of range."""
LARGEST_CONSTANT = 1 << 24
SIZES = (1, 2, 4, 8, 12, 16)
DESCRIPTOR = f"ptr addrspace({BUFFER})"
ACCESSES = ("amdgcn.raw.ptr.buffer.load", "amdgcn.raw.ptr.buffer.store")
MAKE = "amdgcn.make.buffer.rsrc"


def offset_position(effect: Effect) -> int | None:
    """Which operand of a buffer access is its offset."""
    return 2 + ACCESSES.index(effect.name) if effect.name in ACCESSES else None


def can_be_guarded(effect: Effect, offsets: Offsets, uniform: Uniformity) -> bool:
    if not effect.is_access or effect.pointer.space != GLOBAL or "!nontemporal" in effect.text[0]:
        return False
    (base, offset), data = effect.pointer.parts, effect.data
    low, high = offsets.interval(sum_ := offsets.read_all(offset))
    is_whole = not data.parts[1:] or data.parts[0].type.bits >= 32
    fits = (
        high - low < RECORDS - 4 * LARGEST_CONSTANT and max(abs(low), abs(sum_.constant)) < LARGEST_CONSTANT
    )
    has_zero = not any(leaf.range for leaf in effect.results)
    return (
        fits
        and has_zero
        and is_whole
        and data.size in SIZES
        and effect.alignment >= min(data.size, 4)
        and base in uniform
    )


class _Buffers:
    def __init__(self, kernel: Kernel, machine: Machine, size_type: DType) -> None:
        self._kernel, self._machine, self._size_type, self._offsets = kernel, machine, size_type, Offsets()
        self.claims: list[Claim] = []
        self.count = 0
        self._starts: dict[Expr, int] = {}
        """By base, where its buffer starts. No offset may be negative, so that may be before the base."""
        self._records: dict[Expr, int | None] = {}
        """By descriptor, the size of a buffer that the kernel itself makes."""
        for _, effect in kernel.effects():
            if effect.guard is not None:
                base, offset = effect.pointer.parts
                self._starts[base] = min(self._starts.get(base, 0), self._split(offset)[1])
            elif effect.name == MAKE and effect.operands[2].parts[0].bits == 0:
                self._records[effect.results[0]] = effect.operands[3].parts[0].bits

    def _split(self, offset: Expr) -> tuple[Form, int]:
        """A part that is never negative, and a constant."""
        sum_ = self._offsets.read_all(offset)
        bias = max(-self._offsets.interval(Form(sum_.terms))[0], 0)
        return Form(sum_.terms, bias), sum_.constant - bias

    def rewritten(self, _: str, effect: Effect) -> Iterator[Effect]:
        if effect.guard is not None:
            yield from self._guarded(effect, effect.guard)
        elif (position := offset_position(effect)) is not None:
            yield self._with_constant_outside(effect, position)
        else:
            yield effect

    def _guarded(self, effect: Effect, guard: Expr) -> Iterator[Effect]:
        (base, offset), data = effect.pointer.parts, numbers(*effect.data.parts)
        (part, constant), start = self._split(offset), self._starts[base]
        chosen = build("select", u32, guard, self._offsets.write(part, u32), RECORDS)
        place = build("add", u32, chosen, constant - start)
        self.claims += [
            Claim(offset, total((place, number(start, u64)), u64), [guard]),
            holds(build("le", u32, place, RECORDS - data.size), [guard]),
            holds(build("le", u32, RECORDS, place), [build("not", bool_, guard)]),
        ]
        self.count += 1
        descriptor = KernelValue(DESCRIPTOR, (handle(self._kernel.names.new()),))
        settings = number(0, u16), number(RECORDS, self._size_type), number(self._machine.buffer_format, u32)
        pointer = KernelValue(effect.pointer.type, (base, number(start, u64)))
        yield replace(call_effect(MAKE, descriptor, [pointer, *map(numbers, settings)]), is_pure=True)
        operands = [descriptor, *map(numbers, (place, number(0, u32), number(0, u32)))]
        is_store = effect.kind == "store"
        access = call_effect(ACCESSES[is_store], None if is_store else data, [data] * is_store + operands)
        yield replace(access, writes=is_store, lanes="differ", location=effect.location)

    def _with_constant_outside(self, effect: Effect, position: int) -> Effect:
        """`select(g, x + 16, far)` as `select(g, x, far) + 16`, so that neighbours share the select."""
        [offset], records = effect.operands[position].parts, self._records.get(effect.uses[-4])
        guard, inside, far = offset.args if offset.op.name == "select" else (None, offset, None)
        sum_ = self._offsets.read_all(inside)
        low, high = self._offsets.interval(part := Form(sum_.terms))
        if not (sum_.terms and low >= 0 and sum_.constant > 0 and high + sum_.constant < RECORDS):
            return effect
        rest = self._offsets.write(part, u32)
        if guard is not None and far is not None:
            if records is None or not records <= (far.bits or 0) <= RECORDS:
                return effect
            rest = build("select", u32, guard, rest, far)
        place = build("add", u32, rest, sum_.constant)
        self.claims.append(Claim(offset, place, [] if guard is None else [guard]))
        if guard is not None:
            both = build("min", u32, offset, place)
            self.claims.append(holds(build("le", u32, records or 0, both), [build("not", bool_, guard)]))
        return replace(
            effect, operands=(*effect.operands[:position], numbers(place), *effect.operands[position + 1 :])
        )


def with_buffers(kernel: Kernel, machine: Machine, size_type: DType, log: Log) -> Kernel:
    """No access has a guard afterwards. `size_type` is that of a buffer's size in the module's dialect."""
    buffers = _Buffers(kernel, machine, size_type)
    kernel = kernel.with_effects(buffers.rewritten)
    what = f"a buffer for {counted(buffers.count, 'guarded access')}" * bool(buffers.count)
    log.append(Edit("buffers", what, buffers.claims))
    return kernel
