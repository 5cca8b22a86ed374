"""What the languages share: the command, and the refusals."""

import json

import pytest
from formats.emit.compiled import tool
from support import corpus

import saturate as sat
from saturate.cli import main
from saturate.errors import InputError, UnsupportedError
from saturate.ir.expr import var
from saturate.ir.types import u32


def test_refusals():
    double, eight = var("x", "f64"), var("x", "f16x8")
    with pytest.raises(UnsupportedError, match="no AMD GPU"):
        sat.optimize(var("x", u32) + 1, "agx").emit("hip")
    with pytest.raises(UnsupportedError, match="f16x8, which the language lacks"):
        sat.optimize(eight + eight, "agx", effort="fast").emit("metal")
    with pytest.raises(InputError, match="unknown language 'cuda'"):
        sat.optimize(double + 1.0).emit("cuda")


def test_command(tmp_path, capsys):
    source, output = tmp_path / "twice.jsonl", tmp_path / "out.ll"
    source.write_text(2 * (json.dumps(corpus("idioms")[0]) + "\n"))
    command = ["optimize", str(source), "-t", "rdna3", "-j", "1", "--effort", "fast", "--emit"]
    assert main([*command, "llvm", "-o", str(output)]) == 0
    assert capsys.readouterr().out == ""
    text = output.read_text()
    assert tool("llc-22", "-mtriple=amdgcn", "-mcpu=gfx1100", text=text).count("s_setpc_b64") == 2
    assert main([*command, "hip", "--json"]) == 0
    assert "__device__" in json.loads(capsys.readouterr().out.splitlines()[0])["code"]
    assert main([*command, "hip", "-t", "agx", "-o", str(output)]) == 1
    assert main([*command, "hip", "-o", str(source)]) == 2
    assert output.read_text() == text
