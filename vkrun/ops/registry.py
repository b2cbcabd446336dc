"""Which family each op belongs to."""

from collections.abc import Mapping
from typing import Any

from vkrun.ir.attributes import Attributes
from vkrun.ir.errors import ProblemError, unknown
from vkrun.ir.plan import Spec
from vkrun.ir.problem import Problem, check_size
from vkrun.ops.attention import family as attention
from vkrun.ops.binary import family as binary
from vkrun.ops.conv import family as conv
from vkrun.ops.conv.backward import family as conv_backward
from vkrun.ops.conv.expansion import family as expansion
from vkrun.ops.conv.matmul import family as matmul
from vkrun.ops.elementwise import family as elementwise
from vkrun.ops.excite import family as excite
from vkrun.ops.family import Family, Signature
from vkrun.ops.movement import family as movement
from vkrun.ops.pool import family as pool
from vkrun.ops.pool.backward import family as pool_backward
from vkrun.ops.reduction import family as reduction

_FAMILIES: dict[str, Family[Any]] = {
    op: family
    for module in (
        conv,
        conv_backward,
        pool,
        pool_backward,
        binary,
        elementwise,
        movement,
        reduction,
        matmul,
        attention,
        excite,
        expansion,
    )
    for family in module.FAMILIES
    for op in family.signatures
}


def families() -> dict[str, Family[Any]]:
    """By op."""
    return _FAMILIES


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
