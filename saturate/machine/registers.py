"""Register allocation, and with it the listing.

Copies and constants cost nothing, so nothing is ever spilled: a constant is loaded again when its register
was needed, and outputs are moved into place at the end.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from saturate.machine.code import Code, Step, Value
from saturate.machine.schedule import schedules
from saturate.machine.targets.target import Target
from saturate.system.deadline import checkpoint


class Line(NamedTuple):
    text: str
    step: Step | None
    """None for a copy or a no-op."""


class Listing(NamedTuple):
    lines: list[Line]
    registers: int
    """How many registers it uses, from the first one up."""
    masks: int
    fits: bool
    """Whether the target has that many."""

    @property
    def text(self) -> str:
        return "\n".join(line.text for line in self.lines)


@dataclass(eq=False)
class _Word:
    """Thirty-two bits of a value, or a lane mask. Aliases share words."""

    is_mask: bool = False
    loader: Step | None = None
    """For a constant, the instruction that loads it."""
    register: int | None = None
    uses: int = 0
    wish: int | None = None


class _File:
    """Registers of one kind. It grows past its limit rather than fail."""

    def __init__(self, limit: int, reserved: int) -> None:
        self.limit, self.used = limit, 0
        self.holders: dict[int, _Word] = {}
        self._reserved = reserved

    def take(self, words: Sequence[_Word], pinned: Iterable[_Word], alignment: int = 1) -> int:
        """Adjacent registers for the words: where they are wished, else clear of where outputs will go."""
        count, wish = len(words), words[0].wish
        last = self.limit - count + 1
        starts = [
            [] if wish is None else [wish],
            range(self._reserved, last),
            range(min(self._reserved, last)),
        ]
        if (start := self._first_free(itertools.chain(*starts), count, alignment)) is None:
            needed = set(pinned)
            for word in [word for word in self.holders.values() if word.loader and word not in needed]:
                self.release(word)
            start = self._first_free(itertools.count(), count, alignment)
        assert start is not None
        for offset, word in enumerate(words):
            self.place(word, start + offset)
        return start

    def _first_free(self, starts: Iterable[int], count: int, alignment: int) -> int | None:
        holders = self.holders
        free = (k for k in starts if k not in holders and k + count - 1 not in holders and not k % alignment)
        return next(free, None)

    def place(self, word: _Word, register: int) -> None:
        word.register, self.holders[register] = register, word
        self.used = max(self.used, register + 1)

    def release(self, word: _Word) -> None:
        if word.register is not None and self.holders.get(word.register) is word:
            del self.holders[word.register]
        word.register = None


type _Register = tuple[bool, int]
"""Whether it is a lane mask, and its number."""


class _Hazards:
    """Puts no-ops where a register would be touched too soon after it was written."""

    def __init__(self, target: Target) -> None:
        self._target, self._now = target, 0
        self._ready: dict[_Register, tuple[int, str]] = {}
        """The slot from which a register may be touched, and by which mnemonics it mustn't be before."""

    def spaced(self, lines: list[Line], written: list[_Register], read: Iterable[_Register]) -> list[Line]:
        """Within several lines, each is taken to read what the one before it wrote."""
        waits = [self._ready[register] for register in (*written, *read) if register in self._ready]
        spaced = []
        for line in lines:
            ready = max((slot for slot, readers in waits if line.text.startswith(readers)), default=0)
            if ready > self._now:
                spaced.append(Line(self._target.machine.idle(ready - self._now), None))
            spaced.append(line)
            self._now = max(self._now, ready) + 1
            if (hazard := self._target.hazard_after(line.text)).slots:
                waits.append((self._now + hazard.slots, hazard.readers))
                self._ready |= dict.fromkeys(written, waits[-1])
        return spaced


