"""The order of instructions, chosen to keep few values alive."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from saturate.machine.code import Code, Step, Value

SHALLOW = 24
"""A value with no longer a chain of instructions behind it waits until it is needed."""


def schedules(code: Code) -> Iterator[list[Step]]:
    """Orders to try until one fits the registers, the most readable first."""
    heights = dict.fromkeys(code.inputs, 0)
    for step in code.steps:
        heights[step.result] = 1 + max((heights[value] for value in step.sources), default=0)
    order = _depth_first(code, code.outputs, heights)
    yield order
    yield _hurry_releases(code, order)
    # Long chains that feed each other must advance together, each fetching its short operands as it goes.
    deep = sorted((value for value, height in heights.items() if height > SHALLOW), key=heights.__getitem__)
    yield _hurry_releases(code, _depth_first(code, [*deep, *code.outputs], heights))
    # Long computations use inputs up, while short ones mostly add to what is alive.
    for key in (lambda value: -heights[value], lambda value: not value.type.is_float):
        yield _hurry_releases(code, _depth_first(code, sorted(code.outputs, key=key), heights))


def _depth_first(code: Code, outputs: Sequence[Value], heights: dict[Value, int]) -> list[Step]:
    producers = {step.result: step for step in code.steps}
    sources = {value: step.sources for value, step in producers.items()}
    return [producers[value] for value in depth_first(sources, outputs, heights)]


def depth_first[T](
    sources: Mapping[T, Sequence[T]], outputs: Sequence[T], heights: Mapping[T, int]
) -> list[T]:
    """The values that have sources, each after those, and the highest of them first."""
    order, stack = [], [(value, False) for value in reversed(outputs)]
    entered = set[T]()
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            order.append(value)
        elif value in sources and value not in entered:
            entered.add(value)
            stack.append((value, True))
            stack += [(source, False) for source in sorted(sources[value], key=heights.__getitem__)]
    return order


def _hurry_releases(code: Code, order: list[Step]) -> list[Step]:
    """The same order, but the last use of a value goes as soon as its operands exist."""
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
            if step is first or any(uses[value] == 1 and value not in constants for value in step.sources):
                hurried.append(step)
                available.add(step.result)
                uses.subtract(step.sources)
                waiting += users[step.result]
                waiting += [user for value in step.sources if uses[value] == 1 for user in users[value]]
    return hurried
