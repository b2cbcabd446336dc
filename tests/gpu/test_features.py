import numpy as np
import pytest

from vkrun.backends.vulkan import open_device
from vkrun.backends.vulkan.features import EXTENSIONS, Features
from vkrun.backends.vulkan.loader import vk
from vkrun.spirv.features import CAPABILITIES

WORDS = np.arange(64, dtype=np.uint32)
SHADERS = {
    "VK_KHR_shader_subgroup_rotate": {
        "header": "#extension GL_KHR_shader_subgroup_basic : require\n"
        "#extension GL_KHR_shader_subgroup_rotate : require",
        "expression": "subgroupRotate(subgroupRotate(x[i], 1), gl_SubgroupSize - 1)",
    },
    "VK_KHR_shader_maximal_reconvergence": {
        "header": "#extension GL_EXT_maximal_reconvergence : require",
        "attribute": "[[maximally_reconverges]]",
        "expression": "x[i]",
    },
    "VK_KHR_shader_expect_assume": {
        "header": "#extension GL_EXT_expect_assume : require",
        "expression": "expectEXT(x[i], 3u)",
    },
    "VK_EXT_shader_replicated_composites": {
        "header": "#pragma use_replicated_composites",
        "expression": "uvec4(x[i])[i % 4]",
    },
    "VK_KHR_shader_float_controls2": {
        "header": "#extension GL_EXT_spirv_intrinsics : require\n"
        'spirv_execution_mode(extensions = ["SPV_KHR_float_controls2"], '
        "capabilities = [6029, 4467], 4462, 32);",
        "expression": "uint(float(x[i]))",
    },
}


@pytest.fixture(scope="module")
def validated():
    """The layer reports a capability whose feature was not turned on."""
    with open_device(validate=True) as gpu:
        yield gpu


@pytest.mark.parametrize("extension", SHADERS)
def test_what_a_module_declares_and_the_device_offers_is_turned_on(validated, map_words, extension):
    offered = vk.vkEnumerateDeviceExtensionProperties(validated.adapter.handle, None)
    if extension not in [each.extensionName for each in offered]:
        pytest.skip(f"the device lacks {extension}")
    assert np.array_equal(map_words(validated, WORDS, **SHADERS[extension]), WORDS)


def test_a_device_with_every_feature_gets_those_of_shaders_and_no_others(gpu, monkeypatch):
    monkeypatch.setattr(
        "vkrun.backends.vulkan.features.FlagChain.flags",
        lambda chain: {flag for structure, *_ in chain._links for flag in structure.flags},
    )
    features = Features(gpu.adapter.handle, (1, 3), EXTENSIONS.keys())
    monkeypatch.undo()
    requested = features.request(robust=True).flags()
    declared = {name for name in CAPABILITIES.values() if "SUBGROUP_FEATURE" not in name}
    assert declared - requested - set(features.extensions) == {"rayQuery"}  # vkrun binds no geometry
    # These are invalid beside robust access, on a device without robustBufferAccessUpdateAfterBind.
    assert not [flag for flag in requested if "UpdateAfterBind" in flag]
    assert [flag for flag in requested if "robust" in flag.lower()] == ["robustBufferAccess"]
    assert "robustBufferAccess" not in features.request(robust=False).flags()
    assert "VK_KHR_portability_subset" in features.extensions


def test_vulkan_1_2_gets_subgroup_sizes_from_the_extension(gpu):
    offered = {"VK_EXT_subgroup_size_control"}
    old, new = (Features(gpu.adapter.handle, version, offered) for version in ((1, 2), (1, 3)))
    assert (old.extensions, new.extensions) == ([*offered], [])
    assert "subgroupSizeControl" in old.flags & new.flags
