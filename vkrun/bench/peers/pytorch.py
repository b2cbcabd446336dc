"""PyTorch: cuDNN autotuned, the better memory format, and CUDA-graph replay, which hides the host."""

import statistics
from collections.abc import Callable
from functools import partial
from time import perf_counter
from typing import Any

import torch
from torch.nn import functional

from vkrun.bench.peers.layers import require_plain
from vkrun.bench.rig import SAMPLES
from vkrun.errors import UnsupportedError
from vkrun.gpu.info import DeviceInfo
from vkrun.kernels.kernel import require
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem
from vkrun.plan import Spec

Work = Callable[[], Any]
_WARM_SECONDS = 0.1
_SAMPLE_MICROSECONDS = 2000
_RENAMED = {"floor_div": "floor_divide", "mod": "remainder", "equal": "eq"}


def start(device: DeviceInfo) -> str:
    if device.kind == "cpu":
        return f"{torch.__version__} on the CPU"
    names = [torch.cuda.get_device_name(index) for index in range(torch.cuda.device_count())]
    require(device.name in names, f"PyTorch has no such CUDA device (found: {', '.join(names) or 'none'})")
    torch.cuda.set_device(names.index(device.name))
    torch.set_default_device("cuda")
    torch.backends.cudnn.benchmark = True
    return f"{torch.__version__} with cuDNN {torch.backends.cudnn.version()}"  # type: ignore[no-untyped-call]


def time(problem: Problem) -> dict[str, float]:
    ways = _ways(problem)
    on_gpu = torch.get_default_device().type == "cuda"
    modes = {"torch": False}
    if on_gpu and isinstance(problem, Conv) and problem.inputs["x"].dtype == "float32":
        modes["torch_tf32"] = True
    times = {}
    for name, tf32 in modes.items():
        torch.backends.cudnn.allow_tf32 = tf32
        with torch.inference_mode():
            times[name] = min(_median(*(_replayed if on_gpu else _direct)(work)) for work in ways)
    return times


def _ways(problem: Problem) -> list[Work]:
    """One for each memory format."""
    if not isinstance(problem, Conv | Pool):
        function = getattr(torch, _RENAMED.get(problem.op, problem.op), None)
        if function is None or problem.op == "prelu":
            raise UnsupportedError(f"has no {problem.op}")
        return [partial(function, *(_random(problem.inputs[name]) for name in "ab"))]

    window, dtype = problem.window, problem.inputs["x"].dtype
    axes, rank = window.axes, len(window.axes)
    require(all(axis.before == axis.after for axis in axes), "pads only evenly")
    x = _random(Spec((window.batch, window.channels, *(axis.size for axis in axes)), dtype))
    taps = [axis.taps for axis in axes]
    keywords: dict[str, Any] = {"stride": [a.stride for a in axes], "padding": [a.before for a in axes]}
    if problem.op != "avg_pool" or any(axis.dilation > 1 for axis in axes):
        keywords["dilation"] = [axis.dilation for axis in axes]
    formats = [torch.contiguous_format, *[[], [torch.channels_last], [torch.channels_last_3d]][rank - 1]]
    if isinstance(problem, Conv):
        require_plain(problem)
        w = _random(Spec((problem.filters, problem.group_channels, *taps), dtype))
        bias = _random(problem.inputs["bias"]) if "bias" in problem.inputs else None
        conv = partial(getattr(functional, f"conv{rank}d"), bias=bias, groups=problem.groups, **keywords)
        return [partial(conv, x.contiguous(memory_format=f), w.contiguous(memory_format=f)) for f in formats]

    keywords["ceil_mode"] = any(
        (a.outputs - 1) * a.stride + (a.taps - 1) * a.dilation >= a.size + 2 * a.before for a in axes
    )
    if problem.op == "avg_pool":
        pool = partial(getattr(functional, f"avg_pool{rank}d"), count_include_pad=problem.count_padding)
    else:
        pool = partial(getattr(functional, f"max_pool{rank}d"), return_indices="indices" in problem.outputs)
    return [partial(pool, x.contiguous(memory_format=f), taps, **keywords) for f in formats]


def _random(spec: Spec) -> torch.Tensor:
    return (4 * torch.randn(spec.shape)).to(getattr(torch, spec.dtype))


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
