"""Splits JSON text into values and their positions. It may hold one value, one a line, or an array."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from saturate.errors import InputError

_SPACE = re.compile(r"[ \t\r\n]*")
_SEPARATORS = re.compile(r"[ \t\r\n,:]*")
_NEXT_RECORD = re.compile(r'\n(?=[^\s"}\]])')  # a line that doesn't continue indented JSON


class Malformed(InputError):
    """Text that is not JSON; `offset` is where it stops being so."""

    def __init__(self, cause: str, offset: int = 0) -> None:
        super().__init__(cause)
        self.offset = offset


class TopLevelValue(NamedTuple):
    """A value and where it starts in the text. A broken one is a `Malformed`, with an offset from `start`."""

    start: int
    value: Any


def _without_duplicates(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise Malformed(f"the key {key!r} stands twice in one object")
    return fields


_DECODER = json.JSONDecoder(object_pairs_hook=_without_duplicates)


def _value_at(text: str, start: int) -> tuple[Any, int]:
    try:
        return _DECODER.raw_decode(text, start)
    except json.JSONDecodeError as error:
        if error.pos >= len(text.rstrip()) or error.msg.startswith("Unterminated"):
            raise Malformed("the JSON is cut off", len(text.rstrip()) - start) from None
        cause = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        if text.startswith(("#", "//", "/*"), error.pos):
            cause = "JSON has no comments"
        elif text[error.pos] in "]}" and text[: error.pos].rstrip().endswith(","):
            cause = "a comma stands before the closing bracket"
        elif cause == "expecting value":
            cause = f"expected a value, not {text[error.pos : error.pos + 12].partition('\n')[0]!r}"
        raise Malformed(f"invalid JSON in column {error.colno}: {cause}", error.pos - start) from None
    except RecursionError:
        raise Malformed("the JSON is nested too deeply") from None
    except Malformed:
        raise
    except ValueError:  # Python's own limit on the digits of an integer
        raise Malformed("a number is too large for any type") from None


def _after(pattern: re.Pattern[str], text: str, start: int) -> int:
    found = pattern.match(text, start)
    return found.end() if found else start


def decode(text: str) -> Any:
    """The one value in the text."""
    start = _after(_SPACE, text, 0)
    try:
        value, end = _value_at(text, start)
    except Malformed as error:
        line = text.count("\n", 0, start + error.offset) + 1
        raise InputError(f"line {line}: {error}") from None
    if text[end:].strip():
        raise InputError("there is more after the first JSON value; load_all reads files of many programs")
    return value


def pieces(text: str) -> Iterator[TopLevelValue]:
    """The values in the text, those of a top-level array one by one. Reading resumes after a broken one."""
    end = 0
    while (start := _after(_SPACE, text, end)) < len(text):
        try:
            value, end = _value_at(text, start)
        except Malformed as error:
            is_whole_file = end == 0 and text[start] == "["
            following = None if is_whole_file else _NEXT_RECORD.search(text, start)
            end = following.start() if following else len(text)
            if following and start + error.offset > end:  # it ran on into the next record
                error = Malformed("the JSON is cut off", len(text[start:end].rstrip()))
            yield TopLevelValue(start, error)
        else:
            if isinstance(value, list):
                yield from map(TopLevelValue, _members(text, start), value)
            else:
                yield TopLevelValue(start, value)


def _members(text: str, start: int) -> Iterator[int]:
    """Where each item of a well-formed array begins, or each key and value of an object."""
    end = start + 1
    while text[start := _after(_SEPARATORS, text, end)] not in "]}":
        yield start
        end = _value_at(text, start)[1]


def locate(text: str, start: int, path: Sequence[str | int]) -> int:
    """The offset of a nested value, given a path such as `("nodes", 3)` into the valid JSON at `start`."""
    for step in path:
        members = list(_members(text, start))
        if isinstance(step, str):
            step = 2 * [_value_at(text, key)[0] for key in members[::2]].index(step) + 1
        start = members[step]
    return start
