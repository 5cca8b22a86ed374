"""Identifiers that are valid in C++, HIP, Metal and LLVM IR alike."""

import re
from collections.abc import Iterable

from saturate.ir.program import Program

_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor break case catch class co_await co_return co_yield compl
    concept const const_cast consteval constexpr constinit continue decltype default delete do dynamic_cast
    else enum explicit export extern false final for friend goto if import inline module mutable namespace new
    noexcept not not_eq nullptr operator or or_eq override private protected public register reinterpret_cast
    requires restrict return signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof union unsigned using virtual void volatile
    while xor xor_eq
    as_type constant device fragment kernel metal object_data ray_data thread threadgroup
    threadgroup_imageblock vertex visible
    assert errno i386 linux math_errhandling stderr stdin stdout unix
"""
_RESERVED = re.compile(
    rf"{'|'.join(_KEYWORDS.split())}"
    r"|(bool|u?char|u?short|u?int|u?long|half|b?float|double)\d*|\w+_t|(bool|b?[fiu]\d+)x\d+"
    r"|[A-Z][A-Z0-9_]{2,}|hip[A-Z]\w*"  # might be macros
)


class Names:
    """Gives out each identifier once, as near to the wanted name as the languages allow."""

    def __init__(self) -> None:
        self._taken: set[str] = set()
        self._counts: dict[str, int] = {}

    def take(self, wanted: str) -> str:
        name = stem = re.sub(r"[^A-Za-z0-9]+", "_", wanted).strip("_")
        if not stem[:1].isalpha():
            name = stem = f"x{stem}"
        if _RESERVED.fullmatch(stem):
            name = f"{stem}_"
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name

    def temporary(self) -> str:
        while True:
            self._counts[""] = self._counts.get("", -1) + 1
            if (name := f"t{self._counts['']}") not in self._taken:
                self._taken.add(name)
                return name


def apart[Other](entries: Iterable[Program | Other]) -> list[Program | Other]:
    """The programs, renamed where two would give functions of one name."""
    names, renamed = Names(), list[Program | Other]()
    for entry in entries:
        if isinstance(entry, Program) and (name := names.take(entry.name)) != Names().take(entry.name):
            entry = Program(entry.outputs, entry.inputs, name)
        renamed.append(entry)
    return renamed
