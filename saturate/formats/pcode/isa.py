"""AMD's own pseudocode, read from the tinygrad package at run time."""

import importlib
import re
from functools import cache

from saturate.errors import InputError, UnsupportedError, unknown

ARCHITECTURES = ("rdna3", "rdna4", "cdna")


def architecture(arch: str) -> str:
    if str(arch).lower() not in ARCHITECTURES:
        raise InputError(unknown("architecture", arch, ARCHITECTURES))
    return arch.lower()


def _without_encoding(opcode: str) -> str:
    return re.sub(r"_E(32|64)$", "", opcode.upper())


@cache
def _texts(arch: str) -> dict[str, str]:
    try:
        module = importlib.import_module(f"tinygrad.runtime.autogen.amd.{arch}.str_pcode")
    except ImportError:
        raise UnsupportedError(
            "AMD's pseudocode comes with tinygrad 0.14: pip install 'saturate-gpu[tinygrad]'"
        ) from None
    return {_without_encoding(opcode.name): _by_operand_names(text) for opcode, text in module.PCODE.items()}


def _by_operand_names(text: str) -> str:
    """The conversions of 8-bit floats name this lane's operands as indexed registers."""
    if not re.search(r"(fp|bf)8", text):
        return text
    return text.replace("VGPR[laneId][SRC0.u32]", "S0").replace("VGPR[laneId][VDST.u32]", "D0")


def opcodes(arch: str = "rdna3") -> list[str]:
    """The vector ALU opcodes that have pseudocode, sorted, without `_E32` and `_E64`."""
    return sorted(name for name in _texts(architecture(arch)) if name.startswith("V_"))


def opcode_name(opcode: str, arch: str) -> str:
    """AMD's spelling of an opcode given in any case, with or without its encoding."""
    name, texts = _without_encoding(str(opcode)), _texts(architecture(arch))
    if name not in texts:
        raise InputError(unknown(f"{arch} opcode", name, texts))
    return name


def opcode_text(opcode: str, arch: str) -> str:
    return _texts(architecture(arch))[opcode_name(opcode, arch)]
