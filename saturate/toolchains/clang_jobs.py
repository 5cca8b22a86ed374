"""The commands that clang's driver would run, and the halves of one that compiles device code."""

import os
import re
import subprocess
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from saturate.formats.llvm.kernels.programs import BackEnd, clang_back_end

_WORD = r'"((?:[^"\\]|\\.)*+)"'
_JOB = re.compile(rf"^(?: \(in-process\)\n)?((?: {_WORD})+)\n", re.MULTILINE | re.DOTALL)
_BANNER = re.compile(
    r"^(?:.*clang version \d|(?:Target|Thread model|InstalledDir|Build config|Configuration file): ).*\n",
    re.MULTILINE,
)
OPTIMIZING = ("-O1", "-O2", "-O3", "-Ofast")
"""With -Os and -Oz the user wants less code, and we may make more."""
TO_OBJECT, TO_TEXT, TO_BITCODE = "-emit-obj", "-emit-llvm", "-emit-llvm-bc"
ACTIONS = ("-S", TO_OBJECT, TO_TEXT, TO_BITCODE)
_FOR_CODE = ("-triple", "-target-cpu", "-target-feature", "-mllvm", "-mrelocation-model", "-pic-level")
"""The options with a value that decide the instructions. The module's attributes hold the rest."""
_FOR_THE_SOURCE = (
    *("-dependency-file", "-MT", "-header-include-file", "-serialize-diagnostic-file", "-opt-record-file"),
    *("-mlink-builtin-bitcode", "-mlink-bitcode-file", "-include", "-include-pch", "-imacros"),
)
"""These have a value too. The first half has written those files, or has taken them in."""
_OTHER_FILES = re.compile(
    r"-(split-dwarf|stack-usage|stats-file|coverage|fprofile|fbasic-block|fpass-plugin|load)"
)
_ONCE = re.compile(r"-ftime-trace.*|-fsanitize.*|-discard-value-names|-v|-emit-llvm-uselists")


class Job(NamedTuple):
    words: tuple[str, ...]

    def value(self, option: str) -> str:
        """That of its last mention; empty without one."""
        pairs = zip(self.words[-2::-1], self.words[::-1], strict=False)
        return next((value for word, value in pairs if word == option), "")

    @property
    def is_compile(self) -> bool:
        return self.words[1:2] == ("-cc1",)

    @property
    def action(self) -> str:
        return next((word for word in reversed(self.words) if word in ACTIONS), "")

    @property
    def level(self) -> str:
        return next((word for word in reversed(self.words) if re.fullmatch(r"-O(\w|fast)", word)), "-O0")

    @property
    def is_for_device(self) -> bool:
        """Whether it runs LLVM's middle end, for speed, on code for an AMD GPU."""
        is_amd = self.is_compile and self.value("-triple").startswith(("amdgcn", "amdgpu"))
        is_plain = is_amd and self.words[-3] == "-x"
        return is_plain and self.level in OPTIMIZING and bool(self.action) and not self.skips_passes

    @property
    def is_for_linking(self) -> bool:
        return any(word.startswith(("-fgpu-rdc", "-flto", "-fopenmp-is-")) for word in self.words)

    @property
    def skips_passes(self) -> bool:
        return not {"-disable-llvm-passes", "-disable-llvm-optzns"}.isdisjoint(self.words)

    @property
    def writes_more(self) -> bool:
        """Whether its back end writes another file than its output, or reads one."""
        return any(map(_OTHER_FILES.match, self.words))

    def _with(self, words: Sequence[str], action: str, output: str, source: Sequence[str]) -> "Job":
        position, kept = len(words) - 1 - words[::-1].index("-o"), list(words)
        kept[position + 1] = output
        return Job((*(x for x in kept[:-3] if x not in ACTIONS), action, *source))

    def first_half(self, output: str) -> "Job":
        """It ends after the middle end. The order of uses is kept, since the back end depends on it."""
        return self._with(self.words, TO_TEXT, output, ("-emit-llvm-uselists", *self.words[-3:]))

    def second_half(self, module: str, action: str) -> "Job":
        words = [word for group in self._groups(_FOR_THE_SOURCE) if len(group) == 1 for word in group]
        words = [word for word in words if not _ONCE.fullmatch(word)]
        return self._with(words, action, self.value("-o"), ("-disable-llvm-passes", "-x", "ir", module))

    def back_end(self) -> BackEnd:
        pairs = (word for group in self._groups(_FOR_CODE) if len(group) == 2 for word in group)
        versions = (word for word in self.words if word.startswith("-mcode-object-version="))
        return clang_back_end(self.words[0], *pairs, *versions, self.level)

    def _groups(self, options: Sequence[str]) -> Iterator[tuple[str, ...]]:
        """Each of those options with its value, and each other word alone."""
        for word in (words := iter(self.words)):
            yield (word, next(words)) if word in options else (word,)


class DriverPlan(NamedTuple):
    jobs: list[Job]
    messages: str
    """What the driver itself has to say."""


def plan_of(command: Sequence[str], environment: dict[str, str]) -> DriverPlan | None:
    """None if the driver refuses the command."""
    end = command.index("--") if "--" in command else len(command)
    asked = [*command[:end], "-###", *command[end:]]
    done = subprocess.run(asked, stdin=subprocess.DEVNULL, capture_output=True, env=environment, check=False)
    text = os.fsdecode(done.stderr)
    messages = _BANNER.sub("", _JOB.sub("", text))
    if done.returncode or re.search(r"^\S+: (fatal )?error: ", messages, re.MULTILINE):
        return None
    jobs = [
        Job(tuple(re.sub(r"\\(.)", r"\1", word) for word in re.findall(_WORD, found[1], re.DOTALL)))
        for found in _JOB.finditer(text)
    ]
    return DriverPlan(jobs, text if {"-v", "--verbose"}.intersection(command) else messages)
