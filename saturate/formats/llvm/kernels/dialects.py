"""How the text of an older or newer LLVM differs from that of the bundled one.

A module in another dialect is never printed anew, which would upgrade it. Only the kernels that change are
exchanged, and what passes through them keeps its spelling. So the LLVM that wrote it reads the result.
"""

import math
import re
from fractions import Fraction

from saturate.formats.llvm.instructions import constant_text
from saturate.formats.llvm.kernels.programs import BUNDLED_VERSION
from saturate.formats.llvm.layout import FLOAT_TYPES
from saturate.ir.types import DType, bf16, f64, u32, u64

FLUSHING = '"denormal-fp-math-f32"="preserve-sign,preserve-sign"'
_IDENT = re.compile(r'^!\d+ = !\{!"[^"]*\bclang version (\d+)\.', re.MULTILINE)
_OLDER = re.compile(r'^(?:target datalayout = "e-p:64:64-p1:|define .* nocapture )', re.MULTILINE)
"""LLVM 22 has `m:e` in its layout, and `captures(none)`."""
_FLOAT_OR_ITS_TYPE = re.compile(
    r"""
      "[^"]*" | ;.* | [%@!$][-\w.$]+                 # strings, comments and names, which stay
    | \b(?P<type>half|bfloat|float|double|fp128)\b
    | (?<![\w.])(?P<literal>f0x[0-9A-Fa-f]+ | [-+](?:inf|qnan|s?nan\(0x\w+\)) | -?\d+\.\d*(?:e[-+]?\d+)?)
    """,
    re.VERBOSE,
)
_FOR_BUNDLED = {
    r'^target triple = "amdgpu[\w.]*-': 'target triple = "amdgcn-',
    r'"uniform-work-group-size"(?!=)': '"uniform-work-group-size"="true"',
    r" nofree(?=[^()]*(?:\([^()]*\)[^()]*)*[%,)])": "",  # of a parameter
    r"denormal_fpenv\((?:[^)]*float: |(?![^)]*float: ))preservesign[^)]*\)": FLUSHING,
    r"denormal_fpenv\([^)]*\)": "",
    r"(make\.buffer\.rsrc[\w.]*\(.*, i16[^,]*), i32 ?": r"\1, i64 ",
}
"""What the bundled LLVM would refuse, for when it has to check or price another's text."""


def writer_of(text: str) -> int | None:
    """The major version of the LLVM that wrote a module, if the module tells."""
    return max(map(int, _IDENT.findall(text)), default=None)


def is_foreign(text: str) -> bool:
    """Whether its settings show another LLVM. So do floats that `with_plain_floats` has to spell anew."""
    is_named = writer_of(text) not in (None, BUNDLED_VERSION)
    return is_named or bool(_OLDER.search(text)) or 'target triple = "amdgpu' in text


def buffer_size_type(text: str) -> DType:
    """That of the size which `llvm.amdgcn.make.buffer.rsrc` takes. LLVM upgrades neither to the other."""
    if declared := re.search(r"^declare .*make\.buffer\.rsrc.*, i16, i(32|64)", text, re.MULTILINE):
        return u32 if declared[1] == "32" else u64
    return u32 if _OLDER.search(text) else u64


def for_bundled(text: str) -> str:
    for pattern, replacement in _FOR_BUNDLED.items():
        text = re.sub(pattern, replacement, text, flags=re.MULTILINE)
    return text


def with_plain_floats(text: str) -> str:
    """Spells float constants as every LLVM reads them. From 23 on it prints `f0x3FB8AA3B`, `+inf` and
    decimals that must be rounded."""
    type_: DType | None = None

    def respelled(found: re.Match[str]) -> str:
        nonlocal type_
        if found["type"]:
            type_ = FLOAT_TYPES.get(found["type"])
        if not (type_ and (literal := found["literal"])):
            return found[0]
        bits = _bits(literal, type_)
        if type_.bits > 16 and "." in literal and type_.decode(bits) == float(literal):
            return literal
        return f"0xR{bits:04X}" if type_ is bf16 else constant_text(bits, type_)

    return _FLOAT_OR_ITS_TYPE.sub(respelled, text)


def _bits(literal: str, type_: DType) -> int:
    if literal.startswith("f0x"):
        return int(literal[1:], 16) & type_.mask
    sign, magnitude = literal.startswith("-") << type_.bits - 1, literal.lstrip("-+")
    if "nan" in magnitude:
        payload = int(magnitude.partition("(")[2].rstrip(")") or "0", 16)
        quiet = (not magnitude.startswith("s")) << type_.format.mantissa_bits - 1
        return sign | type_.format.exponent_mask | quiet | payload
    near = type_.encode(float(magnitude))
    if type_ is f64 or math.isinf(type_.decode(near)) or not near:
        return sign | near
    # By way of a double it was rounded twice, which can miss by one.
    finite = (x for x in (near, near - 1, near + 1) if x < type_.format.exponent_mask)
    return sign | min(finite, key=lambda x: abs(Fraction(type_.decode(x)) - Fraction(magnitude)))
