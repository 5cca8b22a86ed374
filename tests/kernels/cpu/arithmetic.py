"""LLVM's instructions that touch no memory, with the poison that their flags allow."""

import operator

import numpy as np

from .values import Unsupported, Value, choose, join, make, reinterpret

WRAPPING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}
BITWISE = {"and": operator.and_, "or": operator.or_, "xor": operator.xor}
FLOATING = {"fadd": np.add, "fsub": np.subtract, "fmul": np.multiply, "fdiv": np.divide, "frem": np.fmod}
RELATIONS = {name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")}
DIVISIONS = ("udiv", "sdiv", "urem", "srem")


def limits(width, is_signed):
    return (-(1 << width - 1), (1 << width - 1) - 1) if is_signed else (0, (1 << width) - 1)


def overflows(numbers, width, is_signed):
    low, high = limits(width, is_signed)
    return (numbers < low) | (numbers > high)


def checked_shift(a, amount):
    """The operands with an amount that is safe to shift by, and `a` poisoned where it was not."""
    too_far = amount.bits >= a.type.width
    return a.poisoned(too_far), make(a.type, np.where(too_far, 0, amount.bits), amount.poison)


def wrapping(instruction, a, b):
    if instruction.opcode == "shl":
        a, b = checked_shift(a, b)
    function, poison = WRAPPING[instruction.opcode], a.poison | b.poison
    for flag, is_signed in (("nuw", False), ("nsw", True)):
        if flag in instruction.words:
            poison |= overflows(function(a.exact(is_signed), b.exact(is_signed)), a.type.width, is_signed)
    return make(a.type, function(a.bits, b.bits), poison)


def bitwise(instruction, a, b):
    result = Value(a.type, BITWISE[instruction.opcode](a.bits, b.bits), a.poison | b.poison)
    return result.poisoned(a.bits & b.bits != 0) if "disjoint" in instruction.words else result


def shift_right(instruction, a, b):
    a, b = checked_shift(a, b)
    shifted = a.signed >> b.signed if instruction.opcode == "ashr" else a.bits >> b.bits
    result = make(a.type, shifted, a.poison | b.poison)
    return result.poisoned(a.bits >> b.bits << b.bits != a.bits) if "exact" in instruction.words else result


def undefined_division(instruction, a, b):
    undefined = b.poison | (b.bits == 0)
    if instruction.opcode[0] == "s":
        undefined |= (b.signed == -1) & (a.poison | (a.bits == 1 << a.type.width - 1))
    return undefined


def divide(instruction, a, b):
    x, y = (each.exact(instruction.opcode[0] == "s") for each in (a, b))
    y = np.where(y == 0, 1, y)
    quotient = abs(x) // abs(y) * np.where((x < 0) == (y < 0), 1, -1)
    remainder = x - quotient * y
    result = make(a.type, quotient if instruction.opcode.endswith("div") else remainder, a.poison)
    return result.poisoned(remainder != 0) if "exact" in instruction.words else result


def floating(instruction, a, b):
    return make(a.type, FLOATING[instruction.opcode](a.floats, b.floats), a.poison | b.poison)


def compare_integers(instruction, a, b):
    [predicate] = instruction.words - {"samesign"}
    x, y = (a.signed, b.signed) if predicate[0] == "s" else (a.bits, b.bits)
    result = make(instruction.type, RELATIONS[predicate[-2:]](x, y), a.poison | b.poison)
    return result.poisoned((a.signed < 0) != (b.signed < 0)) if "samesign" in instruction.words else result


def compare_floats(instruction, a, b):
    x, y = a.floats, b.floats
    unordered = np.isnan(x) | np.isnan(y)
    truths = {"uno": unordered, "ord": ~unordered, "true": unordered | True, "false": unordered & False}
    for name, relation in RELATIONS.items():
        if instruction.words & {f"o{name}", f"u{name}"}:
            truths |= {f"o{name}": relation(x, y) & ~unordered, f"u{name}": relation(x, y) | unordered}
    [predicate] = instruction.words & truths.keys()
    return make(instruction.type, truths[predicate], a.poison | b.poison)


def resize(instruction, a):
    result = make(instruction.type, a.signed if instruction.opcode == "sext" else a.bits, a.poison)
    if "nneg" in instruction.words:
        result = result.poisoned(a.signed < 0)
    if "nuw" in instruction.words:
        result = result.poisoned(result.bits != a.bits)
    return result.poisoned(result.signed != a.signed) if "nsw" in instruction.words else result


def to_float(instruction, a):
    numbers = a.signed if instruction.opcode == "sitofp" else a.bits
    # By way of a double, a 64-bit integer would be rounded twice.
    floats = numbers.astype(np.float32 if instruction.type.kind == "float" else np.float64)
    return make(instruction.type, floats, a.poison | ("nneg" in instruction.words and a.signed < 0))


def to_integer(instruction, a):
    low, high = limits(instruction.type.width, instruction.opcode == "fptosi")
    whole = np.trunc(a.floats)
    fits = (whole >= float(low)) & (whole < float(high + 1))
    magnitude = np.where(fits, abs(whole), 0).astype(np.uint64)
    return make(instruction.type, np.where(whole < 0, -magnitude, magnitude), a.poison | ~fits)


def extract_element(_, vector, index):
    column = np.minimum(index.bits, vector.type.count - 1).astype(np.intp)
    bits, poison = (np.take_along_axis(part, column, axis=1) for part in (vector.bits, vector.poison))
    return Value(vector.type.times(1), bits, poison | index.poison | (index.bits >= vector.type.count))


def insert_element(_, vector, element, index):
    result = choose(index.bits != np.arange(vector.type.count), vector, element)
    return result.poisoned(index.poison | (index.bits >= vector.type.count))


def shuffle(_, a, b, mask):
    chosen = np.where(mask.poison[0], 0, mask.bits[0]).astype(np.intp)
    return join(a.type, [a, b]).columns(chosen).poisoned(mask.poison)


def member_columns(structure, number):
    """A structure's value has its members' columns side by side."""
    if structure.kind != "struct" or any(member.members for member in structure.members):
        raise Unsupported("a value that is an array or a nested structure")
    start = sum(member.count for member in structure.members[:number])
    return slice(start, start + structure.members[number].count)


def extract_member(instruction, structure):
    part = structure.columns(member_columns(structure.type, instruction.subject))
    return make(structure.type.members[instruction.subject], part.bits, part.poison)


INSTRUCTIONS = {
    **dict.fromkeys(WRAPPING, wrapping),
    **dict.fromkeys(BITWISE, bitwise),
    **dict.fromkeys(FLOATING, floating),
    **dict.fromkeys(DIVISIONS, divide),
    **dict.fromkeys(("lshr", "ashr"), shift_right),
    **dict.fromkeys(("trunc", "zext", "sext", "ptrtoint", "ptrtoaddr", "inttoptr"), resize),
    **dict.fromkeys(("fptrunc", "fpext"), lambda instruction, a: make(instruction.type, a.floats, a.poison)),
    **dict.fromkeys(("uitofp", "sitofp"), to_float),
    **dict.fromkeys(("fptoui", "fptosi"), to_integer),
    "icmp": compare_integers,
    "fcmp": compare_floats,
    "fneg": lambda _, a: Value(a.type, a.bits ^ 1 << a.type.width - 1, a.poison),
    "bitcast": lambda instruction, a: reinterpret(a, instruction.type),
    "select": lambda _, condition, a, b: choose(condition.bits != 0, a, b).poisoned(condition.poison),
    "extractelement": extract_element,
    "insertelement": insert_element,
    "shufflevector": shuffle,
    "extractvalue": extract_member,
}
