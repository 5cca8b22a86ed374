"""Reads and writes text files, with errors that name the file and the cause."""

import os
import shutil
import sys
from contextlib import nullcontext
from pathlib import Path

from saturate.errors import InputError
from saturate.system.stopping import undone_on_exit

type PathLike = str | os.PathLike[str]

MAX_FILE_BYTES = 256 << 20


def source_name(path: PathLike) -> str:
    """What messages call the file."""
    return "<stdin>" if path == "-" else os.fspath(path)


def read_bytes(path: PathLike) -> bytes:
    """What a file holds, or standard input for `-`."""
    try:
        with nullcontext(sys.stdin.buffer) if path == "-" else open(path, "rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise InputError(f"{source_name(path)}: {error.strerror}") from None
    if len(data) > MAX_FILE_BYTES:
        raise InputError(f"{source_name(path)}: the file is larger than {MAX_FILE_BYTES >> 20} MiB")
    return data


def decoded(data: bytes, source: str) -> str:
    """UTF-8 as text, with every line ending as `\\n`."""
    try:
        return data.decode("utf-8-sig").replace("\r\n", "\n").replace("\r", "\n")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{source}:{line}: this is not UTF-8 text; save the file as UTF-8") from None


def read_text(path: PathLike) -> str:
    return decoded(read_bytes(path), source_name(path))


def write_text(path: PathLike, text: str) -> None:
    """As UTF-8."""
    write_bytes(path, text.encode(errors="backslashreplace"))


def write_bytes(path: PathLike, data: bytes) -> None:
    """The file holds either all of the data or what it held before."""
    target = Path(path)
    try:
        if target.exists() and not target.is_file():  # a pipe or a device can't be replaced
            target.write_bytes(data)
        else:
            _replace(target.resolve(), data)
    except OSError as error:
        raise InputError(f"{target}: can't be written: {error.strerror}") from None


def _replace(target: Path, data: bytes) -> None:
    draft = target.with_name(f".{os.urandom(16).hex()}.tmp")
    with undone_on_exit(lambda: draft.unlink(missing_ok=True)):
        draft.write_bytes(data)
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
