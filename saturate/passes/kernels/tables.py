"""Reads small constant tables out of registers, four entries at a time, and not from memory."""

from collections.abc import Iterator

import numpy as np

from saturate.algebra.lanes.fields import Dependences
from saturate.algebra.lanes.lookups import looked_up
from saturate.algebra.words import masked, shifted, union
from saturate.formats.llvm.memory import pick
from saturate.ir.expr import Expr
from saturate.ir.kernel.skeleton import Effect, Kernel
from saturate.ir.kernel.uniformity import Uniformity
from saturate.ir.signless import build, convert, number, signless
from saturate.ir.text.printer import counted
from saturate.ir.types import DType, u32
from saturate.passes.kernels.steps import Claim, Edit, Log

INDEX_BITS = 4


def with_tables(kernel: Kernel, log: Log) -> Kernel:
    if not kernel.tables:
        return kernel
    uniform, images, claims = Uniformity(kernel), dict[Expr, Expr](), list[Claim]()

    def from_registers(_: str, effect: Effect) -> Iterator[Effect]:
        if effect.kind == "load" and effect.pointer.parts[0] in kernel.tables and not effect.results[1:]:
            (base, offset), type_ = effect.pointer.parts, effect.results[0].type.signless
            entries = _entries(kernel.tables[base], type_) if 8 <= type_.bits <= 32 else []
            if entries and offset not in uniform and (word := _entry_at(offset, entries)) is not None:
                bits = type_.unsigned
                images[effect.results[0]] = convert(value := convert(word, u32, bits), bits, type_, "bitcast")
                [meant] = signless([pick(offset, {k: number(x, bits) for k, x in enumerate(entries)})])
                claims.append(Claim(meant, value, [build("lt", offset.type, offset, len(entries))]))
                return
        yield effect

    kernel = kernel.with_effects(from_registers)
    if images:
        log.append(Edit("tables", f"{counted(len(images), 'lookup')} without a load", claims))
    return kernel.substituted(images)


def _entries(contents: bytes, type_: DType) -> list[int]:
    """By offset, what a load finds there."""
    size = type_.bits // 8
    return [int.from_bytes(contents[k : k + size], "little") for k in range(len(contents) - size + 1)]


def _entry_at(offset: Expr, entries: list[int]) -> Expr | None:
    """If one small field decides the offset. Its neighbours in the other bytes share the lookup."""
    found = Dependences().tables([(convert(offset, offset.type, u32), 0)], 32, INDEX_BITS)
    if not found or len(found[0].fields) != 1:
        return None
    [(word, start, width)], offsets = found[0]
    byte = start // 8 if start % 8 + width <= 8 else 0
    values, indices = np.take(entries, offsets, mode="clip"), shifted(word, 8 * byte - start)
    parts = []
    for place in range(0, max(entries).bit_length(), 8):
        lanes = next(looked_up((values >> place) & 0xFF, indices, 8, lambda _: True))
        parts.append(shifted(masked(shifted(lanes, -8 * byte), 0xFF), place))
    return union(parts)
