from .api.batch import optimize_many
from .api.compare import compare
from .api.comparison import Comparison
from .api.kernel import optimize_kernel
from .api.kernel_result import KernelReport, KernelResult
from .api.matching import Match, match, match_all, wild
from .api.optimize import optimize
from .api.result import Result
from .api.rewrite import rewrite
from .api.simplify import simplify
from .api.tinygrad import simplify_uops
from .egraph.stats import Stats
from .errors import EngineError, InputError, RuleError, SaturateError, TypingError, UnsupportedError
from .formats.files import load, load_all, save
from .formats.graphs import from_networkx, to_networkx
from .formats.llvm import from_llvm
from .formats.nir import NirOutcome, NirRuleset, rules_from_nir
from .formats.pcode import from_pcode, opcode_program, opcodes
from .formats.tinygrad import from_tinygrad
from .formats.tracing import trace
from .ir.expr import Expr, bitcast, cast, const, var
from .ir.functions import (
    approx_div,
    approx_sqrt,
    average_bytes,
    byte_distance,
    ceil,
    clz,
    ctz,
    div,
    dot4,
    exp2,
    floor,
    fma,
    from_bits,
    high_word,
    log2,
    maximum,
    minimum,
    mul_wide,
    mulhi,
    pair,
    permute,
    popcount,
    rcp,
    rcp_estimate,
    rem,
    reverse_bits,
    rint,
    rsqrt,
    rsqrt_estimate,
    select,
    signed_add_sat,
    signed_dot4,
    signed_mul_wide,
    signed_sub_sat,
    sin,
    sqrt,
    trunc,
)
from .ir.opaque import call, load_memory
from .ir.program import Program, evaluate
from .ir.text.entries import Failure
from .ir.text.json_format import from_json, to_json
from .ir.text.parser import parse
from .ir.text.printer import to_text
from .ir.types import DType, bool_, dtype, f16, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from .ir.vectors import broadcast, ramp, reduce, vector, with_lanes
from .machine.targets.target import Target, target
from .passes.dtypes import legalize, normalize_indices
from .passes.explain import Explanation
from .passes.proving import prove_rules
from .prove.verdict import Counterexample, Verdict
from .rules.library import rules_from_text, ruleset
from .rules.rule import Rule, Ruleset
from .views.egraph import EGraph

__all__ = [
    "Comparison",
    "Counterexample",
    "DType",
    "EGraph",
    "EngineError",
    "Explanation",
    "Expr",
    "Failure",
    "InputError",
    "KernelReport",
    "KernelResult",
    "Match",
    "NirOutcome",
    "NirRuleset",
    "Program",
    "Result",
    "Rule",
    "RuleError",
    "Ruleset",
    "SaturateError",
    "Stats",
    "Target",
    "TypingError",
    "UnsupportedError",
    "Verdict",
    "approx_div",
    "approx_sqrt",
    "average_bytes",
    "bitcast",
    "bool_",
    "broadcast",
    "byte_distance",
    "call",
    "cast",
    "ceil",
    "clz",
    "compare",
    "const",
    "ctz",
    "div",
    "dot4",
    "dtype",
    "evaluate",
    "exp2",
    "f16",
    "f32",
    "f64",
    "floor",
    "fma",
    "from_bits",
    "from_json",
    "from_llvm",
    "from_networkx",
    "from_pcode",
    "from_tinygrad",
    "high_word",
    "i8",
    "i16",
    "i32",
    "i64",
    "legalize",
    "load",
    "load_all",
    "load_memory",
    "log2",
    "match",
    "match_all",
    "maximum",
    "minimum",
    "mul_wide",
    "mulhi",
    "normalize_indices",
    "opcode_program",
    "opcodes",
    "optimize",
    "optimize_kernel",
    "optimize_many",
    "pair",
    "parse",
    "permute",
    "popcount",
    "prove_rules",
    "ramp",
    "rcp",
    "rcp_estimate",
    "reduce",
    "rem",
    "reverse_bits",
    "rewrite",
    "rint",
    "rsqrt",
    "rsqrt_estimate",
    "rules_from_nir",
    "rules_from_text",
    "ruleset",
    "save",
    "select",
    "signed_add_sat",
    "signed_dot4",
    "signed_mul_wide",
    "signed_sub_sat",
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
    "vector",
    "wild",
    "with_lanes",
]
