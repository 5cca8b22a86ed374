"""A parser for LLVM IR as LLVM prints it: `entities.parse_module` gives the `tree` of a module.

LLVM itself parses and verifies the user's text. But llvmlite has no accessors for predicates, flags, indices,
attributes or metadata, so the module is then read from LLVM's canonical print of it. That print is valid
and has one spelling for each thing, so this parser checks little.

It is a recursive descent, not a Lark grammar, for speed. On 20,000 instructions of GPU kernels, Lark's LALR
parser took 5 to 7 s to find only words, brackets and their positions. This one builds the tree in under 2 s.
"""
