"""Rewrites tinygrad's kernels for AMD, through a renderer and a compiler of our own."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from saturate.errors import UnsupportedError
from saturate.formats.extras import require
from saturate.toolchains.session import HookSession, replaced


@contextmanager
def hooked(session: HookSession) -> Iterator[None]:
    """tinygrad keys its programs by the renderer's class and sends the renderer to its workers.

    It has no way to register a renderer for devices that open later, which is why three names are replaced.
    """
    require("tinygrad", "tinygrad")
    try:
        from tinygrad import codegen
        from tinygrad.device import Compiled

        from saturate.toolchains.tinygrad.renderers import rewriting

        select, key, build = Compiled._select_renderer, codegen.to_program_key, codegen.do_to_program
    except (ImportError, AttributeError) as error:
        raise UnsupportedError(f"this needs tinygrad 0.14: {error}") from None
    with ExitStack() as stack:
        for replacement in (
            replaced(Compiled, "_select_renderer", lambda device: rewriting(select(device), session)),
            replaced(codegen, "to_program_key", lambda ast, renderer: key(ast, rewriting(renderer, session))),
            replaced(
                codegen, "do_to_program", lambda ast, renderer: build(ast, rewriting(renderer, session))
            ),
        ):
            stack.enter_context(replacement)
        yield
