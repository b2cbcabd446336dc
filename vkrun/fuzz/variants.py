"""Random problems like a given case."""

from hypothesis import strategies as st

from vkrun.cases.case import Case
from vkrun.core.chooser import Document, Freedom
from vkrun.core.errors import UsageError
from vkrun.core.registry import problem_sizes
from vkrun.fuzz.picks import picker
from vkrun.fuzz.problems import resized
from vkrun.shaders import fuzzing
from vkrun.shaders.keys import with_shader
from vkrun.shaders.setup import ShaderSetup
from vkrun.verdict import artifacts


def variants(case: Case) -> st.SearchStrategy[Document]:
    """The case in other sizes."""
    kept = artifacts.settings(case, case.kernel, case.seed)
    if case.shader is not None:
        return _shader_variants(case, case.shader, kept)
    if case.problem is None:
        raise UsageError(f"{case.id} cannot be fuzzed: it is refused as it stands")
    return resized(case, Freedom()).map(lambda sizes: kept | sizes)


def _shader_variants(case: Case, setup: ShaderSetup, kept: Document) -> st.SearchStrategy[Document]:
    fuzzing.check_fuzzable(case)
    told, freedom = fuzzing.told_expressions(case), Freedom()
    if case.problem and problem_sizes(case.problem):
        freedom = fuzzing.freedom_of(case, case.problem, told)
        sizes = resized(case, freedom)
    else:
        sizes = _shapes(case, fuzzing.free_axes(case, told))
    documents = sizes.map(lambda drawn: with_shader(kept | drawn, setup))
    return documents.filter(lambda document: fuzzing.is_supported(document, freedom.fixed))


@st.composite
def _shapes(draw: st.DrawFn, case: Case, keys: list[int]) -> Document:
    return fuzzing.draw_shapes(picker(draw), case, keys)
