"""Cuts machine code into windows: a value, a few values that decide it, and the instructions in between."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cached_property

from saturate.ir.expr import Expr, generated, postorder
from saturate.ir.facts.integers import Bits
from saturate.ir.facts.known import Facts
from saturate.ir.signless import build, convert, signless
from saturate.ir.types import bool_, i32, u16, u32
from saturate.machine.code import Code, Step, Value
from saturate.machine.search.question import Puzzle
from saturate.prove.cuts import bits_beyond_range
from saturate.prove.goal import rebuilt

MOST_LEAVES, MOST_CUTS, MOST_STEPS, MOST_SIDE_VALUES = 4, 8, 160, 3
MOST_USAGE = 8
"""No answer is that dear, so windows that differ only beyond it ask the same."""
LEAST_GAIN = 0.5
NAMES = "abcd"

type Cut = frozenset[Value]


class Window:
    def __init__(self, windows: "Windows", root: Value, leaves: Cut, cone: Sequence[Step]) -> None:
        self.root, self._windows, self._leaves, self._cone = root, windows, leaves, cone
        left = Counter[Value]()
        self.dying = list[Step]()
        """The steps that only the root needs."""
        for step in reversed(cone):
            if step.result is root or left[step.result] == windows.uses[step.result]:
                self.dying.append(step)
                left.update(step.sources)
        code = windows.code
        saved = [
            sum(x) for x in zip(*(code.target.cost_of(x.definition).usage for x in self.dying), strict=True)
        ]
        room = (code.cost - LEAST_GAIN - (total - own) for total, own in zip(code.usage, saved, strict=True))
        self.limit = tuple(min(int(2 * each) / 2, MOST_USAGE) for each in room)
        self.cost = max(saved)
        self.promise = self.cost / (1 + len(leaves))
        self.is_worthwhile = min(self.limit) >= 0 and max(saved) > 0
        self.is_byte = root in windows.bytes

    @cached_property
    def asked(self) -> tuple[Puzzle, dict[Expr, Value]]:
        """The question, in names that don't depend on the program, and the value behind each of its atoms."""
        windows, known, atoms, assumptions = (
            self._windows,
            dict[Value, Expr](),
            dict[Expr, Value](),
            list[Expr](),
        )
        used = dict.fromkeys(x for step in reversed(self._cone) for x in step.sources if x in self._leaves)
        for name, leaf in zip(NAMES, used, strict=False):
            facts = windows.facts[leaf.eclass]
            assert isinstance(facts, Bits)
            low, high = facts.tightest if leaf.type is u32 else (0, 1)
            type_ = bool_ if windows.code.target.machine.in_mask(leaf.type) else i32 if low < 0 else u32
            variable = generated("unknown", name, type_, None if type_ is bool_ else (low, high))
            known[leaf] = variable if type_.signless is leaf.type else build("ne", u32, variable, 0)
            atoms[variable] = leaf
            assumptions += bits_beyond_range(variable, facts) if leaf.type is u32 else ()
        sides = self._side_steps()
        for step in dict.fromkeys([*self._cone, *sides]):
            constants = {x: windows.constants[x] for x in step.sources if x in windows.constants}
            known[step.result] = step.use.meaning(known | constants, [])
        value, *others = rebuilt(
            signless(windows.as_word(known[x]) for x in (self.root, *(x.result for x in sides))), {}
        )
        atoms |= {x: step.result for x, step in zip(others, sides, strict=True) if x not in atoms}
        demanded = 0xFF if self.is_byte else u16.mask if self.root.type is u16 else u32.mask
        return Puzzle(value, tuple(atoms), tuple(assumptions), demanded, self.limit), atoms

    def _side_steps(self) -> list[Step]:
        """Those that stay in any case, in the cone or right beside it."""
        staying = [x for x in reversed(self._cone) if x not in self.dying and x.result.type in (u32, bool_)]
        at_hand = {*self._leaves, *(x.result for x in staying), *self._windows.constants}
        beside = (x for value in self._leaves for x in self._windows.users[value])
        beside = (x for x in beside if x not in self._cone and at_hand.issuperset(x.sources))
        ordered = sorted(
            {x for x in beside if x.result.type in (u32, bool_)}, key=self._windows.places.__getitem__
        )
        return [*staying, *ordered][:MOST_SIDE_VALUES]


class Windows:
    """Of the integer instructions in vector registers and lane masks."""

    def __init__(self, code: Code, facts: Sequence[Facts], byte_outputs: Sequence[Value]) -> None:
        self.code, self.facts = code, facts
        self.uses = Counter([*code.outputs, *(x for step in code.steps for x in step.sources)])
        self.bytes = {x for x, count in Counter(byte_outputs).items() if self.uses[x] == count}
        self.places = {step: k for k, step in enumerate(code.steps)}
        self.constants = {x.result: x.use.meaning({}, []) for x in code.steps if not x.sources}
        self._steps = {x.result: x for x in code.steps if x.sources and _is_integer(x)}
        self.users: dict[Value, list[Step]] = {x: [] for x in self.uses}
        for step in self._steps.values():
            for source in step.sources:
                self.users[source].append(step)

    def as_word(self, value: Expr) -> Expr:
        if value.type is bool_:
            return value if self.code.target.machine.masks else build("select", u32, value, 1, 0)
        return convert(value, value.type.signless, u32)

    def __iter__(self) -> Iterator[Window]:
        cuts: dict[Value, dict[Cut, frozenset[Step]]] = {}
        for value, step in self._steps.items():
            found: dict[Cut, frozenset[Step]] = {frozenset(): frozenset([step])}
            for source in (x for x in step.sources if x not in self.constants):
                own = {frozenset([source]): frozenset[Step]()} if source.type in (u32, bool_) else {}
                below = own | cuts.get(source, {})
                found = {
                    cut | other: cone | more
                    for cut, cone in found.items()
                    for other, more in below.items()
                    if len(cut | other) <= MOST_LEAVES
                }
            # A leaf that another operand's cut reaches through adds nothing.
            tight = (
                x
                for x in found.items()
                if len(x[1]) <= MOST_STEPS and x[0].isdisjoint(y.result for y in x[1])
            )
            cuts[value] = dict(sorted(tight, key=lambda x: (len(x[0]), -len(x[1])))[:MOST_CUTS])
            seen = set[frozenset[Step]]()
            for cut, cone in cuts[value].items() if value.type in (u32, u16, bool_) else ():
                window = Window(self, value, cut, sorted(cone, key=self.places.__getitem__))
                dying = frozenset(window.dying)
                if (
                    window.is_worthwhile
                    and cut
                    and (len(cone) > 1 or max(window.limit) >= 1)
                    and dying not in seen
                ):
                    seen.add(dying)
                    yield window


def _is_integer(step: Step) -> bool:
    return not step.definition.is_scalar and not any(
        node.type.is_float or node.op.is_opaque
        for use in step.use.all_uses()
        for node in postorder([use.definition.meaning])
    )
