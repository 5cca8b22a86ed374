"""An equality-saturation optimizer for GPU arithmetic.

import saturate as sat

i = sat.var("i", sat.u32, range=(0, 783))
print(sat.optimize([i // 28, i % 28], target="rdna3"))
"""

from saturate.api.optimize import optimize
from saturate.api.result import Result
from saturate.api.simplify import simplify
from saturate.errors import EngineError, InputError, RuleError, SaturateError, TypingError, UnsupportedError
from saturate.frontends.batch import Failure
from saturate.frontends.files import load, load_all, save
from saturate.frontends.graphs import from_networkx, to_networkx
from saturate.frontends.json_format import from_json, to_json
from saturate.frontends.llvm import from_llvm
from saturate.frontends.text import parse
from saturate.frontends.tinygrad import from_tinygrad, simplify_uops
from saturate.frontends.tracing import trace
from saturate.ir.expr import Expr, bitcast, cast, const, var
from saturate.ir.functions import (
    div,
    exp2,
    floor,
    fma,
    log2,
    maximum,
    minimum,
    rcp,
    rem,
    select,
    sin,
    sqrt,
    trunc,
)
from saturate.ir.program import Program, evaluate
from saturate.ir.types import DType, bool_, dtype, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from saturate.language.printer import to_text
from saturate.rules.library import rules_from_text, ruleset
from saturate.rules.rule import Rule, Ruleset
from saturate.targets.target import Target, target

__all__ = [
    "DType",
    "EngineError",
    "Expr",
    "Failure",
    "InputError",
    "Program",
    "Result",
    "Rule",
    "RuleError",
    "Ruleset",
    "SaturateError",
    "Target",
    "TypingError",
    "UnsupportedError",
    "bitcast",
    "bool_",
    "cast",
    "const",
    "div",
    "dtype",
    "evaluate",
    "exp2",
    "f16",
    "f32",
    "f64",
    "floor",
    "fma",
    "from_json",
    "from_llvm",
    "from_networkx",
    "from_tinygrad",
    "i8",
    "i16",
    "i32",
    "i64",
    "load",
    "load_all",
    "log2",
    "maximum",
    "minimum",
    "optimize",
    "parse",
    "rcp",
    "rem",
    "rules_from_text",
    "ruleset",
    "save",
    "select",
    "simplify",
    "simplify_uops",
    "sin",
    "sqrt",
    "target",
    "to_json",
    "to_networkx",
    "to_text",
    "trace",
    "trunc",
    "u8",
    "u16",
    "u32",
    "u64",
    "var",
]
