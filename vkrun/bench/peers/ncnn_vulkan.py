"""ncnn on Vulkan, in float32, with shape hints and its own choice of Winograd.

It has no device timer. A network of many copies of the layer is timed against one of a single copy, and the
difference leaves out the upload and the download.
"""

import statistics
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

import ncnn
import numpy as np

import vkrun.backends.vulkan.loader  # noqa: F401  # ncnn then finds the same Vulkan loader
from vkrun.bench.peers.agreement import require_alike
from vkrun.compiler.kernel import require
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.plan import Array
from vkrun.ops.peers import NcnnLayer

_LEAST_SECONDS = 1.5
_LEAST_ROUNDS = 7
_chosen: dict[str, int] = {}


def start(device: DeviceInfo) -> str:
    names = [ncnn.get_gpu_info(index).device_name() for index in range(ncnn.get_gpu_count())]
    require(device.name in names, f"ncnn has no such device (found: {', '.join(names) or 'none'})")
    _chosen.update(device=names.index(device.name), copies=5 if device.kind == "cpu" else 17)
    return str(ncnn.__version__)


def time(layer: NcnnLayer) -> dict[str, float]:
    x, copies = layer.x, _chosen["copies"]
    networks = [_network(layer, count) for count in (1, copies)]
    require_alike(_run(networks[1], x), layer.wanted)

    differences: list[float] = []
    until = perf_counter() + _LEAST_SECONDS
    while perf_counter() < until or len(differences) < _LEAST_ROUNDS:
        short, long = (_seconds(network, x) for network in networks)
        differences.append(long - short)
    microseconds = statistics.median(differences[len(differences) // 3 :]) / (copies - 1) * 1e6
    require(microseconds > 0, "is too quick on this layer for the host's clock")
    return {"ncnn": microseconds}


def _network(layer: NcnnLayer, copies: int) -> Any:
    """The copies all read x. A last layer that does nothing needs all their outputs."""
    x_hint, y_hint = (",".join(map(str, (3, *array.shape[::-1]))) for array in (layer.x, layer.wanted))
    parameters = " ".join(f"{number}={value}" for number, value in layer.settings.items())

    def blobs(prefix: str) -> str:
        return " ".join(f"{prefix}{number}" for number in range(copies))

    def hints(hint: str, count: int) -> str:
        return f"-23330={4 * count},{','.join([hint] * count)}"

    lines = [
        "7767517",
        f"{copies + 3} {3 * copies + 1}",
        f"Input input 0 1 x {hints(x_hint, 1)}",
        f"Split split 1 {copies} x {blobs('x')} {hints(x_hint, copies)}",
        *(f"{layer.kind} layer{n} 1 1 x{n} c{n} {hints(y_hint, 1)} {parameters}" for n in range(copies)),
        f"Noop join {copies} {copies} {blobs('c')} {blobs('y')} {hints(y_hint, copies)}",
    ]

    network = ncnn.Net()
    options = network.opt
    options.use_vulkan_compute = True
    options.use_fp16_packed = options.use_fp16_storage = options.use_fp16_arithmetic = False
    options.use_bf16_storage = False
    network.set_vulkan_device(_chosen["device"])
    with tempfile.TemporaryDirectory() as folder:
        graph, data = Path(folder, "layer.param"), Path(folder, "layer.bin")
        graph.write_text("\n".join(lines) + "\n")
        data.write_bytes(layer.weights * copies)
        require(network.load_param(str(graph)) == network.load_model(str(data)) == 0, "refused the layer")
    return network


def _run(network: Any, x: Array) -> Array:
    with network.create_extractor() as extractor:
        extractor.input("x", ncnn.Mat(x).clone())
        status, y = extractor.extract("y0")
        require(status == 0, "failed on the layer")
        return np.array(y)


def _seconds(network: Any, x: Array) -> float:
    started = perf_counter()
    _run(network, x)
    return perf_counter() - started
