"""Writes rules as tuples for Mesa's `nir_algebraic`. The opcodes' meanings are the importer's."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import permutations

from saturate.errors import SaturateError, UnsupportedError
from saturate.formats.nir.conditions import INTEGER_TESTS, TESTS
from saturate.formats.nir.opcodes import OPCODES
from saturate.formats.nir.syntax import INEXACT
from saturate.ir.expr import Expr, postorder, var, variables
from saturate.ir.opcode import Opcode
from saturate.ir.signless import signless
from saturate.ir.types import DType, bool_, f32, i32, u32
from saturate.prove.counted import decided_in_steps
from saturate.prove.goal import Goal
from saturate.prove.testing import draw, run_all
from saturate.rules.library import RulesetLike, ruleset
from saturate.rules.rule import Instance, Rule

type Nir = tuple[object, ...] | str | int | float

_TYPES = {"i": i32, "u": u32, "s": u32, "f": f32}
PROOF_STEPS = 20_000
ON_CONSTANTS = {name: TESTS[name] for name in ("is_not_const_zero", *INTEGER_TESTS) if "16_bits" not in name}
"""The importer reads the others more narrowly than Mesa does, which is safe only in that direction."""


@cache
def _spellings() -> dict[Opcode, tuple[str, tuple[int, ...]]]:
    """For each opcode on 32 bits or bools, NIR's name for it and the order of its operands there."""
    found: dict[Opcode, tuple[str, tuple[int, ...]]] = {}
    for name, entry in OPCODES.items():
        if entry.converts or entry.defined or entry.promise or entry.is_loose:
            continue
        for other in (u32, f32, bool_) if entry.on_bits else (u32,):
            types = [_type_of(slot.kind, slot.size, other) for slot in entry.operands]
            args = [var(f"a{k}", type_) for k, type_ in enumerate(types)]
            try:
                [value] = signless([entry.meaning(*args)])
            except SaturateError:  # it is not for these types
                continue
            for order in permutations(range(len(args))) if len(args) == len(value.args) else ():
                if all(value.args[k] is arg for k, arg in zip(order, args, strict=True)):
                    found.setdefault(value.op, (name, order))
    return found


def _type_of(kind: str, size: int | None, other: DType) -> DType:
    if kind == "b" and size == 1:
        return bool_
    return other if kind == "x" or (other is bool_ and kind in "iu") else _TYPES.get(kind, u32)


def _test_of(constant: Expr, conditions: Sequence[Expr]) -> str:
    """The weakest of Mesa's tests that is proved to imply the conditions."""
    tests = {name: signless([test(constant)])[0] for name, test in ON_CONSTANTS.items()}
    values = run_all(list(tests.values()), draw([constant], 1024))
    for name in sorted(tests, key=lambda name: -values[tests[name]].sum()):
        goals = (Goal.implication([tests[name]], condition) for condition in conditions)
        if all(decided_in_steps(goal, PROOF_STEPS)[0] is True for goal in goals):
            return name
    raise UnsupportedError(f"Mesa has no test for what it asks of {constant.name}")


def _tuple(node: Expr, names: dict[Expr, str], first: dict[Expr, str]) -> Nir:
    """A variable has its text from `first` where it first occurs."""
    if node.name is not None:
        return first.pop(node, names[node])
    if (value := node.value) is not None:
        return i32.wrap(int(value)) if node.type is u32 else value
    if node.op.name == "select" and node.type is u32 and [x.bits for x in node.args[1:]] == [1, 0]:
        return "b2i32", _tuple(node.args[0], names, first)
    if node.op not in _spellings():
        raise UnsupportedError(f"NIR has no opcode that is just {node.op.name} on {node.op.operands[-1]}")
    name, order = _spellings()[node.op]
    return name, *(_tuple(node.args[k], names, first) for k in order)


def _entry(rule: Rule, instance: Instance) -> tuple[Nir, Nir]:
    names, first = {x: "abcdefghijklmnop"[k] for k, x in enumerate(instance.variables)}, dict[Expr, str]()
    subjects = [variables([condition]) for condition in instance.conditions]
    if any(
        len(each) != 1 or each[0] not in instance.constants or each[0].type is not u32 for each in subjects
    ):
        raise UnsupportedError("Mesa can test only one integer constant at a time")
    for x, name in names.items():
        own = [test for test, [subject] in zip(instance.conditions, subjects, strict=True) if subject is x]
        test = f"({_test_of(x, own)})" if own else "(is_not_const)" * (x.role == "varying")
        first[x] = "#" * (x in instance.constants) + f"{name}@{x.type.bits}{test}"
    search = _tuple(instance.left, names, first)
    assert isinstance(search, tuple)
    return (f"{INEXACT * bool(rule.licences)}{search[0]}", *search[1:]), _tuple(instance.right, names, {})


def _lines(rule: Rule) -> Iterator[str]:
    def is_on_words(instance: Instance) -> bool:
        return all(x.type.signless in (u32, f32, bool_) for x in postorder([instance.left, instance.right]))

    if rule.stage not in ("simplify", "explore", "shorten") or rule.is_computed:
        yield f"# {rule.name} is left out: it is no equality between two patterns"
        return
    instances = list(filter(is_on_words, rule._runnable))
    yield from [] if instances else [f"# {rule.name} is left out: it has no instance on 32 bits"]
    for instance in instances:
        try:
            yield f"{_entry(rule, instance)!r},  # {rule.name}"
        except UnsupportedError as error:
            yield f"# {rule.name} is left out: {error}"


def rules_to_nir(rules: RulesetLike) -> str:
    """Python source that sets `optimizations` to the rules' 32-bit instances, as `nir_algebraic` takes them.

    A rule that NIR can't state becomes a comment that says why.
    """
    lines = dict.fromkeys(line for rule in ruleset(rules).rules for line in _lines(rule))
    return "\n".join(["optimizations = [", *(f"    {line}" for line in lines), "]", ""])
