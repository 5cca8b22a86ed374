"""Turns the choices of an extraction into machine code."""

from saturate.ir.expr import Expr
from saturate.machine.code import Code, Step, Use, Value
from saturate.machine.patterns import Selected
from saturate.machine.targets.model import OperandKind
from saturate.machine.tiling import Spelling, Tile, Tiling, class_in


def decode(tiling: Tiling, choices: dict[int, int]) -> Code:
    return _Decoder(tiling, choices).code()


class _Decoder:
    def __init__(self, tiling: Tiling, choices: dict[int, int]) -> None:
        self._tiling, self._choices, self._graph = tiling, choices, tiling.graph
        self._steps: list[Step] = []
        self._values: dict[int, Value] = {}
        self._literals: set[int] = set()

    def code(self) -> Code:
        tiling, inputs = self._tiling, {}
        for variable in tiling.inputs:
            eclass = self._graph.class_of(variable)
            value = Value(variable.type.signless, -1 if eclass is None else eclass)
            inputs[value] = variable
            if eclass is not None and self._graph.constants[eclass] is None:
                self._values[eclass] = value
        for number, node in self._choices.items():
            eclass, tile = class_in(tiling.keys[number]), tiling.tiles[node]
            if tile and eclass not in self._values:
                self._emit(eclass, tile)
        return Code(tiling.target, inputs, self._steps, [self._values[root] for root in tiling.roots])

    def _emit(self, eclass: int, tile: Tile) -> None:
        outer, self._literals = self._literals, set()
        inner: tuple[Use, ...] = ()
        for match in tile:
            pairs = list(zip(match.definition.parameters, match.operands, strict=True))[len(inner) :]
            args = [self._operand(operand, parameter.kind, eclass) for parameter, operand in pairs]
            inner = (_use(match, (*inner, *args)),)
        self._values[eclass] = Value(self._graph.types[eclass], eclass)
        self._steps.append(Step(self._values[eclass], inner[0]))
        self._literals = outer

    def _operand(self, operand: int | Expr, kind: OperandKind | None, result: int) -> Use | Value | Expr:
        if kind is None or isinstance(operand, Expr):
            return self._spelled(operand)
        tiling = self._tiling
        if operand != result and (form := tiling.plain_form(operand, kind)):
            return Use(form, (self._values[operand],), ())
        options = tiling.options_of(operand, kind, operand == result)
        spelling = options.spellings[0]
        if len(options.spellings) > 1:
            number = tiling.classes[tuple(each.registers for each in options.spellings)]
            chosen = tuple(
                tiling.keys[child] for child in tiling.problem.nodes[self._choices[number]].children
            )
            spelling = next(each for each in options.spellings if each.registers == chosen)
        if spelling.literal is not None:
            if len(self._literals | {spelling.literal}) <= tiling.target.machine.literals:
                self._literals.add(spelling.literal)
            elif options.without_literal:
                spelling = options.without_literal
        return self._spelled(spelling)

    def _spelled(self, arg: Spelling | int | Expr) -> Use | Value | Expr:
        if isinstance(arg, Spelling):
            return _use(arg.match, tuple(map(self._spelled, arg.args)))
        if isinstance(arg, Expr):
            return arg
        if arg not in self._values:
            self._emit(arg, self._tiling.loader(arg))
        return self._values[arg]


def _use(match: Selected, args: tuple[Use | Value | Expr, ...]) -> Use:
    return Use(match.definition, args, tuple(match.pattern.covered(match.row)))
