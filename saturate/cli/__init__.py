"""The `saturate` command."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
from collections.abc import Sequence

from extract import ExtractionError
from saturate.errors import SaturateError

COMMANDS = ("optimize", "simplify", "compare", "view", "prove", "extract", "pcode")
"""Each is a module here with a docstring, `configure(parser)` and `run(args) -> exit status`."""
BAD_INPUT, INTERRUPTED = 2, 130
YOUNG_OBJECTS = 500_000
"""Between garbage collections. At Python's 700 they take a fifth of a run, and find next to nothing."""


def parser() -> argparse.ArgumentParser:
    root = argparse.ArgumentParser(
        "saturate", description="An equality-saturation optimizer for GPU arithmetic."
    )
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__name__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return root


def main(argv: Sequence[str] | None = None) -> int:
    args = parser().parse_args(argv)
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # nor is there a point in collecting on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in an ASCII locale
    try:
        status: int = args.run(args)
        sys.stdout.flush()
    except (SaturateError, ExtractionError) as error:
        print(f"saturate: {error}", file=sys.stderr)
        return BAD_INPUT
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return status
