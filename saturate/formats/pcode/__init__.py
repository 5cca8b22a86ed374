"""AMD's ISA pseudocode, lowered to programs."""

from saturate.formats.pcode.isa import opcodes
from saturate.formats.pcode.lowering import PcodeProgram, from_pcode, lower_opcodes, opcode_program

__all__ = ["PcodeProgram", "from_pcode", "lower_opcodes", "opcode_program", "opcodes"]
