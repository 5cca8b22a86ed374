"""The example notebooks: run by a kernel, and shown by a real JupyterLab on the loopback interface."""

import json
import re
import secrets
import subprocess
import sys
import time

import pytest
from playwright.sync_api import expect
from support import ROOT

NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))
PATIENCE = 180
VIEW_CELL, WIDGET_CELL = 5, 6
each_notebook = pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.stem)


@pytest.fixture(autouse=True)
def private_jupyter(tmp_path, monkeypatch):
    """So that the user's settings and kernels play no part."""
    for name in ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR"):
        monkeypatch.setenv(name, str(tmp_path / name))


@each_notebook
def test_it_is_stored_without_outputs(path):
    assert not any(cell.get("outputs") for cell in json.loads(path.read_text("utf-8"))["cells"])


@pytest.mark.slow
@each_notebook
def test_it_runs_and_what_it_stores_shows_without_a_kernel(path, tmp_path, open_html):
    """nbviewer shows what nbconvert makes of a notebook. So does GitHub, which then drops the scripts."""
    import nbclient
    import nbconvert
    import nbformat

    notebook = nbclient.execute(nbformat.read(path, 4), cwd=str(tmp_path), timeout=PATIENCE)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.output_type == "error"]  # as from a display method
    assert not [output for output in outputs if "widget" in str(list(output.get("data", ())))]

    html, _ = nbconvert.HTMLExporter(template_name="basic").from_notebook_node(notebook)
    still = open_html(f'<meta charset="utf-8">{re.sub(r"(?s)<(script|style).*?</\1>", "", html)}')
    pictures = still.locator("img").evaluate_all("images => images.map(image => image.naturalWidth)")
    assert len(pictures) >= html.count("data-scene=") + html.count('class="sat-comparison"') > 0
    assert min(pictures) > 100
    if path.stem == "triton_kernel":
        page = open_html(f'<meta charset="utf-8">{html}')
        page.locator(".sat-source").get_by_text("row = i // width % width").click()
        expect(page.locator(".sat-listing .sat-selected")).to_contain_text("v_")
        expect(page.get_by_text("proved", exact=True).last).to_be_visible()


@pytest.fixture
def lab(tmp_path):
    """The server's record, with its `url` and `token`. It is told not to look for news or updates."""
    notebook = json.loads((ROOT / "examples" / "convolution_indexing.ipynb").read_text("utf-8"))
    in_a_box = "import ipywidgets; ipywidgets.VBox([best.egraph.widget()])"
    notebook["cells"][WIDGET_CELL:] = [notebook["cells"][VIEW_CELL] | {"id": "box", "source": in_a_box}]
    (tmp_path / "notebook.ipynb").write_text(json.dumps(notebook))
    options = {
        "ServerApp.ip": "127.0.0.1",
        "ServerApp.port": 0,
        "ServerApp.root_dir": tmp_path,
        "IdentityProvider.token": f"t{secrets.token_hex()}",
        "LabApp.news_url": None,
        "LabApp.check_for_updates_class": "jupyterlab.NeverCheckForUpdate",
        "LabApp.extension_manager": "readonly",
        "LabApp.expose_app_in_browser": True,
    }
    command = [sys.executable, "-m", "jupyterlab", "--no-browser", "--allow-root"]
    with subprocess.Popen([*command, *(f"--{key}={value}" for key, value in options.items())]) as server:
        try:
            record, end = (
                tmp_path / "JUPYTER_RUNTIME_DIR" / f"jpserver-{server.pid}.json",
                time.time() + PATIENCE,
            )
            while not (record.exists() and record.read_text().endswith("}")):
                assert server.poll() is None and time.time() < end, "JupyterLab did not start"
                time.sleep(0.2)
            yield json.loads(record.read_text())
        finally:
            server.terminate()


@pytest.mark.slow
def test_a_saved_notebook_keeps_its_view_in_jupyterlab(browser, lab, tmp_path):
    page, outside = browser.new_page(viewport={"width": 1500, "height": 1100}), []
    page.set_default_timeout(PATIENCE * 1000)
    page.route(
        lambda url: url.startswith("http") and not url.startswith(lab["url"]),
        lambda route: outside.append(route.request.url) or route.abort(),
    )
    viewer, panel = page.locator(".sat-viewer").first, "window.jupyterapp?.shell.currentWidget"

    def command(name, **arguments):
        page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)", [name, arguments]
        )

    def go_to(cell):
        page.evaluate(f"{panel}.content.scrollToItem({cell}, 'start').then(() => null)")

    def load(name):
        page.goto(f"{lab['url']}lab/tree/{name}?token={lab['token']}&reset")
        page.wait_for_function(f"{panel}?.sessionContext?.session?.kernel?.status === 'idle'")

    load("notebook.ipynb")
    command("notebook:run-all-cells")
    go_to(WIDGET_CELL)
    expect(page.locator(".jupyter-widgets .sat-viewer .eclass").first).to_be_visible(timeout=PATIENCE * 1000)
    command("docmanager:save")
    page.evaluate(f"{panel}.sessionContext.shutdown()")

    load("notebook.ipynb")  # with a new kernel, which knows nothing of the outputs
    go_to(VIEW_CELL)
    viewer.get_by_role("button", name="agx").click()
    expect(viewer.locator(".enode.chosen", has_text="iadd").first).to_be_visible()
    cells = page.evaluate(f"{panel}.content.widgets.length")
    viewer.get_by_label("E-graph").press("ArrowRight")
    expect(viewer.locator(".sat-details")).to_contain_text("out 0")
    for key in "ax":  # to JupyterLab, these add a cell and cut one
        page.keyboard.press(key)
        assert page.evaluate(f"{panel}.content.widgets.length") == cells
    command("apputils:change-theme", theme="JupyterLab Dark")
    expect(viewer).to_have_css("background-color", "rgb(17, 17, 17)", timeout=PATIENCE * 1000)
    expect(viewer).to_have_css("color", "rgb(255, 255, 255)")

    # Someone else's notebook is not trusted, and so runs no script.
    saved = json.loads((tmp_path / "notebook.ipynb").read_text("utf-8"))
    (tmp_path / "foreign.ipynb").write_text(json.dumps(saved | {"cells": saved["cells"][: VIEW_CELL + 1]}))
    load("foreign.ipynb")
    go_to(VIEW_CELL)
    expect(picture := page.get_by_alt_text("The extracted part of the e-graph")).to_be_visible()
    assert picture.evaluate("image => image.naturalWidth") > 100
    expect(picture).to_have_css("color-scheme", "dark")
    assert not outside
