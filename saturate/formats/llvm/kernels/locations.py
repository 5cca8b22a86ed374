"""Where a kernel's instructions stand in its source, by its debug information."""

import hashlib
import linecache
import os
from pathlib import Path
from typing import NamedTuple

from saturate.errors import InputError
from saturate.formats.llvm.syntax import tree
from saturate.formats.llvm.syntax.tree import LlvmKeyword, LlvmKeywords
from saturate.system.files import read_bytes


class SourceFile(NamedTuple):
    name: str
    """As the compiler was given it."""
    is_cell: bool
    lines: list[str]
    first_line: int
    """The number of the line on which the kernel begins."""


def location_of(function: tree.LlvmFunction, instruction: tree.LlvmInstruction) -> str:
    """Its debug location, such as `!7`. In a function without debug information, its offset in the text."""
    match instruction.attachments.arguments("!dbg"):
        case [tree.MetadataName(name=name)]:
            return name
    return "" if "!dbg" in function.attachments else str(instruction.span.start)


def _field(module: tree.LlvmModule, node: object, *path: str) -> object:
    """Follows named fields from a metadata node, as in `"scope", "file"`. Empty where one is missing."""
    for name in path:
        match module.by_name.get(getattr(node, "name", str(node))):
            case tree.MetadataDefinition(node=tree.MetadataNode(arguments=arguments)):
                fields = LlvmKeywords(tuple(x for x in arguments if isinstance(x, LlvmKeyword)))
                node = next(iter(fields.arguments(name)), "")
            case _:
                return ""
    return node


def _file_name(module: tree.LlvmModule, location: object) -> str:
    return str(_field(module, location, "scope", "file", "filename"))


def source_line(module: tree.LlvmModule, location: str) -> str:
    """A debug location as `file:line`; empty if it has no line."""
    return f"{_file_name(module, location)}:{line}" if (line := _field(module, location, "line")) else ""


def line_in(module: tree.LlvmModule, location: object, file_name: str) -> int | None:
    """The line of that file which a location is on, or which calls the inlined function that it is in."""
    seen = set[object]()
    while location and location not in seen:
        if _file_name(module, location) == file_name:
            return int(str(_field(module, location, "line") or 0)) or None
        seen.add(location)
        location = _field(module, location, "inlinedAt")
    return None


def source_file(module: tree.LlvmModule, function: tree.LlvmFunction) -> SourceFile | None:
    """The file or notebook cell that a kernel was compiled from, unless it is gone or has changed since."""
    program = next(iter(function.attachments.arguments("!dbg")), "")
    name, folder, kind, checksum = (
        str(_field(module, program, "file", x)) for x in ("filename", "directory", "checksumkind", "checksum")
    )
    is_cell = not os.path.isfile(path := Path(folder, name))
    lines = _cell_lines(name) if is_cell else _file_lines(path, kind, checksum)
    first_line = int(str(_field(module, program, "line") or 1))
    return SourceFile(name, is_cell, lines, first_line) if first_line <= len(lines) else None


def _file_lines(path: Path, kind: str, checksum: str) -> list[str]:
    try:
        data = read_bytes(path)
    except InputError:
        return []
    if (
        checksum
        and hashlib.new(kind.removeprefix("CSK_"), data, usedforsecurity=False).hexdigest() != checksum
    ):
        return []
    return [line.decode("utf-8-sig", "replace") for line in data.splitlines()]


def _cell_lines(name: str) -> list[str]:
    """Jupyter names a cell by its content. The folder differs if Triton has cached an earlier run's IR."""
    cells = (x for x in list(linecache.cache) if Path(x).name == name and not os.path.exists(x))
    return [line.rstrip("\n") for line in linecache.getlines(next(cells, ""))]
