"""A HIP device function in which each chosen instruction is a statement of inline assembly.

The compiler still schedules them and gives out the registers. Copies, constants and loads are plain C++, so
that it can remove, hoist and wait for them.
"""

import itertools
import re
from collections.abc import Sequence

from saturate.backend.code import Namer, Step, Value
from saturate.emit.cpp import Dialect, Writer
from saturate.emit.function import Function
from saturate.emit.structure import plain
from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, apply, bitcast, postorder, var
from saturate.ir.signless import convert
from saturate.ir.types import DType, bool_, u16, u32, u64
from saturate.targets.checks import words_in

HIP = Dialect(
    types={
        "bool": "bool",
        "i8": "signed char",
        "u8": "unsigned char",
        "i16": "short",
        "u16": "unsigned short",
        "i32": "int",
        "u32": "unsigned",
        "i64": "long long",
        "u64": "unsigned long long",
        "f16": "_Float16",
        "f32": "float",
        "f64": "double",
    },
    bitcast="__builtin_bit_cast({}, {})",
    pointer="const __attribute__((address_space(1))) {}*",
    reference="{}&",
    qualifiers="__device__ inline",
    functions={},
)
PAIR, HALVES = "word_pair", "half_pair"
TRUE16 = "-Xclang -target-feature -Xclang +real-true16"
_MARKED = re.compile("\0([^\0]*)\0")
"""A C++ operand in a line of assembly."""


