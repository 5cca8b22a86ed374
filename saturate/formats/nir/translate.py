"""Turns a NIR rule into instances of a rule of ours, one for each choice of types."""

import math
from collections.abc import Iterable, Iterator, Mapping

from saturate.errors import RuleError
from saturate.formats.nir import conditions
from saturate.formats.nir.inference import Sizes, float_choices
from saturate.formats.nir.opcodes import OPCODES, VECTOR_OPCODE
from saturate.formats.nir.syntax import Term, Transform, Untranslatable
from saturate.ir.expr import (
    Expr,
    Role,
    apply,
    cast,
    const,
    from_bits,
    generated,
    postorder,
    variables,
    with_args,
)
from saturate.ir.facts.known import facts_of
from saturate.ir.opcode import fold
from saturate.ir.signless import signless
from saturate.ir.types import DType, bool_, dtype, u32
from saturate.prove.specified import settled, throughout
from saturate.rules.rule import Instance

MAX_PATTERN_NODES = 96
MAX_VARIABLES = 8
"""A sum of products over many variables matches in exponentially many orders."""


class Translation:
    """A rule at one choice of types."""

    def __init__(self, transform: Transform, sizes: Mapping[Term, int], floats: frozenset[Term]) -> None:
        self._sizes, self._floats = sizes, floats
        self._values: dict[Term, Expr] = {}
        self._variables = self._declare(transform.search)
        for term in transform.terms:
            self._values[term] = self._value(term)
        left = self._values[transform.search]
        right = _reinterpreted(self._values[transform.replace], left.type)
        searched = list(transform.search.walk())
        self.left, self.right = _folded([left, right])
        self._required = [*self._stated(searched), *self._domains(transform.replace.walk())]
        self._assumed = [*self._domains(searched), *self._promises(searched)]
        self.unshared = _folded(self._values[t] for t in searched if conditions.USED_ONCE in t.conditions)
        self.can_match = all(map(self._is_exact, searched)) and not any(map(_is_false, self._required))

    def instance(self, is_guarded: bool) -> Instance:
        """With `is_guarded`, the rule also asks that nothing on either side is left undefined."""
        tests = self._required
        if is_guarded:
            tests = [*tests, *self._assumed, *throughout(signless([self.left, self.right]), settled)]
        needed = [test for test in dict.fromkeys(_folded(tests)) if test.bits != 1]
        constants = frozenset(x for x in variables([self.left]) if x.role == "constant")
        return Instance(self.left, self.right, tuple(needed), constants)

    def _type(self, kind: str, term: Term) -> DType:
        size = self._sizes[term]
        if size == 1:
            return bool_
        if kind == "x":
            kind = "f" if term in self._floats and size > 8 else "u"
        return dtype(f"{'u' if kind == 's' else kind}{size}")

    def _declare(self, search: Term) -> dict[str, Expr]:
        uses: dict[str, list[tuple[Term, DType | None]]] = {}
        for user in search.walk():
            for term, slot in zip(
                user.operands, OPCODES[user.name].operands if user.operands else (), strict=True
            ):
                if term.is_variable:
                    shifted = self._type("u", user.operands[0]) if slot.kind == "s" else None
                    uses.setdefault(term.name, []).append((term, shifted))
        declared = {}
        for name, places in uses.items():
            terms, shifted_types = zip(*places, strict=True)
            is_varying = any(word in term.conditions for term in terms for word in conditions.NOT_CONSTANT)
            is_constant = any(term.is_constant for term in terms)
            role: Role = "constant" if is_constant else "varying" if is_varying else "input"
            if len(set(shifted_types)) == 1 and shifted_types[0]:
                # Our shift counts have the operand's type, so 32 bits would match only behind a cast.
                declared[name] = u32(generated(role, name, shifted_types[0]))
            else:
                declared[name] = generated(role, name, self._type("x", terms[0]))
        return declared

    def _value(self, term: Term) -> Expr:
        if term.is_variable:
            return self._variables[term.name]
        if term.value is not None:
            if isinstance(term.value, float):
                return const(term.value, self._type("f", term))
            type_ = self._type("x", term)
            return from_bits(term.value & type_.mask, type_)
        opcode = OPCODES[term.name]
        result = [self._type(opcode.result.kind, term)] if opcode.converts else []
        return opcode.meaning(*result, *self._operands(term))

    def _operands(self, term: Term) -> list[Expr]:
        pairs = zip(term.operands, OPCODES[term.name].operands, strict=True)
        return [_reinterpreted(self._values[part], self._type(slot.kind, part)) for part, slot in pairs]

    def _is_exact(self, term: Term) -> bool:
        """Mesa compares a float literal unrounded, so it never matches at a size that can't hold it."""
        return not isinstance(term.value, float) or (
            self._values[term].value == term.value and not math.isnan(term.value)
        )

    def _stated(self, terms: Iterable[Term]) -> Iterator[Expr]:
        for user in terms:
            for term, value in zip(user.operands, self._operands(user) if user.operands else (), strict=True):
                for name in filter(conditions.TESTS.__contains__, term.conditions):
                    tested = value
                    if name in conditions.FLOAT_TESTS:
                        tested = _reinterpreted(value, self._type("f", term))
                    elif name in conditions.INTEGER_TESTS and value.type.is_float:
                        tested = _reinterpreted(value, value.type.unsigned)
                    yield conditions.TESTS[name](tested)
            for name in conditions.NO_WRAP.keys() & user.conditions:
                yield _no_wrap(self._values[user], conditions.NO_WRAP[name])

    def _domains(self, terms: Iterable[Term]) -> Iterator[Expr]:
        for term in terms:
            if term.operands and (defined := OPCODES[term.name].defined):
                yield defined(*self._operands(term))

    def _promises(self, terms: Iterable[Term]) -> Iterator[Expr]:
        for term in terms:
            if term.operands and (promise := OPCODES[term.name].promise):
                yield promise(*self._operands(term))
            if term.name == "iadd" and any(part.name == "amul" for part in term.operands):
                # The sum is an offset into the same object.
                yield _no_wrap(self._values[term], "signed") & (self._values[term] >= 0)


