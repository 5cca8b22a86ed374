"""What fast-math flags license, instruction by instruction, and what the mode for subnormals does."""

import math
from collections import Counter
from dataclasses import replace
from itertools import batched

from saturate.algebra.words import half_of, masked, shifted, side_by_side
from saturate.formats.llvm.kernels.spelling import NARROWING
from saturate.ir.expr import Expr, postorder
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.skeleton import Effect, Kernel, Note, rebuilt
from saturate.ir.signless import build, convert, with_ordered_args
from saturate.ir.text.printer import counted
from saturate.ir.types import f16, f32, u16, u32
from saturate.passes.kernels.steps import Claim, Edit, Log
from saturate.rules.rule import LICENCES

ARITHMETIC = ("add", "sub", "mul", "fma", "approx_div", "lt", "le", "eq", "ne", "min", "max")
MERGES = frozenset({"merges"})


def _flags(kernel: Kernel, node: Expr) -> frozenset[str]:
    return kernel.notes[node].flags if node in kernel.notes else frozenset()


def common_licences(kernel: Kernel) -> frozenset[str]:
    """What the rules may assume of all floats: fast math, if each instruction on them carries all of it."""
    nodes = [x for x in postorder(kernel.roots) if x.op.name in ARITHMETIC and x.op.operands[0].is_float]
    fast = frozenset(LICENCES) - {"native"}
    return fast if nodes and all(_flags(kernel, node) >= fast for node in nodes) else frozenset()


def contracted(kernel: Kernel, granted: frozenset[str], log: Log) -> Kernel:
    """Fuses a product into a sum if both carry `contract`, drops the sum of a 0 under `nsz`, and
    multiplies by the reciprocal under `afn`.

    It fuses the products that llc would, so that results keep their bits. That needs the operands in the
    order in which they were read; afterwards they are in the usual one.
    """
    nodes, images, count = postorder(kernel.roots), dict[Expr, Expr](), 0
    factors: dict[Expr, list[Expr]] = {}
    uses = Counter(arg for node in nodes for arg in node.args)

    def may(node: Expr, licence: str) -> bool:
        return licence in granted or licence in _flags(kernel, node)

    def is_fusable(product: Expr, sum_: Expr) -> bool:
        blocks = {kernel.notes.get(x, Note()).block for x in (product, sum_)}
        return product.op.name in ("mul", "approx_div") and may(product, "contract") and len(blocks) == 1

    for node in nodes:
        args = [images[arg] for arg in node.args]
        if node.op.name == "approx_div":
            args[1] = build("rcp", node.type, args[1])
            images[node], factors[node] = build("mul", node.type, *args), args
            continue
        images[node], factors[node] = with_ordered_args(node, args) if args else node, args
        if not (node.type.is_float and node.op.name in ("add", "sub")):
            continue
        signed = [args[0], args[1] if node.op.name == "add" else build("neg", node.type, args[1])]
        products = [k for k, x in enumerate(node.args) if is_fusable(x, node)]
        if args[1].bits == 0 and may(node, "nsz"):
            images[node], count = args[0], count + 1
        elif products and may(node, "contract"):
            _, k = min((uses[node.args[k]], k) for k in products)
            first, second = factors[node.args[k]]
            first = first if signed[k] is args[k] else build("neg", node.type, first)
            images[node], count = build("fma", node.type, first, second, signed[1 - k]), count + 1
    if count:
        caveat = "floats round as `contract` and `nsz` allow, where instructions carry those"
        log.append(Edit("contract", f"fused {counted(count, 'float sum')}", caveat=caveat))
    if any(node.op.name == "approx_div" for node in nodes):
        log.append(Edit("reciprocal", "", caveat="`fdiv afn` is taken to mean a * rcp(b), as llc makes it"))
    return _with_fused_narrowings(kernel.mapped(images))


def _with_fused_narrowings(kernel: Kernel) -> Kernel:
    """Notes the narrowings that llc merges with their product. No other may end up so."""
    fused = (x for x in kernel.notes if x.op is NARROWING and x.args[0].op.name in ("mul", "fma"))
    marked = {x: kernel.notes[x]._replace(flags=MERGES) for x in fused}
    return replace(kernel, notes={**kernel.notes, **marked})


def without_subnormal_factors(kernel: Kernel, log: Log) -> Kernel:
    """Decoders of small floats scale up bits that may be a subnormal f32, which the language leaves open.

    The same bits as an f16 are a number that all rules know.
    """
    images, spare = dict[Expr, Expr](), f32.format.mantissa_bits - f16.format.mantissa_bits
    ratio, used = 2.0 ** (f32.format.bias - f16.format.bias), f16.encode(math.inf) << spare
    for node in () if kernel.launch.flushes else postorder(kernel.roots):
        if node.op.label == "mul_f32" and node.args[0].op.name == "bitcast":
            [word], factor = node.args[0].args, node.args[1].value or 0
            facts = bits_known(word)
            if ratio <= factor < math.inf and facts.trailing_zeros >= spare and facts.high < used:
                half = half_of(build("shr", u32, word, spare), 0)
                images[node] = build("mul", f32, convert(half, f16, f32), f32(factor / ratio))
    if images:
        claims = [Claim(*sides) for sides in images.items()]
        log.append(Edit("small_floats", f"read {counted(len(images), 'small float')} as f16", claims))
    return kernel.substituted(images)


def with_spelled_bfloats(kernel: Kernel, log: Log) -> Kernel:
    """Spells out the rounding of f32 to bfloat, as llc does for a processor that has no instruction."""
    images: dict[Expr, Expr] = {}

    def rounded(x: Expr) -> Expr:
        bits = convert(x, f32, u32, "bitcast")
        nearest = build("add", u32, build("add", u32, bits, masked(shifted(bits, -16), 1)), 0x7FFF)
        return shifted(
            build("select", u32, build("ne", f32, x, x), build("or", u32, bits, 1 << 22), nearest), -16
        )

    def spelled(_: str, effect: Effect) -> list[Effect]:
        if effect.name != "fptrunc" or "bfloat" not in effect.data.type or effect.uses[0].type is not f32:
            return [effect]
        halves = [rounded(rebuilt([x], images)[x]) for x in effect.uses]
        is_packed = effect.results[0].type is u32
        words = map(side_by_side, batched(halves, 2)) if is_packed else (convert(x, u32, u16) for x in halves)
        images.update(zip(effect.results, words, strict=True))
        return []

    kernel = kernel.with_effects(spelled)
    if images:
        log.append(Edit("bfloat", "", caveat="`fptrunc` to bfloat is taken to mean what llc makes of it"))
    return kernel.substituted(images)
