"""The frame of a page that needs no network, and the scripts and style sheets that go into pages."""

from pathlib import Path

from saturate.views.diagram import escaped


def asset(name: str) -> str:
    return (Path(__file__).with_name("web") / name).read_text("utf-8")


def script(text: str) -> str:
    """Its names stay its own, since a notebook may run it many times."""
    return f'<script>(() => {{\n"use strict";\n{text}\n}})();</script>'


def document(title: str, style: str, body: str) -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escaped(title)}</title>
<link rel="icon" href="data:,">
<style>
:root {{ color-scheme: light dark }}
body {{ font: 14px/1.4 system-ui, sans-serif; margin: 2em }}
{style}
</style>
<body>
{body}
"""
