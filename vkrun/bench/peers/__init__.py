"""Other libraries, each timed at its best, in a process of its own.

A peer's module has `start(device)`, which gives its version, and `time(work)`, which gives microseconds
by name. The work is what the problem's family asks of that peer. Each raises UnsupportedError to decline.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Self

from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.check.verdict.network import network_inputs
from vkrun.compiler.kernel import require
from vkrun.frontends.cases.case import Case
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import Error, UnsupportedError, UsageError, unknown
from vkrun.ir.problem import Problem
from vkrun.ops.registry import family_of

# By name, which is also that of its extra: the module here, and the packages that it needs.
_PEERS = {
    "torch": ("pytorch", ("torch",)),
    "ncnn": ("ncnn_vulkan", ("ncnn",)),
    "onnxruntime": ("onnx_webgpu", ("onnx", "onnxruntime")),
}
_started: dict[str, str] = {}


def parse(names: str) -> list[str]:
    """The peers of `--against`."""
    chosen = list(dict.fromkeys(filter(None, (name.strip().lower() for name in names.split(",")))))
    for name in chosen:
        if name not in _PEERS:
            raise UsageError(unknown("peer", name, _PEERS))
        if missing := [package for package in _PEERS[name][1] if not find_spec(package)]:
            raise UsageError(f"--against {name} needs {', '.join(missing)}: install vkrun's extra [{name}]")
    return chosen


class Peer:
    def __init__(self, name: str, device: DeviceInfo, timeout: float) -> None:
        self.name = name
        self._device = device
        self._worker = RestartingWorker(timeout)
        try:
            self.version = self._worker.call(_start, name, device)
        except Error as error:
            self._worker.close()
            raise UsageError(f"--against {name} does not work on {device.name}: {error}") from None

    def time(self, problem: Problem | None) -> dict[str, float]:
        if problem is None:
            raise UnsupportedError("the case has no op")
        return self._worker.call(
            _time, self.name, self._device, family_of(problem.op).timing.as_peers_see(problem)
        )

    def time_network(self, case: Case, seed: int) -> dict[str, float]:
        return self._worker.call(_time_network, self.name, self._device, case, seed)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._worker.close()


def _start(name: str, device: DeviceInfo) -> str:
    if name not in _started:
        try:
            _started[name] = _module(name).start(device)
        except ImportError as error:
            raise UnsupportedError(str(error)) from None
    return _started[name]


def _time(name: str, device: DeviceInfo, problem: Problem) -> dict[str, float]:
    _start(name, device)  # again, in a process that replaces one that crashed
    asking = family_of(problem.op).timing.peers.get(name)
    if asking is None:
        raise UnsupportedError(f"has no {problem.op}")
    with _declining():
        times: dict[str, float] = _module(name).time(import_module(asking).ask(problem))
    return times


def _time_network(name: str, device: DeviceInfo, case: Case, seed: int) -> dict[str, float]:
    _start(name, device)
    assert case.network
    require(hasattr(_module(name), "time_model"), "is not timed on whole models")
    require(case.network.dtype in (None, "float32"), "would run the model in the types that it is stored in")
    inputs = {key: array for key, array in network_inputs(case, seed).items() if key in case.inputs}
    with _declining():
        times: dict[str, float] = _module(name).time_model(case.network.file, inputs)
    return times


def _module(name: str) -> ModuleType:
    return import_module(f"{__name__}.{_PEERS[name][0]}")


@contextmanager
def _declining() -> Iterator[None]:
    try:
        yield
    except Error:
        raise
    except Exception as error:  # whatever a peer throws costs one figure, not the run
        raise UnsupportedError(f"{type(error).__name__}: {error}") from None
