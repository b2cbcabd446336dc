"""`vkrun bench`: check every case, then time the right ones, one problem at a time, beside the peers."""

import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from queue import SimpleQueue

from vkrun.batch import stamp
from vkrun.bench import tasks
from vkrun.bench.peers import Peer
from vkrun.bench.restarting_worker import RestartingWorker
from vkrun.bench.results import BenchReport, Measurement, Timing
from vkrun.check.verdict.result import Result, Status
from vkrun.compiler.tuned import subject_of
from vkrun.frontends.cases.case import Case
from vkrun.ir.errors import DeviceError, DeviceTimeoutError, Error, NoDeviceError, UnsupportedError
from vkrun.ops.registry import family_of, signature_of

Progress = Callable[[str], None]
_MOST_BYTES_TOGETHER = 2**31


def bench(
    cases: Sequence[Case], setup: tasks.Setup, against: Sequence[str], jobs: int, progress: Progress
) -> BenchReport:
    date = stamp.now()
    with ExitStack() as stack:
        worker = stack.enter_context(RestartingWorker(setup.timeout))
        device, ceilings = worker.call(tasks.describe_device, setup)
        peers = [stack.enter_context(Peer(name, device, setup.timeout)) for name in against]
        results = check_all(cases, setup, jobs, progress)
        found = {case.id: _judged(_describe(case), each) for case, each in zip(cases, results, strict=True)}
        for alike in _by_problem(case for case in cases if found[case.id].status == Status.PASS):
            progress(f"timing {alike[0].id}")
            outcomes = _time(alike, setup, worker)
            timed = any(isinstance(outcome, Timing) for outcome in outcomes)
            times, notes = _ask(peers if timed else [], alike[0], setup)
            for case, outcome in zip(alike, outcomes, strict=True):
                found[case.id] = _timed(found[case.id], outcome)
                if found[case.id].timing:
                    found[case.id] = replace(found[case.id], peers=times, peer_notes=notes)
        for case in cases:
            if case.network and found[case.id].timing:
                found |= _with_layers(case, found[case.id], setup, worker, progress)
    versions = {peer.name: peer.version for peer in peers}
    return BenchReport(device, ceilings, list(found.values()), versions, date, stamp.vkrun_version())


def check_all(cases: Sequence[Case], setup: tasks.Setup, jobs: int, progress: Progress) -> list[Result]:
    """All before any timing, which the references would disturb."""
    idle: SimpleQueue[RestartingWorker] = SimpleQueue()
    stop = threading.Event()

    def check(case: Case) -> Result:
        progress(f"checking {case.id}")
        worker = idle.get()
        try:
            return worker.call(tasks.check, case, setup)
        except Error as error:
            return refusal(case, error)
        finally:
            idle.put(worker)

    with ExitStack() as stack:
        for _ in range(jobs):
            idle.put(stack.enter_context(RestartingWorker(setup.timeout, jobs, stop)))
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


def _with_layers(
    case: Case, whole: Measurement, setup: tasks.Setup, worker: RestartingWorker, progress: Progress
) -> dict[str, Measurement]:
    """A network that was timed, and each of its layers timed alone."""
    layers = worker.call(tasks.layers, case, setup)
    found = {
        layer.id: replace(_describe(layer), group=f"layers of {case.id}", dtype=whole.dtype)
        for layer in layers
    }
    for alike in _by_problem(layers):
        progress(f"timing {alike[0].id}")
        (outcome,) = _time(alike[:1], setup, worker)
        for layer in alike:
            found[layer.id] = _timed(found[layer.id], outcome)
    flops, moved = sum(each.flops for each in found.values()), sum(each.bytes for each in found.values())
    return {case.id: replace(whole, flops=flops, bytes=moved), **found}


def _timed(measurement: Measurement, outcome: Timing | Result) -> Measurement:
    return (
        replace(measurement, timing=outcome) if isinstance(outcome, Timing) else _judged(measurement, outcome)
    )


def _judged(measurement: Measurement, result: Result) -> Measurement:
    message = "" if result.status is Status.PASS else result.message
    findings = measurement.findings + result.findings
    return replace(measurement, status=result.status.value, message=message, findings=findings)


def _by_problem(cases: Iterable[Case]) -> list[list[Case]]:
    """Cases that pose one problem, whichever kernel or shader answers it and however exactly."""
    groups: dict[str, list[Case]] = {}
    for case in cases:
        if problem := case.problem:
            key = subject_of(family_of(problem.op).timing.as_peers_see(problem), "")
        elif case.network:
            key = case.id
        else:  # versions of a shader may each have their own copy of the reference
            inputs = {name: source.spec for name, source in case.inputs.items()}
            key = repr(
                [sorted(specs.items()) for specs in (inputs, case.shader.outputs if case.shader else {})]
            )
        groups.setdefault(key, []).append(case)
    return list(groups.values())


def _time(alike: Sequence[Case], setup: tasks.Setup, worker: RestartingWorker) -> list[Timing | Result]:
    """Together if they fit, and none spoils it for the others. Otherwise each half by itself."""
    if len(alike) == 1 or sum(_describe(case).bytes for case in alike) <= _MOST_BYTES_TOGETHER:
        try:
            return [*worker.call(tasks.time_together, alike, setup)]
        except Error as error:
            result = refusal(alike[0], error)
            if len(alike) == 1:
                return [result]
    half = len(alike) // 2
    return _time(alike[:half], setup, worker) + _time(alike[half:], setup, worker)


def _ask(peers: Sequence[Peer], case: Case, setup: tasks.Setup) -> tuple[dict[str, float], dict[str, str]]:
    """The peers' times, and why some have none."""
    times: dict[str, float] = {}
    notes = {}
    for peer in peers:
        try:
            times |= peer.time_network(case, setup.seed) if case.network else peer.time(case.problem)
        except Error as error:
            notes[peer.name] = str(error)
    return times, notes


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
        dtype=(case.network and case.network.dtype) or (inputs[0].dtype if inputs else ""),
        math=family_of(problem.op).timing.math(problem)
        if problem
        else case.network.math
        if case.network
        else "strict",
        flops=family_of(problem.op).flops(problem) if problem else 0,
        bytes=sum(spec.nbytes for spec in (*inputs, *outputs.values())),
    )
