"""The verdict on a network. Each layer is judged on the inputs that the device gave it."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import replace

import numpy as np

from vkrun.check.verdict import diagnosis, wrong_answers
from vkrun.check.verdict.judge import Examination, examine
from vkrun.check.verdict.result import CheckOptions, Result, Status
from vkrun.check.verdict.samples import Sample
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.data import generator, materialize
from vkrun.frontends.cases.graph import plan_case
from vkrun.frontends.cases.network import layer_cases, model_graph, network_graph
from vkrun.ir.dtypes import type_of
from vkrun.ir.executor import Executor
from vkrun.ir.findings import Finding, weak
from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Array, Plan, Role
from vkrun.numerics.data import normal


def network_inputs(case: Case, seed: int) -> dict[str, Array]:
    """The values of the model's inputs, and its constants."""
    graph, values = model_graph(case), {}
    for name, source in case.inputs.items():
        rng, spec = generator(seed if case.seed is None else case.seed, case.id, name), source.spec
        if not source.generated:
            values[name] = materialize(source, rng)
        elif type_of(spec.dtype).is_float:
            values[name] = np.asarray(normal(spec, rng), spec.dtype)
        else:
            values[name] = np.asarray(rng.integers(_choices(graph, name), size=spec.shape), spec.dtype)
    return values | {name: array for name, array in graph.constants.items() if array is not None}


def judge_network(
    case: Case, executor: Executor, plan: Plan, options: CheckOptions, result: Result
) -> Result:
    """`plan` is the linked one, which must give the same bits as the layers do one by one."""
    graph, inputs = network_graph(case, executor.limits), network_inputs(case, options.seed)
    values, layers = dict(inputs), layer_cases(case, graph)
    readers = Counter(
        graph.storage[name]
        for names in (graph.outputs, *(node.inputs.values() for node, _ in layers))
        for name in names
    )
    for node, layer in layers:
        given = {
            own: values[graph.storage[name]].reshape(graph.tensors[name].shape)
            for own, name in node.inputs.items()
        }
        alone = plan_case(layer, executor.limits, specialize=options.specialize)
        sample = Sample("the network's", given, frozenset())
        examination = examine(layer, executor, alone, sample, options)
        has_gap = any(each.kind == "weak" for each in result.findings)  # the later ones follow from it
        findings = (*examination.findings, *(() if has_gap else _gaps(examination)))
        result = replace(result, findings=result.findings + tuple(_at(node, each) for each in findings))
        if not examination.right:
            lines = [diagnosis.explain(each, layer.problem, given) for each in examination.mismatches]
            heading = f"the {layer.op} ({alone.kernel}) of {node.name} is wrong"
            lines += examination.faults
            if root := options.artifacts:
                from vkrun.check.verdict.artifacts import save_failure  # slow to load

                ran = layer, executor, alone, options
                lines.append(save_failure(root, *ran, sample, examination, is_layer=True))
            return _failed(result, heading, *lines)
        values |= {name: examination.outputs[own] for own, name in node.outputs.items()}
        readers.subtract(graph.storage[name] for name in node.inputs.values())
        values = {name: array for name, array in values.items() if readers[name]}
    return _judge_linked(executor, plan, inputs, values, result)


def _judge_linked(
    executor: Executor, plan: Plan, inputs: Mapping[str, Array], wanted: Mapping[str, Array], result: Result
) -> Result:
    outcome = executor.execute(plan, {name: inputs[name] for name in plan.named(Role.INPUT)})
    result = replace(
        result, findings=result.findings + tuple(each for each in outcome.findings if each.kind == "hazard")
    )
    differing = [
        f"{name} differs"
        for name, array in outcome.outputs.items()
        if array.tobytes() != wanted[name].tobytes()
    ]
    if differing or outcome.faults:
        heading = "each layer is right alone, but not when they are linked and share memory"
        return _failed(result, heading, *differing, *outcome.faults)
    return result


def _choices(graph: Graph, name: str) -> int:
    """The count of an integer input's values: the rows of the table that it indexes, or two for a mask."""
    rows = [
        problem.inputs["x"].size * problem.inputs["indices"].size // max(problem.outputs["y"].size, 1)
        for node in graph.nodes
        if (problem := node.work)
        and "x" in node.inputs
        and graph.storage.get(node.inputs.get("indices", "")) == name
    ]
    return max(min(rows, default=2), 1)


def _gaps(examination: Examination) -> Iterator[Finding]:
    for name, expected in examination.expected.items():
        output = examination.outputs[name]
        if output.size and type_of(output).is_float and np.isnan(output).mean() > 0.9:
            yield weak(f"{name} is nearly all NaN")
        elif (
            trial := wrong_answers.try_scaled(expected, output.dtype.name, 0.0)
        ).wrong and not trial.refused:
            yield weak(f"{name} would also pass as all zeros")


def _at(node: Node, finding: Finding) -> Finding:
    return replace(finding, message=f"at {node.name}: {finding.message}")


def _failed(result: Result, *lines: str) -> Result:
    return replace(result, status=Status.FAIL, message="\n".join(lines))
