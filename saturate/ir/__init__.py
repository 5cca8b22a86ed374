"""Typed, immutable, hash-consed expression DAGs and their meaning."""

from saturate.ir import derived  # noqa: F401  (it registers its operators)
