"""An equality-saturation optimizer for GPU arithmetic.

    import saturate as sat

    i = sat.var("i", sat.u32, range=(0, 783))
    print(sat.optimize([i // 28, i % 28], target="rdna3"))

The public names are those of `__all__`; the subpackages are not public. They are declared once, in
`__init__.pyi`, and each is imported when it is first used.
"""

import sys

from saturate.system import display as _display


def _renderer() -> _display.Renderer:
    from saturate.api import display

    return display


_display.Displayed._renderer = _renderer


def _attach() -> None:
    """Put off until a name is needed, so that the command gets to handle Ctrl-C sooner."""
    import lazy_loader

    hooks = lazy_loader.attach_stub(__name__, __file__)
    globals().update(zip(("__getattr__", "__dir__", "__all__"), hooks, strict=True))


def __getattr__(name: str) -> object:
    _attach()
    return getattr(sys.modules[__name__], name)


def __dir__() -> list[str]:
    _attach()
    return __dir__()
