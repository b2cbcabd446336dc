"""`vkrun.export`: a function or a network as a folder that C replays."""

import inspect
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vkrun.backends.executors import is_simulated, open_executor
from vkrun.frontends.export.graph import write_graph
from vkrun.frontends.export.stored import Stored
from vkrun.frontends.python.arrays import to_array
from vkrun.frontends.python.execute import DeviceChoice, find_device
from vkrun.frontends.python.network import Network
from vkrun.frontends.python.tensor import Tensor
from vkrun.frontends.python.trace import Trace
from vkrun.ir.errors import ProblemError
from vkrun.ir.executor import Executor
from vkrun.ir.graph import Graph
from vkrun.ir.plan import Array, Spec
from vkrun.ir.shown import shown
from vkrun.ops.passes.expansions import with_expansions

_Exported = tuple[str, Graph, dict[str, tuple[str, Array]], dict[str, str]]  # as write_graph takes them


def export(
    function: Callable[..., Any], args: Any, folder: str | os.PathLike[str], *, device: DeviceChoice = None
) -> None:
    """Write a function of Tensors, or a network from vkrun.load, as a folder that C replays.

        vkrun.export(block, (x,), "block")  # then: cc block/main.c -lvulkan -o replay && ./replay block

    The function is traced as under vkrun.jit, with which it may be decorated. All that it reads besides its
    inputs is stored, and weights are stored already packed. `vkrun.load(folder)` opens the folder again.

    Args:
        function: It returns a Tensor, or a tuple, a list or a dict of Tensors. A dict names the outputs.
        args: A tuple of arguments, or the only one. The Tensors and arrays among them become the inputs,
            under their parameters' names, and their values are stored as the test that main.c runs.
        folder: It is created. An earlier export in it is replaced.
        device: As for an op function, or "sim:NAME" for a GPU that is not there.
    """
    if not callable(function):
        raise ProblemError(f"export takes a function or a network, not {shown(function)}")
    args, path = args if isinstance(args, tuple) else (args,), Path(folder).expanduser()
    profile = device if isinstance(device, str) and is_simulated(device) else None
    homes = [each._device for each in args if isinstance(each, Tensor)]
    choice = next(iter(homes), None) if profile or device is None else device
    if isinstance(function, Network):
        exported, choice = _network(function, args), choice or function.device
    else:
        trace = Trace(getattr(function, "__name__", "the function"), next(iter(homes), None))
        exported, choice = _traced(function, args, trace), trace._choice if choice is None else choice

    def write(executor: Executor) -> list[str]:
        name, graph, inputs, outputs = exported
        if isinstance(function, Network):
            graph = with_expansions(graph, executor.limits)
        return write_graph(path, name, graph, inputs, outputs, executor)[1]

    with np.errstate(all="ignore"):  # NaN and infinity are data here
        if profile:
            notes = write(open_executor(profile))
        else:
            with (real := find_device(choice))._lock:
                real._check_open()
                notes = write(real._gpu)
    for note in notes:
        warnings.warn(note, stacklevel=2)


def _network(network: Network, args: Sequence[Any]) -> _Exported:
    if isinstance(network._source, Stored):
        raise ProblemError(f"{network._source.path} is exported already; export its model or its function")
    values = [to_array("an argument", each) for each in network._bound(args, {})]
    graph = network._source.graph(dict(zip(network.inputs, map(Spec.of, values), strict=True)))
    inputs = {name: (name, array) for name, array in zip(network.inputs, values, strict=True)}
    return network._source.path.stem, graph, inputs, dict(zip(network.outputs, graph.outputs, strict=True))


def _traced(function: Callable[..., Any], args: Sequence[Any], trace: Trace) -> _Exported:
    name, inputs, given = getattr(function, "__name__", "the function"), {}, list(args)
    for place, (label, value) in enumerate(zip(_labels(function, len(args)), args, strict=True)):
        if hasattr(value, "__dlpack__") and not isinstance(value, np.generic):
            array = to_array(label, value)
            given[place] = trace.placeholder(Spec.of(array))
            inputs[label] = given[place]._storage, array
        elif isinstance(value, tuple | list | dict) and not _is_plain(value):
            raise ProblemError(
                f"to export {name}, pass each Tensor or array in {label} as an argument of its own"
            )
    try:
        outputs = {label: trace.name_of(each) for label, each in _results(name, function(*given)).items()}
    finally:
        trace.ended = True
    graph = trace.builder.graph(list(outputs.values()))
    held = {tensor: each.numpy() for tensor, each in trace.held.items()}
    return name, replace(graph, constants={**graph.constants, **held}), inputs, outputs


def _is_plain(tree: Any) -> bool:
    if isinstance(tree, tuple | list | dict):
        return all(map(_is_plain, tree.values() if isinstance(tree, dict) else tree))
    return isinstance(tree, np.generic) or not hasattr(tree, "__dlpack__")


def _labels(function: Callable[..., Any], count: int) -> list[str]:
    try:
        parameters = inspect.signature(function).parameters.values()
        names = [each.name for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]
    except ValueError:  # it has no signature
        names = []
    return [names[place] if place < len(names) else f"input {place}" for place in range(count)]


def _results(name: str, result: Any) -> Mapping[str, Tensor]:
    if isinstance(result, tuple | list):
        result = {f"y{number}": each for number, each in enumerate(result)}
    named = {str(key): each for key, each in result.items()} if isinstance(result, dict) else {"y": result}
    if not named or not all(isinstance(each, Tensor) for each in named.values()):
        raise ProblemError(
            f"to be exported, {name} must return a Tensor, or a tuple, a list or a dict of them"
        )
    return named
