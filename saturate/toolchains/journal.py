"""What became of the kernels of builds and runs, kept in the cache folder for `saturate report`.

A file has a line of JSON for each kernel, so that all processes of a run can append to it.
"""

import atexit
import json
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from saturate.system.disk_cache import CacheFolder, digest
from saturate.toolchains.request import KernelGain


class Origin(NamedTuple):
    folder: str
    """Where it was run."""
    unit: str
    """The script, or the sources of a compile. Only its latest run counts."""
    started: int

    @classmethod
    def here(cls, unit: str, started: int | None = None) -> "Origin":
        try:
            folder = os.getcwd()
        except OSError:  # it has been removed
            folder = os.sep
        return cls(folder, unit, started or time.time_ns())

    def lines(self, gains: Iterable[KernelGain]) -> str:
        return "".join(json.dumps({"origin": self} | gain.to_json()) + "\n" for gain in gains)


def record_compile(unit: str, gains: Iterable[KernelGain]) -> None:
    origin = Origin.here(unit)
    CacheFolder("reports").write(f"{digest(repr(origin[:2]))}.jsonl", origin.lines(gains))


@cache
def _started() -> int:
    return time.time_ns()


class Journal(NamedTuple):
    """That of one hook in a run."""

    origin: Origin
    path: Path

    @classmethod
    def new(cls, script: str) -> "Journal":
        folder, name = CacheFolder("reports"), f"{os.urandom(16).hex()}.jsonl"
        path = folder.path.absolute() / name
        if not (folder.write(name, "") and path.exists()):  # the handle reports even without a cache
            atexit.register((path := Path(tempfile.gettempdir(), f"saturate-{name}")).unlink, missing_ok=True)
        return cls(Origin.here(script, _started()), path)

    def append(self, gains: Iterable[KernelGain]) -> None:
        with suppress(OSError), open(self.path, "ab", buffering=0) as file:
            file.write(self.origin.lines(gains).encode())

    def gains(self) -> list[KernelGain]:
        return [gain for _, gain in _entries(self.path)]


def _entries(path: Path) -> Iterator[tuple[Origin, KernelGain]]:
    with suppress(OSError):
        for line in path.read_bytes().splitlines():
            with suppress(ValueError, KeyError, TypeError):  # its writer was killed
                record: dict[str, Any] = json.loads(line)
                yield Origin(*record["origin"]), KernelGain.from_json(record)


def latest() -> dict[Origin, list[KernelGain]]:
    """The last run of each script and the last compile of each source, the oldest first."""
    found: dict[Origin, list[KernelGain]] = {}
    for path in CacheFolder("reports").path.glob("*.jsonl"):
        for origin, gain in _entries(path):
            found.setdefault(origin, []).append(gain)
    last = {origin[:2]: origin for origin in sorted(found, key=lambda origin: origin.started)}
    return {origin: found[origin] for origin in sorted(last.values(), key=lambda x: x.started)}
