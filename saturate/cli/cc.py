"""Run a compiler, and make the kernels of its HIP compiles cheaper."""

import argparse
import signal
import sys
from contextlib import suppress
from functools import partial

from saturate.errors import InputError


def add_settings(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--effort", type=str.lower, metavar="E", help="fast, default or max")
    parser.add_argument("--time-limit", type=float, metavar="SECONDS", help="for each kernel")
    parser.add_argument("--without", action="append", metavar="PASS", help="a pass to leave out; repeatable")


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)
    parser.add_argument("command", nargs=argparse.REMAINDER, metavar="COMPILER ARGS")


def run(args: argparse.Namespace) -> int:
    from saturate.toolchains.clang import launch
    from saturate.toolchains.request import HookSettings

    if not (command := args.command[args.command[:1] == ["--"] :]):
        raise InputError("name the compiler, as in: saturate cc clang++ -O3 -c kernels.hip")
    status = launch(command, partial(HookSettings.of, args.effort, args.time_limit, args.without))
    if status < 0:
        sys.stdout.flush()
        with suppress(OSError):  # SIGKILL can have no handler
            signal.signal(-status, signal.SIG_DFL)
        signal.raise_signal(-status)
    return status
