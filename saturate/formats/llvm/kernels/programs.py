"""What a back end is, and the user's own llc or clang as one."""

import os
import re
import shutil
import subprocess
from typing import NamedTuple, Protocol

from saturate.errors import InputError, UnsupportedError

TRIPLE = "amdgcn-amd-amdhsa"
CRASHED = "it crashed"
BUNDLED_VERSION, OLDEST_VERSION = 22, 19
"""Of LLVM: that in llvmlite, and the first that reads what we write."""


class BackEnd(Protocol):
    """Its methods run in a child process. Its `repr` is a cache key, so it has all that decides the code."""

    def load(self) -> None: ...

    def compile(self, module: str, processor: str) -> str:
        """Assembly with LLVM's comments, which name the blocks."""


class ProgramBackEnd(NamedTuple):
    """A command that reads a module, with `{processor}` where it takes that."""

    command: tuple[str, ...]
    build: tuple[int, int]
    """The size and time of the program's file, which change with an update."""

    @classmethod
    def of(cls, program: str, *arguments: str) -> "ProgramBackEnd":
        if not (path := shutil.which(program)):
            raise InputError(f"{program}: no such program")
        file = os.stat(path)
        return cls((os.path.abspath(path), *arguments), (file.st_size, file.st_mtime_ns))

    def load(self) -> None:
        """Each compile starts the program anew."""

    def compile(self, module: str, processor: str) -> str:
        return output_of([word.replace("{processor}", processor) for word in self.command], module.encode())


def clang_back_end(program: str, *options: str) -> ProgramBackEnd:
    """`options` are those of `clang -cc1`."""
    rest = ("-disable-llvm-passes", "-S", "-o", "-", "-x", "ir", "-")
    return ProgramBackEnd.of(program, "-cc1", *options, *rest)


def back_end_named(program: str | os.PathLike[str]) -> ProgramBackEnd:
    if "clang" in os.path.basename(program := os.fspath(program)):
        return clang_back_end(program, "-triple", TRIPLE, "-target-cpu", "{processor}", "-O3")
    return ProgramBackEnd.of(program, "-O3", "-mcpu={processor}", "-o", "-")


def installed(version: int, *tools: str) -> str | None:
    """The first of the tools that PATH has in that version of LLVM, as `llc-19` or as `llc`."""
    for tool in tools:
        if path := shutil.which(f"{tool}-{version}"):
            return path
    for path in filter(None, map(shutil.which, tools)):
        banner = subprocess.run([path, "--version"], capture_output=True, check=False).stdout
        if re.search(rb"(LLVM|clang) version %d\." % version, banner):
            return path
    return None


def disassembled(bitcode: bytes, program: str) -> str:
    """By llvm-dis or clang."""
    as_text = ("-cc1", "-triple", TRIPLE, "-disable-llvm-passes", "-emit-llvm", "-x", "ir")
    return output_of([program, *as_text * ("clang" in os.path.basename(program)), "-o", "-", "-"], bitcode)


def output_of(command: list[str], data: bytes) -> str:
    done = subprocess.run(command, input=data, capture_output=True, check=False)
    if done.returncode:
        raise UnsupportedError(complaint_in(done.stderr.decode(errors="replace"), CRASHED))
    return done.stdout.decode(errors="replace")


def complaint_in(messages: str, otherwise: str) -> str:
    return next((line.strip() for line in messages.splitlines() if "error" in line.lower()), otherwise)[:200]
