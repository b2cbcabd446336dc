import numpy as np
import pytest

from vkrun.backends.executors import open_executor
from vkrun.backends.sim.simulation import Options, Simulation
from vkrun.frontends.cases.load import case_from_document
from vkrun.frontends.cases.running import pack_inputs, plan_shader
from vkrun.ir.executor import Outcome

OPERANDS = """layout(binding = 0) readonly buffer A { float a[]; };
layout(binding = 1) readonly buffer B { float b[]; };
layout(binding = 2) buffer Y { float y[]; };"""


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


@pytest.fixture(scope="session")
def device():
    """It answers rightly without running the shader, as a device that hides a fault would."""

    class Obliging:
        info, limits = (simulator := open_executor("sim:amd")).info, simulator.limits
        runs = 0

        def execute(self, plan, inputs):
            self.runs += 1
            return Outcome({"y": inputs["a"] + inputs["b"]}, [])

    return Obliging()


@pytest.fixture(scope="session")
def adding():
    """Makes the case of a shader that adds two vectors."""

    def make(file, source, size, shader, **keys):
        file.write_text(source.replace("OPERANDS", OPERANDS))
        inputs = {"a": {"shape": [size]}, "b": {"shape": [size]}}
        shader = {"file": str(file), "threads": [size], **shader}
        return case_from_document({"name": "add", "op": "add", "inputs": inputs, "shader": shader, **keys})

    return make


def no_reference():
    return np.zeros(())
