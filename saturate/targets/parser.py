"""Reads target files: rule files that may also define instructions and say what they implement."""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import rulesets
from saturate.errors import RuleError, unknown
from saturate.ir.expr import Expr, postorder, variables
from saturate.ir.signless import signless
from saturate.ir.types import DType, bool_
from saturate.language.interpreter import Scope
from saturate.rules.parser import MAX_PATTERN_NODES, Declaration, RuleReader, prelude, tree_size
from saturate.rules.rule import matchable_left
from saturate.targets.model import Cost, Definition, Machine, OperandKind, Parameter, Role, Selection
from saturate.targets.template import CONSTANT_STYLES, OPTIONAL, REGISTER_STYLES, Template

DESTINATION = "d"


@dataclass(frozen=True)
class Header:
    """What a decorator says about the `def` below it."""

    role: Role
    options: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Call:
    definition: Definition
    args: tuple[Expr, ...]


def _instruction(
    syntax: str,
    cost: Cost,
    modifiers: tuple[Definition, ...] = (),
    needs_modifier: bool = False,
    temporaries: tuple[DType, ...] = (),
) -> Header:
    if not isinstance(cost, Cost):
        raise RuleError("an instruction's cost is written cost(amount, ..., source='where it comes from')")
    if not all(isinstance(item, Definition) and item.role == "modifier" for item in modifiers):
        raise RuleError("`modifiers` must be a tuple of modifiers")
    if not all(isinstance(item, DType) for item in temporaries):
        raise RuleError("`temporaries` must be a tuple of types")
    traits = {"modifiers": modifiers, "needs_modifier": needs_modifier, "temporaries": temporaries}
    return Header("instruction", {"syntax": syntax, "cost": cost, **traits})


def _form(syntax: str, literal: bool = False, **lent: object) -> Header:
    return Header("form", {"syntax": syntax, "is_literal": literal, "fields": _texts(lent)})


def _modifier(part: str | None = None, **lent: object) -> Header:
    if part not in (None, "low", "high"):
        raise RuleError(unknown("part", part, ("low", "high")))
    return Header("modifier", {"part": part, "fields": _texts(lent)})


def _texts(lent: dict[str, object]) -> dict[str, str]:
    return {name: str(value) for name, value in lent.items()}


def _operand(type_: DType, *includes: OperandKind) -> OperandKind:
    if not isinstance(type_, DType) or not all(
        isinstance(k, OperandKind) and k.type is type_ for k in includes
    ):
        raise RuleError("operand() takes a type, then operand kinds of that type")
    return OperandKind(type_, includes)


class TargetReader(RuleReader):
    def __init__(self) -> None:
        super().__init__("")
        self.machine = Machine()
        self.description = ""
        self.definitions: list[Definition] = []
        self.selections: list[Selection] = []
        self.costs: dict[Definition, Cost] = {}
        """Overrides of the costs that the instructions were defined with."""
        self._requirements: list[Expr] | None = None
        self.scope: Scope = prelude() | {
            "machine": self._configure,
            "include": self._include,
            "cost": self._cost,
            "set_cost": self._set_cost,
            "remove": self._remove,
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
            if name not in (known := [entry.name for entry in fields(Machine)]):
                raise RuleError(unknown("setting", name, known))
            if type(value) is not type(getattr(self.machine, name)):
                raise RuleError(f"{name} must be {type(getattr(self.machine, name)).__name__}, not {value!r}")
        self.machine = replace(self.machine, **settings)  # type: ignore[arg-type]

    def _include(self, name: str) -> None:
        shipped = rulesets.TARGETS | rulesets.TARGET_PARTS
        if name not in shipped:
            raise RuleError(unknown("target", name, shipped))
        self.add_file(shipped[name].read_text("utf-8"), shipped[name].name)

    def _cost(self, *usage: float, source: str = "assumed") -> Cost:
        if len(usage) != len(self.machine.resources) or not all(0 <= amount < 1e6 for amount in usage):
            raise RuleError(
                f"a cost is one number, 0 or more, for each of {', '.join(self.machine.resources)}"
            )
        return Cost(usage, source)

    def _named(self, name: str) -> list[Definition]:
        instructions = [entry for entry in self.definitions if entry.role == "instruction"]
        if found := [entry for entry in instructions if name in (entry.name, entry.mnemonic)]:
            return found
        raise RuleError(unknown("instruction", name, {entry.mnemonic for entry in instructions}))

    def _set_cost(self, name: str, *usage: float, source: str = "assumed") -> None:
        self.costs |= dict.fromkeys(self._named(name), self._cost(*usage, source=source))

    def _remove(self, *names: str) -> None:
        gone = {entry for name in names for entry in self._named(name)}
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
            texts = {name: value for name, value in inner.items() if isinstance(value, str | int)}
            options["syntax"] = Template(options["syntax"], texts)
        if header.role == "form":
            kind = options["kind"] = statement.returns and self.evaluate(statement.returns, scope)
            if not isinstance(kind, OperandKind) or kind.type.signless is not meaning.type.signless:
                raise RuleError(f"annotate {statement.name} with the operand kind that it gives: -> kind")
        place = self.place(statement)
        definition = Definition(
            statement.name, header.role, parameters, meaning, requirements, place, **options
        )
        _check_syntax(definition)
        self.definitions.append(definition)

        # The meaning is its own pattern, if a match of it would bind every operand.
        args = tuple(parameter.variable for parameter in parameters)
        constants = frozenset(parameter.variable for parameter in parameters if parameter.is_constant)
        if tree_size(meaning) <= MAX_PATTERN_NODES and operands <= set(
            variables([matchable_left(meaning, constants)[0]])
        ):
            self.selections.append(
                Selection(statement.name, meaning, requirements, constants, definition, args)
            )
        return definition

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
            selection = Selection(
                name, left, instance.conditions, instance.constants, right.definition, right.args
            )
            _check_operands(selection)
            self.selections.append(selection)
        return None


def _check_operands(selection: Selection) -> None:
    parts = set(postorder(signless([selection.left])))
    for parameter, arg in zip(selection.definition.parameters, selection.args, strict=True):
        if selection.constants.issuperset(variables([arg])):
            continue
        if parameter.is_constant:
            raise RuleError(f"the operand {parameter.name} must be computed from constants")
        if signless([arg])[0] not in parts:
            raise RuleError(f"the operand {parameter.name} must be a constant or a part of the left side")


def _check_syntax(definition: Definition) -> None:
    parameters = {parameter.name: parameter for parameter in definition.parameters}
    lent = {name for modifier in definition.modifiers for name in modifier.fields}
    temporaries = {f"t{k}" for k in range(len(definition.temporaries))}
    names = {*parameters, *lent, *temporaries, *[DESTINATION] * (definition.role == "instruction")}
    for name, _, style in definition.syntax.holes:
        if name not in names:
            raise RuleError(f"in the syntax of {definition.name}: {unknown('operand', name, names)}")
        is_constant = name in parameters and parameters[name].is_constant
        styles = CONSTANT_STYLES if is_constant else REGISTER_STYLES
        if style and style not in styles and not (is_constant and style.startswith(OPTIONAL)):
            raise RuleError(f"in the syntax of {definition.name}: {unknown('style', style, styles)}")
