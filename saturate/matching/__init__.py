"""Finds patterns with wildcards in expressions and in e-graphs."""

from saturate.matching.search import Match, match, match_all
from saturate.matching.wildcards import wild

__all__ = ["Match", "match", "match_all", "wild"]
