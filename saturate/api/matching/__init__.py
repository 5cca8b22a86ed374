"""Finds patterns with wildcards in expressions and in e-graphs."""

from saturate.api.matching.search import Match, match, match_all
from saturate.api.matching.wildcards import wild

__all__ = ["Match", "match", "match_all", "wild"]
