"""The interactive view as a Jupyter widget, to be put into a layout with others."""

from typing import Any

import traitlets
from anywidget import AnyWidget

from saturate.views.viewer import SCRIPT

RENDER = '({ model, el }) => { mount(el.appendChild(element("div")), model.get("scene")); }'


class EGraphWidget(AnyWidget):
    _esm = f"{SCRIPT}\nexport default {{ render: {RENDER} }};"
    scene = traitlets.Unicode().tag(sync=True)
    bundle = traitlets.Dict()

    def _repr_mimebundle_(self, **options: Any) -> tuple[dict[Any, Any], dict[Any, Any]]:
        """On its own it shows as an `EGraph` does. A reference to a widget would die with the kernel."""
        return self.bundle, {}
