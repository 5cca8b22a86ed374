"""What a target file must get right for selection and register allocation to rely on it."""

from collections.abc import Iterable
from dataclasses import fields

from saturate.errors import RuleError, unknown
from saturate.ir.expr import postorder, variables
from saturate.ir.signless import signless
from saturate.ir.types import DType
from saturate.machine.targets.model import DESTINATION, Definition, Machine, Selection
from saturate.machine.targets.template import (
    CONSTANT_STYLES,
    CPP_STYLES,
    OPTIONAL,
    REGISTER_STYLES,
    Hole,
    Template,
)

HOLES = {
    "word": "n",
    "low": "n",
    "high": "n",
    "pair": "nm",
    "mask": "nm",
    "copy": "ds",
    "nop": "n",
}
"""The holes that each setting may have. The first is required."""
LIMITS = {
    "registers": (1, 1 << 16),
    "masks": (0, 1 << 16),
    "pair_alignment": (1, 2),
    "mask_words": (1, 2),
    "literals": (0, 8),
    "shift_add": (0, 31),
}


def words_in(type_: DType) -> int:
    return 2 if type_.bits == 64 else 1


def check_setting(name: str, value: object) -> None:
    if name not in (known := [entry.name for entry in fields(Machine)]):
        raise RuleError(unknown("setting", name, known))
    if type(value) is not (wanted := type(getattr(Machine(), name))):
        raise RuleError(f"{name} must be {wanted.__name__}, not {value!r}")
    if isinstance(value, tuple) and not (
        value and all(isinstance(x, str) for x in value) and len(set(value)) == len(value)
    ):
        raise RuleError(f"{name} must be one or more different names")
    if isinstance(value, int) and name in LIMITS and not LIMITS[name][0] <= value <= LIMITS[name][1]:
        raise RuleError(f"{name} must be from {LIMITS[name][0]} to {LIMITS[name][1]}, not {value}")
    if isinstance(value, str) and name in HOLES:
        holes, allowed = set(Template(value).holes), [Hole(x, None, None) for x in HOLES[name]]
        if not holes.issuperset(allowed if name == "copy" else allowed[:1]) or not holes.issubset(allowed):
            listed = " and ".join(f"{{{x}}}" for x in HOLES[name])
            raise RuleError(f"{name} is written with {listed}, and no other hole; not as {value!r}")


def _is_twin_of(definition: Definition, other: object) -> bool:
    swapped = "{t0}".join(part.replace("{t0}", "{d}") for part in definition.syntax.text.split("{d}"))
    if not isinstance(other, Definition) or "\n" in swapped:
        return False
    return other.syntax.text == swapped and definition.temporaries == (other.type,)


def check_definition(definition: Definition) -> None:
    if definition.twin is not None and not _is_twin_of(definition, definition.twin):
        raise RuleError("a `twin` is an instruction of one line that has {d} and {t0} the other way round")
    name, parameters = definition.name, definition.parameters
    is_register = [not (parameter.kind or parameter.is_constant) for parameter in parameters]
    if len(definition.positions) < len(parameters):
        raise RuleError(f"two operands of {name} have one name")
    if definition.role == "instruction":
        if taken := [key for key in _outputs(definition) if key in definition.positions]:
            raise RuleError(f"{{{taken[0]}}} is a register that {name} writes; name its operand otherwise")
        if not definition.mnemonic or all(hole.name != DESTINATION for hole in definition.syntax.holes):
            raise RuleError(f"the syntax of {name} needs a mnemonic and the destination, {{d}}")
        if definition.needs_modifier and not any(modifier.part for modifier in definition.modifiers):
            raise RuleError(f"{name} needs a modifier, but takes none that has a `part`")
    elif definition.role == "modifier":
        if not parameters or not all(is_register):
            raise RuleError(f"the operands of the modifier {name} are the result and registers, by type")
        kept = [(parameter.name, words_in(parameter.variable.type)) for parameter in parameters[1:]]
        if kept not in ([], [("keep", 1)]) or parameters[0].name == "keep":
            raise RuleError(f"after the result, the modifier {name} may only take one word named `keep`")
    elif definition.role == "alias":
        count = sum(words_in(parameter.variable.type) for parameter in parameters)
        if not all(is_register):
            raise RuleError(f"the operands of the alias {name} are registers; annotate them with types")
        if len(definition.words) != words_in(definition.type) or not all(
            type(word) is int and 0 <= word < count for word in definition.words
        ):
            raise RuleError(
                f"@alias() takes a position below {count} for each word of the {definition.type} result"
            )
    _check_syntax(definition)
    for hole in definition.cpp.holes if definition.cpp else ():
        if hole.name not in definition.positions:
            raise RuleError(f"in the C++ of {name}: {unknown('operand', hole.name, definition.positions)}")
        if hole.field or hole.style not in (None, *CPP_STYLES):
            raise RuleError(f"in the C++ of {name}: {unknown('style', hole.field or hole.style, CPP_STYLES)}")


