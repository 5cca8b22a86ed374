"""A Metal function with the optimized structure, which is right under Metal's default of fast math."""

from saturate.formats.emit.cpp import Dialect, Writer, calls
from saturate.formats.emit.function import Function
from saturate.ir.expr import postorder

_TYPES = "bool=bool i8=char u8=uchar i16=short u16=ushort i32=int u32=uint i64=long u64=ulong"
_TYPES += " f16=half bf16=bfloat f32=float"
_EXACT, _RENAMED = "fma floor ceil trunc rint sqrt", {"min": "fmin", "max": "fmax", "abs": "fabs"}
METAL = Dialect(
    types=dict(entry.split("=") for entry in _TYPES.split()),
    vector=lambda element, type_: f"{element}{type_.lanes}" if type_.lanes <= 4 else None,
    bitcast="as_type<{}>({})",
    pointer="const device {}*",
    reference="thread {}&",
    qualifiers="inline",
    functions={
        **calls("metal::", "min max abs mulhi popcount clz ctz"),
        # Only f32 functions come in a fast and a precise variant.
        **calls("metal::precise::", _EXACT, "_f32", div="divide", **_RENAMED),
        **calls("metal::fast::", "rsqrt exp2 log2 sin cos", "_f32", approx_sqrt="sqrt"),
        **calls("metal::", f"{_EXACT} rsqrt exp2 log2 sin cos", "_f16", approx_sqrt="sqrt", **_RENAMED),
        "rcp_f32": "metal::fast::divide(1.0f, {0})",
        "rcp_f16": "(half)metal::fast::divide(1.0f, (float){0})",
    },
    pragmas=(
        "#ifdef __METAL_VERSION__",
        "#pragma METAL fp math_mode(safe)",
        "#pragma METAL fp contract(off)",
        "#else  // as C++",
        "#pragma float_control(precise, on)",
        "#pragma clang fp contract(off)",
        "#endif",
    ),
)


def _takes_bits_of_floats(function: Function) -> bool:
    return any(x.op.name == "bitcast" and x.op.operands[0].is_float for x in postorder(function.structure()))


def write(function: Function) -> list[str]:
    code, notes = function.code, ["Apple's compiler has the last word on the instructions."]
    if code.target.machine.subnormal_integers and _takes_bits_of_floats(function):
        # Metal's specification lets a compiler flush subnormals, and an index must not depend on that.
        without = code.target.strict.extended("machine(subnormal_integers=False)")
        function = Function(function.optimized.for_target(without), function.language)
        if function.code.cost > code.cost:
            notes.append(f"The listing costs {code.cost:g}, since it does integer arithmetic in floats.")
    outputs = function.structure()
    if any(node.type.is_float for node in postorder(outputs)):
        notes.append("Its pragmas turn fast math off inside it. They need Xcode 16, macOS 15 or iOS 18.")
        notes.append("It assumes that f16 subnormals are kept, as on Apple GPUs; f32 subnormals may flush.")
    definition = Writer(function, METAL).definition(outputs)
    return [*function.heading("//", notes), "#include <metal_stdlib>", *definition]
