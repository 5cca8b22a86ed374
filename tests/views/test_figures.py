"""What a page says is what the API gives, and it points to the right parts of the source."""

import pickle
import re

import pytest
from support import ROOT, corpus, scene_in

import saturate as sat
from saturate.api.optimize import Optimizer
from saturate.passes import driver
from saturate.passes.effort import DEFAULT

x, y = sat.var("x", sat.u32), sat.var("y", sat.u32)


def own_view(result):
    return scene_in(result.egraph.to_html(targets=[]))["targets"][0]


def flat(pieces):
    return "".join(piece if isinstance(piece, str) else flat(piece[1]) for piece in pieces)


def texts_of(pieces):
    """By place, its longest mention."""
    found = {}
    for place, inner in (piece for piece in pieces if not isinstance(piece, str)):
        for key, text in [(place, flat(inner)), *texts_of(inner).items()]:
            found[key] = max(found.get(key, ""), text, key=len)
    return found


def sources_of_lines(result):
    """For each line of the listing that has one, the text of its place in the source."""
    view = own_view(result)
    texts, frame = texts_of([piece for line in view["source"]["lines"] for piece in line]), view["frames"][-1]
    places = ((line, frame["places"].get(str(eclass))) for line, eclass in frame["listing"])
    return [(line, texts[place].strip()) for line, place in places if place is not None]


@pytest.mark.parametrize("math", ["strict", "fast"])
def test_each_target_shows_its_own_result(math):
    program = sat.load(ROOT / "examples" / "nchw.sat")
    views = scene_in(sat.optimize(program, "rdna3", math=math).egraph.to_html())["targets"]
    assert [view["name"] for view in views] == ["rdna3", "agx"]
    for view in views:
        best, frame = sat.optimize(program, view["name"], math=math), view["frames"][-1]
        unit = best.target.machine.unit
        assert (view["cost"], frame["headline"]) == (f"{best.cost:g}", f"{best.cost:g} {unit}")
        assert view["before"].startswith(f"{best.baseline_cost:g} {unit}")
        assert [text for text, _ in frame["listing"]] == best.instructions


def test_an_iteration_costs_what_a_search_that_stopped_there_gives():
    program = sat.load(ROOT / "benchmarks" / "corpus" / "idioms.jsonl", "idx_swizzle")
    best, setting = (
        sat.optimize(program),
        Optimizer("rdna3", "default", "strict", None).setting(program, frozenset()),
    )
    egraph, frames = best.egraph, own_view(best)["frames"]
    for k in range(egraph.iterations):
        run = driver.run(setting, DEFAULT._replace(iterations=k, searching=None), None)
        assert egraph.cost(iteration=k) == run.code.cost
        assert frames[k]["headline"] == f"{run.code.cost:g} issue slots"
        assert f"modelled cost {run.code.cost:g} issue slots" in egraph.to_svg(iteration=k)
    assert egraph.cost(iteration=0) > egraph.cost() == best.cost


def test_what_the_search_by_behaviour_found_is_in_the_last_iteration():
    best = sat.optimize(sat.load(ROOT / "benchmarks" / "corpus" / "reports.jsonl", "hd_popcount"))
    *earlier, last = (
        {row.get("origin", "").partition(",")[0] for card in frame["cards"].values() for row in card["rows"]}
        for frame in own_view(best)["frames"]
    )
    assert "recognition" in last - set().union(*earlier)
    assert best.egraph.cost(iteration=0) > best.egraph.cost() == best.cost == 1


def test_an_alternative_is_priced_alone_and_within_the_program():
    """The multiply-add is the best for the sum alone, but the product is needed anyway."""
    frame = own_view(sat.optimize([x * y, x * y + x], "agx"))["frames"][-1]
    [row] = [row for row in frame["cards"][str(frame["outputs"][1])]["rows"] if row["emphasis"] == "chosen"]
    priced = {name: (cost, change) for name, cost, change in row["instructions"]}
    assert (priced["iadd"], priced["imadd"]) == ((4, 0), (4, 4))


@pytest.mark.parametrize("target", ["agx", "rdna3"])
def test_no_alternative_beats_an_optimal_extraction(target):
    changes = []
    for program in map(sat.from_json, corpus("idioms")[1::8]):
        best = sat.optimize(program, target)
        frame = own_view(best)["frames"][-1]
        assert all(str(eclass) in frame["cards"] for _, eclass in frame["listing"] if eclass is not None)
        rows = (
            row for card in frame["cards"].values() for row in card["rows"] if best.cost == best.lower_bound
        )
        changes += [
            change for row in rows for *_, change in row.get("instructions", ()) if change is not None
        ]
    assert min(changes) == 0 and max(changes) > 0


