"""`llvm.exp2` on f32, which llc makes of five instructions around one, for the sake of subnormal results."""

from collections import defaultdict
from collections.abc import Iterator

from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Effect, Kernel, rebuilt
from saturate.ir.signless import build
from saturate.ir.text.printer import counted
from saturate.ir.types import f32
from saturate.passes.kernels.steps import Edit, Log

ABSORBING = 2.0**-100
"""Adding a subnormal to a constant of this size changes nothing."""


def with_exponentials(kernel: Kernel, log: Log) -> Kernel:
    """Spells it out as llc does, so that ranges apply. No scaling is needed for a result that vanishes."""
    users, roots = defaultdict[Expr, list[Expr]](list), set(kernel.roots)
    for node in postorder(kernel.roots):
        for arg in node.args:
            users[arg].append(node)
    images, bare = dict[Expr, Expr](), 0

    def spelled(_: str, effect: Effect) -> Iterator[Effect]:
        nonlocal bare
        if effect.name != "exp2" or not effect.result or effect.result.type != "float":
            yield effect
            return
        [result], x = effect.results, rebuilt(effect.uses[1:], images)[effect.uses[1]]
        is_absorbed = all(
            x.op.name == "add" and abs(x.args[1].value or 0) >= ABSORBING for x in users[result]
        )
        if (is_absorbed and result not in roots) or kernel.launch.flushes:
            images[result], bare = build("exp2", f32, x), bare + 1
        else:
            is_tiny = build("lt", f32, x, f32(-126))
            shift, scale = (
                build("select", f32, is_tiny, f32(a), f32(b)) for a, b in ((64, 0), (2.0**-64, 1))
            )
            images[result] = build("mul", f32, build("exp2", f32, build("add", f32, x, shift)), scale)

    kernel = kernel.with_effects(spelled)
    if images:
        caveat = "llvm.exp2 is taken to mean what llc makes of it, which is below 2**-126 for less than -126"
        log.append(Edit("exp2", f"no scaling for {counted(bare, 'exponential')}" * bool(bare), caveat=caveat))
    return kernel.substituted(images)
