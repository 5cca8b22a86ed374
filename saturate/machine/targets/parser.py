"""Reads target files: rule files that may also define instructions and say what they implement."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import rulesets
from saturate.errors import RuleError, unknown
from saturate.ir.expr import Expr, variables
from saturate.ir.text.interpreter import Scope, builtins
from saturate.ir.types import DType, bool_
from saturate.machine.targets.checks import check_definition, check_selection, check_setting
from saturate.machine.targets.model import DESTINATION as DESTINATION
from saturate.machine.targets.model import (
    Cost,
    Definition,
    Hazard,
    Machine,
    OperandKind,
    Parameter,
    Role,
    Selection,
)
from saturate.machine.targets.template import Template, filled_from
from saturate.rules.parser import MAX_PATTERN_NODES, Declaration, RuleReader, prelude, tree_size
from saturate.rules.rule import LICENCES, matchable_left

MAX_COST, MAX_SLOTS = 1e6, 16
SUMMED = "the sum of its instructions"


@dataclass(frozen=True)
class Header:
    """What a decorator says about the `def` below it."""

    role: Role
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Call:
    definition: Definition
    args: tuple[Expr, ...]


def _text(value: object, what: str) -> str:
    if not isinstance(value, str):
        raise RuleError(f"{what} must be a string, not {value!r}")
    return value


def _is_tuple_of(items: object, kind: type) -> bool:
    return isinstance(items, tuple) and all(isinstance(item, kind) for item in items)


def _instruction(
    syntax: str,
    cost: Cost,
    modifiers: tuple[Definition, ...] = (),
    needs_modifier: bool = False,
    temporaries: tuple[DType, ...] = (),
    needs: tuple[str, ...] = (),
    cpp: str = "",
    scalar: bool = False,
    llvm: str = "",
    twin: Definition | None = None,
) -> Header:
    if not isinstance(cost, Cost):
        raise RuleError("an instruction's cost is written cost(amount, ..., source='where it comes from')")
    if not _is_tuple_of(modifiers, Definition) or any(item.role != "modifier" for item in modifiers):
        raise RuleError("`modifiers` must be a tuple of modifiers")
    if not _is_tuple_of(temporaries, DType):
        raise RuleError("`temporaries` must be a tuple of types")
    if not _is_tuple_of(needs, str) or not set(needs) <= set(LICENCES):
        raise RuleError("`needs` must be a tuple of licences")
    traits = {
        "twin": twin,
        "modifiers": modifiers,
        "needs_modifier": needs_modifier,
        "temporaries": temporaries,
        "is_scalar": bool(scalar),
        "llvm": llvm,
    }
    return Header(
        "instruction", {"syntax": syntax, "cpp": cpp, "cost": cost, "licences": frozenset(needs), **traits}
    )


def _form(syntax: str, literal: bool = False, llvm: str = "", **lent: object) -> Header:
    return Header("form", {"syntax": syntax, "llvm": llvm, "is_literal": literal, "fields": _texts(lent)})


def _modifier(
    part: str | None = None, alone: str = "", cpp: str = "", llvm: str = "", **lent: object
) -> Header:
    if part not in (None, "low", "high"):
        raise RuleError(unknown("part", part, ("low", "high")))
    return Header(
        "modifier", {"part": part, "syntax": alone, "cpp": cpp, "llvm": llvm, "fields": _texts(lent)}
    )


def _texts(lent: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in lent.items()}


def _operand(type_: DType, *includes: OperandKind) -> OperandKind:
    if not isinstance(type_, DType) or not all(
        isinstance(k, OperandKind) and k.type is type_ for k in includes
    ):
        raise RuleError("operand() takes a type, then operand kinds of that type")
    return OperandKind(type_, includes)


def _named(name: str, definitions: Sequence[Definition]) -> list[Definition]:
    if found := [entry for entry in definitions if name and name in (entry.name, entry.mnemonic)]:
        return found
    raise RuleError(unknown("instruction", name, {entry.mnemonic or entry.name for entry in definitions}))


class TargetReader(RuleReader):
    def __init__(self) -> None:
        super().__init__("")
        self.machine = Machine()
        self.description = ""
        self.definitions: list[Definition] = []
        self.selections: list[Selection] = []
        self.costs: dict[Definition, Cost] = {}
        """Overrides of the costs that the instructions were defined with."""
        self.hazards: dict[str, Hazard] = {}
        """By how a mnemonic begins."""
        self.prices: dict[str, Cost] = {}
        """Of LLVM's assembly, by a regular expression for mnemonics."""
        self.in_cpp: set[Definition] = set()
        """The entries that clang selects from C++, so that HIP needs no inline assembly for them."""
        self._spellings: dict[str, str] = {}
        self._requirements: list[Expr] | None = None
        self.scope: Scope = prelude() | {
            "machine": self._configure,
            "include": self._include,
            "cost": self._cost,
            "set_cost": self._set_cost,
            "assembly_cost": self._price,
            "remove": self._remove,
            "spell": self._spell,
            "hazard": self._hazard,
            "selected_by_clang": lambda: self.in_cpp.update(self.definitions),
            "operand": _operand,
            "instruction": _instruction,
            "form": _form,
            "modifier": _modifier,
            "alias": lambda *words: Header("alias", {"words": words}),
        }

    def add_file(self, text: str, source: str) -> None:
        outer, self.source = self.source, source
        self.description = self.read(text, self.scope) or self.description
        self.source = outer

    # Functions that a file calls

    def _configure(self, **settings: object) -> None:
        for name, value in settings.items():
            check_setting(name, value)
        self.machine = replace(self.machine, **settings)  # type: ignore[arg-type]
        if any(len(x.cost.usage) != len(self.machine.resources) for x in self.definitions if x.cost):
            raise RuleError("the number of resources can't change once instructions have costs")

    def _spell(self, **spellings: object) -> None:
        self._spellings |= {word: _text(text, f"the spelling of {word}") for word, text in spellings.items()}

    def _hazard(self, writers: tuple[str, ...], slots: int = 0, readers: str = "", wait: str = "") -> None:
        if not _is_tuple_of(writers, str):
            raise RuleError("hazard() takes a tuple with the beginnings of mnemonics")
        if type(slots) is not int or not 0 <= slots <= MAX_SLOTS:
            raise RuleError(f"slots must be from 0 to {MAX_SLOTS}, not {slots!r}")
        if slots and not self.machine.nop:
            raise RuleError("a hazard with slots needs the setting machine(nop=...)")
        self.hazards |= dict.fromkeys(writers, Hazard(slots, _text(readers, "readers"), _text(wait, "wait")))

    def _include(self, name: str) -> None:
        shipped = rulesets.TARGETS | rulesets.TARGET_PARTS
        if name not in shipped:
            raise RuleError(unknown("target", name, shipped))
        # The including file may have taken an operator's name for itself, such as one that came after it.
        taken = {key: self.scope[key] for key in builtins() if self.scope[key] is not prelude()[key]}
        self.scope |= {key: prelude()[key] for key in taken}
        self.add_file(shipped[name].read_text("utf-8"), shipped[name].name)
        self.scope |= taken

    def _cost(self, *usage: float, source: str = "assumed") -> Cost:
        resources = self.machine.resources
        if len(usage) != len(resources) or not all(
            type(amount) in (int, float) and 0 <= amount < MAX_COST for amount in usage
        ):
            raise RuleError(
                f"a cost is one number, 0 or more and below a million, for each of: {', '.join(resources)}"
            )
        return Cost(usage, _text(source, "a cost's source"))

    def _set_cost(self, name: str, *usage: float, source: str = "assumed") -> None:
        instructions = [entry for entry in self.definitions if entry.role == "instruction"]
        self.costs |= dict.fromkeys(_named(name, instructions), self._cost(*usage, source=source))

    def _price(self, mnemonics: str, cost: Cost) -> None:
        try:
            re.compile(_text(mnemonics, "the mnemonics of a price"))
        except re.error as error:
            raise RuleError(f"{mnemonics!r} is no regular expression: {error}") from None
        if not isinstance(cost, Cost):
            raise RuleError("a price is written cost(amount, source='where it comes from')")
        self.prices[mnemonics] = cost

    def _remove(self, *names: str) -> None:
        gone = {entry for name in names for entry in _named(name, self.definitions)}
        self.definitions = [entry for entry in self.definitions if entry not in gone]
        self.selections = [selection for selection in self.selections if selection.definition not in gone]

    # Statements

    def declare(self, statement: ast.stmt, scope: Scope) -> bool:
        match statement:
            case ast.Expr(ast.Call() as call):
                self.evaluate(call, scope)
            case ast.Assert(test) if self._requirements is not None:
                requirement = self.evaluate(test, scope)
                if not isinstance(requirement, Expr) or requirement.type is not bool_:
                    raise RuleError("an assert must be a bool expression over the operands")
                self._requirements.append(requirement)
            case ast.FunctionDef(name, decorator_list=[decorator]):
                header = self.evaluate(decorator, scope)
                if not isinstance(header, Header):
                    raise RuleError("the decorators are @instruction(), @form(), @modifier() and @alias()")
                scope[name] = self._define(statement, header, scope)
            case _:
                return super().declare(statement, scope)
        return True

    def _parameter(self, argument: ast.arg, scope: Scope) -> Parameter:
        match argument.annotation and self.evaluate(argument.annotation, scope):
            case DType() as type_:
                return Parameter(argument.arg, self.variable(argument.arg, Declaration(type_)))
            case OperandKind(type_) as kind:
                return Parameter(argument.arg, self.variable(argument.arg, Declaration(type_)), kind)
            case Declaration(is_constant=True) as constant:
                return Parameter(argument.arg, self.variable(argument.arg, constant), is_constant=True)
        raise RuleError(f"annotate {argument.arg} with a type, an operand kind or const(type)")

    def _define(self, statement: ast.FunctionDef, header: Header, scope: Scope) -> Definition:
        if self._requirements is not None:
            raise RuleError(f"{statement.name} is defined inside another definition")
        given = statement.args
        if given.posonlyargs or given.vararg or given.kwonlyargs or given.kwarg or given.defaults:
            raise RuleError(f"the operands of {statement.name} are plain names, each with an annotation")
        parameters = tuple(self._parameter(argument, scope) for argument in statement.args.args)
        inner = scope | {parameter.name: parameter.variable for parameter in parameters}
        self._requirements = []
        meaning, requirements = self.result_of(statement.body, inner), tuple(self._requirements)
        self._requirements = None
        operands = {parameter.variable for parameter in parameters}
        if not isinstance(meaning, Expr) or not operands.issuperset(variables([meaning, *requirements])):
            raise RuleError(f"{statement.name} must return an expression over its own operands")

        options = dict(header.options)
        if "syntax" in options:
            text = filled_from(inner, _text(options["syntax"], "the syntax"))
            if self._spellings:
                text = re.sub(r"\w+", lambda word: self._spellings.get(word[0], word[0]), text)
            options["syntax"] = Template(text)
        for language in ("cpp", "llvm"):
            if spelling := _text(options.pop(language, ""), f"`{language}`"):
                options[language] = Template(filled_from(inner, spelling))
        if "cost" in options:
            self._cost(*options["cost"].usage)  # the resources may have changed since it was written
        if header.role == "form":
            kind = options["kind"] = statement.returns and self.evaluate(statement.returns, scope)
            if not isinstance(kind, OperandKind) or kind.type.signless is not meaning.type.signless:
                raise RuleError(f"annotate {statement.name} with the operand kind that it gives: -> kind")
        place = self.place(statement)
        definition = Definition(
            statement.name, header.role, parameters, meaning, requirements, place, **options
        )
        check_definition(definition)
        self.definitions.append(definition)

        # The meaning is its own pattern, if a match of it would bind every operand.
        args = tuple(parameter.variable for parameter in parameters)
        constants = frozenset(parameter.variable for parameter in parameters if parameter.is_constant)
        if tree_size(meaning) <= MAX_PATTERN_NODES and operands <= set(
            variables([matchable_left(meaning, constants)[0]])
        ):
            self.selections.append(
                Selection(
                    statement.name, meaning, requirements, constants, definition, args, definition.licences
                )
            )
        return definition

    def _operate(self, symbol: ast.AST, *operands: Any) -> Any:
        match symbol, operands:
            case ast.Add(), (Cost(first), Cost(second)):
                return self._cost(*map(sum, zip(first, second, strict=False)), source=SUMMED)
            case ast.Mult(), (int(count), Cost(usage)):
                return self._cost(*(count * amount for amount in usage), source=SUMMED)
        return super()._operate(symbol, *operands)

    def call(self, function: Any, args: Sequence[Any], named: dict[str, Any]) -> Any:
        if not isinstance(function, Definition):
            return super().call(function, args, named)
        if named or len(args) != len(function.parameters):
            raise RuleError(f"{function.name} takes {len(function.parameters)} positional operands")
        operands = []
        for parameter, arg in zip(function.parameters, args, strict=True):
            wanted = parameter.variable.type
            if (
                isinstance(arg, Call)
                or (operand := self.literal(arg, wanted)).type.signless is not wanted.signless
            ):
                raise RuleError(
                    f"the operand {parameter.name} of {function.name} must be a {wanted} expression"
                )
            operands.append(wanted(operand))
        return Call(function, tuple(operands))

    def rule(self, name: str, statement: ast.stmt, left: Any, right: Any, options: list[Any]) -> None:
        if not isinstance(right, Call):
            return super().rule(name, statement, left, right, options)
        if not isinstance(left, Expr):
            raise RuleError("the left side must be an expression")
        meaning, *requirements = right.definition.instantiate(right.args)
        instance = self.record(name, statement, "select", left, meaning, options, requirements)
        if instance:
            licences = self.rules[name].licences | right.definition.licences
            selection = Selection(
                name, left, instance.conditions, instance.constants, right.definition, right.args, licences
            )
            check_selection(selection)
            self.selections.append(selection)
        return None
