"""A small function for each instruction and intrinsic that the LLVM importer reads, at each type."""

import itertools
from typing import NamedTuple

from saturate.formats.llvm.intrinsics import C_LIBRARY, REDUCTIONS

WIDTHS = (1, 2, 5, 8, 13, 16, 24, 32, 33, 48, 63, 64)
"""Each width that has a type here, and some that each such type holds."""
FLOATS = {"half": 16, "float": 32, "double": 64}
FLOAT_PREDICATES = ["oeq", "ogt", "oge", "olt", "ole", "one", "ord", "true"]
FLOAT_PREDICATES += ["ueq", "ugt", "uge", "ult", "ule", "une", "uno", "false"]
ARITIES = dict.fromkeys(["floor", "ceil", "trunc", "round", "rint", "nearbyint", "roundeven", "sqrt"], 1)
ARITIES |= dict.fromkeys(["fabs", "canonicalize", "arithmetic.fence", "sin", "exp2", "log2"], 1)
ARITIES |= dict.fromkeys(["minnum", "maxnum", "minimum", "maximum", "minimumnum", "maximumnum"], 2)
ARITIES |= {"copysign": 2, "fma": 3, "fmuladd": 3}
C_FUNCTIONS = {symbol: name for symbol, name in C_LIBRARY.items() if name in ARITIES}
"""The others are in `llvm_functions.py`."""


class Case(NamedTuple):
    """The body computes `%r` from `%a`, `%b` and `%c`."""

    operands: list[str]
    result: str
    body: str
    reference: str | None = None
    """What to run in its place, where LLVM may choose among results and the importer chooses this one."""
    keeps_bits: bool = False
    """LLVM defines it on bits, so nothing in it may be flushed, and NaNs differ."""
    ulps: int = 0


def bits_in(type_):
    return FLOATS.get(type_) or int(type_[1:])


def call(name, result, *operands, tail=""):
    args = ", ".join(f"{type_} %{letter}" for type_, letter in zip(operands, "abc", strict=False))
    return Case(list(operands), result, f"%r = call {result} @llvm.{name}({args}{tail})")


def integer_cases(bits):
    t = f"i{bits}"
    for op in ("add", "sub", "mul", "and", "or", "xor"):
        yield Case([t, t], t, f"%r = {op} {t} %a, %b")
    yield Case([t], t, f"%r = xor {t} %a, -1")
    for op in ("eq", "ne", "ult", "ule", "ugt", "uge", "slt", "sle", "sgt", "sge"):
        yield Case([t, t], "i1", f"%r = icmp {op} {t} %a, %b")
    for op in ("udiv", "urem", "sdiv", "srem"):
        least = -(1 << bits - 1)
        overflows = f"icmp eq {t} %a, {least}" if op[0] == "s" else "and i1 0, 0"
        yield Case([t, t], t, f"""
            %least = {overflows}
            %minus = icmp eq {t} %b, -1
            %wraps = and i1 %least, %minus
            %zero = icmp eq {t} %b, 0
            %n = select i1 %wraps, {t} 0, {t} %a
            br i1 %zero, label %done, label %divide
            divide: %q = {op} {t} %n, %b
            br label %done
            done: %r = phi {t} [%q, %divide], [%a, %entry]""")  # fmt: skip
    for op in ("shl", "lshr", "ashr"):
        yield Case([t, t], t, f"%n = urem {t} %b, {bits}\n%r = {op} {t} %a, %n")
    for other in (f"i{other}" for other in WIDTHS if other != bits):
        for op in ("zext", "sext") if bits_in(other) > bits else ("trunc",):
            yield Case([t], other, f"%r = {op} {t} %a to {other}")
    for sign in "su":
        for op in ("min", "max", "add.sat", "sub.sat"):
            yield call(sign + op, t, t, t)
        for result in ("i2", "i32"):
            yield call(f"{sign}cmp", result, t, t)
        for op, (k, result) in itertools.product(("add", "sub", "mul"), enumerate([t, "i1"])):
            both = f"%s = call {{{t}, i1}} @llvm.{sign}{op}.with.overflow({t} %a, {t} %b)"
            yield Case([t, t], result, f"{both}\n%r = extractvalue {{{t}, i1}} %s, {k}")
    for op in ("abs", "ctlz", "cttz"):
        yield call(op, t, t, tail=", i1 false")
    for op in ("ctpop", "bitreverse", *["bswap"] * (bits % 16 == 0)):
        yield call(op, t, t)
    for op in ("fshl", "fshr"):
        yield call(op, t, t, t, t)
        for amount in {0, 1, bits, -1}:
            yield call(op, t, t, t, tail=f", {t} {amount}")
    yield call("expect", t, t, tail=f", {t} 1")
    yield from moves(t)


