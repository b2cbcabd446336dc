"""An ONNX file as a source of Graphs: one for each set of input shapes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import prod
from pathlib import Path

from onnx.external_data_helper import uses_external_data

from vkrun.frontends.onnx.model import OnnxTensor, numpy_type
from vkrun.frontends.onnx.reading import OPSET, open_model, reading
from vkrun.frontends.onnx.translate import Known, Translation, Unknown
from vkrun.ir.attributes import is_list
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ProblemError, UnsupportedError, UsageError, either, unknown
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Spec
from vkrun.ir.problem import FLOATS, check_size
from vkrun.ir.shown import shown
from vkrun.ops.elementwise.steps import ALL
from vkrun.ops.passes.optimize import optimized
from vkrun.ops.passes.rewrite import graph_of, name_new
from vkrun.ops.passes.values import Value, cast

_MATHS = ("strict", "fast", "half")


@dataclass(frozen=True)
class Port:
    """An input as the model declares it."""

    dtype: str
    shape: tuple[int | str, ...] | None  # with a name for each open size. None: even the rank is open

    def __str__(self) -> str:
        return self.dtype + ("" if self.shape is None else f" [{', '.join(map(str, self.shape))}]")


class Source:
    def __init__(
        self, path: Path, dtype: str | None = None, math: str = "strict", contents: bytes | None = None
    ) -> None:
        """`contents` are the file's bytes, if they have been read already."""
        if dtype not in (None, *FLOATS):
            raise UsageError(f"dtype must be {either(FLOATS)}, not {shown(dtype)}")
        if math not in _MATHS:
            raise UsageError(f"math must be {either(_MATHS)}, not {shown(math)}")
        self.path, self._dtype, self._math = path, None if dtype == "float32" else dtype, math
        with reading(path):
            self._model = model = open_model(path, contents=contents)
            if (opset := model.opsets.get("", OPSET)) < OPSET:
                raise UnsupportedError(f"{path} is of opset {opset}, which ONNX cannot convert to {OPSET}")
            self.inputs = {value.name: self._port(value) for value in model.graph.inputs}
            self.outputs = tuple(value.name for value in model.graph.outputs)
            stored = [each.stored for each in model.graph.initializers if each.stored]
            unread = filter(uses_external_data, stored)
            self.unread_bytes = sum(prod(each.dims) * self._itemsize(each.data_type) for each in unread)

    def specs(self, shapes: Mapping[str, Sequence[int]]) -> dict[str, Spec] | None:
        """Of the inputs, or None if a size is still open."""
        for name, shape in shapes.items():
            if name not in self.inputs:
                raise ProblemError(unknown(f"input of {self.path.name}", name, self.inputs))
            if not is_list(shape) or not all(hasattr(size, "__index__") for size in shape):
                raise ProblemError(f"the shape of {name} must be a list of whole numbers, not {shown(shape)}")
        given = {
            name: Spec(tuple(map(int, shape)), self.inputs[name].dtype) for name, shape in shapes.items()
        }
        sizes, specs = self.open_sizes(given), {}
        for name, port in self.inputs.items():
            shape = [size if isinstance(size, int) else sizes.get(size, -1) for size in port.shape or ()]
            if name not in given and (port.shape is None or -1 in shape):
                return None
            specs[name] = given.get(name) or Spec(tuple(shape), port.dtype)
        return specs

    def check_operators(self) -> None:
        """As far as that can be done with no shapes."""
        self._translated([Unknown.VARYING] * len(self.inputs), {})

    def graph(self, specs: Mapping[str, Spec]) -> Graph:
        """Its inputs have the model's names."""
        sizes = self.open_sizes(specs)
        inputs = {name: Value("input", specs[name], origins=(name,)) for name in self.inputs}
        declared = [cast(inputs[name], port.dtype) for name, port in self.inputs.items()]
        for name, value in zip(self.inputs, declared, strict=True):
            name_new(value, (name,))
        outputs = [each for each in self._translated(declared, sizes) if isinstance(each, Value)]
        for name, output in zip(self.outputs, outputs, strict=True):
            self._check_type(f"output {name}", output.dtype)
        return graph_of(inputs, optimized(outputs, self._dtype, self._math))

    def _translated(self, inputs: Sequence[Known], sizes: Mapping[str, int]) -> list[Known]:
        translation = Translation(self._model, sizes)
        translation.known.update(zip(self._model.graph.inputs, inputs, strict=True))
        with reading(self.path):
            outputs = translation.run(self._model.graph)
        translation.check_complete()
        return outputs

    def _itemsize(self, code: int) -> int:
        dtype = numpy_type(code)
        return type_of(self._dtype).itemsize if self._dtype and dtype == "float32" else dtype.itemsize

    def _port(self, value: OnnxTensor) -> Port:
        dtype = numpy_type(code).name if (code := value.declared.tensor_type.elem_type) else "no tensor"
        self._check_type(f"input {value.name}", dtype)
        return Port(dtype, value.shape)

    def _check_type(self, subject: str, dtype: str) -> None:
        if dtype not in ALL:
            raise UnsupportedError(f"{self.path}: the {subject} is {dtype}, which no op takes")

    def open_sizes(self, specs: Mapping[str, Spec]) -> dict[str, int]:
        """Those that these inputs settle. Raises ProblemError for an input that does not fit."""
        sizes: dict[str, int] = {}
        for name, spec in specs.items():
            check_size(name, spec, ("inputs", name))
            port = self.inputs[name]
            declared = spec.shape if port.shape is None else port.shape
            fits = len(declared) == len(spec.shape) and all(
                size == (sizes.setdefault(want, size) if isinstance(want, str) else want)
                for want, size in zip(declared, spec.shape, strict=True)
            )
            is_narrow = spec.dtype == self._dtype and type_of(port.dtype).is_float
            if not fits or not (spec.dtype == port.dtype or is_narrow):
                settled = [
                    f"{size} is {sizes[size]}" for size in declared if isinstance(size, str) and size in sizes
                ]
                raise ProblemError(
                    f"the input {name} of {self.path.name} must be {port}, "
                    f"not {spec.dtype} {list(spec.shape)}"
                    + f" (here {' and '.join(settled)})"
                    * (bool(settled) and not fits and len(specs) > 1),
                    ("inputs", name),
                )
        return sizes
