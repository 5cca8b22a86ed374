"""Reads and writes others' forms: LLVM IR, tinygrad, HIP, Metal, Mesa's rules and AMD's pseudocode."""