def float_cases(t):
    bits = FLOATS[t]
    for op in ("fadd", "fsub", "fmul", "fdiv"):
        yield Case([t, t], t, f"%r = {op} {t} %a, %b")
    for op, other in itertools.product(FLOAT_PREDICATES, ("%b", "0.0", "0x7FF8000000000000")):
        yield Case([t, t], "i1", f"%r = fcmp {op} {t} %a, {other}")
    for name, arity in ARITIES.items():
        yield float_call(call(name, t, *[t] * arity), name)
    for name, zero in itertools.product(("minimumnum", "maximumnum", "minimum"), ("0.0", "-0.0", "1.0")):
        yield float_call(call(name, t, t, tail=f", {t} {zero}"), name)
        yield float_call(Case([t], t, f"%r = call {t} @llvm.{name}({t} {zero}, {t} %a)"), name)
    for symbol, name in C_FUNCTIONS.items() if t != "half" else ():
        case = call(name, t, *[t] * ARITIES[name])
        body = case.body.replace(f"llvm.{name}", symbol + "f" * (t == "float"))
        yield float_call(case._replace(body=body), symbol)
    for other in FLOATS.keys() - {t}:
        yield Case([t], other, f"%r = {'fpext' if FLOATS[other] > bits else 'fptrunc'} {t} %a to {other}")
    for width, sign in itertools.product(WIDTHS, "su"):
        n, low = f"i{width}", -(2 ** (width - 1)) if sign == "s" else 0
        yield Case([n], t, f"%r = {sign}itofp {n} %a to {t}")
        yield call(f"fpto{sign}i.sat", n, t)
        yield Case([t], n, f"""
            %whole = call {t} @llvm.trunc({t} %a)
            %wide = {"bitcast" if t == "double" else "fpext"} {t} %whole to double
            %above = fcmp oge double %wide, {low}.0
            %below = fcmp olt double %wide, {low + 2**width}.0
            %fits = and i1 %above, %below
            %n = fpto{sign}i {t} %a to {n}
            %r = select i1 %fits, {n} %n, {n} 0""")  # fmt: skip
    for mask in (
        0,
        3,
        0x90,
        0x60,
        0xF0,
        0x1F8,
        0x204,
        0x207,
        0x3C,
        0x2A9,
        0x156,
        0x3FE,
        0x3FF,
        *(1 << k for k in range(10)),
    ):
        yield call("is.fpclass", "i1", t, tail=f", i32 {mask}")._replace(keeps_bits=True)
        test = f"%r = call i1 @llvm.is.fpclass({t} %sum, i32 {mask})"
        yield Case([t, t], "i1", f"%sum = fadd {t} %a, %b\n{test}")
    yield from (case._replace(keeps_bits=True) for case in (*moves(t), *sign_cases(t)))


def float_call(case, name):
    """The case, with what LLVM leaves open about that function."""
    if name in ("sin", "exp2", "log2"):
        return case._replace(ulps=1)
    if name == "fmuladd":
        return case._replace(reference=case.body.replace("fmuladd", "fma"))
    if name in ("minnum", "maxnum", "fmin", "fmax"):
        # LLVM lets a signalling NaN count as quiet, which these two always do.
        head, _, tail = case.body.rpartition("@")
        ordered = "minimumnum" if "min" in name else "maximumnum"
        return case._replace(reference=f"{head}@llvm.{ordered}{tail[tail.index('(') :]}")
    return case._replace(keeps_bits=name in ("fabs", "copysign", "arithmetic.fence"))


def moves(t):
    yield Case([t], t, f"%r = freeze {t} %a")
    yield Case([t, t, "i1"], t, f"%r = select i1 %c, {t} %a, {t} %b")
    yield Case([t, t, "i2"], t, f"""
        switch i2 %c, label %done [i2 0, label %first i2 -1, label %first i2 1, label %done]
        first: br label %done
        done: %r = phi {t} [%a, %first], [%b, %entry], [%b, %entry]""")  # fmt: skip
    yield Case([t, t, "i1"], t, f"""
        %index = zext i1 %c to i32
        %u = insertelement <2 x {t}> zeroinitializer, {t} %a, i32 %index
        %v = insertelement <2 x {t}> poison, {t} %b, i32 1
        %w = shufflevector <2 x {t}> %u, <2 x {t}> %v, <2 x i32> <i32 3, i32 1>
        %r = extractelement <2 x {t}> %w, i32 %index""")  # fmt: skip
    yield Case([t, t], t, f"""
        %s = insertvalue {{i8, [2 x {t}]}} zeroinitializer, {t} %a, 1, 1
        %u = insertvalue {{i8, [2 x {t}]}} %s, {t} %b, 1, 0
        %r = extractvalue {{i8, [2 x {t}]}} %u, 1, 1""")  # fmt: skip


