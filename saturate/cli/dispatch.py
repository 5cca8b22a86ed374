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

from saturate.errors import SaturateError
from saturate.system.garbage import collect_rarely

COMMANDS = (
    *("cc", "report", "time", "kernel", "optimize", "simplify", "compare", "view", "prove", "learn"),
    *("extract", "pcode"),
)
"""Each is a module here with a docstring, `configure(parser)` and `run(args) -> exit status`."""
CANNOT_RUN = 2


class _CommandLineParser(argparse.ArgumentParser):
    def print_help(self, file: Any = None) -> None:
        print(self.format_help(), end="", file=file)  # argparse would hide a failure to write


def parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    """It loads only the command that is named, since `cc` runs for every file of a build."""
    root = _CommandLineParser("saturate", description="An equality-saturation optimizer for GPU arithmetic.")
    commands = root.add_subparsers(required=True, metavar="COMMAND")
    for name in [name for name in COMMANDS if name in argv[:1]] or COMMANDS:
        module = importlib.import_module(f"{__package__}.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.configure(command)
        command.set_defaults(run=module.run)
    return root


def dispatch(argv: Sequence[str] | None) -> int:
    collect_rarely()
    atexit.register(gc.freeze)  # there is no point in collecting on the way out
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # users' names, in an ASCII locale
    try:
        return _run(sys.argv[1:] if argv is None else argv)
    except SaturateError as error:
        _say(error)
    except OSError as error:
        # What is still buffered would fail again on the way out.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):  # the reader, such as `head`, has had enough
            return 1
        _say(f"{error.filename or 'the output'}: {error.strerror or error}")
    except ValueError as error:
        from extract import ExtractionError

        if not isinstance(error, ExtractionError):
            raise
        _say(error)
    return CANNOT_RUN


def _run(argv: Sequence[str]) -> int:
    usual, warnings.formatwarning = warnings.formatwarning, _warning_line
    try:
        args = parser(argv).parse_args(argv)
        status: int = args.run(args)
        return status
    finally:
        warnings.formatwarning = usual
        sys.stdout.flush()


def _warning_line(message: Warning | str, *_: object, **__: object) -> str:
    return f"saturate: warning: {str(message).removeprefix('saturate: ')}\n"


def _say(cause: object) -> None:
    with suppress(OSError):
        print(f"saturate: {cause}", file=sys.stderr)