class _Allocator:
    def __init__(self, code: Code, order: list[Step]) -> None:
        self._target, self._machine, self._lines = code.target, code.target.machine, list[Line]()
        has_hazards = any(hazard.slots for hazard in code.target.hazards.values())
        self._hazards = _Hazards(code.target) if has_hazards else None
        self._vectors = _File(self._machine.registers, len(code.outputs))
        self._masks = _File(self._machine.masks, 0)
        self._words: dict[Value, tuple[_Word, ...]] = {value: (_Word(),) for value in code.inputs}
        self._twins = code.twins | {twin: step for step, twin in code.twins.items()}
        self._steps = [step for step in order if self._declare(step)]
        self._outputs = [self._words[value][0] for value in code.outputs]
        for position, word in reversed(list(enumerate(self._outputs))):
            word.uses, word.wish = word.uses + 1, position
        for step in reversed(self._steps):
            if step.kept and self._words[step.kept][0].wish is None:
                self._words[step.kept][0].wish = self._words[step.result][0].wish
        for register, value in enumerate(code.inputs):
            if self._words[value][0].uses:
                self._vectors.place(self._words[value][0], register)
        self._vectors.used = max(len(code.inputs), len(code.outputs))

    def _declare(self, step: Step) -> bool:
        """Gives the result its words, and says whether the step is emitted where it stands."""
        if step.definition.role == "alias":
            parts = [word for arg in step.use.values() for word in self._words[arg]]
            self._words[step.result] = tuple(parts[k] for k in step.definition.words)
            return False
        if step.result in self._words:  # its twin came first
            return False
        words = self._words[step.result] = self._fresh(step.result)
        if twin := self._twins.get(step):
            self._words[twin.result] = self._fresh(twin.result)
        if not step.sources and len(words) == 1 and not any(self._target.cost_of(step.definition).usage):
            words[0].loader = step
            return False
        for word in self._read(step):
            word.uses += 1
        return True

    def _fresh(self, value: Value) -> tuple[_Word, ...]:
        return (_Word(), _Word()) if value.type.bits == 64 else (_Word(self._machine.in_mask(value.type)),)

    def _read(self, step: Step) -> list[_Word]:
        return list(dict.fromkeys(word for value in step.sources for word in self._words[value]))

    def _file(self, word: _Word) -> _File:
        return self._masks if word.is_mask else self._vectors

    def listing(self) -> Listing:
        for step in self._steps:
            self._emit(step)
        self._deliver()
        fits = all(file.used <= file.limit for file in (self._vectors, self._masks))
        return Listing(self._lines, self._vectors.used, self._masks.used, fits)

    def _emit(self, step: Step) -> None:
        read, results = self._read(step), self._words[step.result]
        kept = self._words[step.kept][0] if step.kept else None
        operands = list(dict.fromkeys(step.layers[0].values()))
        places: dict[Value, list[int]] = {}
        scratch: list[_Word] = []
        for value in operands:
            places[value] = self._gather(value, step, read, scratch)
        for word in read:
            word.uses -= 1
        dying = [word for word in read if not word.uses]

        # Several lines, or two result words, could overwrite an operand before it is read.
        may_overlap = len(results) == 1 and "\n" not in step.definition.syntax.text
        if kept and not kept.uses and kept.register is not None:
            self._vectors.place(results[0], kept.register)
        else:
            for word in dying if may_overlap and not kept else ():
                self._file(word).release(word)
            start = self._file(results[0]).take(results, read, self._alignment(results))
            if kept:
                self._fill(start, kept)
        places[step.result] = [word.register or 0 for word in results]
        for value in step.temporaries:
            words = self._words[self._twins[step].result] if step in self._twins else self._fresh(value)
            self._file(words[0]).take(words, read, self._alignment(words))
            places[value] = [word.register or 0 for word in words]
            scratch += (word for word in words if not word.uses)
        self._write(step, places)
        for word in (*dying, *scratch, *(word for word in results if not word.uses)):
            self._file(word).release(word)

    def _alignment(self, words: Sequence[_Word]) -> int:
        return self._machine.pair_alignment if len(words) == 2 else 1

    def _gather(self, value: Value, step: Step, read: list[_Word], scratch: list[_Word]) -> list[int]:
        """Brings an operand's words into registers, adjacent ones if it is a pair that is named as one."""
        words = self._words[value]
        if len(words) == 2 and not _is_only_split(step, value):
            low, high = (word.register for word in words)
            if low is None or high != low + 1 or low % self._machine.pair_alignment:
                copies = _Word(), _Word()
                start = self._vectors.take(copies, read, self._machine.pair_alignment)
                scratch += copies
                self._fill(start, words[0])
                self._fill(start + 1, words[1])
                return [start, start + 1]
        for word in words:
            if word.register is None:
                self._load(self._file(word).take([word], read), word)
        return [word.register or 0 for word in words]

    def _fill(self, register: int, word: _Word) -> None:
        if word.loader:
            self._load(register, word)
        else:
            self._copy(register, word.register or 0)

    def _load(self, register: int, word: _Word) -> None:
        assert word.loader
        self._write(word.loader, {word.loader.result: [register]})

    def _copy(self, to: int, source: int) -> None:
        lines = [Line(self._machine.copying(to, source), None)]
        self._lines += (
            self._hazards.spaced(lines, [(False, to)], [(False, source)]) if self._hazards else lines
        )

    def _write(self, step: Step, places: dict[Value, list[int]]) -> None:
        def name(value: Value, style: str | None) -> str:
            return self._machine.naming(
                self._machine.style_of(value.type, style), places[value][style == "1"]
            )

        text = self._machine.with_its_hex(step.render(name))
        lines = [Line(line, step) for line in text.split("\n")]
        if self._hazards:
            touched = {x: [(self._machine.in_mask(x.type), k) for k in places[x]] for x in places}
            written = touched[step.result] + (touched[step.temporaries[0]] if step in self._twins else [])
            lines = self._hazards.spaced(lines, written, itertools.chain(*touched.values()))
        self._lines += lines

    def _deliver(self) -> None:
        """Moves the outputs into place, all at once, and then loads the constant ones."""
        moves = {k: word.register or 0 for k, word in enumerate(self._outputs) if not word.loader}
        pending = {to: source for to, source in moves.items() if to != source}
        while pending:
            blocked = set(pending.values())
            if ready := [to for to in pending if to not in blocked]:
                for to in ready:
                    self._copy(to, pending.pop(to))
                continue
            spare = next(k for k in itertools.count() if k not in moves and k not in blocked)
            self._vectors.used = max(self._vectors.used, spare + 1)
            first = next(iter(pending))
            self._copy(spare, first)
            pending = {to: spare if source == first else source for to, source in pending.items()}
        for position, word in enumerate(self._outputs):
            if word.loader:
                self._load(position, word)


def _is_only_split(step: Step, value: Value) -> bool:
    """Whether the syntax names the pair's words one at a time, so that they may lie anywhere."""
    instruction = step.layers[0]
    names = {
        p.name for p, arg in zip(step.definition.parameters, instruction.args, strict=True) if arg is value
    }
    holes = [hole for hole in step.definition.syntax.holes if hole.name in names]
    return bool(holes) and all(hole.style in ("0", "1") for hole in holes)


def allocate(code: Code) -> Listing:
    """The listing. If no order fits the target's registers, the one that comes nearest, marked so."""
    attempts = []
    for order in schedules(code):
        attempts.append(_Allocator(code, order).listing())
        if attempts[-1].fits:
            return attempts[-1]
        checkpoint()
    return min(attempts, key=lambda listing: listing.registers)
