"""A HIP device function: the chosen instructions as C++ and builtins from which clang selects them again.

So the compiler still sees hazards, uniform values and invariants.
"""

from functools import partial

from saturate.errors import UnsupportedError
from saturate.formats.emit.cpp import Dialect, Writer, calls
from saturate.formats.emit.function import Function
from saturate.formats.emit.inline_asm import assembled, can_be_asm
from saturate.ir.expr import Expr, variables
from saturate.ir.packed import PACKED
from saturate.ir.types import dtype
from saturate.machine.code import Step, Use, Value
from saturate.machine.targets.template import HIDDEN_CONSTANT, HIDDEN_VALUE, Hole

_TYPES = {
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
    "bf16": "__bf16",
    "f32": "float",
    "f64": "double",
}
_AMD, _EACH = "__builtin_amdgcn_", "__builtin_elementwise_"
_FUNCTIONS = {
    **calls(_EACH, "min max abs fma floor ceil trunc sqrt popcount", rint="roundeven"),
    **calls(_EACH, "", "_float", min="minimumnum", max="maximumnum"),
    **calls(_AMD, "", "_f64", rcp_estimate="rcp", rsqrt_estimate="rsq"),
    **calls(_AMD, "", "_f32", rcp="rcpf", rsqrt="rsqf", approx_sqrt="sqrtf", exp2="exp2f", log2="logf"),
    **calls(_AMD, "", "_f16", rcp="rcph", rsqrt="rsqh", approx_sqrt="sqrth"),
    **calls(_EACH, "exp2 log2", "_f16"),
    "sin_f32": _AMD + "sinf({0} * 0.15915494f)",  # the hardware counts in turns
    "sin_f16": _AMD + "sinh({0} * (_Float16)0.15915494f)",
    "cos_f32": _AMD + "cosf({0} * 0.15915494f)",
    "cos_f16": _AMD + "cosh({0} * (_Float16)0.15915494f)",
    "clz_u32": "__builtin_clzg({0}, 32)",
    "ctz_u32": "__builtin_ctzg({0}, 32)",
}


def _on_halves(name: str) -> str:
    """A packed operator, on vectors of two lanes."""
    _, verb, lane = name.split("_")
    vector = f"{_TYPES[lane]} __attribute__((ext_vector_type(2)))"
    args = [f"__builtin_bit_cast({vector}, {{{k}}})" for k in range(3)]
    symbols = {"add": "{} + {}", "sub": "{} - {}", "mul": "{} * {}"}
    symbols |= {f"{name}sat": f"{_EACH}{name}_sat({{}}, {{}})" for name in ("add", "sub")}
    symbols |= {"shl": "{} << ({} & 15)", "shr": "{} >> ({} & 15)"}
    spelling = symbols.get(verb) or _FUNCTIONS.get(f"{verb}_{dtype(lane).kind}") or _FUNCTIONS[verb]
    return f"__builtin_bit_cast(unsigned, {spelling.format(*args)})"


HIP = Dialect(
    types=_TYPES,
    vector=lambda _, type_: type_.name,
    typedef="typedef {} {} __attribute__((ext_vector_type({})));",
    bitcast="__builtin_bit_cast({}, {})",
    pointer="const __attribute__((address_space(1))) {}*",
    reference="{}&",
    qualifiers="__device__ inline",
    functions=_FUNCTIONS | {name: _on_halves(name) for name in PACKED if name != "packed_twice"},
    pragmas=("#pragma clang fp contract(off)",),
)


class _HipBody:
    def __init__(self, function: Function) -> None:
        self._function, self._target, self._writer = function, function.code.target, Writer(function, HIP)
        inputs = function.code.inputs
        self._known = dict(zip(inputs, function.arrived(list(inputs.values())), strict=True))
        self.statements = 0
        """Of inline assembly."""

    def definition(self) -> list[str]:
        function, writer = self._function, self._writer
        for step in function.code.steps:
            value, type_ = self._meaning(step.use), step.result.type
            is_computed = step.sources and step.definition.role == "instruction"
            self._known[step.result] = writer.named(value, type_) if is_computed else value
        return writer.definition(function.departed([self._known[x] for x in function.code.outputs]))

    def _meaning(self, arg: Use | Value | Expr, style: str | None = None) -> Expr:
        """`style` is that of the hole in an entry's C++ that this operand goes into."""
        if not isinstance(arg, Use):
            value = self._known[arg] if isinstance(arg, Value) else arg
            is_hidden = style == (HIDDEN_VALUE if variables([value]) else HIDDEN_CONSTANT)
            return self._hidden(value) if is_hidden and value not in self._function.inputs else value
        definition = arg.definition
        if definition.role in ("instruction", "modifier"):
            step = Step(Value(definition.type, -1), arg)
            if self._needs_asm(step):
                self.statements += 1
                return assembled(step, self._target, self._writer, self._known.__getitem__)
        if definition.cpp:
            return self._writer.computed(definition.cpp.fill(partial(self._operand, arg)), definition.type)
        args = [self._meaning(each, style) for each in arg.args]
        return args[0] if _reads_a_small_value_as_a_half(arg) else definition.instantiate(args)[0]

    def _operand(self, use: Use, hole: Hole) -> str:
        position = use.definition.positions[hole.name]
        value = self._meaning(use.args[position], hole.style)
        return self._writer.value(value, use.definition.parameters[position].variable.type)

    def _hidden(self, value: Expr) -> Expr:
        """The value behind an empty asm, which holds no instruction and so has no hazard."""
        writer, type_ = self._writer, value.type
        name = writer.declare(writer.type(type_), writer.value(value, type_))
        bank = "v" if variables([value]) else "s"
        writer.lines.append(
            f'[[clang::noconvergent]] {{ asm("" : "+{bank}"({name})); }}'
        )  # it may be hoisted
        return writer.standing_for(name, type_)

    def _needs_asm(self, step: Step) -> bool:
        # HIP's float mode ignores the modifiers that have a syntax of their own, so those go into C++.
        is_ignored = any(use.definition.syntax.text for use in step.layers[1:])
        return step.definition not in self._target.in_cpp and not is_ignored and can_be_asm(step)


def _reads_a_small_value_as_a_half(form: Use) -> bool:
    """Such an operand computes nothing, but clang would pay for the mask in its meaning."""
    is_half = any(hole.style == "low" for hole in form.definition.syntax.holes)
    return form.definition.role == "form" and is_half and not form.covers and isinstance(form.args[0], Value)


def write(function: Function) -> list[str]:
    target = function.code.target
    machine = target.machine
    if not machine.processor.startswith("gfx"):
        raise UnsupportedError(
            f"HIP is for AMD GPUs, and {target.name} is no AMD GPU; choose rdna3, rdna4 or cdna3, "
            "or emit metal or llvm"
        )
    body = _HipBody(function)
    definition = body.definition()
    notes = [f"For --offload-arch={machine.processor}. Clang has the last word on the instructions."]
    if body.statements:
        notes.append(f"{body.statements} of them are inline assembly, with waits that the cost leaves out.")
    return [*function.heading("//", notes), *definition]
