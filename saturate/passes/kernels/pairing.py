"""Computes two f16 values of a kernel at once. As a step of its own, it needs no search to find them."""

from saturate.algebra.lanes.pairing import Pairing
from saturate.ir.kernel.skeleton import Kernel
from saturate.ir.text.printer import counted
from saturate.passes.kernels.steps import Claim, Edit, Log


def paired(kernel: Kernel, log: Log) -> Kernel:
    if not (pairing := Pairing(kernel.roots)).words:
        return kernel
    claims = [Claim(root, pairing.images[root]) for root in kernel.roots]
    log.append(Edit("pairs", f"{counted(len(pairing.words), 'pair')} of f16 operations at once", claims))
    return kernel.mapped(pairing.images)
