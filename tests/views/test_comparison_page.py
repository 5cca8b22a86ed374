"""A comparison's page in headless Chromium."""

import pytest
from playwright.sync_api import expect
from support import ROOT, corpus

import saturate as sat
from saturate.views.document import document

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def comparison():
    refused = sat.parse("def a_double(a: f64): return a * a")
    return sat.compare([refused, *map(sat.from_json, corpus("idioms")[:24])], ["agx", "rdna3"], effort="fast")


@pytest.fixture
def html(comparison):
    return document("", "", comparison.to_html())


def test_it_says_who_gains_most_and_sorts(open_html, html, comparison):
    page = open_html(html)
    names, agx = page.locator(".sat-gains tbody th"), [row for row in comparison.rows[::2] if not row.error]
    best = max(agx, key=lambda row: row.gain)
    expect(page.get_by_text("gains most").first).to_contain_text(f"{best.name} gains most, {best.gain:.0%}")
    expect(page.get_by_role("img")).to_be_visible()
    gains = {row.name: row.gain for row in agx}
    for is_descending in (True, False):
        page.get_by_role("button", name="gain").first.press("Enter")
        *taken, last = names.all_text_contents()
        assert [gains[name] for name in taken] == sorted(gains.values(), reverse=is_descending)
        assert last == "a_double"
    page.get_by_role("button", name="program").click()
    assert names.first.text_content() == "a_double"
    cells = page.locator(".sat-gains tbody tr", has_text=agx[0].name).first.locator("td")
    figures = [
        (f"{x.baseline_cost:g}", f"{x.cost:g}", f"{x.gain:.0%}") for x in comparison if x.name == agx[0].name
    ]
    expect(cells).to_have_text([text for each in figures for text in each])


def test_the_header_stays(open_html, html):
    page = open_html(html, 1000, 400)
    page.locator(".sat-gains tbody tr").last.scroll_into_view_if_needed()
    expect(page.locator(".sat-gains tbody tr").first).not_to_be_in_viewport()
    expect(page.locator(".sat-gains thead")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("has_scripts", [True, False])
def test_a_row_leads_to_its_listings_and_back(open_html, html, comparison, has_scripts):
    page, row = open_html(html, 1000, 500, java_script_enabled=has_scripts), comparison.rows[-1]
    (link := page.get_by_role("link", name=row.name, exact=True)).click()
    expect(page.locator("details[open] pre").last).to_have_text(row.asm)
    expect(page.locator("details[open] pre").last).to_be_in_viewport()
    page.get_by_role("link", name="Back to the table").click()
    expect(link).to_be_in_viewport()


def test_a_kernels_row_leads_to_its_blocks_on_each_target(open_html):
    kernels = [
        (ROOT / "benchmarks" / "kernels" / f"{name}.ll").read_text() for name in ("tg_gelu", "hip_concat")
    ]
    comparison = sat.compare(kernels, effort="fast")
    page = open_html(document("", "", comparison.to_html()))
    page.get_by_role("link", name="tg_gelu").click()
    expect(page.locator("details[open] .sat-blocks thead th:last-child")).to_have_text(
        [f"After: {row.cost:g} slots" for row in comparison.rows[:3]]
    )
