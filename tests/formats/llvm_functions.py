"""Calls of the intrinsics that are functions or packing conversions, and the text that each stands for."""

PARAMETERS = "float %x, float %y, i32 %a, i32 %b, <2 x half> %g, <2 x half> %h, i64 %n, <2 x bfloat> %v"
INPUTS = "x: f32, y: f32, a: u32, b: u32, g: f16x2, h: f16x2, n: i64, v: bf16x2"
TWO_FLOATS, TWO_WORDS = "(float %x, float %y)", "(i32 %a, i32 %b)"
FUNCTIONS = [
    *(("float", name, "(float %x)", f"{name}(x)") for name in ("exp", "log", "tanh")),
    ("<2 x half>", "cos", "(<2 x half> %g)", "cos(g)"),
    ("float", "pow", "(float %x, float 2.0)", "select(abs(x) == 1, 1.0, pow(abs(x), 2.0))"),
    ("float", "ldexp", "(float %x, i32 %a)", "ldexp(x, i32(a))"),
    ("float", "ldexp", "(float %x, i64 %n)", "ldexp(x, i32(min(max(n, -999), 999)))"),
    (
        "i32",
        "amdgcn.udot4",
        "(i32 %a, i32 %a, i32 %b, i1 true)",
        "u32(min(u64(dot4(a, a, 0)) + u64(b), u32.max))",
    ),
    ("float", "amdgcn.fmed3", "(float %x, float %y, float 1.0)", "med3(x, y, 1.0)"),
    ("float", "amdgcn.fdot2", "(<2 x half> %g, <2 x half> %h, float %x, i1 false)", "dot2(g, h, x)"),
    (
        "float",
        "amdgcn.fdot2.f32.bf16",
        "(<2 x bfloat> %v, <2 x bfloat> %v, float %x, i1 false)",
        "dot2_bf16(v, v, x)",
    ),
    ("<2 x half>", "amdgcn.cvt.pkrtz", TWO_FLOATS, "bitcast(pack_f16_rtz(x, y), f16x2)"),
    ("<2 x i16>", "amdgcn.cvt.pknorm.i16", TWO_FLOATS, "bitcast(pack_snorm16(x, y), u16x2)"),
    ("<2 x i16>", "amdgcn.cvt.pknorm.u16", TWO_FLOATS, "bitcast(pack_unorm16(x, y), u16x2)"),
    ("<2 x i16>", "amdgcn.cvt.pk.i16", TWO_WORDS, "i16(min(max(i32(vector(a, b)), -32768), 32767))"),
    ("<2 x i16>", "amdgcn.cvt.pk.u16", TWO_WORDS, "u16(min(vector(a, b), 65535))"),
]
for _amd, _type in (("fp8", "f8e4m3"), ("bf8", "f8e5m2")):
    _lanes, _pair = f"f32(bitcast(a, {_type}x4))", f"u32(bitcast({_type}(vector(x, y)), u16))"
    FUNCTIONS += [
        ("float", f"amdgcn.cvt.f32.{_amd}", "(i32 %a, i32 1)", f"{_lanes}[1]"),
        (
            "<2 x float>",
            f"amdgcn.cvt.pk.f32.{_amd}",
            "(i32 %a, i1 true)",
            f"vector({_lanes}[2], {_lanes}[3])",
        ),
        (
            "i32",
            f"amdgcn.cvt.pk.{_amd}.f32",
            "(float %x, float %y, i32 %a, i1 true)",
            f"a % 65536 + ({_pair} << 16)",
        ),
    ]
