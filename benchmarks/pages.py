"""How long an e-graph's page takes to make, and to open in Chromium."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from html import escape
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import saturate as sat

LARGE = Path(__file__).parent / "corpus" / "large.jsonl"
REPEATS = 5


def _seconds_to_open(browser: Browser, html: str, first_sight: str) -> float:
    times = []
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "page.html")).write_text(html, "utf-8")
        for _ in range(REPEATS):
            with browser.new_page() as page:
                start = time.perf_counter()
                page.goto(path.as_uri())
                page.wait_for_function(first_sight)
                times.append(time.perf_counter() - start)
    return statistics.median(times)


def pages() -> Iterator[tuple[object, ...]]:
    """The peer is a page that holds only the program and its listing, as plain text."""
    has_cards = "document.querySelector('[data-scene]').shadowRoot?.querySelector('.eclass')"
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for program in sat.load_all(LARGE)[:2]:
            best, start = sat.optimize(program), time.perf_counter()
            html = best.egraph.to_html()
            making = time.perf_counter() - start
            plain = _seconds_to_open(browser, f"<pre>{escape(f'{program}\n{best}')}</pre>", "true")
            opening = _seconds_to_open(browser, html, has_cards)
            size = len(best.instructions), best.egraph.class_count, len(html) / 1e6
            yield *size, making / best.seconds, opening / plain, opening
