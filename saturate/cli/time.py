"""Run a tinygrad script on an AMD GPU, and time each kernel before and after. Untried on hardware."""

import argparse
import json
import os
import runpy
import sys
import traceback
from contextlib import nullcontext, redirect_stdout

from saturate.cli import common
from saturate.cli.cc import add_settings
from saturate.errors import InputError, UnsupportedError

UNTRIED = "This command has been tried on tinygrad's emulator only, and has not run on hardware."


def configure(parser: argparse.ArgumentParser) -> None:
    add_settings(parser)
    parser.add_argument(
        "--repeats", type=common.positive(int), default=20, metavar="N", help="timed launches"
    )
    common.add_json(parser)
    parser.add_argument("script", metavar="SCRIPT")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, metavar="ARGS")


def _status_of(script: str) -> int:
    """Runs it as Python would. What has been timed is shown even if it fails."""
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as exit_:
        if not isinstance(exit_.code, int | None):
            print(exit_.code, file=sys.stderr)
        return int(bool(exit_.code))
    except Exception:
        traceback.print_exc()
        return 1
    return 0


def run(args: argparse.Namespace) -> int:
    from saturate.formats.extras import require
    from saturate.toolchains.session import HookSession, replaced
    from saturate.toolchains.switch import checked_settings

    settings = checked_settings(args.effort, args.time_limit, args.without)
    if not os.path.isfile(args.script):
        raise InputError(f"{args.script}: no such script")
    require("tinygrad", "tinygrad")
    with (
        replaced(sys, "argv", [args.script, *args.arguments]),
        replaced(sys, "path", [os.path.dirname(os.path.abspath(args.script)), *sys.path]),
    ):
        from saturate.toolchains.tinygrad.timing import table_of, timing

        with (
            timing(HookSession.new(settings), args.repeats) as timings,
            redirect_stdout(sys.stderr) if args.json else nullcontext(),
        ):
            status = _status_of(args.script)
    if not (timings or status):
        raise UnsupportedError(f"{args.script} ran no kernel of tinygrad's own on an AMD GPU; set DEV=AMD")
    if args.json:
        print(*(json.dumps(each.to_json()) for each in timings), sep="\n")
    elif timings:
        print(table_of(timings), UNTRIED, sep="\n")
    return int(bool(status) or any(each.outputs == "DIFFERENT" for each in timings))
