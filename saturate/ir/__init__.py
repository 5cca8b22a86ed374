"""Typed, immutable, hash-consed expression DAGs and their meaning."""
