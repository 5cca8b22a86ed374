"""`llvm.exp2` on f32, which llc makes of five instructions around one, for the sake of subnormal results."""

from collections import defaultdict
from collections.abc import Callable

from saturate.ir.expr import Expr, postorder
from saturate.ir.kernel.skeleton import Effect, Kernel, rebuilt
from saturate.ir.signless import build
from saturate.ir.text.printer import counted
from saturate.ir.types import f32
from saturate.passes.kernels.steps import Edit, Log

ABSORBING = 2.0**-100
"""Adding a subnormal to a constant of this size changes nothing."""
LEAST_NORMAL, VANISHING = -126, -152
"""The exponents below which a result is subnormal, and surely zero."""
CAVEAT = "llvm.exp2 is taken to mean what llc makes of it: below 2**-126 for less than -126, and 0 below -152"


def is_exponential(effect: Effect) -> bool:
    return effect.name == "exp2" and effect.result is not None and effect.result.type == "float"


def with_bare_exponentials(kernel: Kernel, log: Log) -> Kernel:
    """No scaling is needed for a result that vanishes."""
    users, roots = defaultdict[Expr, list[Expr]](list), set(kernel.roots)
    for node in postorder(kernel.roots):
        for arg in node.args:
            users[arg].append(node)

    def vanishes(result: Expr) -> bool:
        absorbs = (x.op.name == "add" and abs(x.args[1].value or 0) >= ABSORBING for x in users[result])
        return kernel.launch.flushes or (all(absorbs) and result not in roots)

    if found := [x for _, x in kernel.effects() if is_exponential(x)]:
        found = [x for x in found if vanishes(x.results[0])]
        what = f"no scaling for {counted(len(found), 'exponential')}" * bool(found)
        log.append(Edit("exp2", what, caveat=CAVEAT))
    return _spelled(kernel, set(found), lambda x: build("exp2", f32, x))


def with_scaled_exponentials(kernel: Kernel) -> Kernel:
    """Spells the others out as llc does, so that ranges apply."""

    def scaled(x: Expr) -> Expr:
        is_tiny = build("lt", f32, x, f32(LEAST_NORMAL))
        shift, scale = (build("select", f32, is_tiny, f32(a), f32(b)) for a, b in ((64, 0), (2.0**-64, 1)))
        return build("mul", f32, build("exp2", f32, build("add", f32, x, shift)), scale)

    return _spelled(kernel, {x for _, x in kernel.effects() if is_exponential(x)}, scaled)


def _spelled(kernel: Kernel, chosen: set[Effect], meaning: Callable[[Expr], Expr]) -> Kernel:
    images: dict[Expr, Expr] = {}
    for effect in (x for _, x in kernel.effects() if x in chosen):
        images[effect.results[0]] = meaning(rebuilt(effect.uses[1:], images)[effect.uses[1]])
    return (
        kernel.with_effects(lambda _, x: [] if x in chosen else [x]).substituted(images) if chosen else kernel
    )
