import numpy as np
import pytest

from saturate.backend import convention
from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import substitute
from saturate.ir.sampling import same_values, sample
from saturate.ir.types import bool_


@pytest.fixture
def computes():
    """Gives the outputs of a result's instructions for inputs by name."""

    def outputs(result, **inputs):
        arrays = {x: np.atleast_1d(np.array(inputs[x.name], x.type.numpy)) for x in result.program.inputs}
        return [values.tolist() for values in machine_outputs(result, arrays)[0]]

    return outputs


def machine_outputs(result, inputs):
    code, types = result._run.code, [x.type for x in result.program.outputs]
    values, obligations = code.meaning()
    outputs = convention.gather([values[value] for value in code.outputs], types)
    arrays = run(substitute([*outputs, *obligations], result._layout.inputs), inputs)
    typed = [
        array if type_ is bool_ else array.view(type_.numpy)
        for array, type_ in zip(arrays, types, strict=False)
    ]
    return typed, arrays[len(types) :]


@pytest.fixture
def assert_right():
    """Checks a result's instructions against its program on edge and random inputs."""

    def check(result, lanes=256):
        from saturate.api.verify import _as_targets_approximate

        inputs = sample(result.program.inputs, lanes, seed=1)
        expected, specified = run_specified(_as_targets_approximate(result.program.outputs), inputs)
        actual, obligations = machine_outputs(result, inputs)
        for want, counts, got in zip(expected, specified, actual, strict=True):
            wrong = counts & ~same_values(want.astype(got.dtype), got)
            assert not wrong.any(), f"{result.program}\n{result}"
        assert all(holds.all() for holds in obligations)

    return check