@pytest.mark.parametrize(
    ("signature", "value", "mnemonic"),
    [
        ("a: u32, b: u32", "a // 7", "v_lshrrev_b32"),
        ("a: u8, b: u8", "max(a, b)", "v_max"),
        ("a: u64, b: u64", "a & b", "v_and_b32"),
        ("a: i32x2, b: i32x2", "max(a, b)", "v_max_i32"),
        ("a: f32, b: f32", "floor(a)", "v_floor_f32"),
    ],
)
def test_a_line_leads_to_the_value_that_it_computes(signature, value, mnemonic):
    program = sat.parse(f"def f({signature}):\n    return ({value}) * b")
    best = sat.optimize(program, effort="fast")
    assert {text for line, text in sources_of_lines(best) if line.startswith(mnemonic)} == {value}
    assert "\n".join(map(flat, own_view(best)["source"]["lines"])) == sat.to_text(program)


def test_a_kernel_shows_the_slots_of_llvms_assembly(nhwc):
    view, egraph = own_view(nhwc), nhwc.egraph
    assert view["before"].startswith(f"{nhwc.baseline_cost:g} issue slots") and egraph.cost() == nhwc.cost
    for k, frame in enumerate(view["frames"]):
        assert frame["headline"] == f"{egraph.cost(iteration=k):g} issue slots"
        assert f"After: {frame['headline'].split()[0]} slots" in frame["assembly"]
    assert (
        egraph.cost("cdna3") == sat.compare(nhwc.kernels[0]._pricing.module.source_text, "cdna3").rows[0].cost
    )


@pytest.mark.parametrize("name", ["tg_conv_depthwise", "hip_box_filter", "tg_matvec_half"])
def test_the_blocks_add_up_to_the_kernels_costs(name):
    best = sat.optimize_kernel((ROOT / "benchmarks" / "kernels" / f"{name}.ll").read_text())
    html, [kernel] = best._repr_html_(), best.kernels
    slots = [float(figure) for figure in re.findall(r"Block \S+: (\S+) slot", html)]
    assert (sum(slots[::2]), sum(slots[1::2])) == pytest.approx((best.baseline_cost, best.cost), abs=0.3)
    assert slots[2:] or name == "tg_conv_depthwise"  # whose branches are gone
    for mnemonic in ("v_", "global_", "s_"):
        shown = len(re.findall(rf"^  <span[^>]*>{mnemonic}", html, re.MULTILINE))
        assert shown == (kernel.baseline_asm + kernel.asm).count(f"\n\t{mnemonic}")


def test_a_kernels_lines_lead_to_its_source_file(nhwc):
    reciprocals = [text for line, text in sources_of_lines(nhwc) if line.startswith("v_rcp")]
    assert reciprocals == (ROOT / "examples" / "nhwc.hip").read_text().replace("\n  ", "\n").splitlines()[5:7]


@pytest.mark.parametrize(
    "change",
    [
        lambda text: text.replace('checksum: "2', 'checksum: "3'),
        lambda text: text.replace("nhwc.hip", "gone.hip"),
        lambda text: re.sub(r",? !dbg !\d+", "", text),
    ],
    ids=["changed", "gone", "no debug information"],
)
def test_without_its_source_file_they_lead_to_its_ir(nhwc, change):
    best = sat.optimize_kernel(change(nhwc.kernels[0]._pricing.module.source_text), effort="fast")
    reciprocals = [text for line, text in sources_of_lines(best) if line.startswith("v_rcp")]
    assert len(reciprocals) == 2 and all(" = sdiv " in text for text in reciprocals)
    assert not re.search(r"!dbg \d", best.code)


def test_a_kernel_that_was_kept_says_that_its_e_graph_is_not_the_result():
    text = (ROOT / "benchmarks" / "kernels" / "tg_rope.ll").read_text()
    best = sat.optimize_kernel(text, effort="fast")
    view, candidate = own_view(best), best.egraph.cost()
    assert best.code == text and candidate > best.cost and view["cost"] == f"{best.cost:g}"
    assert (
        view["frames"][-1]["headline"]
        == f"{candidate:g} issue slots; the result is other code, at {best.cost:g}"
    )


def test_no_two_targets_of_a_view_have_one_name():
    own = sat.target("rdna3").with_cost("v_mul_lo_u32", 1)
    egraph = pickle.loads(pickle.dumps(sat.optimize(x * y, own, effort="fast"))).egraph
    usual, asked = (scene_in(egraph.to_html(targets))["targets"] for targets in (None, ["rdna3"]))
    assert [view["name"] for view in usual] == ["rdna3", "agx"]
    assert [(view["name"], view["frames"][-1]["headline"]) for view in asked] == [
        ("rdna3", "1 issue slot"),
        ("rdna3 (2)", "4 issue slots"),
    ]
