"""Results that take long to work out, kept between runs. The folder can be deleted at any time."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from saturate.errors import InputError
from saturate.system.files import write_text

DEFAULT_MEGABYTES = 256
SHARES = {"kernels": 5 / 8, "reports": 1 / 8, "verdicts": 1 / 8, "searches": 1 / 8}
"""Of the cache's size, what each kind of file may take."""
BLOCK = 4096
"""What the smallest file takes on a disk."""

_room: dict[Path, float] = {}
"""By folder, the bytes that this process may add before it counts again."""


def digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="backslashreplace")).hexdigest()


class CacheFolder:
    """The files of one kind. Those that were used longest ago make room for new ones."""

    def __init__(self, kind: str) -> None:
        from platformdirs import user_cache_dir

        self.path = Path(os.environ.get("SATURATE_CACHE_DIR") or user_cache_dir("saturate"), kind)
        megabytes = os.environ.get("SATURATE_CACHE_MB", "")
        self._limit = SHARES[kind] * (int(megabytes) if megabytes.isdecimal() else DEFAULT_MEGABYTES) * 2**20

    def write(self, name: str, text: str) -> bool:
        """All of it or nothing, whoever else writes it and whenever the process is killed."""
        with suppress(OSError, InputError):
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            is_new = not (self.path / name).exists()
            write_text(self.path / name, text)
            _room[self.path] = _room.get(self.path, 0) - is_new * (len(text) + BLOCK)
            if _room[self.path] < 0:
                self._trim()
            return True
        return False

    def _trim(self) -> None:
        """Leaves some room, so that a process which writes much doesn't count at each write."""
        files, left = [], self._limit * 7 / 8
        for entry in os.scandir(self.path):
            with suppress(OSError):  # another process has removed it
                files.append((entry.stat().st_mtime_ns, entry.stat().st_size, entry.path))
        for _, size, path in sorted(files, reverse=True):
            if (left := left - max(size, BLOCK)) < 0:
                with suppress(OSError):
                    os.unlink(path)
        _room[self.path] = self._limit / 8


class DiskCache:
    """JSON values by key, one file each. One that is damaged or can't be read or written is just missing."""

    def __init__(self, kind: str) -> None:
        self._folder = CacheFolder(kind)

    def get(self, key: str) -> Any:
        path = self._folder.path / f"{(name := digest(key))}.json"
        try:
            entry = json.loads(path.read_bytes())
            if entry["checksum"] != digest(name + json.dumps(entry["value"])):
                return None
        except (OSError, ValueError, KeyError, TypeError):
            return None
        with suppress(OSError):
            os.utime(path)
        return entry["value"]

    def put(self, key: str, value: Any) -> None:
        name = digest(key)
        entry = {"checksum": digest(name + json.dumps(value)), "value": value}
        self._folder.write(f"{name}.json", json.dumps(entry))


def source_digest(*folders: str) -> str:
    """Of our own files in those folders, for a key that must change when the code does."""
    root, found = Path(__file__).parents[2], hashlib.sha256()
    for top in folders:
        for folder, inner, names in os.walk(root / top):
            inner[:] = sorted(name for name in inner if name != "__pycache__")
            for name in sorted(names):
                with open(os.path.join(folder, name), "rb") as file:
                    found.update(file.read())
    return found.hexdigest()
