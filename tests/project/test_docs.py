"""The manual and the examples run as written."""

import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import ROOT, require_tool

import saturate as sat

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


@pytest.fixture
def scratch(tmp_path, monkeypatch, request):
    for folder in ("examples", "benchmarks/corpus"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    monkeypatch.chdir(tmp_path)
    if request.node.callspec.id == "hooks.md":
        require_tool("clang-19"), require_tool("llc-19")
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "python")], ids=lambda page: page.name
)
def test_python_examples_run(page, scratch):
    scope = {"__name__": "example"}
    for block in blocks(page, "python"):
        exec(compile(block, page.name, "exec"), scope)


@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "console")], ids=lambda page: page.name
)
def test_transcripts_are_true(page, scratch):
    """After `$ command`, each line shown must be in the output, in order; `...` stands for the rest."""
    for block in blocks(page, "console"):
        for session in block.split("$ ")[1:]:
            command, *shown = session.splitlines()
            done = subprocess.run(command, shell=True, capture_output=True, text=True, check=True)
            printed = iter(line.strip() for line in (done.stdout + done.stderr).splitlines())
            for line in shown:
                assert any(each.startswith(line.strip().removesuffix("...")) for each in printed), (
                    command,
                    line,
                )


@pytest.mark.slow
@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if any("saturate " in block for block in blocks(page, "sh"))],
    ids=lambda page: page.name,
)
def test_commands_run(page, scratch):
    """But for installing, the benchmarks and proving all rules, which have checks of their own."""
    for line in "".join(blocks(page, "sh")).splitlines():
        program, *arguments = shlex.split(line, comments=True)
        if program in ("saturate", "clang-22") and arguments != ["prove"]:
            require_tool(program)
            done = subprocess.run(line, shell=True, capture_output=True, text=True, check=False)
            assert done.returncode == 0, (line, done.stderr)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for link in re.findall(
        r"\]\(([^)#:]+)(?:#[^)]*)?\)", re.sub(r"```.*?```|`[^`]*`", "", page.read_text(), flags=re.DOTALL)
    ):
        assert (page.parent / link).exists(), link


@pytest.mark.parametrize("script", sorted((ROOT / "examples").glob("*.py")), ids=lambda path: path.name)
def test_example_scripts_run(script, scratch, capsys):
    runpy.run_path(str(script), run_name="__main__")
    assert capsys.readouterr().out


def test_the_rule_reference_is_current():
    generate = runpy.run_path(str(ROOT / "docs" / "generate_rule_reference.py"))["reference"]
    assert (ROOT / "docs" / "rule-reference.md").read_text() == generate(), (
        "run docs/generate_rule_reference.py"
    )


def test_every_public_name_is_documented():
    manual = "".join(page.read_text() for page in PAGES)
    for name in sat.__all__:
        assert getattr(sat, name).__doc__, name
        assert re.search(rf"\b{name}\b", manual), name


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_to_headings_lead_to_one(page):
    for link, anchor in re.findall(r"\]\(([\w./-]*)#([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / link if link else page).read_text(), re.MULTILINE)
        assert anchor in [re.sub(r"[^\w -]", "", x.lower()).replace(" ", "-") for x in headings], (
            link,
            anchor,
        )


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_page_opens_with_a_paragraph_and_an_example(page):
    assert re.match(r"# .*\n\n\w.*\n```", page.read_text().partition("\n## ")[0], re.DOTALL)
