import numpy as np
import pytest

from saturate.ir.evaluate import run, run_specified
from saturate.ir.expr import variables
from saturate.ir.sampling import same_values, sample
from saturate.ir.signless import signless
from saturate.ir.types import bool_
from saturate.passes.verify import Sequences, listing_outputs


@pytest.fixture
def computes():
    """Gives the outputs of a result's instructions for inputs by name."""

    def outputs(result, **inputs):
        arrays = {x: np.atleast_1d(np.array(inputs[x.name], x.type.numpy)) for x in result.program.inputs}
        return [values.tolist() for values in machine_outputs(result, arrays)[0]]

    return outputs


def machine_outputs(result, inputs):
    types = [x.type for x in result.program.outputs]
    outputs, obligations = listing_outputs(
        result.program, result._layout, result._code.target, result.instructions
    )
    garbage = [x for x in variables([*outputs, *obligations]) if x not in inputs]
    arrays = run(
        [*outputs, *obligations], inputs | sample(garbage, max(map(len, inputs.values()), default=1))
    )
    typed = [
        array if type_ is bool_ else array.view(type_.numpy)
        for array, type_ in zip(arrays, types, strict=False)
    ]
    return typed, arrays[len(types) :]


@pytest.fixture
def assert_right():
    """Checks a result's instructions against its program on edge and random inputs."""

    def check(result, lanes=256):
        inputs = sample(result.program.inputs, lanes, seed=1)
        expected, specified = run_specified(
            Sequences(result.target).of(signless(result.program.outputs)), inputs
        )
        actual, obligations = machine_outputs(result, inputs)
        for want, counts, got in zip(expected, specified, actual, strict=True):
            wrong = counts & ~same_values(
                want.astype(got.dtype) if want.dtype == bool else want.view(got.dtype), got
            )
            assert not wrong.any(), f"{result.program}\n{result}"
        assert all(holds.all() for holds in obligations)

    return check


@pytest.fixture(autouse=True, scope="session")
def _own_cache(tmp_path_factory):
    """No test reads or fills the user's cache."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SATURATE_CACHE_DIR", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("TRITON_CACHE_DIR", str(tmp_path_factory.mktemp("triton")))
        yield
