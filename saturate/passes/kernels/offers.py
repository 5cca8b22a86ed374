"""What promises about a kernel's sizes would buy."""

from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from saturate.errors import InputError
from saturate.passes.kernels.promises import Promises, inputs_of
from saturate.passes.kernels.search import KernelSearch
from saturate.passes.kernels.sizes import SizeWishes

MOST_SINGLES = 6
"""With more values than this, those of one kind are only offered together."""


class Offer(NamedTuple):
    assume: dict[str, tuple[int, int]]
    cost: float
    """The kernel's issue slots with that promise."""
    saving: float

    def __repr__(self) -> str:
        options = " ".join(f"--assume {name}={low}..{high}" for name, (low, high) in self.assume.items())
        return f"{self.cost:g} slots, {self.saving:g} fewer, with {options}"


def offers(search: KernelSearch, cost: float) -> list[Offer]:
    """Each is priced by a search of its own. The best comes first, and none saves less than a smaller one."""
    names = {leaf: name for name, leaf in inputs_of(search.prepared[0]).items()}
    widths = SizeWishes(search.prepared[0], only=names).widths()
    wishes = {name: (0, (1 << widths[leaf]) - 1) for leaf, name in names.items() if leaf in widths}
    groups = [{name: ends} for name, ends in wishes.items()]
    if len(wishes) > MOST_SINGLES:
        groups = [
            {k: x for k, x in wishes.items() if k.startswith("work") is is_id} for is_id in (False, True)
        ]
    found: list[Offer] = []
    for group in filter(None, [*groups, *[wishes] * (wishes not in groups)]):
        price = _price(search, {**search.promises, **group}, cost)
        if price < min((x.cost for x in found if x.assume.keys() < group.keys()), default=cost):
            found.append(Offer(group, price, round(cost - price, 1)))
    return sorted(found, key=lambda offer: offer.cost)


def _price(search: KernelSearch, promises: Promises, otherwise: float) -> float:
    with suppress(InputError):  # it contradicts what the kernel or the user says
        best = replace(search, promises=promises, deadline=None).best()
        if best and best.compiled.beats(search.baseline()):
            return best.compiled.price.slots
    return otherwise
