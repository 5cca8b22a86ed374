"""Puts the optimizer for kernels into clang, Triton and tinygrad, so that it is safe to leave on."""
