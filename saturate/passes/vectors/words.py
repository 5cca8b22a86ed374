"""From any program to the scalar one that a target is given.

Lanes share registers as `convention.parts_of` says, and storage floats become their bits.
"""

from collections.abc import Callable, Container, Sequence
from typing import NamedTuple

from saturate.errors import UnsupportedError
from saturate.ir.derived import inline_derived
from saturate.ir.expr import Expr, apply, bitcast, node_of, postorder, splatted
from saturate.ir.lanes import chunks, joined, lanes_of, split
from saturate.ir.opaque import load
from saturate.ir.packed import PACKED, packed_name
from saturate.ir.program import Program, is_plain
from saturate.ir.signless import signless, typed
from saturate.ir.storage import in_bits
from saturate.ir.types import DType, u16, u32
from saturate.machine.convention import lanes_a_word, parts_of
from saturate.machine.targets.target import Target
from saturate.passes.vectors.fields import lane_at
from saturate.passes.vectors.one_lane import OneLane
from saturate.rules.greedy import GreedyRewriter

SIGN_BITS = 0x8000_8000


class Scalars(NamedTuple):
    inputs: Sequence[Expr]
    outputs: Sequence[Expr]


def in_words(program: Program, target: Target, lane_rules: Callable[[], GreedyRewriter]) -> Scalars:
    """The program over the values that arrive and leave, in the operators that targets know."""
    if is_plain(program):
        return Scalars(program.inputs, inline_derived(program.outputs, kept=target.opcodes))
    nodes = program.nodes
    if calls := [node for node in nodes if node.op.function]:
        raise UnsupportedError(
            f"{target.name} has no instruction for the opaque function {calls[0].op.function!r}, in "
            f"{calls[0]!r}; write the function out, or pass its result in as an input"
        )
    has_pairs = any(node.type.is_vector and node.type.bits == 16 for node in nodes)
    packed = {name for name in PACKED if has_pairs and target.knows(name)}
    program = _tidied(program, lane_rules()) if packed else program
    values = _Values(program, packed)
    leaving = in_bits(
        (x for output in program.outputs for x in values.leaving(output)), native=target.opcodes
    )
    return Scalars(values.inputs, inline_derived(leaving, kept=target.opcodes))


def in_lanes(program: Program) -> Scalars:
    """The same inputs as `in_words` gives, and an output for each lane, with nothing packed or rewritten."""
    if is_plain(program):
        return Scalars(program.inputs, program.outputs)
    values = _Values(program, None)
    return Scalars(values.inputs, [lane for output in program.outputs for lane in values.lanes[output]])


def unpacked(values: Sequence[Expr], types: Sequence[DType]) -> list[Expr]:
    """Each lane of the outputs, from the scalars that they leave as. A storage float is given as its bits."""
    remaining, lanes = iter(values), list[Expr]()
    for type_ in types:
        for group in chunks(range(type_.lanes), lanes_a_word(type_)):
            value = next(remaining)
            lanes += [lane_at(value, k, type_.element) for k in range(len(group))] if group[1:] else [value]
    return in_bits(lanes)


def _tidied(program: Program, rewriter: GreedyRewriter) -> Program:
    """Scalar rules can't see into packed operators, so those that always pay get their turn beforehand."""
    one_lane = OneLane(program)
    outputs = one_lane.program.outputs
    return one_lane.restored(typed(rewriter.run(signless(outputs)), [x.type for x in outputs]))


def _for_targets(lane: Expr) -> Expr:
    if lane.op.name == "load" and lane.type.is_float:
        return bitcast(load(lane.args[0], lane.type.unsigned), lane.type)
    return lane


