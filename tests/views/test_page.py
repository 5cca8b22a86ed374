"""An e-graph's page in headless Chromium."""

import random

import pytest
from playwright.sync_api import expect
from support import ROOT, scene_in

import saturate as sat

pytestmark = pytest.mark.slow

IS_INSIDE = """cards => cards.every(card => {
    const [box, view] = [card, card.closest('.sat-canvas')].map(item => item.getBoundingClientRect());
    return box.left >= view.left && box.right <= view.right
        && box.top >= view.top && box.bottom <= view.bottom;
})"""


@pytest.fixture
def open_page(open_html):
    def opened(html, *size, **options):
        page = open_html(html, *size, **options)
        page.locator(".eclass").first.wait_for()
        return page

    return opened


@pytest.fixture(scope="module")
def html(conv):
    return conv.egraph.to_html()


def classes_on(page):
    return set(page.locator(".eclass").evaluate_all("cards => cards.map(card => card.dataset.class)"))


def camera_of(page):
    return page.locator(".sat-paper").get_attribute("style")


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_all_of_a_large_program_can_be_reached(open_page):
    best = sat.optimize(
        sat.load(ROOT / "benchmarks/corpus/large.jsonl", "tg_large_conv_bf16_soft"), effort="fast"
    )
    page = open_page(html := best.egraph.to_html(targets=[]))
    frame, first = scene_in(html)["targets"][0]["frames"][-1], classes_on(page)
    lines, selected = page.locator(".sat-listing .sat-line"), page.locator(".eclass.sat-selected")
    assert lines.all_text_contents() == best.instructions and len(best.instructions) > 818
    assert page.locator(".eclass").evaluate_all(IS_INSIDE) and len(first) <= 30

    def is_at(eclass):
        expect(selected).to_have_attribute("data-class", str(eclass))
        return selected.evaluate_all(IS_INSIDE)

    computed = [(k, eclass) for k, (_, eclass) in enumerate(frame["listing"]) if eclass is not None]
    for k, eclass in (visits := [*computed[100::200], computed[-1]]):
        lines.nth(k).click()
        assert is_at(eclass)
    for _, eclass in reversed(visits[:-1]):
        page.get_by_role("button", name="Back").click()
        assert is_at(eclass)
    page.get_by_role("button", name="Back").click()
    assert classes_on(page) == first
    page.get_by_role("button", name="Forward").click()
    assert is_at(visits[0][1])

    page.get_by_label("Go to an output").select_option(f"out {len(frame['outputs']) - 1}")
    assert is_at(frame["outputs"][-1])
    for words, eclass in [
        ("out 3", frame["outputs"][3]),
        *((f"e{k}", k) for k in list(frame["cards"])[::-500]),
    ]:
        page.get_by_label("Search").fill(words)
        press(page, "Enter")
        assert is_at(eclass)
    page.get_by_label("Search").fill("V_CNDMASK")
    press(page, "Enter", "Enter", "Enter", "Shift+Enter")
    assert is_at([eclass for text, eclass in frame["listing"] if "v_cndmask" in text][1])


def test_it_expands_and_collapses(open_page, html):
    page = open_page(html)
    first, output = classes_on(page), page.locator(".eclass", has_text="out 0")
    output.get_by_role("button", name="Collapse").click()
    assert len(classes_on(page)) == 1 < len(first)
    output.get_by_role("button", name="Expand").click()
    assert classes_on(page) == first
    output.get_by_role("button", name="Expand").click()
    assert classes_on(page) > first
    rows = output.locator(".enode").count()
    output.get_by_role("button", name="more form").click()
    assert rows < output.locator(".enode").count() == page.locator(".sat-forms tbody").count()
    output.locator(".head").dblclick(position={"x": 9, "y": 9})
    assert len(classes_on(page)) == 1
    press(page, "o", "x")
    expect(page.locator(".enode.plain")).to_have_count(0)


def test_its_figures_follow_the_target_and_the_iteration(open_page):
    program = sat.load(ROOT / "benchmarks/corpus/idioms.jsonl", "idx_conv_pad")
    egraph, on_agx = sat.optimize(program).egraph, sat.optimize(program, "agx")
    page = open_page(egraph.to_html())
    page.get_by_label("Iteration", exact=True).fill("0")
    expect(page.locator(".sat-headline")).to_have_text(
        f"at iteration 0: {egraph.cost(iteration=0)} issue slots"
    )
    expect(page.locator(".head", has_text="out 0")).to_be_visible()
    expect(page.locator(".enode.new")).to_have_count(0)
    page.get_by_role("button", name=f"agx: {on_agx.cost}").click()
    expect(page.locator(".sat-headline")).to_have_text(f"after: {on_agx.cost} cycles on the busier pipe")
    expect(page.locator(".sat-before")).to_contain_text(f"before: {on_agx.baseline_cost} cycles")
    expect(page.locator(".sat-listing .sat-line")).to_have_text(on_agx.instructions)
    expect(page.locator(".enode.chosen", has_text="v_")).to_have_count(0)


