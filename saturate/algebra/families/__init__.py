"""Computed rewrites that settle a whole family of expressions by what they mean, however they are spelled."""