def _no_wrap(value: Expr, sign: str) -> Expr:
    if value.op.name not in ("add", "sub", "mul") or not value.type.is_integer:
        raise Untranslatable(f"unknown condition: no_{sign}_wrap on {value.op.name}")
    return apply(f"{value.op.name}_fits", *(cast(arg, getattr(value.type, sign)) for arg in value.args))


def _reinterpreted(value: Expr, type_: DType) -> Expr:
    if value.bits is not None:
        return from_bits(value.bits, type_)
    if value.op.name == "bitcast":
        value = value.args[0]
    return value.view(type_)


def _is_false(test: Expr) -> bool:
    return facts_of(test).constant == 0


def _folded(roots: Iterable[Expr]) -> list[Expr]:
    roots, done = list(roots), dict[Expr, Expr]()
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        known = [arg.bits for arg in args]
        bits = fold(node.op, *known) if args and None not in known else None
        done[node] = with_args(node, args) if bits is None else from_bits(bits, node.type)
    return [done[root] for root in roots]


def _check_vocabulary(terms: list[Term]) -> None:
    operations = [term for term in terms if term.operands]
    for term in terms:
        if term.is_swizzled or (term.operands and VECTOR_OPCODE.fullmatch(term.name)):
            raise Untranslatable(f"vector: {term if term.is_swizzled else term.name}")
    names = [name for term in terms for name in term.conditions]
    for name in names:
        if name in conditions.DEMANDED_BITS:
            raise Untranslatable(f"depends on which bits are used: {name}")
    for term in operations:
        if term.name not in OPCODES:
            raise Untranslatable(f"unknown opcode: {term.name}")
        if len(term.operands) != (arity := len(OPCODES[term.name].operands)):
            raise RuleError(f"{term.name} takes {arity} operand{'s' * (arity > 1)}, not {len(term.operands)}")
    for name in names:
        if name not in conditions.KNOWN:
            raise Untranslatable(f"unknown condition: {name}")


def translations(transform: Transform) -> list[Translation]:
    """Raises Untranslatable for a rule to skip, and RuleError for one that is malformed."""
    _check_vocabulary(transform.terms)
    sizes, floats = Sizes(transform), float_choices(transform)
    found = [Translation(transform, choice, chosen) for choice in sizes.choices() for chosen in floats]
    distinct = {(each.left.serial, each.right.serial): each for each in found if each.can_match}
    if not distinct:
        raise Untranslatable("matches nothing: no size suits all its opcodes, literals and conditions")
    if any(len(postorder([each.left])) > MAX_PATTERN_NODES for each in distinct.values()):
        raise Untranslatable(f"too large: the search has more than {MAX_PATTERN_NODES} nodes")
    if any(len(variables([each.left])) > MAX_VARIABLES for each in distinct.values()):
        raise Untranslatable(f"too large: the search has more than {MAX_VARIABLES} variables")
    return list(distinct.values())
