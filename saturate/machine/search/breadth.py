"""How widely the search looks."""

from typing import NamedTuple


class Breadth(NamedTuple):
    """How much is tried for each instruction."""

    choices: int
    """Of operands for a term or a context."""
    growth: int
    """Terms of two instructions."""
    pairs: int
    """Of a context and a term."""
    goals: int
    """Last instructions below which two more are searched for."""
    largest: int
    """An instruction whose meaning has more operators, on several operands, is only tried alone."""
