"""`saturate cc`, beside the same command without it."""

import json
import os
import re
import shutil
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest
from support import ROOT, require_tool

import saturate as sat

SATURATE = [sys.executable, "-m", "saturate"]
HIP = ["-nogpuinc", "-nogpulib", "-O3", "--offload-arch=gfx1100"]
DEVICE = [*HIP, "--cuda-device-only", "-S", "-o", "-", "k.hip"]
SOURCE = """struct dim3 { unsigned x, y, z; };
extern "C" int hipLaunchKernel(const void *, dim3, dim3, void **, unsigned long, void *);
static int unused;
""" + (ROOT / "examples/nhwc.hip").read_text()
RUNTIME = """int hipLaunchKernel, __hipPopCallConfiguration;
void __hipRegisterFatBinary(void) {} void __hipRegisterFunction(void) {}
void __hipUnregisterFatBinary(void) {}
int main(void) { return 7; }
"""
NO_WORKER = (
    "import sys, saturate.cli, saturate.system.workers as w; w.Worker = None; exit(saturate.cli.main())"
)


@pytest.fixture(autouse=True)
def source(scratch):
    Path("k.hip").write_text(SOURCE)


@pytest.fixture
def clang():
    return require_tool("clang++-22")


def run(*command, given="", **variables):
    environment = os.environ | variables
    return subprocess.run(command, input=given, env=environment, capture_output=True, text=True, check=False)


def cc(*command, **options):
    return run(*SATURATE, "cc", *command, **options)


def instructions(assembly):
    return re.findall(r"^\t([sv]_\w+[^;\n]*?|global_[^;\n]*?) *(?:;.*)?$", assembly, re.MULTILINE)


def report(*arguments):
    return list(map(json.loads, run(*SATURATE, "report", "--json", *arguments).stdout.splitlines()))


def is_rewritten(assembly):
    """Only our quotients convert to a float and add a half."""
    return bool(re.search(r"v_add_f32.* 0\.5,", assembly))


@pytest.mark.parametrize("version", [19, 22])
def test_it_gains_what_kernel_gains_by_the_users_back_end(version):
    compiler = require_tool(f"clang++-{version}")
    done, plain = cc(compiler, *DEVICE, "-g"), run(compiler, *DEVICE, "-g")
    assert (done.returncode, done.stderr) == (0, "")
    assert is_rewritten(done.stdout)
    assert not is_rewritten(plain.stdout)
    expected = sat.optimize_kernel(run(compiler, *DEVICE, "-g", "-emit-llvm").stdout, effort="fast")
    [gain] = report()
    assert (gain["baseline_cost"], gain["cost"]) == (expected.baseline_cost, expected.cost)
    assert gain["verdict"] == "proved"
    assert {"narrow", "small_quotient"} <= {saving["name"] for saving in gain["savings"]}


def test_a_program_is_linked_with_code_for_each_gpu_and_the_compilers_messages(clang):
    require_tool("ld.lld-22")
    assert run(clang, "-xc", "-c", "-", "-o", "runtime.o", given=RUNTIME).returncode == 0
    more = ["--offload-arch=gfx942", "--offload-arch=gfx90a", "-Wall", "-no-hip-rt", "-MD", "-MF", "k.d"]
    command = [clang, *HIP, *more, "k.hip", "runtime.o", "-o", "a program"]
    plain, needs = run(*command), Path("k.d").read_text()
    before = Path("a program").read_bytes()
    Path("k.d").unlink()
    done = cc(*command)
    assert "unused variable" in plain.stderr
    assert (
        done.stderr
        == plain.stderr + "saturate: warning: k.hip: left nhwc unchanged: gfx90a is not supported\n"
    )
    assert (run("./a program").returncode, Path("k.d").read_text()) == (7, needs)
    assert {x["processor"]: x["verdict"] for x in report()} == {
        "gfx1100": "proved",
        "gfx942": "proved",
        "gfx90a": "failed",
    }
    assert rewritten_processors(before) == []
    assert rewritten_processors(Path("a program").read_bytes()) == ["gfx1100", "gfx942"]


def rewritten_processors(binary):
    """Of the code objects that a file holds."""
    found = []
    for elf in re.finditer(rb"\x7fELF\x02\x01\x01@", binary):
        Path("code.o").write_bytes(code := binary[elf.start() :])
        if is_rewritten(run(require_tool("llvm-objdump-22"), "-d", "code.o").stdout):
            found.append(re.search(rb"amdhsa--(gfx\w+)", code)[1].decode())
    return sorted(found)


def test_other_ways_to_say_it_reach_the_object_too(clang):
    require_tool("ld.lld-22")
    Path("options").write_text(" ".join([*HIP, "k.hip", "'-DTEXT=\"a $b\"'"]))
    for options in (
        ["@options"],
        [*HIP, "-xhip", "-save-temps", "k.hip"],
        [*HIP, "--offload-new-driver", "k.hip"],
    ):
        done = cc(clang, *options, "-c", "-o", "k.o")
        assert (done.returncode, done.stderr) == (0, "")
        assert rewritten_processors(Path("k.o").read_bytes()) == ["gfx1100"]
    assert is_rewritten(cc(clang, *DEVICE[:-1], "-xhip", "-", given=SOURCE).stdout)


