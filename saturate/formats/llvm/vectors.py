"""Gives a function that was read lane by lane its vectors back."""

from collections.abc import Iterator, Sequence

from saturate.formats.llvm.layout import SizedType
from saturate.ir.expr import Expr, cast, make, postorder, splat, substitute, var
from saturate.ir.opcode import opcode
from saturate.ir.program import Program
from saturate.ir.types import MAX_LANES
from saturate.ir.vectors import vector

type Bundle = tuple[Expr, ...]
"""The lanes of a vector to be."""

MAX_BUNDLES_A_NODE = 4
"""Shuffles can put a node into very many bundles. Beyond this, lanes stay apart."""


def lane_counts(type_: SizedType) -> Iterator[int]:
    """How the scalars of a value fall into vectors: 2, 1 for `{ <2 x half>, i32 }`."""
    if type_.text.startswith("<") and type_.length and type_.length <= MAX_LANES:
        yield type_.length
    elif not type_.members:
        yield from [1] * type_.count
    else:
        for index in range(len(type_.members) if type_.length is None else type_.length):
            yield from lane_counts(type_.member(index)[1])


def with_vectors(program: Program, inputs: Sequence[int], outputs: Sequence[int]) -> Program:
    """`inputs` and `outputs` are the lane counts of the first ones. The rest stay scalars."""
    variables, lanes = list[Expr](), dict[Expr, Expr]()
    for first, *rest in _bundles(program.inputs, inputs):
        variables.append(
            whole := _variable(first, rest, {str(x.name) for x in (*program.inputs, *variables)})
        )
        lanes |= {x: cast(whole[k], x.type) for k, x in enumerate([first, *rest]) if rest}
    scalars = substitute(program.outputs, lanes)
    bundles = [tuple(cast(x, each[0].type) for x in each) for each in _bundles(scalars, outputs)]
    return Program(_gathered(bundles), variables, program.name)


def _bundles(scalars: Sequence[Expr], counts: Sequence[int]) -> list[Bundle]:
    remaining = iter(scalars)
    return [*(tuple(next(remaining) for _ in range(n)) for n in counts), *((x,) for x in remaining)]


def _variable(first: Expr, rest: Sequence[Expr], taken: set[str]) -> Expr:
    if not rest:
        return first
    stem = str(first.name).removesuffix("_0")
    are_alike = all((x.type, x.range) == (first.type, first.range) for x in rest)
    element, bounds = (first.type, first.range) if are_alike else (first.type.signless, None)
    return var(str(first.name) if stem in taken else stem, element.with_lanes(1 + len(rest)), bounds)


def _gathered(roots: Sequence[Bundle]) -> list[Expr]:
    """Where all lanes apply one operator, it is applied to vectors."""
    done, waiting = dict[Bundle, Expr](), list(roots)
    most = MAX_BUNDLES_A_NODE * len(postorder(x for bundle in roots for x in bundle))
    while waiting:
        first, count = (bundle := waiting[-1])[0], len(bundle)
        source = first.args[0] if first.op.name == "lane" else first
        is_lanewise = first.args and first.op.is_lanewise and all(x.op is first.op for x in bundle)
        if len(set(bundle)) == 1:
            done[bundle] = splat(first, count)
        elif source.type.lanes == count and all(x is source[k] for k, x in enumerate(bundle)):
            done[bundle] = source
        elif not is_lanewise or len(done) > most:
            done[bundle] = vector(*bundle)
        else:
            operands = list(zip(*(x.args for x in bundle), strict=True))
            if missing := [each for each in operands if each not in done]:
                waiting += missing
                continue
            args = [done[each] for each in operands]
            op = opcode(first.op.operator, tuple(x.type for x in args), first.type.with_lanes(count))
            done[bundle] = make(op, *args)
        waiting.pop()
    return [done[root] for root in roots]
