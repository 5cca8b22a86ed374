"""The viewer as a Jupyter widget."""

import traitlets
from anywidget import AnyWidget

from saturate.views.viewer import SCRIPT, STYLE


class EGraphWidget(AnyWidget):
    _esm, _css = SCRIPT, STYLE
    scene = traitlets.Dict().tag(sync=True)
