"""Reads rule files.

for T in uints:
    x, y = var(T)
    c = const(T)
    mul_power_of_two: x * c = x << ctz(c), when(popcount(c) == 1)
"""

import ast
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, partial, reduce
from typing import Any, NamedTuple

import rulesets
from saturate.errors import RuleError, unknown
from saturate.ir import types
from saturate.ir.expr import Expr, Role, apply, generated, postorder, variables, with_args
from saturate.ir.text.interpreter import Interpreter, Scope, SourceError, builtins
from saturate.ir.types import DType
from saturate.rules.rule import LICENCES, STAGES, Instance, Rule, Ruleset, Stage

VERSION = 2
"""Of the format of rule and target files. A file may state its own as `version = 2`; else it is of 1."""
APPROXIMATE_IN_VERSION_1 = {"div": "approx_div", "sqrt": "approx_sqrt"}
"""What `/` and `sqrt` mean on floats there."""
MAX_PATTERN_NODES = 64
MAX_COMMUTING_OPERATORS = 8
TYPE_GROUPS = {
    "sints": types.SIGNED,
    "uints": types.UNSIGNED,
    "ints": types.INTEGERS,
    "floats": types.FLOATS,
    "storage_floats": types.STORAGE_FLOATS,
}


class Extent(NamedTuple):
    """How much of a shipped file to read. What a run can't use would only slow its start."""

    small_types: bool = True
    """Whether `ints` and its like include the 8- and 16-bit types."""
    unused_stages: tuple[Stage, ...] = ()


WHOLE = Extent()


@dataclass(frozen=True)
class Declaration:
    """What `var(T)` and `const(T)` give: assigning it to names makes pattern variables of them."""

    type: DType
    role: Role = "input"

    @property
    def is_constant(self) -> bool:
        return self.role == "constant"

    def __post_init__(self) -> None:
        if not isinstance(self.type, DType):
            raise RuleError(f"expected a type, not {self.type!r}")


@dataclass(frozen=True, eq=False)
class When:
    conditions: tuple[Any, ...]


@dataclass(frozen=True)
class Needs:
    licences: tuple[str, ...]


def _type_of(expr: object) -> DType:
    if not isinstance(expr, Expr):
        raise RuleError(f"type_of() needs an expression, not {expr!r}")
    return expr.type


def exact(expr: Expr) -> Expr:
    """The condition that no +, - or * at the top of the expression wraps or rounds."""
    tests, waiting = [], [expr]
    while waiting:
        node = waiting.pop()
        if isinstance(node, Expr) and node.op.name in ("add", "sub", "mul"):
            tests.append(apply(f"{node.op.name}_fits", *node.args))
            waiting += node.args
    if not tests:
        raise RuleError("exact() needs a sum, difference or product")
    return reduce(lambda a, b: a & b, tests)


