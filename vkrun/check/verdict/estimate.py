"""A bound for a reference that cannot be traced, from how far its answers move when its inputs are nudged."""

import math
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress

import numpy as np

from vkrun.check.verdict.answers import Reference
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array
from vkrun.numerics.exactness import Exactness
from vkrun.numerics.intervals import Arithmetic, Expected, as_parts
from vkrun.numerics.jitter import Jitter
from vkrun.numerics.sums import SIGMAS
from vkrun.numerics.tolerance import DEFAULT_TOLERANCE, around, typical_size

Answer = Callable[[Mapping[str, Array]], dict[str, Array]]

_NUDGE = 2.0**-7  # relative; well above the rounding of a float16 input
_NUDGES = 4
_FINER = 2.0**-10
_LAST_BITS = 32  # unit roundoffs
_JITTERS = 6
_EXACT_DIGITS = 16  # so few that rounded results do not all fit them by chance


def estimate(case: Case, reference: Reference, sample: Sample, arithmetic: Arithmetic) -> dict[str, Expected]:
    """Each element may be off by a share of its own size, and of the size of what it is made from."""
    inputs, specs, answer = sample.inputs, reference.outputs, reference.plain
    wanted = answer(inputs)
    expected = {name: Expected.exactly(want) for name, want in wanted.items()}
    floats = {name: want for name, want in wanted.items() if type_of(specs[name].dtype).is_inexact}
    if floats:
        near = _sensitivities(case, answer, inputs, floats, arithmetic.has_coordinates)
        far, inner = (
            _far_sizes(case, answer, inputs, floats),
            _inner_errors(reference, inputs, floats, arithmetic),
        )
        for name, want in floats.items():
            share = _share(inputs, want, arithmetic)
            errors = inner[name] + (_of_rows(inputs, want, arithmetic) if sample.varied else 0)
            expected[name] = around(want, specs[name].dtype, near[name] + far[name] + errors / share, share)
    has_ties = any(_repeats(inputs[name]) for name in sample.varied if name in _floats(inputs))
    may_jump = bool(sample.varied) or len(floats) < len(wanted)
    unsure = _inexact(reference, inputs, arithmetic) if may_jump else []
    for moved in _in_last_bits(answer, inputs) if unsure else ():
        for name in unsure:
            each = expected[name]
            jump = as_parts(moved[name]) * 1.0 - each.want
            # What a float makes of pure rounding errors, as in normalizing them, may lie to either side.
            down, up = (-2 * abs(jump), 2 * abs(jump)) if name in floats else (jump.clip(max=0), jump.clip(0))
            if np.nan_to_num(jump).any():
                expected[name] = each.including(
                    np.minimum(each.low, each.want + down), np.maximum(each.high, each.want + up)
                )
    # Which of many equal values an index names is up to the library, as in PyTorch's topk.
    return {
        name: each.freed(np.full(each.want.shape, has_ties and name in unsure and name not in floats))
        for name, each in expected.items()
    }


def _inexact(reference: Reference, inputs: Mapping[str, Array], arithmetic: Arithmetic) -> list[str]:
    """The outputs that may hang on a rounding, or on an order of ties that the library leaves open."""
    exact = Exactness(inputs.values(), min(type_of(arithmetic.working).digits, _EXACT_DIGITS))
    with suppress(ShaderError):  # it may use tensors that NumPy cannot read, such as sparse ones
        return [name for name, array in reference.plain(inputs, exact).items() if array not in exact]
    return list(reference.outputs)


