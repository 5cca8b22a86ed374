"""An equality-saturation optimizer for GPU arithmetic.

    import saturate as sat

    i = sat.var("i", sat.u32, range=(0, 783))
    print(sat.optimize([i // 28, i % 28], target="rdna3"))

The public names are those of `__all__`; the subpackages are not public. They are declared once, in
`__init__.pyi`, and each is imported when it is first used.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
