"""Pieces of HTML that need no script or style sheet, since GitHub and untrusted notebooks drop those."""

import base64
from collections.abc import Iterable
from html import escape

from saturate.views.svg import themed

PRE = "font-family:monospace;margin:0;padding:3px 0;white-space:pre;text-align:left;background:none"
FOLLOW_THEME = (
    '<style>[data-jp-theme-light="false"] .sat-image, .vscode-dark .sat-image { color-scheme: dark }'
    '[data-jp-theme-light="true"] .sat-image, .vscode-light .sat-image { color-scheme: light }</style>'
)
"""A notebook's theme need not be the system's, which is what a picture would go by."""


def code(text: str) -> str:
    return f'<pre style="{PRE};max-height:24em;overflow:auto">{escape(text)}</pre>'


def scrolling(html: str) -> str:
    style = "max-height:36em;overflow:auto;margin:4px 0 12px;padding:0 8px;border:1px solid #888"
    return f'<div style="{style}">{html}</div>'


def side_by_side(columns: Iterable[tuple[str, str]]) -> str:
    """Titled blocks of code."""
    cells = "".join(
        f'<div style="max-width:100%"><b>{escape(title)}</b>{code(text)}</div>' for title, text in columns
    )
    return f'<div style="display:flex;flex-wrap:wrap;gap:8px 32px;margin:8px 0">{cells}</div>'


def image(svg: str, description: str) -> str:
    """Unlike inline SVG, this survives in a notebook that isn't trusted."""
    data = base64.b64encode(themed(svg).encode()).decode()
    attributes = f'class="sat-image" alt="{escape(description)}" style="max-width:100%"'
    return f'{FOLLOW_THEME}<img {attributes} src="data:image/svg+xml;base64,{data}">'
