"""Typed, immutable, hash-consed expression DAGs and their meaning."""

from saturate.ir import derived, elementary, opaque, packing, storage  # noqa: F401  (they register their operators)
