"""Programs in the text syntax: Python `def`s that are parsed and never executed."""

import ast
import textwrap

from saturate.errors import InputError, TypingError
from saturate.ir.program import Program
from saturate.ir.text.entries import Entry, Failure, one_program
from saturate.ir.text.interpreter import Interpreter, Macro, Scope, SourceError
from saturate.ir.text.signature import declared_input, declared_outputs
from saturate.ir.text.vocabulary import HELPER_PREFIX, vocabulary
from saturate.ir.types import dtype

MAX_CHARACTERS = 16_000_000
"""Python's parser needs some hundred bytes a character."""


def parse(text: str, name: str | None = None) -> Program:
    """The program that a `def` in the text syntax states. `name` chooses among several."""
    return one_program(
        read_definitions(textwrap.dedent(text.removeprefix("\ufeff")), "<text>"), "<text>", name
    )


def read_definitions(text: str, source: str) -> list[Entry]:
    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{source}: the text has more than {MAX_CHARACTERS:,} characters; store it as JSON")
    return _ProgramReader(source).read(text)


class _ProgramReader(Interpreter):
    has_vectors = True

    def read(self, text: str) -> list[Entry]:
        scope, entries = vocabulary(), list[Entry]()
        for statement in self.parse(text):
            if not isinstance(statement, ast.FunctionDef):
                self.execute([statement], scope)
                continue
            if not statement.name.startswith(HELPER_PREFIX):
                entries.append(self._entry(statement, scope))
            scope[statement.name] = Macro(statement, scope)
        return entries

    def declare(self, statement: ast.stmt, scope: Scope) -> bool:
        match statement:
            case ast.Return():
                raise InputError("return must be the last line of a def; choose between values with select()")
            case ast.AnnAssign(target, annotation, ast.expr() as value):
                type_ = dtype(self.evaluate(annotation, scope))
                result = self.literal(self.evaluate(value, scope), type_)
                if result.type is not type_:
                    raise TypingError(f"the value is {result.type}, not {type_}; cast it")
                self.bind(target, result, scope)
                return True
        return False

    def _entry(self, definition: ast.FunctionDef, scope: Scope) -> Entry:
        name = definition.name
        try:
            with self.blaming(definition):
                name, input_names = self._names(definition)
                return self._program(definition, name, input_names, scope)
        except SourceError as error:
            return Failure(name, str(error))

    def _names(self, definition: ast.FunctionDef) -> tuple[str, dict[str, str]]:
        """The program's name and its parameters' names, which `@named` may set to any string."""
        parameters = definition.args
        extras = parameters.vararg, parameters.kwarg, *parameters.kwonlyargs, *parameters.posonlyargs
        if any(extras) or parameters.defaults:
            raise InputError("parameters take a type only, and no default, * or /")
        names: dict[str, str] = {}
        for parameter in parameters.args:
            if parameter.arg in names:
                raise InputError(f"two inputs are named {parameter.arg!r}")
            names[parameter.arg] = parameter.arg
        match definition.decorator_list:
            case []:
                return definition.name, names
            case [ast.Call(ast.Name("named"), [ast.Constant(str(name))], keywords)]:
                for keyword in keywords:
                    match keyword:
                        case ast.keyword(str(key), ast.Constant(str(value))) if key in names:
                            names[key] = value
                        case _:
                            raise InputError(f"@named needs a parameter and a string, not {keyword.arg}=...")
                return name, names
        raise InputError('the only decorator is @named("program name", parameter="input name")')

    def _program(
        self, definition: ast.FunctionDef, name: str, names: dict[str, str], scope: Scope
    ) -> Program:
        inputs = {}
        for parameter in definition.args.args:
            with self.blaming(parameter.annotation or definition):
                annotation = self._annotation(parameter.annotation, scope)
                inputs[parameter.arg] = declared_input(names[parameter.arg], annotation)
        returns = self._annotation(definition.returns, scope)
        result = self.result_of(definition.body, scope | inputs)
        with self.blaming(definition.body[-1]):
            outputs = declared_outputs(result, returns)
        return Program(outputs, inputs.values(), name)

    def _annotation(self, node: ast.expr | None, scope: Scope) -> object:
        match node:
            case None:
                return None
            case ast.Subscript(ast.Name("tuple"), items):
                return self.evaluate(items, scope)
            case ast.Name(name) if name not in scope:
                return dtype(name)
        return self.evaluate(node, scope)