def _share(inputs: Mapping[str, Array], want: Array, arithmetic: Arithmetic) -> float:
    """The usual one, or more for a long sum, for `sin` and its kin, and for a coordinate on a long axis."""
    shapes, unit = [each.shape for each in inputs.values()], type_of(arithmetic.summing).unit
    terms = max((max((*shape[-1:], math.prod(shape) // max(want.size, 1))) for shape in shapes), default=1)
    longest = max((size for shape in shapes for size in shape), default=1)
    return max(
        DEFAULT_TOLERANCE[arithmetic.working],
        SIGMAS / 4 * math.sqrt(terms) * unit,
        arithmetic.has_trigonometry * 2.0**-11,
        arithmetic.has_coordinates * min(4 * longest * type_of("float32").unit, 2.0**-8),
    )


def _of_rows(inputs: Mapping[str, Array], want: Array, arithmetic: Arithmetic) -> Array:
    """A library's transforms and factorizations are precise only beside the largest value of a row."""
    sizes = np.nan_to_num(np.abs(want * 1.0).astype(np.float64), posinf=0)
    largest = sizes.max(-1, keepdims=True, initial=0) if want.ndim else sizes
    most = max((float(np.abs(each).max(initial=0)) for each in _floats(inputs).values()), default=0)
    errors = 4 * type_of(arithmetic.working).summed_in.unit * np.fmin(largest, most)
    return np.asarray(errors[..., None] if type_of(want).is_complex else errors)


def _inner_errors(
    reference: Reference, inputs: Mapping[str, Array], wanted: Mapping[str, Array], arithmetic: Arithmetic
) -> dict[str, Array]:
    """How far each element moves when the reference's own steps err in their last bits."""
    jitter = Jitter(_LAST_BITS * type_of(arithmetic.working).summed_in.unit)
    errors = {name: np.zeros(()) for name in wanted}
    for _ in range(_JITTERS):
        shifts = _shifts(lambda inputs: reference.plain(inputs, jitter), inputs, {}, wanted)
        errors = {name: np.maximum(error, shifts[name]) for name, error in errors.items()}
        if not jitter.steps:
            break
    return errors


def _repeats(array: Array) -> bool:
    return len(np.unique(array.flat[:4096].astype(np.float64))) <= 0.75 * min(array.size, 4096)


def _in_last_bits(answer: Answer, inputs: Mapping[str, Array]) -> Iterator[dict[str, Array]]:
    """The answers for inputs that are a few ULP away. One that jumps lies on a rounding, or on a tie."""
    rng = np.random.default_rng(0)
    wide = {name: array.astype(type_of(array).summed_in.name) for name, array in _floats(inputs).items()}
    for _ in range(2 if wide else 0):
        shifts = {
            name: array * (_LAST_BITS * type_of(array).unit) * rng.standard_normal(array.shape, np.float32)
            for name, array in wide.items()
        }
        for sign in (1, -1):
            with suppress(ShaderError):
                yield answer(
                    {**inputs, **{name: np.asarray(wide[name] + sign * shifts[name]) for name in wide}}
                )


def _sensitivities(
    case: Case, answer: Answer, inputs: Mapping[str, Array], wanted: Mapping[str, Array], resamples: bool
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
    if resamples:  # a coordinate that is slightly off mixes in a neighbour
        steps = {name: _with_neighbours(step) for name, step in steps.items()}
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


def _with_neighbours(sizes: Array) -> Array:
    for axis in range(sizes.ndim):
        sizes = np.fmax(sizes, np.fmax(np.roll(sizes, 1, axis), np.roll(sizes, -1, axis)))
    return sizes


def _far_sizes(
    case: Case, answer: Answer, inputs: Mapping[str, Array], wanted: Mapping[str, Array]
) -> dict[str, Array]:
    """Where a formula is flat, it is still a difference of numbers as large as it is elsewhere.

    So it is in the tail of 1 + tanh(x), and at the minimum of a divergence.
    """
    rng, floats = np.random.default_rng(1), _floats(inputs)
    aside = {
        name: array + _usual_size(case.inputs[name], array) * rng.standard_normal(array.shape, np.float32)
        for name, array in floats.items()
    }
    mirrored = {name: -array for name, array in floats.items()}
    first, second = (_shifts(answer, inputs, changed, wanted) for changed in (mirrored, aside))
    return {
        name: np.minimum(np.maximum(first[name], second[name]) / 4, max(1, typical_size(want)))
        for name, want in wanted.items()
    }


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
