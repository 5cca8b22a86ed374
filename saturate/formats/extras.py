"""The optional libraries that some front ends need."""

from importlib.util import find_spec

from saturate.errors import UnsupportedError


def require(module: str, extra: str) -> None:
    if find_spec(module) is None:
        raise UnsupportedError(f"this needs {module}: pip install 'saturate-gpu[{extra}]'")