class _Body:
    """Each value is held as C++ text: one word, two words or a lane mask."""

    def __init__(self, function: Function) -> None:
        self._function, self._target = function, function.code.target
        self._machine, self.writer = self._target.machine, Writer(function, HIP)
        self._words: dict[Value, Sequence[str]] = {}
        self._masks: set[str] = set()
        self._mask_type = HIP.types["u64" if self._machine.mask_words == 2 else "u32"]
        self._pairs: set[str] = set()
        self._vectors: dict[str, str] = {}
        self.has_halves = False
        self.lines_apart = 0

    def definition(self) -> list[str]:
        function, code = self._function, self._function.code
        used = {*code.outputs, *(value for step in code.steps for value in step.sources)}
        for value, arrived in zip(code.inputs, function.arrived(list(code.inputs.values())), strict=True):
            if value in used:
                self._hold(value, arrived)
        for step in code.steps:
            self._step(step)
        words = iter(code.outputs)
        for type_ in function.types:
            first, *_ = itertools.islice(words, words_in(type_))
            if type_ is bool_:  # so that the compiler needn't make it 0 or 1 again
                self.writer.lines.append(f"__builtin_assume({self._words[first][0]} <= 1);")
        outputs = plain(function.departed([self._expression(value) for value in code.outputs]))
        for name, lane in self._vectors.items():
            self.writer.lines.insert(0, f"typedef {lane} {name} __attribute__((ext_vector_type(2)));")
        return self.writer.definition(outputs)

    def _hold(self, value: Value, expr: Expr) -> None:
        whole = convert(expr, value.type, value.type.unsigned, "bitcast")
        if value.type.bits == 16 and expr.bits is None:
            self._words[value] = [self._widened(self.writer.value(whole, u16))]
            return
        words = [convert(whole, value.type.unsigned, u32)]
        words += [apply("high_word", whole)] if value.type.bits == 64 else []
        self._words[value] = [self.writer.value(word, u32) for word in plain(words)]

    def _widened(self, short: str) -> str:
        """A word with any high half. A cast would spend an instruction on clearing it."""
        self._vectors[HALVES] = "unsigned short"
        name = self._function.names.temporary()
        self.writer.lines += [f"{HALVES} {name};", f"{name}.x = {short};"]
        self.writer.lines.append(f'asm("" : "+v"({name}));')  # gives the undefined half a value
        return self.writer.declare("const unsigned", HIP.bitcast.format("unsigned", name))

    def _expression(self, value: Value) -> Expr:
        words = [var(f"\0{text}", u32) for text in self._words[value]]
        self.writer.texts.update(zip(words, self._words[value], strict=True))
        whole = apply("pair", *words) if value.type.bits == 64 else value.type.unsigned(words[0])
        return bitcast(whole, value.type)

    def _step(self, step: Step) -> None:
        definition, result = step.definition, step.result
        is_constant = not step.sources and not any(self._target.cost_of(definition).usage)
        if definition.role == "alias":
            words = [word for value in step.use.values() for word in self._words[value]]
            self._words[result] = [words[k] for k in definition.words]
        elif is_constant and self._machine.in_mask(result.type):
            [constant] = plain([step.use.meaning({}, [])])
            self._words[result] = [self.writer.declare(self._mask_type, "-1" if constant.bits else "0")]
            self._masks.update(self._words[result])
        elif is_constant or any(node.op.is_opaque for node in postorder([definition.meaning])):
            self._hold(result, step.use.meaning({x: self._expression(x) for x in step.sources}, []))
        else:
            self._assemble(step)

    def _variable(self, type_: DType, start: str = "") -> tuple[str, list[str]]:
        """A new C++ variable, and its words."""
        name = self._function.names.temporary()
        if type_.bits == 64:
            self._pairs.add(name)
            self._vectors[PAIR] = "unsigned"
            self.writer.lines.append(f"{PAIR} {name} = {{{start}}};")
            return name, [f"{name}.x", f"{name}.y"]
        declared = "unsigned"
        if type_ is bool_ and self._machine.masks:
            declared = self._mask_type
            self._masks.add(name)
        self.writer.lines.append(f"{declared} {name} = {start};" if start else f"{declared} {name};")
        return name, [name]

    def _assemble(self, step: Step) -> None:
        whole: dict[Value, str] = {}
        for value in (step.result, *step.temporaries):
            start = self._words[step.kept][0] if step.kept and value is step.result else ""
            whole[value], self._words[value] = self._variable(value.type, start)

        def name(value: Value, style: str | None) -> str:
            setting = self._machine.style_of(value.type, style)
            if setting == "pair" and value not in whole:
                whole[value] = self._variable(u64, ", ".join(self._words[value]))[0]
            operand = whole[value] if setting == "pair" else self._words[value][style == "1"]
            half = getattr(self._machine, setting).partition("{n}")[2] if setting in ("low", "high") else ""
            self.has_halves |= bool(half)
            return f"\0{operand}\0{half}"

        lines = self._in_any_float_mode(step, name)
        copy = self._machine.copy.split()[0] + " "
        for is_copy, group in itertools.groupby(lines, lambda line: line.startswith(copy)):
            if is_copy:
                self._copy(list(group))
            else:
                self._statement(list(group), is_kept=step.kept is not None)

    def _in_any_float_mode(self, step: Step, name: Namer) -> list[str]:
        """HIP's float mode ignores some modifiers, so such a one becomes an instruction of its own."""
        layers = step.layers
        at = next((k for k, use in enumerate(layers) if k and use.definition.syntax.text), None)
        if at is None:
            return step.render(name).split("\n")
        self.lines_apart += 1
        before = Step(step.result, layers[at - 1])
        vars(before)["temporaries"] = step.temporaries
        alone = layers[at].definition.syntax.fill(lambda hole: name(step.result, hole.style))
        lent = "".join(text for use in layers[at + 1 :] for text in use.definition.fields.values())
        return [*before.render(name).split("\n"), alone + lent]

    def _copy(self, lines: list[str]) -> None:
        for line in lines:
            to, source = (_MARKED.sub(r"\1", text).strip() for text in line.split(None, 1)[1].split(","))
            self.writer.lines.append(f"{to} = {source};")

    def _statement(self, lines: list[str], is_kept: bool) -> None:
        """A line writes its first operand. The compiler can't see hazards in here, so waits are added."""
        written = list(dict.fromkeys(found[0] for line in lines if (found := _MARKED.findall(line))))
        operands = list(dict.fromkeys([*written, *_MARKED.findall("".join(lines))]))
        texts = []
        for line in lines:
            hazard = self._target.hazard_after(line)
            texts.append(_MARKED.sub(lambda found: f"%{operands.index(found[1])}", line))
            texts += filter(None, [hazard.wait, self._machine.idle(hazard.slots) if hazard.slots else ""])
        may_overlap = len(lines) == 1 and self._pairs.isdisjoint(written)
        mode = "+" if is_kept else "=" if may_overlap else "=&"
        bound = [f'"{mode * (x in written)}{"s" if x in self._masks else "v"}"({x})' for x in operands]
        clobbers = ['"vcc"'] * any("vcc" in line for line in lines)
        clobbers += ['"scc"'] * any(line.startswith("s_") for line in lines)
        parts = [bound[: len(written)], bound[len(written) :], clobbers]
        sections = " : ".join(map(", ".join, parts)).rstrip(": ")
        self.writer.lines.append(f'asm("{"\\n\\t".join(texts)}" : {sections});')


def write(function: Function) -> list[str]:
    target = function.code.target
    machine = target.machine
    if not machine.processor.startswith("gfx"):
        raise UnsupportedError(
            f"HIP keeps AMD instructions, and {target.name} is no AMD GPU; choose rdna3, rdna4 or cdna3, "
            "or emit metal or llvm"
        )
    body = _Body(function)
    definition = body.definition()
    notes = [f"For --offload-arch={machine.processor} in wave{32 * machine.mask_words}."]
    if body.has_halves:
        notes.append(f"It names half registers. If the assembler refuses them, add {TRUE16}.")
    if body.lines_apart:
        notes.append(
            f"HIP's float mode ignores omod, so {body.lines_apart} more instruction(s) stand for it."
        )
    return [*function.heading("//", notes), *definition]
