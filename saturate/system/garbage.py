"""For processes of our own, whose garbage collector we may set."""

import gc

YOUNG_OBJECTS = 500_000
"""Between garbage collections. At Python's 700 they take a fifth of a run, and find next to nothing."""


def collect_rarely() -> None:
    gc.set_threshold(YOUNG_OBJECTS)
