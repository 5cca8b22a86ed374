"""Files of many programs, in which a bad one must not cost the others their results."""

from collections.abc import Iterable
from typing import NamedTuple

from saturate.errors import InputError, unknown
from saturate.ir.program import Program


class Failure(NamedTuple):
    """Stands in for a program that could not be read. `error` begins with the place."""

    name: str
    error: str


type Entry = Program | Failure


def all_programs(entries: Iterable[Entry]) -> list[Program]:
    """The programs, or the first failure as an exception."""
    programs = []
    for entry in entries:
        if isinstance(entry, Failure):
            raise InputError(entry.error)
        programs.append(entry)
    return programs


def one_program(entries: list[Entry], source: str, name: str | None = None) -> Program:
    """The program of that name, or without a name the only one."""
    chosen = [entry for entry in entries if name in (None, entry.name)]
    if not chosen:
        cause = "there is no program" if name is None else unknown("program", name, {e.name for e in entries})
        raise InputError(f"{source}: {cause}")
    if len(chosen) > 1 and name is not None:
        raise InputError(f"{source}: {len(chosen)} programs are named {name!r}")
    if len(programs := all_programs(chosen)) > 1:
        raise InputError(
            f"{source}: there are {len(chosen)} programs; choose one, as in name={chosen[0].name!r}"
        )
    return programs[0]
