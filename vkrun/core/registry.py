"""Which family each op belongs to."""

from collections.abc import Mapping
from functools import cache
from importlib import import_module
from typing import Any

from vkrun.core.attributes import Attributes
from vkrun.core.errors import ProblemError, unknown
from vkrun.core.family import Family, Signature
from vkrun.core.plan import Spec
from vkrun.core.problem import Problem, check_size

# Each module lists its FAMILIES. They build on most of vkrun, so they are imported when first needed.
_BUILT_IN = (
    "vkrun.ops.conv.family",
    "vkrun.ops.conv.backward.family",
    "vkrun.ops.pool.family",
    "vkrun.ops.pool.backward.family",
    "vkrun.ops.binary.family",
)


@cache
def families() -> dict[str, Family[Any]]:
    """By op."""
    built_in = (family for module in _BUILT_IN for family in import_module(module).FAMILIES)
    return {op: family for family in built_in for op in family.signatures}


def register(family: Family[Any]) -> None:
    """Call it in the module that defines the family's Problem: a worker imports that with the first case."""
    families().update(dict.fromkeys(family.signatures, family))


def family_of(op: str) -> Family[Any]:
    if op not in families():
        raise ProblemError(unknown("op", op, families()), ("op",))
    return families()[op]


def signature_of(op: str) -> Signature:
    return family_of(op).signatures[op]


def signatures() -> dict[str, Signature]:
    return {op: signature_of(op) for op in families()}


def problem_sizes(problem: Problem | None) -> dict[str, int]:
    """What a user's shader may learn by name."""
    return family_of(problem.op).sizes(problem) if problem else {}


def make_problem(
    op: str, inputs: Mapping[str, Spec], attrs: Mapping[str, object], any_types: bool = False
) -> Problem:
    """Check a request. `any_types` is for users' shaders, which the built-in kernels' types do not bind."""
    signature = signature_of(op)
    input_names = signature.all_inputs
    for name, spec in inputs.items():
        if name not in input_names:
            raise ProblemError(unknown(f"input of {op}", name, input_names), ("inputs", name))
        check_size(name, spec, ("inputs", name))
    for name in signature.inputs:
        if name not in inputs:
            raise ProblemError(f"{op} needs the input {name!r}", ("inputs",))
    for name in attrs:
        if name not in signature.attributes:
            raise ProblemError(unknown(f"attribute of {op}", name, signature.attributes), ("attrs", name))
    problem: Problem = family_of(op).make(op, dict(inputs), Attributes(attrs), any_types)
    for name, spec in problem.outputs.items():
        check_size(f"the output {name}", spec, ("inputs",))
    return problem
