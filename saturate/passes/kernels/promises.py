"""The ranges that a user promises for a kernel's arguments and ids."""

from collections.abc import Mapping
from numbers import Integral

from saturate.errors import InputError
from saturate.formats.llvm.syntax.lexer import plain_name
from saturate.ir.expr import Expr
from saturate.ir.facts.known import bits_known
from saturate.ir.kernel.skeleton import IDS, Kernel, id_name, is_handle

type Promises = Mapping[str, tuple[int, int]]


def inputs_of(kernel: Kernel) -> dict[str, Expr]:
    """What a promise may name: an integer argument by name or position, or an id such as `workgroup_id_x`."""
    named: dict[str, Expr] = {}
    for position, (name, value) in enumerate(kernel.arguments.items()):
        if value.type[1:].isdigit() and value.parts[0].type.is_integer and not is_handle(value.parts[0]):
            named |= dict.fromkeys(
                [str(position)] + [plain_name(name)] * (not name[1:].isdigit()), value.parts[0]
            )
    for effect in kernel.blocks[kernel.entry].effects:
        if effect.name in IDS:
            named[id_name(effect.name)] = effect.results[0]
    return named


def checked(promises: object) -> Promises:
    if not isinstance(promises, Mapping):
        raise InputError(f"assume takes names and ranges, as in {{'n': (1, 4096)}}, not {promises!r}")
    for name, ends in promises.items():
        if not (
            isinstance(ends, tuple | list) and len(ends) == 2 and all(isinstance(x, Integral) for x in ends)
        ):
            raise InputError(f"the range of {name!r} must be two integers, low and high, not {ends!r}")
        if ends[0] > ends[1]:
            raise InputError(f"the range of {name!r} is empty: {ends[0]} is above {ends[1]}")
    return {str(name).removeprefix("%"): (int(low), int(high)) for name, (low, high) in promises.items()}


def with_promises(kernel: Kernel, promises: Promises) -> Kernel:
    images: dict[Expr, Expr] = {}
    for name, leaf in inputs_of(kernel).items():
        if name not in promises:
            continue
        low, high = promises[name]
        type_ = leaf.type.signed if low < 0 else leaf.type.unsigned
        least, most = bits_known(images.get(leaf, leaf)).interval(type_)
        if low < type_.min or high > type_.max:
            raise InputError(f"the range of {name!r} leaves its {leaf.type.bits} bits")
        if max(low, least) > min(high, most):
            raise InputError(f"the range of {name!r} contradicts the kernel's own, {least}..{most}")
        images[leaf] = kernel.names.like(leaf, (max(low, least), min(high, most)))
    return kernel.substituted(images)
