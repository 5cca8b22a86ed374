"""Which rewrites paid most in a kernel, by compiling it without each."""

from collections import Counter
from contextlib import suppress

from saturate.passes.explain import rewrites_of
from saturate.passes.kernels.optional import OPTIONAL_PASSES
from saturate.passes.kernels.search import LARGE, Candidate, KernelSearch
from saturate.system.deadline import OutOfTime, abandoning_at

NAMED_RULES = 3


def savings_of(search: KernelSearch, chosen: Candidate) -> list[tuple[str, float, str]]:
    """Names with their slots and what they did, the best first. Passes help each other, so these overlap.

    A pass saves what the kernel costs more without it. `rules` save what is gained without any such pass.
    """
    passes = {edit.name: edit.what for edit in reversed(chosen.log) if edit.what}
    passes = {name: passes[name] for name in OPTIONAL_PASSES if name in passes}
    before, after, found = search.baseline().price.slots, chosen.compiled.price.slots, []
    alike = (x for x in search.candidates if x.plan == chosen.plan and x.is_quick)
    quick = min((x.compiled.price.slots for x in alike), default=after)
    with suppress(OutOfTime), abandoning_at(search.deadline):
        bare = search.quick_price(chosen.plan, frozenset(OPTIONAL_PASSES)) if passes else quick
        if bare is not None:
            found.append(("rules", before - bare + quick - after, _most_used(chosen)))
        for name, what in passes.items() if search.size <= LARGE else ():
            price = search.quick_price(chosen.plan, frozenset({name})) if len(passes) > 1 else bare
            found += [] if price is None else [(name, price - quick, what)]
    paid = [(name, round(slots, 1), what) for name, slots, what in found if slots >= 0.1]
    return sorted(paid, key=lambda saving: -saving[1])


def _most_used(chosen: Candidate) -> str:
    uses = Counter(x for edit in chosen.log if edit.name == "simplify" for x in edit.what.split(", ") if x)
    uses.update(rule for rule, _, _ in rewrites_of(chosen.run, chosen.run.search.graph.first_expressions()))
    listed = ", ".join(rule for rule, _ in uses.most_common(NAMED_RULES))
    return f"most used: {listed}" if listed else "other instructions for the same operators"
