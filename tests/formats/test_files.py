import copy
import io
import json
import re

import pytest

from saturate.errors import InputError
from saturate.formats.files import load, load_all, read_programs, save
from saturate.ir.expr import var
from saturate.ir.program import Program
from saturate.ir.text.entries import Failure
from saturate.ir.text.json_format import from_json, to_json
from saturate.system import files
from saturate.system.files import write_text

RECORD = {
    "name": "row_col",
    "inputs": [{"name": "i", "type": "u32", "range": [0, 783]}],
    "nodes": [
        {"id": "width", "op": "const", "type": "u32", "value": 28},
        {"id": "row", "op": "floordiv", "type": "u32", "args": ["i", "width"]},
        {"id": "col", "op": "mod", "type": "u32", "args": ["i", "width"]},
    ],
    "outputs": ["row", "col"],
}
LINE = json.dumps(RECORD)
TEXT = "def row_col(i: u32[0, 783]):\n    row = i // 28\n    return row, i % 28\n"
ROW_COL = Program(divmod(var("i", "u32", (0, 783)), 28), name="row_col")


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(content, name="p.json"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return name

    return write


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", LINE),
        ("P.JSON", "\ufeff" + json.dumps(RECORD, indent=2).replace("\n", "\r\n")),
        ("p.jsonl", f"\n\n{LINE}\r\n  \n"),
        ("p.jsonl", json.dumps(RECORD, indent=0)),
        ("p", json.dumps([RECORD], indent="\t")),
        ("p.json", LINE.replace("u32", "UINT32").replace("28", '"0x1C"')),
        ("p.json", LINE.replace("28", "28.0").replace("783", "783.0")),
        ("p.json", json.dumps(RECORD | {"version": 1, "origin": {"a": [1]}})),
        ("p.sat", TEXT),
        ("P.SAT", "\ufeff# größe\r\n\r\n" + TEXT.replace("\n", "  # 行\r\n").replace("    ", "\t")),
        (
            "p.txt",
            TEXT.replace("u32", "U32").replace("28", "0x1c").replace("row ", "行 ").replace("row,", "行,"),
        ),
        ("p.py", TEXT.replace("u32", "uint32").rstrip().replace("\n", "\r")),
        ("p.sat", TEXT.replace("u32", "UInt32")),
    ],
)
def test_ordinary_files_read_as_the_clean_one(file, name, content):
    assert load(file(content, name)) == ROW_COL


@pytest.mark.parametrize("content", [LINE, "\ufeff" + TEXT])
def test_standard_input(monkeypatch, content):
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content.encode())))
    assert read_programs("-") == [ROW_COL]


def changed(*path_and_value):
    *path, last, value = path_and_value
    record = inner = copy.deepcopy(RECORD)
    for key in path:
        inner = inner[key]
    inner[last] = value
    return record


@pytest.mark.parametrize(
    ("record", "message"),
    [
        (changed("version", 2), "format version 2, and this release reads up to 1"),
        (changed("version", "1"), "'version' must be a positive integer"),
        (
            changed("nodes", 1, "op", "flordiv"),
            "node 'row': unknown operator 'flordiv'; did you mean 'floordiv'",
        ),
        (
            changed("nodes", 1, "args", ["i", "widht"]),
            "node 'row': unknown operand 'widht'; did you mean 'width'",
        ),
        (changed("nodes", 1, "args", ["i", "col"]), "node 'row': its operand 'col' comes after it"),
        (changed("nodes", 1, "args", ["i", "row"]), "node 'row': there is a cycle: 'row' -> 'row'"),
        (
            changed("nodes", 1, "args", ["i", 28]),
            "node 'row': an operand must be the name of an input or a node",
        ),
        (changed("nodes", 1, "args", ["i"]), "node 'row': floordiv takes 2 operands, not 1"),
        (changed("nodes", 1, "type", "i32"), "node 'row': floordiv gives u32 here, not i32"),
        (
            changed("nodes", 0, "type", "i32"),
            "node 'row': floordiv needs operands of one type, not u32 and i32",
        ),
        (changed("nodes", 1, "op", "add_fits"), "add_fits"),
        (changed("nodes", 0, "op", "Const"), "did you mean 'const'"),
        (changed("nodes", 2, "id", "row"), "node 'row': an earlier node has this name"),
        (changed("nodes", 0, "id", "i"), "node 'i': an earlier input has this name"),
        (changed("nodes", 0, "value", -1), "node 'width': -1 is outside u32"),
        (changed("nodes", 0, "value", 2.5), "node 'width': u32 needs an integer, not 2.5"),
        (changed("nodes", 0, 7), "nodes[0]: it must be a JSON object"),
        (changed("inputs", 0, "range", [9, 1]), "input 'i': the range of 'i' is empty"),
        (changed("inputs", 0, "type", "u33"), "input 'i': unknown type 'u33'; did you mean 'u32'"),
        (changed("outputs", ["rows"]), "unknown output 'rows'; did you mean 'row'"),
        (changed("outputs", []), "at least one output"),
        ({"name": "empty"}, "the key 'inputs' is missing"),
    ],
)
def test_a_bad_record_names_its_place_and_cause(record, message):
    with pytest.raises(InputError, match=re.escape(message)):
        from_json(record)


