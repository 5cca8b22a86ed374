import base64
import json
import re
import subprocess
import sys
from xml.etree import ElementTree

import pygraphviz
import pytest
from support import corpus, scene_in

import extract
import saturate as sat
from saturate.cli import main

SVG = "{http://www.w3.org/2000/svg}"


def cards(svg):
    """Each card's lines by class, as (kind, text, remark)."""
    groups = (g for g in ElementTree.fromstring(svg).iter(f"{SVG}g") if g.get("class") == "eclass")
    return {
        g.get("data-class"): [
            (line.get("class"), *[*(t.text for t in line.iter(f"{SVG}text")), ""][:2])
            for line in g.findall(f"{SVG}g")
        ]
        for g in groups
    }


def text_of(svg):
    return " ".join(t.text or "" for t in ElementTree.fromstring(svg).iter(f"{SVG}text"))


def picture_in(html):
    return base64.b64decode(re.search(r"base64,([^\"]*)", html)[1]).decode()


def test_the_output_shows_its_type_range_and_cost(conv):
    heads = [lines[0][1:] for lines in cards(conv.egraph.to_svg()).values()]
    [(title, cost)] = [head for head in heads if head[0].startswith("out 0")]
    low, high = map(int, re.search(r"u32 \[(\d+), (\d+)\]", title).groups())
    assert (low, high) == (0, (29 * 30 + 29) * 4)
    assert cost == f"cost {conv.cost:g}"


def test_the_highlighted_nodes_are_the_listing(conv):
    lines = [line for card in cards(conv.egraph.to_svg()).values() for line in card]
    marked = [remark for kind, _, remark in lines if kind == "enode chosen" and remark.startswith("v_")]
    assert sorted(marked) == sorted(x.split()[0] for x in conv.instructions if not x.startswith("v_mov"))


def test_another_target_highlights_its_own_instructions(conv):
    text = text_of(conv.egraph.to_svg("agx"))
    assert "iadd" in text and "v_" not in text
    assert f"on agx: modelled cost {sat.optimize(conv.program, 'agx').cost:g} cycles" in text


def test_the_replayed_iterations_match_the_engines_record(conv):
    egraph = conv.egraph
    assert egraph.iterations >= 1
    for iteration, recorded in enumerate(conv.stats.iterations[:-1]):
        snapshot = egraph._frame(None, iteration).snapshot
        assert (len(snapshot.classes), snapshot.node_count) == (recorded.classes, recorded.nodes)
    assert egraph.class_count == conv.stats.iterations[-1].classes
    assert "enode new" not in egraph.to_svg(iteration=0) and "enode new" in egraph.to_svg(iteration=1)


def test_a_large_graph_shows_the_extraction_first_and_counts_the_rest(conv):
    egraph = conv.egraph
    extracted = cards(egraph.to_svg(alternatives=False))
    svg = egraph.to_svg(max_classes=len(extracted) + 2)
    assert set(cards(svg)) > set(extracted) and len(cards(svg)) == len(extracted) + 2
    hidden = sum(c is None for k, c in enumerate(egraph._graph.constants) if egraph._graph.find(k) == k)
    assert f"Left out: {hidden - len(extracted) - 2} classes (none of them extracted)" in text_of(svg)
    assert f"({len(extracted) - 2} of them extracted)" in text_of(egraph.to_svg(max_classes=2))


@pytest.mark.parametrize(
    "options", [{"iteration": 99}, {"iteration": -1}, {"max_classes": 0}, {"target": "x"}]
)
def test_bad_options_are_refused(conv, options):
    with pytest.raises(sat.InputError):
        conv.egraph.to_svg(**options)


def test_graphviz_reads_the_dot_as_the_same_picture(conv):
    graph, svg = pygraphviz.AGraph(string=conv.egraph.to_dot()), conv.egraph.to_svg()
    assert {node[1:] for node in graph.nodes()} == set(cards(svg))
    assert graph.number_of_edges() == svg.count('class="edge"') > 0


def test_names_stay_text(marked_up):
    egraph, name = marked_up.egraph, marked_up.program.inputs[0].name
    drawn = pygraphviz.AGraph(string=egraph.to_dot()).draw(format="svg", prog="dot")
    for svg in (egraph.to_svg(), drawn):
        assert repr(name) in text_of(svg) and repr(marked_up.name) in text_of(svg)
    assert repr(name) in text_of(picture_in(marked_up.program._repr_html_()))
    for html in (egraph.to_html(), marked_up._repr_html_(), marked_up.program._repr_html_()):
        assert "<b id=" not in html


def test_an_input_named_like_a_class_stays_apart(marked_up):
    titles = [lines[0][1] for lines in cards(marked_up.egraph.to_svg()).values()]
    assert titles and all(re.search(r"e_\d", title) for title in titles)


