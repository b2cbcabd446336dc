"""Random problems for a user's shader: only the sizes that it is given vary, and only as it `requires`."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

from vkrun.cases.case import Case
from vkrun.cases.load import case_from_document
from vkrun.core.chooser import Chooser, Document, Freedom, Pick
from vkrun.core.errors import ProblemError, ShaderError, UnsupportedError, UsageError
from vkrun.core.expressions import names_in
from vkrun.core.problem import Problem
from vkrun.core.registry import family_of, problem_sizes
from vkrun.shaders.running import setup_of, tensor_specs
from vkrun.shaders.scope import Scope
from vkrun.shaders.told import expressions_told
from vkrun.spirv.cache import load_shader

_CALL = re.compile(r"\b(dim|stride|numel)\s*\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?\)")


def check_fuzzable(case: Case) -> None:
    if case.problem is None and (setup_of(case).reference is None or case.expect):
        raise UsageError(f"{case.id} cannot be fuzzed: its expect holds for one problem; give it a reference")


def told_expressions(case: Case) -> list[str]:
    return [text for step in setup_of(case).steps for text in expressions_told(step, tensor_specs(case))]


def freedom_of(case: Case, problem: Problem, told: Sequence[str]) -> Freedom:
    """For a problem whose sizes have names."""
    family = family_of(problem.op)
    named = {name for text in told for name in names_in(text)}
    axes = family.size_names(problem)
    for function, tensor, axis in _CALL.findall(" ".join(told)):  # dim(x, 1) tells a size as its name does
        if function == "dim" and axis and -len(names := axes.get(tensor, [])) <= int(axis) < len(names):
            named.add(names[int(axis)])
    conditions = [text for step in setup_of(case).steps for text in step.requires]
    return family.freedom(problem, case.attrs, named, conditions)


def is_supported(document: Document, fixed: Mapping[str, int]) -> bool:
    try:
        case = case_from_document(document)
        sizes = problem_sizes(case.problem)
        for step in setup_of(case).steps:
            with suppress(ShaderError):  # running the case will report it
                Scope(step, load_shader(step.source), sizes, tensor_specs(case))
    except (ProblemError, UnsupportedError):
        return False
    return all(sizes[name] == value for name, value in fixed.items())


def _written_shapes(case: Case) -> dict[str, list[int | str]]:
    """With their expressions, where they have any."""
    written = setup_of(case).written
    tensors = {**written["inputs"], **written["scratch"], **({} if case.problem else written["outputs"])}
    return {
        name: tensors.get(name, {}).get("shape", list(spec.shape))
        for name, spec in tensor_specs(case).items()
    }


def _axis_key(case: Case, shape: Sequence[int | str], axis: int) -> int:
    """Axes with one key change together: those that broadcast together, or with no op those of one size."""
    return axis - len(shape) if case.problem else int(shape[axis])


def free_axes(case: Case, told: Sequence[str]) -> list[int]:
    """The keys of the axes that the shader is told of. An axis of size 1 stays so: it may be broadcast."""
    shapes, specs = _written_shapes(case), tensor_specs(case)
    elementwise = case.problem and len({s.shape for s in case.problem.inputs.values() if s.size > 1}) == 1
    keys, texts = set(), list(told)
    for text in texts:  # it grows, as an axis that is an expression leads to others
        for function, tensor, number in _CALL.findall(text):
            sizes = specs[tensor].shape if tensor in specs else ()
            axes = [
                axis for axis, size in enumerate(sizes) if size > 1 or isinstance(shapes[tensor][axis], str)
            ]
            if function == "numel":
                axes = axes if elementwise else axes[:1]
            else:  # a stride tells the size of the next axis
                axes = [a for a in axes if number and a - (function == "stride") == int(number) % len(sizes)]
            for axis in axes:
                size = shapes[tensor][axis]
                if not isinstance(size, str):
                    keys.add(_axis_key(case, shapes[tensor], axis))
                elif _CALL.search(size):
                    texts += [size] * (size not in texts)
    return sorted(keys, reverse=True)


def draw_shapes(pick: Pick, case: Case, keys: Sequence[int]) -> Document:
    chooser = Chooser(pick, (2**4, 2**10, 2**16))
    drawn = {key: chooser.size(min(1, 2 / (len(keys) - number))) for number, key in enumerate(keys)}
    shapes = {
        name: [
            size if isinstance(size, str) or size == 1 else drawn.get(_axis_key(case, shape, axis), size)
            for axis, size in enumerate(shape)
        ]
        for name, shape in _written_shapes(case).items()
    }
    setup = setup_of(case)
    scratch = {name: tensor | {"shape": shapes[name]} for name, tensor in setup.written["scratch"].items()}
    outputs = {} if case.problem else {name: {"shape": shapes[name]} for name in setup.outputs}
    return {"inputs": case.inputs_shaped(shapes), "scratch": scratch, "outputs": outputs}
