"""The frame of a page that needs no network."""

from html import escape

from saturate.views.diagram import printable


def document(title: str, style: str, body: str) -> str:
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{escape(printable(title))}</title>
<link rel="icon" href="data:,">
<style>
{style}
</style>
<body>
{body}
"""
