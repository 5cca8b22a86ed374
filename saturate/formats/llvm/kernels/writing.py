"""Writes a kernel's blocks as LLVM IR."""

from saturate.formats.llvm.instructions import InstructionWriter, constant_text
from saturate.formats.llvm.kernels.spelling import hiding
from saturate.ir.expr import Expr
from saturate.ir.kernel.placing import placed
from saturate.ir.kernel.skeleton import (
    END,
    INDEX_TYPES,
    Effect,
    Exit,
    Kernel,
    KernelValue,
    debug_attachment,
    is_handle,
    numbers,
    spelled,
)
from saturate.ir.types import f16, u32

FALLBACK = "fallback"
"""The name of the effect that runs the original kernel to its end. Its text is the original's blocks."""
NATIVE = {"rcp": "rcp", "rsqrt": "rsq", "approx_sqrt": "sqrt", "exp2": "exp2", "log2": "log"}
"""The approximations, as the intrinsics that are one instruction."""


def label_of(kernel: Kernel, label: str) -> str:
    """What a block is called in the text."""
    return f"{kernel.names.prefix}b{kernel.flow.rank[label]}"


def body_of(kernel: Kernel) -> str:
    """What stands between the function's braces."""
    return _KernelWriter(kernel).body()


class _KernelWriter(InstructionWriter):
    def __init__(self, kernel: Kernel) -> None:
        super().__init__(is_for_amd=True)
        self._kernel, self._count, self._location = kernel, 0, ""
        self._in_block: dict[str, str] = {}
        """By its text, each instruction on addresses that the block at hand already has."""

    def _new_name(self, stem: str = "t") -> str:
        self._count += 1
        return f"{self._kernel.names.prefix}{stem}{self._count}"

    def add(self, instruction: str, name: str | None = None) -> str:
        name = name or self._new_name()
        ending = "" if ", !dbg " in instruction else debug_attachment(self._location)
        self.lines.append(f"  {name} = {instruction}{ending}")
        return name

    def body(self) -> str:
        kernel, blocks = self._kernel, dict[str, list[str]]()
        for name, argument in kernel.arguments.items():
            self._unpack(argument, name)
        incoming: dict[tuple[Expr, str], str] = {}
        for label, items in placed(kernel).items():
            block, self._in_block = kernel.blocks[label], {}
            self.texts |= {phi.leaf: self._new_name() for phi in block.phis}
            for item in items:
                if isinstance(item, Effect):
                    self._location = item.location
                    self._effect(item)
                else:
                    self._location = kernel.notes[item].location if item in kernel.notes else self._location
                    self.value(item)
            self._location = ""
            for phi in (phi for target in block.exit.targets for phi in kernel.blocks[target].phis):
                incoming[phi.leaf, label] = self._packed(phi.incoming[label])
            self.lines.append(f"  {self._exit(block.exit)}{block.exit.attachments}")
            blocks[label], self.lines = self.lines, []
        # Where a block that ends the wave falls through to the next, llc takes all registers for clobbered.
        ending = {label for label, effect in kernel.effects() if effect.name in (END, FALLBACK)}
        for label, lines in sorted(blocks.items(), key=lambda item: item[0] in ending):
            self.lines.append(f"{label_of(kernel, label)[1:]}:")
            edges = [
                x
                for x in kernel.flow.predecessors[label]
                for to in kernel.blocks[x].exit.targets
                if to == label
            ]
            for phi in kernel.blocks[label].phis:
                arms = ", ".join(f"[ {incoming[phi.leaf, x]}, {label_of(kernel, x)} ]" for x in edges)
                self.lines.append(f"  {self.texts[phi.leaf]} = phi {phi.result.type} {arms}")
            self.lines += lines
        return "\n".join(self.lines)

    def _exit(self, exit_: Exit) -> str:
        targets = [f"label {label_of(self._kernel, label)}" for label in exit_.targets]
        if exit_.operand is None:
            return "ret void" if exit_.opcode == "ret" else " ".join([exit_.opcode, *targets])
        type_, operand = exit_.operand.type, f"{spelled(exit_.operand.type)} {self.value(exit_.operand)}"
        if exit_.opcode == "br":
            return f"br {operand}, {', '.join(targets)}"
        pairs = zip(exit_.cases, targets[1:], strict=True)
        cases = "".join(f"  {spelled(type_)} {constant_text(bits, type_)}, {to}\n  " for bits, to in pairs)
        return f"switch {operand}, {targets[0]} [\n  {cases}]"

    # Effects

    def _effect(self, effect: Effect) -> None:
        if effect.name == FALLBACK:
            self.lines.append(effect.text[0])
            return
        text = self._text_of(effect, list(map(self._packed, effect.operands)))
        if effect.result:
            self._unpack(effect.result, self.add(text, self._new_name(effect.kind)))
        else:
            self.lines.append(f"  {text}")

    def _text_of(self, effect: Effect, operands: list[str]) -> str:
        typed = [f"{value.type} {text}" for value, text in zip(effect.operands, operands, strict=True)]
        result = effect.result.type if effect.result else ""
        match effect.kind:
            case "load" | "store":
                listed = ", ".join(filter(None, [result, *typed]))
                return f"{effect.kind} {listed}, align {effect.alignment}{effect.text[0]}"
            case "divide":
                return f"{effect.name} {typed[0]}, {operands[1]}"
            case "view" if effect.lanes == "differ":
                return f'call {result} asm "", "=v,0"({typed[0]}) convergent memory(none) nounwind willreturn'
            case "view":
                return hiding(result, operands[0]) if effect.name else f"bitcast {typed[0]} to {result}"
            case _ if not effect.text:
                low, high = effect.results[0].range or (0, u32.max)
                promise = f"noundef range(i32 {low}, {high + 1}) " * (high < u32.signed.max)
                return f"call {promise}i32 @llvm.{effect.name}()"
        return "".join(x for pair in zip(effect.text, [*operands, ""], strict=True) for x in pair)

    def _packed(self, value: KernelValue) -> str:
        """The name of the value, from its parts."""
        first, *rest = value.parts
        if is_handle(first):
            text = self.texts.get(first) or str(first.name)
            for offset in (x for x in rest if x.bits != 0):
                text = self._once(f"getelementptr i8, {value.type} {text}, {self._offset(value, offset)}")
            return text
        own, text = numbers(*value.parts).type, "poison" if rest else self.value(first)
        for k, part in enumerate(value.parts if rest else ()):
            text = self.add(f"insertelement {own} {text}, {spelled(part.type)} {self.value(part)}, i32 {k}")
        return text if own == value.type else self.add(f"bitcast {own} {text} to {value.type}")

    def _offset(self, pointer: KernelValue, offset: Expr) -> str:
        """llc finds a 32-bit offset only if it is extended in the access's block, so that must not move."""
        index, text = INDEX_TYPES[pointer.space or 0], self.value(offset)
        if offset.type.bits < index.bits:
            text = self._once(f"zext i32 {self._once(hiding('i32', text))} to i64")
        return f"{spelled(index)} {text}"

    def _once(self, instruction: str) -> str:
        if instruction not in self._in_block:
            self._in_block[instruction] = self.add(instruction)
        return self._in_block[instruction]

    def _unpack(self, value: KernelValue, text: str) -> None:
        """Names the parts of a result."""
        if not is_handle(value.parts[0]) and (own := numbers(*value.parts).type) != value.type:
            text = self.add(f"bitcast {value.type} {text} to {own}")
        for k, part in enumerate(value.parts):
            whole = f"{numbers(*value.parts).type} {text}"
            self.texts[part] = self.add(f"extractelement {whole}, i32 {k}") if value.parts[1:] else text

    # Operators

    def _operation(self, node: Expr) -> str:
        name, args = node.op.name, [self.texts[arg] for arg in node.args]
        if name in NATIVE and (node.type is not f16 or name not in ("exp2", "log2")):
            return self._call(f"amdgcn.{NATIVE[name]}", node.type, *args)
        if name in ("min", "max") and node.type.is_float:  # LLVM finds v_med3 and clamps only in these
            return self._call(f"{name}num", node.type, *args)
        return super()._operation(node)
