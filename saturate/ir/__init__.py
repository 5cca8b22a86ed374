"""Typed, immutable, hash-consed expression DAGs and their meaning."""

from saturate.ir import derived, opaque  # noqa: F401  (they register their operators)
