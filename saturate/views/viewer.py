"""The interactive view as HTML that carries its own script and data, for a notebook or a page."""

import base64
import gzip
import json
from typing import Any

from saturate.system.disk_cache import digest
from saturate.views.document import asset, document, script

PARTS = ("dom", "layout", "camera", "picture", "panes", "details", "search", "controls", "template", "viewer")
SCRIPT = "\n".join([f"const STYLE = {json.dumps(asset('viewer.css'))};", *(asset(f"{x}.js") for x in PARTS)])
HOST = f"sat-view-{digest(SCRIPT)[:8]}"
"""A notebook may hold views from several versions of saturate. Each script takes only its own."""


def packed(scene: dict[str, Any]) -> str:
    """As JSON it is ten times as large, and a name in it could end a script."""
    return base64.b64encode(
        gzip.compress(json.dumps(scene, separators=(",", ":")).encode(), 6, mtime=0)
    ).decode()


def fragment(data: str, still: str) -> str:
    """`data` is a packed scene. The HTML in `still` stays wherever scripts don't run, as on GitHub."""
    start = f'document.querySelectorAll(".{HOST}").forEach((host) => mount(host, host.dataset.scene));'
    return f'<div class="{HOST}" data-scene="{data}">{still}</div>\n{script(SCRIPT + start)}'


def page(name: str, fragment: str) -> str:
    style = f"body {{ margin: 0 }}\n.{HOST} {{ --sat-height: 100vh; --sat-resize: none }}"
    return document(f"{name}: e-graph", style, fragment)
