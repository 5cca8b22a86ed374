"""How a program's inputs and outputs lie in 32-bit registers."""

from collections.abc import Sequence
from typing import NamedTuple

from saturate.ir.expr import Expr, apply, bitcast, generated, redeclared
from saturate.ir.functions import select
from saturate.ir.lanes import chunks, lane_variables
from saturate.ir.sampling import bounds
from saturate.ir.signless import convert
from saturate.ir.types import DType, bool_, i32, u8, u16, u32, u64


class Arrival(NamedTuple):
    """An input as the registers that hold it."""

    words: dict[Expr, Expr]
    """A variable for each register in order, and its value in terms of the input."""
    value: Expr
    """The input in terms of those variables."""


def lanes_a_word(type_: DType) -> int:
    """Narrow lanes share a register, lane 0 lowest. A lone storage float lies as such a lane 0 does."""
    return 32 // type_.bits if (type_.is_vector and 1 < type_.bits < 32) or type_.is_storage else 1


def parts_of(variable: Expr) -> list[Expr]:
    """The scalars that an input arrives as: a variable for each lane, or for each word of narrow lanes."""
    if (size := lanes_a_word(variable.type)) == 1:
        return lane_variables(variable)
    groups = chunks(range(variable.type.lanes), size)
    spans = [f"[{group[0]}:{group[-1] + 1}]" for group in groups] if variable.type.is_vector else [""]
    return [generated("part", f"{variable.name}{span}", u32, source=variable) for span in spans]


def leaving_types(type_: DType) -> list[DType]:
    """The types of the scalars that an output leaves as."""
    lane = type_.element.unsigned if type_.is_storage else type_.element
    return [u32 if len(group) > 1 else lane for group in chunks(range(type_.lanes), lanes_a_word(type_))]


def arrival(variable: Expr) -> Arrival:
    type_, name = variable.type, variable.name
    if type_.bits == 32 or (type_.is_float and type_.bits == 16):
        return Arrival({variable: variable}, variable)
    word_type = i32 if type_.is_signed else u32
    if type_.bits < 32:
        word = redeclared(variable, word_type, bounds(variable))
        return Arrival({word: word_type(variable)}, word != 0 if type_ is bool_ else type_(word))

    bits, (least, most) = bitcast(variable, u64), (0, u64.max) if type_.is_float else bounds(variable)
    high = generated("part", f"{name}.high", word_type, (least >> 32, most >> 32), variable)
    for narrow in (u32, i32):
        if narrow.min <= least and most <= narrow.max:
            low = redeclared(variable, narrow, (least, most))
            return Arrival({low: narrow(variable), high: word_type(bits >> 32)}, type_(low))
    low = generated("part", f"{name}.low", u32, source=variable)
    value = bitcast(apply("pair", low, u32(high)), type_)
    return Arrival({low: u32(bits), high: word_type(bits >> 32)}, value)


def departure(output: Expr) -> list[Expr]:
    """What each register of an output holds."""
    if output.type.bits == 64:
        return [u32(bitcast(output, u64)), apply("high_word", bitcast(output, u64))]
    return [select(output, u32(1), 0) if output.type is bool_ else output]


def in_register(root: Expr) -> Expr:
    """A lowered byte as the half register that it leaves in, whose other bits don't count."""
    if root.type.signless is not u8:
        return root
    if root.op.is_opaque:
        return convert(convert(root, u8, u32), u32, u16)
    return convert(root.args[0], u32, u16) if root.args else u16(root.bits or 0)


def register_types(roots: Sequence[Expr]) -> list[DType]:
    """The type as which each output register counts, given what `departure` says that it holds."""
    return [u16 if root.type.signless is u8 else root.type.signless for root in roots]


def gather(words: Sequence[Expr], types: Sequence[DType]) -> list[Expr]:
    """The outputs, signless, that registers hold. A bool is given as its whole word."""
    remaining, outputs = iter(words), []
    for type_ in types:
        word = next(remaining)
        if type_.bits == 64:
            word = convert(apply("pair", u32(word), u32(next(remaining))), u64, type_, "bitcast")
        outputs.append(convert(word, u16, u8) if type_.bits == 8 else word)
    return outputs