class _Values:
    """Each node's lanes, and for some the words that hold them. `packed` None computes on lanes alone."""

    def __init__(self, program: Program, packed: Container[str] | None) -> None:
        self.inputs: list[Expr] = []
        self.lanes: dict[Expr, Sequence[Expr]] = {}
        self._words: dict[Expr, Sequence[Expr]] = {}
        self._packed = packed or ()
        for variable in program.inputs:
            self._arrive(variable)
        for node in postorder(program.outputs, set(program.inputs)):
            if node.args and packed is not None and (words := self._on_words(node)):
                self._hold(node, words)
            else:
                lanes = lanes_of(node, [self.lanes[arg] for arg in node.args])
                self.lanes[node] = list(map(_for_targets, lanes))

    def _arrive(self, variable: Expr) -> None:
        self.inputs += (parts := parts_of(variable))
        if lanes_a_word(variable.type) == 1:
            self.lanes[variable] = parts
        else:
            self._hold(variable, parts)

    def _hold(self, node: Expr, words: Sequence[Expr]) -> None:
        self._words[node] = words
        self.lanes[node] = [x for word in words for x in split(word, node.type.element)][: node.type.lanes]

    def leaving(self, output: Expr) -> Sequence[Expr]:
        if (size := lanes_a_word(output.type)) == 1:
            return self.lanes[output]
        groups = zip(chunks(self.lanes[output], size), self._words_of(output), strict=True)
        return [word if len(group) > 1 else group[0] for group, word in groups]

    def _words_of(self, node: Expr) -> Sequence[Expr]:
        groups = chunks(self.lanes[node], 32 // node.type.bits)
        return self._words.get(node) or [joined(group, u32) for group in groups]

    def _on_words(self, node: Expr) -> Sequence[Expr] | None:
        """The node's words, if it is best computed a word at a time."""
        name, type_, source = node.op.name, node.type, node.args[0].type
        is_one_size = source.bits * source.lanes == type_.bits * type_.lanes  # a byte may hold one nibble
        keeps_bits = (
            is_one_size if name == "bitcast" else name == "cast" and source.signless is type_.signless
        )
        if keeps_bits and source.bits == 32 and lanes_a_word(type_) > 1:
            return [bitcast(lane, u32) for lane in self.lanes[node.args[0]]]
        if keeps_bits and type_.bits <= 32 and (type_.is_vector or type_.bits == 32):
            return self._words.get(node.args[0])
        if (
            not type_.is_vector
            or lanes_a_word(type_) == 1
            or set(node.op.operands) != {type_}
            or not node.op.is_lanewise
        ):
            return None
        is_at_hand = all(arg in self._words or _is_constant(arg) for arg in node.args)
        if name in ("and", "or", "xor", "not") and is_at_hand:
            return [apply(name, *words) for words in zip(*map(self._words_of, node.args), strict=True)]
        if type_.bits != 16 or not self._packed:
            return None
        if name in ("neg", "abs"):
            return self._with_sign(node) if is_at_hand else None
        # Gathering two operands from scalars takes as long as computing both lanes.
        if sum(arg.op.name == "vector" and not _is_constant(arg) for arg in node.args) > 1:
            return None
        lane = type_.element.signless if node.op.operator.signless else type_.element
        return self._apply(packed_name(name, lane), *map(self._operand, node.args))

    def _with_sign(self, node: Expr) -> Sequence[Expr] | None:
        words, is_negation = self._words_of(node.args[0]), node.op.name == "neg"
        if node.type.is_float:
            return [word ^ SIGN_BITS if is_negation else word & (u32.mask ^ SIGN_BITS) for word in words]
        negated = self._apply(packed_name("sub", u16), [u32(0)] * len(words), words)
        if is_negation or not negated:
            return negated
        return (
            self._apply(packed_name("max", node.type.element), words, negated)
            if node.type.is_signed
            else words
        )

    def _operand(self, node: Expr) -> Sequence[Expr]:
        words = self._words_of(node)
        if node.op.name != "broadcast" or _is_constant(node):
            return words
        return self._apply("packed_twice", [bitcast(self.lanes[node][0], u16)] * len(words)) or words

    def _apply(self, name: str, *operands: Sequence[Expr]) -> Sequence[Expr] | None:
        if name not in self._packed:
            return None
        return [node_of(PACKED[name], args) for args in zip(*operands, strict=True)]


def _is_constant(node: Expr) -> bool:
    scalars = node.args if node.op.name == "vector" else [splatted(node)]
    return all(scalar.bits is not None for scalar in scalars)
