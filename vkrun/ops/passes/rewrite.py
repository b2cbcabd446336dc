"""Applying a rule to every Value, and turning Values into a Graph."""

from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import replace

from vkrun.ir.graph import Graph, GraphBuilder
from vkrun.ops.operation import Operation
from vkrun.ops.passes.values import Value
from vkrun.ops.registry import make_problem

Rule = Callable[[Value], Value | None]  # gives an equal Value, or None to leave it


def walk(roots: Sequence[Value], enters: Callable[[Value], bool] = lambda value: True) -> Iterator[Value]:
    """Each Value once, after its operands. A network may be deeper than Python's stack."""
    seen: set[Value] = set()
    stack = [(root, False) for root in reversed(roots)]
    while stack:
        value, is_ready = stack.pop()
        if is_ready:
            yield value
        elif value not in seen and enters(value):
            seen.add(value)
            stack += [(value, True), *((each, False) for each in reversed([*value.inputs.values()]))]


def count_users(outputs: Sequence[Value]) -> dict[Value, int]:
    """Of each Value, after its operands. To be an output is one use."""
    users: dict[Value, int] = {}
    for value in walk(outputs):
        users[value] = 0
        for each in set(value.inputs.values()):
            users[each] += 1
    for output in outputs:
        users[output] += 1
    return users


def rewritten(outputs: Sequence[Value], rule: Rule, only: Container[Value] | None = None) -> list[Value]:
    """The rule meets each Value, or `only` these, after it has rewritten that Value's operands."""
    results: dict[Value, Value] = {}
    for old, users in count_users(outputs).items():
        inputs = {name: results[each] for name, each in old.inputs.items()}
        value = old if inputs == old.inputs else replace(old, inputs=inputs)
        is_met = value.inputs and (only is None or old in only)
        result = results[old] = (is_met and rule(value)) or value
        is_operand = result is not value and bool(result.origins)  # then it keeps its other users
        result.users = users + (result.users - 1) * is_operand
        if result is not value:
            inherit_origins(result, value)
    return [results[output] for output in outputs]


def name_new(result: Value, origins: tuple[str, ...]) -> None:
    """Give these origins to the result, and to those of its operands that have none yet."""
    for value in list(walk([result], lambda each: not each.origins)):
        value.origins = origins


def inherit_origins(result: Value, old: Value) -> None:
    """What is new in the result stands for all that it replaces."""
    kept = {
        result,
        *(each for new in walk([result], lambda v: not v.origins) for each in new.inputs.values()),
    }
    replaced = walk([old], lambda value: value not in kept and value.op != "input")
    working = (value for value in replaced if value.op not in ("constant", "view", "transpose"))
    name_new(result, tuple(dict.fromkeys(name for value in working for name in value.origins)) or old.origins)


def graph_of(inputs: Mapping[str, Value], outputs: Sequence[Value]) -> Graph:
    """The inputs keep their names, and equal work is done once."""
    builder = GraphBuilder()
    names = {value: builder.tensor(name, value.spec) for name, value in inputs.items()}
    made: dict[str, dict[str, str]] = {}
    for value in walk(outputs, lambda value: value.op != "input"):
        if value.array is not None:
            names[value] = builder.constant("constant", value.spec, value.array)
        elif value.op == "view":
            names[value] = builder.view(names[value.x], value.shape)
        else:
            operands = {name: names[each] for name, each in value.inputs.items()}
            if (key := repr((value.op, operands, value.attrs))) not in made:
                problem = make_problem(
                    value.op, {name: each.spec for name, each in value.inputs.items()}, value.attrs
                )
                results = builder.node(", ".join(value.origins), Operation(problem), operands)
                made[key] = dict(zip(problem.outputs, results, strict=True))
            names[value] = made[key][value.output]
    return builder.graph([names[value] for value in outputs])
