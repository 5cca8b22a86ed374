"""The example notebooks: run by a kernel, and shown by a real JupyterLab on the loopback interface."""

import json
import secrets
import shutil
import subprocess
import sys
import time

import pytest
from support import ROOT

NOTEBOOKS = sorted((ROOT / "examples").glob("*.ipynb"))
PATIENCE = 180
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
def test_it_runs(path, tmp_path):
    import nbclient
    import nbformat

    notebook = nbclient.execute(nbformat.read(path, 4), cwd=str(tmp_path), timeout=PATIENCE)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert any("text/html" in output.get("data", {}) for output in outputs)
    assert not [output for output in outputs if output.output_type == "error"]  # as from a display method


@pytest.fixture
def lab(tmp_path):
    """The server's record, with its `url` and `token`. It is told not to look for news or updates."""
    shutil.copy(ROOT / "examples" / "convolution_indexing.ipynb", tmp_path)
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
def test_the_widget_works_in_jupyterlab(browser, lab, tmp_path):
    from playwright.sync_api import expect

    page, outside = browser.new_page(viewport={"width": 1500, "height": 1000}), []
    page.set_default_timeout(PATIENCE * 1000)
    page.route(
        lambda url: url.startswith("http") and not url.startswith(lab["url"]),
        lambda route: outside.append(route.request.url) or route.abort(),
    )
    page.goto(f"{lab['url']}lab/tree/convolution_indexing.ipynb?token={lab['token']}")
    page.wait_for_function(
        "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
    )
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(5, 'start').then(() => null)")

    viewer = page.locator(".sat-viewer")
    viewer.get_by_role("button", name="agx").click()
    expect(viewer.locator(".enode.chosen", has_text="iadd").first).to_be_visible()
    viewer.get_by_label("Previous iteration").click()
    expect(viewer.get_by_label("Next iteration")).to_be_enabled()
    viewer.locator(".head", has_text="out 0").first.click()
    expect(viewer.locator(".sat-details")).to_contain_text("out 0")
    page.screenshot(path=tmp_path / "lab.png")
    assert not outside
