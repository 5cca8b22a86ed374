"""Rewrites that are computed rather than matched: normal forms, and searches for cheap shapes."""
