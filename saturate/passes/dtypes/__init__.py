"""Rewrites that change the types in a program."""

from saturate.passes.dtypes.indices import normalize_indices
from saturate.passes.dtypes.mixed import legalize

__all__ = ["legalize", "normalize_indices"]
