"""`vkrun bench`: check every case, then time those that are right, one at a time, beside the peers."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue

from vkrun.bench import peers, tasks
from vkrun.bench.helper_process import HelperProcess
from vkrun.bench.results import BenchReport, Measurement
from vkrun.cases.case import Case
from vkrun.core.errors import DeviceError, DeviceTimeoutError, Error, NoDeviceError, UnsupportedError
from vkrun.core.registry import family_of, signature_of
from vkrun.verdict.result import Result, Status

Progress = Callable[[str], None]


def bench(
    cases: Sequence[Case], setup: tasks.Setup, against: Sequence[str], jobs: int, progress: Progress
) -> BenchReport:
    with ExitStack() as stack:
        timer = stack.enter_context(HelperProcess(setup.timeout))
        device, ceilings = timer.call(tasks.describe_device, setup)
        rivals = [stack.enter_context(peers.Peer(name, device, setup.timeout)) for name in against]
        measurements = []
        for case, result in zip(cases, check_all(cases, setup, jobs, progress), strict=True):
            progress(f"timing {case.id}")
            measurements.append(_measure(case, result, setup, timer, rivals))
    return BenchReport(device, ceilings, measurements, {rival.name: rival.version for rival in rivals})


def check_all(cases: Sequence[Case], setup: tasks.Setup, jobs: int, progress: Progress) -> list[Result]:
    """All before any timing, which the references would disturb."""
    idle: SimpleQueue[HelperProcess] = SimpleQueue()
    stop = threading.Event()

    def check(case: Case) -> Result:
        progress(f"checking {case.id}")
        helper = idle.get()
        try:
            return helper.call(tasks.check, case, setup)
        except Error as error:
            return refusal(case, error)
        finally:
            idle.put(helper)

    with ExitStack() as stack:
        for _ in range(jobs):
            idle.put(stack.enter_context(HelperProcess(setup.timeout, jobs, stop)))
        threads = ThreadPoolExecutor(jobs)
        stack.callback(threads.shutdown, cancel_futures=True)
        stack.callback(stop.set)
        return list(threads.map(check, cases))


def refusal(case: Case, error: Error) -> Result:
    if isinstance(error, NoDeviceError):
        raise error
    if isinstance(error, DeviceError):
        status = Status.TIMEOUT if isinstance(error, DeviceTimeoutError) else Status.ERROR
    else:
        status = Status.SKIP if isinstance(error, UnsupportedError) else Status.ERROR
    return Result(case.id, status, message=str(error))


def _measure(
    case: Case, result: Result, setup: tasks.Setup, timer: HelperProcess, rivals: Sequence[peers.Peer]
) -> Measurement:
    measurement = _describe(case)
    if result.status is Status.PASS:
        try:
            measurement = replace(measurement, timing=timer.call(tasks.time, case, setup))
        except Error as error:
            result = refusal(case, error)
    if measurement.timing is None:
        return replace(measurement, status=result.status.value, message=result.message)
    times: dict[str, float] = {}
    notes = {}
    for rival in rivals:
        try:
            times |= rival.time(case.problem)
        except Error as error:
            notes[rival.name] = str(error)
    return replace(measurement, peers=times, peer_notes=notes)


def _describe(case: Case) -> Measurement:
    problem = case.problem
    # The type is that of the op's first input, wherever the file lists it.
    order = (
        signature_of(problem.op).all_inputs
        if problem
        else sorted(case.inputs, key=lambda name: name not in ("x", "a"))
    )
    inputs = [case.inputs[name].spec for name in order if name in case.inputs]
    outputs = problem.outputs if problem else case.shader.outputs if case.shader else {}
    return Measurement(
        case.id,
        group=case.file.stem if case.file else "",
        name=case.name,
        dtype=inputs[0].dtype if inputs else "",
        math=family_of(problem.op).math(problem) if problem else "strict",
        flops=family_of(problem.op).flops(problem) if problem else 0,
        bytes=sum(spec.nbytes for spec in (*inputs, *outputs.values())),
    )
