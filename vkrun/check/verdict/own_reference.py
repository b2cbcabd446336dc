"""What the outputs of a shader with a Python reference are held to."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial

import numpy as np

from vkrun.frontends.cases.case import Case, TensorSource
from vkrun.frontends.cases.hooks import call_reference
from vkrun.frontends.cases.shader_setup import Hook
from vkrun.ir.dtypes import type_of
from vkrun.ir.errors import ShaderError
from vkrun.ir.plan import Array, Spec
from vkrun.numerics.fills import read_ranged_fill
from vkrun.numerics.intervals import Expected, as_parts
from vkrun.numerics.tolerance import around, typical_size

Answer = Callable[[Mapping[str, Array]], dict[str, Array]]

_NUDGE = 2.0**-7  # relative; well above the rounding of a float16 input
_NUDGES = 6
_FINER = 2.0**-10


def expect_own(case: Case, inputs: Mapping[str, Array]) -> dict[str, Expected]:
    """Each element may be off by a share of its own size, and of the size of what it is made from."""
    if case.shader is None or case.shader.reference is None:
        return {}
    outputs = {name: spec for name, spec in case.shader.outputs.items() if name not in case.expect}
    answer = partial(_answers, case.shader.reference, case.shader.params, outputs)
    wanted = answer(inputs)
    sizes: dict[str, Array | float] = dict.fromkeys(outputs, 0.0)
    floats = {name: wanted[name] for name, spec in outputs.items() if type_of(spec.dtype).is_inexact}
    if floats and not case.tolerance:
        near, far = _sensitivities(case, answer, inputs, floats), _far_sizes(answer, inputs, floats)
        sizes |= {name: near[name] + far[name] for name in floats}
    return {name: around(wanted[name], spec.dtype, sizes[name]) for name, spec in outputs.items()}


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
    # Where a formula is ill-conditioned, as sin(1e9) is, only a fine nudge shows how much. On values that the
    # user chose, it would take a jump that is under test for a slope.
    is_fuzzed = any(read_ranged_fill(source.fill) for source in case.inputs.values())
    for fineness in (1.0,) * _NUDGES + (_FINER,) * _NUDGES * is_fuzzed:
        nudged = {
            name: array + fineness * steps[name] * rng.standard_normal(array.shape, np.float32)
            for name, array in floats.items()
        }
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


def _answers(
    hook: Hook, params: Mapping[str, float], outputs: Mapping[str, Spec], inputs: Mapping[str, Array]
) -> dict[str, Array]:
    result = call_reference(hook, inputs, params)
    if not isinstance(result, Mapping):
        if len(outputs) != 1:
            raise ShaderError(f"{hook} must give a dict of arrays, with the keys {', '.join(outputs)}")
        result = dict.fromkeys(outputs, result)
    answers = {}
    for name, spec in outputs.items():
        if name not in result:
            raise ShaderError(
                f"{hook} gave no {name!r} (it gave: {', '.join(map(str, result)) or 'nothing'})"
            )
        array, is_complex = result[name], type_of(spec.dtype).is_complex
        if array.squeeze().shape != tuple(size for size in spec.shape if size != 1):
            raise ShaderError(f"{hook} gave {name} the shape {list(array.shape)}, not {list(spec.shape)}")
        if type_of(array).is_complex and not is_complex:
            raise ShaderError(f"{hook} gave complex numbers for {name}, which is {spec.dtype}")
        answers[name] = (array.astype(np.complex128) if is_complex else array).reshape(spec.shape)
    return answers
