"""`vkrun.load`: an ONNX model, or an exported folder, as a function."""

import os
from collections.abc import Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from numpy.typing import DTypeLike

from vkrun.frontends.onnx.extra import require_onnx
from vkrun.frontends.python.arrays import Input, to_array
from vkrun.frontends.python.compiled import Compiled
from vkrun.frontends.python.device import Device
from vkrun.frontends.python.execute import DeviceChoice, check_home, find_device
from vkrun.frontends.python.tensor import Tensor
from vkrun.frontends.python.trace import Trace
from vkrun.host.background import Background
from vkrun.host.collector import collector_paused
from vkrun.host.recent import Recent
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Array, Spec
from vkrun.ops.passes.expansions import with_expansions
from vkrun.ops.plan_cache import cached_plan

if TYPE_CHECKING:
    from vkrun.frontends.export.stored import Stored
    from vkrun.frontends.onnx.source import Source

_KEPT_SHAPES = 4  # each holds a copy of the weights


def load(
    path: str | os.PathLike[str],
    *,
    dtype: DTypeLike | None = None,
    device: DeviceChoice = None,
    math: Literal["strict", "fast", "half"] = "strict",
    shapes: Mapping[str, Sequence[int]] | None = None,
) -> "Network":
    """Read an ONNX model, and compile it for the device.

        net = vkrun.load("resnet50.onnx", dtype="float16")
        logits = net(images)

    Nothing falls back to the CPU: a model with nodes that vkrun lacks raises vkrun.Error, which lists them.

    Args:
        path: The .onnx file. Weights that are stored beside it are found. Or a folder that `vkrun export`
            wrote, whose shapes, types and math are settled.
        dtype: "float16" or "bfloat16" stores a float32 model's tensors in that type. Sums and norms stay in
            float32, and the inputs and outputs keep their types.
        device: A Device, an index or a part of a name. The default is VKRUN_DEVICE, or else the best.
        math: As for vkrun.conv. It applies to all convs and matrix products in float32.
        shapes: By input, for a model with open sizes. Without it, each new shape compiles at its first call.
    """
    if (path := Path(path).expanduser()).is_dir():
        if dtype is not None or math != "strict":
            raise ProblemError(f"the folder {path} has its types and its math from its export")
        return _load_folder(path, find_device(device), shapes or {})
    require_onnx()
    name = None if dtype is None else str(getattr(dtype, "__name__", dtype))
    with collector_paused(), closing(Background()) as meanwhile:
        # Whichever of these fails does so again below, with a clear error.
        meanwhile.start([partial(find_device, device)])
        reading = meanwhile.start([path.read_bytes])
        from vkrun.frontends.onnx.source import Source  # loads ONNX

        read = reading.get()
        source = Source(path, name, math, read.pop() if isinstance(read, list) else None)
        return Network(source, device, shapes or {})


def _load_folder(folder: Path, device: Device, shapes: Mapping[str, Sequence[int]]) -> "Network":
    from vkrun.frontends.export.stored import Stored

    stored = Stored(folder)
    with device._lock:
        device._check_open()
        stored.check_device(device._gpu)
    return Network(stored, device, shapes)


class Network:
    """A model that `vkrun.load` has read. Call it with its inputs, by position or by name.

    Arrays give arrays. If any input is a Tensor, the work is queued and the results are Tensors.
    A model with several outputs gives a tuple.
    """

    def __init__(
        self, source: "Source | Stored", device: DeviceChoice, shapes: Mapping[str, Sequence[int]]
    ) -> None:
        self._source, self._choice = source, device
        self._compiled = Recent[Compiled](_KEPT_SHAPES)
        if source.unread_bytes:  # so many may not fit the host either
            self._device._gpu.check_room(source.unread_bytes, f"the weights of {source.path}")
        self._expected = source.specs(shapes)
        if self._expected is None:
            source.check_operators()
            self._device = find_device(device)
        else:
            self._for(list(self._expected.values()))

    @property
    def inputs(self) -> tuple[str, ...]:
        """Their names, in order."""
        return tuple(self._source.inputs)

    @property
    def outputs(self) -> tuple[str, ...]:
        """Their names, in order."""
        return self._source.outputs

    @property
    def device(self) -> Device:
        """The Device that it runs on."""
        return self._device

    def __call__(self, /, *args: Input, **keywords: Input) -> Any:
        values = self._bound(args, keywords)
        homes = {value._device for value in values if isinstance(value, Tensor)}
        for home in homes - {self._device}:
            if isinstance(home, Trace):
                raise ProblemError("a network is recorded already, so call it outside of vkrun.jit")
            check_home(home, self._device)
        compiled = self._for(
            [value._spec if isinstance(value, Tensor) else Spec.of(value) for value in values]
        )
        tensors = compiled(values)
        results = tensors if homes else self._device._download(tensors)
        return results[0] if len(results) == 1 else tuple(results)

    def __repr__(self) -> str:
        inputs = ", ".join(f"{name}: {port}" for name, port in self._source.inputs.items())
        return f"Network({self._source.path.name!r}, ({inputs}) -> {', '.join(self.outputs)})"

    @cached_property
    def _device(self) -> Device:
        """It is asked for late, because `load` opens it while the model is translated."""
        return find_device(self._choice)

    def _bound(self, args: Sequence[Input], keywords: Mapping[str, Input]) -> list[Tensor | Array]:
        ports = self._source.inputs
        given = dict(zip(ports, args, strict=False), **keywords)
        if given.keys() != ports.keys() or len(args) + len(keywords) != len(ports):
            for name in keywords.keys() - ports.keys():
                raise ProblemError(unknown(f"input of {self._source.path.name}", name, ports))
            raise ProblemError(f"{self!r} takes each of its inputs once, but got {len(args) + len(keywords)}")
        return [
            value if isinstance(value := given[name], Tensor) else to_array(name, value, port.dtype)
            for name, port in ports.items()
        ]

    def _for(self, specs: list[Spec]) -> Compiled:
        """Shapes that were not announced may never come again, so they start on generic pipelines."""

        def compiled() -> Compiled:
            named = dict(zip(self.inputs, specs, strict=True))
            shapes = [spec.shape for spec in specs]
            is_expected = self._expected is not None and shapes == [s.shape for s in self._expected.values()]
            graph = with_expansions(self._source.graph(named), self._device._gpu.limits)
            return Compiled(self._device, graph, self.inputs, {}, is_expected, cached_plan)

        return self._compiled.get(tuple(specs), compiled)
