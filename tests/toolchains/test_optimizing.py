"""What stands between a hook and the optimizer: the checks, the worker, the cache and the report."""

import os
from pathlib import Path

import psutil
import pytest
from support import ROOT

import saturate as sat
from saturate.cli import main
from saturate.formats.llvm.kernels.back_end import BUNDLED
from saturate.formats.llvm.kernels.programs import ProgramBackEnd
from saturate.passes.kernels import divisions
from saturate.system.disk_cache import DiskCache
from saturate.toolchains import optimizing, service
from saturate.toolchains.journal import Journal, record_compile
from saturate.toolchains.optimizing import optimized
from saturate.toolchains.request import HookSettings, KernelGain, Request, Saving
from saturate.toolchains.work import outcome_of

TEXT = (ROOT / "examples/nhwc.ll").read_text()
REQUEST = Request(TEXT, "gfx1100", BUNDLED, HookSettings("fast", 60, ()))


def cached_files():
    return sorted(Path("cache/saturate/kernels").glob("*"))


def test_a_wrong_rewrite_never_reaches_the_build(monkeypatch):
    right = divisions._small_quotient
    monkeypatch.setattr(divisions, "_small_quotient", lambda a, b: right(a, b) + 1)
    definition, gain = outcome_of(REQUEST, "@nhwc")
    assert (definition, gain.verdict, gain.cost) == (None, "failed", gain.baseline_cost)
    assert "refuted" in gain.reason


def test_an_llvm_that_is_too_old_is_named():
    older = TEXT.replace("version 22", "") + '!999 = !{!"AMD clang version 17.0.0"}\n'
    assert outcome_of(REQUEST._replace(text=older), "@nhwc")[1].reason == "LLVM 17 is older than 19"


def test_a_saving_is_what_the_kernel_costs_more_without_the_pass():
    gain = outcome_of(REQUEST, "@nhwc")[1]
    slower = sat.optimize_kernel(TEXT, effort="fast", without=["small_quotient"])
    assert "small_quotient" not in slower.explain().rules
    [saving] = [x.slots for x in gain.savings if x.name == "small_quotient"]
    assert saving == slower.kernels[0]._best.compiled.price.slots - gain.cost > 0


def test_a_worker_that_hangs_or_dies_costs_one_kernel(monkeypatch):
    monkeypatch.setattr(service, "GRACE_SECONDS", 0)
    hanging = REQUEST._replace(
        back_end=ProgramBackEnd.of("sleep", "600"), settings=HookSettings("fast", 1, ())
    )
    text, [gain] = optimized(hanging, "k")
    assert (text, gain.verdict, gain.reason) == (TEXT, "failed", "time ran out")
    stored = cached_files()
    text, [gain] = optimized(REQUEST._replace(back_end=ProgramBackEnd.of("false")), "k")
    assert (text, gain.verdict, cached_files()) == (TEXT, "failed", stored)
    psutil.Process(service.service(os.getpid())._worker._process.pid).kill()
    text, [gain] = optimized(REQUEST, "k")
    assert (text, "died" in gain.reason, cached_files()) == (TEXT, True, stored)
    assert optimized(REQUEST, "k")[1][0].verdict == "proved"


def test_a_damaged_entry_or_another_version_is_a_miss(monkeypatch):
    expected = optimized(REQUEST, "k")
    [file] = cached_files()
    whole = file.read_text()
    for damaged in (whole[:100], whole.replace("fadd", "fsub"), "[]"):
        assert damaged != whole
        file.write_text(damaged)
        assert optimized(REQUEST, "k")[0] == expected[0]
    monkeypatch.setattr(optimizing, "version", lambda: "later")
    optimized(REQUEST, "k")
    assert len(cached_files()) == 2


def test_the_cache_is_bounded_and_keeps_what_is_used(monkeypatch):
    monkeypatch.setenv("SATURATE_CACHE_MB", "1")
    cache = DiskCache("kernels")
    for k in range(200):
        cache.put(str(k), "x" * 20_000)
        for file in cached_files():
            os.utime(file, (0, file.stat().st_mtime - 1))
        assert cache.get("0")
        assert sum(file.stat().st_size for file in cached_files()) < 1 << 20
    assert (cache.get("1"), bool(cache.get("199"))) == (None, True)


@pytest.mark.filterwarnings("error")
def test_a_warning_never_becomes_an_error(capsys):
    optimizing.warn("trouble")
    assert capsys.readouterr().err == "saturate: warning: trouble\n"


GAIN = KernelGain(
    "_Z4rowsILi3EEvPf", "gfx1100", "proved", "", 100, 60, 9, 8, (Saving("narrow", 35, "a <b>"),)
)


def printed(capsys, *arguments):
    assert main(["report", *arguments]) == 0
    return capsys.readouterr().out


def test_the_report_has_the_last_compile_of_each_source_below_a_folder(capsys, monkeypatch, tmp_path):
    assert "rewrote 0 of 0 kernels" in printed(capsys)
    for folder, name in (("build/a", "old"), ("build/a", "first"), ("build/b", "second"), ("other", "third")):
        (tmp_path / folder).mkdir(parents=True, exist_ok=True)
        monkeypatch.chdir(tmp_path / folder)
        record_compile("k.hip", [GAIN._replace(name=name)])
    lines = printed(capsys, "../build").splitlines()
    assert [line.split() for line in lines[1:3]] == [
        [name, "gfx1100", "100", "60", "0.60", "9", "8", "proved", "narrow", "35"]
        for name in ("first", "second")
    ]
    assert "200 issue slots before, 120 after (40% saved)" in lines[4]
    monkeypatch.chdir(ROOT)
    assert "third" in printed(capsys)
    assert main(["report", "no such folder"]) == 2


def test_the_report_has_the_last_run_of_a_script_even_if_that_was_killed(capsys):
    earlier, later = Journal.new("train.py"), Journal.new("train.py")
    earlier._replace(origin=earlier.origin._replace(started=1)).append([GAIN._replace(name="earlier")])
    later.append([GAIN._replace(name="later")])
    later.path.write_text(later.path.read_text() + '{"origin": ["/')
    assert [line.split()[0] for line in printed(capsys, "train.py").splitlines()[:2]] == ["kernel", "later"]
    assert "1 of 1 kernel" in printed(capsys)


@pytest.mark.parametrize("name", ["<script>alert(1)</script>", "[bold]k\x1b[2J"])
def test_names_stay_text_in_the_table_and_the_page(capsys, name):
    record_compile("k.hip", [GAIN._replace(name=name, source=name), GAIN])
    table, page = printed(capsys, "-o", "page.html"), Path("page.html").read_text()
    assert name[:7] in table
    assert "\x1b" not in table + page
    assert "<script>" not in page
    assert "a &lt;b&gt;" in page
    assert "rows&lt;3&gt;" in page


def test_bad_options_are_refused_at_once():
    for arguments, cause in [
        ({"framework": "torch"}, "unknown framework"),
        ({"framework": "triton", "effort": "heroic"}, "unknown effort"),
        ({"framework": "triton", "time_limit": 0}, "above 0"),
        ({"framework": "triton", "without": ["narow"]}, "did you mean 'narrow'"),
    ]:
        with pytest.raises(sat.InputError, match=cause):
            sat.enable(**arguments)
