"""A tensor as written to a TensorSource whose shape, type and values agree."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from vkrun.frontends.cases.case import TensorSource
from vkrun.frontends.cases.data import FILLS
from vkrun.frontends.cases.model import TensorModel
from vkrun.frontends.cases.npy import read_array, read_spec
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.frontends.cases.values import Number, convert, read_data, read_dtype, read_number
from vkrun.ir.errors import Location, ProblemError, unknown
from vkrun.ir.expressions import evaluate
from vkrun.ir.plan import Spec
from vkrun.ir.problem import check_size
from vkrun.ir.shown import shown
from vkrun.numerics.fills import read_ranged_fill

AXIS_LIMIT = 32
_REMEMBERED = 10_000  # in a sweep whose tensors all differ, remembering each would only cost memory
_RANGED_FILLS = (
    "between(LOW, HIGH)",
    "magnitudes(LEAST, MOST)",
    "positive(LEAST, MOST)",
    "negative(LEAST, MOST)",
    "near(VALUE)",
)
Shape = tuple[int, ...]


class TensorReader:
    """Reads the tensors of one entry's cases. Those that are alike are read once, and shared."""

    def __init__(self, folder: Path, functions: Mapping[str, Hook] | None = None) -> None:
        self.folder = folder
        self.functions = functions or {}  # that a program gave, by the text that stands for each
        self._read: dict[object, tuple[TensorSource, TensorModel | None]] = {}

    def read(
        self,
        written: TensorModel,
        where: Location,
        dtype: str,
        names: Mapping[str, object],
        shape: Shape | None = None,
    ) -> TensorSource:
        """`dtype` and `shape` stand in where the tensor gives none. `names` are for its expressions."""
        try:
            if written.dtype is not None:
                dtype = read_dtype(written.dtype)
            if written.shape is not None:
                shape = read_shape(written.shape, names)
            key = (shape, dtype, id(written.data), id(written.fill), written.file, written.key)
            if key not in self._read:
                if len(self._read) >= _REMEMBERED:
                    self._read.clear()
                # Holding the model keeps the identities in the key from being used again.
                by_identity = written.data is not None or written.fill is not None
                self._read[key] = self._source(written, shape, dtype), written if by_identity else None
            return self._read[key][0]
        except ProblemError as error:
            raise ProblemError(f"{'.'.join(map(str, where))}: {error}", (*where, *error.where)) from None

    def expected(
        self, written: TensorModel, name: str, output: Spec, names: Mapping[str, object]
    ) -> TensorSource:
        where = ("expect", name)
        source = self.read(written, where, output.dtype, names, output.shape)
        if source.spec != output:
            raise ProblemError(
                f"expect.{name} is {source.spec.dtype} {list(source.spec.shape)}, "
                f"but the output is {output.dtype} {list(output.shape)}",
                where,
            )
        if isinstance(source.fill, str) and source.fill != "arange":
            raise ProblemError(f"expect.{name} cannot be random, as the fill {source.fill} is", where)
        return source

    def _source(self, written: TensorModel, shape: Shape | None, dtype: str) -> TensorSource:
        given = [key for key in ("data", "fill", "file") if getattr(written, key) is not None]
        if len(given) > 1:
            raise ProblemError(f"give at most one of data, fill and file, not {' and '.join(given)}")
        if written.key is not None and written.file is None:
            raise ProblemError("a key chooses an array of a .npz file, but no file is given", ("key",))
        try:
            if written.data is not None:
                data = read_data(written.data, dtype)
                spec = Spec(_agreed(shape, data.shape, "the data"), dtype)
                return TensorSource(spec, data=data.reshape(spec.shape))
            if written.file is not None:
                return _stored((self.folder / written.file).absolute(), written.key, shape, dtype)
            if shape is None:
                raise ProblemError("the key 'shape' is missing; only data or a file can stand in for it")
            source = TensorSource(Spec(shape, dtype))
            return source if written.fill is None else replace(source, fill=_read_fill(written.fill, dtype))
        except ProblemError as error:
            raise ProblemError(str(error), tuple(given)) from None


def read_shape(sizes: Sequence[object], names: Mapping[str, object]) -> Shape:
    if len(sizes) > AXIS_LIMIT:
        raise ProblemError(f"the shape has {len(sizes)} axes, past the limit of {AXIS_LIMIT}", ("shape",))
    shape = []
    for written in sizes:
        size = evaluate(written, names) if isinstance(written, str) else written
        if type(size) is not int or not 0 <= size < 2**64:
            raise ProblemError(
                f"a size is a whole number that is not negative, not {shown(size)}", ("shape",)
            )
        shape.append(size)
    return tuple(shape)


def _agreed(shape: Shape | None, found: Shape, subject: str) -> Shape:
    """Flat values take any shape that they fill. Nested ones have a shape of their own."""
    if shape is None or shape == found:
        return found
    if len(found) > 1:
        raise ProblemError(f"{subject} has shape {list(found)}, not {list(shape)}")
    if math.prod(found) != math.prod(shape):
        raise ProblemError(
            f"{subject} has {math.prod(found)} values, but the shape {list(shape)} holds {math.prod(shape)}"
        )
    return shape


def _stored(path: Path, key: str | None, shape: Shape | None, dtype: str) -> TensorSource:
    stored = read_spec(path, key)
    check_size(str(path), stored, ())
    spec = Spec(_agreed(shape, stored.shape, str(path)), dtype)
    if not np.can_cast(stored.dtype, dtype):
        convert(read_array(path, key), dtype)  # so that a value that does not fit is found before the run
    return TensorSource(spec, file=path, key=key)


def _read_fill(fill: object, dtype: str) -> Number | str:
    if isinstance(fill, str) and (fill.strip().lower() in FILLS or read_ranged_fill(fill)):
        return fill.strip().lower()
    try:
        number = read_number(fill)
    except ProblemError:
        raise ProblemError(
            unknown("fill", shown(fill).strip("'"), [*FILLS, *_RANGED_FILLS, "a number"])
        ) from None
    rounded: Number = read_data(number, dtype).item()
    return rounded
