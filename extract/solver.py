"""CP-SAT on one thread, open to Ctrl-C.

Models are written in the protobuf text format and handed to `cp_model_helper`, because `cp_model`
imports pandas and builds a Python object for every term.
"""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from ortools.sat.python import cp_model_helper as sat

from extract.limits import STEPS_PER_WORK, Budget

WORK_PER_DETERMINISTIC_SECOND = 3.0


class Answer(NamedTuple):
    values: Sequence[int]  # empty if no solution was found
    bound: int | None  # None if there is no solution


def solve(model_text: str, parameters_text: str, budget: Budget, work: float) -> Answer:
    model, parameters = sat.CpModelProto(), sat.SatParameters()
    if not (model.parse_text_format(model_text) and parameters.parse_text_format(parameters_text)):
        raise RuntimeError("CP-SAT cannot read the extraction model")
    parameters.num_workers = 1
    parameters.catch_sigint_signal = False  # its handler is process-wide and swallows the interrupt
    parameters.max_deterministic_time = work / WORK_PER_DETERMINISTIC_SECOND
    parameters.max_time_in_seconds = budget.seconds
    solver = sat.SolveWrapper()
    solver.set_parameters(parameters)
    # Python handles a signal only between bytecodes, so this thread waits while another one solves.
    with ThreadPoolExecutor(1) as pool:
        try:
            response = pool.submit(solver.solve, model).result()
        finally:
            solver.stop_search()
    budget.steps -= response.deterministic_time * WORK_PER_DETERMINISTIC_SECOND * STEPS_PER_WORK
    if response.status == sat.CpSolverStatus.MODEL_INVALID:
        raise RuntimeError(f"CP-SAT refused the extraction model: {response.solution_info}")
    if response.status == sat.CpSolverStatus.INFEASIBLE:
        return Answer([], None)
    return Answer(list(response.solution), max(0, response.inner_objective_lower_bound))