def sign_cases(t):
    """Signs and selects of floats, which are returned, or read as bits in each way there is."""
    n = f"i{FLOATS[t]}"
    signalling = {"half": "0xHFD01", "float": "0xFFF4000020000000", "double": "0xFFF4000000000001"}[t]
    for steps in (
        f"%x = fneg {t} %a",
        f"%m = call {t} @llvm.fabs({t} %a)\n%x = fneg {t} %m",
        f"%m = select i1 %c, {t} %a, {t} %b\n%x = call {t} @llvm.fabs({t} %m)",
        f"%m = fneg {t} %a\n%x = select i1 %c, {t} %m, {t} %b",
        f"%m = fneg {t} %b\n%x = call {t} @llvm.copysign({t} %a, {t} %m)",
        f"%m = select i1 %c, {t} {signalling}, {t} 1.0\n%x = fneg {t} %m",
    ):
        for result, ending in (
            (t, f"%r = freeze {t} %x"),
            (n, f"%r = bitcast {t} %x to {n}"),
            ("i16", f"%p = alloca {t}\nstore {t} %x, ptr %p\n%r = load i16, ptr %p"),
            ("i1", f"%r = call i1 @llvm.is.fpclass({t} %x, i32 {0x91})"),
        ):
            yield Case([t, t, "i1"], result, f"{steps}\n{ending}")


def vector_cases():
    for name in REDUCTIONS:
        for t in FLOATS if name.startswith("f") else ("i1", "i5", "i32"):
            gathered = f"""
                %u = insertelement <3 x {t}> poison, {t} %a, i32 0
                %v = insertelement <3 x {t}> %u, {t} %b, i32 1
                %w = insertelement <3 x {t}> %v, {t} %c, i32 2"""
            case = Case([t] * 3, t, f"{gathered}\n%r = call {t} @llvm.vector.reduce.{name}(<3 x {t}> %w)")
            if name in ("fmin", "fmax"):
                step = f"call {t} @llvm.{name[1:]}imumnum"
                case = case._replace(reference=f"%s = {step}({t} %a, {t} %b)\n%r = {step}({t} %s, {t} %c)")
            yield case
    for whole, vector, step in (
        ("i8", "<8 x i1>", "xor <8 x i1> %v, <i1 1, i1 0, i1 0, i1 1, i1 1, i1 1, i1 0, i1 0>"),
        ("i24", "<3 x i8>", "call <3 x i8> @llvm.ctlz(<3 x i8> %v, i1 false)"),
        ("i48", "<2 x i24>", "call <2 x i24> @llvm.sadd.sat(<2 x i24> %v, <2 x i24> splat (i24 -77))"),
        ("i32", "<2 x half>", "fneg <2 x half> %v"),
        ("double", "<2 x float>", "call <2 x float> @llvm.fabs(<2 x float> %v)"),
        ("float", "<4 x i8>", "ashr <4 x i8> %v, <i8 0, i8 1, i8 7, i8 3>"),
    ):
        body = f"%v = bitcast {whole} %a to {vector}\n%w = {step}\n%r = bitcast {vector} %w to {whole}"
        yield Case([whole], whole, body, keeps_bits=True)


def memory_cases():
    yield Case(["i64", "float", "i8"], "i64", """
        %p = alloca [4 x i64]
        call void @llvm.memset(ptr %p, i8 %c, i64 32, i1 false)
        %second = getelementptr [4 x i64], ptr %p, i64 0, i64 1
        store i64 %a, ptr %second
        %far = addrspacecast ptr %second to ptr addrspace(1)
        %inner = getelementptr i16, ptr addrspace(1) %far, i32 -1
        store float %b, ptr addrspace(1) %inner, align 1
        %third = getelementptr i8, ptr %p, i64 9
        call void @llvm.memmove(ptr %third, ptr %second, i64 7, i1 false)
        %last = getelementptr i64, ptr %p, i64 3
        %middle = getelementptr i8, ptr %p, i64 5
        call void @llvm.memcpy(ptr %last, ptr %middle, i64 7, i1 false)
        %r = load i64, ptr %last""", keeps_bits=True)  # fmt: skip


GROUPS = {
    **{f"i{bits}": list(integer_cases(bits)) for bits in WIDTHS},
    **{t: list(float_cases(t)) for t in FLOATS},
    "vectors and memory": [*vector_cases(), *memory_cases()],
}
