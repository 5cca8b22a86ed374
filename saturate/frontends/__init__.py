"""The ways in which programs come in: files, Python functions, graphs, tinygrad and LLVM IR."""
