"""Computing only the rows that are read, as when a transformer's head takes one token of its last block."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from vkrun.ops.passes.moves import cuts_of, sliced
from vkrun.ops.passes.rewrite import name_new, walk
from vkrun.ops.passes.values import Value, changed

_LEAST_SAVING = 8  # a slice may become several, so it must leave out most of the rows


def only_read_rows(outputs: Sequence[Value]) -> list[Value]:
    """The layers must have their epilogues, or a slice would come between a layer and its own."""
    order = list(walk(outputs))
    cuts = _cuts(order, outputs)
    results: dict[Value, Value] = {}
    for value in order:
        inputs = {name: results[each] for name, each in value.inputs.items()}
        if value in cuts:
            for name in _by_row(value):
                if value.inputs[name] not in cuts:
                    inputs[name] = sliced(inputs[name], {inputs[name].rank - 2: cuts[value]})
            results[value] = changed(value, inputs)
            name_new(results[value], value.origins)
        elif value.op == "slice" and value.x in cuts:
            results[value] = inputs["x"]
        else:
            results[value] = value if inputs == value.inputs else replace(value, inputs=inputs)
    return [results[output] for output in outputs]


def _cuts(order: Sequence[Value], outputs: Sequence[Value]) -> dict[Value, slice]:
    """The Values that work row by row, and of which all users read the same few rows."""
    read: dict[Value, list[slice | None]] = defaultdict(list, {output: [None] for output in outputs})
    cuts: dict[Value, slice] = {}
    for value in reversed(order):
        cut, *others = read[value]
        if cut and all(other == cut for other in others) and _by_row(value):
            cuts[value] = cut
        for name, each in value.inputs.items():
            read[each].append(cut if value in cuts and name in _by_row(value) else _few_rows(value))
    return cuts


def _few_rows(value: Value) -> slice | None:
    """If it is a slice of the last axis but one, and of no other."""
    if value.op != "slice" or list(value.attrs["axes"]) != [value.rank - 2]:
        return None
    return (
        cuts_of(value)[value.rank - 2] if 0 < value.spec.size * _LEAST_SAVING <= value.x.spec.size else None
    )


def _by_row(value: Value) -> list[str]:
    """The inputs of which each row gives one row of the result, if no input mixes the rows."""
    match value.op:
        case "matmul" if min(value.inputs[name].rank for name in "ab") > 1:
            return [] if value.attrs.get("transpose_a") else sorted(value.inputs.keys() & {"a", "residual"})
        case "layer_norm" | "rms_norm" if list(value.attrs["axes"]) == [value.rank - 1]:
            return ["x"]
        case "elementwise":
            return [name for name, each in value.inputs.items() if each.shape[-2:-1] == value.shape[-2:-1]]
    return []
