"""`vkrun.shader`: a user's shader as a function of arrays and Tensors."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, cast
from weakref import WeakKeyDictionary

import numpy as np

from vkrun.compiler.compile import compile_graph
from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.frontends.cases.in_memory import as_written
from vkrun.frontends.cases.model import CaseModel
from vkrun.frontends.cases.parameters import read_params
from vkrun.frontends.cases.running import fills_of, shader_work, structs_of
from vkrun.frontends.cases.shader_keys import read_shader, validate_steps
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.validation import validate
from vkrun.frontends.python.arrays import to_array
from vkrun.frontends.python.device import Device
from vkrun.frontends.python.execute import DeviceChoice, check_home, find_device
from vkrun.frontends.python.tensor import Tensor
from vkrun.frontends.python.trace import Trace
from vkrun.host.recent import Recent
from vkrun.ir.errors import ProblemError
from vkrun.ir.expressions import names_in
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array, Spec
from vkrun.ops.shader.misuse import check_safe_on_tensors
from vkrun.ops.shader.node import ShaderWork
from vkrun.ops.shader.step import expressions_in

_KEPT_CALLS = 64  # for each function and device
Tensors = Mapping[str, Mapping[str, Any]]


def shader(
    file: str | os.PathLike[str] | Sequence[Mapping[str, Any]],
    *,
    outputs: Tensors,
    scratch: Tensors | None = None,
    params: Mapping[str, float] | None = None,
    device: DeviceChoice = None,
    **keys: Any,
) -> "Shader":
    """Make a function of your own compute shader. It takes its inputs by name, as arrays or Tensors.

        blur = vkrun.shader("blur.comp", outputs={"y": {"shape": ["numel(x)"]}}, threads=["numel(x)"])
        y = blur(x=t)

    The keywords are the keys of a case's `shader`, and `outputs`, `scratch` and `params` are those of a case.
    In place of the file, give a list of steps. A number that you pass to the function sets the parameter of
    that name. If any input is a Tensor, the work is queued and the result is a Tensor; otherwise it is an
    array. Several outputs give a tuple. The function works under `vkrun.jit` too.

    Nothing guards the shader's accesses here, so check it with `vkrun.run` first.
    """
    steps = [{**keys, **step} for step in file] if isinstance(file, list | tuple) else {"file": file, **keys}
    written = {"name": "shader", "shader": steps, "outputs": outputs, "scratch": scratch, "params": params}
    return Shader(validate(CaseModel, as_written(written, functions=None)), device)


class Shader:
    def __init__(self, written: CaseModel, device: DeviceChoice) -> None:
        self._name = "+".join(Path(step.file).name for _, step in validate_steps(written.shader))
        self._written, self._device, self._folder = written, device, Path.cwd()
        self._calls: WeakKeyDictionary[Device, Recent[_Call]] = WeakKeyDictionary()

    def __repr__(self) -> str:
        return f"vkrun.shader({self._name!r})"

    def __call__(self, /, *unnamed: object, **arguments: Any) -> Any:
        if unnamed:
            raise ProblemError(f"{self!r} takes its inputs by name, as in f(x=t)")
        numbers = {
            name: np.asarray(value).item()
            for name, value in arguments.items()
            if isinstance(value, int | float | np.number)
        }
        inputs = {
            name: value if isinstance(value, Tensor) else to_array(name, value)
            for name, value in arguments.items()
            if name not in numbers
        }
        homes = [value._device for value in inputs.values() if isinstance(value, Tensor)]
        home = next((each for each in homes if isinstance(each, Trace)), homes[0] if homes else None)
        if home:
            check_home(home, self._device)
        if isinstance(home, Trace):
            work, fills = self._work(inputs, numbers)
            results = home.add(self._name, replace(work, among_others=True), {**inputs, **fills})
        else:
            device = cast(Device, home or find_device(self._device))
            tensors = self._queue(device, {name: _on(device, name, v) for name, v in inputs.items()}, numbers)
            results = cast(list[Tensor], tensors if home else device._download(tensors))
        return results[0] if len(results) == 1 else tuple(results)

    def _work(
        self, inputs: Mapping[str, Tensor | Array], numbers: Mapping[str, float]
    ) -> tuple[ShaderWork, dict[str, Array]]:
        """With the inputs that stand for the fills."""
        specs = {name: Spec(value.shape, value.dtype.name) for name, value in inputs.items()}
        written = self._written.model_copy(update={"params": {**(self._written.params or {}), **numbers}})
        setup, _ = read_shader(written, specs, read_params(written), None, TensorReader(self._folder))
        sources = {name: TensorSource(spec) for name, spec in specs.items()}
        case = Case(self._name, self._name, None, sources, None, shader=setup)
        if setup.layouts or setup.pack or setup.unpack or structs_of(case):
            raise ProblemError(
                f"{self!r} takes tensors as its buffers hold them: pack and members are for cases"
            )
        work = shader_work(case)
        shapes = [each.get("shape") for key in ("outputs", "scratch") for each in setup.written[key].values()]
        in_shapes = {name for text in expressions_in(shapes) for name in names_in(text)}
        check_safe_on_tensors(work, {*numbers, *inputs} - (self._written.params or {}).keys() - in_shapes)
        return work, fills_of(case)

    def _queue(
        self, device: Device, inputs: Mapping[str, Tensor], numbers: Mapping[str, float]
    ) -> list[Tensor]:
        key = *((name, tensor._kind) for name, tensor in inputs.items()), repr(numbers)
        with device._lock:
            device._check_open()
            calls = self._calls.setdefault(device, Recent(_KEPT_CALLS))
            call = calls.get(key, lambda: _Call(device, *self._work(inputs, numbers)))
            return call.queue(device, inputs)


class _Call:
    """The shader on inputs of known shapes."""

    def __init__(self, device: Device, work: ShaderWork, fills: Mapping[str, Array]) -> None:
        from vkrun.backends.vulkan.program import Program  # loads Vulkan

        gpu = device._gpu
        self._program = Program(gpu, compile_graph(Graph.of(work), gpu.limits))
        self._fills, self._outputs = fills, work.outputs

    def queue(self, device: Device, inputs: Mapping[str, Tensor]) -> list[Tensor]:
        from vkrun.backends.vulkan.program import allocate_slots

        gpu, program = device._gpu, self._program
        given = {name: tensor._storage for name, tensor in inputs.items()}
        given |= {name: gpu.upload(values) for name, values in self._fills.items()}
        buffers = allocate_slots(gpu, program.plan, given)
        program.start(buffers)
        program.run(buffers)
        program.store_images(buffers)
        program.release()
        gpu.queue.submit()
        return [Tensor(device, spec, buffers[name]) for name, spec in self._outputs.items()]


def _on(device: Device, name: str, value: Tensor | Array) -> Tensor:
    if not isinstance(value, Tensor):
        return device._hold(value)
    if value._device is not device:
        raise ProblemError(f"{name} is on another Device than the rest; move it with Device.tensor()")
    return value
