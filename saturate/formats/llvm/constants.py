"""LLVM's constants as expressions."""

import math
import struct

from saturate.errors import UnsupportedError
from saturate.formats.llvm import syntax
from saturate.formats.llvm.module import Type
from saturate.formats.llvm.syntax import Phrase
from saturate.ir.expr import Expr, const, from_bits
from saturate.ir.types import u8


def constant(type_: Type, phrase: Phrase) -> list[Expr]:
    """The scalars of the constant that ends the phrase. Undefined ones are taken as zero."""
    word = phrase[-1]
    if word in ("zeroinitializer", "undef", "poison"):
        return [from_bits(0, scalar.dtype) for _, scalar in type_.scalars]
    if phrase[-2:-1] == ["splat"]:
        return constant(type_.element, syntax.inside(word)[0]) * len(type_.scalars)
    if word.startswith('c"'):
        return [const(byte, u8) for byte in syntax.unescape(word[2:-1].encode())]
    if word[0] in "[<{":
        items = enumerate(syntax.inside(word))
        return [scalar for k, item in items for scalar in constant(type_.member(k)[1], item)]
    if word[0] in "(@":
        raise UnsupportedError(f"the constant {' '.join(phrase)} is not supported")
    if not type_.dtype.is_float:
        number = int(word == "true") if word in ("true", "false") else int(word)
        return [from_bits(number % (1 << type_.bits), type_.dtype)]
    if word.startswith("0xH"):
        return [from_bits(int(word[3:], 16), type_.dtype)]
    # In hexadecimal even a float is written as the bits of a double.
    value = struct.unpack(">d", int(word, 16).to_bytes(8))[0] if word.startswith("0x") else float(word)
    if math.isnan(value):
        bits = int(word, 16)
        return [
            from_bits(bits if type_.bits == 64 else bits >> 63 << 31 | bits >> 29 & 0x7FFFFFFF, type_.dtype)
        ]
    return [const(value, type_.dtype)]
