"""The page in headless Chromium, with the network off."""

import pytest
from playwright.sync_api import expect

pytestmark = pytest.mark.slow


@pytest.fixture
def open_page(browser, tmp_path):
    context, faults = browser.new_context(offline=True, viewport={"width": 1500, "height": 900}), []

    def opened(html):
        (path := tmp_path / "page.html").write_text(html, "utf-8")
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
        page.goto(path.as_uri())
        page.get_by_text("Fit", exact=True).click()
        return page

    yield opened
    context.close()
    assert not faults


@pytest.fixture(scope="module")
def html(conv):
    return conv.egraph.to_html()


def test_it_pans_and_zooms(open_page, html):
    page = open_page(html)
    box = page.locator(".sat-paper").bounding_box
    fitted = box()
    page.mouse.move(300, 300)
    page.mouse.down()
    page.mouse.move(400, 350, steps=4)
    page.mouse.up()
    assert (box()["x"] - fitted["x"], box()["y"] - fitted["y"]) == pytest.approx((100, 50), abs=1)
    page.get_by_label("Zoom in").click()
    assert box()["width"] == pytest.approx(1.3 * fitted["width"])
    page.mouse.move(300, 300)
    page.keyboard.down("Control")
    page.mouse.wheel(0, 100)
    page.keyboard.up("Control")
    page.wait_for_function(
        "width => document.querySelector('.sat-paper').getBoundingClientRect().width < width",
        arg=1.1 * fitted["width"],
    )
    page.get_by_text("Fit", exact=True).click()
    assert box() == pytest.approx(fitted)


def test_it_folds_and_unfolds(open_page, html):
    page = open_page(html)
    visible, output = page.locator(".eclass:visible"), page.locator(".head", has_text="out 0")
    count = visible.count()
    output.dblclick()
    expect(visible).to_have_count(1)
    expect(page.get_by_role("status")).to_contain_text(f"Folded away: {count - 1} more")
    page.get_by_role("button", name="Unfold").click()
    expect(visible).to_have_count(count)
    page.get_by_label("extracted only").check()
    expect(page.locator(".enode.plain")).to_have_count(0)
    assert 1 < visible.count() < count


def test_it_steps_through_iterations(open_page, html, conv):
    page, last = open_page(html), conv.egraph.iterations
    expect(page.get_by_label("Next iteration")).to_be_disabled()
    page.get_by_label("Previous iteration").click()
    expect(page.get_by_role("status")).to_contain_text(f"After iteration {last - 1}:")
    page.get_by_label("Iteration", exact=True).fill("0")
    expect(page.get_by_role("status")).to_contain_text("At the start:")
    expect(page.locator(".enode.new")).to_have_count(0)


def test_it_switches_targets_and_links_lines_to_classes(open_page, html, conv):
    page = open_page(html)
    expect(page.locator(".sat-line")).to_have_text(conv.instructions)
    page.locator(".sat-line").first.click()
    expect(page.locator(".eclass.sat-selected")).to_contain_text(conv.instructions[0].split()[0])
    expect(page.locator(".sat-details")).to_contain_text("cost 1")
    page.get_by_role("button", name="agx").click()
    expect(page.locator(".sat-headline")).to_contain_text("agx: modelled cost")
    expect(page.locator(".enode.chosen", has_text="v_")).to_have_count(0)
    expect(page.locator(".enode.chosen", has_text="iadd").first).to_be_visible()


def test_text_stays_within_its_card(open_page, html):
    overlaps = """lines => lines.filter(line => {
        const [box, left, right] = [...line.children].map(child => child.getBBox());
        return left.x + left.width > (right ? right.x : box.width);
    }).map(line => line.textContent)"""
    lines = open_page(html).locator(".head, .enode")
    assert lines.count() > 20
    assert lines.evaluate_all(overlaps) == []


def test_names_stay_text(open_page, marked_up):
    page = open_page(marked_up.egraph.to_html())
    page.locator(".eclass", has_text="input").filter(has_text="<b id").click()
    assert page.locator(".sat-name").text_content() == marked_up.name
    expect(page.locator(".sat-details")).to_contain_text(repr(marked_up.program.inputs[0].name))
    expect(page.locator("#x")).to_have_count(0)
