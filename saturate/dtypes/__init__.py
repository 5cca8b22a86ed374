"""Rewrites that change the types in a program."""

from saturate.dtypes.indices import normalize_indices
from saturate.dtypes.mixed import legalize

__all__ = ["legalize", "normalize_indices"]
