"""ONNX Runtime's WebGPU provider, which runs on Vulkan, by the device times in its own profile.

The transposes of x and y are left out, since within a network they cancel.
"""

import json
import statistics
import tempfile
from collections.abc import Mapping
from pathlib import Path
from time import perf_counter

import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import vkrun.backends.vulkan.loader  # noqa: F401  # WebGPU then finds the same Vulkan loader
from vkrun.backends.vulkan import list_devices
from vkrun.bench.peers.agreement import require_alike
from vkrun.compiler.kernel import require
from vkrun.ir.device_info import DeviceInfo, choose_device
from vkrun.ir.plan import Array
from vkrun.ops.peers import OnnxNode

_ERRORS_ONLY = 3
_SECONDS = 1.0
_COPIES = 16  # of the layer in one graph, which keep the device busy and its clock up
_PROVIDER = "WebGpuExecutionProvider"


def start(device: DeviceInfo) -> str:
    require(device == choose_device(list_devices(), None), "WebGPU runs only on the best device")
    require(
        _PROVIDER in onnxruntime.get_available_providers(), "needs onnxruntime-webgpu in onnxruntime's place"
    )
    onnxruntime.disable_telemetry_events()
    onnxruntime.set_default_logger_severity(_ERRORS_ONLY)
    return str(onnxruntime.__version__)


def time(node: OnnxNode) -> dict[str, float]:
    merges = ["CommonSubexpressionElimination", "ConstantSharing"]  # of the copies
    outputs, programs = _profile(_model(node), {"x": node.x}, merges, all_on_device=True)
    require_alike(outputs[0] / _COPIES, node.wanted)
    own = [median for name, median in programs.items() if name.split("&")[1:2] == [node.op_type]]
    require(own, "has no device times in its profile")
    return {"onnxruntime": sum(own) / _COPIES}


def time_model(file: Path, inputs: Mapping[str, Array]) -> dict[str, float]:
    """What it does on the host is not counted, nor are the gaps between its programs."""
    _, programs = _profile(str(file), inputs, [], all_on_device=False)
    require(programs, "has no device times in its profile")
    return {"onnxruntime": sum(programs.values())}


def _profile(
    model: bytes | str, feed: Mapping[str, Array], unwanted: list[str], all_on_device: bool
) -> tuple[list[Array], dict[str, float]]:
    """The outputs, and the microseconds of each program that every run has, by its name "node&op&program"."""
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", str(int(all_on_device)))
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        session = onnxruntime.InferenceSession(model, options, [_PROVIDER], disabled_optimizers=unwanted)
        require(_PROVIDER in session.get_providers(), "fell back to the CPU")
        outputs = session.run(None, feed)
        runs, until = 1, perf_counter() + _SECONDS
        while perf_counter() < until or runs < 4:
            session.run(None, feed)
            runs += 1
        events = json.loads(Path(session.end_profiling()).read_bytes())
    programs: dict[str, list[float]] = {}
    for event in events:
        if event.get("cat") == "Api":
            programs.setdefault(event["name"], []).append(event["dur"])
    steady = {name: times for name, times in programs.items() if len(times) >= runs - 1}
    return outputs, {
        name: statistics.median(times) * round(len(times) / runs) for name, times in steady.items()
    }


def _model(node: OnnxNode) -> bytes:
    nodes, inputs = [], ["x", *node.weights]
    for number in range(_COPIES):
        outputs = [f"c{number}" if number else "s0"]
        nodes.append(helper.make_node(node.op_type, inputs, outputs, f"layer{number}", **node.attributes))
        if number:
            nodes.append(helper.make_node("Add", [f"s{number - 1}", f"c{number}"], [f"s{number}"]))
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, node.x.shape)],
        [helper.make_tensor_value_info(f"s{_COPIES - 1}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in node.weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return bytes(model.SerializeToString())