def test_a_fault_in_indented_json_has_the_line_of_its_node(file):
    text = json.dumps([RECORD, changed("nodes", 2, "op", "modulo")], indent=1)
    good, bad = read_programs(file(text))
    assert good == ROW_COL
    assert bad.error.startswith(f"p.json:{text[: text.index('modulo')].count('\n') - 1}: node 'col': unknown")


def test_bad_lines_of_a_batch_keep_their_places(file):
    lines = [
        LINE,
        LINE[: LINE.index('{"id')],
        LINE,
        "oops",
        "7",
        LINE.replace("28", "2 8"),
        "",
        LINE,
        LINE[:-9],
    ]
    entries = read_programs(file("\n".join(lines), "b.jsonl"))
    assert entries == [
        ROW_COL,
        Failure("row_col", "b.jsonl:2: the JSON is cut off"),
        ROW_COL,
        Failure("b.jsonl:4", "b.jsonl:4: invalid JSON in column 1: expected a value, not 'oops'"),
        Failure("b.jsonl:5", "b.jsonl:5: a program must be a JSON object, not 7"),
        Failure(
            "row_col", f"b.jsonl:6: invalid JSON in column {LINE.index('28') + 3}: expecting ',' delimiter"
        ),
        ROW_COL,
        Failure("row_col", "b.jsonl:9: the JSON is cut off"),
    ]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "p.json: there is no program"),
        (f"// rows\n{LINE}", "p.json:1: invalid JSON in column 1: JSON has no comments"),
        (LINE[:-1] + ",}", "a comma stands before the closing bracket"),
        ("[]", "p.json: there is no program"),
        ("[" * 200_000, "p.json:1: the JSON is nested too deeply"),
        (json.dumps(RECORD, indent=1)[:-30], "the JSON is cut off"),
        (LINE.replace("28", "9" * 5000), "p.json:1: a number is too large"),
        (LINE.replace('"value"', '"value": 1, "value"'), "p.json:1: the key 'value' stands twice"),
        (LINE.encode("utf-16"), "p.json:1: this is not UTF-8 text"),
        (b"\n\n\xe9", "p.json:3: this is not UTF-8 text"),
        (f"{LINE}\n{LINE}", "there are 2 programs; choose one"),
    ],
    ids=lambda value: value[-20:],
)
def test_a_bad_file_is_refused(file, content, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(file(content))


def test_missing_and_oversized_files_are_refused(file, monkeypatch):
    with pytest.raises(InputError, match=r"absent\.json: No such file"):
        load("absent.json")
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 100)
    with pytest.raises(InputError, match="larger than"):
        load(file(LINE))


def test_load_chooses_by_name(file):
    path = file(TEXT + "def broken(x): return x\n", "p.sat")
    assert load(path, "row_col") == ROW_COL
    with pytest.raises(InputError, match="did you mean 'row_col'"):
        load(path, "rowcol")
    with pytest.raises(InputError, match=r"p\.sat:4: the input 'x' needs a type"):
        load_all(path)


def test_written_records_carry_their_version_and_keep_names_apart():
    record = to_json(var("c0", "u8") + 1 + var("t1", "u8"))
    names = [x["name"] for x in record["inputs"]] + [node["id"] for node in record["nodes"]]
    assert record["version"] == 1
    assert len(set(names)) == len(names) == 5


def test_save_takes_expressions_and_refuses_an_unknown_suffix(tmp_path):
    save(ROW_COL.outputs, tmp_path / "p.sat")
    assert load(tmp_path / "p.sat") == Program(ROW_COL.outputs)
    with pytest.raises(InputError, match="must end in"):
        save(ROW_COL, tmp_path / "p.ll")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path, monkeypatch):
    def full_disk(path, data):
        path.write_text("half")
        raise OSError(28, "No space left on device")

    write_text(target := tmp_path / "out.s", "old")
    monkeypatch.setattr("pathlib.Path.write_bytes", full_disk)
    with pytest.raises(InputError, match="No space left"):
        write_text(target, "new")
    assert [(path, path.read_text()) for path in tmp_path.iterdir()] == [(target, "old")]


def test_a_write_keeps_links_and_permissions(tmp_path):
    (target := tmp_path / "real").touch(0o600)
    (link := tmp_path / "link").symlink_to(target)
    write_text(link, "new")
    assert (link.is_symlink(), target.read_text(), target.stat().st_mode & 0o777) == (True, "new", 0o600)
