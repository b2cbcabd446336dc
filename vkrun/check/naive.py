"""`--reference naive`: the naive kernel, on the device, in place of NumPy."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from vkrun import kernels
from vkrun.errors import DeviceError
from vkrun.gpu.guarded import run_guarded
from vkrun.ops import make_problem
from vkrun.ops.activation import Activation
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.problem import Problem
from vkrun.ops.reference import binary, pool, sums
from vkrun.ops.reference.conv import expect_conv
from vkrun.ops.reference.expected import Expected, Rules, as_parts, in_blocks, least_normal, stored, ulp
from vkrun.ops.window import AXIS_LETTERS
from vkrun.plan import Array, Spec

if TYPE_CHECKING:
    from vkrun.gpu.device import Gpu


def expect_naive(
    gpu: "Gpu", problem: Problem, inputs: Mapping[str, Array], rules: Rules
) -> dict[str, Expected]:
    """Both kernels may err, so where a bound is not zero it is twice the usual."""
    if isinstance(problem, Conv):
        return {"y": expect_conv(problem, inputs, rules, on_device=partial(_correlate, gpu))}
    if not isinstance(problem, Pool):
        make_problem(problem.op, problem.inputs, {})  # refuses a shader's own types by name
    outputs = _run(gpu, problem, inputs)
    y = outputs["y"]
    if y.dtype.kind not in "fc" or (isinstance(problem, Pool) and problem.op != "avg_pool"):
        return {name: Expected.exactly(array) for name, array in outputs.items()}
    dtype = np.finfo(y.dtype).dtype.name
    working = dtype if rules.vulkan else "float32"

    def near(y: Array, slack: Array) -> Expected:
        y = y.astype(np.float64)
        slack = np.nan_to_num(slack, nan=0, posinf=np.inf)
        rounding = np.where(slack > 0, ulp(y, dtype) + least_normal(working), 0)  # of the naive kernel's y
        return stored(Expected.exactly(y).widened(slack + rounding), dtype, rules)

    def near_binary(y: Array, a: Array, b: Array) -> Expected:
        own = binary.FLOATS[problem.op].ulps * ulp(y, "float32")
        return near(y, own + binary.slack(problem.op, a, b, y, working, rules))

    if isinstance(problem, Pool):
        mean_size = _run(gpu, problem, {"x": np.abs(inputs["x"])})["y"].astype(np.float32)
        terms = min(problem.window.taps, problem.window.input_pixels) + int(pool.DIVISION_ULPS) + 1
        return {"y": in_blocks(near, y, 2 * sums.worst_slack(mean_size, terms, working))}
    a, b = inputs["a"], inputs["b"]
    if y.dtype.kind == "f":
        return {"y": in_blocks(near_binary, y, a, b)}
    size = np.abs(a) * np.abs(b) if problem.op == "mul" else np.zeros(())
    return {"y": in_blocks(near, as_parts(y), 2 * sums.worst_slack(np.asarray(size)[..., None], 1, dtype))}


def _run(gpu: "Gpu", problem: Problem, inputs: Mapping[str, Array]) -> dict[str, Array]:
    outcome = run_guarded(gpu, kernels.make_plan(problem, gpu.limits, "naive"), inputs)
    if outcome.faults:
        raise DeviceError(f"the naive kernel is no reference here: it {outcome.faults[0]}")
    return outcome.outputs


def _correlate(gpu: "Gpu", conv: Conv, x: Array, w: Array) -> Array:
    """The plain sums alone: no bias or activation, and channels last."""
    window = replace(conv.window, channels_first=False)
    dtype, sum_dtype = ("int8", "int32") if conv.acc_dtype == "int32" else ("float32", "float32")
    # Scaling by a power of two is exact, and keeps squares within float32.
    x_scale, w_scale = (1.0 if dtype == "int8" else _scale(array) for array in (x, w))
    x_shape = (window.batch, *(axis.size for axis in window.axes), window.channels)
    w_shape = (conv.filters, *(axis.taps for axis in window.axes), conv.group_channels)
    inputs = {
        "x": (x / x_scale).astype(dtype).reshape(x_shape),
        "w": (w / w_scale).astype(dtype).reshape(w_shape),
    }
    plain = replace(
        conv,
        inputs={name: Spec.of(array) for name, array in inputs.items()},
        outputs={"y": Spec(window.output_shape(conv.filters), sum_dtype)},
        window=window,
        weight_layout=f"o{AXIS_LETTERS[len(window.axes)]}i",
        activation=Activation(),
        input_activation=Activation(),
        weight_activation=Activation(),
        acc_dtype=sum_dtype,
        math="strict",
    )
    y = _run(gpu, plain, inputs)["y"].reshape(window.batch * window.output_pixels, conv.filters)
    return np.asarray(np.multiply(y, x_scale * w_scale, dtype=np.float64))


def _scale(values: Array) -> float:
    peak = max(float(values.max(initial=0)), -float(values.min(initial=0)))
    return float(2.0 ** (np.frexp(peak)[1] - 1))
