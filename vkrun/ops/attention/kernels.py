"""The kernels of attention: glsl/attention."""

import math
from dataclasses import dataclass
from typing import Self

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.fragments import FULL_SIDE, fragment_constants, fragment_for
from vkrun.compiler.kernel import Kernel, combinations, require, widest_run
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ops.attention.problem import Attention
from vkrun.ops.axes import broadcast_strides

WIDEST_HEAD = 128  # elements of a query, and of its output, in registers
_SUBGROUP = 32


@dataclass(frozen=True)
class _Operands:
    """The sizes and push constants of attention.glsl."""

    problem: Attention
    sizes: Numbers
    arguments: dict[str, object]

    @classmethod
    def of(cls, builder: Builder, problem: Attention) -> Self:
        sizes = {
            name.upper(): getattr(problem, name)
            for name in ("batch", "heads", "queries", "keys", "depth", "width", "causal")
        }
        sizes["SHARING"] = problem.heads // problem.key_heads
        arguments: dict[str, object] = {"scale": problem.scale}
        for place, name in enumerate("qkvy"):
            arguments[name] = slot = "q" if problem.is_packed and name != "y" else name
            strides, first = list(builder.slots[slot].spec.strides), 0
            if len(strides) == 5:
                first = place * strides.pop(2)
            along = dict(zip(problem.layout, strides, strict=True))
            own = {"FIRST": first, "BATCH": along["b"], "HEAD": along["h"], "ROW": along["l"]}
            sizes |= {f"{name.upper()}_{what}": size for what, size in own.items()}

        mask, sizes["MASK_BYTES"] = problem.inputs.get("mask"), 0
        mask_strides = broadcast_strides(mask.shape if mask else (), 4)
        sizes |= dict(zip(("MASK_BATCH", "MASK_HEAD", "MASK_ROW", "MASK_COLUMN"), mask_strides, strict=True))
        if mask and mask.size and mask.dtype == "bool":
            arguments["mask"], sizes["MASK_BYTES"] = builder.scratch("added mask", mask.size, "float32"), 4
            builder.dispatch(
                "attention_mask", mask.size, {"COUNT": mask.size}, {"x": "mask", "y": arguments["mask"]}
            )
        elif mask:
            arguments["mask"], sizes["MASK_BYTES"] = "mask", mask.itemsize
        return cls(problem, sizes, arguments)

    def dispatch(self, builder: Builder, shader: str, each_head: int, constants: Numbers) -> None:
        builder.dispatch(
            module_name(f"attention_{shader}", self.problem.inputs["q"].dtype),
            self.problem.batch * self.problem.heads * each_head,
            self.sizes,
            self.arguments,
            constants,
            subgroup_size=constants.get("SUBGROUP"),
        )


def _require_short_loops(problem: Attention, limits: Limits, passes: int) -> None:
    require(
        passes <= longest_loop(limits),
        f"cannot loop over {problem.keys} keys of depth {problem.depth} on this driver",
    )


def _choose_naive(problem: Attention, limits: Limits) -> Numbers:
    _require_short_loops(problem, limits, max(2 * problem.keys, problem.depth))
    return {}


def _build_naive(builder: Builder, problem: Attention, _: Numbers) -> None:
    operands, scores = _Operands.of(builder, problem), problem.queries * problem.keys
    if scores:
        operands.arguments["scores"] = builder.scratch(
            "scores", problem.batch * problem.heads * scores, "float32"
        )
        operands.dispatch(builder, "scores", scores, {})
    operands.dispatch(builder, "naive", problem.queries * problem.width, {})


def _require_held(problem: Attention) -> None:
    require(problem.keys and problem.depth, "takes no empty input")
    require(max(problem.depth, problem.width) <= WIDEST_HEAD, f"takes heads of up to {WIDEST_HEAD} elements")


def _choose_rows(problem: Attention, limits: Limits) -> Numbers:
    _require_held(problem)
    _require_short_loops(problem, limits, problem.keys)
    return {"THREADS": max(limits.subgroup_size, 8) if limits.cpu else 64}


def _build_rows(builder: Builder, problem: Attention, schedule: Numbers) -> None:
    lanes = widest_run(math.gcd(problem.depth, problem.width), 16 // problem.inputs["q"].itemsize)
    pieces = {"LANES": lanes, "DEPTH_PIECES": problem.depth // lanes, "WIDTH_PIECES": problem.width // lanes}
    each_head = round_up(problem.queries, schedule["THREADS"])
    _Operands.of(builder, problem).dispatch(builder, "rows", each_head, {**schedule, **pieces})


def _choose_matrix(problem: Attention, limits: Limits) -> Numbers:
    dtype = problem.inputs["q"].dtype
    require(dtype != "float32", "takes only float16 and bfloat16")
    require(limits.mma_order, "needs matrix units whose fragments lie as NVIDIA's do")
    fragment_for(dtype, limits)
    _require_held(problem)
    require(problem.depth % 8 == problem.width % 8 == 0, "takes heads that are multiples of 8 elements")

    def workgroups(subgroups: int) -> int:
        return problem.batch * problem.heads * ceil_div(problem.queries, subgroups * FULL_SIDE)

    # Many subgroups share each block of keys, unless that would leave cores idle. Longer blocks gained
    # little, since fewer workgroups then fit a core.
    subgroups = min((8, 7, 4), key=lambda count: workgroups(count) * (count + 1))
    if workgroups(subgroups) < limits.cores:
        subgroups = 4 if 2 * workgroups(4) > limits.cores else 2
    return {"THREADS": subgroups * _SUBGROUP, "BLOCK": 32}


def _build_matrix(builder: Builder, problem: Attention, schedule: Numbers) -> None:
    fragment = fragment_constants(fragment_for(problem.inputs["q"].dtype, builder.limits), builder.limits)
    pieces = {
        "KEY_PIECES": 2 * ceil_div(problem.depth, FULL_SIDE),
        "VALUE_PIECES": 2 * ceil_div(problem.width, FULL_SIDE),
    }
    tile = schedule["THREADS"] // _SUBGROUP * FULL_SIDE
    each_head = ceil_div(problem.queries, tile) * schedule["THREADS"]
    plain = "mask" not in problem.inputs and problem.scale > 0
    constants = {**schedule, **fragment, **pieces, "SUBGROUP": _SUBGROUP, "PLAIN": plain}
    _Operands.of(builder, problem).dispatch(builder, "matrix", each_head, constants)


KERNELS = (
    Kernel(
        "matrix",
        _build_matrix,
        _choose_matrix,
        lambda *_: combinations(THREADS=(64, 128, 224, 256), BLOCK=(16, 32, 48, 64)),
    ),
    Kernel("rows", _build_rows, _choose_rows, lambda *_: combinations(THREADS=(32, 64, 128))),
    Kernel("naive", _build_naive, _choose_naive),
)
