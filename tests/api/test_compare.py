import base64
import csv
import io
import json
import pickle
import re
from xml.etree import ElementTree

import pytest
from support import ROOT

import saturate as sat
from saturate.api.compare import compare
from saturate.cli import main

TARGETS = ["agx", "rdna3"]
SOURCE = """
def offset(i: u32[0, 783]):
    return i // 28 * 30 + i % 28

def square(a: f64):
    return a * a

def blend(a: u32, b: u32):
    return a * 5 + b
"""
NHWC = (ROOT / "examples" / "nhwc.ll").read_text()
x = sat.var("x", sat.u32)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    (path := tmp_path_factory.mktemp("compare") / "programs.sat").write_text(SOURCE)
    return path


@pytest.fixture(scope="module")
def comparison(path):
    return compare(sat.load_all(path), TARGETS, effort="fast")


def test_rows_hold_what_optimize_finds(comparison, path):
    assert [(row.name, row.target) for row in comparison] == [
        (name, target) for name in ("offset", "square", "blend") for target in TARGETS
    ]
    for row in comparison.to_json()[:2]:
        record = sat.optimize(sat.load_all(path)[0], row["target"], effort="fast").to_json()
        del record["seconds"]
        assert {key: row[key] for key in record} == record
    assert pickle.loads(pickle.dumps(comparison)).rows == comparison.rows


@pytest.mark.slow
def test_several_processes_give_the_same_rows(comparison, path):
    parallel = compare(sat.load_all(path), TARGETS, effort="fast", jobs=2)
    assert [row._replace(seconds=0) for row in parallel] == [row._replace(seconds=0) for row in comparison]


def test_a_refusal_costs_one_row(comparison):
    [refused] = [row for row in comparison if row.error]
    assert (refused.name, refused.target, refused.cost) == ("square", "agx", None)
    assert "square on agx: agx has no f64" in str(comparison)


def test_totals_count_only_programs_that_every_target_took(comparison):
    total = sum(row.cost for row in comparison if row.target == "rdna3" and row.name != "square")
    assert re.search(rf"total of 2 .*\n +rdna3 +\d+ +{total:g} ", str(comparison))


def test_every_table_says_that_units_differ(comparison):
    for text in (str(comparison), comparison.to_html()):
        assert "Units differ" in text and "rdna3: issue slots" in text and "e-graph that was built" in text


def test_expressions_are_one_program_and_its_listings_stand_side_by_side():
    comparison = compare([x * 5, x + 1], TARGETS, effort="fast")
    left, right = (re.escape(row.asm.splitlines()[0]) for row in comparison)
    assert re.search(f"{left} +{right}", comparison.to_text(width=200))
    assert not re.search(left, comparison.to_text(listings=False))


def test_the_chart_draws_each_gain_with_the_largest_first(comparison):
    svg = ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]*)', comparison.to_html())[1]))
    wholes, bars = ([float(x.get("width")) for x in svg if x.get("class") == k] for k in ("baseline", "gain"))
    order = ["offset", "blend", "square"]
    rows = sorted((row for row in comparison if not row.error), key=lambda row: order.index(row.name))
    gains = [1 - row.cost / row.baseline_cost for row in rows]
    assert [row.gain for row in rows] == gains
    assert [bar / whole for bar, whole in zip(bars, wholes, strict=True)] == pytest.approx(gains, abs=0.01)


def test_each_use_is_named_in_its_own_unit(comparison):
    agx, rdna3 = comparison.rows[:2]
    assert f"{agx.usage['slots']} issue slots, {agx.usage['ic']} IC-pipe cycles\n" in str(comparison)
    assert re.search(rf"rdna3 .* {rdna3.usage['cycles']} issue slots\n", str(comparison))


def test_csv_and_dataframe_agree_with_the_rows(comparison):
    records, frame = list(csv.DictReader(io.StringIO(comparison.to_csv()))), comparison.to_dataframe()
    assert list(frame.columns) == list(records[0])
    assert [record["asm"] for record in records] == [row.asm or "" for row in comparison]
    assert frame.cost.dropna().tolist() == [row.cost for row in comparison if not row.error]
    assert float(records[0]["usage_ic"]) == comparison.rows[0].usage["ic"] and records[1]["usage_ic"] == ""


@pytest.mark.parametrize("name", ["=1+1", "+1", "-1", "@SUM(1)", "\t=1", "\r=1", " =1"])
def test_a_name_is_no_formula_in_csv(name):
    text = compare(sat.Program(x, name=name), "agx", effort="fast").to_csv()
    assert list(csv.reader(io.StringIO(text, newline="")))[1][0] == f"'{name}"


def test_a_name_is_no_markup():
    comparison = compare(sat.Program(x, name="[red]<i>\x1b[2J"), "agx", effort="fast")
    assert "[red]<i>" in str(comparison) and "\x1b" not in str(comparison)
    assert "&lt;i&gt;" in comparison.to_html() and "<i>" not in comparison.to_html()