@pytest.mark.parametrize("target", ["agx", "rdna3"])
def test_extract_reads_the_json(conv, target, tmp_path, capsys):
    result = sat.optimize(conv.program, target)
    (path := tmp_path / "egraph.json").write_text(json.dumps(result.egraph.to_json(target)))
    assert main(["extract", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cost"] == result.cost


def test_the_json_of_operators_holds_every_node(conv):
    document = conv.egraph.to_json()
    assert document["version"] == 1
    assert (len(document["nodes"]), len(document["class_data"])) == (
        conv.egraph.node_count,
        conv.egraph.class_count,
    )
    assert {"type": "u32", "range": "[0, 783]"} in document["class_data"].values()
    assert extract.extract_file(document, "greedy")["cost"] == 8 < len(conv.program.nodes)


def test_a_target_that_cannot_use_the_graph_is_named():
    a = sat.var("a", sat.f64)
    egraph = sat.optimize(a * a, "rdna3", effort="fast").egraph
    assert "agx has no f64" in scene_in(egraph.to_html())["targets"][1]["error"]
    with pytest.raises(sat.UnsupportedError, match="agx has no f64"):
        egraph.to_svg("agx")


@pytest.mark.parametrize("target", ["agx", "rdna3"])
def test_programs_of_every_kind_can_be_drawn(target):
    x, flag = sat.var("x", sat.i64), sat.var("flag", sat.bool_)
    plain = [sat.Program(outputs) for outputs in (x, flag, sat.f16(1.5), [x - x, x >> 3, sat.i8(x)])]
    for program in [*plain, *map(sat.from_json, corpus("idioms")[::12])]:
        result = sat.optimize(program, target, effort="fast")
        assert any(card[0][1].startswith("out 0") for card in cards(result.egraph.to_svg()).values())
        assert cards(picture_in(program._repr_html_()))
        assert extract.extract_file(result.egraph.to_json(target), "tree")["cost"] >= result.lower_bound


def test_a_deep_expression_shows_its_top():
    chain = x = sat.var("x", sat.u32)
    for _ in range(3000):
        chain = chain * chain + x
    assert "Left out: 5,971 values" in text_of(picture_in(chain._repr_html_()))


def test_what_a_notebook_stores_needs_no_kernel(conv):
    egraph = conv.egraph
    for shown in (egraph, egraph.widget(targets=["agx"], max_classes=60)):
        data, _ = shown._repr_mimebundle_()
        assert set(data) == {"text/html", "image/svg+xml", "text/plain"}
        assert cards(picture_in(data["text/html"])) == cards(data["image/svg+xml"]) != {}


def test_a_verdict_reads_as_a_sentence(conv):
    proved = conv.verify()
    assert repr(proved) == str(proved) and "for all inputs" in proved._repr_html_()
    tested = sat.Verdict("<b>", "tested", "samples", 1000, caveats=("a < b",))._repr_html_()
    assert all(part in tested for part in ("&lt;b&gt;", "on 1,000 inputs, but not proved", "<li>a &lt; b"))
    wrong = sat.Counterexample({"x": 1}, {"x": sat.u32}, 2, 3, sat.u32)
    assert repr(wrong) in sat.Verdict("rule", "refuted", "samples", 1, wrong)._repr_html_()
    assert repr(conv.stats).split()[:2] == ["iteration", "nodes"]


@pytest.mark.parametrize(
    ("suffix", "start"), [("html", "<!DOCTYPE"), ("SVG", "<svg"), ("dot", "digraph"), ("json", '{"version"')]
)
def test_view_writes_the_format_that_the_suffix_names(tmp_path, suffix, start):
    (source := tmp_path / "p.sat").write_text("def f(i: u32[0, 99]):\n    return i // 7\n")
    assert main(["view", str(source), "-t", "agx", "-o", str(page := tmp_path / f"page.{suffix}")]) == 0
    assert page.read_text().startswith(start)


@pytest.mark.parametrize(
    ("output", "options", "message"),
    [
        ("page.png", [], "must end in"),
        ("page.html", [], "choose one, as in --name 'f'"),
        ("page.html", ["--name", "gg"], "did you mean 'g'"),
        ("missing/page.html", ["--name", "f"], "can't be written"),
        ("p.json", ["--name", "f"], "the program's own file"),
    ],
)
def test_view_refuses_without_writing(tmp_path, capsys, output, options, message):
    sat.save(
        [sat.Program(sat.var("x", sat.u32) + 1, name=name) for name in "fg"], source := tmp_path / "p.json"
    )
    assert main(["view", str(source), "-t", "agx", "-o", str(tmp_path / output), *options]) == 2
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [source] and len(sat.load_all(source)) == 2


def test_importing_loads_no_drawing_library():
    heavy = {"anywidget", "pandas", "pygraphviz"}
    check = f"import sys, saturate, saturate.api.compare; print(set(sys.modules) & {heavy})"
    assert subprocess.check_output([sys.executable, "-c", check], text=True) == "set()\n"
