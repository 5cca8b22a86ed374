"""Many programs at once."""

from collections.abc import Callable, Iterator, Sequence

from saturate.errors import SaturateError
from saturate.frontends.batch import Failure
from saturate.ir.program import Program


def run_each[T](
    job: Callable[[Program], T], entries: Sequence[Program | Failure], jobs: int | None
) -> Iterator[T | Failure]:
    """The job's result for each program in order, or a `Failure` in its place."""
    for entry in entries:
        try:
            yield entry if isinstance(entry, Failure) else job(entry)
        except SaturateError as error:
            yield Failure(entry.name, str(error))
