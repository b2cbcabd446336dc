"""What other drivers need of the modules as they were built."""

import re
import subprocess

import pytest

from vkrun.numerics.activations import ACTIVATIONS
from vkrun.ops.binary.problem import OPERATIONS
from vkrun.spirv import library
from vkrun.spirv.build import read_manifest

KERNELS = {name: source for name, source in read_manifest().items() if "IN" in source.defines}


def features(name):
    return library.load(name).module.features


def test_special_values_are_preserved_at_each_width_that_a_kernel_computes_in():
    floats = [name for name, source in KERNELS.items() if "FLOAT" in source.defines["IN"]]
    assert len(floats) > 50
    for name in floats:
        assert "shaderSignedZeroInfNanPreserveFloat32" in features(name), name
        controls = {"shaderSignedZeroInfNanPreserveFloat16", "shaderRoundingModeRTEFloat16"}
        assert controls & features(name) == (controls if "shaderFloat16" in features(name) else set()), name


def test_only_kernels_on_matrices_need_arithmetic_in_16_bits():
    narrow = {"shaderFloat16", "shaderInt16", "shaderBFloat16Type"}
    assert [n for n in KERNELS if narrow & features(n) and "cooperativeMatrix" not in features(n)] == []


def test_no_buffer_reference_is_cast_to_another():
    """SwiftShader dies of it."""
    for name in {name.partition(".")[0]: name for name in KERNELS}.values():
        text = subprocess.check_output(["spirv-dis", "--raw-id", library.BUILT / f"{name}.spv"], text=True)
        references = set(re.findall(r"(%\d+) = OpTypePointer PhysicalStorageBuffer", text))
        types = dict(re.findall(r"(%\d+) = Op\w+ (%\d+)", text))
        casts = re.findall(r"OpBitcast (%\d+) (%\d+)", text)
        assert references and casts, name
        assert not [cast for cast in casts if {cast[0], types[cast[1]]} <= references], name


@pytest.mark.parametrize(
    ("module", "names"), [("conv_naive.float32", ACTIVATIONS), ("binary_naive.float32", OPERATIONS)]
)
def test_every_name_has_a_code_of_its_own(module, names):
    assert len({library.code(module, name) for name in names}) == len(names)
