"""Finds the scalar arithmetic in a UOp graph and states it as a program."""

import math

from tinygrad.dtype import AddrSpace, dtypes, least_upper_dtype
from tinygrad.dtype import DType as TinyType
from tinygrad.uop import GroupOp, Ops
from tinygrad.uop.ops import KernelInfo, UOp, range_str

from saturate.errors import InputError
from saturate.ir.elementary import pow_as_in_c
from saturate.ir.expr import Expr, apply, bitcast, cast, const, var
from saturate.ir.facts.known import bits_known
from saturate.ir.functions import maximum, minimum, select
from saturate.ir.program import Program
from saturate.ir.types import FLOATS, INTEGERS, DType, bf16, bool_, f8e4m3, f8e5m2, f32, f64, i32, i64

TINY_TYPES: dict[DType, TinyType] = {t: getattr(dtypes, t.numpy.name) for t in (bool_, *INTEGERS, *FLOATS)}
TINY_TYPES |= {bf16: dtypes.bfloat16, f8e4m3: dtypes.fp8e4m3, f8e5m2: dtypes.fp8e5m2}
SATURATING = (f8e4m3, f8e5m2)
"""Where tinygrad rounds to these, a finite number that is too large becomes the greatest."""
SAME_MEANING = {
    Ops.ADD: "add",
    Ops.SUB: "sub",
    Ops.MUL: "mul",
    Ops.NEG: "neg",
    Ops.CDIV: "div",
    Ops.FDIV: "div",
    Ops.CMOD: "rem",
    Ops.FLOORDIV: "floordiv",
    Ops.FLOORMOD: "mod",
    Ops.AND: "and",
    Ops.OR: "or",
    Ops.XOR: "xor",
    Ops.CMPEQ: "eq",
    Ops.CMPNE: "ne",
    Ops.CMPLT: "lt",
    Ops.WHERE: "select",
    Ops.TRUNC: "trunc",
    Ops.SQRT: "sqrt",
    Ops.EXP2: "exp2",
    Ops.LOG2: "log2",
    Ops.SIN: "sin",
}
_ON_BOOL = {Ops.ADD: "or", Ops.MAX: "or", Ops.MUL: "and", Ops.SUB: "xor"}
ARITHMETIC = {*SAME_MEANING, Ops.MAX, Ops.MULACC, Ops.RECIPROCAL, Ops.POW, Ops.SHL, Ops.SHR}
_UNDERSTOOD = {*ARITHMETIC, Ops.CAST, Ops.BITCAST, Ops.CONST}
_TAKE_NO_VALUES = {Ops.PARAM, Ops.BUFFER, Ops.END, Ops.AFTER}
_IN_MEMORY = (AddrSpace.GLOBAL, AddrSpace.LOCAL, AddrSpace.REG)


