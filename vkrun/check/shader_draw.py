"""Random problems for a user's shader: only the sizes that it is given vary, and only as it `requires`."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache

from hypothesis import strategies as st

from vkrun.cases.case import Case
from vkrun.cases.load import case_from_document
from vkrun.cases.shader_keys import with_shader
from vkrun.check.draw import Chooser, Document
from vkrun.check.resize import resized
from vkrun.check.shader import setup_of, tensor_specs
from vkrun.errors import ProblemError, ShaderError, UnsupportedError, UsageError
from vkrun.expressions import evaluate, names_in
from vkrun.kernels.user.given import given_expressions
from vkrun.kernels.user.scope import Scope
from vkrun.kernels.user.sizes import problem_sizes
from vkrun.ops.conv import Conv
from vkrun.ops.pool import Pool
from vkrun.ops.window import AXIS_LETTERS
from vkrun.spirv.cache import load_shader

_CALL = re.compile(r"\b(dim|stride|numel)\s*\(\s*(\w+)\s*(?:,\s*(-?\d+)\s*)?\)")
_EQUALITY = re.compile(r"\w+(\s*==\s*\w+)+")


def shader_variants(case: Case, kept: Document) -> st.SearchStrategy[Document]:
    """`kept` has the keys that no draw changes."""
    setup = setup_of(case)
    if case.problem is None and (setup.reference is None or case.expect):
        raise UsageError(f"{case.id} cannot be fuzzed: its expect holds for one problem; give it a reference")
    given = [text for step in setup.steps for text in given_expressions(step, tensor_specs(case))]
    fixed: dict[str, int] = {}
    if isinstance(case.problem, Conv | Pool):
        sizes, fixed = _windows(case, case.problem, given)
    else:
        sizes = _shapes(case, _free_axes(case, given))
    documents = sizes.map(lambda drawn: with_shader(kept | drawn, setup))
    return documents.filter(lambda document: _is_supported(document, fixed))


def _is_supported(document: Document, fixed: Mapping[str, int]) -> bool:
    try:
        case = case_from_document(document)
        sizes = problem_sizes(case.problem)
        for step in setup_of(case).steps:
            with suppress(ShaderError):  # running the case will report it
                Scope(step, load_shader(step.source), sizes, tensor_specs(case))
    except (ProblemError, UnsupportedError):
        return False
    return all(sizes[name] == value for name, value in fixed.items())


def _windows(
    case: Case, problem: Conv | Pool, given: Sequence[str]
) -> tuple[st.SearchStrategy[Document], dict[str, int]]:
    """The draws; and the paddings, which `same` would move, that must stay."""
    original, letters = problem_sizes(problem), AXIS_LETTERS[len(problem.window.axes)].upper()
    named = {name for text in given for name in names_in(text)} | set(_named_by_dim(problem, letters, given))
    free = named & original.keys()
    conditions = [text for step in setup_of(case).steps for text in step.requires]
    if isinstance(problem, Pool):
        free |= {"C"} if "K" in free else set()
        if case.attrs.get("stride") is None:  # so the shader may take the window for the stride
            conditions += [f"STRIDE_{a} == K{a}" for a in letters if f"STRIDE_{a}" not in free]
    # A size that must equal a given one is given too. As many rounds as a chain may have links.
    equal = [names_in(text) for text in conditions if _EQUALITY.fullmatch(text.strip())]
    for names in equal * len(equal):
        free |= names if names & free else set()
    fixed = {f"PAD_{a}": original[f"PAD_{a}"] for a in letters if f"PAD_{a}" not in free}
    if "same" in str(case.attrs.get("padding")).lower():  # with no OH, a shader may count on the word
        free -= {f"PAD_{end}{a}" for a in letters for end in ("", "END_") if f"O{a}" not in named}

    reads = {text: sorted(names_in(text)) for text in conditions}

    def allows(drawn: Mapping[str, int]) -> bool:
        ready = (text for text, names in reads.items() if all(name in drawn for name in names))
        return all(_holds(text, tuple((name, drawn[name]) for name in reads[text])) for text in ready)

    return resized(case, free, allows), fixed


@lru_cache(2**14)
def _holds(condition: str, sizes: tuple[tuple[str, int], ...]) -> bool:
    with suppress(ProblemError):
        return bool(evaluate(condition, dict(sizes)))
    return False


def _named_by_dim(problem: Conv | Pool, letters: str, given: Sequence[str]) -> Iterator[str]:
    """`dim(x, 1)` gives a size as well as its name does."""

    def image(channels: str, prefix: str) -> list[str]:
        spatial = [prefix + letter for letter in letters]
        return ["N", channels, *spatial] if problem.window.channels_first else ["N", *spatial, channels]

    axes = {"x": image("C", ""), "y": image("K", "O"), "bias": ["K"]}
    if isinstance(problem, Conv):
        axes["w"] = [
            {"o": "K", "i": "C"}.get(letter, f"K{letter.upper()}") for letter in problem.weight_layout
        ]
    for function, tensor, axis in _CALL.findall(" ".join(given)):
        if function == "dim" and axis and -len(names := axes.get(tensor, [])) <= int(axis) < len(names):
            yield names[int(axis)]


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


def _free_axes(case: Case, given: Sequence[str]) -> list[int]:
    """The keys of the axes that the shader is told of. An axis of size 1 stays so: it may be broadcast."""
    shapes, specs = _written_shapes(case), tensor_specs(case)
    elementwise = case.problem and len({s.shape for s in case.problem.inputs.values() if s.size > 1}) == 1
    keys, texts = set(), list(given)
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


@st.composite
def _shapes(draw: st.DrawFn, case: Case, keys: Sequence[int]) -> Document:
    chooser = Chooser(draw, (2**4, 2**10, 2**16))
    drawn = {key: chooser.size(min(1, 2 / (len(keys) - number))) for number, key in enumerate(keys)}
    shapes = {
        name: [
            size if isinstance(size, str) or size == 1 else drawn.get(_axis_key(case, shape, axis), size)
            for axis, size in enumerate(shape)
        ]
        for name, shape in _written_shapes(case).items()
    }
    setup = setup_of(case)
    inputs = {
        name: {"shape": shapes[name], "dtype": source.spec.dtype}
        | ({} if source.fill is None else {"fill": source.fill})
        for name, source in case.inputs.items()
    }
    scratch = {name: tensor | {"shape": shapes[name]} for name, tensor in setup.written["scratch"].items()}
    outputs = {} if case.problem else {name: {"shape": shapes[name]} for name in setup.outputs}
    return {"inputs": inputs, "scratch": scratch, "outputs": outputs}
