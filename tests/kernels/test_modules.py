"""Modules as users have them, and what they get back."""

import json
import re
import subprocess
import sys

import pytest
from support import ROOT, require_tool, scene_in

import saturate as sat
from saturate.passes.kernels import addressing, divisions, sizes

EXAMPLE = ROOT / "examples" / "nhwc.ll"
TEXT = EXAMPLE.read_text()
KEPT = re.compile(
    r"atomicrmw|cmpxchg|volatile|asm sideeffect \"[^\"]*\"|call .*@(?:helper|elsewhere)|wmma|s\.barrier\("
)


def compiled(source, *options):
    command = [
        require_tool("clang-22"),
        "-xhip",
        "--cuda-device-only",
        "-nogpuinc",
        "-nogpulib",
        "-emit-llvm",
    ]
    return subprocess.run([*command, *options, source, "-o-"], capture_output=True, check=True).stdout


def command(*arguments, **options):
    return subprocess.run(
        [sys.executable, "-m", "saturate", *map(str, arguments)],
        capture_output=True,
        text=True,
        check=False,
        **options,
    )


@pytest.fixture(scope="module")
def result():
    return sat.optimize_kernel(TEXT)


@pytest.mark.parametrize("options", [["-O3"], ["-O3", "-g"], ["-O1", "-ffast-math"], ["-O0"]], ids=" ".join)
def test_what_has_no_model_passes_through_in_order(options):
    text = compiled(
        ROOT / "tests/kernels/passed_through.hip", "--offload-arch=gfx1100", "-S", *options
    ).decode()
    result = sat.optimize_kernel(
        text, effort="fast", assume={"workgroup_id_x": (0, 999)} if options != ["-O0"] else None
    )
    subprocess.run([require_tool("llc-22"), "-filetype=null"], input=result.code, text=True, check=True)

    def kept(module, name):
        body = re.search(rf"define [^\n]*@{name}\(.*?\n}}", module, re.DOTALL)[0]
        return [re.sub(r"call .*@", "", x) for x in KEPT.findall(body)]

    for name in ("calls", "assembly", "matrix", "forever"):
        assert kept(result.code, name) == kept(text, name) != []
    assert kept(result.code, "atomics")[:3] == kept(text, "atomics")
    assert len(result.kernels) == 10
    assert result.cost < result.baseline_cost or options == ["-O0"]
    assert result.verify().status == "proved"


def test_signatures_and_attributes_are_kept(result):
    def declared(text):
        head = re.search(r"define .*", text)[0]
        return re.sub(r"[#!]\d+", "", head), re.search(
            rf"attributes {re.search(r'#\d+', head)[0]} (.*)", text
        )[1]

    assert result.code != TEXT
    assert declared(result.code) == declared(TEXT)
    assert not re.search(r'asm \w* ?"[^"]', result.code)


@pytest.mark.parametrize(
    ("processor", "target"), [("gfx1151", "rdna3"), ("gfx1200", "rdna4"), ("gfx950", "cdna3")]
)
def test_bitcode_for_a_sibling_finds_its_target(processor, target):
    bitcode = compiled(ROOT / "examples/nhwc.hip", f"--offload-arch={processor}", "-O3", "-c")
    [kernel] = sat.optimize_kernel(bitcode, effort="fast").kernels
    assert kernel.target.name == target
    assert kernel.cost < 0.7 * kernel.baseline_cost


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        (TEXT.replace("icmp slt i32", "icmp slt i64"), {}, r"<llvm>:\d+"),
        (TEXT.replace("amdgcn-amd-amdhsa", "nvptx64-nvidia-cuda"), {}, "is for nvptx64"),
        (TEXT.replace("gfx1100", "gfx803"), {}, "nhwc is for gfx803, which is not supported"),
        (b"BC\xc0\xde and no more", {}, "invalid LLVM bitcode"),
        ("", {}, "has no target triple"),
        (TEXT, {"target": "cdna3"}, "is for gfx1100, which is not cdna3"),
        (TEXT, {"target": "agx"}, "agx is no target for whole kernels"),
        (TEXT, {"assume": {"pixel": (0, 1)}}, "did you mean 'pixels'"),
        (TEXT, {"assume": {"pixels": (5, 1)}}, "is empty"),
        (TEXT, {"assume": {"pixels": (0, 1 << 40)}}, "leaves its 32 bits"),
        (TEXT, {"assume": {"workitem_id_x": (300, 400)}}, "contradicts"),
    ],
    ids=range(11),
)
def test_bad_input_gets_its_cause_in_one_line(text, options, cause):
    with pytest.raises(sat.SaturateError, match=cause) as error:
        sat.optimize_kernel(text, **options)
    assert "\n" not in str(error.value)


