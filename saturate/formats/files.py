"""Reading and writing files of programs, in every format."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from pathlib import Path

from saturate.errors import InputError, SaturateError
from saturate.ir.expr import Expr
from saturate.ir.program import Program, as_program
from saturate.ir.text import json_text
from saturate.ir.text.entries import Entry, Failure, all_programs, one_program
from saturate.ir.text.json_format import RecordError, from_json, to_json
from saturate.ir.text.parser import read_definitions
from saturate.ir.text.printer import to_text
from saturate.system.files import PathLike, read_text, source_name, write_text

_JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
_JSON_START = re.compile(r"\s*[{\[]")
_LLVM_LINE = re.compile(r"^(define [^\n]*@|; ModuleID|target triple)", re.MULTILINE)
_LEADING_NAME = re.compile(r'\{\s*"name"\s*:\s*"([^"\\\n]*)"')


def read_programs(path: PathLike, vectors: bool = False) -> list[Entry]:
    """Each program of a file, or a `Failure` in its place. Raises if the file as a whole can't be read."""
    return programs_in(read_text(path), source_name(path), vectors)


def programs_in(text: str, source: str, vectors: bool = False) -> list[Entry]:
    """As `read_programs`, given the file's text and name."""
    suffix = Path(source).suffix.lower()
    if suffix in _JSON_SUFFIXES or _JSON_START.match(text):
        entries = list(_read_records(text, source))
    elif suffix == ".ll" or (suffix != ".sat" and _LLVM_LINE.search(text)):
        from saturate.formats.llvm import read_functions

        entries = read_functions(text, source, vectors)
    else:
        entries = read_definitions(text, source)
    if not entries:
        raise InputError(f"{source}: there is no program")
    return entries


def _read_records(text: str, source: str) -> Iterator[Entry]:
    line_ends = [found.start() for found in re.finditer("\n", text)]

    def place(offset: int) -> str:
        return f"{source}:{bisect_left(line_ends, offset) + 1}"

    for start, value in json_text.pieces(text):
        if isinstance(value, json_text.Malformed):
            named = _LEADING_NAME.match(text, start)
            yield Failure(named[1] if named else place(start), f"{place(start + value.offset)}: {value}")
            continue
        try:
            if isinstance(value, str):  # from_json would take it for JSON text
                raise InputError("a program must be a JSON object, not a string")
            yield from_json(value)
        except SaturateError as error:
            name = value.get("name") if isinstance(value, dict) else None
            fault = json_text.locate(text, start, error.path if isinstance(error, RecordError) else ())
            yield Failure(name if isinstance(name, str) else place(start), f"{place(fault)}: {error}")


def load(path: PathLike, name: str | None = None, *, vectors: bool = False) -> Program:
    """The program in a JSON, text or LLVM IR file. `name` and `vectors` are as for `from_llvm`."""
    return one_program(read_programs(path, vectors), source_name(path), name)


def load_all(path: PathLike, *, vectors: bool = False) -> list[Program]:
    """Every program in a JSON, JSON Lines, text or LLVM IR file."""
    return all_programs(read_programs(path, vectors))


def save(programs: Program | Expr | Iterable[Program] | Iterable[Expr], path: PathLike) -> None:
    """Writes programs as the suffix says: `.json`, `.jsonl`, or `.sat` for the text syntax.

    Expressions are taken as the outputs of one program.
    """
    items = [programs] if isinstance(programs, Program | Expr) else list(programs)
    batch = [item for item in items if isinstance(item, Program)]
    if not batch or len(batch) < len(items):
        batch = [as_program(items)]  # type: ignore[arg-type]  # Program says what is wrong with them
    suffix = Path(path).suffix.lower()
    if suffix in _JSON_SUFFIXES:
        lines = [json.dumps(to_json(program), ensure_ascii=False) for program in batch]
        is_array = suffix == ".json" and len(lines) > 1
        text = "[" + ",\n ".join(lines) + "]" if is_array else "\n".join(lines)
    elif suffix in (".sat", ".txt", ".py"):
        text = "\n\n\n".join(map(to_text, batch))
    else:
        raise InputError(
            f"{os.fspath(path)}: the name must end in .json, .jsonl or .sat, to choose the format"
        )
    write_text(path, text + "\n")
