"""Runs the command that the arguments name, and turns each failure into one line and an exit status."""

import argparse
import atexit
import gc
import importlib
import io
import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

from extract import ExtractionError
from saturate.errors import SaturateError

COMMANDS = ("kernel", "optimize", "simplify", "compare", "view", "prove", "learn", "extract", "pcode")
"""Each is a module here with a docstring, `configure(parser)` and `run(args) -> exit status`."""
CANNOT_RUN = 2
YOUNG_OBJECTS = 500_000
"""Between garbage collections. At Python's 700 they take a fifth of a run, and find next to nothing."""


class _CommandLineParser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file)  # argparse would hide a failure to write


def parser() -> argparse.ArgumentParser:
    root = _CommandLineParser("saturate", description="An equality-saturation optimizer for GPU arithmetic.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for name in COMMANDS:
        module = importlib.import_module(f"{__package__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return root


def dispatch(argv: Sequence[str] | None) -> int:
    gc.set_threshold(YOUNG_OBJECTS)
    atexit.register(gc.freeze)  # nor is there a point in collecting on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in an ASCII locale
    try:
        return _run(argv)
    except (SaturateError, ExtractionError) as error:
        _say(error)
    except OSError as error:
        # What is still buffered would fail again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has had enough
            return 1
        _say(f"{error.filename or 'the output'}: {error.strerror or error}")
    return CANNOT_RUN


def _run(argv: Sequence[str] | None) -> int:
    usual, warnings.formatwarning = warnings.formatwarning, _warning_line
    try:
        args = parser().parse_args(argv)
        status: int = args.run(args)
        return status
    finally:
        warnings.formatwarning = usual
        sys.stdout.flush()


def _warning_line(message: Warning | str, *_: object, **__: object) -> str:
    return f"saturate: warning: {message}\n"


def _say(cause: object) -> None:
    with suppress(OSError):
        print(f"saturate: {cause}", file=sys.stderr)
