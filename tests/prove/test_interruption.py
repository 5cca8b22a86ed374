"""Ctrl-C inside a solver is a KeyboardInterrupt, and the solver stops. No budget here would end in time."""

import os
import signal
import threading
import time

import psutil
import pytest

import saturate as sat
from extract.interruptible import interruptibly
from saturate.prove.bitvectors import BitVectorSolver
from saturate.prove.budget import Budget
from saturate.prove.solvers import ask_z3

FOR_EVER, PATIENCE = 600, 30
CUBES = """(declare-const x Int) (declare-const y Int) (declare-const z Int)
(assert (= (+ (* x x x) (* y y y) (* z z z)) 42))"""


def hashing(rounds, budget):
    """A search for the inputs of a hash, with about 5,000 gates a round."""
    key, state = sat.var("key", sat.u32), sat.var("state", sat.u32)
    for step in range(rounds):
        state = (state * state + step) ^ (state >> 13)
    return BitVectorSolver([state == 0x12345678, key == 1], budget)


@pytest.fixture
def ctrl_c_soon():
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    threads, children = set(threading.enumerate()), psutil.Process().children()
    timer = threading.Timer(0.5, os.kill, (os.getpid(), signal.SIGINT))
    yield timer.start
    timer.cancel()
    signal.signal(signal.SIGINT, before)
    for thread in set(threading.enumerate()) - threads:
        thread.join(PATIENCE)
        assert not thread.is_alive()
    assert psutil.Process().children() == children


@pytest.mark.parametrize(
    "solve",
    [
        lambda: ask_z3(CUBES, 2**31, FOR_EVER * 1000, 0),
        lambda: hashing(18, Budget.of(FOR_EVER)).is_satisfiable(),
        lambda: hashing(500, Budget.of(FOR_EVER)).is_satisfiable(),
    ],
    ids=["z3", "small circuit", "large circuit"],
)
def test_a_solver_is_interrupted(solve, ctrl_c_soon, capfd):
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        solve()
    assert capfd.readouterr().err == ""


def test_a_request_to_stop_is_repeated_until_it_is_heard(ctrl_c_soon):
    requests = threading.Semaphore(0)
    with pytest.raises(KeyboardInterrupt):
        ctrl_c_soon()
        interruptibly(lambda: [requests.acquire(timeout=2 * PATIENCE) for _ in range(3)], requests.release)


def test_a_large_circuit_is_given_up_when_the_clock_says_so():
    assert hashing(500, Budget.of(FOR_EVER, 0.3)).is_satisfiable() is None


def test_a_large_circuit_is_solved_and_its_time_is_charged():
    x = value = sat.var("x", sat.u32)
    for step in range(400):
        value = (value ^ step) + 1
    budget, start = Budget.of(FOR_EVER), time.thread_time()
    solver = BitVectorSolver([x == 7], budget, [value])
    assert solver.is_satisfiable()
    assert [solver.bits(value)] == list(sat.Program(value).evaluate(x=7))
    assert FOR_EVER - budget.left > time.thread_time() - start + 0.001
