"""Optimizes a module for a hook: from the cache, or else in a process that may hang or die without harm."""

import os
import re
import sys
import warnings
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from saturate.formats.llvm.kernels.splicing import kernel_symbols, spliced
from saturate.system.disk_cache import DiskCache, source_digest
from saturate.toolchains.request import KernelGain, Request

NAMED_KERNELS = 3
_NO_CONTENT = re.compile(r"^(?:; ModuleID|source_filename) = .*|@__hip_cuid_\w+", re.MULTILINE)
"""These differ between two compiles of one source."""


@cache
def version() -> str:
    """A hash of our code and rules, since two commits may share a version number."""
    return source_digest("saturate", "rulesets", "extract")


def optimized(request: Request, source: str) -> tuple[str, list[KernelGain]]:
    """The module with each kernel rewritten that is cheaper so, and proved or tested equal."""
    kept, definitions, gains = DiskCache("kernels"), dict[str, str](), []
    key = f"{version()} {request[1:]!r}\n{_NO_CONTENT.sub('', request.text)}"
    known = kept.get(key) or {}
    count = len(known)
    try:
        for symbol in kernel_symbols(request.text):
            if symbol in known:
                definition, gain = known[symbol][0], KernelGain.from_json(known[symbol][1])
            else:
                from saturate.toolchains.service import service

                (definition, gain), is_lasting = service(os.getpid()).ask(request, symbol)
                known |= {symbol: [definition, gain.to_json()]} if is_lasting else {}
            definitions |= {symbol: definition} if definition else {}
            gains.append(gain._replace(source=source))
    finally:
        if len(known) > count:
            kept.put(key, known)
    return spliced(request.text, definitions), gains


def complaints(gains: Iterable[KernelGain]) -> Iterator[tuple[str, str]]:
    """Each reason for which kernels failed, with a message that names some of them."""
    by_reason = defaultdict[str, list[KernelGain]](list)
    for gain in gains:
        if gain.verdict == "failed":
            by_reason[gain.reason].append(gain)
    for reason, failed in by_reason.items():
        names = list(dict.fromkeys(gain.name for gain in failed))
        rest = len(names[NAMED_KERNELS:])
        listed = ", ".join(names[:NAMED_KERNELS]) + f" and {rest} more" * bool(rest)
        yield reason, f"{failed[0].source}: left {listed} unchanged: {reason}"


def warn(message: str) -> None:
    """It never raises, not even where warnings are errors."""
    try:
        warnings.warn(f"saturate: {message}", RuntimeWarning, stacklevel=2)
    except RuntimeWarning:
        print(f"saturate: warning: {message}", file=sys.stderr)
