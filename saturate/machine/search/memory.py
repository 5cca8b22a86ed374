"""Keeps the rounds of a search on disk. They count as the work that they took, so no result depends on it."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any

from saturate.ir.expr import Expr, postorder
from saturate.ir.signless import number
from saturate.ir.types import u32
from saturate.machine.search.breadth import Breadth
from saturate.machine.search.finding import Round, Rounds, claim
from saturate.machine.search.question import Answer, Applied, Puzzle
from saturate.machine.search.vocabulary import Operation
from saturate.prove.counted import decided_in_steps
from saturate.system.disk_cache import DiskCache


def remembered_rounds(
    question: Puzzle, operations: Sequence[Operation], breadth: Breadth, proof_steps: int
) -> Iterator[Round]:
    """What `Rounds` gives. An answer from the disk is proved again."""
    cache, machine = DiskCache("searches"), [(x.usage, x.behaviour[-1]) for x in operations]
    key = repr((version("saturate-gpu"), _described(question), machine, breadth, proof_steps))

    def stored(answer: Answer) -> object:
        if isinstance(answer, Applied):
            return [operations.index(answer.operation), *map(stored, answer.operands)]
        atoms = [k for k, atom in enumerate(question.atoms) if atom is answer]
        return {"atom": atoms[0]} if atoms else answer.bits

    def restored(data: Any) -> Answer:
        if isinstance(data, list):
            return Applied(operations[data[0]], tuple(map(restored, data[1:])))
        return question.atoms[data["atom"]] if isinstance(data, dict) else number(data, u32)

    def checked(work: int, stage: int | None, data: Any) -> Round:
        answer = None if data is None else restored(data)
        if answer is not None and decided_in_steps(claim(question, answer), proof_steps)[0] is not True:
            raise ValueError("not an answer")
        return Round(int(work), stage and int(stage), answer)

    rows = cache.get(key) or []
    try:
        known = [checked(*row) for row in rows]
    except (TypeError, ValueError, LookupError):  # a damaged entry is written anew
        rows, known = [], []
    yield from known
    for each in islice(Rounds(question, operations, breadth, proof_steps), len(known), None):
        rows.append([each.work, each.next_stage, None if each.answer is None else stored(each.answer)])
        cache.put(key, rows)
        yield each


def _described(question: Puzzle) -> object:
    roots = [question.value, *question.atoms, *question.assumptions]
    numbers = {node: k for k, node in enumerate(postorder(roots))}

    def shape(node: Expr) -> object:
        return (node.op.label, *map(numbers.get, node.args)) if node.args else (repr(node), node.range)

    parts = [numbers[x] for x in roots], len(question.atoms), question.demanded, question.limit
    return [(node.type.name, shape(node)) for node in numbers], parts
