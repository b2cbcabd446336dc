"""Random problems like a given case."""

from hypothesis import strategies as st

from vkrun.check.fuzz.picks import picker
from vkrun.check.fuzz.shader_problems import ShaderSizes
from vkrun.check.fuzz.values import draw_fills
from vkrun.check.verdict import artifacts
from vkrun.frontends.cases.case import Case
from vkrun.frontends.cases.running import setup_of, tensor_specs
from vkrun.frontends.cases.shader_keys import with_shader
from vkrun.ir.errors import UsageError
from vkrun.numerics.chooser import Document, Freedom
from vkrun.ops.registry import family_of


def variants(case: Case) -> st.SearchStrategy[Document]:
    """The case in other sizes: the same rank, types, layout and activation."""
    kept = artifacts.settings(case, case.kernel, case.seed)
    if case.shader is not None:
        sizes = ShaderSizes(case)
        return _shader_variants(case, sizes, kept).filter(sizes.supports)
    if case.network is not None:
        raise UsageError(f"{case.id} is a network; `vkrun import` gives its layers as cases to fuzz")
    if case.problem is None:
        raise UsageError(f"{case.id} cannot be fuzzed: it is refused as it stands")
    return _resized(case, kept)


@st.composite
def _resized(draw: st.DrawFn, case: Case, kept: Document) -> Document:
    assert case.problem is not None
    shapes, attrs = family_of(case.problem.op).fuzzing.resize(
        case.problem, dict(case.attrs), picker(draw), Freedom()
    )
    return kept | {"inputs": case.inputs_shaped(shapes), "attrs": attrs}


@st.composite
def _shader_variants(draw: st.DrawFn, case: Case, sizes: ShaderSizes, kept: Document) -> Document:
    document = kept | sizes.draw(picker(draw))
    is_elementwise = not sizes.told.dims and len({spec.size for spec in tensor_specs(case).values()}) == 1
    # The user chose a tolerance for data of the usual size.
    fills = {} if case.tolerance else draw_fills(picker(draw), case, is_elementwise)
    for name, fill in fills.items():
        document["inputs"][name]["fill"] = fill
    return with_shader(document, setup_of(case))