@pytest.mark.parametrize(
    ("arguments", "given"),
    [
        (["--version"], ""),
        (["-xc", "-S", "-o", "-", "-"], "int f(void) { return 1; }"),
        ([*HIP, "-E", "k.hip"], ""),
        ([*DEVICE, "-O0"], ""),
        ([*DEVICE, "-fgpu-rdc"], ""),
        ([*DEVICE, "-Wall", "-Werror"], ""),
        ([*DEVICE, "--no-such-option"], ""),
        ([*DEVICE[:-1], "missing.hip"], ""),
        ([*DEVICE[:-1], "-xhip", "-"], "int broken = ;"),
    ],
    ids=range(9),
)
def test_everything_else_passes_through(clang, arguments, given):
    done, plain = cc(clang, *arguments, given=given), run(clang, *arguments, given=given)
    assert (done.returncode, done.stdout, done.stderr) == (plain.returncode, plain.stdout, plain.stderr)
    assert plain.stdout or plain.stderr


def test_exit_statuses_and_signals_are_the_commands():
    assert [cc("sh", "-c", script).returncode for script in ("exit 42", "kill -TERM $$")] == [42, -15]
    assert (cc("no-such-compiler", "k.hip").returncode, cc().returncode) == (127, 2)


@pytest.mark.parametrize(
    ("variables", "cause"),
    [
        ({"SATURATE_TIME_LIMIT": "0.001"}, "time ran out"),
        ({"SATURATE_TIME_LIMIT": "soon"}, "must be a number"),
        ({"SATURATE_EFFORT": "heroic"}, "unknown effort"),
    ],
)
def test_trouble_leaves_the_code_as_it_was_with_one_warning(clang, variables, cause):
    done = cc(clang, *DEVICE, PYTHONWARNINGS="error", **variables)
    assert done.returncode == 0
    assert instructions(done.stdout) == instructions(run(clang, *DEVICE).stdout) != []
    assert re.fullmatch(rf"saturate: warning: .*{cause}.*\n", done.stderr)


def test_a_hit_needs_no_optimizer_and_follows_content_and_options(clang):
    def is_hit(*arguments):
        done = run(sys.executable, "-c", NO_WORKER, "cc", *arguments)
        assert done.returncode == 0
        return not done.stderr

    first = cc(clang, *DEVICE)
    again = run(sys.executable, "-X", "importtime", *SATURATE[1:], "cc", clang, *DEVICE)
    assert again.stdout == first.stdout
    assert not re.search(r"\| +(numpy|llvmlite|saturate\.system\.workers)$", again.stderr, re.MULTILINE)
    assert (
        cc(clang, *DEVICE, "-o", "/dev/stdout").stdout == cc(clang, *DEVICE, "-o", "/dev/stdout").stdout != ""
    )
    Path("copy.hip").write_text(f"// another name and line\n{SOURCE}")
    assert is_hit(clang, *DEVICE[:-3], "copy.hip")
    assert is_rewritten(Path("copy-hip-amdgcn-amd-amdhsa-gfx1100.s").read_text())
    assert not is_hit("--without", "narrow", clang, *DEVICE)
    assert not is_hit(clang, *DEVICE, "-mcumode")
    Path("k.hip").write_text(SOURCE.replace("dst[i] =", "dst[i] +="))
    assert not is_hit(clang, *DEVICE)


def test_parallel_and_killed_builds_leave_the_cache_sound(clang, tmp_path):
    def started():
        command, variables = [*SATURATE, "cc", clang, *DEVICE], os.environ | {"TMPDIR": str(tmp_path)}
        return subprocess.Popen(
            command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, env=variables
        )

    with started() as doomed:
        launcher = psutil.Process(doomed.pid)
        while len(family := launcher.children(recursive=True)) < 2:  # the worker and its back end
            assert doomed.poll() is None
            time.sleep(0.01)
        doomed.kill()
    first, second = (process.communicate() for process in [started(), started()])
    assert first == second == (first[0], "")
    assert is_rewritten(first[0])
    running = {x.pid for x in psutil.process_iter(["status"]) if x.info["status"] != psutil.STATUS_ZOMBIE}
    assert running.isdisjoint(x.pid for x in family)


def test_a_cache_that_cannot_be_written_costs_only_time(clang):
    Path("cache").write_text("a file")
    done = cc(clang, *DEVICE)
    assert (is_rewritten(done.stdout), done.stderr) == (True, "")


@pytest.mark.slow
def test_it_serves_as_cmakes_launcher(clang):
    """ROCm is a stub here: CMake only wants to find its package."""
    require_tool("ld.lld-22")
    package = Path("rocm/lib/cmake/hip-lang/hip-lang-config.cmake")
    package.parent.mkdir(parents=True)
    package.write_text("add_library(hip-lang::device INTERFACE IMPORTED)")
    Path("CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.21)\nproject(k HIP)\nadd_library(k STATIC k.hip)"
    )
    Path("hip").mkdir()
    Path("hip/hip_version.h").touch()
    settings = {
        "COMPILER": clang,
        "COMPILER_FORCED": "ON",
        "COMPILER_ROCM_ROOT": Path("rocm").resolve(),
        "ARCHITECTURES": "gfx1100",
        "FLAGS": "-nogpuinc -nogpulib -O3",
        "COMPILER_LAUNCHER": f"{shutil.which('saturate', path=Path(sys.executable).parent)};cc",
    }
    cmake = require_tool("cmake")
    for arguments in (
        ["-B", "build", *(f"-DCMAKE_HIP_{k}={x}" for k, x in settings.items())],
        ["--build", "build"],
    ):
        done = run(cmake, *arguments)
        assert done.returncode == 0, done.stderr
    assert rewritten_processors(Path("build/libk.a").read_bytes()) == ["gfx1100"]
    assert [x["name"] for x in report("build")] == ["nhwc"]
