import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.frontends.cases.load import case_from_document
from vkrun.frontends.cases.running import pack_inputs, plan_shader


@pytest.fixture(scope="session")
def nvidia():
    return open_executor("sim:nvidia")


@pytest.fixture(scope="session")
def simulate(nvidia):
    """Runs a shader on arrays, with no verdict. `outputs` are as a case writes them."""

    def run(shader, inputs, outputs, options=None, limits=nvidia.limits, **keys):
        case = case_from_document(
            {
                "name": "simulated",
                "reference": f"{__file__}:no_reference",
                "inputs": {
                    name: {"shape": list(a.shape), "dtype": a.dtype.name} for name, a in inputs.items()
                },
                "outputs": outputs,
                "shader": shader,
                **keys,
            }
        )
        plan, packed = plan_shader(case, limits), pack_inputs(case, inputs)
        simulation = Simulation(plan, packed, limits, options or Options())
        return simulation, plan, packed

    return run


def no_reference():
    return np.zeros(())
