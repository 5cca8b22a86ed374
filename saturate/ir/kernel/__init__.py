"""Whole kernels: a skeleton of blocks and effects around pure expressions, and what can be known of them."""
