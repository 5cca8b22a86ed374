"""A function in LLVM IR with the optimized structure."""

import struct

from saturate.formats.emit.function import Function
from saturate.ir.expr import Expr, postorder
from saturate.ir.types import DType, bool_, f16, f32

FLOAT_TYPES = {16: "half", 32: "float", 64: "double"}
SAME_NAME = ("add", "sub", "mul", "and", "or", "xor")
FLOAT_TESTS = {"eq": "oeq", "ne": "une", "lt": "olt", "le": "ole"}
FLOAT_INTRINSICS = {name: name for name in ("fma", "floor", "ceil", "trunc", "sqrt", "exp2", "log2", "sin")}
FLOAT_INTRINSICS |= {"abs": "fabs", "rint": "roundeven", "min": "minimumnum", "max": "maximumnum"}
FLOAT_INTRINSICS |= {"approx_sqrt": "sqrt"}
AMD_INTRINSICS = {"rsqrt": "amdgcn.rsq", "rsqrt_estimate": "amdgcn.rsq", "rcp_estimate": "amdgcn.rcp"}
"""For these, llc makes other values of any plain IR."""


def _type(type_: DType) -> str:
    return FLOAT_TYPES[type_.bits] if type_.is_float else f"i{type_.bits}"


def _constant(bits: int, type_: DType) -> str:
    if not type_.is_float:
        return str(bits if type_ is bool_ else type_.signed.decode(bits))
    if type_.bits == 16:
        return f"0xH{bits:04X}"
    if type_.bits == 32:  # it is written as the double of equal value, a NaN with its payload
        sign, exponent, fraction = bits >> 31, bits >> 23 & 0xFF, bits & 0x7FFFFF
        finite = int.from_bytes(struct.pack(">d", type_.decode(bits)))
        bits = sign << 63 | 0x7FF << 52 | fraction << 29 if exponent == 0xFF else finite
    return f"0x{bits:016X}"


def _parameter(variable: Expr, name: str) -> str:
    type_, promise = variable.type, ""
    if variable.range and variable.range != (type_.min, type_.max):
        low, end = (_constant(x & type_.mask, type_) for x in (variable.range[0], variable.range[1] + 1))
        promise = f" range({_type(type_)} {low}, {end})"
    return f"{_type(type_)}{promise} %{name}"


class _LlvmBody:
    def __init__(self, function: Function) -> None:
        self._function, self.lines = function, list[str]()
        self._is_for_amd = function.code.target.machine.processor.startswith("gfx")
        self._texts = {x: f"%{name}" for x, name in function.inputs.items()}

    def add(self, instruction: str) -> str:
        name = f"%{self._function.names.temporary()}"
        self.lines.append(f"  {name} = {instruction}")
        return name

    def value(self, root: Expr) -> str:
        for node in postorder([root], self._texts):
            self._texts[node] = (
                self._operation(node) if node.bits is None else _constant(node.bits, node.type)
            )
        return self._texts[root]

    def _call(self, name: str, type_: DType, *args: str, flags: str = "") -> str:
        suffix = f"f{type_.bits}" if type_.is_float else _type(type_)
        listed = ", ".join(arg if " " in arg else f"{_type(type_)} {arg}" for arg in args)
        return self.add(f"call {flags}{_type(type_)} @llvm.{name}.{suffix}({listed})")

    def _operation(self, node: Expr) -> str:
        name, type_, args = node.op.name, node.op.operands[-1], [self._texts[arg] for arg in node.args]
        kind, result, listed = _type(type_), _type(node.type), ", ".join(args)
        sign = "s" if type_.is_signed else "u"
        match name:
            case "select":
                return self.add(f"select i1 {args[0]}, {kind} {args[1]}, {kind} {args[2]}")
            case "bitcast":
                return self.add(f"bitcast {kind} {listed} to {result}")
            case "cast":
                if (type_, node.type) == (f32, f16) and node.args[0].args and self._is_for_amd:
                    # llc would merge a product into v_fma_mixlo_f16, which rounds once and loses a -0.
                    listed = self.add(
                        f'call float asm "", "=v,0"(float {listed}) memory(none) nounwind willreturn'
                    )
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
            case "clz":
                return self._call("ctlz", type_, *args, "i1 false")
        self._function.refuse(f"the operator {name} on {type_}, which has no spelling there")

    def _on_floats(self, node: Expr, args: list[str]) -> str:
        name, type_ = node.op.name, node.op.operands[0]
        kind, listed = _type(type_), ", ".join(args)
        if name in ("add", "sub", "mul", "div", "neg"):
            return self.add(f"f{name} {kind} {listed}")
        if name in FLOAT_TESTS:
            return self.add(f"fcmp {FLOAT_TESTS[name]} {kind} {listed}")
        if name in AMD_INTRINSICS and self._is_for_amd:
            return self._call(AMD_INTRINSICS[name], type_, listed)
        if name in ("rcp", "rcp_estimate"):
            return self.add(f"fdiv afn {kind} 1.0, {listed}")
        if name in ("rsqrt", "rsqrt_estimate"):
            root = self._call("sqrt", type_, listed, flags="contract afn ")
            return self.add(f"fdiv contract afn {kind} 1.0, {root}")
        if name not in FLOAT_INTRINSICS:
            self._function.refuse(f"the operator {name} on {type_}, which has no spelling there")
        return self._call(FLOAT_INTRINSICS[name], type_, *args, flags="afn " * node.op.operator.approximate)

    def _cast(self, text: str, source: DType, result: DType) -> str:
        if result is bool_:
            test = "fcmp une" if source.is_float else "icmp ne"
            return self.add(f"{test} {_type(source)} {text}, {_constant(0, source)}")
        between = f"{_type(source)} {text} to {_type(result)}"
        if source.is_float and not result.is_float:
            # Out of range the result is any value, where LLVM's would be poison.
            converted = self.add(f"{'fptosi' if result.is_signed else 'fptoui'} {between}")
            return self.add(f"freeze {_type(result)} {converted}")
        if source.is_float:
            verb = "fpext" if result.bits > source.bits else "fptrunc"
        elif result.is_float:
            verb = "sitofp" if source.is_signed else "uitofp"
        else:
            verb = "trunc" if result.bits < source.bits else "sext" if source.is_signed else "zext"
        return self.add(f"{verb} {between}")


def write(function: Function) -> list[str]:
    body, types = _LlvmBody(function), list(map(_type, function.types))
    results = list(map(body.value, function.structure()))
    returned, result = types[0], results[0]
    if results[1:]:
        returned, result = f"{{ {', '.join(types)} }}", "poison"
        for k, (type_, value) in enumerate(zip(types, results, strict=True)):
            result = body.add(f"insertvalue {returned} {result}, {type_} {value}, {k}")
    processor = function.code.target.machine.processor
    notes = ["LLVM selects the instructions anew."]
    notes += [f"Compile with llc -mtriple=amdgcn -mcpu={processor}."] * processor.startswith("gfx")
    parameters = ", ".join(map(_parameter, function.inputs, function.inputs.values()))
    return [
        *function.heading(";", notes),
        f"define {returned} @{function.name}({parameters}) {{",
        *body.lines,
        f"  ret {returned} {result}",
        "}",
    ]