class Arithmetic:
    """A graph's program, and the UOps that its inputs and outputs stand for.

    Whatever has no operator here (a load, a tensor core, an FNUZ float) is a boundary: its operands are
    outputs and its result is an input.
    """

    def __init__(self, graph: UOp) -> None:
        self.graph, self.order = graph, list(graph.toposort())
        self._declared = set(map(_declared_name, self.order))
        # tinygrad's index type has no width. Its own bounds are too loose to choose one, as on xor.
        weak = [uop for uop in self.order if uop.dtype is dtypes.weakint and uop.op is not Ops.CONST]
        self._read(i64)
        values = (self._inputs.get(uop, self.computed.get(uop)) for uop in weak)
        bounds = [end for value in values if value is not None for end in bits_known(value).interval(i64)]
        fits = bounds and i32.min <= min(bounds) and max(bounds) <= i32.max
        if fits and not any(map(_meets_wide_literal, self.order)):
            self._read(i32)

    def _read(self, index_type: DType) -> None:
        self._types = {tiny: type_ for type_, tiny in TINY_TYPES.items()}
        self._types |= {dtypes.weakint: index_type, dtypes.weakfloat: self._types[dtypes.default_float]}
        self.sources: dict[Expr, UOp] = {}
        self._inputs: dict[UOp, Expr] = {}
        self._names: set[str] = set()
        self._invalid: set[UOp] = set()
        self.computed: dict[UOp, Expr | None] = {}
        """None for a literal, which takes its type from its user."""
        for uop in self.order:
            if uop.is_invalid or (uop.op in GroupOp.Elementwise and self._invalid.intersection(uop.src)):
                self._invalid.add(uop)
            elif uop.op is Ops.POW and not dtypes.is_float(uop.dtype):
                continue
            elif uop.op in _UNDERSTOOD and all(map(self._is_scalar, (uop, *uop.src))):
                self.computed[uop] = None if uop.op is Ops.CONST else self._translate(uop)
        self.roots = self._find_roots()
        outputs = [self._value(root) for root in self.roots]
        name = self.graph.arg.function_name if isinstance(self.graph.arg, KernelInfo) else "program"
        self.program = Program(outputs, self.sources, name)

    def _is_scalar(self, uop: UOp) -> bool:
        is_value = uop.dtype in self._types and uop not in self._invalid
        return is_value and uop._shape == () and uop.addrspace not in _IN_MEMORY

    def _find_roots(self) -> list[UOp]:
        results = self.graph.src if self.graph.op is Ops.SINK else (self.graph,)
        if results and all(map(self._is_scalar, results)):
            named = list(results)
        elif any(uop.dtype is not dtypes.void and uop._shape for uop in results):
            raise InputError("this UOp stands for a whole tensor; pass the Tensor, to get its kernels")
        else:
            named = []
        users = (uop for uop in self.order if uop not in self.computed and uop.op not in _TAKE_NO_VALUES)
        used = dict.fromkeys(operand for uop in users for operand in uop.src if self._is_scalar(operand))
        worked_out = [x for x in used if (value := self.computed.get(x)) is not None and value.args]
        if not (roots := named + [x for x in worked_out if x not in named] or list(used)):
            raise InputError("the UOp graph has no scalar arithmetic on types that saturate knows")
        return roots

    def _value(self, uop: UOp, type_: DType | None = None) -> Expr:
        type_ = type_ or self._types[uop.dtype]
        if uop.op is Ops.CONST:
            return _literal(uop.val, type_)
        value = self.computed[uop] if uop in self.computed else self._input(uop)
        assert value is not None
        return cast(value, type_)

    def _input(self, uop: UOp) -> Expr:
        if uop not in self._inputs:
            type_, bounds = self._types[uop.dtype], None
            named = uop.src[0] if uop.is_bound_var else uop
            if named.op in (Ops.SPECIAL, Ops.RANGE, Ops.PARAM, Ops.BUFFER):
                name = _name_of(named)
                if type_.is_integer:
                    low, high = int(max(named.vmin, type_.min)), int(min(named.vmax, type_.max))
                    bounds = (low, high) if 0 <= high - low < type_.mask else None
            else:
                name = f"ld{len(self._inputs)}"
            while name in self._names or (name in self._declared and name != _declared_name(named)):
                name += "_"
            self._names.add(name)
            self._inputs[uop] = var(name, type_, bounds)
            self.sources[self._inputs[uop]] = uop
        return self._inputs[uop]

    def _translate(self, uop: UOp) -> Expr:
        type_ = self._types[uop.dtype]
        is_literal = uop.op is Ops.CAST and uop.src[0].op is Ops.CONST
        if (
            type_ in SATURATING
            and uop.op not in (Ops.BITCAST, Ops.WHERE, Ops.MAX, Ops.NEG)
            and not is_literal
        ):
            wide = self._value(uop.src[0]) if uop.op is Ops.CAST else self._at(uop, f32)
            return type_(saturated(wide if wide.type is f64 else f32(wide), type_))
        return self._at(uop, type_)

    def _at(self, uop: UOp, type_: DType) -> Expr:
        op = uop.op
        if op is Ops.CAST:
            [source] = uop.src
            if source.op is Ops.CONST:
                return _literal(source.val, type_)
            return cast(self._value(source), type_)
        if op is Ops.BITCAST:
            return bitcast(self._value(uop.src[0]), type_)
        if op is Ops.WHERE:
            return select(self._value(uop.src[0]), *(self._value(arm, type_) for arm in uop.src[1:]))
        if op in GroupOp.Comparison:
            type_ = self._types[least_upper_dtype(*(operand.dtype for operand in uop.src))]
        if op in (Ops.SHL, Ops.SHR):
            return self._shift(uop, type_)
        args = [self._value(operand, type_) for operand in uop.src]
        if type_ is bool_ and op in _ON_BOOL:
            return apply(_ON_BOOL[op], *args)
        if op is Ops.MAX:  # tinygrad keeps a first operand that is NaN, where `max` would drop it
            return select(args[0] < args[1], args[1], args[0]) if type_.is_float else apply("max", *args)
        if op is Ops.RECIPROCAL:  # the C renderers write a division, which is correctly rounded
            return 1.0 / args[0]
        if op is Ops.POW:
            return pow_as_in_c(*args)
        if op is Ops.MULACC:
            if type_ is bool_:
                return args[0] & args[1] | args[2]
            return apply("fma", *args) if type_.is_float else args[0] * args[1] + args[2]
        if (op is Ops.TRUNC and not type_.is_float) or (op is Ops.NEG and type_ is bool_):
            return args[0]
        return apply(SAME_MEANING[op], *args)

    def _shift(self, uop: UOp, type_: DType) -> Expr:
        """tinygrad shifts every bit out when the amount reaches the width, where ours count modulo it."""
        value, amount = self._value(uop.src[0], type_), self._value(uop.src[1])
        shifted = apply(uop.op.name.lower(), value, self._value(uop.src[1], type_))
        if bits_known(amount).high < type_.bits:
            return shifted
        emptied = value >> type_.bits - 1 if uop.op is Ops.SHR and type_.is_signed else 0
        return select(amount < type_.bits, shifted, emptied)


def saturated(x: Expr, type_: DType) -> Expr:
    largest = type_.format.largest
    return select(abs(x) < math.inf, minimum(maximum(x, -largest), largest), x)


def _meets_wide_literal(uop: UOp) -> bool:
    """Whether arithmetic without a definite width has a literal that needs more than 32 bits."""
    if uop.op is Ops.CAST or any(x.dtype in dtypes.ints for x in uop.src if uop.op in GroupOp.ALU):
        return False
    literals = (x.val for x in uop.src if x.op is Ops.CONST and x.dtype is dtypes.weakint)
    return any(not i32.min <= literal <= i32.max for literal in literals)


def _literal(value: float, type_: DType) -> Expr:
    if type_.is_integer:
        return const(type_.wrap(int(value)), type_)
    if type_ in SATURATING and math.isfinite(value):
        value = math.copysign(min(abs(value), type_.format.largest), value)
    return const(bool(value) if type_ is bool_ else float(value), type_)


def _declared_name(uop: UOp) -> str | None:
    """The name that a user gave a variable."""
    return uop.arg.name if uop.op in (Ops.PARAM, Ops.BUFFER) else None


def _name_of(uop: UOp) -> str:
    if uop.op is Ops.SPECIAL:
        return str(uop.arg)
    return f"ridx{range_str(uop)}" if uop.op is Ops.RANGE else _declared_name(uop) or f"data{uop.arg.slot}"
