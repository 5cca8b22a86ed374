"""Writes instructions, and knows enough of each integer's range to give it only flags that are true."""

import operator
import random
from dataclasses import dataclass, replace

NEGATED = {"slt": "sge", "sle": "sgt", "ult": "uge", "ule": "ugt", "eq": "ne"}
NEGATED |= {second: first for first, second in NEGATED.items()}
WRAPPING = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "shl": operator.lshift}


@dataclass(frozen=True)
class Value:
    type: str
    name: str
    low: int = 0  # of an integer, taken as signed, in every launch
    high: int = 0
    is_uniform: bool = False  # in a workgroup

    def __str__(self):
        return f"{self.type} {self.name}"

    @property
    def width(self):
        return int(self.type[1:])

    def within(self, low, high):
        """With what a guard adds. If the guard never holds, any range will do."""
        low, high = max(low, self.low), min(high, self.high)
        return replace(self, low=low, high=high) if low <= high else self


def full_range(type_):
    if type_[0] != "i":
        return 0, 0
    half = 1 << int(type_[1:]) - 1
    return -half, half - 1


def constant(type_, number):
    low, high = full_range(type_)
    number = (number - low) % (high - low + 1) + low
    return Value(type_, str(number), number, number, True)


def narrowed(a, predicate, b):
    """`a` where the comparison with `b` holds."""
    relation = predicate[-2:]
    if predicate[0] == "u" and (b.low < 0 or (a.low < 0 and relation[0] == "g")):
        return a
    floor = 0 if predicate[0] == "u" else a.low
    return a.within(
        *{
            "lt": (floor, b.high - 1),
            "le": (floor, b.high),
            "gt": (b.low + 1, a.high),
            "ge": (b.low, a.high),
            "eq": (b.low, b.high),
            "ne": (a.low + (a.low == b.low == b.high), a.high),
        }[relation]
    )


def range_of(opcode, a, b):
    """Of the exact result, which may not fit. A divisor must be positive, and a shift in range."""
    if opcode in WRAPPING or opcode in ("ashr", "sdiv") or (opcode in ("lshr", "udiv") and a.low >= 0):
        function = WRAPPING.get(opcode) or (operator.rshift if "shr" in opcode else operator.floordiv)
        if opcode[1:] == "div" and b.low <= 0:
            return full_range(a.type)
        corners = [function(x, y) for x in (a.low, a.high) for y in (b.low, b.high)]
        return min(corners), max(corners) + (opcode == "sdiv" and a.low < 0)
    if opcode == "lshr" and b.low > 0:
        return 0, (1 << a.width - b.low) - 1
    if opcode in ("urem", "srem") and b.low > 0:
        return (1 - b.high if opcode == "srem" and a.low < 0 else 0), b.high - 1
    if opcode == "and" and max(a.low, b.low) >= 0:
        return 0, min(each.high for each in (a, b) if each.low >= 0)
    if opcode in ("or", "xor") and min(a.low, b.low) >= 0:
        return int(opcode == "or" and b.low > 0), (1 << max(a.high, b.high).bit_length()) - 1
    return full_range(a.type)


class Builder:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.lines, self.count, self.block = ["entry:"], 0, "entry"
        self.flag_rate = self.random.choice([0.2, 0.8, 1])

    def chance(self, probability):
        return self.random.random() < probability

    def one_of(self, *options):
        return self.random.choice(options)

    def flag(self, word, is_true):
        return f" {word}" if is_true and self.chance(self.flag_rate) else ""

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def do(self, text):
        self.lines.append(f"  {text}")

    def begin(self, label):
        self.lines.append(f"{label}:")
        self.block = label

    def emit(self, type_, text, bounds=None, uses=()):
        """The result is uniform if it `uses` only uniform values."""
        name = self.fresh("%v")
        self.do(f"{name} = {text}")
        is_uniform = bool(uses) and all(each.is_uniform for each in uses)
        return Value(type_, name, *(bounds or full_range(type_)), is_uniform)

    def call(self, type_, name, *operands, bounds=None):
        text = f"call {type_} @llvm.{name}({', '.join(map(str, operands))})"
        return self.emit(type_, text, bounds, [each for each in operands if isinstance(each, Value)])

    def binary(self, opcode, a, b):
        b = constant(a.type, b) if isinstance(b, int) else b
        (low, high), (least, most), flags = range_of(opcode, a, b), full_range(a.type), ""
        fits = least <= low and high <= most
        if opcode in WRAPPING:
            flags = self.flag("nuw", min(a.low, b.low, low) >= 0 and high <= most - least) + self.flag(
                "nsw", fits
            )
        return self.emit(a.type, f"{opcode}{flags} {a}, {b.name}", (low, high) if fits else None, [a, b])

    def compare(self, predicate, a, b):
        b = constant(a.type, b) if isinstance(b, int) else b
        flag = self.flag("samesign", min(a.low, b.low) >= 0 and predicate[0] == "u")
        return self.emit("i1", f"icmp{flag} {predicate} {a}, {b.name}", uses=[a, b])

    def select(self, condition, a, b):
        bounds = min(a.low, b.low), max(a.high, b.high)
        return self.emit(a.type, f"select {condition}, {a}, {b}", bounds, [condition, a, b])

    def extreme(self, name, a, b):
        """`smin`, `smax`, `umin` or `umax`."""
        b = constant(a.type, b) if isinstance(b, int) else b
        function, bounds = min if "min" in name else max, None
        if name[0] == "s" or min(a.low, b.low) >= 0:
            bounds = function(a.low, b.low), function(a.high, b.high)
        elif name == "umin" and b.low >= 0:
            bounds = 0, b.high
        return self.call(a.type, f"{name}.{a.type}", a, b, bounds=bounds)

    def resize(self, a, type_, keeps_sign=True):
        if a.type == type_:
            return a
        (least, most), bounds = full_range(type_), (a.low, a.high)
        if int(type_[1:]) < a.width:
            fits = least <= a.low and a.high <= most
            opcode = (
                "trunc" + self.flag("nuw", a.low >= 0 and a.high <= most - least) + self.flag("nsw", fits)
            )
            bounds = bounds if fits else None
        elif a.low >= 0:
            opcode = self.one_of("sext", "zext" + self.flag("nneg", True))
        elif keeps_sign:
            opcode = "sext"
        else:
            opcode, bounds = "zext", (0, (1 << a.width) - 1)
        return self.emit(type_, f"{opcode} {a} to {type_}", bounds, [a])

    def offset(self, pointer, element, index, is_inside=True):
        """`is_inside` says that both `pointer` and the result are in their buffer."""
        index = constant("i64", index) if isinstance(index, int) else index
        if "(3)" not in pointer.type and self.chance(0.8):
            index = self.resize(index, "i64")
        flags = self.flag("inbounds", is_inside) + self.flag("nuw", is_inside and index.low >= 0)
        return self.emit(pointer.type, f"getelementptr{flags} {element}, {pointer}, {index}")

    def phi(self, incoming):
        """`incoming` has pairs of a block and a value."""
        values = [value for _, value in incoming]
        if len({value.name for value in values}) == 1:
            return values[0]
        return self.emit(values[0].type, phi_text(incoming))


def phi_text(incoming):
    return f"phi {incoming[0][1].type} " + ", ".join(
        f"[ {value.name}, %{block} ]" for block, value in incoming
    )
