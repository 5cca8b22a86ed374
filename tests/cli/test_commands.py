import gzip
import io
import json
import sys

import pytest
from support import corpus

import saturate as sat
from saturate.cli import main

TEXT = "def row_col(i: u32[0, 783]):\n    return i // 28 * 1, i % 28\n"


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Runs the command among the given files; gives its status, output and messages."""
    monkeypatch.chdir(tmp_path)

    def run(line, **files):
        for name, content in {"a_sat": TEXT, **files}.items():
            (tmp_path / name.replace("_", ".")).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return main(line.split()), *capsys.readouterr()

    return run


def records(output):
    return [json.loads(line) for line in output.splitlines()]


def test_a_person_sees_the_program_its_listing_and_the_cost(cli):
    status, output, _ = cli("optimize a.sat --target rdna3 --explain")
    assert status == 0
    assert output.startswith("program:\n")
    for part in (
        "\non rdna3:\n",
        "i // 28",
        "v_mad_i32_i24",
        "modelled cost 3",
        "saturate's own unoptimized expansion",
        "in this e-graph",
        "mul_one",
    ):
        assert part in output


def test_json_with_verification(cli):
    status, output, _ = cli("optimize a.sat --target AGX --effort fast --math contract --verify --json")
    [record] = records(output)
    assert status == 0
    assert (record["name"], record["target"], record["verified"]) == ("row_col", "agx", "proved")
    assert {"cost", "asm", "seconds", "baseline_cost", "lower_bound", "stop_reason"} <= record.keys()


def test_standard_input(cli, monkeypatch):
    monkeypatch.setattr(
        sys, "stdin", io.TextIOWrapper(io.BytesIO(json.dumps(sat.to_json(sat.parse(TEXT))).encode()))
    )
    assert records(cli("optimize - -t rdna3 --json")[1])[0]["cost"] == 3


@pytest.mark.parametrize("jobs", [1, 2])
def test_one_bad_program_in_a_batch_costs_only_itself(cli, jobs):
    good, other = corpus("traps")[:2]
    bad = {**good, "name": "bad", "outputs": ["nowhere"]}
    lines = "\n".join([json.dumps(good), json.dumps(bad), "{broken", json.dumps(other)])
    status, output, errors = cli(f"optimize b.jsonl -t agx --json --jobs {jobs}", b_jsonl=lines)
    assert status == 1
    assert ["asm" in record for record in records(output)] == [True, False, False, True]
    assert "b.jsonl:2" in errors
    assert "nowhere" in errors


@pytest.mark.parametrize(
    ("line", "files", "expected_status", "message"),
    [
        ("optimize a.sat -t rdna", {}, 2, "unknown target 'rdna'; did you mean"),
        ("optimize nothing.json -t agx", {}, 2, "nothing.json"),
        (
            "optimize b.sat -t agx",
            {"b_sat": "def f(x: u32, y: f32):\n    return x + y"},
            1,
            "b.sat:2: add needs",
        ),
        ("optimize b.sat -t agx", {"b_sat": "def f(x: f64):\n    return x + 1"}, 1, "f: agx has no f64"),
        ("optimize a.sat -t agx --rules r.rules", {"r_rules": "x = var(u8)\nbad: x + 1 = x"}, 2, "r.rules:2"),
        ("extract e.json", {"e_json": "[1,"}, 2, "e.json"),
    ],
)
def test_bad_input_gets_one_message(cli, line, files, expected_status, message):
    status, output, errors = cli(line, **files)
    assert status == expected_status
    assert output == ""
    assert message in errors
    assert len(errors.splitlines()) == 1


def test_simplify_prints_programs(cli):
    [record] = records(cli("simplify a.sat --json")[1])
    assert len(sat.from_json(record).nodes) == 2
    assert sat.parse(cli("simplify a.sat")[1]) == sat.from_json(record)


def test_prove_gives_a_line_a_rule(cli):
    rules = "x = var(u8)\nright: x + x = x << 1\nwrong: x * 2 >> 1 = x\n"
    status, output, _ = cli("prove r.rules --json -j1", r_rules=rules)
    assert status == 1
    assert [(each["name"], each["status"]) for each in records(output)] == [
        ("right", "proved"),
        ("wrong", "refuted"),
    ]


def test_extract_reads_compressed_files(cli):
    nodes = {
        "dear": {"op": "f", "children": [], "eclass": "a", "cost": 5},
        "cheap": {"op": "g", "children": ["leaf"], "eclass": "a", "cost": 1},
        "leaf": {"op": "x", "children": [], "eclass": "b"},
    }
    content = gzip.compress(json.dumps({"nodes": nodes, "root_eclasses": ["a"]}).encode())
    [record] = records(cli("extract e.json.gz --json", e_json_gz=content)[1])
    assert (record["cost"], record["lower_bound"], record["choices"]) == (2, 2, {"a": "cheap", "b": "leaf"})


def test_pcode_prints_a_program_or_an_error(cli):
    status, output, _ = cli("pcode v_add3_u32 v_readlane_b32 --arch rdna3 --json")
    program, failure = records(output)
    assert status == 1
    assert sat.from_json(program).evaluate(S0=1, S1=2, S2=3) == [6]
    assert failure.keys() == {"name", "error"}