class RuleReader(Interpreter):
    wraps_negative_literals = True

    def __init__(self, source: str, extent: Extent = WHOLE) -> None:
        super().__init__(source)
        self._extent = extent
        self.rules: dict[str, Rule] = {}
        self.stage: Stage = "simplify"
        self.constants: set[Expr] = set()
        self._version, self._lines = VERSION, list[bytes]()

    def vocabulary(self) -> Scope:
        return {
            **builtins(),
            **TYPE_GROUPS,
            **{f"{name}_": partial(apply, name) for name in ("and", "or", "not")},
            **{licence: licence for licence in LICENCES},
            "var": lambda type_: Declaration(type_),
            "const": lambda type_: Declaration(type_, "constant"),
            "varying": lambda type_: Declaration(type_, "varying"),
            "type_of": _type_of,
            "when": lambda *conditions: When(conditions),
            "needs": lambda *licences: Needs(licences),
            "exact": exact,
        }

    def parse(self, text: str) -> list[ast.stmt]:
        """Looks at the version first, because anything else in a newer file might be misread."""
        statements, self._version = super().parse(text), 1
        for statement in statements:
            match statement:
                case ast.Assign([ast.Name("version")], ast.Constant(int() as version)) if version >= 1:
                    if version > VERSION:
                        raise SourceError(
                            f"{self.place(statement)}: this file is of version {version}, and this "
                            f"saturate reads up to version {VERSION}; upgrade saturate-gpu"
                        )
                    self._version = version
                case ast.Assign([ast.Name("version")]):
                    raise SourceError(f"{self.place(statement)}: the version is a whole number, from 1 up")
        return statements

    def read(self, text: str, scope: Scope) -> str:
        """Runs the file's statements, and gives its docstring."""
        outer, statements = (self._version, self._lines), self.parse(text)
        self._lines = text.encode(errors="replace").splitlines()
        self.execute(statements, scope)
        self._version, self._lines = outer
        return ast.get_docstring(ast.Module(statements, [])) or ""

    def bind(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target, value:
            case ast.Tuple(targets), Declaration():
                for inner in targets:
                    self.bind(inner, value, scope)
            case ast.Name(name), Declaration():
                scope[name] = self.variable(name, value)
            case _:
                super().bind(target, value, scope)

    def _operate(self, symbol: ast.AST, *operands: Any) -> Any:
        if isinstance(symbol, ast.Add) and all(isinstance(operand, tuple) for operand in operands):
            self._count(sum(map(len, operands)))
            return sum(operands, ())
        return self._as_meant(super()._operate(symbol, *operands))

    def call(self, function: Any, args: Sequence[Any], named: dict[str, Any]) -> Any:
        return self._as_meant(super().call(function, args, named))

    def _as_meant(self, value: Any) -> Any:
        if self._version == 1 and isinstance(value, Expr) and value.type.is_float:
            name = APPROXIMATE_IN_VERSION_1.get(value.op.name)
            return apply(name, *value.args) if name else value
        return value

    def variable(self, name: str, declaration: Declaration) -> Expr:
        variable = generated(declaration.role, name, declaration.type)
        if declaration.is_constant:
            self.constants.add(variable)
        return variable

    def declare(self, statement: ast.stmt, scope: Scope) -> bool:
        match statement:
            case ast.With([ast.withitem(ast.Name(word), None)], body):
                stage = next((stage for stage in STAGES[:-1] if stage == word), None)
                if stage is None:
                    raise RuleError(unknown("stage", word, STAGES[:-1]))
                outer, self.stage = self.stage, stage
                self.execute(body, scope)
                self.stage = outer
            case ast.AnnAssign() if self.stage in self._extent.unused_stages:
                pass
            case ast.AnnAssign(ast.Name(name), ast.Name("computed"), None):
                self._computed(name, statement)
            case ast.AnnAssign(ast.Name(name), left, right):
                if right is None:
                    raise RuleError("a rule reads `name: left = right`")
                value = self.evaluate(right, scope)
                result, *options = value if isinstance(value, tuple) and value else (value,)
                self.rule(name, statement, self.evaluate(left, scope), result, options)
            case _:
                return False
        return True

    def rule(self, name: str, statement: ast.stmt, left: Any, right: Any, options: list[Any]) -> None:
        if not isinstance(left, Expr) or not left.args or not variables([left]):
            raise RuleError("the left side must be an operator applied to at least one variable")
        right = self.literal(right, left.type)
        if right.type is not left.type:
            raise RuleError(f"the left side is {left.type} but the right side is {right.type}")
        instance = self.record(name, statement, self.stage, left, right, options)
        if instance and self._version == 1 and "native" not in self.rules[name].licences:
            # It was written to match `a / b` and `sqrt(x)`. What holds of any approximation holds of those.
            exact_left, exact_right, *conditions = _correctly_rounded([left, right, *instance.conditions])
            if exact_left is not left:
                licences = [option for option in options if isinstance(option, Needs)]
                self.record(name, statement, self.stage, exact_left, exact_right, licences, conditions)

    def _computed(self, name: str, statement: ast.stmt) -> None:
        if name in self.rules:
            raise RuleError(f"the name {name!r} is taken by the rule at {self.rules[name].place}")
        place, text = self.place(statement), self._written(statement)
        self.rules[name] = Rule(name, (), self.stage, place=place, text=text, is_computed=True)

    def record(
        self,
        name: str,
        statement: ast.stmt,
        stage: Stage,
        left: Expr,
        right: Expr,
        options: list[Any],
        requirements: Sequence[Expr] = (),
    ) -> Instance | None:
        """Adds an instance to the rule of that name, unless a condition rules these types out."""
        conditions, licences = _options(options)
        if tree_size(left) > MAX_PATTERN_NODES:
            raise RuleError(f"the left side has more than {MAX_PATTERN_NODES} nodes")
        if sum(node.op.commutative for node in postorder([left])) > MAX_COMMUTING_OPERATORS:
            raise RuleError(
                f"the left side has more than {MAX_COMMUTING_OPERATORS} operators that commute, "
                "each of which doubles the search"
            )
        place = self.place(statement)
        if name not in self.rules:
            self.rules[name] = Rule(name, (), stage, licences, place, self._written(statement))
        rule = self.rules[name]
        if rule.place != place:
            raise RuleError(f"the name {name!r} is taken by the rule at {rule.place}")
        if any(condition is False for condition in conditions):
            return None
        tests = tuple(condition for condition in conditions if condition is not True)
        instance = Instance(
            left, right, (*tests, *requirements), frozenset(self.constants.intersection(variables([left])))
        )
        if instance.constants:
            instance.matchable()  # which refuses a constant that a match wouldn't bind
        self.rules[name] = replace(rule, instances=(*rule.instances, instance))
        return instance

    def _written(self, statement: ast.stmt) -> str:
        """With its author's brackets, unless it spans lines."""
        if statement.end_lineno != statement.lineno:
            return ast.unparse(statement)
        return self._lines[statement.lineno - 1][statement.col_offset : statement.end_col_offset].decode()

    def finished_rules(self) -> tuple[Rule, ...]:
        for rule in self.rules.values():
            if not (rule.instances or rule.is_computed):
                raise RuleError(f"{rule.place}: the condition of {rule.name} holds at no type")
        return tuple(self.rules.values())


def _correctly_rounded(roots: Sequence[Expr]) -> list[Expr]:
    names = {approximation: name for name, approximation in APPROXIMATE_IN_VERSION_1.items()}
    done: dict[Expr, Expr] = {}
    for node in postorder(roots):
        args = [done[arg] for arg in node.args]
        done[node] = apply(names[node.op.name], *args) if node.op.name in names else with_args(node, args)
    return [done[root] for root in roots]


def tree_size(root: Expr) -> int:
    size, waiting = 0, [root]
    while waiting and size <= MAX_PATTERN_NODES:
        size += 1
        waiting += waiting.pop().args
    return size


def _options(options: list[Any]) -> tuple[list[Any], frozenset[str]]:
    conditions: list[Any] = []
    licences: set[str] = set()
    for option in options:
        if isinstance(option, When):
            conditions += option.conditions
        elif isinstance(option, Needs):
            licences |= set(option.licences)
        else:
            raise RuleError(f"only when(...) and needs(...) may follow the right side, not {option!r}")
    for condition in conditions:
        if not isinstance(condition, Expr | bool):
            raise RuleError(f"a condition must be bool, not {condition!r}")
    for licence in licences - set(LICENCES):
        raise RuleError(unknown("licence", licence, LICENCES))
    return conditions, frozenset(licences)


@cache
def prelude() -> Scope:
    """The macros that every rule and target file may use."""
    reader = RuleReader(rulesets.PRELUDE.name)
    scope = reader.vocabulary()
    reader.read(rulesets.PRELUDE.read_text("utf-8"), scope)
    return scope


def parse_rules(text: str, name: str = "rules", source: str | None = None, extent: Extent = WHOLE) -> Ruleset:
    """The rules in a text, type-checked but not proved."""
    reader, scope = RuleReader(source or name, extent), dict(prelude())
    if not extent.small_types:
        scope |= {
            key: tuple(t for t in group if t.is_float or t.bits >= 32) for key, group in TYPE_GROUPS.items()
        }
    description = reader.read(text, scope)
    return Ruleset(name, reader.finished_rules(), description)
