"""Writes operators as LLVM instructions, none of which is poison or undefined for any operands."""

import struct
from abc import ABC, abstractmethod
from typing import NoReturn

from saturate.errors import UnsupportedError
from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import spelled
from saturate.ir.types import DType, bool_

SAME_NAME = ("add", "sub", "mul", "and", "or", "xor")
FLOAT_TESTS = {"eq": "oeq", "ne": "une", "lt": "olt", "le": "ole"}
FLOAT_INTRINSICS = {name: name for name in ("fma", "floor", "ceil", "trunc", "sqrt", "exp2", "log2", "sin")}
FLOAT_INTRINSICS |= {"abs": "fabs", "rint": "roundeven", "min": "minimumnum", "max": "maximumnum"}
FLOAT_INTRINSICS |= {"approx_sqrt": "sqrt", "cos": "cos"}
AMD_INTRINSICS = {"rsqrt": "amdgcn.rsq", "rsqrt_estimate": "amdgcn.rsq", "rcp_estimate": "amdgcn.rcp"}
"""For these, llc makes other values of any plain IR."""


def constant_text(bits: int, type_: DType) -> str:
    if not type_.is_float:
        return str(bits if type_ is bool_ else type_.signed.decode(bits))
    if type_.bits == 16:
        return f"0xH{bits:04X}"
    if type_.bits == 32:  # it is written as the double of equal value, a NaN with its payload
        sign, exponent, fraction = bits >> 31, bits >> 23 & 0xFF, bits & 0x7FFFFF
        finite = int.from_bytes(struct.pack(">d", type_.decode(bits)))
        bits = sign << 63 | 0x7FF << 52 | fraction << 29 if exponent == 0xFF else finite
    return f"0x{bits:016X}"


class InstructionWriter(ABC):
    def __init__(self, is_for_amd: bool) -> None:
        self.is_for_amd, self.lines = is_for_amd, list[str]()
        self.texts: dict[Expr, str] = {}
        """The name or the constant of each node that has been written."""

    @abstractmethod
    def _new_name(self) -> str: ...

    def _refuse(self, what: str) -> NoReturn:
        raise UnsupportedError(f"can't write {what}")

    def _operand(self, node: Expr, position: int) -> str:
        return self.texts[node.args[position]]

    def add(self, instruction: str) -> str:
        name = self._new_name()
        self.lines.append(f"  {name} = {instruction}")
        return name

    def value(self, root: Expr) -> str:
        for node in postorder([root], self.texts):
            self.texts[node] = (
                self._operation(node) if node.bits is None else constant_text(node.bits, node.type)
            )
        return self.texts[root]

    def _call(self, name: str, type_: DType, *args: str, flags: str = "") -> str:
        suffix = f"f{type_.bits}" if type_.is_float else spelled(type_)
        listed = ", ".join(arg if " " in arg else f"{spelled(type_)} {arg}" for arg in args)
        return self.add(f"call {flags}{spelled(type_)} @llvm.{name}.{suffix}({listed})")

    def _operation(self, node: Expr) -> str:
        name, type_ = node.op.name, node.op.operands[-1]
        args = [self._operand(node, k) for k in range(len(node.args))]
        kind, result, listed = spelled(type_), spelled(node.type), ", ".join(args)
        sign = "s" if type_.is_signed else "u"
        match name:
            case "call":  # its function is a spelling in IR: see kernels/spelling.py
                results: dict[str, str] = {}
                for k, line in enumerate(str(node.op.function).split("\n")):
                    results[f"t{k}"] = self.add(line.format(*args, **results))
                return results[f"t{k}"]
            case "select":
                return self.add(f"select i1 {args[0]}, {kind} {args[1]}, {kind} {args[2]}")
            case "bitcast":
                return self.add(f"bitcast {kind} {listed} to {result}")
            case "cast":
                return self._cast(listed, type_, node.type)
            case "load":
                pointer = self.add(f"inttoptr i64 {listed} to ptr addrspace(1)")
                return self.add(f"load {result}, ptr addrspace(1) {pointer}, align {node.type.bits // 8}")
            case _ if type_.is_float:
                return self._on_floats(node, args)
            case _ if name in SAME_NAME:
                return self.add(f"{name} {kind} {listed}")
            case "eq" | "ne" | "lt" | "le":
                return self.add(f"icmp {sign * (name[0] == 'l')}{name} {kind} {listed}")
            case "neg" | "not":
                return self.add(f"sub {kind} 0, {listed}" if name == "neg" else f"xor {kind} {listed}, -1")
            case "shl" | "shr":
                bits, last = node.args[1].bits, type_.bits - 1
                amount = self.add(f"and {kind} {args[1]}, {last}") if bits is None else bits & last
                verb = name if name == "shl" else "ashr" if type_.is_signed else "lshr"
                return self.add(f"{verb} {kind} {args[0]}, {amount}")
            case "min" | "max":
                return self._call(sign + name, type_, *args)
            case "popcount":
                return self._call("ctpop", type_, *args)
            case "clz" | "ctz":
                return self._call("ctlz" if name == "clz" else "cttz", type_, *args, "i1 false")
        self._refuse(f"the operator {name} on {type_}, which has no spelling there")

    def _on_floats(self, node: Expr, args: list[str]) -> str:
        name, type_ = node.op.name, node.op.operands[0]
        kind, listed = spelled(type_), ", ".join(args)
        if name in ("add", "sub", "mul", "div", "neg"):
            return self.add(f"f{name} {kind} {listed}")
        if name in FLOAT_TESTS:
            return self.add(f"fcmp {FLOAT_TESTS[name]} {kind} {listed}")
        if name in AMD_INTRINSICS and self.is_for_amd:
            return self._call(AMD_INTRINSICS[name], type_, listed)
        if name == "med3":  # in IEEE mode a signalling NaN would win
            return self._call("amdgcn.fmed3", type_, *(self._call("canonicalize", type_, x) for x in args))
        if name in ("rcp", "rcp_estimate"):
            return self.add(f"fdiv afn {kind} 1.0, {listed}")
        if name in ("rsqrt", "rsqrt_estimate"):
            root = self._call("sqrt", type_, listed, flags="contract afn ")
            return self.add(f"fdiv contract afn {kind} 1.0, {root}")
        if name not in FLOAT_INTRINSICS:
            self._refuse(f"the operator {name} on {type_}, which has no spelling there")
        return self._call(FLOAT_INTRINSICS[name], type_, *args, flags="afn " * node.op.operator.approximate)

    def _cast(self, text: str, source: DType, result: DType) -> str:
        if result is bool_:
            test = "fcmp une" if source.is_float else "icmp ne"
            return self.add(f"{test} {spelled(source)} {text}, {constant_text(0, source)}")
        between = f"{spelled(source)} {text} to {spelled(result)}"
        if source.is_float and not result.is_float:
            # Out of range the result is any value, where LLVM's would be poison.
            converted = self.add(f"{'fptosi' if result.is_signed else 'fptoui'} {between}")
            return self.add(f"freeze {spelled(result)} {converted}")
        if source.is_float:
            verb = "fpext" if result.bits > source.bits else "fptrunc"
        elif result.is_float:
            verb = "sitofp" if source.is_signed else "uitofp"
        else:
            verb = "trunc" if result.bits < source.bits else "sext" if source.is_signed else "zext"
        return self.add(f"{verb} {between}")
