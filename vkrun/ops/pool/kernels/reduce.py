"""A team of invocations to a window, as for a global pool: glsl/pool/reduce.glsl."""

import math
from dataclasses import dataclass

from vkrun.compiler.builder import THREADS, Builder, Numbers
from vkrun.compiler.fit import longest_loop
from vkrun.compiler.kernel import Kernel, combinations, require
from vkrun.ir.plan import Limits, ceil_div
from vkrun.ops.pool.kernels.operands import buffers_of, interleaved, lanes_in, module_of, planes, sizes_of
from vkrun.ops.pool.problem import Pool

_LEAST_TAPS = 16
_MOST_LANES = 8
_WIDEST_TEAM = 32  # runs of channels
_CACHE_LINE_BYTES = 128
_FULL_CORE = 2048  # invocations


@dataclass(frozen=True)
class _Rows:
    """What is reduced: for each window, `count` rows of `width` values, each of `fold` pixels."""

    windows: int
    count: int
    width: int
    lanes: int = 1
    fold: int = 1

    @property
    def runs(self) -> int:
        return self.width // self.lanes


def _is_global(pool: Pool) -> bool:
    return all(
        (axis.outputs, axis.taps, axis.extent, axis.before) == (1, axis.size, axis.size, 0)
        for axis in pool.window.axes
    )


def _rows(pool: Pool) -> _Rows:
    taps, channels = pool.window.taps, interleaved(pool)
    windows, lanes = planes(pool) * pool.window.output_pixels, lanes_in(pool, taps * channels, _MOST_LANES)
    width = math.lcm(channels, lanes)
    if _is_global(pool) and width // lanes <= _WIDEST_TEAM:
        return _Rows(windows, taps * channels // width, width, lanes, fold=width // channels)
    return _Rows(windows, taps, channels, lanes_in(pool, channels, _MOST_LANES))


def _power_of_two_within(number: int) -> int:
    return 1 << max(number, 1).bit_length() - 1


def _team(pool: Pool, rows: _Rows, limits: Limits, schedule: Numbers) -> dict[str, int]:
    """As few invocations to a window as fill the device, and read whole cache lines."""
    wanted = ceil_div(limits.cores * schedule["CORE_INVOCATIONS"], rows.windows * rows.runs)
    wanted = max(wanted, _CACHE_LINE_BYTES // (rows.width * pool.inputs["x"].itemsize))
    sharing = max(min(wanted, ceil_div(rows.count, schedule["LEAST_ROWS"])), 1)
    # A narrower team is a deeper one, which may save the second dispatch.
    widest = _WIDEST_TEAM if rows.fold > 1 else min(max(THREADS // sharing, 4), _WIDEST_TEAM)
    across = ceil_div(rows.runs, ceil_div(rows.runs, widest))
    down = _power_of_two_within(min(THREADS // across, 2 * sharing - 1))
    splits = max(
        sharing // down if sharing >= 4 * down else 1, ceil_div(rows.count, longest_loop(limits, 16))
    )
    return {"ACROSS": across, "DOWN": down, "SPLITS": splits}


def _choose(pool: Pool, limits: Limits) -> Numbers:
    window = pool.window
    require(window.taps >= _LEAST_TAPS, f"takes no window of fewer than {_LEAST_TAPS} taps")
    require(window.taps <= 4 * window.input_pixels, "takes no window that is mostly padding")
    return {"CORE_INVOCATIONS": 1024, "LEAST_ROWS": 8}


def _alternatives(_: Pool, __: Limits) -> list[dict[str, int]]:
    return combinations(CORE_INVOCATIONS=(512, 1024, 2048, 4096), LEAST_ROWS=(4, 8, 16))


def _suits(pool: Pool, limits: Limits) -> bool:
    """Where an invocation to a window would leave the device idle, or neighbours would read far apart."""
    rows, width = _rows(pool), pool.window.axes[-1]
    far_apart = interleaved(pool) < _MOST_LANES and (width.outputs == 1 or width.stride >= _MOST_LANES)
    overlap = pool.window.taps * pool.window.output_pixels / pool.window.input_pixels
    idle = rows.windows * rows.runs < limits.cores * _FULL_CORE / overlap
    return not limits.cpu and (idle or far_apart)


def _build(builder: Builder, pool: Pool, schedule: Numbers) -> None:
    rows, buffers, carried = _rows(pool), buffers_of(pool), 0
    team = _team(pool, rows, builder.limits, schedule)
    if team["SPLITS"] > 1:
        words = 2 * rows.windows * team["SPLITS"] * interleaved(pool)
        buffers["carry"] = builder.scratch("carry", words, "int32")
        _dispatch(builder, pool, rows, team | {"CARRIED": 0}, buffers)
        rows, carried = _Rows(rows.windows, team["SPLITS"], interleaved(pool)), team["SPLITS"]
        team = _team(pool, rows, builder.limits, schedule) | {"SPLITS": 1}
    _dispatch(builder, pool, rows, team | {"CARRIED": carried}, buffers)


def _dispatch(builder: Builder, pool: Pool, rows: _Rows, team: Numbers, buffers: dict[str, str]) -> None:
    teams = rows.windows * team["SPLITS"] * ceil_div(rows.runs, team["ACROSS"])
    sizes = {
        **sizes_of(pool),
        **team,
        "FOLD": rows.fold,
        "SPLIT_ROWS": ceil_div(rows.count, team["SPLITS"]),
        "GLOBAL": int(_is_global(pool)),
    }
    workgroups = ceil_div(teams, THREADS // (team["ACROSS"] * team["DOWN"]))
    builder.dispatch(module_of(pool, "reduce"), workgroups * THREADS, sizes, buffers, {"LANES": rows.lanes})


KERNEL = Kernel("reduce", _build, _choose, _alternatives, _suits)
