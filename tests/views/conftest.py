import pytest
from support import ROOT, require_tool

import saturate as sat


@pytest.fixture(scope="session")
def conv():
    i, k = sat.var("i", sat.u32, range=(0, 783)), sat.var("k", sat.u32, range=(0, 8))
    offset = ((i // 28 + k // 3) * 30 + i % 28 + k % 3) * 4
    return sat.optimize(sat.Program(offset, name="conv"), "rdna3")


@pytest.fixture(scope="session")
def marked_up():
    """A result whose names would be markup in HTML, SVG or DOT."""
    x, y = sat.var('<b id="x">\\N&lt;', sat.u32), sat.var("e1", sat.u32)
    name = '</script></title><b id="x">\\G"\x01é'
    return sat.optimize(sat.Program(x * 3 + y, name=name), "rdna3", effort="fast")


@pytest.fixture(scope="session")
def nhwc():
    """Its debug information leads to its source, from whichever folder the tests run in."""
    text = (ROOT / "examples" / "nhwc.ll").read_text()
    return sat.optimize_kernel(text.replace('directory: "."', f'directory: "{ROOT}"'))


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def open_html(browser, tmp_path):
    """Opens a page with the network off. A request or an error in a script fails the test."""
    contexts, faults = [], []

    def opened(html, width=1500, height=900, **options):
        (path := tmp_path / "page.html").write_text(html, "utf-8")
        viewport = {"width": width, "height": height}
        contexts.append(browser.new_context(offline=True, viewport=viewport, **options))
        page = contexts[-1].new_page()
        page.on("pageerror", lambda error: faults.append(error.stack))
        page.on("request", lambda x: x.url.startswith((path.as_uri(), "data:")) or faults.append(x.url))
        page.goto(path.as_uri())
        return page

    yield opened
    for context in contexts:
        context.close()
    assert not faults
