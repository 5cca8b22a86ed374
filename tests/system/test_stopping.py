"""Signals, dead workers and full disks. Each job would run far longer than the patience of these tests."""

import os
import resource
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil
import pytest
from support import ROOT

PATIENCE = 30
KERNELS = ROOT / "benchmarks" / "corpus" / "kernels.jsonl"
HARD_RULES = "a, b = var(u64)\n" + "".join(
    f"hard_{k}: (a * a * b) % (b * b + {k}) = (a * a % (b * b + {k})) * b % (b * b + {k}), "
    "when(a < 1 << 20, b < 1 << 15, b > 0)\n"
    for k in range(1, 9)
)
LONG_RUNS = {
    "optimize": f"optimize {KERNELS} -t agx --effort max --verify -o out.txt",
    "simplify": f"simplify {KERNELS} --effort max",
    "compare": f"compare {KERNELS} --effort max",
    "prove": "prove hard.rules",
}
BATCHES = ["optimize", pytest.param("prove", marks=pytest.mark.slow)]


@contextmanager
def started(folder, line, prelude="", **options):
    """The command in a process group of its own, with `folder` for its files and its temporary ones."""
    (folder / "hard.rules").write_text(HARD_RULES)
    # A test run that was started in the background ignores Ctrl-C, and so would its children.
    script = "import signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler)\n"
    script += f"{prelude}\nfrom saturate.cli import main; sys.exit(main())"
    options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE, "text": True} | options
    environment = os.environ | {"TMPDIR": str(folder), "PYTHONPATH": str(ROOT), "PYTHONUNBUFFERED": ""}
    command = [sys.executable, "-c", script, *line.split()]
    with psutil.Popen(command, cwd=folder, env=environment, start_new_session=True, **options) as run:
        try:
            yield run
        finally:
            with suppress(ProcessLookupError):
                os.killpg(run.pid, signal.SIGKILL)


def wait_until(condition):
    end = time.monotonic() + PATIENCE
    while not (value := condition()):
        assert time.monotonic() < end
        time.sleep(0.005)
    return value


def busy_workers(run, seconds=1.0):
    wait_until(lambda: len(run.children()) == 2)
    wait_until(lambda: all(child.cpu_times().user >= seconds for child in run.children()))
    return run.children()


def ending(run):
    """Workers share the pipe of standard error, so it ends only once they all have."""
    errors = run.communicate(timeout=PATIENCE)[1]
    return run.wait(), errors


def files_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.name != "hard.rules")


@pytest.mark.slow
@pytest.mark.parametrize("command", LONG_RUNS)
def test_ctrl_c_ends_a_single_job(command, tmp_path):
    with started(tmp_path, f"{LONG_RUNS[command]} -j1") as run:
        wait_until(lambda: run.cpu_times().user > 1.5)
        run.send_signal(signal.SIGINT)
        assert ending(run) == (130, "")
    assert files_in(tmp_path) == []


@pytest.mark.parametrize("command", BATCHES)
@pytest.mark.parametrize(("send", "seconds"), [(os.killpg, 0), (os.killpg, 1), (os.kill, 1)])
def test_ctrl_c_ends_workers_even_while_they_start(command, send, seconds, tmp_path):
    with started(tmp_path, f"{LONG_RUNS[command]} -j2") as run:
        busy_workers(run, seconds)
        send(run.pid, signal.SIGINT)
        assert ending(run) == (130, "")
    assert files_in(tmp_path) == []


def test_ctrl_c_that_reaches_another_thread(tmp_path):
    """The system may pick any thread, as it does one that has just started a worker."""
    hook = "lambda event, _: event == 'subprocess.Popen' and threading.Timer(0.5, interrupt).start()"
    prelude = "import threading\n"
    prelude += "def interrupt(): signal.pthread_sigmask(signal.SIG_SETMASK, []); signal.raise_signal(2)\n"
    with started(tmp_path, "prove hard.rules -j2", f"{prelude}sys.addaudithook({hook})") as run:
        assert ending(run) == (130, "")


@pytest.mark.parametrize("module", ["argparse", "numpy", "lark"])
def test_ctrl_c_during_an_import(module, tmp_path):
    hook = f"lambda event, args: event == 'import' and args[0] == {module!r} and signal.raise_signal(2)"
    with started(tmp_path, "pcode", f"sys.addaudithook({hook})") as run:
        assert ending(run) == (130, "")


def test_ctrl_c_while_writing_leaves_the_old_file(tmp_path):
    (tmp_path / "page.json").write_text("old")
    hook = "lambda event, _: event == 'os.chmod' and signal.raise_signal(2)"
    line = f"view {ROOT}/examples/row_col.sat -t agx --effort fast -o page.json"
    with started(tmp_path, line, f"sys.addaudithook({hook})") as run:
        assert ending(run) == (130, "")
    assert files_in(tmp_path) == ["page.json"]
    assert (tmp_path / "page.json").read_text() == "old"


@pytest.mark.parametrize("command", BATCHES)
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_workers_end_with_their_parent(command, number, tmp_path):
    with started(tmp_path, f"{LONG_RUNS[command]} -j2") as run:
        busy_workers(run)
        run.send_signal(number)
        assert ending(run) == (-number, "")
    assert files_in(tmp_path) == []


def test_a_killed_prover_is_one_line(tmp_path):
    with started(tmp_path, "prove hard.rules -j2") as run:
        for worker in busy_workers(run):
            worker.kill()
        status, errors = ending(run)
    assert status == 2
    assert errors.startswith("saturate: hard.rules:2: hard_1: the process that worked on it died of signal 9")
    assert errors.count("\n") == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="there is no /dev/full")
@pytest.mark.parametrize(
    "line", [f"optimize {ROOT}/examples/row_col.sat -t agx --effort fast", "pcode v_add3_u32", "--help"]
)
def test_a_full_standard_output_is_one_line(line, tmp_path):
    with open("/dev/full", "w") as full, started(tmp_path, line, stdout=full) as run:
        assert ending(run) == (2, "saturate: the output: No space left on device\n")


@pytest.mark.parametrize(
    ("options", "expected_status", "cause"),
    [
        ("--effort fast -o out.txt", 2, "out.txt: can't be written"),
        ("", 1, "temporary file can't be written"),
    ],
)
def test_a_file_that_cannot_grow_is_one_line(options, expected_status, cause, tmp_path):
    prelude = f"import resource; resource.setrlimit({resource.RLIMIT_FSIZE}, (8, 8))"
    prelude += "; sys.dont_write_bytecode = True"
    with started(tmp_path, f"optimize {ROOT}/examples/row_col.sat -t agx {options}", prelude) as run:
        status, errors = ending(run)
    assert status == expected_status
    assert cause in errors
    assert errors.count("\n") == 1
    assert files_in(tmp_path) == []
