"""Bad pseudocode gets its line and cause, and nothing else goes wrong."""

import random
import re

import pytest

from saturate.errors import SaturateError
from saturate.formats.pcode import from_pcode

CASES = [
    ("t = 1;\nD0.u32 = t $ 2", "line 2, column 12: unexpected '$'"),
    ("if S0.u32 then\nD0.u32 = 1", "is 'endif' missing?"),
    ("D0.u32 = (1 + 2;", "is ')' missing?"),
    ("// nothing", "assigns no destination"),
    ("total = 1;\n\nD0.u32 = totl", "line 3: unknown name 'totl'; did you mean 'total'?"),
    ("D0.f32 = flor(S0.f32)", "did you mean 'floor'?"),
    ("D0.f32 = fma(S0.f32)", "fma takes 3 arguments, not 1"),
    ("D0.u32 = S0.f32", "f32 is used as u32"),
    ("D0.f32 = S0.f32 + S1.u32", "u32 is used as f32"),
    ("D0.f32 = S0.f64", "f64 is used as f32"),
    ("D0.u32 = S0.f32 & 1", "an integer is needed here, not f32"),
    ("D0.u32 = S0.u16[16]", "u16 has no bit 16"),
    ("D0.u32 = 4'16U", "does not fit in 4 bits"),
    ("D0.u32 = S0.fp6", "the type fp6 is not supported"),
    ("if S0.u32 then t = 1 endif;\nD0.u32 = t", "line 2: t may be read before it is assigned"),
    ("t[15 : 0] = 1; D0.u32 = t.u32", "bit 16 of t may be read"),
    ("if S0.u32 then D0.u32 = 1\nelsif S0.f32 then D0.u32 = 2 endif", "line 2: an integer is needed"),
    ("declare t : 32'U[2]; t[2] = 1", "t has 2 elements, and none at 2"),
    ("f = lambda(x) (\nif x then return 1 endif); D0.u32 = f(S0.u32)", "may end without a result"),
    ("f = lambda(x) (D0.u32 = x; x); t = f(1)", "a lambda that assigns D0"),
    ("f = lambda(x) (x 2); D0.u32 = f(1)", "assigned to nothing"),
    ("D0.u32 = 1;\nbreak", "line 2: break is outside a loop"),
    ("D0.u32 = VGPR[0][1]", "VGPR is not supported"),
    ("VCC = 0", "the whole lane mask"),
    ("D0.u64[laneId] = D0.u32 > 0", "both a lane mask and a number"),
    ("D0.f32 = pow(3.0, S0.f32)", "constant base 2"),
    ("ROUND_MODE = ROUND_TOWARD_ZERO; D0.f32 = S0.f32 + S1.f32", "only f32_to_f16"),
    ("for k in 0 : S0.u32 do D0.u32 = k endfor", "a loop bound that is not constant"),
    ("for k in 7 : 0 do D0.u32 = k endfor", "counts down"),
    ("for k in 1 : 1000000000 do D0.u32 = k endfor", "at most 1,024 unroll"),
    ("for j in 0 : 999 do for k in 0 : 999 do endfor endfor", "more than 50,000 steps"),
    ("f = lambda(x) (f(x)); D0.u32 = f(1)", "nest more than 100 deep"),
    ("D0.u32 = " + "~" * 3000 + "1", "nest more than 100 deep"),
    ("if 1 then " * 500 + "endif " * 500, "nest more than 100 deep"),
    (b"D0.u32 = 1", "pseudocode is text, not bytes"),
]


@pytest.mark.parametrize(("text", "message"), CASES, ids=range(len(CASES)))
def test_message(text, message):
    with pytest.raises(SaturateError, match=re.escape(message)):
        from_pcode(text)


SEEDS = [
    "f = lambda ( a , b ) ( if a < b then return a else return b - 1 endif ) ; D0 .i32 = f ( S0 .i32 , 3 )",
    "declare t : 8'U [ 2 ] ; for k in 0 : 1 do t [ k ] = S0 [ k + 3 : k ] endfor ; D0 = t [ S1 .u1 ]",
    "{ D1 .u1 , D0 .u64 } = 65'U ( S0 .u32 ) * 65'U ( S1 .u32 ) + 1",
    "t = 32'F ( S0 .f16 ) * 2.0 ** S1 .i32 ; D0 .f32 = isNAN ( t ) ? - 0.0 : min ( t , 1 )",
    "t = S0 .i24 >> S1 .u8 ; if VCC [ laneId ] && t != 0 then D0 [ 15 : 8 ] += ~ t endif",
    "D0 .i32 = signext_from_bit ( { S0 .u8 , 1'1U } , 3 ) / f32_to_i32 ( S1 .f32 )",
]
KINDS = [
    [".u1", ".i1", ".b8", ".u8", ".i24", ".u32", ".i32", ".u64", ".f16", ".f32", ".bf16", ".b128"],
    ["1'I", "8'U", "32'F", "16'BF", "64'B", "65'U"],
    ["0", "1", "3", "8", "15", "64", "2.0", "0.0", "1e999", "1'1U", "0xffffffffffffffff", "0'0"],
    ["+", "-", "*", "/", "%", "**", "<", "!=", ">>", "<<", "&", "&&"],
    ["S0", "S1", "D0", "VCC", "SCC", "t", "k", "a", "f", "INF", "ROUND_MODE"],
    ["min", "isNAN", "f32_to_i32", "u1_to_f16", "signext_from_bit", "ldexp", "pow", "abs", "signext"],
]


def test_mutated_pseudocode_lowers_or_is_refused():
    rng, lowered = random.Random(0), 0
    for _ in range(800):
        words = rng.choice(SEEDS).split()
        for at in rng.sample(range(len(words)), rng.randint(1, 3)):
            words[at] = rng.choice(next((kind for kind in KINDS if words[at] in kind), words))
        try:
            from_pcode(" ".join(words))
            lowered += 1
        except SaturateError as error:
            assert re.match(r"line \d|the pseudocode assigns|\w+ as both", str(error))
    assert 100 < lowered < 130