def test_a_selection_in_one_pane_shows_in_the_others(open_page, html):
    page = open_page(html)
    value = page.locator(".sat-source [data-place]").filter(has_text="i // 28").last
    line = page.locator(".sat-listing .sat-line", has_text="v_lshrrev_b32")
    card = page.locator(".eclass", has_text="v_lshrrev_b32")
    for clicked, x in ((value, 18), (line, 50), (card, 9)):
        clicked.click(position={"x": x, "y": 7})
        expect(page.locator(".sat-source .sat-selected")).to_have_text("i // 28")
        expect(page.locator(".sat-listing .sat-selected")).to_have_text(line.text_content())
        expect(page.locator(".eclass.sat-selected")).to_contain_text("u32 [0, 27]")
        expect(page.locator(".sat-instruction").first.locator("td")).to_have_text(
            ["v_lshrrev_b32", "2", "extracted"]
        )
        expect(page.locator(".sat-forms tbody", has_text="i // 28")).to_contain_text("no usable instruction")
        press(page, "Escape")
        expect(page.locator(".sat-selected")).to_have_count(0)
    card.click(position={"x": 9, "y": 7})
    page.get_by_role("button", name="agx").click()
    expect(page.locator(".sat-source .sat-selected")).to_have_text("i // 28")


def test_a_kernel_shows_its_assembly_beside_its_source(open_page, nhwc):
    page = open_page(nhwc.egraph.to_html())
    page.get_by_role("button", name="Assembly").click()
    expect(page.locator(".sat-blocks thead th")).to_have_text(
        [f"Before: {nhwc.baseline_cost:g} slots", f"After: {nhwc.cost:g} slots"]
    )
    before, after = (page.locator(f".sat-block td:nth-child({k})") for k in (1, 2))
    after.get_by_text("v_rcp").last.click()
    expect(page.locator(".sat-source .sat-selected")).to_contain_text("int image = i / channels / pixels")
    expect(before.locator(".sat-selected", has_text="v_mul_hi_u32").first).to_be_attached()
    expect(page.locator(".sat-listing .sat-related", has_text="v_rcp")).to_have_count(1)
    page.get_by_label("Search").fill("global_load")
    press(page, "Enter")
    expect(before.locator(".sat-found")).to_be_in_viewport()
    page.locator(".sat-listing .sat-line", has_text="v_cvt_u32_f32").first.click()
    page.locator(".sat-details div", has_text="Goes into a renaming").get_by_role("button").click()
    expect(page.locator(".sat-details")).to_contain_text("quotient_")


@pytest.mark.parametrize("size", [(1500, 900), (800, 600)])
def test_the_first_view_is_whole_and_readable(open_page, html, size):
    cards = open_page(html, *size).locator(".eclass")
    assert cards.evaluate_all(IS_INSIDE) and cards.first.locator(".head").bounding_box()["height"] >= 15
    boxes = [card.bounding_box() for card in cards.all()]
    for k, a in enumerate(boxes):
        for b in boxes[:k]:
            sides = (("x", "width"), ("y", "height"))
            assert any(a[at] + a[span] <= b[at] or b[at] + b[span] <= a[at] for at, span in sides)


def test_it_pans_and_zooms_and_stepping_keeps_that(open_page, html):
    page = open_page(html)
    box = page.locator(".head", has_text="out 0").bounding_box
    fitted = box()
    page.mouse.move(300, 100)
    page.mouse.down()
    page.mouse.move(400, 150, steps=4)
    page.mouse.up()
    assert (box()["x"] - fitted["x"], box()["y"] - fitted["y"]) == pytest.approx((100, 50), abs=1)
    page.get_by_label("Zoom in").click()
    assert box()["width"] == pytest.approx(1.3 * fitted["width"], abs=1)
    camera, moved = camera_of(page), box()
    for label in ("Previous iteration", "Previous iteration", "Next iteration", "Next iteration"):
        page.get_by_label(label).click()
        assert camera_of(page) == camera
        assert (box()["x"], box()["y"]) == pytest.approx((moved["x"], moved["y"]), abs=1)
    page.mouse.move(300, 300)
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    expect(page.locator(".sat-paper")).not_to_have_attribute("style", camera)
    page.get_by_text("Fit", exact=True).click()
    assert box() == pytest.approx(fitted, abs=1)


