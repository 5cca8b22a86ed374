"""The extracted program as plain operators, for the languages that can't name instructions."""

from collections import defaultdict
from collections.abc import Callable, Container, Sequence

from saturate.ir.derived import inline_derived, modelled
from saturate.ir.expr import Expr, from_bits, make, postorder, with_args
from saturate.ir.opcode import fold
from saturate.ir.signless import build, signless
from saturate.ir.types import u32
from saturate.machine.code import Code, Covered, Step, Value

type Spelling = Callable[[Step, dict[Value, Expr]], Expr | None]

BYTE_SELECTORS, ZERO_SELECTOR = range(8), 12


def extracted(
    code: Code, constants: Sequence[int | None], spelled: Spelling = lambda *_: None
) -> dict[Value, Expr]:
    """Each value as the e-nodes that its instruction matched, unless it is `spelled` otherwise.

    An instruction's own meaning would do too, but it spells out what the hardware does besides, such as
    masking an operand to 24 bits.
    """
    known = dict(code.inputs)
    for step in code.steps:
        value = spelled(step, known)
        value = _matched(step, known, constants) if value is None else value
        known[step.result] = step.use.meaning(known, []) if value is None else value
    return known


def _matched(step: Step, known: dict[Value, Expr], constants: Sequence[int | None]) -> Expr | None:
    if (bits := constants[step.result.eclass]) is not None:
        return from_bits(bits, step.result.type)
    built = {value.eclass: known[value] for value in step.sources}
    waiting: dict[int, list[Covered]] = defaultdict(list)
    for covered in step.use.all_covered():
        waiting[covered[0]].append(covered)
        for arg, type_ in zip(covered[2], covered[1].operands, strict=True):
            if (bits := constants[arg]) is not None:
                built[arg] = from_bits(bits, type_.signless)
    for _ in waiting:  # each round builds a class, or none ever will
        for eclass, nodes in waiting.items():
            for _, op, args in nodes:
                if eclass not in built and all(arg in built for arg in args):
                    built[eclass] = make(op, *[built[arg] for arg in args])
    return built.get(step.result.eclass)


def plain(roots: Sequence[Expr], spelled: Container[str] = ()) -> list[Expr]:
    """Signless, without the detours of the register convention, and with no derived operator but these."""
    done: dict[Expr, Expr] = {}
    for node in postorder(roots):
        done[node] = _short_cut(with_args(node, [done[arg] for arg in node.args]))
    kept = {node.op for node in done.values() if node.op.name in spelled}
    roots, done = signless(inline_derived(modelled((done[root] for root in roots), kept), kept)), {}
    for node in postorder(roots):
        done[node] = _folded(with_args(node, [done[arg] for arg in node.args]))
    return [done[root] for root in roots]


def _short_cut(node: Expr) -> Expr:
    name, args = node.op.name, node.args
    if name == "pair" and (args[0].op.name, args[1].op.name) == ("cast", "high_word"):
        return args[0].args[0] if args[0].args[0] is args[1].args[0] else node
    if name in ("cast", "high_word") and node.type is u32 and args[0].op.name == "pair":
        return args[0].args[name == "high_word"]
    if (
        name == "ne"
        and args[0].op.name == "select"
        and [x.bits for x in (*args[0].args[1:], args[1])] == [1, 0, 0]
    ):
        return args[0].args[0]
    if name == "permute" and args[2].bits is not None:
        selectors = args[2].bits.to_bytes(4, "little")
        if all(selector in (*BYTE_SELECTORS, ZERO_SELECTOR) for selector in selectors):
            result = u32(0)
            for k, selector in enumerate(selectors):
                if selector != ZERO_SELECTOR:
                    byte = build("and", u32, build("shr", u32, args[selector < 4], selector % 4 * 8), 0xFF)
                    result = build("or", u32, result, build("shl", u32, byte, 8 * k))
            return result
    return node


def _folded(node: Expr) -> Expr:
    name, constants = node.op.name, [arg.bits for arg in node.args]
    if constants and None not in constants and (bits := fold(node.op, *constants)) is not None:
        return from_bits(bits, node.type.signless)
    if name == "select" and constants[0] is not None:
        return node.args[1 if constants[0] else 2]
    if name in ("shl", "shr", "or") and constants[1] == 0:
        return node.args[0]
    return node
