"""Computed rewrites that only `simplify` uses. They count operators and know no target."""
