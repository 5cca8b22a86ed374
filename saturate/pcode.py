"""AMD's ISA pseudocode, lowered to programs. docs/pcode.md is the manual."""

from saturate.formats.pcode import PcodeProgram, from_pcode, lower_opcodes, opcode_program, opcodes

__all__ = ["PcodeProgram", "from_pcode", "lower_opcodes", "opcode_program", "opcodes"]
