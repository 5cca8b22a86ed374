"""Shared by the tests."""

import base64
import gzip
import json
import os
import re
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent


def corpus(name):
    """The JSON records of one of the benchmark's corpora."""
    lines = (ROOT / "benchmarks" / "corpus" / f"{name}.jsonl").read_text().splitlines()
    return [json.loads(line) for line in lines]


def require_tool(name, known=None):
    """The program's path. Without it a test is skipped on a user's machine, but fails in CI."""
    if path := known or shutil.which(name):
        return path
    (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")


def require_uv():
    bootstrapped = ROOT / ".uv" / "bin" / "uv"
    return bootstrapped if bootstrapped.exists() else require_tool("uv")


def exit_or_name(program):
    """A job for worker processes, which must be able to import it."""
    if program.name == "exit":
        os._exit(1)
    return program.name


def scene_in(html):
    """The data that an e-graph's page gives its script."""
    return json.loads(gzip.decompress(base64.b64decode(re.search(r'data-scene="([^"]*)', html)[1])))
