"""A case with the key `model`: a whole network."""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from vkrun.frontends.cases.case import Case, NetworkSetup, TensorSource
from vkrun.frontends.onnx.extra import require_onnx
from vkrun.ir.graph import Graph, Node
from vkrun.ir.plan import Limits, Spec
from vkrun.ops.operation import Operation
from vkrun.ops.passes.expansions import with_expansions

if TYPE_CHECKING:
    from vkrun.frontends.onnx.source import Source


def network_graph(case: Case, limits: Limits) -> Graph:
    return with_expansions(model_graph(case), limits)


def model_graph(case: Case) -> Graph:
    """As it is for every device."""
    assert case.network
    return _graph(source_of(case.network), tuple((name, each.spec) for name, each in case.inputs.items()))


def network_outputs(case: Case) -> tuple[str, ...]:
    """The model's names for the Graph's outputs."""
    assert case.network
    return source_of(case.network).outputs


def layer_cases(case: Case, graph: Graph) -> list[tuple[Node, Case]]:
    """Each node that does work, as a case of its own. They are numbered in the order in which they run."""
    layers: list[tuple[Node, Case]] = []
    for node in graph.nodes:
        if isinstance(node.work, Operation):
            problem, (first, *others) = node.work.problem, node.name.split(", ")
            label = f"{case.id}:{len(layers) + 1} {problem.op} {first}" + f" +{len(others)}" * bool(others)
            inputs = {name: TensorSource(spec) for name, spec in problem.inputs.items()}
            layers.append((node, Case(label, node.name, problem.op, inputs, problem, file=case.file)))
    return layers


def source_of(setup: NetworkSetup) -> "Source":
    require_onnx()
    return _read(setup, _changed_at(setup.file))


def _changed_at(file: Path) -> int | None:
    return file.stat().st_mtime_ns if file.is_file() else None


@lru_cache(1)  # a model is large
def _read(setup: NetworkSetup, changed_at: int | None) -> "Source":
    from vkrun.frontends.onnx.source import Source  # loads ONNX

    return Source(setup.file, setup.dtype, setup.math)


@lru_cache(1)
def _graph(source: "Source", specs: tuple[tuple[str, Spec], ...]) -> Graph:
    return source.graph(dict(specs))
