import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import ROOT, exit_or_name

import saturate as sat
from saturate.api.batch import run_each

X = sat.var("x", sat.u32, (0, 999))
PROGRAMS = [
    sat.Program(X * 9, name="first"),
    sat.Program(sat.var("d", sat.f64) + 1, name="double"),
    sat.Program(X // 10, name="last"),
]


def check(results):
    assert [result.name for result in results] == ["first", "double", "last"]
    assert isinstance(results[1], sat.Failure)
    assert "no f64" in results[1].error
    assert [results[0].asm, results[2].asm] == [sat.optimize(PROGRAMS[k], "agx").asm for k in (0, 2)]


@pytest.mark.parametrize("jobs", [1, 2])
def test_results_come_in_order_and_a_failure_costs_one(jobs):
    check(sat.optimize_many(PROGRAMS, sat.target("agx"), jobs=jobs))


def test_any_executor_will_do():
    with ThreadPoolExecutor(2) as pool:
        check(sat.optimize_many(PROGRAMS, "agx", executor=pool))


@pytest.mark.slow
def test_on_a_dask_cluster():
    from distributed import Client, LocalCluster

    with (
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        check(sat.optimize_many(PROGRAMS, sat.target("agx"), executor=client.get_executor()))


def test_a_worker_that_dies_costs_one_program():
    programs = [sat.Program(X, name=name) for name in ("a", "exit", "b", "exit", "c")]
    outcomes = list(run_each(exit_or_name, programs, 2))
    assert outcomes[::2] == ["a", "b", "c"]
    assert ["died" in failure.error for failure in outcomes[1::2]] == [True, True]


def test_a_bad_option_is_one_error():
    with pytest.raises(sat.InputError, match="unknown effort"):
        sat.optimize_many(PROGRAMS, effort="most")


def test_a_terminal_gets_a_progress_bar_and_the_results_stay_clean():
    screen, terminal = pty.openpty()
    command = [
        sys.executable,
        "-m",
        "saturate",
        "optimize",
        "benchmarks/corpus/traps.jsonl",
        "-t",
        "agx",
        "--json",
        "-j1",
        "--effort",
        "fast",
    ]
    done = subprocess.run(
        command,
        cwd=ROOT,
        stdout=subprocess.PIPE,
        stderr=terminal,
        env=os.environ | {"TERM": "xterm"},
        check=True,
    )
    assert b"programs" in os.read(screen, 1 << 16)
    assert [line[:1] for line in done.stdout.splitlines()] == [b"{"] * 10