def test_extractors_share_one_e_graph():
    i = sat.var("i", sat.u32, range=(0, 783))
    outputs = [i * 11, i * 22 + 1, i * 45, i // 28]
    tree, greedy, exact = compare(outputs, "agx", extractors=["tree", "greedy", "exact"])
    assert (tree.extractor, tree.stop_reason) == ("tree", "heuristic")
    assert exact.lower_bound <= exact.cost <= greedy.cost <= tree.cost
    assert exact.cost < tree.cost and exact.cost == sat.optimize(outputs, "agx").cost


@pytest.mark.parametrize("extractors", [None, "greedy"])
def test_a_result_without_a_listing_keeps_its_figures(extractors):
    small = sat.target("rdna3").extended("machine(registers=2)")
    comparison = compare([x + k for k in range(1, 5)], ["rdna3", small], extractors=extractors, effort="fast")
    roomy, tight = comparison
    assert (tight.target, tight.asm, tight.cost) == ("rdna3 (2)", None, roomy.cost)
    assert "no listing" in str(comparison) and "no listing" in comparison.to_html()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"targets": ["rdna33"]}, "did you mean"),
        ({"targets": []}, "no target"),
        ({"extractors": ["greed"]}, "did you mean 'greedy'"),
        ({"effort": "most"}, "unknown effort"),
        ({"math": "loose"}, "unknown math"),
        ({"time_limit": 0}, "time limit"),
        ({"programs": []}, "no program"),
        ({"programs": NHWC, "extractors": "tree"}, "not for whole kernels"),
    ],
)
def test_a_bad_option_fails_once(options, message):
    with pytest.raises(sat.InputError, match=message):
        compare(**{"programs": x} | options)


def test_the_command_prints_each_format(path, comparison, capsys):
    command = ["compare", str(path), "--targets", "agx,rdna3", "--effort", "fast", "--jobs", "1"]

    def printed(*options):
        assert main([*command, *options]) == 1  # for the program that agx refuses
        return capsys.readouterr().out

    assert printed() == f"{comparison}\n"
    costs = [json.loads(line)["cost"] for line in printed("--json").splitlines()]
    assert costs == [row.cost for row in comparison]
    assert len(list(csv.DictReader(io.StringIO(printed("--csv"))))) == len(comparison)
    assert comparison.to_html() in printed("--html")
    assert "offset on agx, greedy:" in printed("--extractors", "--listings")


def test_an_unreadable_program_does_not_cost_the_others(tmp_path, capsys):
    good = json.dumps(sat.to_json(sat.Program(x + 1, name="good")))
    (path := tmp_path / "two.jsonl").write_text(f'{{"name": "bad", "origin": "amdgpu_kernel"}}\n{good}\n')
    assert main(["compare", str(path), "-t", "agx", "--json", "--jobs", "1"]) == 1
    bad, fine = map(json.loads, capsys.readouterr().out.splitlines())
    assert (bad["name"], bad["cost"], fine["name"], fine["error"]) == ("bad", None, "good", None)
    assert "two.jsonl" in bad["error"]


def test_a_kernel_is_compiled_for_each_amd_target():
    comparison = compare(NHWC, effort="fast")
    processors = {"rdna3": "gfx1100", "rdna4": "gfx1201", "cdna3": "gfx942"}
    assert [(row.name, row.target) for row in comparison] == [("nhwc", target) for target in processors]
    for row in comparison:
        text = re.sub(r' "target-features"="[^"]*"', "", NHWC).replace("gfx1100", processors[row.target])
        best = sat.optimize_kernel(text, effort="fast")
        assert (row.baseline_cost, row.cost, row.asm) == (best.baseline_cost, best.cost, best.kernels[0].asm)
    assert "counted in LLVM's assembly" in str(comparison) and "unoptimized" not in str(comparison)


def test_the_command_takes_kernels_beside_programs_and_bad_modules(tmp_path, capsys):
    (broken := tmp_path / "broken.ll").write_text(NHWC.replace("ret void", "ret"))
    files = [ROOT / "examples" / "nhwc.ll", broken, ROOT / "examples" / "nchw.sat"]
    options = ["-t", "rdna3,agx", "--effort", "fast", "--json", "--jobs", "1"]
    assert main(["compare", *map(str, files), *options]) == 1
    kernel, refused, bad, *program = map(json.loads, capsys.readouterr().out.splitlines())
    assert kernel["gain"] > 0.5 and "agx is no target for whole kernels" in refused["error"]
    assert bad["error"].count("broken.ll") == 1
    assert [(row["name"], row["error"]) for row in program] == [("nchw", None)] * 2


@pytest.mark.parametrize(
    ("other", "are_kernels"),
    [
        ("amdgpu_kernel void @one(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p  ret void }", True),
        ("i32 @one(i32 %x) { ret i32 %x }", False),
    ],
)
def test_only_an_ordinary_function_makes_a_module_count_as_programs(tmp_path, capsys, other, are_kernels):
    (path := tmp_path / "two.ll").write_text(f"{NHWC}\ndefine {other}\n")
    main(["compare", str(path), "-t", "rdna3", "--effort", "fast", "--json", "--jobs", "1"])
    rows = {row["name"]: row for row in map(json.loads, capsys.readouterr().out.splitlines())}
    assert (rows["nhwc"]["error"] is None, rows["one"]["lower_bound"] is None) == (are_kernels, are_kernels)