def test_the_input_comes_back_where_nothing_is_cheaper(result):
    again = sat.optimize_kernel(text := result.code)
    assert again.cost <= again.baseline_cost
    hurried = sat.optimize_kernel(TEXT, time_limit=1e-6)
    assert (hurried.code, hurried.cost, hurried.kernels[0].reason) == (
        TEXT,
        result.baseline_cost,
        "time ran out",
    )
    assert sat.optimize_kernel(TEXT).code == text


def test_explanations_name_source_lines(result):
    quotients = [x.source for x in result.explain().changes if x.name == "small_quotient"]
    assert quotients == ["examples/nhwc.hip:6", "examples/nhwc.hip:7"]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (r"(%sat\.t\d+ = fadd float .*)5\.000000e-01", r"\g<1>1.500000e+00"),
        (r"(%sat\.t\d+ = add) ", r"\1 nuw "),
        (r"(store float %sat.*align) 4", r"\1 16"),
        (r"(%\w+ = s)div", r"\1rem"),
        (r"(%sat\.t\d+ = lshr i32 .*, )13", r"\g<1>14"),
    ],
    ids=["a constant", "poison", "an effect", "the fallback", "the test of sizes"],
)
def test_verify_reads_the_text_that_the_user_gets(result, monkeypatch, old, new):
    assert result.verify().status == "proved"
    changed, count = re.subn(old, new, result.code, count=1)
    monkeypatch.setattr(result, "code", changed)
    assert (count, result.verify().status) == (1, "refuted")


def test_verify_refutes_a_wrong_change_of_the_skeleton(monkeypatch):
    monkeypatch.setattr(addressing.Offsets, "span", lambda *_: 0)  # so every offset seems to fit a word
    verdict = sat.optimize_kernel(TEXT, effort="fast").verify()
    assert (verdict.status, verdict.method.split(":")[0]) == ("refuted", "addresses")


def test_verify_refutes_a_float_quotient_of_too_large_a_number(monkeypatch):
    monkeypatch.setattr(divisions, "SMALL_DIVIDEND", 1 << 31)
    monkeypatch.setattr(sizes.SizeWishes, "widths", lambda _: {})
    promises = {"workgroup_id_x": (0, 1 << 22), "channels": (1, 9), "pixels": (1, 9)}
    assert sat.optimize_kernel(TEXT, effort="fast", assume=promises).verify(10).status == "refuted"


def test_the_command_reports_each_file_and_goes_on_after_a_bad_one(tmp_path):
    (bad := tmp_path / "bad.ll").write_text("define")
    (out := tmp_path / "out").mkdir()
    done = command("kernel", bad, EXAMPLE, "--json", "--verify", "--assume", "channels=1..64", "-o", out)
    failed, record = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, set(failed), record["verified"]) == (1, {"file", "error"}, "proved")
    assert record["cost"] < record["baseline_cost"]
    assert [(x.name, x.read_text()) for x in out.iterdir()] == [("nhwc.ll", record["code"])]


def test_the_command_never_overwrites_its_input(tmp_path):
    (path := tmp_path / "k.ll").write_text(TEXT)
    assert command("kernel", path, "-o", path).returncode == 2
    assert path.read_text() == TEXT


def test_the_command_works_in_a_pipe_and_draws(tmp_path):
    done = command("kernel", "-", "-o", "-", "--effort", "fast", input=TEXT)
    assert done.stdout == sat.optimize_kernel(TEXT, effort="fast").code
    assert re.match(r"nhwc on gfx1100: before \d+ issue slots, \d+ registers; after", done.stderr)
    assert command("view", EXAMPLE, "-o", tmp_path / "page.html").returncode == 0
    assert scene_in((tmp_path / "page.html").read_text())["name"] == "nhwc"
