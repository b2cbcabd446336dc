"""What a worker process does. It holds one device for all its life."""

import time
import traceback
from dataclasses import dataclass, field, replace

from vkrun.backends.executors import open_executor
from vkrun.batch.options import RunOptions
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.frontends.cases.case import Case
from vkrun.ir.device_info import DeviceInfo
from vkrun.ir.errors import DeviceError, DeviceTimeoutError, Error
from vkrun.ir.executor import Executor
from vkrun.ops import plans


@dataclass(frozen=True)
class Reply:
    result: Result
    pipelines: frozenset[str] = frozenset()  # those created since the last reply
    spoiled: bool = False  # the worker must run nothing more


@dataclass
class _State:
    executor: Executor
    options: CheckOptions
    reported: set[str] = field(default_factory=set)


_state: _State


def begin(options: RunOptions) -> DeviceInfo:
    import vkrun.check.verdict.run  # noqa: F401  (now, so that no case's time includes it)

    global _state
    checks = CheckOptions(
        seed=options.seed,
        specialize=options.specialize == "always",
        reference=options.reference,
        artifacts=options.artifacts,
        sanitize=options.sanitize,
        strict=options.strict,
        coverage=options.coverage,
        timeout=options.timeout,
    )
    _state = _State(open_executor(options.device, validate=options.validate, printf=options.printf), checks)
    return _state.executor.info


def end() -> None:
    _state.executor.close()


def accepting(case: Case) -> list[str]:
    return plans.accepting(case.problem, _state.executor.limits) if case.problem else []


def run(case: Case, kernel: str) -> Reply:
    from vkrun.check.verdict.run import run_case

    start = time.perf_counter()
    try:
        reply = Reply(run_case(case, _state.executor, kernel, _state.options))
    except (Exception, SystemExit) as error:
        status = Status.TIMEOUT if isinstance(error, DeviceTimeoutError) else Status.ERROR
        result = Result(case.id, status, case.op, None, _describe(error), time.perf_counter() - start)
        reply = Reply(result, spoiled=isinstance(error, DeviceError | MemoryError))
    keys = _state.executor.pipeline_keys
    if len(keys) == len(_state.reported):
        return reply
    created = frozenset(keys - _state.reported)
    _state.reported |= created
    return replace(reply, pipelines=created)


def sanitize(case: Case, result: Result, seconds: float) -> Result:
    from vkrun.check.verdict.run import sanitize_alone

    return sanitize_alone(case, _state.executor, replace(_state.options, timeout=seconds), result)


def _describe(error: BaseException) -> str:
    if isinstance(error, Error):
        return str(error)
    if isinstance(error, MemoryError):
        return f"out of host memory: {error}".removesuffix(": ")
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"unexpected {type(error).__name__} at {place.filename}:{place.lineno}: {error}"
