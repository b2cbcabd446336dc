"""Reading the keys of a case with a `model`."""

from vkrun.frontends.cases.case import NetworkSetup, TensorSource
from vkrun.frontends.cases.model import CaseModel, TensorModel
from vkrun.frontends.cases.network import source_of
from vkrun.frontends.cases.tensors import TensorReader
from vkrun.frontends.cases.values import read_dtype
from vkrun.ir.errors import Error, ProblemError, unknown

_KEYS = {
    "name",
    "model",
    "sweep",
    "dtype",
    "inputs",
    "attrs",
    "allow",
    "tags",
    "seed",
    "timeout",
    "expect_error",
}


def read_network(written: CaseModel, reader: TensorReader) -> tuple[NetworkSetup, dict[str, TensorSource]]:
    """An input that the case leaves out has the model's shape, and an open first axis is 1."""
    for key in sorted(written.model_dump(exclude_none=True).keys() - _KEYS):
        raise ProblemError(f"a case with a model takes no {key}", (key,))
    attrs = written.attrs or {}
    for name in attrs.keys() - {"math"}:
        raise ProblemError(unknown("attribute of a model", name, ["math"]), ("attrs", name))
    dtype = None if written.dtype is None else read_dtype(written.dtype)
    setup = NetworkSetup(
        (reader.folder / str(written.model)).absolute(), dtype, str(attrs.get("math", "strict"))
    )
    try:
        source = source_of(setup)
    except Error as error:
        raise ProblemError(str(error), ("model",)) from None
    given: dict[str, TensorSource] = {}
    for name, tensor in written.inputs.items():
        if name not in source.inputs:
            raise ProblemError(unknown(f"input of {setup.file.name}", name, source.inputs), ("inputs", name))
        if tensor and (tensor.shape is not None or tensor.data is not None or tensor.file):
            earlier = {other: each.spec for other, each in given.items()}
            given[name] = reader.read(tensor, ("inputs", name), source.inputs[name].dtype, earlier)
    sizes = source.open_sizes({name: each.spec for name, each in given.items()})
    for name, port in source.inputs.items():
        if name not in given:
            shape = [
                sizes.get(s, s if axis else 1) if isinstance(s, str) else s
                for axis, s in enumerate(port.shape or ())
            ]
            if port.shape is None or not all(isinstance(size, int) for size in shape):
                raise ProblemError(
                    f"the input {name} is {port}, so give its sizes in a case file: "
                    f"{{name: net, model: {setup.file.name}, inputs: {{{name}: {{shape: [...]}}}}}}",
                    ("inputs",),
                )
            tensor = written.inputs.get(name) or TensorModel()
            given[name] = reader.read(tensor, ("inputs", name), port.dtype, {}, tuple(map(int, shape)))
    source.open_sizes({name: each.spec for name, each in given.items()})
    return setup, {name: given[name] for name in source.inputs}
