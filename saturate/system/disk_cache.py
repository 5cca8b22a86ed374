"""Small results that take long to work out, kept between runs. The folder can be deleted at any time."""

import hashlib
import json
import os
from contextlib import suppress
from pathlib import Path
from typing import Any

from saturate.errors import InputError
from saturate.system.files import write_text


class DiskCache:
    """JSON values by key, one file each. A cache that can't be read or written is just empty."""

    def __init__(self, kind: str) -> None:
        from platformdirs import user_cache_dir

        self._folder = Path(os.environ.get("SATURATE_CACHE_DIR") or user_cache_dir("saturate"), kind)

    def _path(self, key: str) -> Path:
        return self._folder / f"{hashlib.sha256(ascii(key).encode()).hexdigest()}.json"

    def get(self, key: str) -> Any:
        try:
            return json.loads(self._path(key).read_bytes())
        except (OSError, ValueError):
            return None

    def put(self, key: str, value: Any) -> None:
        with suppress(OSError, InputError):
            self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            write_text(self._path(key), json.dumps(value))
