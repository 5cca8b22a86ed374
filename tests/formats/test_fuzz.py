"""A damaged file is read, or refused with its name. FUZZ_RUNS sets how many are tried."""

import json
import os
import random
import re
from pathlib import Path

import pytest
from formats.awkward_programs import awkward_program

from saturate.errors import SaturateError
from saturate.formats.files import read_programs
from saturate.ir.text.entries import Failure
from saturate.ir.text.json_format import from_json, to_json
from saturate.ir.text.printer import to_text

RUNS = int(os.environ.get("FUZZ_RUNS", "250"))
PROGRAMS = [awkward_program(seed, size=10) for seed in range(20)]
SAMPLES = {
    ".json": [
        json.dumps([to_json(p)] if k % 3 else to_json(p), indent=k % 2 or None)
        for k, p in enumerate(PROGRAMS)
    ],
    ".sat": [
        *map(to_text, PROGRAMS[:8]),
        "N = 4, 2\ndef _h(a, k):\n return a >> N[0] * k\ndef f(a: u32[0, 9], b: bool) -> tuple[u32, f32]:\n"
        " s: u32 = 0\n for k in range(u8.bits):\n  if k != 2 and not k > 5:\n   s += _h(a, k ** 2)\n"
        " return select(b, s, 1 if N else 2), bitcast(cast(a, i32), f32)",
    ],
    ".ll": (Path(__file__).parent / "fuzz_seeds.ll").read_text().split("\n\n"),
}
INSERTS = [
    *'()[]{}<>",:.-*@%\n\0\\é',
    "null",
    "true",
    "1e999",
    "NaN",
    "9" * 30,
    "0",
    "-1",
    "[]",
    "{}",
    '""',
    "()",
]
INSERTS += ["i1", "i7", "i128", "ptr", "half", "poison", "u8", "f16", "range", "None", "0.5", "\n  "]


def damaged(text, rng):
    pieces = re.findall(r'"\w*"|[%@]?[\w.]+|\s+|.', text)
    words = [piece for piece in pieces if len(piece.strip()) > 1]
    for _ in range(rng.choice([1, 1, 1, 2, 4])):
        at, word = rng.randrange(len(pieces)), rng.choice(words)
        other = rng.choice(rng.choice([INSERTS, words]))
        match rng.randrange(8):
            case 0:
                pieces[at] = ""
            case 1:
                pieces.insert(at, other)
            case 2:
                pieces = pieces[: at + 1]
            case 3 | 4:
                pieces = [other if piece == word else piece for piece in pieces]
            case _:
                pieces[rng.choice([k for k, piece in enumerate(pieces) if piece == word] or [at])] = other
    return "".join(pieces)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("suffix", SAMPLES)
def test_damaged_files_are_read_or_refused(tmp_path, suffix):
    path, read, refused = tmp_path / f"damaged{suffix}", 0, 0
    for seed in range(RUNS):
        rng = random.Random(seed)
        path.write_text(damaged(rng.choice(SAMPLES[suffix]), rng), "utf-8")
        try:
            entries = read_programs(path)
        except SaturateError as error:
            entries = [Failure("", str(error))]
        for entry in entries:
            if isinstance(entry, Failure):
                assert entry.error.startswith(f"{path}:")
                assert "\n" not in entry.error
                refused += 1
            else:
                assert from_json(to_json(entry)) == entry
                read += 1
    assert read > RUNS / 20 and refused > RUNS / 2
