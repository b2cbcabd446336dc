"""Judge on `sim:nvidia` each schedule that an H100 gets for the benchmarks, on a smaller shape of its case.

python scripts/simulate_schedules.py [FILE_OR_FOLDER ...]
"""

import math
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from vkrun.backends.executors import open_executor
from vkrun.check.verdict.result import Status
from vkrun.check.verdict.run import judge_plan
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.load import case_from_document, load_cases
from vkrun.host import paths
from vkrun.ir.errors import Error
from vkrun.ops import plans

WEIGHTS = ("w", "bias")
LEAST_SIDE, LONGEST_AXIS = 7, 1 << 12


def shrunk(case: Case, shape: Sequence[int], factor: int) -> list[int]:
    """One image, with its sides divided by the factor."""
    if len(shape) < 4:
        return [min(size, 16 if axis < len(shape) - 1 else LONGEST_AXIS) for axis, size in enumerate(shape)]
    channels = 1 if str(case.attrs.get("layout", "")).startswith("nc") else len(shape) - 1
    return [1, *(size if axis == channels else -(-size // factor) for axis, size in enumerate(shape) if axis)]


def smaller_cases(case: Case) -> Iterator[Case]:
    """The smallest first."""
    kept = {*WEIGHTS, *(["b"] if case.op == "matmul" and len(case.inputs["b"].spec.shape) == 2 else [])}
    side = max((source.spec.shape[2] for source in case.inputs.values() if source.spec.shape[3:]), default=0)
    for factor in (each for each in (32, 16, 8, 4, 2, 1) if side // each >= LEAST_SIDE or each == 1):
        if str(case.attrs.get("layout", "")).startswith("nc") and math.gcd(side // factor, 8) < math.gcd(
            side, 8
        ):
            continue  # a schedule for channels first counts on rows of whole vectors
        shapes = {name: list(source.spec.shape) for name, source in case.inputs.items()}
        shapes |= {name: shrunk(case, shape, factor) for name, shape in shapes.items() if name not in kept}
        attrs = dict(case.attrs)
        if isinstance(shape := attrs.get("input_shape"), list):
            attrs["input_shape"] = shrunk(case, shape, factor)
        with suppress(Error):
            yield case_from_document(
                {"name": case.name, "op": case.op, "inputs": case.inputs_shaped(shapes), "attrs": attrs}
            )


def main() -> int:
    device, seen, statuses = open_executor("sim:nvidia"), set(), Counter[str]()
    for case in load_cases([*map(Path, sys.argv[1:])] or [paths.CONFIGS / "bench"]):
        if not case.problem:
            continue
        kernel = plans.make_plan(case.problem, device.limits, specialize=True).kernel
        schedule = plans.find_kernel(case.problem.op, kernel).choose(case.problem, device.limits)
        key = (
            case.op,
            kernel,
            *(source.spec.dtype for source in case.inputs.values()),
            *sorted(schedule.items()),
        )
        if key in seen:
            continue
        seen.add(key)
        status, note = "not planned", ""
        for small in smaller_cases(case):
            with suppress(Error):
                assert small.problem
                plan = plans.make_plan(small.problem, device.limits, kernel, True, schedule)
                result = judge_plan(small, device, plan)
                status, note = result.status, " ".join([result.message, *map(str, result.findings)])
                break
        statuses[status] += 1
        print(f"{status:12} {case.id}: {kernel} {dict(schedule)} {note}", flush=True)
    print(", ".join(f"{count} {status}" for status, count in statuses.items()))
    return int(statuses.keys() != {Status.PASS})


if __name__ == "__main__":
    sys.exit(main())
