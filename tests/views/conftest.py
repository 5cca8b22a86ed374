import pytest
from support import require_tool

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


@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    path = require_tool("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)
