"""What viewer.js shows, and the page that holds both. Every frame is laid out here, so it needs no kernel."""

import json
from pathlib import Path
from typing import Any

from saturate.views.choice import Choice
from saturate.views.diagram import Diagram
from saturate.views.document import document
from saturate.views.excerpt import Excerpt
from saturate.views.history import Snapshot
from saturate.views.svg import to_svg

SCRIPT, STYLE = (Path(__file__).with_name(name).read_text("utf-8") for name in ("viewer.js", "viewer.css"))
MAX_LINES = 2000


def _frame(diagram: Diagram) -> dict[str, Any]:
    cards = {
        str(number): {
            "title": f"{card.title}  {card.remark}",
            "isOutput": card.is_output,
            "rows": [[row.text, row.origin] for row in card.rows],
        }
        for number, card in diagram.cards.items()
    }
    return {"svg": to_svg(diagram._replace(caption=())), "caption": " ".join(diagram.caption), "cards": cards}


def target_view(choice: Choice, headline: str, snapshots: list[Snapshot], max_classes: int) -> dict[str, Any]:
    lines = choice.lines
    listing = [[text, str(step.result.eclass) if step else ""] for text, step in lines[:MAX_LINES]]
    if lines[MAX_LINES:]:
        listing.append([f"... and {len(lines) - MAX_LINES} more", ""])
    return {
        "name": choice.target.name,
        "headline": headline,
        "listing": listing,
        "frames": [_frame(Excerpt(each, choice, max_classes, True).diagram()) for each in snapshots],
        "extracted": _frame(Excerpt(snapshots[-1], choice, max_classes, False).diagram()),
    }


def page(scene: dict[str, Any]) -> str:
    data = json.dumps(scene).replace("<", "\\u003c")  # so that no name can end the script
    style = f"{STYLE}\nbody {{ margin: 0 }}\n.sat-viewer {{ height: 100vh; border: 0; resize: none }}"
    script = f'<script type="module">\n{SCRIPT}\nmount(document.body, {data});\n</script>'
    return document(f"{scene['name']}: e-graph", style, script)