def _outputs(definition: Definition) -> dict[str, DType]:
    """The registers that a definition's syntax may write."""
    if definition.role == "form":
        return {}
    return {DESTINATION: definition.type} | {f"t{k}": t for k, t in enumerate(definition.temporaries)}


def _register_holes(definition: Definition) -> Iterable[tuple[Hole, DType]]:
    types = _outputs(definition) | {
        p.name: p.variable.type for p in definition.parameters if not (p.kind or p.is_constant)
    }
    return [(hole, types[hole.name]) for hole in definition.syntax.holes if hole.name in types]


def _check_syntax(definition: Definition) -> None:
    where = f"in the syntax of {definition.name}"
    parameters = {parameter.name: parameter for parameter in definition.parameters}
    if definition.role == "modifier":
        parameters = {}
    lent = {name for modifier in definition.modifiers for name in modifier.fields}
    names = {*parameters, *lent, *_outputs(definition)}
    for name, field, style in definition.syntax.holes:
        if name not in names:
            raise RuleError(f"{where}: {unknown('operand', name, names)}")
        if field and not (name in parameters and parameters[name].kind):
            raise RuleError(f"{where}: {{{name}.{field}}} needs {name} to be of an operand kind")
        is_constant = name in parameters and parameters[name].is_constant
        styles = CONSTANT_STYLES if is_constant else REGISTER_STYLES
        if style and style not in styles and not (is_constant and style.startswith(OPTIONAL)):
            raise RuleError(f"{where}: {unknown('style', style, styles)}")
    for (name, _, style), type_ in _register_holes(definition):
        if style in ("0", "1") and type_.bits != 64:
            raise RuleError(f"{where}: {{{name}:{style}}} is a word of a pair, but {name} is {type_}")


def check_spellings(machine: Machine, definitions: Iterable[Definition]) -> None:
    """Every register that a syntax names must have a spelling."""
    if all((machine.low, machine.high, machine.pair, machine.mask or not machine.masks)):
        return
    for definition in definitions:
        styles = [machine.style_of(type_, hole.style) for hole, type_ in _register_holes(definition)]
        styles += [modifier.part for modifier in definition.modifiers if modifier.part == "high"]
        if missing := next((style for style in styles if not getattr(machine, style)), None):
            raise RuleError(f"{definition.place}: {definition.name} needs the setting machine({missing}=...)")


def check_selection(selection: Selection) -> None:
    parts = set(postorder(signless([selection.left])))
    for parameter, arg in zip(selection.definition.parameters, selection.args, strict=True):
        if selection.constants.issuperset(variables([arg])):
            continue
        if parameter.is_constant:
            raise RuleError(f"the operand {parameter.name} must be computed from constants")
        if signless([arg])[0] not in parts:
            raise RuleError(f"the operand {parameter.name} must be a constant or a part of the left side")
