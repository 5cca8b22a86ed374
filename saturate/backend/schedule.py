"""The order of instructions, chosen to keep few values alive."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from saturate.backend.code import Code, Step, Value

FEW_USES = 4


def schedules(code: Code) -> Iterator[list[Step]]:
    """Orders to try until one fits the registers, the most readable first."""
    order = _depth_first(code, code.outputs)
    yield order
    yield _hurry_releases(code, order, 1)
    yield _hurry_releases(code, order, FEW_USES)
    # Long computations use inputs up, while short ones mostly add to what is alive.
    depths = dict.fromkeys(code.inputs, 0)
    for step in code.steps:
        depths[step.result] = 1 + max((depths[value] for value in step.sources), default=0)
    for key in (lambda value: -depths[value], lambda value: not value.type.is_float):
        yield _hurry_releases(code, _depth_first(code, sorted(code.outputs, key=key)), 1)


def _depth_first(code: Code, outputs: Sequence[Value]) -> list[Step]:
    producers = {step.result: step for step in code.steps}
    heights: dict[Value, int] = defaultdict(int)
    for step in code.steps:
        heights[step.result] = 1 + max((heights[value] for value in step.sources), default=0)
    order, stack = [], [(value, False) for value in reversed(outputs)]
    entered = set[Value]()
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            order.append(producers[value])
        elif value in producers and value not in entered:
            entered.add(value)
            stack.append((value, True))
            stack += [(source, False) for source in sorted(producers[value].sources, key=heights.__getitem__)]
    return order


def _hurry_releases(code: Code, order: list[Step], few: int) -> list[Step]:
    """The same order, but one of the last few uses of a value goes as soon as its operands exist."""
    constants = set[Value]()
    for step in order:
        if constants.issuperset(step.sources):
            constants.add(step.result)
    users: dict[Value, list[Step]] = defaultdict(list)
    for step in order:
        for value in step.sources:
            users[value].append(step)
    uses = Counter({value: len(steps) for value, steps in users.items()}) + Counter(code.outputs)
    hurried = [step for step in order if step.result in constants]
    available = {*code.inputs, *constants}
    for first in order:
        waiting = [first]
        while waiting:
            step = waiting.pop()
            if step.result in available or not available.issuperset(step.sources):
                continue
            if step is first or any(uses[value] <= few and value not in constants for value in step.sources):
                hurried.append(step)
                available.add(step.result)
                uses.subtract(step.sources)
                waiting += users[step.result]
                waiting += [user for value in step.sources if 0 < uses[value] <= few for user in users[value]]
    return hurried
