"""The kernels of an excitation: glsl/excite."""

from vkrun.compiler.builder import Builder, Numbers, module_name
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, combinations, require, widest_run
from vkrun.ir.plan import Limits, ceil_div, round_up
from vkrun.ops.excite.problem import BIASES, Excite
from vkrun.spirv import library

_MOST_HIDDEN = 128  # what every device's workgroups can give an invocation each
_MOST_WEIGHTS = 2**16  # in a layer, since each workgroup reads all those of the first
_WEIGHTS_AT_ONCE, _ROWS_AT_ONCE = 8, 4  # as in fused.comp
_WIDEST_TEAM = _MOST_ACROSS = 32
_MOST_ROWS_EACH = 256


def is_small(hidden: int, channels: int) -> bool:
    """Whether the layers fit one dispatch."""
    return 0 < hidden <= _MOST_HIDDEN and hidden * channels <= _MOST_WEIGHTS


def _dispatch(
    builder: Builder,
    problem: Excite,
    shader: str,
    invocations: int,
    sizes: Numbers,
    constants: Numbers | None = None,
    hidden: str | int = 0,
) -> None:
    module = module_name(f"excite_{shader}", problem.inputs["x"].dtype)
    own = {name.upper(): getattr(problem, name) for name in ("batch", "pixels", "channels", "hidden")}
    own |= {
        f"{name.upper()}_BYTES": problem.inputs[name].itemsize if name in problem.inputs else 0
        for name in BIASES
    }
    arguments: dict[str, object] = {name: name for name in (*problem.inputs, "y")} | {"hidden": hidden}
    for key, function in ("activation", problem.activation), ("gate", problem.gate):
        own[key.upper()] = library.code(module, function.name)
        arguments[f"{key}_parameters"] = function.pair
    builder.dispatch(module, invocations, {**own, **sizes}, arguments, constants)


def _choose_naive(problem: Excite, limits: Limits) -> Numbers:
    longest = max(problem.channels, problem.hidden)
    require(longest <= longest_loop(limits), f"cannot loop over {longest} weights on this driver")
    return {}


def _build_naive(builder: Builder, problem: Excite, _: Numbers) -> None:
    units = problem.batch * problem.hidden
    hidden = builder.scratch("hidden", units, "float32")
    if units:
        _dispatch(builder, problem, "naive", units, {"LAYER": 1}, hidden=hidden)
    _dispatch(builder, problem, "naive", problem.outputs["y"].size, {"LAYER": 2}, hidden=hidden)


def _lanes(problem: Excite) -> int:
    return widest_run(problem.channels, 16 // problem.inputs["x"].itemsize)


def _choose_fused(problem: Excite, limits: Limits) -> Numbers:
    require(
        is_small(problem.hidden, problem.channels),
        f"takes 1 to {_MOST_HIDDEN} hidden units, and layers of up to {_MOST_WEIGHTS:,} weights",
    )
    require(problem.channels <= longest_loop(limits, 8), "cannot loop over so many channels on this driver")
    # Each round of loads in the first layer waits for the memory, and more invocations need fewer rounds.
    is_one_round = problem.inputs["w1"].size <= 256 * _WEIGHTS_AT_ONCE * _lanes(problem)
    threads = min(256 if is_one_round or limits.cpu else 512, limits.invocations, limits.local_size[0])
    return {"THREADS": threads, "CORE_INVOCATIONS": 1024}


def _build_fused(builder: Builder, problem: Excite, schedule: Numbers) -> None:
    threads, lanes = schedule["THREADS"], _lanes(problem)
    pieces = problem.channels // lanes
    slices = ceil_div(pieces, min(_MOST_ACROSS, threads // lanes))
    across = round_up(ceil_div(pieces, slices), 1 if slices == 1 else 2)  # two pieces fill a sector
    # As many rows as leave the workgroups, each with its layers to compute, one wave.
    wave = builder.limits.cores * schedule["CORE_INVOCATIONS"]
    rows_each = round_up(ceil_div(problem.batch * problem.pixels * pieces, wave), _ROWS_AT_ONCE)
    rows = threads // across * min(rows_each, _MOST_ROWS_EACH)
    workgroups = problem.batch * ceil_div(problem.pixels, rows) * ceil_div(pieces, across)
    sizes = {"TEAM": min(threads // problem.hidden, pieces, _WIDEST_TEAM), "ACROSS": across, "ROWS": rows}
    _dispatch(builder, problem, "fused", workgroups * threads, sizes, {"THREADS": threads, "LANES": lanes})


KERNELS = (
    Kernel(
        "fused",
        _build_fused,
        _choose_fused,
        lambda *_: combinations(THREADS=(128, 256, 512, 1024), CORE_INVOCATIONS=(512, 1024, 2048)),
    ),
    Kernel("naive", _build_naive, _choose_naive),
)
