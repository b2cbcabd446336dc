"""ONNX Runtime's WebGPU provider, which runs on Vulkan, by the device times in its own profile.

The transposes of x and y are left out, since within a network they cancel.
"""

import json
import statistics
import tempfile
from pathlib import Path
from time import perf_counter

import onnxruntime
from onnx import TensorProto, helper, numpy_helper

import vkrun.gpu.loader  # noqa: F401  # WebGPU then finds the same Vulkan loader
from vkrun.bench.peers import layers
from vkrun.gpu import list_devices
from vkrun.gpu.info import DeviceInfo, choose_device
from vkrun.kernels.kernel import require
from vkrun.ops.conv import Conv
from vkrun.ops.problem import Problem
from vkrun.plan import Array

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


def time(problem: Problem) -> dict[str, float]:
    conv = layers.plain_2d(problem)
    inputs = layers.random_inputs(conv)
    feed = {"x": layers.channels_first(conv, inputs["x"])}
    with tempfile.TemporaryDirectory() as folder:
        options = onnxruntime.SessionOptions()
        options.add_session_config_entry("session.disable_cpu_ep_fallback", "1")
        options.enable_profiling, options.profile_file_prefix = True, str(Path(folder, "profile"))
        merges = ["CommonSubexpressionElimination", "ConstantSharing"]  # of the copies
        session = onnxruntime.InferenceSession(
            _model(conv, inputs), options, [_PROVIDER], disabled_optimizers=merges
        )
        require(_PROVIDER in session.get_providers(), "fell back to the CPU")
        layers.check_output(conv, inputs, session.run(None, feed)[0] / _COPIES)
        runs, until = 1, perf_counter() + _SECONDS
        while perf_counter() < until or runs < 4:
            session.run(None, feed)
            runs += 1
        events = json.loads(Path(session.end_profiling()).read_bytes())
    # A layer may be several programs, each named "node&op&program".
    programs: dict[str, list[float]] = {}
    for event in events:
        if event.get("cat") == "Api" and event["name"].split("&")[1:2] == ["Conv"]:
            programs.setdefault(event["name"], []).append(event["dur"])
    steady = [statistics.median(times) for times in programs.values() if len(times) >= runs - 1]
    require(steady, "has no device times in its profile")
    return {"onnxruntime": sum(steady) / _COPIES}


def _model(conv: Conv, inputs: dict[str, Array]) -> bytes:
    axes = conv.window.axes
    weights = {"w": layers.oihw(conv, inputs["w"])} | {n: inputs[n] for n in ("bias",) if n in inputs}
    nodes = []
    for number in range(_COPIES):
        nodes.append(
            helper.make_node(
                "Conv",
                ["x", *weights],
                [f"c{number}" if number else "s0"],
                f"conv{number}",
                strides=[axis.stride for axis in axes],
                dilations=[axis.dilation for axis in axes],
                pads=[axis.before for axis in axes] + [axis.after for axis in axes],
                group=conv.groups,
            )
        )
        if number:
            nodes.append(helper.make_node("Add", [f"s{number - 1}", f"c{number}"], [f"s{number}"]))
    x_shape = (conv.window.batch, conv.window.channels, *(axis.size for axis in axes))
    graph = helper.make_graph(
        nodes,
        "layer",
        [helper.make_tensor_value_info("x", TensorProto.FLOAT, x_shape)],
        [helper.make_tensor_value_info(f"s{_COPIES - 1}", TensorProto.FLOAT, None)],
        [numpy_helper.from_array(array, name) for name, array in weights.items()],
    )
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    return bytes(model.SerializeToString())
