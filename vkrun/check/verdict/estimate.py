"""A bound for a reference that cannot be traced, from how far its answers move when its inputs are nudged."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from vkrun.check.verdict.expectation import output_specs
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array
from vkrun.numerics.intervals import Arithmetic, Expected, as_parts
from vkrun.numerics.sums import SIGMAS
from vkrun.numerics.tolerance import DEFAULT_TOLERANCE, around, typical_size

Answer = Callable[[Mapping[str, Array]], dict[str, Array]]

_NUDGE = 2.0**-7  # relative; well above the rounding of a float16 input
_NUDGES = 4
_FINER = 2.0**-10


def estimate(case: Case, answer: Answer, sample: Sample, arithmetic: Arithmetic) -> dict[str, Expected]:
    """Each element may be off by a share of its own size, and of the size of what it is made from."""
    inputs, specs = sample.inputs, output_specs(case)
    wanted = answer(inputs)
    expected = {name: Expected.exactly(want) for name, want in wanted.items()}
    floats = {name: want for name, want in wanted.items() if type_of(specs[name].dtype).is_inexact}
    if floats:
        near, far = _sensitivities(case, answer, inputs, floats), _far_sizes(answer, inputs, floats)
        for name, want in floats.items():
            terms = max(
                (max((*each.shape[-1:], each.size // max(want.size, 1))) for each in inputs.values()),
                default=1,
            )
            of_sums = SIGMAS / 4 * math.sqrt(terms) * type_of(arithmetic.summing).unit
            share = max(DEFAULT_TOLERANCE[arithmetic.working], of_sums)
            expected[name] = around(want, specs[name].dtype, near[name] + far[name], share)
    has_ties = any(_repeats(inputs[name]) for name in sample.varied if name in _floats(inputs))
    for moved in _in_last_bits(answer, inputs) if has_ties or len(floats) < len(wanted) else ():
        for name, each in expected.items():
            jump = as_parts(moved[name]) * 1.0 - each.want
            expected[name] = (
                each.including(each.low + np.minimum(jump, 0), each.high + np.maximum(jump, 0))
                if np.nan_to_num(jump).any()
                else each
            )
    # Which of many equal values an index names is up to the library, as in PyTorch's topk.
    return {
        name: each.freed(np.full(each.want.shape, has_ties and name not in floats))
        for name, each in expected.items()
    }


def _repeats(array: Array) -> bool:
    return len(np.unique(array.flat[:4096].astype(np.float64))) <= 0.75 * min(array.size, 4096)


def _in_last_bits(answer: Answer, inputs: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    """The answers for inputs that are a few ULP away. One that jumps lies on a rounding, or on a tie."""
    rng = np.random.default_rng(0)
    wide = {name: array.astype(type_of(array).summed_in.name) for name, array in _floats(inputs).items()}
    for _ in range(2 if wide else 0):
        shifts = {
            name: array * (32 * type_of(array).unit) * rng.standard_normal(array.shape, np.float32)
            for name, array in wide.items()
        }
        for sign in (1, -1):
            with suppress(ShaderError):
                yield answer(
                    {**inputs, **{name: np.asarray(wide[name] + sign * shifts[name]) for name in wide}}
                )


def _sensitivities(
    case: Case, answer: Answer, inputs: Mapping[str, Array], wanted: Mapping[str, Array]
) -> dict[str, Array]:
    """The size of the terms behind each output, told by how far it moves when the inputs are nudged.

    A sum that cancels is small, but errs in proportion to its terms. An input near zero is nudged as if it
    were of the usual size, since a formula such as exp(x) - 1 rounds it so.
    """
    rng, floats = np.random.default_rng(0), _floats(inputs)
    steps = {
        name: _NUDGE * np.maximum(np.abs(array), _usual_size(case.inputs[name], array))
        for name, array in floats.items()
    }
    sizes = {name: np.zeros(()) for name in wanted}
    # Where a formula is ill-conditioned, as sin(1e9) is, only a fine nudge shows how much. That nudge spares
    # small values and the data that the user typed, since it would take a jump there for a slope.
    for fineness in (1.0,) * _NUDGES + (_FINER,) * _NUDGES:
        nudged = {
            name: array + fineness * steps[name] * rng.standard_normal(array.shape, np.float32)
            for name, array in floats.items()
        }
        if fineness < 1:
            nudged = {
                name: np.where(np.abs(floats[name]) > 16, each, floats[name])
                for name, each in nudged.items()
                if case.inputs[name].data is None
            }
            if all(np.array_equal(each, floats[name]) for name, each in nudged.items()):
                break
        shifts = _shifts(answer, inputs, nudged, wanted)
        sizes = {name: np.maximum(size, shifts[name] / (fineness * _NUDGE)) for name, size in sizes.items()}
    return sizes


def _far_sizes(answer: Answer, inputs: Mapping[str, Array], wanted: Mapping[str, Array]) -> dict[str, Array]:
    """A curve's flat tail, as of 1 + tanh(x), is a difference of numbers as large as its other tail."""
    shifts = _shifts(answer, inputs, {name: -array for name, array in _floats(inputs).items()}, wanted)
    return {name: np.minimum(shifts[name] / 4, max(1, typical_size(want))) for name, want in wanted.items()}


def _floats(inputs: Mapping[str, Array]) -> dict[str, Array]:
    return {name: array for name, array in inputs.items() if type_of(array).is_inexact}


def _usual_size(source: TensorSource, array: Array) -> float:
    """What vkrun draws is of size 1, however few the elements."""
    return 1.0 if source.generated or isinstance(source.fill, str) else min(1.0, typical_size(array))


def _shifts(
    answer: Answer, inputs: Mapping[str, Array], changed: Mapping[str, Array], wanted: Mapping[str, Array]
) -> dict[str, Array]:
    """How far each element moves when some inputs are changed; zero where that cannot be told."""
    moved = wanted
    with suppress(ShaderError):  # a reference may insist on the inputs as they were
        moved = answer({name: np.asarray(changed.get(name, old), old.dtype) for name, old in inputs.items()})
    return {
        name: np.nan_to_num(np.abs(as_parts(moved[name]).astype(np.float64) - as_parts(want)), posinf=0)
        for name, want in wanted.items()
    }
