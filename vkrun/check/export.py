"""`vkrun export`: a case is judged first, so that its folder stores the data on which it fails, if any."""

from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from vkrun.backends.c.document import Document
from vkrun.backends.c.folder import check_target
from vkrun.backends.sim.device import Simulator
from vkrun.check.verdict import expectation
from vkrun.check.verdict.judge import derive, held_to
from vkrun.check.verdict.network import network_inputs
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.runs import Runs
from vkrun.check.verdict.samples import Sampler
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.network import network_graph, network_outputs
from vkrun.frontends.export.case import write_case
from vkrun.frontends.export.graph import write_graph
from vkrun.ir.executor import Executor
from vkrun.ir.findings import Severity
from vkrun.ops.operation import Operation


def export_case(
    case: Case, executor: Executor, folder: Path, options: CheckOptions | None = None
) -> tuple[Document, list[str]]:
    """Also returns what the user should know of the folder."""
    check_target(folder)
    options = options or CheckOptions()
    with np.errstate(all="ignore"):  # NaN and infinity are data here
        if case.network:
            return _export_network(case, executor, folder, options.seed)
        return _export_single(
            case, executor, folder, replace(options, timeout=case.timeout or options.timeout)
        )


def _export_network(case: Case, executor: Executor, folder: Path, seed: int) -> tuple[Document, list[str]]:
    graph, values = network_graph(case, executor.limits), network_inputs(case, seed)
    inputs = {name: (name, values[name]) for name in case.inputs}
    outputs = dict(zip(network_outputs(case), graph.outputs, strict=True))
    return write_graph(folder, case.id, graph, inputs, outputs, executor)


def _export_single(
    case: Case, executor: Executor, folder: Path, options: CheckOptions
) -> tuple[Document, list[str]]:
    kernel, winner = case.kernel or "auto", None
    if case.problem and not case.shader:
        winner = Operation(case.problem, kernel).as_tuned(executor.info, executor.limits).winner
    make = cache(partial(plan_case, case, kernel=kernel, specialize=True, winner=winner))
    plan, seed = make(executor.limits), options.seed
    notes, failure, may_run = [], None, not isinstance(executor, Simulator)
    if may_run:
        runs = Runs(case, executor, plan, options, Result(case.id, Status.PASS))
        result, failure = runs.verdict(), runs.failure
        if failure:
            notes.append(f"the case fails, and the folder stores the data that shows it:\n{result.message}")
        elif result.status is Status.FAIL or any(each.severity is Severity.ERROR for each in result.findings):
            notes.append("the sanitizer has findings, which `vkrun run` shows and a replay from C may not")
            may_run = result.status is not Status.FAIL  # it might crash the driver
    if failure:
        sample, expected = failure[0], failure[1].expected
    else:
        sample = next(Sampler(case, seed).usual(exact_pass=False))
        derived = derive(case, executor, plan, sample, options)
        expected = held_to(case, derived, sample, seed, expectation.as_typed(case, sample.inputs))
    return write_case(folder, case, executor, make, sample.inputs, expected, run=may_run), notes
