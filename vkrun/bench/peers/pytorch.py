"""PyTorch: cuDNN autotuned, the better memory format, and CUDA-graph replay, which hides the host."""

import statistics
from collections.abc import Callable
from functools import partial
from time import perf_counter

import torch

from vkrun.bench.timer import SAMPLES
from vkrun.compiler.kernel import require
from vkrun.ir.device_info import DeviceInfo
from vkrun.ops.peers import TorchWork, Work

_WARM_SECONDS = 0.1
_SAMPLE_MICROSECONDS = 2000


def start(device: DeviceInfo) -> str:
    if device.kind == "cpu":
        return f"{torch.__version__} on the CPU"
    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    require(device.name in names, f"PyTorch has no such CUDA device (found: {', '.join(names) or 'none'})")
    torch.cuda.set_device(names.index(device.name))
    torch.set_default_device("cuda")
    torch.backends.cudnn.benchmark = True
    return f"{torch.__version__} with cuDNN {torch.backends.cudnn.version()}"  # type: ignore[no-untyped-call]


def time(asked: TorchWork) -> dict[str, float]:
    on_gpu = torch.get_default_device().type == "cuda"
    modes = {"torch": False}
    if on_gpu and asked.heeds_tf32:
        modes["torch_tf32"] = True
    times = {}
    for name, tf32 in modes.items():
        torch.backends.cudnn.allow_tf32 = tf32
        with torch.inference_mode():
            times[name] = min(_median(*(_replayed if on_gpu else _direct)(work)) for work in asked.ways)
    return times


def _direct(work: Work) -> tuple[Callable[[], float], int]:
    def sample() -> float:
        started = perf_counter()
        work()
        return (perf_counter() - started) * 1e6

    return sample, 1


def _replayed(work: Work) -> tuple[Callable[[], float], int]:
    def timed(queue: Work) -> float:
        begin, end = (torch.cuda.Event(enable_timing=True) for _ in range(2))  # type: ignore[no-untyped-call]
        queue()  # keeps the device busy while the timed one is launched
        begin.record()
        queue()
        end.record()
        end.synchronize()
        return float(begin.elapsed_time(end)) * 1e3

    _warm(lambda: timed(lambda: torch.ones(1 << 26).sin_()))  # the autotuner needs a steady clock too
    work()
    repeats = max(5, min(200, int(_SAMPLE_MICROSECONDS / timed(work))))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        for _ in range(repeats):
            work()
    return partial(timed, graph.replay), repeats


def _warm(sample: Work) -> None:
    until = perf_counter() + _WARM_SECONDS
    while perf_counter() < until:
        sample()


def _median(sample: Callable[[], float], repeats: int) -> float:
    _warm(sample)
    return statistics.median(sample() for _ in range(SAMPLES)) / repeats