def test_the_panes_can_be_resized(open_page, html):
    page = open_page(html)
    details, canvas = (page.locator(f".sat-{name}").bounding_box for name in ("details", "canvas"))
    width, height, bar = (
        details()["width"],
        canvas()["height"],
        page.get_by_label("Resize the details").bounding_box(),
    )
    page.mouse.move(bar["x"] + 2, bar["y"] + 50)
    page.mouse.down()
    page.mouse.move(bar["x"] - 148, bar["y"] + 50, steps=3)
    page.mouse.up()
    page.get_by_label("Resize the picture").press("ArrowUp")
    assert (details()["width"], canvas()["height"]) == pytest.approx((width + 150, height - 40), abs=2)


def test_the_keyboard_alone_will_do(open_page, html, conv):
    page, reached = open_page(html), set()
    selected, focused = page.locator(".eclass.sat-selected"), page.locator(".sat-viewer :focus")
    for _ in range(19):
        press(page, "Tab")
        reached.add(focused.get_attribute("aria-label") or focused.text_content())
    assert {"Search", "Iteration", "E-graph", "Source", "Listing", "Resize the source", "Fit"} <= reached

    page.get_by_label("Listing").press("End")
    expect(selected).to_contain_text("out 0")
    page.get_by_label("Source", exact=True).press("Home")
    expect(selected).to_contain_text("input")
    page.get_by_label("E-graph").press("Escape")
    press(page, "ArrowRight", "ArrowRight")
    expect(selected).not_to_contain_text("out 0")
    press(page, "ArrowLeft", " ")
    assert len(classes_on(page)) == 1
    press(page, "Enter", "[")
    expect(page.get_by_role("status")).to_contain_text(f"After iteration {conv.egraph.iterations - 1}")
    press(page, "t")
    expect(page.locator(".sat-headline")).to_contain_text("busier pipe")
    press(page, "Backspace")
    expect(page.locator(".sat-headline")).to_contain_text("issue slots")
    press(page, "/", "t", "0", "x")
    expect(page.get_by_label("Search")).to_have_value("t0x")
    press(page, "Escape", "?")
    expect(page.locator(".sat-keys")).to_be_visible()


def test_no_sequence_of_keys_loses_the_picture(open_page, html):
    page, choose = open_page(html), random.Random(0).choice
    keys = [*"afotx[[]]0+ ", "Enter", "Enter", "Backspace", "Shift+Backspace", "Escape", "End"]
    keys += ["ArrowUp", "ArrowDown", "ArrowLeft", "ArrowRight"] * 3
    for _ in range(30):
        page.locator(choose([".sat-canvas", ".sat-canvas", ".sat-source", ".sat-listing"])).focus()
        press(page, *(choose(keys) for _ in range(8)))
        assert classes_on(page) and "NaN" not in camera_of(page)


def test_it_follows_a_dark_theme(open_page, html):
    look = "item => [getComputedStyle(item).color, getComputedStyle(item).backgroundColor]"
    light, dark = (
        open_page(html, color_scheme=x).locator(".eclass").first.evaluate(look) for x in ("light", "dark")
    )
    assert light == ["rgb(0, 0, 0)", "rgb(255, 255, 255)"] and dark == [
        "rgb(255, 255, 255)",
        "rgb(18, 18, 18)",
    ]


def test_names_stay_text(open_page, marked_up):
    page = open_page(marked_up.egraph.to_html())
    page.locator(".eclass", has_text="input").filter(has_text="<b id").click()
    assert page.locator(".sat-name").text_content() == marked_up.name
    expect(page.locator(".sat-details")).to_contain_text(repr(marked_up.program.inputs[0].name))
    expect(page.locator("#x")).to_have_count(0)


def test_a_value_that_is_gone_marks_the_lines_that_replaced_it(open_page, html):
    page = open_page(html)
    page.get_by_label("Search").fill("i % 28")
    press(page, "Enter")
    expect(page.locator(".sat-source .sat-selected")).to_have_text("i % 28")
    expect(page.locator(".sat-details")).to_contain_text("does not compute this value")
    expect(page.locator(".sat-listing .sat-related").first).to_be_visible()


def test_a_kernel_without_arithmetic_opens_on_its_assembly(open_html):
    body = (
        "define amdgpu_kernel void @one(ptr addrspace(1) %p) { store i32 1, ptr addrspace(1) %p  ret void }"
    )
    best = sat.optimize_kernel(f'target triple = "amdgcn-amd-amdhsa"\n{body}', "rdna3")
    page = open_html(best.egraph.to_html())
    expect(page.locator(".sat-assembly").get_by_text("global_store").first).to_be_visible()
    page.get_by_role("button", name="E-graph").click()
    page.get_by_label("E-graph").press("ArrowRight")
    expect(page.get_by_role("status")).to_contain_text("shows 0 classes")
